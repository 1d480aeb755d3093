//! A person's decision on an approval, and its cancellation.

use crate::api::{ApprovalStatus, ApproveRequest};
use crate::event::{ApprovalChange, Body};
use crate::ids::ApprovalId;
use crate::step::{Halt, Step};

const MAX_NOTE_BYTES: usize = 4096;

impl Step<'_> {
    /// A person's note, made fit for the audit.
    pub(super) fn note(&self, field: &str, note: Option<&str>) -> Result<Option<String>, Halt> {
        if note.is_some_and(|note| note.len() > MAX_NOTE_BYTES) {
            return Err(Halt::invalid(format!("{field}: must be at most {MAX_NOTE_BYTES} bytes")));
        }
        Ok(self.masked_note(note))
    }
}

pub fn decide_approval(step: &mut Step<'_>, request: &ApproveRequest) -> Result<(), Halt> {
    step.open_vault()?;
    let status = request.decision.into();
    let pending =
        step.live_approvals().find(|one| one.id == request.approval_id && one.status == ApprovalStatus::Pending);
    let change = ApprovalChange {
        reason: step.note("reason", request.reason.as_deref())?,
        on_behalf_of: step.note("on_behalf_of", request.on_behalf_of.as_deref())?,
        ..pending.ok_or_else(|| Halt::conflict("approval_id: the approval is no longer pending"))?.change_to(status)
    };
    step.emit(Body::Approval(change));
    Ok(())
}

/// A rejection cannot be cancelled, or an agent could put the same question again at once.
pub fn cancel_approval(step: &mut Step<'_>, id: &ApprovalId) -> Result<(), Halt> {
    let approval = step.live_approvals().find(|one| one.id == *id && one.status != ApprovalStatus::Rejected);
    let approval = approval.ok_or_else(|| Halt::conflict("id: only a pending or unused approval can be cancelled"))?;
    step.emit(Body::Approval(approval.change_to(ApprovalStatus::Cancelled)));
    Ok(())
}
