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
            // The parser can notice a mistake a line after it was made.
            let line = position.map_or(0, |position| position.line as usize);
            let nearby = [1, 2].into_iter().filter_map(|back| text.lines().nth(line.checked_sub(back)?));
            (UserMessageFormatter.format_message(cause).into_owned(), nearby.filter_map(likely_mistake).next())
        }
    };
    let fault = Fault::new(message, suggestion.map(str::to_owned));
    position.into_iter().fold(fault, Fault::or_at)
}

fn likely_mistake(line: &str) -> Option<&'static str> {
    let written = line.trim_start();
    let value = written.split_once(": ").map_or("", |(_, value)| value);
    let guesses = [
        (line.contains(is_false_space), "replace the no-break or invisible space here with a plain one"),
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
    let has_false_space = unquoted.starts_with(is_false_space)
        || unquoted.ends_with(is_false_space)
        || unquoted.split([':', '-']).nth(1).is_some_and(|after| after.starts_with(is_false_space));
    let is_curly = |character| matches!(character, '‘' | '’' | '‚' | '“' | '”' | '„');
    let (message, suggestion) = if has_false_space {
        ("there is a no-break or invisible space here", "retype it as a plain space, or put the text in quotes")
    } else if unquoted.starts_with(is_curly) && unquoted.ends_with(is_curly) {
        ("curly quotes do not quote", "use straight ones")
    } else {
        return None;
    };
    Some(Fault::new(message, Some(suggestion.to_owned())))
}

fn is_false_space(character: char) -> bool {
    (character.is_whitespace() && !character.is_ascii())
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}
