use std::time::Duration;

use jiff::Timestamp;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};
use sluicegate_api::ids::{ApprovalId, CallId, SessionId, ToolName};
use sluicegate_api::{ApprovalDetail, ApprovalStatus, ApproveRequest};
use sluicegate_engine::{Halt, Step, ops};
use sluicegate_store::{Approval, ApprovalFilter, Error};
use tokio::time::Instant;
use utoipa::{IntoParams, ToSchema};

use super::{App, Reply};
use crate::http::auth::{Approver, Caller, Role};
use crate::http::extract::{Body, Id, Params, page_size};
use crate::http::problem::Problem;
use crate::http::reply::Json;
use crate::limits::{self, Size};
use crate::service::{Service, now};
use crate::sessions::{Summary, Visit};

const MAX_WAIT_SECONDS: f64 = 60.0;
/// How soon a long poll learns of a decision that another replica took, or of an expiry.
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A page ends early once its arguments add up to this.
const MAX_PAGE_BYTES: usize = 16 << 20;
const READERS: &[Role] = &[Role::Agent, Role::Approver];

#[derive(Serialize, ToSchema)]
#[schema(as = Approval)]
pub struct ApprovalView {
    id: String,
    session_id: String,
    call_id: CallId,
    tool: ToolName,
    status: ApprovalStatus,
    #[schema(value_type = String, format = DateTime)]
    created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    expires_at: Timestamp,
    /// For an approver alone, while the session lasts.
    #[serde(flatten)]
    detail: Option<ApprovalDetail>,
    #[serde(skip)]
    detail_bytes: usize,
}

impl Service {
    async fn approval(&self, caller: &Caller, id: &ApprovalId) -> Result<Approval, Problem> {
        let approval = self.store.approval(id.as_str(), now().as_millisecond()).await?;
        approval
            .filter(|approval| caller.may_see(&approval.owner))
            .ok_or_else(|| Problem::not_found("approval_id: no such approval"))
    }

    /// `earlier_bytes` are those of the details that the request already holds.
    async fn view(
        &self,
        caller: &Caller,
        approval: Approval,
        details: Option<bool>,
        earlier_bytes: usize,
    ) -> Result<ApprovalView, Problem> {
        let is_detailed = caller.role == Role::Approver && details != Some(false);
        let stored = if is_detailed { self.store.approval_detail(&approval.id).await? } else { None };
        let mut detail = None;
        if let Some(bytes) = stored {
            limits::add_input(Size::of(&bytes)).await?;
            let stored = serde_json::from_slice(&bytes)?;
            let session = approval.session_id.parse().map_err(|_| Error::Damaged("a session's id is unreadable"))?;
            detail = Some(self.run(Visit::new(caller, &session), |step| ops::show_approval(step, &stored)).await?);
        }
        let detail_bytes = detail.as_ref().map_or(0, |detail| sluicegate_api::json::text(&detail.arguments).len());
        limits::reserve(Size::at_least(earlier_bytes + detail_bytes)).await?;
        let Summary { call_id, tool } = serde_json::from_str(&approval.summary)?;
        let time = |millisecond| {
            Timestamp::from_millisecond(millisecond).map_err(|_| Error::Damaged("a time is out of range"))
        };
        Ok(ApprovalView {
            id: approval.id,
            session_id: approval.session_id,
            call_id,
            tool,
            status: Deserialize::deserialize(IntoDeserializer::<serde_json::Error>::into_deserializer(
                approval.status,
            ))?,
            created_at: time(approval.created_ms)?,
            expires_at: time(approval.expires_ms)?,
            detail_bytes,
            detail,
        })
    }

    async fn change_approval(
        &self,
        caller: &Caller,
        id: &ApprovalId,
        status: ApprovalStatus,
        change: impl FnMut(&mut Step<'_>) -> Result<(), Halt>,
    ) -> Reply<ApprovalView> {
        let approval = self.approval(caller, id).await?;
        if !["pending", "approved"].contains(&approval.status.as_str()) {
            return Err(Problem::conflict(format!("approval_id: the approval is {}", approval.status)));
        }
        let session = approval.session_id.parse().map_err(|_| Error::Damaged("a session's id is unreadable"))?;
        // Read first, so that no failure is reported for a change that stands.
        let view = self.view(caller, approval, None, 0).await?;
        self.run(Visit::new(caller, &session), change).await?;
        Ok(Json(ApprovalView { status, ..view }))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    status: Option<ApprovalStatus>,
    session_id: Option<SessionId>,
    /// `false` leaves out what only an approver sees, for a queue that is polled. Default: true.
    details: Option<bool>,
    /// The `next` of the page before.
    after: Option<ApprovalId>,
    /// Default: 1000.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Approvals {
    approvals: Vec<ApprovalView>,
    /// The `after` that gives the next page; null on the last.
    next: Option<String>,
}

/// List approvals, oldest first
///
/// An approver sees the arguments and the causes. An agent sees the statuses of its own.
#[utoipa::path(get, path = "/approvals", tag = "approvals", params(Filter),
    responses((status = 200, description = "One page.", body = Approvals)))]
pub async fn list_approvals(app: App, caller: Caller, Params(query): Params<Filter>) -> Reply<Approvals> {
    let caller = caller.in_role(READERS)?;
    let session_id = query.session_id.as_ref().map(SessionId::as_str);
    let filter = ApprovalFilter { status: query.status.map(Into::into), session_id, owner: caller.owner() };
    let after = query.after.as_ref().map(ApprovalId::as_str);
    let page = app.store.approvals(filter, now().as_millisecond(), after, page_size(query.limit, 1000)?).await?;
    let (mut list, mut bytes) = (Approvals { approvals: Vec::new(), next: page.next }, 0);
    for approval in page.items {
        if bytes > MAX_PAGE_BYTES {
            list.next = list.approvals.last().map(|last| last.id.clone());
            break;
        }
        let view = app.view(&caller, approval, query.details, bytes).await?;
        bytes += view.detail_bytes;
        list.approvals.push(view);
    }
    Ok(Json(list))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Seconds to wait while it is pending. More than 60 counts as 60.
    #[param(minimum = 0)]
    wait: Option<f64>,
    /// `false` leaves out what only an approver sees. Default: true.
    details: Option<bool>,
}

/// Read an approval, or wait for its decision
#[utoipa::path(get, path = "/approvals/{id}", tag = "approvals", params(("id" = ApprovalId, Path), Wait),
    responses((status = 200, description = "The approval, once decided or when the wait is over.", body = ApprovalView)))]
pub async fn get_approval(
    app: App,
    caller: Caller,
    Id(id): Id<ApprovalId>,
    Params(query): Params<Wait>,
) -> Reply<ApprovalView> {
    let caller = caller.in_role(READERS)?;
    let wait = Duration::try_from_secs_f64(query.wait.unwrap_or_default().clamp(-1.0, MAX_WAIT_SECONDS));
    let deadline =
        Instant::now() + wait.map_err(|_| Problem::invalid("wait: must be a number of seconds, 0 or more"))?;
    loop {
        let changed = app.approvals_changed.notified();
        let approval = app.approval(&caller, &id).await?;
        if approval.status != "pending" || Instant::now() >= deadline || *app.stopping.borrow() {
            return app.view(&caller, approval, query.details, 0).await.map(Json);
        }
        let _ = tokio::time::timeout_at(deadline.min(Instant::now() + POLL_INTERVAL), changed).await;
    }
}

/// Cancel an approval that is pending, or approved and unused
#[utoipa::path(delete, path = "/approvals/{id}", tag = "approvals", params(("id" = ApprovalId, Path)),
    responses((status = 200, description = "The cancelled approval.", body = ApprovalView)))]
pub async fn cancel_approval(app: App, caller: Caller, Id(id): Id<ApprovalId>) -> Reply<ApprovalView> {
    let caller = caller.in_role(READERS)?;
    app.change_approval(&caller, &id, ApprovalStatus::Cancelled, |step| ops::cancel_approval(step, &id)).await
}

/// Approve or reject a call
///
/// The agent collects by checking the same call again. Anything not pending is a 409.
#[utoipa::path(post, path = "/approve", tag = "approvals", request_body = ApproveRequest,
    responses((status = 200, description = "The decided approval.", body = ApprovalView)))]
pub async fn approve(app: App, Approver(caller): Approver, Body(request): Body<ApproveRequest>) -> Reply<ApprovalView> {
    let status = request.decision.into();
    app.change_approval(&caller, &request.approval_id, status, |step| ops::decide_approval(step, &request)).await
}
