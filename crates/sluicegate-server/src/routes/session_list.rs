use axum::http::Uri;
use jiff::Timestamp;
use serde::Deserialize;
use sluicegate_api::ids::SessionId;
use sluicegate_api::{SessionList, SessionSummary};
use sluicegate_store::{Ending, Principal, SessionFilter, SessionRow};
use utoipa::IntoParams;

use super::{App, Reply};
use crate::http::auth::Caller;
use crate::http::extract::{Params, page_size};
use crate::http::problem::Problem;
use crate::http::reply::Json;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    /// With `user_id`: the sessions that act for this principal, or that were given their data.
    tenant_id: Option<String>,
    user_id: Option<String>,
    /// The `next` of the page before.
    after: Option<SessionId>,
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

fn summary(row: SessionRow) -> SessionSummary {
    let time = |ms| Timestamp::from_millisecond(ms).unwrap_or_default();
    SessionSummary {
        id: row.id,
        owner: row.owner,
        parent: row.parent,
        status: row.ending.map_or("open", Ending::as_str).to_owned(),
        created_at: time(row.created_ms),
        active_at: time(row.active_ms),
    }
}

/// List sessions, in the order of their ids
///
/// An agent lists its own. An erased session is no longer listed under any principal.
#[utoipa::path(get, path = "/sessions", tag = "sessions", params(Filter),
    responses((status = 200, description = "One page.", body = SessionList)))]
pub async fn list_sessions(app: App, caller: Caller, uri: Uri, Params(query): Params<Filter>) -> Reply<SessionList> {
    // Elsewhere an empty value is no filter. Here that would hand every session to a script that erases one person's.
    let mut keys = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).map(|(key, _)| key);
    let principal = query.tenant_id.zip(query.user_id).map(|(tenant_id, user_id)| Principal { tenant_id, user_id });
    if principal.is_none() && keys.any(|key| key == "tenant_id" || key == "user_id") {
        return Err(Problem::invalid("tenant_id, user_id: give both, and neither empty"));
    }
    let filter = SessionFilter { owner: caller.owner(), principal: principal.as_ref() };
    let after = query.after.as_ref().map(SessionId::as_str);
    let page = app.store.sessions(filter, after, page_size(query.limit, 100)?).await?;
    let is_reserved = |row: &SessionRow| row.id.parse().is_ok_and(|id: SessionId| id.is_reserved());
    let sessions = page.items.into_iter().filter(|row| !is_reserved(row)).map(summary).collect();
    Ok(Json(SessionList { sessions, next: page.next }))
}
