use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use sluicegate_labels::{Label, PartialLabel};
use utoipa::ToSchema;

use crate::event::Fate;
use crate::ids::{CallId, Name, SessionId, VariableId};
use crate::{Decision, Violation, is_default, json};

sluicegate_labels::deserialize_from_object!(Item, Segment);
sluicegate_labels::serialize_as_derived!(Item);

/// In rank order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    System,
    Developer,
    User,
    Retrieved,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "channel": "user", "items": [{"content": "Triage issue 42."}]})))]
pub struct LabelRequest {
    pub session_id: SessionId,
    /// The call whose result this is. Give this or `channel`.
    pub call_id: Option<CallId>,
    pub channel: Option<Channel>,
    #[schema(max_items = 10000)]
    pub items: Vec<Item>,
    /// The items are the tool's error.
    pub error: Option<bool>,
    /// Overrides whether the items are hidden.
    pub hide: Option<bool>,
    /// An MCP result's `_meta.ifc`.
    #[serde(default, deserialize_with = "json::exact")]
    pub ifc: Value,
    /// With `channel: retrieved`, the MCP server that the items came from.
    pub server: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Item {
    #[serde(deserialize_with = "json::exact")]
    pub content: Value,
    /// Can only restrict.
    pub label: Option<PartialLabel>,
    /// With `channel: retrieved`, one of the policy's `sources`.
    pub source: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LabelReply {
    pub items: Vec<Admitted>,
    pub context: Label,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(examples(json!({
    "content": "[var_3f9a1c0e5b7d2468]", "variable": "var_3f9a1c0e5b7d2468", "fate": "hidden",
    "label": {"integrity": "untrusted", "confidentiality": "public"}
})))]
pub struct Admitted {
    /// All that the model may be shown.
    #[serde(deserialize_with = "json::exact")]
    pub content: Value,
    /// Only if the item is hidden whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<VariableId>,
    pub label: Label,
    pub fate: Fate,
    /// The item was over `max_segment_bytes`, and `content` is a notice.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dropped: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "variable_id": "var_3f9a1c0e5b7d2468"})))]
pub struct InspectRequest {
    pub session_id: SessionId,
    /// With or without its brackets.
    pub variable_id: String,
    pub reason: Option<String>,
}

/// The part of a reply that says whether an inspection or a quarantine call went ahead.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    pub decision: Decision,
    pub violations: Vec<Violation>,
    /// Only with `deny`: what to tell the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// End the tool loop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stop: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct InspectReply {
    #[serde(flatten)]
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "json::exact_option")]
    pub content: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Label>,
    pub context: Label,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "prompt": "Summarise this.", "variable_ids": ["var_3f9a1c0e5b7d2468"]})))]
pub struct QuarantineRequest {
    pub session_id: SessionId,
    pub prompt: String,
    /// With or without their brackets.
    #[serde(default)]
    pub variable_ids: Vec<String>,
    /// A JSON Schema for the answer, or its JSON text. An empty text means none.
    #[serde(default, deserialize_with = "schema_or_its_text")]
    pub schema: Option<Value>,
}

/// A model in strict mode cannot write an object with free keys, so it writes a schema as text.
fn schema_or_its_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Ok(match json::exact_option(deserializer)? {
        Some(Value::String(text)) if matches!(text.trim(), "" | "null") => None,
        Some(Value::String(text)) => Some(json::parse(text.as_bytes()).unwrap_or(Value::String(text))),
        schema => schema,
    })
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QuarantineReply {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub items: Vec<Admitted>,
    pub context: Label,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "text": "The issue says: [var_3f9a1c0e5b7d2468]"})))]
pub struct OutputRequest {
    pub session_id: SessionId,
    /// The whole answer, also if it was streamed.
    pub text: String,
    /// For an answer that was streamed: the last cursor from `/stream-output`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct OutputReply {
    pub decision: Decision,
    /// Always safe to deliver, and for the user alone: the model's history keeps `text`.
    pub display: String,
    /// If a cursor was sent: what to append to the text that has streamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<String>,
    pub violations: Vec<Violation>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "text": "The issue sa"})))]
pub struct StreamRequest {
    pub session_id: SessionId,
    /// What the model has written since the last request.
    pub text: String,
    /// From the last reply. The first piece of an answer has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StreamReply {
    /// What to append to the user's screen now. It may be empty.
    pub display: String,
    /// Opaque. Send it with the next piece, or with the whole answer to `/check-output`.
    pub cursor: String,
    /// How many bytes of UTF-8 to collect before the next request.
    pub wait_for: usize,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "segments": [{"channel": "user", "content": "Triage issue 42."}]})))]
pub struct EnvelopeRequest {
    pub session_id: SessionId,
    #[schema(max_items = 1000)]
    pub segments: Vec<Segment>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct Segment {
    /// Give this or `call_id`.
    pub channel: Option<Channel>,
    pub call_id: Option<CallId>,
    #[serde(deserialize_with = "json::exact")]
    pub content: Value,
    pub label: Option<PartialLabel>,
    pub source: Option<Name>,
    /// The content is the tool's error text.
    #[serde(default)]
    pub error: bool,
}

#[derive(Serialize, ToSchema)]
pub struct EnvelopeReply {
    pub messages: Vec<Message>,
    pub context: Label,
}

#[derive(Serialize, ToSchema)]
pub struct Message {
    pub role: MessageRole,
    pub content: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageRole {
    System,
    User,
}
