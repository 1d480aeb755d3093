//! A session's life: creation, runs, the lock, a child's return, deletion and erasure.

use crate::api::{
    ApprovalStatus, LabelReply, OpenCall, OpenCalls, ReturnRequest, RunRequest, SessionReply, SessionRequest,
    UnlockRequest,
};
use crate::event::{Body, Created};
use crate::expand::Secrets;
use crate::intake::Delivery;
use crate::step::{Halt, Step};
use crate::trace::Via;

const MAX_GRANTS: usize = 256;

/// Creates the session, or finds that it exists with these very grants. Returns whether it is new.
pub fn create(step: &mut Step<'_>, request: &SessionRequest) -> Result<bool, Halt> {
    let parent = step.parent.as_ref().map(|parent| &parent.session);
    let capabilities = request.capabilities.clone().unwrap_or_default();
    let principals =
        request.principals.as_ref().or(parent.map(|parent| &parent.principals)).cloned().unwrap_or_default();
    let session = step.session();
    if session.seq > 0 {
        let is_same = (&session.capabilities, &session.principals, &session.parent)
            == (&capabilities, &principals, &request.parent);
        return if is_same { Ok(false) } else { Err(Halt::conflict("id: this session exists, with other grants")) };
    }
    if capabilities.len() > MAX_GRANTS || principals.len() > MAX_GRANTS {
        return Err(Halt::invalid(format!("capabilities, principals: at most {MAX_GRANTS} of each")));
    }
    if step.holds_secret(session.id.as_str()) || capabilities.iter().any(|name| step.holds_secret(name.as_str())) {
        return Err(Halt::invalid("id, capabilities: must not hold a secret"));
    }
    if let Some(parent) = parent
        && (!capabilities.is_subset(&parent.capabilities) || !principals.is_subset(&parent.principals))
    {
        return Err(Halt::invalid("capabilities, principals: a child can have only what its parent has"));
    }
    let context = parent.map(|parent| parent.context()).unwrap_or_default();
    step.emit(Body::SessionCreated(Created { capabilities, principals, parent: request.parent.clone(), context }));
    Ok(true)
}

pub fn describe(step: &Step<'_>) -> SessionReply {
    let (session, root) = (step.session(), &step.root().session);
    SessionReply {
        id: session.id.clone(),
        context: session.context(),
        capabilities: session.capabilities.clone(),
        principals: session.principals.clone(),
        hops: root.run.hops,
        locked: root.locked,
        parent: session.parent.clone(),
    }
}

pub fn open_calls(step: &Step<'_>) -> OpenCalls {
    let calls = &step.session().calls;
    let open_calls = calls.latest_open().cloned().map(|call| OpenCall {
        call_id: call.id,
        tool: call.tool,
        seq: call.seq,
        label: call.terms.result.clone(),
    });
    OpenCalls { open_calls: open_calls.collect(), older_open_calls: calls.older_open() }
}

pub fn start_run(step: &mut Step<'_>, request: &RunRequest) -> SessionReply {
    let idle = step.session().run.active.map(|active| step.env.now.duration_since(active).as_secs_f64());
    if request.after_idle_seconds.is_none_or(|gap| idle.is_some_and(|idle| idle >= gap)) {
        step.emit(Body::RunStarted);
    }
    describe(step)
}

pub fn unlock(step: &mut Step<'_>, request: &UnlockRequest) -> Result<SessionReply, Halt> {
    step.open_vault()?;
    let reason = step.note("reason", request.reason.as_deref())?;
    step.emit_in_root(Body::Unlocked { reason });
    Ok(describe(step))
}

/// Ends a child, and admits its one value in the parent, labelled with all that the child read.
pub fn return_to_parent(step: &mut Step<'_>, request: &ReturnRequest) -> Result<LabelReply, Halt> {
    step.begin()?;
    let expansion = step.expand(&request.content, Secrets::Keep)?;
    let label = step.session().context().join(&expansion.label.label);
    let content = expansion.value.filter(|_| !expansion.unknown_reference);
    let content = content.ok_or_else(|| Halt::invalid("content: a reference is unknown, or expands to too much"))?;
    if step.parent.is_none() {
        return Err(Halt::conflict("id: this session has no parent"));
    }
    end(step, Body::Returned { label: label.clone() });
    let mut parent = Step { env: step.env, own: step.root_mut(), parent: None };
    let items = parent.admit(vec![Delivery::single(Via::Child, content.into_owned(), label, request.hide)]);
    Ok(LabelReply { items, context: parent.session().context() })
}

pub fn delete(step: &mut Step<'_>) {
    end(step, Body::SessionDeleted);
}

pub fn erase(step: &mut Step<'_>) {
    end(step, Body::SessionErased);
}

pub fn prune(step: &mut Step<'_>) {
    step.emit(Body::SessionPruned);
}

fn end(step: &mut Step<'_>, ending: Body) {
    step.expire_approvals();
    step.end_approvals(ApprovalStatus::Cancelled, |approval| approval.status != ApprovalStatus::Rejected);
    step.emit(ending);
}
