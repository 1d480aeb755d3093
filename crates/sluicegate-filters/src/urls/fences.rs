//! The fenced blocks that every Markdown renderer shows as code.
//!
//! Whatever could make two renderers disagree, such as HTML or a fence in an odd place, ends the search for good.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
enum Place<'a> {
    Prose,
    Code { indent: usize, fence: &'a str },
    Unsure,
}

pub(super) fn code_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    walk(text, &mut blocks);
    blocks
}

/// A text after which nothing counts as code.
pub(super) const UNSURE: &str = "$$\n";

/// A short text that leaves a reader in the same place as `text`, on a line that has begun in the same way.
pub(super) fn summary(text: &str) -> String {
    let opener = match walk(text, &mut Vec::new()) {
        Place::Unsure => return UNSURE.to_owned(),
        Place::Prose => String::new(),
        Place::Code { indent, fence } => format!("{:indent$}{fence}\n", ""),
    };
    let line = text.rsplit(['\n', '\r']).next().unwrap_or_default();
    let body = line.trim_start_matches(' ');
    let begun = match first_sign(body) {
        Some(_) => "x ",
        None if body.is_empty() => "",
        None if body.trim_ascii().is_empty() => "\t",
        None => "- ",
    };
    format!("{opener}{:indent$}{begun}", "", indent = (line.len() - body.len()).min(4))
}

pub(super) fn ends_alike(one: &str, other: &str) -> bool {
    walk(one, &mut Vec::new()) == walk(other, &mut Vec::new())
}

/// Notes the lines of code, and returns the place where the text ends.
fn walk<'a>(text: &'a str, code: &mut Vec<Range<usize>>) -> Place<'a> {
    let (mut place, mut start) = (Place::Prose, 0);
    for line in text.split_inclusive(['\n', '\r']) {
        let body = line.trim_start_matches(' ');
        let indent = line.len() - body.len();
        let any_fence = ["```", "~~~"].into_iter().filter_map(|fence| line.find(fence)).min();
        let info = body.trim_start_matches(if body.starts_with('`') { '`' } else { '~' });
        let fence = (any_fence == Some(indent)).then(|| &body[..body.len() - info.len()]);
        place = match (place, fence) {
            (Place::Unsure, _) => break,
            _ if body.trim_ascii().is_empty() => place,
            (Place::Prose, Some(fence)) if indent <= 3 && !info.contains(['`', '~']) => Place::Code { indent, fence },
            (Place::Prose, _) if any_fence.is_some() || line.contains("$$") || first_sign(line) == Some('<') => {
                Place::Unsure
            }
            (Place::Prose, _) => place,
            (Place::Code { indent: opened, .. }, _) if indent < opened => Place::Unsure,
            (Place::Code { indent: opened, fence: opener }, Some(fence))
                if indent == opened && fence.starts_with(opener) && info.trim_matches([' ', '\r', '\n']).is_empty() =>
            {
                Place::Prose
            }
            (Place::Code { .. }, _) => {
                code.push(start..start + any_fence.unwrap_or(line.len()));
                if any_fence.is_some() { Place::Unsure } else { place }
            }
        };
        start += line.len();
    }
    place
}

/// What a line starts with, past the marks of lists and quotes.
fn first_sign(line: &str) -> Option<char> {
    line.chars().find(|&c| c.is_alphabetic() || c == '`' || c == '<')
}
