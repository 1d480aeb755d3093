//! How a snapshot stores a list of calls: each distinct [`Terms`] once, since reading them is most of a cold load.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sluicegate_labels::Label;

use super::call::{Basis, Call, Terms};
use crate::ids::{CallId, ToolName};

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
}

pub(super) fn serialize<S: Serializer>(calls: &VecDeque<Call>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut list = serializer.serialize_seq(Some(calls.len()))?;
    for (index, Call { id, tool, seq, terms }) in calls.iter().enumerate() {
        match calls.range(..index).position(|earlier| Arc::ptr_eq(&earlier.terms, terms)) {
            Some(like) => list.serialize_element(&(id, tool, seq, like))?,
            None => {
                let Terms { result, arguments, basis, influenced } = Terms::clone(terms);
                let (id, tool, seq, result) = (id.clone(), tool.clone(), *seq, Some(result));
                list.serialize_element(&Stored { id, tool, seq, like: None, result, arguments, basis, influenced })?;
            }
        }
    }
    list.end()
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<VecDeque<Call>, D::Error> {
    let stored = Vec::<Stored>::deserialize(deserializer)?;
    let mut calls = VecDeque::<Call>::with_capacity(stored.len());
    for Stored { id, tool, seq, like, result, arguments, basis, influenced } in stored {
        let own = result.map(|result| Arc::new(Terms { result, arguments, basis, influenced }));
        let terms = own.or_else(|| Some(Arc::clone(&calls.get(like?)?.terms)));
        calls.push_back(Call { id, tool, seq, terms: terms.ok_or_else(|| de::Error::missing_field("result"))? });
    }
    Ok(calls)
}
