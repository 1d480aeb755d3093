use axum::http::StatusCode;
use serde_json::Value;
use sluicegate_api::{LabelReply, QuarantineReply, QuarantineRequest};
use sluicegate_engine::ops;
use sluicegate_quarantine::{Answer, Schema};

use super::{App, Reply};
use crate::http::auth::{Agent, Caller};
use crate::http::extract::Body;
use crate::http::problem::Problem;
use crate::http::reply::Json;
use crate::service::Service;
use crate::sessions::SessionAccess;

/// Have a model with no tools work on variables
///
/// Its answer is untrusted, and is admitted as a tool's result is. A failed model is a 502, and none a 501.
#[utoipa::path(post, path = "/quarantine", tag = "content", request_body = QuarantineRequest,
    responses((status = 200, description = "The decision, and on `allow` the answer.", body = QuarantineReply)))]
pub async fn quarantine(
    app: App,
    Agent(caller): Agent,
    Body(request): Body<QuarantineRequest>,
) -> Reply<QuarantineReply> {
    app.quarantine(&caller, &request).await.map(Json)
}

impl Service {
    pub(super) async fn quarantine(
        &self,
        caller: &Caller,
        request: &QuarantineRequest,
    ) -> Result<QuarantineReply, Problem> {
        let unconfigured = "no quarantine model is configured; see --quarantine-url";
        let model = self.model.as_ref().ok_or_else(|| Problem::new(StatusCode::NOT_IMPLEMENTED, unconfigured))?;
        let compile = |schema: Option<&Value>| {
            schema.map(Schema::compile).transpose().map_err(|error| Problem::invalid(format!("schema: {error}")))
        };
        let mut schema = compile(request.schema.as_ref())?;
        let access = SessionAccess::new(caller, &request.session_id);
        let (reply, allowed) = self.run(access, |step| ops::begin_quarantine(step, request)).await?;
        let Some((errand, ticket)) = allowed else { return Ok(reply) };
        if errand.schema != request.schema {
            schema = compile(errand.schema.as_ref())?;
        }
        let answer = match model.ask(&errand.prompt, &errand.inputs, schema.as_ref()).await {
            Ok(Answer::Value(answer)) => Some(answer),
            Ok(Answer::Unusable) => {
                tracing::warn!("the quarantine model refused, or its answer was empty, cut off or outside the schema");
                None
            }
            Ok(Answer::Refused(status)) => {
                tracing::warn!(status, "the quarantine provider refused a request; if it refuses all, check settings");
                None
            }
            Err(error) => {
                tracing::warn!(%error, "a quarantine call failed");
                return Err(Problem::new(StatusCode::BAD_GATEWAY, error.to_string()));
            }
        };
        let LabelReply { items, context } =
            self.run(access, |step| ops::finish_quarantine(step, &ticket, answer.as_ref())).await?;
        Ok(QuarantineReply { items, context, ..reply })
    }
}
