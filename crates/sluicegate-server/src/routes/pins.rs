use axum::http::StatusCode;
use serde::Deserialize;
use sluicegate_api::ids::Name;
use sluicegate_api::{AcceptPinsRequest, PinChanges, PinsReply, PinsRequest};
use sluicegate_engine::ops::pins::{self, Subject};
use sluicegate_store::SessionFilter;
use utoipa::IntoParams;

use super::{App, Reply};
use crate::http::auth::{Agent, Approver};
use crate::http::extract::{Body, Params};
use crate::http::problem::Problem;
use crate::http::reply::Json;
use crate::sessions::{Intent, Visit};

const SESSIONS_AT_A_TIME: usize = 1000;

/// Compare an MCP server's descriptions with their pins
///
/// The first request for a server pins all that it holds. In later ones, whatever is changed or added is withheld until
/// an approver accepts it. Pins belong to the credential, and to no session.
#[utoipa::path(post, path = "/pins/check", tag = "pins", request_body = PinsRequest,
    responses((status = 200, description = "What to keep from the model.", body = PinsReply)))]
pub async fn check_pins(app: App, Agent(caller): Agent, Body(request): Body<PinsRequest>) -> Reply<PinsReply> {
    let id = Subject { credential: caller.name.clone(), server: request.server }.session_id()?;
    let visit = Visit { intent: Intent::Create { parent: None }, ..Visit::new(&caller, &id) };
    app.run(visit, |step| pins::check(step, &request.definitions)).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PinFilter {
    server: Option<Name>,
}

/// List the descriptions that are withheld
#[utoipa::path(get, path = "/pins", tag = "pins", params(PinFilter),
    responses((status = 200, description = "Each beside its pin.", body = PinChanges)))]
pub async fn list_pin_changes(
    app: App,
    Approver(caller): Approver,
    Params(filter): Params<PinFilter>,
) -> Reply<PinChanges> {
    let mut changes = Vec::new();
    let mut after = Some(Subject::PREFIX.to_owned());
    while let Some(cursor) = after.filter(|cursor| cursor.starts_with(Subject::PREFIX)) {
        let page = app.store.sessions(SessionFilter::default(), Some(&cursor), SESSIONS_AT_A_TIME).await?;
        let subjects = page.items.iter().filter_map(|session| Subject::of_session(&session.id));
        for subject in subjects.filter(|subject| filter.server.as_ref().is_none_or(|name| *name == subject.server)) {
            let id = subject.session_id()?;
            let visit = Visit { intent: Intent::Reserved, ..Visit::new(&caller, &id) };
            changes.extend(app.run(visit, |step| pins::review(step, &subject)).await?);
        }
        after = page.next;
    }
    Ok(Json(PinChanges { changes }))
}

/// Accept changed descriptions
///
/// If any id is not waiting, none is accepted, and the reply is a 409.
#[utoipa::path(post, path = "/pins/accept", tag = "pins", request_body = AcceptPinsRequest,
    responses((status = 204, description = "They are pinned.")))]
pub async fn accept_pins(
    app: App,
    Approver(caller): Approver,
    Body(request): Body<AcceptPinsRequest>,
) -> Result<StatusCode, Problem> {
    let id = Subject { credential: request.credential, server: request.server }.session_id()?;
    let visit = Visit { intent: Intent::Reserved, ..Visit::new(&caller, &id) };
    app.run(visit, |step| pins::accept(step, &request.ids)).await?;
    Ok(StatusCode::NO_CONTENT)
}
