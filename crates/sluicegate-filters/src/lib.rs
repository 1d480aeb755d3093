//! Sluicegate's text filters: secrets, links and markup.
//!
//! Each is a pure function of a text that an attacker may have written, and takes time linear in its length.

mod secrets;
mod urls;

use std::ops::Range;

pub use secrets::{Secret, SecretScanner};
pub use urls::{Strip, find_links, strip_urls};

/// Sorts ranges, and makes one of any that overlap.
pub fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("built-in patterns are valid")
}
