//! Where words end, in scripts that put spaces between them and in those that do not.

use unicode_normalization::char::is_combining_mark;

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

/// The places from `from` on where a word is known to have ended: after a space, or between two letters of a script
/// without spaces.
pub fn word_ends(text: &str, from: usize) -> impl Iterator<Item = usize> {
    let is_letter = |c: char| is_unspaced(c) && !is_combining_mark(c) && !matches!(c, 'ﾞ' | 'ﾟ');
    let start = text.floor_char_boundary(from.saturating_sub(1));
    text[start..].char_indices().filter_map(move |(at, c)| {
        let end = start + at + c.len_utf8();
        let is_end = if c.is_whitespace() { end > from } else { is_unspaced(c) && text[end..].starts_with(is_letter) };
        is_end.then_some(end)
    })
}
