use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use sluicegate_engine::api::{LabelReply, QuarantineReply, QuarantineRequest};
use sluicegate_engine::ops;
use utoipa::ToSchema;

use super::{App, Reply};
use crate::model::{Answer, Schema};
use crate::server::auth::{Agent, Caller};
use crate::server::extract::{Body, weighing};
use crate::server::problem::Problem;
use crate::server::sessions::Visit;

/// Have a model with no tools work on variables
///
/// Its answer is untrusted, and is admitted as a tool's result is. A failed model is a 502, and none a 501.
#[utoipa::path(post, path = "/quarantine", tag = "content", request_body = QuarantineRequest,
    responses((status = 200, description = "The decision, and on `allow` the answer.", body = QuarantineReply)))]
pub async fn quarantine(
    app: App,
    Agent(caller): Agent,
    Body(request, size): Body<QuarantineRequest>,
) -> Reply<QuarantineReply> {
    let unconfigured = "no quarantine model is configured; see --quarantine-url";
    let model = app.model.as_ref().ok_or_else(|| Problem::new(StatusCode::NOT_IMPLEMENTED, unconfigured))?;
    let compile = |schema: Option<&Value>| {
        weighing(size.bytes, || schema.map(Schema::compile).transpose())
            .map_err(|error| Problem::invalid(format!("schema: {error}")))
    };
    let mut schema = compile(request.schema.as_ref())?;
    let visit = Visit::new(&caller, &request.session_id).weighing(size);
    let (reply, allowed) = app.run(visit, |step| ops::begin_quarantine(step, &request)).await?;
    let Some((errand, ticket)) = allowed else { return Ok(Json(reply)) };
    if errand.schema != request.schema {
        schema = compile(errand.schema.as_ref())?;
    }
    let answer = match model.ask(&errand.prompt, &errand.inputs, schema.as_ref()).await {
        Ok(Answer::Value(answer)) => Some(answer),
        Ok(Answer::Broken) => {
            tracing::warn!("the quarantine model refused, or its answer was empty, cut off or outside the schema");
            None
        }
        Err(error) => {
            tracing::warn!(%error, "a quarantine call failed");
            return Err(Problem::new(StatusCode::BAD_GATEWAY, error.to_string()));
        }
    };
    let LabelReply { items, context } =
        app.run(visit, |step| ops::finish_quarantine(step, &ticket, answer.as_ref())).await?;
    Ok(Json(QuarantineReply { items, context, ..reply }))
}

#[derive(Serialize, ToSchema)]
pub struct ModelTools {
    tools: Vec<ModelTool>,
    /// For the system prompt: how to use references.
    instructions: String,
}

#[derive(Serialize, ToSchema)]
struct ModelTool {
    name: &'static str,
    description: &'static str,
    /// A JSON Schema: the fields of `/inspect` or `/quarantine`, without `session_id`.
    parameters: Value,
}

const INSTRUCTIONS: &str =
    "Some content is hidden from you. In its place you see a reference: var_ and 16 digits, in square brackets.
- To give hidden content to a tool, put its reference in the argument. The tool gets the real content.
- To show hidden content to the user, put its reference in your answer.
- Copy a reference exactly, with its brackets. Never make one up.";
const QUARANTINE_INSTRUCTION: &str = "
- To summarise hidden content, or to pick something out of it, call quarantined_llm. Its answer is a new reference.";
const CLOSING_INSTRUCTIONS: &str = "
- Call inspect_variable only if you must read the content yourself. After that, some tools will be refused.
- If a call is refused, do what the refusal says, or tell the user.";

/// The tools and instructions to give the model
#[utoipa::path(get, path = "/tools", tag = "content",
    responses((status = 200, description = "`quarantined_llm` is there if a model is configured.", body = ModelTools)))]
pub async fn tools(app: App, _: Caller) -> Json<ModelTools> {
    let mut tools = vec![ModelTool {
        name: "inspect_variable",
        description: "Read hidden content. A last resort: after this, some tools will be refused.",
        parameters: object(
            json!({
                "variable_id": {"type": "string", "description": "The reference to read."},
                "reason": {"type": "string", "description": "Why you must read it."},
            }),
            json!(["variable_id"]),
        ),
    }];
    tools.extend(app.model.is_some().then(|| ModelTool {
        name: "quarantined_llm",
        description: "Have another model read hidden content for you, to summarise it or pick something out.",
        parameters: object(
            json!({
                "prompt": {"type": "string", "description": "What to do with the content."},
                "variable_ids": {"type": "array", "items": {"type": "string"}, "description": "The references to read."},
                "schema": {"type": "object", "description": "A JSON Schema for the answer, if it must have a shape."},
            }),
            json!(["prompt", "variable_ids"]),
        ),
    }));
    let quarantine = if app.model.is_some() { QUARANTINE_INSTRUCTION } else { "" };
    Json(ModelTools { tools, instructions: [INSTRUCTIONS, quarantine, CLOSING_INSTRUCTIONS].concat() })
}

fn object(properties: Value, required: Value) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
