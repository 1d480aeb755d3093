//! Strips a text piece by piece, with the same result as stripping it whole.

use std::sync::LazyLock;

use super::{MAX_ROUNDS, UrlRules, apply, diagrams, fences, html, markdown, strip_urls};
use crate::prose::MARKS;
use crate::{Unfinished, is_unspaced};

/// What can go on past a space, or past a word of a script without spaces.
static SPANNING_WORDS: LazyLock<Unfinished> = LazyLock::new(|| {
    let lead = r"[\s>\x00-\x1f\x{feff}]*";
    let title = r#"(?:[ \t]+(?:"[^"\n]*"|'[^'\n]*'))?"#;
    let shapes = [
        // A destination, with its title.
        format!(r"\][ \t]*\n?[ \t]*[(:]{lead}(?:<{lead}[^>\r\n]*>?|[^ \r\n]*){title}[ \t]*\)"),
        // An image's text. If its end is unclear, it is the rest of the paragraph.
        r"!\[[^\[\]`<\\$]*(?:(?:[\[`<\\$]|://|www\.)(?:[^\n]|\n\r?[^\n\r]|\n\r\r)*)?".to_owned(),
        // A URL, and a name.
        format!(r"(?://|(?i-u:www)\.)\S*|(?:[.&\\@/:]|[^\s{MARKS}\p{{Lo}}][。．｡][^\s\p{{Lo}}])[^\s{MARKS}]*"),
        // The line of a fence.
        r"(?:```|~~~|:::)[^\r\n]*".to_owned(),
    ];
    Unfinished::new(shapes.iter().map(String::as_str))
});

/// A stripped piece of a text.
#[derive(PartialEq)]
pub struct StrippedPiece {
    pub text: String,
    /// A few characters that stand for all the text so far, as far as it bears on the next piece.
    pub summary: String,
}

/// Strips a piece that ends between two words, unless text that follows could change the result. `summary` is that of
/// the piece before it, or empty.
pub fn strip_piece(summary: &str, piece: &str, rules: &UrlRules) -> Option<StrippedPiece> {
    let mut text = format!("{summary}{piece}");
    let place = fences::summary(&text);
    for _ in 0..MAX_ROUNDS {
        let is_settled = !SPANNING_WORDS.is_at_end_of(&text)
            && html::is_settled(&text)
            && markdown::is_settled(&text, rules)
            && diagrams::are_closed(&text);
        if !is_settled {
            return None;
        }
        let cuts = rules.cuts(&text);
        if cuts.is_empty() {
            // A removal can move a fence, and the whole text is read both before it and after.
            let mut next = if fences::ends_alike(&place, &text) { place } else { fences::UNSURE.to_owned() };
            next.extend(piece.chars().next_back().filter(|last| is_unspaced(*last)));
            return Some(StrippedPiece { text: text.strip_prefix(summary)?.to_owned(), summary: next });
        }
        text = apply(&text, cuts);
    }
    None
}

/// Strips the end of a text whose beginning is not known, so that nothing in it counts as code.
pub fn strip_rest(rest: &str, rules: &UrlRules) -> String {
    let text = format!("{}{rest}", fences::UNSURE);
    let stripped = strip_urls(&text, rules);
    stripped.strip_prefix(fences::UNSURE).unwrap_or(&stripped).to_owned()
}
