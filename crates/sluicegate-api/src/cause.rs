//! What raised a label.

use serde::{Deserialize, Serialize};
use sluicegate_labels::{Confidentiality, Integrity};
use utoipa::ToSchema;

use crate::Channel;
use crate::ids::{SessionId, ToolName};

/// Where content that is no tool's result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    System,
    Developer,
    User,
    Retrieved,
    Inspect,
    Quarantine,
    Parent,
    Child,
    /// A part of a history that the gateway cannot account for, or that replaced what it can.
    History,
    /// Cut from the history by `forget`.
    Forgotten,
    /// Whatever was lost when the store went back to an earlier state.
    Restore,
}

/// An event that raised a label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Via>,
    /// In a child session, for what came from its parent: the parent's event that brought it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<EventRef>>,
}

impl Cause {
    /// With neither a tool nor a channel, it is a call that declared a label in its own arguments.
    pub fn at(seq: u64) -> Self {
        Self { seq, tool: None, channel: None, origin: None }
    }

    pub fn tool(seq: u64, tool: &ToolName) -> Self {
        Self { tool: Some(tool.clone()), ..Self::at(seq) }
    }

    pub fn inspection(seq: u64, tool: Option<&ToolName>) -> Self {
        Self { tool: tool.cloned(), ..Self::via(seq, Via::Inspect) }
    }

    pub fn via(seq: u64, via: Via) -> Self {
        Self { channel: Some(via), ..Self::at(seq) }
    }

    /// This event of that session, as another session refers to it.
    pub fn in_session(&self, session_id: &SessionId) -> EventRef {
        EventRef { session_id: session_id.clone(), seq: self.seq, tool: self.tool.clone(), channel: self.channel }
    }
}

/// An event of any session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EventRef {
    pub session_id: SessionId,
    pub seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Via>,
}

/// Levels that a child's context took from its parent, and the parent's event that had brought them in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Inherited {
    pub origin: EventRef,
    pub integrity: Integrity,
    pub confidentiality: Confidentiality,
}

impl From<Channel> for Via {
    fn from(channel: Channel) -> Self {
        match channel {
            Channel::System => Self::System,
            Channel::Developer => Self::Developer,
            Channel::User => Self::User,
            Channel::Retrieved => Self::Retrieved,
        }
    }
}
