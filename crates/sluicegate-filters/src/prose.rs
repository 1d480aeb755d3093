//! Where words end, in scripts that put spaces between them and in those that do not.

/// The punctuation of other scripts, and of typeset text, that ends a word or a URL as a space would. It is the inside
/// of a regex's character class.
pub(crate) const MARKS: &str = r"«»“”…—،؛؟۔।॥။។、-〃〈-】〔-〟！-／：-？［-］｛-･";

/// Whether `c` is one of those marks.
pub fn is_sentence_mark(c: char) -> bool {
    matches!(c, '«' | '»' | '“' | '”' | '…' | '—' | '،' | '؛' | '؟' | '۔' | '।' | '॥' | '။' | '។')
        || matches!(c, '、'..='〃' | '〈'..='】' | '〔'..='〟' | '！'..='／' | '：'..='？' | '［'..='］' | '｛'..='･')
}

/// Whether `c` is of a script that needs no space before or after a word: Thai, Lao, Tibetan, Burmese, Khmer, Japanese,
/// Chinese, and Korean, which joins its particles on.
pub fn is_unspaced(c: char) -> bool {
    let is_of_script = matches!(
        u32::from(c),
        0x0e00..=0x109f | 0x1780..=0x17ff | 0x3005..=0x3007 | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af
            | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x3ffff
    );
    is_of_script && !is_sentence_mark(c)
}
