//! `/check-call` and `/simulate`.

use std::mem;

use serde_json::Value;

use super::assess::{Assessment, own_label};
use crate::api::{ApprovalDetail, ApprovalState, ApprovalStatus, CheckReply, CheckRequest, SimulateRequest};
use crate::approvals::{Settlement, settle};
use crate::event::{Binding, Body, Charge, Check};
use crate::expand::Secrets;
use crate::ids::{CallId, Name, SessionId, ToolName};
use crate::judge::{self, Permit, Verdict};
use crate::seal::MASK;
use crate::state::Session;
use crate::step::{Env, Halt, Live, Recalled, Step};
use crate::trace::Traced;
use crate::violation::{Decision, Violation, ViolationType};

pub fn check(step: &mut Step<'_>, request: &CheckRequest) -> Result<CheckReply, Halt> {
    step.begin()?;
    let call_id = match &request.call_id {
        Some(id) if step.holds_secret(id.as_str()) => return Err(Halt::invalid("call_id: must not hold a secret")),
        Some(id) => id.clone(),
        None => step.new_call_id(),
    };
    let digest = |name: &Option<Name>| name.as_ref().map(|name| step.own.digest_text(name.as_str()));
    let (batch, worker) = (digest(&request.batch), digest(&request.worker));
    let mut call = step.assess(&request.tool, &request.arguments, step.session().context_for(batch))?;
    let (rule, arguments_label) = (call.entry.map(|(_, rule)| rule), call.expansion.label.label.clone());

    let principals = rule.map_or(&step.session().principals, |rule| rule.principals(&step.session().principals));
    let expanded = call.expansion.value.as_deref().unwrap_or(&request.arguments);
    let call_digest = step.call_digest(&request.tool, principals, expanded);
    let held = step.live_approvals().find(|held| held.call_id == call_id && held.binding.call == call_digest);
    let collects = held.filter(|held| held.status.is_decided() && !held.collected).map(|held| held.id.clone());

    call.violations.extend(step.run_violations(collects.is_none()));
    if collects.is_none() && step.session().run.worker.is_some_and(|owner| Some(owner) != worker) {
        call.violations.push(ViolationType::RunInterrupted);
    }
    if call.violations.is_empty() && held.is_some_and(|held| held.status == ApprovalStatus::Rejected) {
        call.violations.push(ViolationType::ApprovalRequired);
    }
    call.violations.sort_unstable();
    let effective = call.context.label.join(&arguments_label);
    let settlement = settle(judge::verdict(call.mode(), &call.violations), held, &effective, &call.violations);
    let violations = call.subject().violations(&call.violations);
    let detail = matches!(settlement, Settlement::AskAnew).then(|| approval_detail(step, request, &call, &violations));
    let detail = detail.transpose()?;

    let is_allowed = matches!(settlement, Settlement::Allow(..));
    let charge = if is_allowed { spend(step, &mut call) } else { Charge::default() };
    let is_named_exactly = call.entry.is_some_and(|(tool, _)| !tool.is_glob);
    let open_world = !is_named_exactly && request.annotations.get("openWorldHint") == Some(&Value::Bool(true));
    let tool = if call.has_secret_name { ToolName(MASK.into()) } else { request.tool.clone() };
    let (seq, charge) = (step.own.next_seq(), step.charge(collects.is_none(), charge));
    step.emit(Body::Check(Check {
        call_id: call_id.clone(),
        tool: tool.clone(),
        decision: if is_allowed { Decision::Allow } else { Decision::Deny },
        violations: Violation::findings(&violations),
        context: call.context.label.clone(),
        result_label: own_label(step, rule, open_world).join(&arguments_label),
        arguments_label,
        arguments_digest: call_digest,
        batch,
        worker,
        case: call.case,
        open_world,
        collects,
        charge,
    }));
    if call.locks {
        step.lock();
    }
    step.expire_approvals();

    let (permit, approval) = match settlement {
        Settlement::Allow(permit, used) => {
            if let Some(used) = &used {
                step.emit(Body::Approval(used.change_to(ApprovalStatus::Used)));
            }
            step.replace_approvals(&call_id);
            (Some(permit), used.map(|used| used.state(ApprovalStatus::Used)))
        }
        Settlement::Deny(held) => (None, held.map(|held| held.state(held.status))),
        Settlement::AskAnew => {
            let expires_at = step.env.now + step.env.policy.approval_ttl;
            let binding =
                Binding { call: call_digest, label: effective, violation_types: call.violations.clone(), expires_at };
            (None, detail.map(|detail| step.ask(&call_id, &tool, binding, detail)))
        }
    };
    Ok(CheckReply {
        seq,
        hops: step.root().session.run.hops,
        ..reply(call, call_id, violations, permit.as_ref(), approval)
    })
}

/// Judges a call against a given label, with no session, variables or approvals.
pub fn simulate(env: Env<'_>, request: &SimulateRequest) -> CheckReply {
    let env = Env { recalled: &Recalled { is_complete: true, ..Recalled::default() }, ..env };
    let mut session = Session::new(SessionId("simulated".into()));
    session.capabilities = request.capabilities.clone().unwrap_or_default();
    session.principals = request.principals.clone().unwrap_or_default();
    let step = Step { env, own: &mut Live::new(session, [0; 32]), parent: None };
    let call = step.assess(&request.tool, &request.arguments, Traced::untraced(request.context.clone()));
    let mut call = call.expect("an assessment halts only to recall variables, and there are none");
    call.violations.sort_unstable();
    let permit = match judge::verdict(call.mode(), &call.violations) {
        Verdict::Allow(permit) => Some(permit),
        Verdict::Ask(_) | Verdict::Deny => None,
    };
    let violations = call.subject().violations(&call.violations);
    reply(call, CallId(step.session().id.0.clone()), violations, permit.as_ref(), None)
}

/// The reply, without its counts.
fn reply(
    call: Assessment<'_, '_>,
    call_id: CallId,
    violations: Vec<Violation>,
    permit: Option<&Permit>,
    approval: Option<ApprovalState>,
) -> CheckReply {
    let status = approval.as_ref().map(|approval| approval.status);
    CheckReply {
        decision: if permit.is_some() { Decision::Allow } else { Decision::Deny },
        call_id,
        seq: 0,
        hops: 0,
        context: call.context.label.clone(),
        message: permit.is_none().then(|| call.subject().advice(&violations, status)),
        stop: Violation::any_stops(&violations),
        violations,
        arguments: permit.and_then(|permit| call.release(permit)),
        approval,
    }
}

fn spend(step: &mut Step<'_>, call: &mut Assessment<'_, '_>) -> Charge {
    let counted = call.entry.and_then(|(_, rule)| rule.max_calls.as_ref()).map(|(_, counter)| counter.clone());
    let budgets = call.spending.keys().cloned().collect();
    let root = step.root_mut();
    for (budget, amount) in mem::take(&mut call.spending) {
        *root.session.usage.spent.entry(budget).or_default() += amount;
        root.changes.needs_snapshot = true;
    }
    Charge { counted, budgets, ..Charge::default() }
}

fn approval_detail(
    step: &Step<'_>,
    request: &CheckRequest,
    call: &Assessment<'_, '_>,
    violations: &[Violation],
) -> Result<ApprovalDetail, Halt> {
    // Masked before the expansion, so that the offsets of its untrusted parts hold.
    let mut written = request.arguments.clone();
    step.mask(&mut written);
    let expansion = step.expand(&written, Secrets::Mask)?;
    let too_large = || Halt::invalid("arguments: too large to show to an approver");
    let mut arguments = expansion.value.ok_or_else(too_large)?.into_owned();
    let mut untrusted_parts = expansion.untrusted_parts;
    if step.mask(&mut arguments) {
        untrusted_parts.iter_mut().for_each(|part| (part.start, part.end) = (None, None));
    }
    Ok(ApprovalDetail {
        arguments,
        untrusted_parts,
        violations: violations.to_vec(),
        context: call.context.label.clone(),
    })
}
