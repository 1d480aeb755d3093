//! The reasons for which a call is refused.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Cause;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, strum::Display, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Allow,
    Deny,
}

impl Decision {
    pub fn of(is_allowed: bool) -> Self {
        if is_allowed { Self::Allow } else { Self::Deny }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ViolationType {
    UntrustedContext,
    UntrustedArguments,
    MaxAllowedConfidentiality,
    PrincipalMismatch,
    RecipientNotReader,
    ArgumentNotAllowed,
    ApprovalRequired,
    Forbidden,
    UnknownTool,
    MissingCapability,
    MissingPrerequisite,
    CallLimit,
    HopLimit,
    RunInterrupted,
    SecretInArguments,
    BlockedPattern,
    SessionLocked,
    UnknownVariable,
    ExpansionLimit,
}

impl ViolationType {
    /// Whether it follows from labels, and not from grants, limits or filters.
    pub fn is_about_labels(self) -> bool {
        matches!(
            self,
            Self::UntrustedContext
                | Self::UntrustedArguments
                | Self::MaxAllowedConfidentiality
                | Self::PrincipalMismatch
                | Self::RecipientNotReader
        )
    }

    pub fn is_approvable(self) -> bool {
        self.is_about_labels() || matches!(self, Self::ArgumentNotAllowed | Self::ApprovalRequired)
    }

    pub fn is_waived_in_dry_run(self) -> bool {
        self.is_about_labels() || self == Self::UnknownTool
    }

    pub fn stops_the_run(self) -> bool {
        matches!(self, Self::HopLimit | Self::RunInterrupted | Self::SessionLocked)
    }
}

/// A violation as the audit keeps it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    #[serde(rename = "type")]
    pub kind: ViolationType,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub caused_by: Vec<Cause>,
}

/// A violation as a reply gives it. Its texts are fixed templates over the policy's own names.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Violation {
    #[serde(rename = "type")]
    pub kind: ViolationType,
    pub message: String,
    /// What the operator can do about it.
    pub hint: String,
    /// The events that raised the label.
    pub caused_by: Vec<Cause>,
}

impl Violation {
    pub fn findings(violations: &[Self]) -> Vec<Finding> {
        violations.iter().map(|one| Finding { kind: one.kind, caused_by: one.caused_by.clone() }).collect()
    }

    pub fn any_stops(violations: &[Self]) -> bool {
        violations.iter().any(|violation| violation.kind.stops_the_run())
    }
}
