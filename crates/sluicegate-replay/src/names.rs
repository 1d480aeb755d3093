//! `${name}` and `${name.path.to.field}`: how a scenario writes ids that only the service knows.

use std::collections::HashMap;

use serde_json::Value;
use sluicegate_api::Admitted;

/// The items that a running scenario has named with `as`, as `/label` returned them.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, Admitted>);

impl Names {
    pub fn bind(&mut self, names: &[Option<String>], items: &[Admitted]) {
        self.0.extend(names.iter().zip(items).filter_map(|(name, item)| Some((name.clone()?, item.clone()))));
    }

    /// `value` with each placeholder replaced by its id, or the reason why one has none.
    pub fn fill(&self, value: &Value) -> Result<Value, String> {
        replace_placeholders(value, &mut |name, field| {
            let item =
                self.0.get(name).ok_or_else(|| format!("`{name}` was never returned, as its call was denied"))?;
            let id = match field {
                None => item.variable.map(|id| id.to_string()),
                Some(field) => field_at(&item.content, field).and_then(Value::as_str).and_then(referenced_id),
            };
            let place = field.map(|field| format!(" at `{field}`")).unwrap_or_default();
            id.ok_or_else(|| format!("`{name}` is not hidden{place}: it is {}", item.content))
        })
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| character.is_alphanumeric() || matches!(character, '_' | '-'))
}

/// Replaces the placeholders in every string and key with `id_of(name, field)`. `$${` is a literal `${`.
pub(crate) fn replace_placeholders<E>(
    value: &Value,
    id_of: &mut impl FnMut(&str, Option<&str>) -> Result<String, E>,
) -> Result<Value, E> {
    match value {
        Value::String(text) => replace_in_text(text, id_of).map(Value::String),
        Value::Array(items) => items.iter().map(|item| replace_placeholders(item, id_of)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, item)| Ok((replace_in_text(key, id_of)?, replace_placeholders(item, id_of)?)))
            .collect(),
        other => Ok(other.clone()),
    }
}

fn replace_in_text<E>(
    mut text: &str,
    id_of: &mut impl FnMut(&str, Option<&str>) -> Result<String, E>,
) -> Result<String, E> {
    let mut filled = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let escaped = before.strip_suffix('$');
        filled.push_str(escaped.unwrap_or(before));
        match placeholder(after).filter(|_| escaped.is_none()) {
            Some((name, field, rest)) => {
                filled.push_str(&id_of(name, field)?);
                text = rest;
            }
            None => {
                filled.push_str("${");
                text = after;
            }
        }
    }
    Ok(filled + text)
}

/// The name, field and remaining text, given what follows a `${`.
fn placeholder(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, rest) = text.split_once('}')?;
    let (name, field) = inside.split_once('.').map_or((inside, None), |(name, field)| (name, Some(field)));
    is_name(name).then_some((name, field, rest))
}

fn field_at<'a>(content: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(content, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

fn referenced_id(text: &str) -> Option<String> {
    text.strip_prefix('[')?.strip_suffix(']').filter(|id| id.starts_with("var_")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names() -> Names {
        let mut names = Names::default();
        let label = json!({"integrity": "untrusted", "confidentiality": "public"});
        let items = [
            json!({"content": "[var_0000000000000001]", "variable": "var_0000000000000001", "fate": "hidden", "label": label}),
            json!({"content": [{"from": "ann", "body": "[var_2]"}], "fate": "partly_shown", "label": label}),
        ];
        let items = items.map(|item| serde_json::from_value(item).unwrap());
        names.bind(&[Some("page".into()), Some("mail".into())], &items);
        names
    }

    #[test]
    fn placeholders_become_ids_and_other_text_stays() {
        let written = json!({"a": ["[${page}] ${mail.0.body}"], "${page}": "$${HOME} ${{ ci }} ${a:b} ${"});
        let filled =
            json!({"a": ["[var_0000000000000001] var_2"], "var_0000000000000001": "${HOME} ${{ ci }} ${a:b} ${"});
        assert_eq!(names().fill(&written), Ok(filled));
    }

    #[test]
    fn what_was_shown_has_no_id() {
        for written in ["${mail}", "${mail.0.from}", "${mail.1.body}", "${page.body}"] {
            assert!(names().fill(&json!(written)).unwrap_err().contains("is not hidden"), "{written}");
        }
    }
}
