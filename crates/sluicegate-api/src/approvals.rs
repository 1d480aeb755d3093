use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicegate_labels::Label;
use utoipa::ToSchema;

use crate::Violation;
use crate::ids::ApprovalId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ApprovalStatus {
    Pending,
    Approved,
    Rejected,
    Used,
    Expired,
    Cancelled,
    Replaced,
}

impl ApprovalStatus {
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Approved | Self::Rejected)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ApprovalState {
    pub id: ApprovalId,
    pub status: ApprovalStatus,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
}

/// What only an approver sees.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApprovalDetail {
    /// Expanded, with credentials masked.
    #[serde(deserialize_with = "crate::json::exact")]
    pub arguments: Value,
    pub untrusted_parts: Vec<UntrustedPart>,
    pub violations: Vec<Violation>,
    pub context: Label,
}

/// A part of the arguments that an untrusted variable filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UntrustedPart {
    /// An RFC 6901 pointer into the arguments.
    pub pointer: String,
    /// Where the part starts in that string, in Unicode scalar values. Absent if it is the whole value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<usize>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"approval_id": "apr_5d1f0c9a7be24e6380c1a2b3d4e5f607", "decision": "approve"})))]
pub struct ApproveRequest {
    pub approval_id: ApprovalId,
    pub decision: Ruling,
    #[schema(max_length = 4096)]
    pub reason: Option<String>,
    /// The person who decided, where one credential serves several.
    #[schema(max_length = 4096)]
    pub on_behalf_of: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Approve,
    Reject,
}

impl From<Ruling> for ApprovalStatus {
    fn from(ruling: Ruling) -> Self {
        match ruling {
            Ruling::Approve => Self::Approved,
            Ruling::Reject => Self::Rejected,
        }
    }
}
