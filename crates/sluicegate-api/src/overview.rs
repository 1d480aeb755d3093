//! Counts of each agent's calls.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ids::{Name, ToolName};
use crate::{Cause, Finding, Via};

/// What became of a check: it was allowed, it opened an approval, or it was denied without opening one.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CallOutcome {
    Allowed,
    Asked,
    Denied,
}

/// Where content came from: a tool, or else a channel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct ContentSource {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<Via>,
}

impl ContentSource {
    /// The sources of the content that caused these violations. What a child has from its parent keeps its first source.
    pub fn behind(violations: &[Finding]) -> impl Iterator<Item = Self> {
        violations.iter().flat_map(|violation| &violation.caused_by).filter_map(Self::of)
    }

    fn of(cause: &Cause) -> Option<Self> {
        match cause.origin.as_deref().map_or((&cause.tool, cause.channel), |origin| (&origin.tool, origin.channel)) {
            (Some(tool), _) => Some(Self { tool: Some(tool.clone()), channel: None }),
            (None, channel) => channel.is_some().then_some(Self { tool: None, channel }),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Overview {
    /// Those that made a call, by name.
    pub agents: Vec<AgentActivity>,
    /// False while older events are still to be counted. Asking again counts more of them.
    pub complete: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AgentActivity {
    /// The name of the credential that owns the sessions.
    pub name: Name,
    /// Those with a call, oldest first.
    pub hours: Vec<HourOfCalls>,
    /// The ten tools whose calls opened the most approvals.
    pub tools: Vec<AskingTool>,
    /// The ten sources whose content caused the most approvals.
    pub sources: Vec<AskingSource>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct HourOfCalls {
    #[schema(value_type = String, format = DateTime)]
    pub start: Timestamp,
    pub allowed: u64,
    pub asked: u64,
    pub denied: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AskingTool {
    pub tool: ToolName,
    pub asked: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AskingSource {
    #[serde(flatten)]
    pub source: ContentSource,
    pub asked: u64,
}
