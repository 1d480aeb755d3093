//! How a snapshot stores a list of calls: each distinct [`Terms`] once, since reading them is most of a cold load.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sluicegate_api::ids::{CallId, ToolName};
use sluicegate_api::is_default;
use sluicegate_labels::Label;

use super::call::{Basis, Call, Terms};

/// An object with the call's terms, or an array of the first four fields.
#[derive(Serialize, Deserialize)]
struct Stored {
    id: CallId,
    tool: ToolName,
    seq: u64,
    /// The index of an earlier call with the same terms.
    #[serde(skip_serializing)]
    like: Option<usize>,
    #[serde(default)]
    result: Option<Label>,
    #[serde(default)]
    arguments: Label,
    #[serde(default)]
    basis: Option<Basis>,
    #[serde(default)]
    influenced: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    always_hide: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    repeats: u64,
}

pub(super) fn serialize<S: Serializer>(calls: &VecDeque<Call>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(Some(calls.len()))?;
    for (index, Call { id, tool, seq, repeats, terms }) in calls.iter().enumerate() {
        match calls.range(..index).position(|earlier| *repeats == 0 && earlier.terms == *terms) {
            Some(like) => list.serialize_element(&(id, tool, seq, like))?,
            None => {
                let Terms { result, arguments, basis, influenced, always_hide } = Terms::clone(terms);
                let (id, tool, seq, result) = (id.clone(), tool.clone(), *seq, Some(result));
                list.serialize_element(&Stored {
                    id,
                    tool,
                    seq,
                    like: None,
                    result,
                    arguments,
                    basis,
                    influenced,
                    always_hide,
                    repeats: *repeats,
                })?;
            }
        }
    }
    list.end()
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<VecDeque<Call>, D::Error> {
    deserializer.deserialize_seq(ListVisitor)
}

struct ListVisitor;

impl<'de> Visitor<'de> for ListVisitor {
    type Value = VecDeque<Call>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of calls")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut calls = VecDeque::<Call>::new();
        while let Some(Stored { id, tool, seq, like, result, arguments, basis, influenced, always_hide, repeats }) =
            list.next_element()?
        {
            let own = result.map(|result| Arc::new(Terms { result, arguments, basis, influenced, always_hide }));
            let terms = own.or_else(|| Some(Arc::clone(&calls.get(like?)?.terms)));
            let terms = terms.ok_or_else(|| de::Error::missing_field("result"))?;
            calls.push_back(Call { id, tool, seq, repeats, terms });
        }
        Ok(calls)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::session::calls::Calls;

    fn read(open: Value) -> serde_json::Result<Calls> {
        serde_json::from_str(&json!({"open": open, "closed": [], "older": [], "batch": null}).to_string())
    }

    #[test]
    fn a_call_has_its_own_terms_or_an_earlier_calls() {
        let label = json!({"integrity": "untrusted", "confidentiality": "private"});
        let first = json!({"id": "a", "tool": "fetch", "seq": 2, "result": label, "influenced": true});
        let calls = read(json!([first, ["b", "search", 3, 0], first])).unwrap();
        let second = calls.get(&"b".parse().unwrap()).unwrap();
        assert_eq!((json!(second.terms.result), second.terms.influenced), (label, true));
        assert_eq!(json!(calls)["open"][1], json!(["b", "search", 3, 0]));
        assert_eq!(json!(calls)["open"][2], json!(["a", "fetch", 2, 0]));

        assert!(read(json!([first, ["b", "search", 3, 1]])).is_err());
        assert!(read(json!([{"id": "a", "tool": "fetch", "seq": 2}])).is_err());
    }
}
