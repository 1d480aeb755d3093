//! What is stored with an approval.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicegate_api::{Offer, UntrustedPart, Violation};
use sluicegate_labels::Label;

/// Its references are expanded each time that an approver reads it, so it is never much larger than the check was.
#[derive(Serialize, Deserialize)]
pub struct StoredDetail {
    /// The arguments as the model wrote them, with credentials masked.
    #[serde(alias = "arguments", deserialize_with = "sluicegate_api::json::exact")]
    pub(crate) written: Value,
    /// Only the first release stored these, with arguments that were already expanded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) untrusted_parts: Option<Vec<UntrustedPart>>,
    pub(crate) violations: Vec<Violation>,
    pub(crate) context: Label,
    #[serde(default)]
    pub(crate) offer: Offer,
}
