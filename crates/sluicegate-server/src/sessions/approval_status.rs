//! An approval's status in the queue. Time and restores change it before the session's next event says so.

use sluicegate_api::ApprovalStatus;
use sluicegate_store::ApprovalFacts;
use strum::VariantArray;

pub(crate) fn status_of(facts: ApprovalFacts) -> ApprovalStatus {
    match facts.recorded {
        ApprovalStatus::Pending | ApprovalStatus::Approved if facts.predates_restore => ApprovalStatus::Cancelled,
        ApprovalStatus::Pending | ApprovalStatus::Approved if facts.is_past_expiry => ApprovalStatus::Expired,
        recorded => recorded,
    }
}

/// What to ask the store for, to list the approvals that have this status.
pub(crate) fn facts_behind(status: ApprovalStatus) -> Vec<ApprovalFacts> {
    let all = ApprovalStatus::VARIANTS.iter().flat_map(|&recorded| {
        [(false, false), (false, true), (true, false), (true, true)]
            .map(|(is_past_expiry, predates_restore)| ApprovalFacts { recorded, is_past_expiry, predates_restore })
    });
    all.filter(|facts| status_of(*facts) == status).collect()
}
