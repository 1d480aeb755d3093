//! Between the engine's values and the store's bytes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sluicegate_api::event::{ApprovalChange, Body, Event, without_personal_parts};
use sluicegate_api::ids::{CallId, SessionId, ToolName};
use sluicegate_engine::session::Session;
use sluicegate_engine::{Changes, LoadedSession};
use sluicegate_store::{self as store, Append, Ending, Loaded, Log, NewApproval, NewEvent, Store};

use super::backlog::Backlog;
use crate::http::auth::Caller;
use crate::http::problem::Problem;
use crate::limits::own_thread;

const USUAL_EVENT_BYTES: usize = 640;

pub(super) struct Hot {
    pub live: LoadedSession,
    pub log: Log,
    backlog: Backlog,
}

/// What anyone who may know of an approval may know.
#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub call_id: CallId,
    pub tool: ToolName,
}

impl Hot {
    pub fn new(store: &Store, id: &SessionId, owner: &Caller, parent: Option<&SessionId>) -> Box<Self> {
        let log = store.new_log(id.as_str(), owner.name.as_str(), parent.map(SessionId::as_str));
        let live = LoadedSession::new(Session::new(id.clone()), log.digest_key());
        Box::new(Self { live, log, backlog: Backlog::default() })
    }

    pub async fn load(store: &Store, id: &SessionId) -> Result<Option<Box<Self>>, Problem> {
        let Some(Loaded { log, snapshot, events }) = store.load(id.as_str()).await? else { return Ok(None) };
        let mut session = Session::new(id.clone());
        let snapshot_bytes = snapshot.as_ref().map_or(0, |snapshot| snapshot.state.len());
        let backlog = Backlog::loaded(snapshot_bytes, events.iter().map(|event| event.json.len()));
        own_thread::take_for(backlog.stored_bytes()).await;
        if log.ending().is_some() {
            session.seq = log.seq();
        } else {
            if let Some(snapshot) = &snapshot {
                session = serde_json::from_slice(&snapshot.state)?;
            }
            for event in events {
                session.apply(&serde_json::from_str(&event.json)?);
            }
        }
        let live = LoadedSession::new(session, log.digest_key());
        Ok(Some(Box::new(Self { live, log, backlog })))
    }

    pub fn parent(&self) -> Option<SessionId> {
        self.log.parent()?.parse().ok()
    }

    pub fn has_changes(&self) -> bool {
        !self.live.changes.events.is_empty()
    }

    /// An ended session's key and secrets do not stay in memory.
    pub fn is_worth_caching(&self) -> bool {
        self.log.seq() > 0 && self.log.ending().is_none()
    }

    pub fn snapshot_bytes(&self) -> usize {
        self.backlog.snapshot_bytes
    }

    /// An estimate of its memory. The state is a fold of what is stored, so it is about that large at most.
    pub fn footprint(&self) -> usize {
        self.backlog.stored_bytes() + self.live.secrets_footprint()
    }

    /// Takes the session's changes, as the store wants them. Its events move to `taken`.
    pub fn append(
        &mut self,
        ending: Option<Ending>,
        is_busy: bool,
        taken: &mut Vec<Event>,
    ) -> Result<Append<'_>, Problem> {
        let Changes { mut events, variables, approvals, marks, needs_snapshot, .. } =
            std::mem::take(&mut self.live.changes);
        let session = &self.live.session;
        let mut append = Append::new(&mut self.log, events.iter().map(new_event).collect::<Result<_, _>>()?);
        (append.ending, append.marks) = (ending, marks);
        let length = |event: &NewEvent| event.private.as_ref().map_or(event.public.len(), Vec::len);
        self.backlog.extend(append.events.iter().map(length));
        if ending.is_none() && (needs_snapshot || self.backlog.is_due(is_busy)) {
            self.backlog = Backlog::after_snapshot(append.snapshot.insert(serde_json::to_vec(session)?).len());
        }
        for (id, variable) in variables {
            let (meta, content) = (serde_json::to_vec(&variable.meta)?, serde_json::to_vec(&variable.content)?);
            append.variables.push(store::Variable { id: id.to_string(), meta, content });
        }
        for event in &events {
            let Body::Approval(ApprovalChange { approval_id, call_id, tool, status, binding, .. }) = &event.body else {
                continue;
            };
            match binding.as_ref().zip(approvals.iter().find(|(id, _)| id == approval_id)) {
                Some((binding, (_, detail))) => append.opened.push(NewApproval {
                    id: approval_id.to_string(),
                    expires_ms: binding.expires_at.as_millisecond(),
                    summary: serde_json::to_string(&Summary { call_id: call_id.clone(), tool: tool.clone() })?,
                    detail: serde_json::to_vec(detail)?,
                }),
                None => {
                    append.changed.push(store::ApprovalChange { id: approval_id.to_string(), status: status.into() })
                }
            }
        }
        append.principals = principals(&events);
        taken.append(&mut events);
        Ok(append)
    }
}

fn new_event(event: &Event) -> serde_json::Result<NewEvent> {
    let mut whole = Vec::with_capacity(USUAL_EVENT_BYTES);
    serde_json::to_writer(&mut whole, event)?;
    let whole = String::from_utf8(whole).expect("JSON is UTF-8");
    let (public, private) = match without_personal_parts(&whole)? {
        Some(public) => (public, Some(whole.into_bytes())),
        None => (whole, None),
    };
    let index = event.body.index();
    Ok(NewEvent {
        time_ms: event.time.as_millisecond(),
        kind: event.body.name(),
        decision: index.decision.map(Into::into),
        tool: index.tool.map(|tool| tool.as_str().to_owned()),
        call_id: index.call_id.map(|id| id.as_str().to_owned()),
        violations: index.violations.iter().map(|violation| violation.kind.into()).collect(),
        public,
        private,
    })
}

/// Those for whom the session acts, and those whose data it was given, so that erasure can find it by either.
fn principals(events: &[Event]) -> Vec<store::Principal> {
    let mut principals = BTreeSet::new();
    for event in events {
        match &event.body {
            Body::SessionCreated(created) => {
                principals.extend(created.principals.iter().chain(created.context.principals()))
            }
            Body::Label(labelled) => principals.extend(labelled.items.iter().flat_map(|item| item.label.principals())),
            _ => {}
        }
    }
    principals
        .into_iter()
        .cloned()
        .map(|one| store::Principal { tenant_id: one.tenant_id, user_id: one.user_id })
        .collect()
}
