use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::App;
use crate::http::auth::Caller;
use crate::http::reply::Json;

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
