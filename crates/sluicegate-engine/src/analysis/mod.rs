//! Questions about a policy that need no session. Each is answered by putting flows before the judge.

pub mod exposure;
pub mod rejudge;

use std::fmt;

use serde::Serialize;

use crate::judge::{self, Verdict};
use crate::policy::Mode;
use crate::violation::ViolationType;

/// What becomes of a call, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allowed,
    /// Allowed only because of `dry_run`.
    Waived,
    /// Left to a person.
    Asked,
    Refused,
}

impl Outcome {
    fn of(mode: Mode, violations: &[ViolationType]) -> Self {
        match judge::verdict(mode, violations) {
            Verdict::Allow(_) if violations.is_empty() => Self::Allowed,
            Verdict::Allow(_) => Self::Waived,
            Verdict::Ask(_) => Self::Asked,
            Verdict::Deny => Self::Refused,
        }
    }

    pub fn runs(self) -> bool {
        self <= Self::Waived
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
