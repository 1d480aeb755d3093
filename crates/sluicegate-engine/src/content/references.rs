//! References to variables, as they stand in text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use sluicegate_api::ids::VariableId;
use sluicegate_api::json;
use sluicegate_filters::Unfinished;

use crate::session::{Kind, Recalled, Variable};

/// In brackets, a few digits too many or too few still show that a reference was meant.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\s*var_[0-9a-fA-F]{12,20}\s*\]|(?-u:\b)var_[0-9a-f]{16}(?-u:\b)").expect("the pattern is valid")
});

pub(crate) fn references(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    text.contains("var_").then(|| REFERENCE.find_iter(text)).into_iter().flatten()
}

/// Whether `text` ends in what may become a reference.
pub(crate) fn is_unfinished(text: &str) -> bool {
    static BEGINNING: LazyLock<Unfinished> = LazyLock::new(|| Unfinished::new([REFERENCE.as_str()]));
    BEGINNING.is_at_end_of(text)
}

/// The id in `[id]` or `id`.
pub(crate) fn id_of(reference: &str) -> Option<VariableId> {
    let bracketed = reference.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    bracketed.map_or(reference, str::trim).parse().ok()
}

/// The variable, if a reference may reach it.
pub(crate) fn lookup(recalled: &Recalled, id: VariableId) -> Option<&Variable> {
    recalled.variables.get(&id)?.as_ref().filter(|variable| variable.meta.kind != Kind::Internal)
}

/// The value as the model wrote it, with each reference that it holds blanked out.
pub(crate) fn without_references(recalled: &Recalled, value: &Value) -> Value {
    let is_known = |reference: &str| id_of(reference).and_then(|id| lookup(recalled, id)).is_some();
    let mut written = value.clone();
    json::rewrite_texts(&mut written, &mut |text| {
        let blank = |found: &regex::Captures<'_>| {
            let reference = found.get_match().as_str();
            if is_known(reference) { "\u{fffc}".to_owned() } else { reference.to_owned() }
        };
        Some(REFERENCE.replace_all(text, blank).into_owned())
    });
    written
}
