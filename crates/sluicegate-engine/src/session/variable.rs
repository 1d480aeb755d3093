//! Content that is stored in place of being shown.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicegate_api::Cause;
use sluicegate_api::ids::{Name, VariableId};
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
    /// The retrieval source, or the MCP server, that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Name>,
    /// The variable that has this one's whole label. `label` then has its levels alone, which is stricter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label_of: Option<VariableId>,
}

impl Meta {
    /// One result can make thousands of variables, so a label with more owners and readers is stored once.
    pub(super) const MAX_PEOPLE_TO_REPEAT: usize = 32;

    pub fn new(label: Label, origin: Cause, kind: Kind) -> Self {
        Self { label, origin, kind, source: None, label_of: None }
    }

    pub(super) fn share_label_of(&mut self, holder: VariableId) {
        self.label = Label::new(self.label.integrity(), self.label.confidentiality());
        self.label_of = Some(holder);
    }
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
