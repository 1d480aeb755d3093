//! A session's state: the fold of its events. Every part is bounded, so no step costs more in a long session.

use std::collections::{BTreeSet, VecDeque};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sluicegate_api::event::{ApprovalChange, Binding, Body, Check, Event, Fate, Labelled};
use sluicegate_api::ids::{ApprovalId, CallId, Digest, Name, SessionId, ToolName, VariableId};
use sluicegate_api::{ApprovalState, ApprovalStatus, Cause, Decision, Via, is_default};
use sluicegate_labels::{Label, Principals};

use super::calls::Calls;
use super::{Call, Pins, Usage};
use crate::session::Traced;

/// How many of the latest user turns can vouch for a value.
const MAX_TURNS: usize = 16;
/// Replicas' clocks may differ by this much.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);
/// How many calls' results can be in the middle of a secret at once.
const MAX_UNFINISHED: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    /// Of the last event; 0 before the session is created.
    pub seq: u64,
    pub parent: Option<SessionId>,
    pub capabilities: BTreeSet<Name>,
    pub principals: Principals,
    /// What the model is known to have read: the context, open calls aside.
    pub(crate) read: Traced,
    /// Where user, system or developer text first came in.
    #[serde(default = "unrecorded_prompt")]
    pub(crate) prompt: Option<Cause>,
    /// The join of all that has been hidden from it. Snapshots of the first format do not say.
    #[serde(default)]
    pub(crate) hidden: Option<Label>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) note_pages: u64,
    pub(crate) calls: Calls,
    pub(crate) run: Run,
    pub(crate) locked: bool,
    /// The `seq` of the latest lock. It is 0 in a snapshot of the first release.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) locked_at: u64,
    /// A child that has given its value to its parent.
    pub(crate) returned: bool,
    /// Those that are pending, approved or rejected, oldest first.
    pub(crate) approvals: Vec<Approval>,
    pub(crate) usage: Usage,
    pub(crate) sealed: Vec<VariableId>,
    /// The calls of this run whose last part may have ended within a secret, and where that end was kept.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub(crate) unfinished: VecDeque<(CallId, VariableId)>,
    pub(crate) turns: VecDeque<VariableId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) pins: Pins,
}

/// A snapshot of storage format 1 does not say whether there was a prompt, so it is taken to have had one.
fn unrecorded_prompt() -> Option<Cause> {
    Some(Cause::via(1, Via::User))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) started: u64,
    pub(crate) hops: u64,
    pub(crate) worker: Option<Digest>,
    /// When a hop was last taken, or a call's result last came in.
    pub(crate) active: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Approval {
    pub(crate) id: ApprovalId,
    pub(crate) call_id: CallId,
    pub(crate) tool: ToolName,
    pub(crate) status: ApprovalStatus,
    pub(crate) binding: Binding,
    pub(crate) collected: bool,
    /// The latest time at which the session is known to have had it.
    #[serde(default)]
    pub(crate) seen_at: Timestamp,
}

impl Session {
    pub fn new(id: SessionId) -> Self {
        Self {
            id,
            seq: 0,
            parent: None,
            capabilities: BTreeSet::new(),
            principals: Principals::new(),
            read: Traced::default(),
            prompt: None,
            hidden: Some(Label::BOTTOM),
            note_pages: 0,
            calls: Calls::default(),
            run: Run::default(),
            locked: false,
            locked_at: 0,
            returned: false,
            approvals: Vec::new(),
            usage: Usage::default(),
            sealed: Vec::new(),
            unfinished: VecDeque::new(),
            turns: VecDeque::new(),
            pins: Pins::default(),
        }
    }

    /// The label of everything that the model has read, and of what open calls may have returned.
    pub fn context(&self) -> Label {
        self.context_for(None).label
    }

    /// The context for a check, in which the open calls of its own batch do not count.
    pub(crate) fn context_for(&self, batch: Option<Digest>) -> Traced {
        let mut context = self.read.clone();
        self.calls.count_in(&mut context, batch);
        context
    }

    /// The approvals that have not expired.
    pub(crate) fn live_approvals(&self, now: Timestamp) -> impl Iterator<Item = &Approval> {
        self.approvals.iter().filter(move |approval| !approval.has_expired(now))
    }

    pub fn apply(&mut self, event: &Event) {
        let seq = event.seq;
        self.seq = seq;
        for approval in &mut self.approvals {
            approval.seen_at = approval.seen_at.max(event.time);
        }
        if let Body::Check(_)
        | Body::Inspect(_)
        | Body::Quarantine(_)
        | Body::ChildStep { hop: true, .. }
        | Body::Label(Labelled { call_id: Some(_), .. }) = event.body
        {
            self.run.active = Some(event.time);
        }
        match &event.body {
            Body::SessionCreated(created) => {
                self.parent.clone_from(&created.parent);
                self.capabilities.clone_from(&created.capabilities);
                self.principals.clone_from(&created.principals);
                self.read.inherit(&created.context, &created.inherited, || Cause::via(seq, Via::Parent));
            }
            Body::RunStarted => {
                self.run = Run { started: seq, ..Run::default() };
                self.calls.forget_closed();
                self.unfinished.clear();
            }
            Body::Check(check) => self.apply_check(event, check),
            Body::Label(labelled) => self.apply_label(seq, labelled),
            Body::Sealed { variables } => self.sealed.extend(variables),
            Body::Inspect(access) => {
                self.run.hops += 1;
                if access.decision == Decision::Allow {
                    self.read.absorb(&access.label, || Cause::inspection(seq, access.tool.as_ref()));
                }
            }
            Body::Quarantine(_) => self.run.hops += 1,
            Body::Approval(change) => self.apply_approval(event.time, change),
            Body::Locked { .. } => (self.locked, self.locked_at) = (true, seq),
            Body::Unlocked { .. } => self.locked = false,
            Body::ChildStep { hop, charge, .. } => {
                self.run.hops += u64::from(*hop);
                self.usage.add(charge);
            }
            Body::NotesSaved => self.note_pages += 1,
            Body::Returned { .. } => self.returned = true,
            Body::PinsRecorded { pins } | Body::PinsAccepted { pins } => self.pins.accept(pins),
            Body::PinsWithheld { pins } => self.pins.withheld.clone_from(pins),
            Body::Output(_) | Body::SessionDeleted | Body::SessionErased | Body::SessionPruned => {}
        }
    }

    fn apply_check(&mut self, event: &Event, check: &Check) {
        match self.approvals.iter_mut().find(|approval| Some(&approval.id) == check.collects.as_ref()) {
            Some(approval) => {
                approval.collected = true;
                self.run.worker = check.worker.or(self.run.worker);
            }
            None => {
                self.run.hops += 1;
                self.run.worker = self.run.worker.or(check.worker);
            }
        }
        self.calls.enter_batch(check.batch, event.seq);
        if check.decision == Decision::Allow {
            self.calls.open(Call::new(event, check));
        }
        self.usage.add(&check.charge);
    }

    fn apply_label(&mut self, seq: u64, labelled: &Labelled) {
        let cause = || Cause { tool: labelled.tool.clone(), channel: labelled.channel, ..Cause::at(seq) };
        self.read.inherit(&labelled.joined, &labelled.inherited, cause);
        if let Some(via @ (Via::System | Via::Developer | Via::User)) = labelled.channel {
            self.prompt.get_or_insert(Cause::via(seq, via));
        }
        let hidden = labelled.items.iter().filter(|item| matches!(item.fate, Fate::Hidden | Fate::PartlyShown));
        self.hidden = self.hidden.take().map(|so_far| hidden.fold(so_far, |all, item| all.join(&item.label)));
        if let Some(call_id) = &labelled.call_id {
            self.calls.close(call_id);
        }
        if let Some(result) = &labelled.releases {
            self.calls.release(result);
        }
        self.unfinished.retain(|(call_id, _)| Some(call_id) != labelled.call_id.as_ref());
        self.unfinished.extend(labelled.call_id.clone().zip(labelled.unfinished));
        self.unfinished.drain(..self.unfinished.len().saturating_sub(MAX_UNFINISHED));
        self.turns.extend(&labelled.turns);
        self.turns.drain(..self.turns.len().saturating_sub(MAX_TURNS));
        self.usage.add(&labelled.charge);
    }

    fn apply_approval(&mut self, seen_at: Timestamp, change: &ApprovalChange) {
        let ApprovalChange { approval_id, call_id, tool, status, binding, .. } = change.clone();
        if let Some(binding) = binding {
            self.approvals.push(Approval {
                id: approval_id,
                call_id,
                tool,
                status,
                binding,
                collected: false,
                seen_at,
            });
        } else if !status.is_decided() {
            self.approvals.retain(|approval| approval.id != approval_id);
        } else if let Some(approval) = self.approvals.iter_mut().find(|approval| approval.id == approval_id) {
            approval.status = status;
        }
    }
}

impl Approval {
    /// Once the clock has gone back, nobody can tell how old a permission is. A rejection loses nothing by standing.
    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        let has_clock_gone_back = self.seen_at.duration_since(now) > CLOCK_SKEW;
        self.binding.expires_at <= now.max(self.seen_at)
            || (has_clock_gone_back && self.status != ApprovalStatus::Rejected)
    }

    pub(crate) fn state(&self, status: ApprovalStatus) -> ApprovalState {
        ApprovalState { id: self.id.clone(), status, expires_at: self.binding.expires_at }
    }

    pub(crate) fn change_to(&self, status: ApprovalStatus) -> ApprovalChange {
        let Self { id, call_id, tool, .. } = self.clone();
        ApprovalChange { approval_id: id, call_id, tool, status, binding: None, reason: None, on_behalf_of: None }
    }
}
