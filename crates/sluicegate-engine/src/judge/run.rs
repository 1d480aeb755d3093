//! The rules that stop a whole run.

use sluicegate_api::ViolationType;
use sluicegate_api::ids::Digest;

use super::holding;
use crate::session::Step;

/// What stands in the way of any check, inspection or quarantine call.
pub(super) fn violations(step: &Step<'_>, costs_hop: bool) -> impl Iterator<Item = ViolationType> + use<> {
    let root = &step.root().session;
    holding([
        (ViolationType::HopLimit, costs_hop && root.run.hops >= step.env.policy.max_tool_hops),
        (ViolationType::SessionLocked, root.locked),
    ])
}

/// The first worker that a run names owns it.
pub(super) fn interruption(step: &Step<'_>, worker: Option<Digest>) -> Option<ViolationType> {
    step.session().run.worker.is_some_and(|owner| Some(owner) != worker).then_some(ViolationType::RunInterrupted)
}
