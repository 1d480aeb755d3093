use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use sluicegate_api::event::Body;
use sluicegate_api::ids::{Digest, SessionId, ToolName};
use sluicegate_api::{AuditPage, Decision, PolicyText, ViolationType};
use sluicegate_store::AuditFilter;
use utoipa::IntoParams;
use utoipa::openapi::{Object, Type};

use super::{App, Reply};
use crate::http::auth::Caller;
use crate::http::extract::{Id, Params, page_size};
use crate::http::problem::Problem;
use crate::http::reply::Json;
use crate::sessions::no_session;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    session_id: Option<SessionId>,
    /// An event's `type`.
    #[serde(rename = "type")]
    #[param(schema_with = event_types)]
    kind: Option<String>,
    decision: Option<Decision>,
    violation: Option<ViolationType>,
    tool: Option<ToolName>,
    /// Events at or after this time.
    #[param(format = DateTime)]
    since: Option<String>,
    /// The `next` or `resume` of an earlier page.
    #[param(value_type = Option<String>, pattern = "^[0-9]{1,18}$")]
    after: Option<u64>,
    /// Default: 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

fn event_types() -> Object {
    Object::builder().schema_type(Type::String).enum_values(Some(Body::NAMES.iter().copied())).build()
}

/// Read the audit trail, oldest first
///
/// An agent reads its own sessions' events. No event holds content.
#[utoipa::path(get, path = "/audit", tag = "audit", params(Filter),
    responses((status = 200, description = "One page.", body = AuditPage)))]
pub async fn audit(app: App, caller: Caller, Params(query): Params<Filter>) -> Reply<AuditPage> {
    if query.kind.as_deref().is_some_and(|kind| !Body::NAMES.contains(&kind)) {
        return Err(Problem::invalid(format!("type: expected one of {}", Body::NAMES.join(", "))));
    }
    // An offset's `+` that was not percent-encoded arrives as a space.
    let parse = |text: &String| text.parse::<Timestamp>().or_else(|_| text.replace(' ', "+").parse());
    let since = query.since.as_ref().map(parse).transpose();
    let since = since.map_err(|_| Problem::invalid("since: must be a time such as 2027-01-31T09:00:00Z"))?;
    let after = query.after.unwrap_or_default();
    i64::try_from(after).map_err(|_| Problem::invalid("after: must be a page's next"))?;
    let session_id = query.session_id.as_ref().map(SessionId::as_str);
    let visible = AuditFilter { owner: caller.owner(), session_id, ..AuditFilter::default() };
    let filter = AuditFilter {
        kind: query.kind.as_deref(),
        decision: query.decision.map(Into::into),
        violation: query.violation.map(Into::into),
        tool: query.tool.as_ref().map(ToolName::as_str),
        since_ms: since.map(Timestamp::as_millisecond),
        ..visible
    };
    let page = app.store.audit(filter, after, page_size(query.limit, 100)?).await?;
    if page.events.is_empty() && session_id.is_some() && app.store.audit(visible, 0, 1).await?.events.is_empty() {
        return Err(no_session());
    }
    let events = page.events.into_iter().map(|event| RawValue::from_string(event.json)).collect::<Result<_, _>>()?;
    Ok(Json(AuditPage { events, next: page.next.map(|next| next.to_string()), resume: page.resume.to_string() }))
}

/// The policy in force
#[utoipa::path(get, path = "/policies", tag = "audit",
    responses((status = 200, description = "This replica's policy.", body = PolicyText)))]
pub async fn current_policy(app: App, _: Caller) -> Json<PolicyText> {
    let policy = &app.settings().policy;
    Json(PolicyText { digest: policy.digest, text: policy.text.clone() })
}

/// The policy that an event names
#[utoipa::path(get, path = "/policies/{digest}", tag = "audit", params(("digest" = Digest, Path)),
    responses((status = 200, description = "The policy.", body = PolicyText)))]
pub async fn get_policy(app: App, _: Caller, Id(digest): Id<Digest>) -> Reply<PolicyText> {
    let text =
        app.store.policy(&digest.to_string()).await?.ok_or_else(|| Problem::not_found("digest: no such policy"))?;
    Ok(Json(PolicyText { digest, text }))
}
