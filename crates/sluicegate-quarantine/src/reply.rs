//! Reads a provider's reply, and tells a failure that hidden content could have caused from one that it could not.

use reqwest::StatusCode;
use serde_json::Value;

use crate::{Answer, ModelError, Schema};

/// The statuses with which providers refuse a request for what it holds, such as more tokens than the model takes.
/// Each words that in its own way, and vLLM, Gemini and Anthropic give it no code, so the status must decide.
const CONTENT_STATUSES: [u16; 3] = [400, 413, 422];

/// Codes that blame the content, whatever the status.
const CONTENT_CODES: [&str; 6] = [
    "exceed_context_size_error",
    "content_filter",
    "content_policy_violation",
    "context_length_exceeded",
    "invalid_prompt",
    "json_validate_failed",
];

/// Codes and parameters that blame the operator's settings. Gemini, for one, answers a wrong key with a 400.
const SETTINGS_CODES: [&str; 5] = ["API_KEY_INVALID", "invalid_api_key", "model_not_found", "model", "response_format"];

const UNFINISHED: [&str; 5] = ["length", "model_length", "content_filter", "refusal", "error"];

pub(crate) fn read_answer(status: StatusCode, body: &[u8], schema: Option<&Schema>) -> Result<Answer, ModelError> {
    let reply = sluicegate_api::json::parse(body).unwrap_or_default();
    if !status.is_success() {
        let status = status.as_u16();
        return if may_blame_content(status, &reply) {
            Ok(Answer::Refused(status))
        } else {
            Err(ModelError::Status(status))
        };
    }
    // A filter may leave no choice at all, and a gateway may report a refusal inside a 200.
    if !["choices", "usage", "error"].iter().any(|field| reply.get(field).is_some()) {
        return Err(ModelError::Malformed);
    }
    let text_at = |pointer| reply.pointer(pointer).and_then(Value::as_str);
    let reason = text_at("/choices/0/finish_reason").unwrap_or_default();
    let is_unfinished = UNFINISHED.iter().any(|unfinished| reason.starts_with(unfinished));
    let is_refusal = text_at("/choices/0/message/refusal").is_some_and(|refusal| !refusal.is_empty());
    let value = text_at("/choices/0/message/content")
        .filter(|text| !is_unfinished && !is_refusal && !text.trim().is_empty())
        .and_then(|text| schema.map_or_else(|| Some(text.into()), |schema| schema.read(text)));
    Ok(value.map_or(Answer::Unusable, Answer::Value))
}

fn may_blame_content(status: u16, reply: &Value) -> bool {
    // Gemini puts its error in a list.
    let reply = reply.get(0).unwrap_or(reply);
    let text_at = |pointer| reply.pointer(pointer).and_then(Value::as_str);
    let has_any = |codes: &[&str]| {
        let fields = ["/error/code", "/error/type", "/error/param", "/error/details/0/reason"];
        fields.into_iter().filter_map(text_at).any(|code| codes.contains(&code))
    };
    // OpenAI's 429 for one request that has more tokens than a whole minute allows.
    let is_too_large = text_at("/error/message").is_some_and(|message| message.starts_with("Request too large"));
    is_too_large || has_any(&CONTENT_CODES) || (CONTENT_STATUSES.contains(&status) && !has_any(&SETTINGS_CODES))
}
