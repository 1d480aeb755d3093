//! What a step's violations lead to.

use std::fmt;
use std::marker::PhantomData;

use serde::Serialize;
use sluicegate_api::ViolationType;
use sluicegate_policy::Mode;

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
    pub(crate) fn of(mode: Mode, violations: &[ViolationType]) -> Self {
        let standing = || violations.iter().filter(|one| mode != Mode::DryRun || !one.is_waived_in_dry_run());
        let may_ask = |one: &ViolationType| match mode {
            Mode::Approve => one.is_approvable(),
            Mode::Block | Mode::DryRun => *one == ViolationType::ApprovalRequired,
        };
        if violations.is_empty() {
            Self::Allowed
        } else if standing().next().is_none() {
            Self::Waived
        } else if standing().all(may_ask) {
            Self::Asked
        } else {
            Self::Refused
        }
    }

    /// A person may be asked about a literal that only looks like a secret.
    pub(crate) fn of_call(mode: Mode, violations: &[ViolationType], only_looks_secret: bool) -> Self {
        if !only_looks_secret || mode != Mode::Approve {
            return Self::of(mode, violations);
        }
        let others: Vec<_> =
            violations.iter().copied().filter(|one| *one != ViolationType::SecretInArguments).collect();
        Self::of(mode, &others).max(Self::Asked)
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

/// Proof that the judge lets hidden content go to one kind of receiver. No other folder can make one.
pub(crate) struct Permit<To>(PhantomData<To>);

impl<To> Permit<To> {
    pub(super) fn granted() -> Self {
        Self(PhantomData)
    }
}

/// Those who can receive hidden content.
pub(crate) mod to {
    pub(crate) enum Tool {}
    /// The agent's model, or the quarantine model.
    pub(crate) enum Model {}
    pub(crate) enum User {}
    pub(crate) enum Approver {}
    /// The parent of a child session.
    pub(crate) enum Parent {}
}
