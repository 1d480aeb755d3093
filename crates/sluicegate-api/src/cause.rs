//! What raised a label.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Channel;
use crate::ids::ToolName;

/// Where content that is no tool's result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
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
}

/// An event that raised a label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub seq: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Via>,
}

impl Cause {
    pub fn tool(seq: u64, tool: &ToolName) -> Self {
        Self { seq, tool: Some(tool.clone()), channel: None }
    }

    pub fn inspection(seq: u64, tool: Option<&ToolName>) -> Self {
        Self { seq, tool: tool.cloned(), channel: Some(Via::Inspect) }
    }

    pub fn via(seq: u64, via: Via) -> Self {
        Self { seq, tool: None, channel: Some(via) }
    }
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
