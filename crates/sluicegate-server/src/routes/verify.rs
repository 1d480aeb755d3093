use serde::Deserialize;
use sluicegate_api::ids::SessionId;
use sluicegate_api::{Flaw, FlawType, Verification};
use sluicegate_store::{self as store, EventId};
use utoipa::IntoParams;

use super::{App, Reply};
use crate::http::auth::{Caller, Role};
use crate::http::extract::Params;
use crate::http::problem::Problem;
use crate::http::reply::Json;
use crate::sessions::no_session;

const EVENTS_PER_PAGE: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Scope {
    session_id: Option<SessionId>,
    /// The `next` of the page before.
    after: Option<String>,
}

fn flaw((EventId { session_id, seq }, flaw): (EventId, store::Flaw)) -> Flaw {
    let kind = match flaw {
        store::Flaw::Edited => FlawType::Edited,
        store::Flaw::Removed => FlawType::Removed,
        store::Flaw::Reordered => FlawType::Reordered,
    };
    Flaw { session_id, seq, kind }
}

/// Check the hash chains, a page of events at a time
///
/// For auditors and approvers. The trail is sound if no page has flaws and `unaccounted` is 0.
#[utoipa::path(get, path = "/audit/verify", tag = "audit", params(Scope),
    responses((status = 200, description = "What one page showed.", body = Verification)))]
pub async fn verify(app: App, caller: Caller, Params(scope): Params<Scope>) -> Reply<Verification> {
    caller.in_role(&[Role::Auditor, Role::Approver])?;
    let after =
        scope.after.map(|text| read_cursor(&text).ok_or_else(|| Problem::invalid("after: must be a page's next")));
    let after = after.transpose()?;
    let session = scope.session_id.as_ref().map(SessionId::as_str);
    let page = app.store.verify(session, after.as_ref(), EVENTS_PER_PAGE).await?;
    if session.is_some() && after.is_none() && page.events == 0 {
        return Err(no_session());
    }
    let (committed, unaccounted) = if session.is_none() && page.next.is_none() {
        let tally = app.store.tally().await?;
        (tally.committed, Some(tally.committed.saturating_sub(tally.accounted)))
    } else {
        (app.store.committed().await?, None)
    };
    Ok(Json(Verification {
        sessions: page.sessions,
        events: page.events,
        flaws: page.flaws.into_iter().map(flaw).collect(),
        committed,
        unaccounted,
        next: page.next.map(|next| format!("{}_{}", next.seq, hex::encode(next.session_id))),
    }))
}

fn read_cursor(text: &str) -> Option<EventId> {
    let (seq, session) = text.split_once('_')?;
    let session_id = String::from_utf8(hex::decode(session).ok()?).ok().filter(|id| !id.contains('\0'))?;
    Some(EventId { session_id, seq: seq.parse().ok()? })
}
