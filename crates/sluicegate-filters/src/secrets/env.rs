//! Environment variables whose name says that they are secret, as in a `.env` file or the output of `env`.

use std::sync::LazyLock;

use regex::Regex;

use super::{Secret, placeholder};
use crate::pattern;

pub(super) const MARKERS: &[&str] = &["password=", "secret=", "token=", "key="];

const SHORTEST: usize = 12;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:PASSWORD|SECRET|TOKEN|(?:API|SECRET|PRIVATE)_KEY)=\\?["']?(?<value>[^\x00-\x20"'`\\<]+)"#)
});

pub(super) fn find_assignments(text: &str, found: &mut Vec<Secret>) {
    for value in ASSIGNMENT.captures_iter(text).filter_map(|parts| parts.name("value")) {
        let secret = value.as_str().trim_end_matches(['.', ',', ';', ')']);
        let is_cursor = text[..value.start()].trim_end_matches(['=', '"', '\'', '\\']).ends_with("PAGE_TOKEN");
        if looks_generated(secret) && !is_cursor {
            found.push(Secret::whole(value.start()..value.start() + secret.len()));
        }
    }
}

/// A word, a path or a template is no secret, and a connection string has a finder that knows its parts.
fn looks_generated(value: &str) -> bool {
    value.len() >= SHORTEST
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.starts_with(['$', '[', '{', '/', '.', '~'])
        && !value.contains("://")
        && !placeholder::is_password(value)
        && !placeholder::is_token(value)
}
