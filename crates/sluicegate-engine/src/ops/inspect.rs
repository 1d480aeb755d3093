//! `/inspect`, and the reading of variables that it shares with `/quarantine`.

use serde_json::Value;
use sluicegate_labels::Confidentiality;

use crate::api::{InspectReply, InspectRequest, Outcome};
use crate::event::{Access, Body, Charge};
use crate::expand::{Secrets, id_of};
use crate::ids::VariableId;
use crate::judge::{self, Permit, Verdict, holding};
use crate::messages::Subject;
use crate::step::{Halt, Step};
use crate::trace::{Cause, Traced};
use crate::variable::Kind;
use crate::violation::{Decision, Violation, ViolationType};

/// The model's reason is cut here, rather than refused: a long one is no fault of the host's.
const MAX_REASON_BYTES: usize = 4096;

/// Variables that the model has named, expanded with their secrets left as references.
pub(super) struct Reading {
    pub(super) ids: Vec<VariableId>,
    /// One value for each id, and then the prompt, if there is one.
    values: Vec<Value>,
    pub(super) label: Traced,
    pub(super) violations: Vec<ViolationType>,
}

impl Reading {
    pub(super) fn release(self, _: &Permit) -> Vec<Value> {
        self.values
    }
}

impl Step<'_> {
    pub(super) fn read(&self, names: &[String], prompt: Option<&str>) -> Result<Reading, Halt> {
        let ids: Vec<VariableId> = names.iter().filter_map(|name| id_of(name.trim())).collect();
        let written = ids.iter().map(|id| id.reference()).chain(prompt.map(str::to_owned)).collect();
        let expansion = self.expand(&written, Secrets::Keep)?;
        let mut kinds = ids.iter().filter_map(|id| Some(&self.env.recalled.variables.get(id)?.as_ref()?.meta.kind));
        let mut violations: Vec<_> = self.run_violations(true).collect();
        violations.extend(holding([
            (ViolationType::SecretInArguments, kinds.any(Kind::is_secret)),
            (ViolationType::UnknownVariable, expansion.unknown_reference || ids.len() < names.len()),
            (ViolationType::ExpansionLimit, expansion.value.is_none()),
        ]));
        let values = match expansion.value.map(std::borrow::Cow::into_owned) {
            Some(Value::Array(values)) => values,
            _ => Vec::new(),
        };
        Ok(Reading { ids, values, label: expansion.label, violations })
    }

    /// Judges a reading, and pays its hop. Nobody is asked to approve one.
    pub(super) fn judge_reading(
        &mut self,
        reading: &Reading,
        cap: Confidentiality,
    ) -> (Option<Permit>, Outcome, Access) {
        let policy = self.env.policy;
        let context = self.session().context_for(None);
        let subject =
            Subject { policy, entry: None, cap, context: &context, arguments: &reading.label, may_reveal: false };
        let violations = subject.violations(&reading.violations);
        let (permit, decision, message) = match judge::verdict(policy.mode, &reading.violations) {
            Verdict::Allow(permit) => (Some(permit), Decision::Allow, None),
            Verdict::Ask(_) | Verdict::Deny => (None, Decision::Deny, Some(subject.advice(&violations, None))),
        };
        // An id that the session lacks is the model's own text.
        let exists = |id: &VariableId| self.env.recalled.variables.get(id).is_some_and(Option::is_some);
        let variables = reading.ids.iter().copied().filter(exists).take(crate::expand::MAX_REFERENCES).collect();
        let (label, findings) = (reading.label.label.clone(), Violation::findings(&violations));
        self.charge(true, Charge::default());
        let outcome = Outcome { decision, stop: Violation::any_stops(&violations), violations, message };
        (permit, outcome, Access { variables, tool: None, decision, violations: findings, label, reason: None })
    }
}

pub fn inspect(step: &mut Step<'_>, request: &InspectRequest) -> Result<InspectReply, Halt> {
    step.begin()?;
    let reading = step.read(std::slice::from_ref(&request.variable_id), None)?;
    let (permit, outcome, mut access) = step.judge_reading(&reading, Confidentiality::UserIdentity);
    let inspected = access.variables.first().and_then(|id| step.env.recalled.variables.get(id)?.as_ref());
    access.tool = inspected.and_then(|variable| variable.meta.origin.tool.clone());
    access.reason = step.masked_note(request.reason.as_deref());
    if let Some(reason) = &mut access.reason {
        reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    }
    let (label, origin) = (access.label.clone(), Cause::inspection(step.own.next_seq(), access.tool.as_ref()));
    step.emit(Body::Inspect(access));
    let mut content = permit.and_then(|permit| reading.release(&permit).pop());
    if let Some(content) = &mut content {
        // A value may have been sealed since this was stored, or be whole only now that its parts are joined.
        let sealing = step.seal_alone(content, &label, origin);
        step.record_sealing(sealing);
    }
    Ok(InspectReply { outcome, label: content.is_some().then_some(label), content, context: step.session().context() })
}
