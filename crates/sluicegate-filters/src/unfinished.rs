//! Whether a text that is still being written has stopped in the middle of a pattern.

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

/// The beginnings of the matches of some patterns.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// `None` for a pattern too large to follow, which is taken never to be finished.
    beginnings: Vec<Option<Regex>>,
}

impl Unfinished {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Self {
        let compile = |pattern| {
            let beginning = Hir::concat(vec![or_end(&regex_syntax::parse(pattern).ok()?), Hir::look(Look::End)]);
            RegexBuilder::new(&beginning.to_string()).nest_limit(1000).size_limit(64 << 20).build().ok()
        };
        Self { beginnings: patterns.into_iter().map(compile).collect() }
    }

    /// Whether a match, or the beginning of one, reaches the end of `text`. The search runs backwards from there.
    pub fn is_at_end_of(&self, text: &str) -> bool {
        let is_begun = |beginning: &Regex| beginning.find(text).is_some_and(|found| !found.is_empty());
        self.beginnings.iter().any(|beginning| beginning.as_ref().is_none_or(is_begun))
    }
}

/// The pattern in which the end of the text can stand for each character.
fn or_end(pattern: &Hir) -> Hir {
    let either = |atom: Hir| Hir::alternation(vec![atom, Hir::look(Look::End)]);
    match pattern.kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) => {
            let text = String::from_utf8_lossy(&literal.0);
            Hir::concat(text.chars().map(|c| either(Hir::literal(c.to_string().into_bytes()))).collect())
        }
        HirKind::Class(_) | HirKind::Look(_) => either(pattern.clone()),
        HirKind::Repetition(repeated) => Hir::repetition(Repetition { sub: or_end(&repeated.sub).into(), ..*repeated }),
        HirKind::Capture(group) => or_end(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(or_end).collect()),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(or_end).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_become_a_match_is_unfinished() {
        let unfinished = Unfinished::new([r"(?i)\btop (?:secret|\d{2} é)", r"(?m)^a +b$"]);
        for text in ["a TOP ", "top s", "top 12 ", "top secret", "x\na  "] {
            assert!(unfinished.is_at_end_of(text), "{text}");
        }
        for text in ["", "stop ", "top 1 ", "top secret ", "x a "] {
            assert!(!unfinished.is_at_end_of(text), "{text}");
        }
    }
}
