//! The slips that people make in YAML, and how to say what they were.

use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::error::{Fault, quoted};
use super::tree::{MAX_DEPTH, Position};

pub(super) fn syntax_fault(error: &Error, text: &str) -> Fault {
    let position = error.location().map(Position::from);
    let (message, suggestion) = match error.original_error() {
        Error::DuplicateMappingKey { key, .. } => {
            let key = key.as_deref().and_then(quoted).unwrap_or_else(|| "this key".to_owned());
            (format!("{key} appears twice"), Some("merge the two entries"))
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            (format!("the file nests more than {MAX_DEPTH} levels deep"), None)
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            ("the file is too large once its aliases are expanded".to_owned(), None)
        }
        Error::MultipleDocuments { .. } => {
            ("the file holds more than one YAML document".to_owned(), Some("remove the `---` between them"))
        }
        Error::UnsupportedTag { .. } => {
            ("YAML tags are not supported".to_owned(), Some("quote text that starts with `!`"))
        }
        cause => {
            // The parser can notice a mistake some lines after it was made.
            let line = position.map_or(0, |position| position.line as usize);
            if let Some(fault) = false_space_in_syntax(text.lines().take(line)) {
                return fault;
            }
            let nearby = [1, 2].into_iter().filter_map(|back| text.lines().nth(line.checked_sub(back)?));
            (UserMessageFormatter.format_message(cause).into_owned(), nearby.filter_map(likely_mistake).next())
        }
    };
    let fault = Fault::new(message, suggestion.map(str::to_owned));
    position.into_iter().fold(fault, Fault::or_at)
}

fn false_space_in_syntax<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Fault> {
    lines.zip(1..).find_map(|(written, line)| {
        let written = written.split('#').next()?.trim_start_matches(' ');
        breaks_syntax(written).then(|| false_space().or_at(Position { line, column: 1 }))
    })
}

/// Whether a false space stands where YAML needs a real one: in the indentation, or after a `:` or `-`.
fn breaks_syntax(text: &str) -> bool {
    let after = [Some(text), text.strip_prefix('-'), text.split_once(':').map(|(_, value)| value)];
    after.into_iter().flatten().any(|rest| rest.starts_with(is_false_space))
}

fn false_space() -> Fault {
    let suggestion = "retype it as a plain space, or put the text in quotes";
    Fault::new("there is a no-break or invisible space on this line", Some(suggestion.to_owned()))
}

fn likely_mistake(line: &str) -> Option<&'static str> {
    let written = line.trim_start();
    let value = written.split_once(": ").map_or("", |(_, value)| value);
    let guesses = [
        (line.strip_suffix(written).is_some_and(|indent| indent.contains('\t')), "indent with spaces, not tabs"),
        (written.starts_with("```"), "remove the Markdown fence"),
        (written.starts_with("//"), "start a comment with `#`"),
        (written.starts_with('*') || value.starts_with('*'), "quote a name that starts with `*`"),
        (written.contains("[*") || written.contains("- *"), "quote a name that starts with `*`"),
        (written.contains('"') && written.contains('\\'), "put text with a backslash in single quotes"),
        (written.contains("${"), "quote text that holds `${...}`"),
        (written.contains("[]"), "quote a path that holds `[]`"),
        (!value.starts_with(['{', '[']) && value.contains(": "), "quote text that holds a colon"),
    ];
    guesses.into_iter().find_map(|(fits, suggestion)| fits.then_some(suggestion))
}

/// Pasted quotes and spaces are valid YAML, but make a name or a pattern that matches nothing.
pub(super) fn pasting_fault(unquoted: &str) -> Option<Fault> {
    if breaks_syntax(unquoted) || unquoted.ends_with(is_false_space) {
        return Some(false_space());
    }
    let is_curly = |character| matches!(character, '‘' | '’' | '‚' | '“' | '”' | '„');
    (unquoted.starts_with(is_curly) && unquoted.ends_with(is_curly))
        .then(|| Fault::new("curly quotes do not quote", Some("use straight ones".to_owned())))
}

fn is_false_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii())
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}
