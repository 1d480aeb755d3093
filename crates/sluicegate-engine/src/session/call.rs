//! One call that can still be labelled.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sluicegate_api::event::{Body, Check, Event, OnResult};
use sluicegate_api::ids::{CallId, Digest, ToolName};
use sluicegate_api::{Decision, is_default};
use sluicegate_labels::Label;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub(crate) id: CallId,
    pub(crate) tool: ToolName,
    /// Of the earliest check that is still unlabelled.
    pub(crate) seq: u64,
    /// How many further allowed checks with this id wait for a result. Each takes a label of its own to close.
    pub(crate) repeats: u64,
    pub(crate) terms: Arc<Terms>,
}

/// What a call's result will be labelled by. Calls share equal ones, since a label can list thousands of readers.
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
    pub(crate) always_hide: bool,
}

/// Which rules the call was judged by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Basis {
    /// The rule's `labelling`. Storage format 1 has the policy's digest in its place, which matches no rule.
    #[serde(alias = "policy")]
    pub(crate) labelling: Digest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) open_world: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) on_result: OnResult,
}

impl Call {
    pub(super) fn new(event: &Event, check: &Check) -> Self {
        let terms = Terms {
            result: check.result_label.clone(),
            arguments: check.arguments_label.clone(),
            basis: Some(Basis {
                labelling: check.labelling.unwrap_or(event.policy),
                open_world: check.open_world,
                on_result: check.on_result.clone(),
            }),
            influenced: !check.context.is_trusted() || !check.arguments_label.is_trusted(),
            always_hide: check.always_hide,
        };
        Self { id: check.call_id.clone(), tool: check.tool.clone(), seq: event.seq, repeats: 0, terms: Arc::new(terms) }
    }

    pub(super) fn join(&mut self, earlier: &Self) {
        let (own, other) = (&self.terms, &earlier.terms);
        self.terms = Arc::new(Terms {
            result: own.result.join(&other.result),
            arguments: own.arguments.join(&other.arguments),
            basis: own.basis.clone().filter(|_| self.tool == earlier.tool && own.basis == other.basis),
            influenced: own.influenced || other.influenced,
            always_hide: own.always_hide || other.always_hide,
        });
    }

    /// Rebuilds a call that is no longer held from its events, if it can still be labelled.
    ///
    /// With it comes the label that its tally must give up, if it is still open. Where unlike calls wait under one id,
    /// nobody can tell which of them a result belongs to, and they all stay open.
    pub(crate) fn recall(events: &[Event], run_started: u64) -> Option<(Self, Option<Label>)> {
        let (mut call, mut waiting, mut closed_at, mut are_alike) = (None::<Self>, Vec::new(), 0, true);
        for event in events {
            match &event.body {
                Body::Check(check) if check.decision == Decision::Allow => {
                    let mut latest = Self::new(event, check);
                    if let Some(earlier) = call.filter(|_| !waiting.is_empty() || closed_at > run_started) {
                        latest.join(&earlier);
                    }
                    are_alike = waiting.last().is_none_or(|last| are_alike && *last == &check.result_label);
                    waiting.push(&check.result_label);
                    call = Some(latest);
                }
                Body::Label(_) => (_, closed_at) = (waiting.pop(), event.seq),
                _ => {}
            }
        }
        let releases = waiting.last().filter(|_| are_alike).map(|label| Label::clone(label));
        call.filter(|_| !waiting.is_empty() || closed_at > run_started).map(|call| (call, releases))
    }
}
