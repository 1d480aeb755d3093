//! Where a value ends, with or without quotes, in a text whose format is not known.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

const QUOTES: [char; 3] = ['"', '\'', '`'];
const LONGEST_LEAD: usize = 256;

/// What stands before a name on its line.
pub(super) struct Lead {
    /// There is only indentation, a line number, a list's or a diff's mark, or a word such as `export`.
    pub(super) is_blank: bool,
    within: Within,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Nothing,
    Quote(char),
    /// The line is too long to tell.
    Unknown,
}

impl Lead {
    pub(super) const UNKNOWN: Self = Self { is_blank: false, within: Within::Unknown };

    pub(super) fn of(before: &str) -> Self {
        static BLANK: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^[ \t0-9:|→+>#\u{feff}-]*(?:(?:export|set|ENV|ARG) +)?$"));
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_LEAD))..];
        let line = near.rsplit(['\n', '\r']).next().unwrap_or_default();
        if line.len() == near.len() && near.len() < before.len() {
            return Self::UNKNOWN;
        }
        let (mut within, mut previous) = (Within::Nothing, ' ');
        for next in line.chars() {
            let is_apostrophe = next == '\'' && previous.is_alphanumeric();
            match within {
                Within::Quote(open) if next == open && previous != '\\' => within = Within::Nothing,
                Within::Nothing if QUOTES.contains(&next) && !is_apostrophe => within = Within::Quote(next),
                _ => {}
            }
            previous = next;
        }
        Self { is_blank: BLANK.is_match(line), within }
    }
}

/// The text up to the first space.
pub(super) fn word(text: &str) -> &str {
    text.split(|c: char| c.is_whitespace() || c.is_control()).next().unwrap_or_default()
}

/// What is between the quotes that `text` starts with, or those of the first item of a list.
pub(super) fn quoted(text: &str, lead: &Lead, is_name_quoted: bool) -> Option<Range<usize>> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:\[[ \t\r\n]{0,48}|[bfru@])?\\{0,7}["'`]"#));
    let opening = OPENING.find(text)?.as_str();
    let (start, quote) = (opening.len(), opening.chars().next_back()?);
    let escapes = opening.matches('\\').count();
    // In `"password=" + typed` the quote ends a string.
    if lead.within == Within::Quote(quote) && escapes == 0 && !is_name_quoted {
        return Some(start..start);
    }
    let rest = &text[start..];
    let length = match closing_quote(rest, quote, escapes) {
        Some(length) if lead.is_blank && escapes == 0 => length + overrun(&rest[length..], quote),
        Some(length) => length,
        None => word(rest).len(),
    };
    Some(start..start + length)
}

/// Where the string ends on this line. Within other strings, `escapes` backslashes stand before each of its quotes.
fn closing_quote(text: &str, quote: char, escapes: usize) -> Option<usize> {
    let (mut skipped_to, mut last) = (0, None);
    for (at, found) in text.match_indices([quote, '\n', '\r']) {
        if !found.starts_with(quote) {
            break;
        } else if at < skipped_to {
            continue;
        }
        let backslashes = at - text[..at].trim_end_matches('\\').len();
        last = Some(at - backslashes.min(escapes));
        // YAML and SQL double a quote to keep it, and a shell leaves the string for it.
        let kept =
            ["''", "\"\"", r"'\''", r#"'"'"'"#].into_iter().find(|kept| escapes == 0 && text[at..].starts_with(kept));
        match kept {
            _ if backslashes % (2 * escapes + 2) != escapes => {}
            Some(kept) => skipped_to = at + kept.len(),
            None => break,
        }
    }
    last
}

/// How far a value goes past a quote that nobody escaped, as in `PASSWORD='ab'cd'`.
fn overrun(from_quote: &str, quote: char) -> usize {
    static MORE_CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^.(?:[,;&][A-Za-z_]{3,}[=:]|\.[a-z_]{3,}\()"#));
    let run = word(from_quote);
    if MORE_CODE.is_match(run) { 0 } else { run.rfind(quote).unwrap_or(0) }
}

/// The value without quotes that `text` starts with.
pub(super) fn unquoted<'t>(text: &'t str, lead: &Lead, is_environment: bool, is_in_link: bool) -> &'t str {
    static NEXT_SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:[&,;]["']?[A-Za-z_][A-Za-z_.-]{1,40}["']?[=:]|</[A-Za-z]|<br|\\[nr])"#));
    static NEXT_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\\r)?\\n[A-Z_]{2,40}="));
    let next = if is_environment && lead.is_blank { &NEXT_VARIABLE } else { &NEXT_SETTING };
    let is_end = |(at, c): &(usize, char)| match *c {
        c if c.is_ascii_alphanumeric() => false,
        c if c.is_whitespace() || c.is_control() || "，。；）".contains(c) => true,
        '&' | '#' | '"' | '\'' | '<' | '>' | ')' if is_in_link => true,
        '"' | '\'' | '`' => lead.within == Within::Unknown || lead.within == Within::Quote(*c),
        '\\' if lead.within != Within::Nothing && text[at + 1..].starts_with(['"', '\'']) => true,
        '&' | ',' | ';' | '<' | '\\' => next.is_match(&text[*at..]),
        _ => false,
    };
    &text[..text.char_indices().find(is_end).map_or(text.len(), |(at, _)| at)]
}
