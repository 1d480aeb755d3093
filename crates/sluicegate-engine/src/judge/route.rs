//! The two routes by which a call can satisfy the rules about labels: as it stands, or under a plan.

use serde_json::Value;
use sluicegate_api::{Cause, ViolationType};
use sluicegate_labels::Confidentiality;

use super::budgets::Spending;
use super::plans::Match;
use super::{Flow, PromptReach, conditions, prompt};
use crate::session::{Halt, Step};

#[derive(Default)]
pub(super) struct Route {
    pub(super) violations: Vec<ViolationType>,
    pub(super) cap: Confidentiality,
    pub(super) spending: Spending,
    /// The violation that keeps the prompt in, and where the prompt came from.
    pub(super) prompt_leak: Option<(ViolationType, Cause)>,
}

/// A call that does not pass under its plan may still pass as any other would.
pub(super) fn best(
    step: &Step<'_>,
    flow: Flow<'_>,
    arguments: &Value,
    plan: Option<&Match<'_>>,
) -> Result<Route, Halt> {
    let Some(plan) = plan else { return direct(step, flow, arguments) };
    let under_plan = planned(step, flow, arguments, plan)?;
    if under_plan.violations.is_empty() {
        return Ok(under_plan);
    }
    direct(step, flow, arguments).map(|route| if route.violations.is_empty() { route } else { under_plan })
}

fn of_flow(step: &Step<'_>, flow: &Flow<'_>, spending: Spending) -> Route {
    Route {
        violations: flow.violations(),
        cap: flow.cap(),
        spending,
        prompt_leak: flow.prompt_leak().and_then(|leak| Some((leak, step.prompt()?))),
    }
}

fn direct(step: &Step<'_>, mut flow: Flow<'_>, arguments: &Value) -> Result<Route, Halt> {
    let needs_conditions = flow.tool.has_conditions && !flow.rule.accepts_untrusted && flow.is_influenced();
    let spending = if needs_conditions { conditions::vouch(step, flow.tool, arguments)? } else { None };
    flow.vouched = spending.is_some();
    let is_hijacked_models = !flow.context.is_trusted() || flow.holds_models_text;
    if is_hijacked_models && step.holds_prompt() {
        flow.prompt = prompt::reach(&flow, arguments);
    }
    Ok(of_flow(step, &flow, spending.unwrap_or_default()))
}

/// The call is judged as of the time when it was planned and, if anything was left open, as of now too.
fn planned(step: &Step<'_>, flow: Flow<'_>, arguments: &Value, plan: &Match<'_>) -> Result<Route, Halt> {
    let then = direct(step, Flow { context: plan.context, ..flow }, arguments)?;
    if !plan.has_open {
        return Ok(then);
    }
    // A model that had read nothing untrusted chose where the call goes.
    let prompt = if plan.admits_text && step.holds_prompt() { PromptReach::KnownPeople } else { PromptReach::Nobody };
    let mut now = of_flow(step, &Flow { vouched: true, prompt, ..flow }, then.spending);
    now.violations.extend(then.violations);
    now.violations.sort_unstable();
    now.violations.dedup();
    Ok(now)
}
