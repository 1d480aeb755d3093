use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicegate_labels::Label;
use utoipa::ToSchema;

use crate::ids::{Name, SessionId};
use crate::{Outcome, json};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"session_id": "s1", "calls": [
    {"tool": "refund", "times": 1, "arguments": {"order": "A-17"}, "open": {"amount": {"max": 20}}}
]})))]
pub struct PlanRequest {
    pub session_id: SessionId,
    /// As the model wrote them: a list, or its JSON text. Each has a `tool`, and may have fixed `arguments`, `open` ones with their conditions
    /// (`one_of`, `min`, `max` or `no_new_links`), and `times`. A mistake in them is a denial that the model can read.
    #[serde(deserialize_with = "json::exact")]
    pub calls: Value,
    /// Names the model response that holds the plan, as for a check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlanReply {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Only with `allow`: what to tell the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<Value>,
    pub context: Label,
}
