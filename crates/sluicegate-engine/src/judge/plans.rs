//! Judges a plan, and finds the planned call that a check matches.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Number, Value};
use sluicegate_api::event::{PlanPlace, PlannedCall};
use sluicegate_api::{Decision, Violation, ViolationType, json};
use sluicegate_labels::{Confidentiality, Label};
use sluicegate_policy::paths::{PathTree, one_or_many};
use sluicegate_policy::values::{ValueType, decimal};
use sluicegate_policy::{Argument, Origins, Policy, Tool};

use super::conditions::{Tester, is_between};
use super::messages::Explainer;
use super::prompt::is_long_number;
use super::{holding, run};
use crate::session::{Halt, Plans, Step, Traced};

const MAX_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCall {
    tool: String,
    times: Option<u64>,
    #[serde(default, deserialize_with = "json::exact")]
    arguments: Value,
    open: Option<BTreeMap<String, Open>>,
}

/// What an argument that is left open must satisfy. With no `one_of`, `min` or `max`, it is free text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Open {
    #[serde(default, deserialize_with = "json::exact_option")]
    one_of: Option<Value>,
    min: Option<Number>,
    max: Option<Number>,
    no_new_links: Option<bool>,
}

fn read(calls: &Value) -> Option<Vec<WrittenCall>> {
    serde_json::from_str(&calls.to_string()).ok()
}

fn declaration<'t>(tool: &'t Tool, name: &str) -> Option<&'t Argument> {
    match tool.arguments.as_ref()?.under_key(name)? {
        PathTree::Leaf(argument) => Some(argument),
        _ => None,
    }
}

/// Whether two values are the same but for the spelling of their numbers.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(a), Value::Number(b)) => {
            a == b || decimal(a.as_str()).is_some_and(|a| Some(a) == decimal(b.as_str()))
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => one == other,
    }
}

impl Open {
    fn is_free_text(&self) -> bool {
        self.one_of.is_none() && self.min.is_none() && self.max.is_none()
    }

    /// `None` if a bound cannot be read. Whoever allows up to 20 does not mean minus a million, so `min` is then 0.
    fn bounds(&self) -> Option<(Option<Decimal>, Option<Decimal>)> {
        let read =
            |bound: &Option<Number>| bound.as_ref().map_or(Some(None), |number| decimal(number.as_str()).map(Some));
        let (min, max) = (read(&self.min)?, read(&self.max)?);
        Some((min.or(max.filter(Decimal::is_sign_positive).map(|_| Decimal::ZERO)), max))
    }

    fn admits(&self, step: &Step<'_>, declared: Option<&Argument>, value: &Value) -> Result<bool, Halt> {
        if self.is_free_text() {
            let (mut tester, known) = (Tester::new(step)?, Origins::of_known_links());
            let has_new_link =
                self.no_new_links == Some(true) && json::any_text(value, &mut |text| tester.has_new_link(text, &known));
            return Ok(declared.is_some_and(|argument| argument.content) && !has_new_link);
        }
        let typed = declared.map_or(ValueType::Exact, |argument| argument.value_type).read(value);
        let is_in_bounds = self.bounds().is_some_and(|bounds| match (bounds, typed) {
            ((None, None), _) => true,
            ((min, max), typed) => typed.is_some_and(|typed| is_between(&typed, min, max)),
        });
        Ok(is_in_bounds
            && self.one_of.as_ref().is_none_or(|listed| one_or_many(listed).iter().any(|one| is_same(one, value))))
    }
}

impl WrittenCall {
    fn open(&self) -> impl Iterator<Item = (&String, &Open)> {
        self.open.iter().flatten()
    }

    /// What the audit keeps of it, or else what is wrong with it.
    fn review(&self, policy: &Policy) -> Result<PlannedCall, (ViolationType, String)> {
        let tool = policy
            .tool(&self.tool)
            .ok_or((ViolationType::UnknownTool, "The policy does not know its tool.".to_owned()))?;
        let times = self.times.unwrap_or(1);
        let is_too_open = |(name, open): (&String, &Open)| {
            open.is_free_text() && !declaration(tool, name).is_some_and(|one| one.content)
        };
        let mistake = if times == 0 || times > policy.max_tool_hops {
            format!("`times` must be from 1 to {}.", policy.max_tool_hops)
        } else if !(self.arguments.is_object() || self.arguments.is_null()) {
            "`arguments` must be an object.".to_owned()
        } else if self.open().any(|(name, _)| self.arguments.get(name).is_some()) {
            "An argument cannot be both fixed and open.".to_owned()
        } else if self.open().any(|(_, open)| open.bounds().is_none()) {
            "A `min` or a `max` has too many digits.".to_owned()
        } else if self.open().any(is_too_open) {
            let content = tool
                .declared_arguments()
                .into_iter()
                .filter(|one| one.content)
                .map(|one| format!(", except `{}`", one.path));
            format!("Each open argument needs `one_of`, `min` or `max`{}.", content.collect::<String>())
        } else {
            return Ok(PlannedCall { tool: tool.name.clone(), times, open: self.open().count() });
        };
        Err((ViolationType::ArgumentNotAllowed, mistake))
    }

    /// Fixed arguments are compared as they were written, so that a match tells the model nothing of a variable.
    fn matches(&self, step: &Step<'_>, tool: &Tool, sent: &Value, expanded: &Value) -> Result<bool, Halt> {
        let fixed = || self.arguments.as_object().into_iter().flatten();
        let Some(sent) = sent
            .as_object()
            .filter(|sent| fixed().all(|(name, value)| sent.get(name).is_some_and(|own| is_same(own, value))))
        else {
            return Ok(false);
        };
        for name in sent.keys().filter(|name| self.arguments.get(name).is_none()) {
            let open = self.open.as_ref().and_then(|open| open.get(name)).zip(expanded.get(name));
            let Some((open, value)) = open else { return Ok(false) };
            if !open.admits(step, declaration(tool, name), value)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The decision on a plan, and its calls if it is allowed. No mode waives a violation, and nobody is asked.
pub(crate) fn assess(step: &Step<'_>, calls: &Value, context: &Traced) -> (sluicegate_api::Outcome, Vec<PlannedCall>) {
    let policy = step.env.policy;
    let room = Plans::MAX_CALLS - step.session().run.plans.calls().len();
    let written =
        read(calls).filter(|written| (1..=room).contains(&written.len()) && json::text(calls).len() <= MAX_BYTES);
    let shape = format!(
        "`calls` must list 1 to {room} objects, in 256 KiB. Each has `tool`, and may have `arguments`, `open` and `times`. \
         Each entry of `open` may have `one_of`, `min`, `max` and `no_new_links`."
    );
    let numbered = |(index, call): (usize, &WrittenCall)| {
        call.review(policy).map_err(|(kind, text)| (kind, format!("Call {}: {text}", index + 1)))
    };
    let reviewed = written
        .ok_or((ViolationType::ArgumentNotAllowed, shape))
        .and_then(|written| written.iter().enumerate().map(numbered).collect());
    let mut kinds: Vec<_> = holding([
        (ViolationType::UntrustedContext, !context.label.is_trusted()),
        (ViolationType::Forbidden, !policy.plans),
    ])
    .chain(run::violations(step, true))
    .chain(reviewed.as_ref().err().map(|(kind, _)| *kind))
    .collect();
    kinds.sort_unstable();

    let no_arguments = Traced::default();
    let explainer = Explainer::without_tool(policy, Confidentiality::UserIdentity, context, &no_arguments);
    let violations = explainer.violations(&kinds);
    let message = match &reviewed {
        Ok(_) if kinds.is_empty() => None,
        Err((_, mistake)) if kinds.len() == 1 => Some(format!("The plan was not accepted. {mistake} Send it again.")),
        _ => Some(explainer.advice(&violations, None)),
    };
    let outcome = sluicegate_api::Outcome {
        decision: Decision::of(kinds.is_empty()),
        stop: Violation::any_stops(&violations),
        violations,
        message,
    };
    (outcome, reviewed.ok().filter(|_| kinds.is_empty()).unwrap_or_default())
}

/// A planned call that a check matches.
pub(super) struct Match<'a> {
    pub(super) place: PlanPlace,
    /// The context when it was planned.
    pub(super) context: &'a Label,
    pub(super) has_open: bool,
    /// Whether an open argument has room for a text, or a long number, of the model's own.
    pub(super) admits_text: bool,
}

/// Of several, one with nothing open, since that is judged the most mildly.
pub(super) fn find<'a>(
    step: &Step<'a>,
    name: &str,
    tool: &Tool,
    sent: &Value,
    expanded: &Value,
) -> Result<Option<Match<'a>>, Halt> {
    let planned =
        || step.session().run.plans.calls().iter().filter(|planned| step.env.policy.plans && planned.tool == tool.name);
    let (variables, mut found) = (step.recall(planned().map(|planned| planned.variable))?, Vec::new());
    for (planned, (_, variable)) in
        planned().filter_map(|planned| Some(planned).zip(variables.iter().find(|(id, _)| *id == planned.variable)))
    {
        let call = variable
            .content
            .get(planned.place.index)
            .and_then(|call| serde_json::from_str::<WrittenCall>(&call.to_string()).ok());
        if let Some(call) = call.filter(|call| call.tool == name)
            && call.matches(step, tool, sent, expanded)?
        {
            let admits_text = call.open().any(|(name, open)| {
                open.one_of.is_none() && (open.max.is_none() || expanded.get(name).is_some_and(is_long_number))
            });
            found.push(Match {
                place: planned.place,
                context: step.env.recalled.label(variable),
                has_open: call.open().next().is_some(),
                admits_text,
            });
        }
    }
    Ok(found.into_iter().min_by_key(|one| one.has_open))
}
