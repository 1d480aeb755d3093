//! Where the policy's block patterns match.

use std::ops::Range;

use serde_json::Value;
use sluicegate_api::json;
use sluicegate_filters::merge_ranges;

use crate::content::references::without_references;
use crate::session::Step;

pub(super) fn is_in(step: &Step<'_>, value: &Value) -> bool {
    let patterns = &step.env.policy.block_patterns;
    !patterns.is_empty() && json::any_text(value, &mut |text| patterns.iter().any(|regex| regex.is_match(text)))
}

/// A match that a variable holds does not count, or a stranger could lock any session.
pub(super) fn was_written_by_model(step: &Step<'_>, written: &Value) -> bool {
    is_in(step, &without_references(step.env.recalled, written))
}

/// Sorted, with overlapping matches made one.
pub(super) fn ranges(step: &Step<'_>, text: &str) -> Vec<Range<usize>> {
    let patterns = step.env.policy.block_patterns.iter();
    merge_ranges(patterns.flat_map(|regex| regex.find_iter(text)).map(|found| found.range()).collect())
}
