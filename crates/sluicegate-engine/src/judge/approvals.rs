//! Settles a call: what its violations come to, given what people have said about it.

use sluicegate_api::event::Binding;
use sluicegate_api::ids::{ApprovalId, CallId, Digest};
use sluicegate_api::{ApprovalStatus, ViolationType};

use super::call::Assessment;
use super::{Outcome, Permit, run, to};
use crate::session::{Approval, Step};

pub(crate) struct Settlement {
    pub(crate) verdict: Verdict,
    /// Stands for the tool, its principals and the expanded arguments.
    pub(crate) digest: Digest,
    /// The decided approval that this check is the first to hear of. Such a check costs no hop.
    pub(crate) collects: Option<ApprovalId>,
}

pub(crate) enum Verdict {
    /// With the approval that it uses up, if any.
    Allow(Permit<to::Tool>, Option<Approval>),
    /// With the approval that is pending or was rejected, if any.
    Deny(Option<Approval>),
    /// A person must be asked, and their answer will hold for this.
    Ask(Permit<to::Approver>, Binding),
}

/// Adds to the call's violations those that depend on its approval.
pub(crate) fn settle(
    step: &Step<'_>,
    call: &mut Assessment<'_, '_>,
    id: &CallId,
    worker: Option<Digest>,
) -> Settlement {
    let digest = call.digest(step, step.own);
    let mut live = step.session().live_approvals(step.env.now);
    let held = live.find(|held| held.call_id == *id && held.binding.call == digest);
    let collects = held.filter(|held| held.status.is_decided() && !held.collected).map(|held| held.id.clone());
    let with_status = |status| held.filter(|held| held.status == status).cloned();
    let rejected = with_status(ApprovalStatus::Rejected);

    call.violations.extend(run::violations(step, collects.is_none()));
    call.violations.extend(run::interruption(step, worker).filter(|_| collects.is_none()));
    if call.violations.is_empty() && rejected.is_some() {
        call.violations.push(ViolationType::ApprovalRequired);
    }
    call.violations.sort_unstable();

    let label = call.context.label.join(call.arguments_label());
    let covers = |held: &&Approval| {
        label.flows_to(&held.binding.label)
            && call.violations.iter().all(|one| held.binding.violation_types.contains(one))
    };
    let verdict = match (call.outcome(), held.filter(covers)) {
        _ if rejected.is_some() => Verdict::Deny(rejected),
        (Outcome::Allowed | Outcome::Waived, _) => {
            Verdict::Allow(Permit::granted(), with_status(ApprovalStatus::Approved))
        }
        (Outcome::Refused, _) => Verdict::Deny(None),
        (Outcome::Asked, Some(held)) if held.status == ApprovalStatus::Approved => {
            Verdict::Allow(Permit::granted(), Some(held.clone()))
        }
        (Outcome::Asked, Some(pending)) => Verdict::Deny(Some(pending.clone())),
        (Outcome::Asked, None) => {
            let expires_at = step.env.now + step.env.policy.approval_ttl;
            Verdict::Ask(
                Permit::granted(),
                Binding { call: digest, label, violation_types: call.violations.clone(), expires_at },
            )
        }
    };
    Settlement { verdict, digest, collects }
}
