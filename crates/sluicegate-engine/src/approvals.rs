//! How a check meets the approvals of its call.

use serde_json::Value;
use sluicegate_labels::{Label, Principals};

use crate::api::{ApprovalDetail, ApprovalState, ApprovalStatus};
use crate::event::{ApprovalChange, Binding, Body};
use crate::ids::{ApprovalId, CallId, Digest, ToolName};
use crate::json;
use crate::judge::{Permit, Verdict};
use crate::state::Approval;
use crate::step::Step;
use crate::violation::ViolationType;

/// What a verdict comes to, given what people have said about the call.
pub(crate) enum Settlement {
    /// With the approval that it uses up, if any.
    Allow(Permit, Option<Approval>),
    /// With the approval that is pending or was rejected, if any.
    Deny(Option<Approval>),
    AskAnew,
}

pub(crate) fn settle(
    verdict: Verdict,
    held: Option<&Approval>,
    label: &Label,
    violations: &[ViolationType],
) -> Settlement {
    let covers = |approval: &&Approval| {
        label.flows_to(&approval.binding.label)
            && violations.iter().all(|violation| approval.binding.violation_types.contains(violation))
    };
    let with_status = |status| held.filter(|approval| approval.status == status);
    if let Some(rejected) = with_status(ApprovalStatus::Rejected) {
        return Settlement::Deny(Some(rejected.clone()));
    }
    match verdict {
        Verdict::Allow(permit) => Settlement::Allow(permit, with_status(ApprovalStatus::Approved).cloned()),
        Verdict::Deny => Settlement::Deny(None),
        Verdict::Ask(question) => match held.filter(covers) {
            Some(approval) if approval.status == ApprovalStatus::Approved => {
                Settlement::Allow(question.approved(), Some(approval.clone()))
            }
            Some(pending) => Settlement::Deny(Some(pending.clone())),
            None => Settlement::AskAnew,
        },
    }
}

impl Approval {
    pub(crate) fn state(&self, status: ApprovalStatus) -> ApprovalState {
        ApprovalState { id: self.id.clone(), status, expires_at: self.binding.expires_at }
    }

    pub(crate) fn change_to(&self, status: ApprovalStatus) -> ApprovalChange {
        let Self { id, call_id, tool, .. } = self.clone();
        ApprovalChange { approval_id: id, call_id, tool, status, binding: None, reason: None, on_behalf_of: None }
    }
}

impl Step<'_> {
    pub(crate) fn call_digest(&self, tool: &ToolName, principals: &Principals, arguments: &Value) -> Digest {
        let mut hasher = self.own.hasher();
        json::hash_part(b'T', tool.as_str(), &mut hasher);
        for principal in principals {
            json::hash_part(b'P', &principal.tenant_id, &mut hasher);
            json::hash_part(b'U', &principal.user_id, &mut hasher);
        }
        json::hash(arguments, &mut hasher);
        hasher.finalize().into()
    }

    pub(crate) fn live_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.own.session.approvals.iter().filter(|approval| self.env.now < approval.binding.expires_at)
    }

    pub(crate) fn end_approvals(&mut self, status: ApprovalStatus, ends: impl Fn(&Approval) -> bool) {
        let ending = self.own.session.approvals.iter().filter(|approval| ends(approval));
        for change in ending.map(|approval| approval.change_to(status)).collect::<Vec<_>>() {
            self.emit(Body::Approval(change));
        }
    }

    pub(crate) fn expire_approvals(&mut self) {
        let now = self.env.now;
        self.end_approvals(ApprovalStatus::Expired, |approval| approval.binding.expires_at <= now);
    }

    /// Ends what was asked about this call id before. A rejection stands until it expires.
    pub(crate) fn replace_approvals(&mut self, call_id: &CallId) {
        let is_superseded =
            |approval: &Approval| approval.call_id == *call_id && approval.status != ApprovalStatus::Rejected;
        self.end_approvals(ApprovalStatus::Replaced, is_superseded);
    }

    pub(crate) fn ask(
        &mut self,
        call_id: &CallId,
        tool: &ToolName,
        binding: Binding,
        detail: ApprovalDetail,
    ) -> ApprovalState {
        self.replace_approvals(call_id);
        let pending = self.own.session.approvals.iter().filter(|approval| approval.status == ApprovalStatus::Pending);
        let surplus = (pending.clone().count() + 1).saturating_sub(self.env.policy.max_pending_approvals);
        let evicted: Vec<ApprovalId> = pending.take(surplus).map(|approval| approval.id.clone()).collect();
        self.end_approvals(ApprovalStatus::Expired, |approval| evicted.contains(&approval.id));

        let (id, status) = (self.new_approval_id(), ApprovalStatus::Pending);
        let approval = Approval { id, call_id: call_id.clone(), tool: tool.clone(), status, binding, collected: false };
        self.emit(Body::Approval(ApprovalChange {
            binding: Some(approval.binding.clone()),
            ..approval.change_to(status)
        }));
        self.own.changes.approvals.push((approval.id.clone(), detail));
        approval.state(status)
    }
}
