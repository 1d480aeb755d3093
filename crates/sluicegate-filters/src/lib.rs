//! Sluicegate's text filters: secrets, links and markup.
//!
//! Each is a pure function of a text that an attacker may have written, and takes time linear in its length.

mod secrets;
mod urls;

pub use secrets::{Secret, SecretScanner};
pub use urls::{Strip, find_links, strip_urls};

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("built-in patterns are valid")
}
