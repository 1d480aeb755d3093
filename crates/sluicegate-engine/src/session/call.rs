//! One call that can still be labelled.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sluicegate_api::event::{Body, Check, Event};
use sluicegate_api::ids::{CallId, Digest, ToolName};
use sluicegate_api::{Decision, is_default};
use sluicegate_labels::Label;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) tool: ToolName,
    /// Of the earliest check that is still unlabelled.
    pub(crate) seq: u64,
    pub(crate) terms: Arc<Terms>,
}

/// What a call's result will be labelled by. A session has few distinct ones, so its calls share them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Terms {
    /// The tool's own label, joined with that of the arguments.
    pub(crate) result: Label,
    /// The label of the variables that went into the arguments.
    pub(crate) arguments: Label,
    /// `None` if the id was used for two unlike calls, whose results no rule can tell apart.
    pub(crate) basis: Option<Basis>,
    /// Whether the context or the arguments were untrusted, so that an attacker may have chosen the arguments.
    pub(crate) influenced: bool,
}

/// Which rules the call was judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) policy: Digest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) case: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) open_world: bool,
}

impl Call {
    pub(super) fn new(event: &Event, check: &Check) -> Self {
        let terms = Terms {
            result: check.result_label.clone(),
            arguments: check.arguments_label.clone(),
            basis: Some(Basis { policy: event.policy, case: check.case, open_world: check.open_world }),
            influenced: !check.context.is_trusted() || !check.arguments_label.is_trusted(),
        };
        Self { id: check.call_id.clone(), tool: check.tool.clone(), seq: event.seq, terms: Arc::new(terms) }
    }

    pub(super) fn join(&mut self, earlier: &Self) {
        let (own, other) = (&self.terms, &earlier.terms);
        self.terms = Arc::new(Terms {
            result: own.result.join(&other.result),
            arguments: own.arguments.join(&other.arguments),
            basis: own.basis.filter(|_| self.tool == earlier.tool && own.basis == other.basis),
            influenced: own.influenced || other.influenced,
        });
    }

    /// Rebuilds a call that is no longer held from its events, if it can still be labelled.
    ///
    /// With it comes the label that its tally must give up, if it is still open.
    pub(crate) fn recall(events: &[Event], run_started: u64) -> Option<(Self, Option<Label>)> {
        let (mut call, mut tallied, mut closed_at) = (None::<Self>, None, 0);
        for event in events {
            match &event.body {
                Body::Check(check) if check.decision == Decision::Allow => {
                    let mut latest = Self::new(event, check);
                    if let Some(earlier) = call.filter(|_| tallied.is_some() || closed_at > run_started) {
                        latest.join(&earlier);
                    }
                    (call, tallied) = (Some(latest), Some(check.result_label.clone()));
                }
                Body::Label(_) => (tallied, closed_at) = (None, event.seq),
                _ => {}
            }
        }
        call.filter(|_| tallied.is_some() || closed_at > run_started).map(|call| (call, tallied))
    }
}
