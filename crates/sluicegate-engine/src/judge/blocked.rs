//! Where the policy's block patterns match.

use std::ops::Range;

use serde_json::Value;
use sluicegate_api::json;
use sluicegate_filters::{find_as_read, holds_as_read};

use crate::content::references::without_references;
use crate::session::Step;

pub(super) fn is_in(step: &Step<'_>, value: &Value) -> bool {
    let patterns = &step.env.policy.block_patterns;
    let is_match = |text: &str| patterns.iter().any(|(_, regex)| regex.is_match(text));
    !patterns.is_empty() && json::any_text(value, &mut |text| holds_as_read(text, is_match))
}

/// The names of the patterns that match. A match that a variable holds does not count, or a stranger could lock any session.
pub(super) fn written_by_model(step: &Step<'_>, written: &Value) -> Vec<String> {
    let written = without_references(step.env.recalled, written);
    let patterns = step.env.policy.block_patterns.iter();
    let matching = patterns
        .filter(|(_, regex)| json::any_text(&written, &mut |text| holds_as_read(text, |read| regex.is_match(read))));
    matching.map(|(name, _)| name.clone()).collect()
}

/// Sorted, with overlapping matches made one.
pub(super) fn ranges(step: &Step<'_>, text: &str) -> Vec<Range<usize>> {
    find_as_read(step.env.policy.block_patterns.iter().map(|(_, regex)| regex), text)
}
