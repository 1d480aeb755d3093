//! What is wrong with a file, where, and what to write instead.

use std::fmt;

use serde::de::{Expected, Unexpected};

use super::Document;
use super::tree::Position;

/// A token has at least this many characters, so a shorter word is safe to repeat.
const SHORTEST_TOKEN: usize = 32;

/// A fault in a policy, credentials or scenario file.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FileError {
    pub origin: String,
    pub line: Option<u64>,
    pub column: Option<u64>,
    pub message: String,
    pub suggestion: Option<String>,
}

impl FileError {
    /// An error about the file as a whole.
    pub fn new(origin: &str, message: impl Into<String>, suggestion: Option<String>) -> Self {
        Fault::new(message, suggestion).in_file(origin)
    }

    /// An error at a key path in `text`, with list indexes as decimal strings.
    pub fn at(text: &str, origin: &str, path: &[&str], message: impl Into<String>, suggestion: Option<String>) -> Self {
        match Document::parse(text, origin) {
            Ok(document) => document.error_at(path, message, suggestion),
            Err(_) => Self::new(origin, message, suggestion),
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin)?;
        for number in self.line.iter().chain(&self.column) {
            write!(f, ":{number}")?;
        }
        write!(f, ": {}", self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, "; {suggestion}"))
    }
}

impl std::error::Error for FileError {}

/// Suggests the one of `known` that `written` most resembles, if any does.
pub fn did_you_mean<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let letters = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    let written = letters(written.get(..256).unwrap_or(written));
    let scored = known.into_iter().map(|name| (resemblance(&written, &letters(name)), name));
    let (_, best) = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("did you mean `{}`?", best.escape_debug()))
}

fn resemblance(written: &str, known: &str) -> f64 {
    let by_edits = strsim::normalized_damerau_levenshtein(written, known);
    let is_part = written.len() >= 3 && known.contains(written);
    if is_part { by_edits.max(0.6 + by_edits / 10.0) } else { by_edits }
}

/// `word` in backticks, if it cannot be a token.
pub(super) fn quoted(word: &str) -> Option<String> {
    (word.chars().count() < SHORTEST_TOKEN).then(|| format!("`{}`", word.escape_debug()))
}

/// An error on its way up the tree. The innermost position that it meets is the one it keeps.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Fault {
    message: String,
    suggestion: Option<String>,
    position: Option<Position>,
}

impl Fault {
    pub(super) fn new(message: impl Into<String>, suggestion: Option<String>) -> Self {
        Self { message: message.into(), suggestion, position: None }
    }

    pub(super) fn or_at(self, position: Position) -> Self {
        Self { position: self.position.or(Some(position)), ..self }
    }

    pub(super) fn in_file(self, origin: &str) -> FileError {
        FileError {
            origin: origin.to_owned(),
            line: self.position.map(|position| position.line),
            column: self.position.map(|position| position.column),
            message: self.message,
            suggestion: self.suggestion,
        }
    }

    fn unknown(kind: &str, written: &str, known: &[&str]) -> Self {
        let message =
            quoted(written).map_or_else(|| format!("unknown {kind}"), |word| format!("unknown {kind} {word}"));
        let missing_space = written.split_once(':').filter(|(key, _)| known.contains(key));
        let suggestion = missing_space
            .map(|(key, _)| format!("put a space after `{key}:`"))
            .or_else(|| did_you_mean(written, known.iter().copied()))
            .or_else(|| (!known.is_empty()).then(|| format!("use one of `{}`", known.join("`, `"))));
        Self::new(message, suggestion)
    }
}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message.to_string(), None)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let message = format!("expected {expected}").replace("a sequence", "a list in brackets");
        Self::new(message, (found == Unexpected::Unit).then(|| "write one, or remove the key".to_owned()))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format!("expected {expected}"), None)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("value", variant, expected)
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("key", field, expected)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("the key `{field}` is missing"), None)
    }
}
