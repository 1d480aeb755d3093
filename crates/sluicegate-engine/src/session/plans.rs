//! The planned calls of a run that are still to be made.

use serde::{Deserialize, Serialize};
use sluicegate_api::event::{Plan, PlanPlace};
use sluicegate_api::ids::VariableId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plans(Vec<Planned>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Planned {
    pub(crate) place: PlanPlace,
    /// The tool's entry in the policy.
    pub(crate) tool: String,
    /// Holds the whole plan, under the label that the context had.
    pub(crate) variable: VariableId,
    left: u64,
}

impl Plans {
    pub(crate) const MAX_CALLS: usize = 64;

    pub(crate) fn calls(&self) -> &[Planned] {
        &self.0
    }

    pub(super) fn add(&mut self, seq: u64, plan: &Plan) {
        let Some(variable) = plan.variable else { return };
        for (index, call) in plan.calls.iter().enumerate() {
            self.0.push(Planned {
                place: PlanPlace { seq, index },
                tool: call.tool.clone(),
                variable,
                left: call.times,
            });
        }
    }

    pub(super) fn use_one(&mut self, place: PlanPlace) {
        self.0.retain_mut(|call| {
            call.left -= u64::from(call.place == place);
            call.left > 0
        });
    }
}
