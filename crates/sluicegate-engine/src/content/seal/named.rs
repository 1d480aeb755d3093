//! Secrets in JSON that only the name beside them gives away.

use std::collections::HashMap;

use serde_json::Value;
use sluicegate_filters::Secret;

use super::Detector;

/// The secrets of each string that has any, by its place among the value's strings.
pub(super) type Found = HashMap<usize, Vec<Secret>>;

/// Visits each string but the keys, with what names it: its key, the option before it in a command's arguments, or the
/// `name` beside a `value`.
pub(super) fn each_string<'v>(value: &'v Value, name: Option<&str>, visit: &mut impl FnMut(Option<&str>, &'v str)) {
    match value {
        Value::String(text) => visit(name, text),
        Value::Array(items) => {
            let mut option = None;
            for item in items {
                each_string(item, option.or(name), visit);
                option = item.as_str().filter(|text| text.starts_with("--") && !text.contains('='));
            }
        }
        Value::Object(entries) => {
            let field = |keys: [&str; 5]| keys.into_iter().find_map(|key| entries.get(key)?.as_str());
            for (key, inner) in entries {
                let is_value = ["value", "Value", "ParameterValue"].contains(&key.as_str());
                let given = is_value.then(|| field(["name", "Name", "key", "Key", "ParameterKey"]).or(name)).flatten();
                each_string(inner, given.or(Some(key)), visit);
            }
        }
        _ => {}
    }
}

pub(super) fn find(detector: Detector<'_>, value: &Value) -> Found {
    let (mut found, mut place) = (Found::new(), 0);
    each_string(value, None, &mut |name, text| {
        if let Some(secrets) = name.map(|name| detector.by_name(name, text)).filter(|secrets| !secrets.is_empty()) {
            found.insert(place, secrets);
        }
        place += 1;
    });
    found
}

pub(super) fn rewrite(value: &mut Value, mut found: Found, mut rewritten: impl FnMut(&str, Vec<Secret>) -> String) {
    let (mut pending, mut place) = (Vec::from_iter((!found.is_empty()).then_some(value)), 0);
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => {
                if let Some(secrets) = found.remove(&place) {
                    *text = rewritten(text, secrets);
                }
                place += 1;
            }
            Value::Array(items) => pending.extend(items.iter_mut().rev()),
            Value::Object(entries) => pending.extend(entries.values_mut().rev()),
            _ => {}
        }
    }
}
