//! Content that is stored in place of being shown.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicegate_api::Cause;
use sluicegate_labels::Label;

/// Has no `Debug`, so that its content cannot reach a log.
#[derive(Clone)]
pub struct Variable {
    pub meta: Meta,
    pub content: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    pub label: Label,
    pub origin: Cause,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Hidden,
    /// A secret, and the bytes of it that nobody is shown.
    Sealed {
        credential: Range<usize>,
    },
    /// Stands for secrets that a full vault did not keep. Using it fails, so that no file is written back damaged.
    Discarded,
    /// Kept for the engine's own use, such as a user turn. No reference reaches it.
    Internal,
}

impl Kind {
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Sealed { .. } | Self::Discarded)
    }
}
