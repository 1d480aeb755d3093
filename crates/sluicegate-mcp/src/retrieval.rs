//! Resources and prompts, which are `retrieved` content.

use rmcp::model::{
    ErrorCode, GetPromptRequestParams, GetPromptResponse, GetPromptResult, InputRequiredResult, InputResponses,
    PromptMessage, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource, ResourceContents,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServiceError};
use serde_json::{Value, json};
use sluicegate_api::Admitted;
use sluicegate_api::event::Fate;

use crate::Error;
use crate::approval::Verdict;
use crate::content::{as_text, block_content, error_text, ifc, labelled_block, rebuilt, without_meta};
use crate::gate::Call;
use crate::listener::List;
use crate::proxy::Proxy;

pub(crate) const READ_RESOURCE: &str = "resources/read";
pub(crate) const GET_PROMPT: &str = "prompts/get";
/// A listing is labelled in parts of about this size, so that a policy's `max_segment_bytes` seldom drops any.
const PART_BYTES: usize = 16 * 1024;
/// Starts the URI of an entry that stands for a hidden or dropped part of a listing.
const STAND_IN: &str = "sluicegate:listing/";
const STAND_IN_TEXT: &str = "Sluicegate holds this part of the server's list of resources back. \
    If its name is a reference, inspect_variable shows the entries.";

impl Proxy {
    /// Names of resources are data, like file names, so they are labelled rather than pinned.
    pub(crate) async fn labelled_resources(&self) -> Result<Vec<Resource>, Error> {
        let resources = self.upstream.resources().await?;
        let items = self.gate.label_retrieved(&in_parts(&resources), None).await?;
        let entries = items.iter().enumerate().flat_map(|(index, item)| {
            rebuilt(item).unwrap_or_else(|| {
                vec![
                    Resource::new(format!("{STAND_IN}{index}"), as_text(&item.content)).with_description(STAND_IN_TEXT),
                ]
            })
        });
        Ok(entries.collect())
    }

    pub(crate) async fn read(
        &self,
        request: ReadResourceRequestParams,
        caller: &RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let uri = request.uri;
        if uri.starts_with(STAND_IN) {
            return Ok(ReadResourceResult::new(vec![ResourceContents::text(STAND_IN_TEXT, uri)]).into());
        }
        if let Some(question) =
            self.check_as_call(READ_RESOURCE, json!({"uri": uri}), request.input_responses, caller).await?
        {
            return Ok(ReadResourceResponse::InputRequired(question));
        }
        let result = self.with_labelled_error(self.upstream.read_resource(&uri, caller).await).await?;
        let contents: Vec<_> = result.contents.iter().map(|part| resource_content(part, &uri)).collect();
        let items = self.gate.label_retrieved(&contents, ifc(result.meta.as_ref())).await?;
        let parts = result.contents.iter().zip(&items).map(|(part, item)| labelled_resource(part, item, &uri));
        Ok(ReadResourceResult::new(parts.collect()).into())
    }

    pub(crate) async fn prompt(
        &self,
        request: GetPromptRequestParams,
        caller: &RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let catalogue = self.refresh(List::Prompts).await?;
        let Some(prompt) = catalogue.pinned.prompts.iter().find(|prompt| prompt.name == request.name) else {
            let withheld = catalogue.offered.prompts.iter().any(|prompt| prompt.name == request.name);
            let refusal = if withheld { self.withholding_notice() } else { "This server has no such prompt.".into() };
            return Err(ErrorData::invalid_params(refusal, None));
        };
        let sent = json!({"name": prompt.name, "arguments": request.arguments});
        if let Some(question) = self.check_as_call(GET_PROMPT, sent, request.input_responses, caller).await? {
            return Ok(GetPromptResponse::InputRequired(question));
        }
        let mut upstream_request = GetPromptRequestParams::new(request.name);
        upstream_request.arguments = request.arguments;
        let result = self.with_labelled_error(self.upstream.get_prompt(upstream_request, caller).await).await?;
        let contents: Vec<_> = result.messages.iter().map(|message| block_content(&message.content)).collect();
        let items = self.gate.label_retrieved(&contents, ifc(result.meta.as_ref())).await?;
        let messages = result.messages.iter().zip(&items);
        let mut labelled = GetPromptResult::new(
            messages
                .map(|(message, item)| PromptMessage::new(message.role.clone(), labelled_block(&message.content, item)))
                .collect(),
        );
        labelled.description = prompt.description.clone();
        Ok(labelled.into())
    }

    /// A URI or a prompt's arguments can carry data out as a tool's arguments can, and so can the choice among listed
    /// ones. So the request is checked as a call of the tool `SERVER/method`. It is sent as written: references do not
    /// expand. Returns a question if the client must answer one first.
    async fn check_as_call(
        &self,
        method: &str,
        arguments: Value,
        answers: Option<InputResponses>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<Option<InputRequiredResult>, ErrorData> {
        if let Some(question) = self.pass_roots(answers.as_ref(), caller).await? {
            return Ok(Some(question));
        }
        let _batch = self.gate.join_batch().await;
        let tool = self.gate.server.qualify(method)?;
        let call = Call { tool: tool.clone(), arguments, annotations: Value::Null };
        match self.approvals.check(&self.gate, call, answers.as_ref(), caller).await? {
            Verdict::Allowed(call) => {
                self.gate.close(&call, false).await;
                Ok(None)
            }
            Verdict::Ask(question) => Ok(Some(question)),
            Verdict::Refused(message) => {
                let why = format!("This request is checked as the tool {tool}.");
                Err(ErrorData::invalid_request(format!("{why} {message}"), None))
            }
        }
    }

    /// A server's error is content too.
    async fn with_labelled_error<T>(&self, answer: Result<T, ServiceError>) -> Result<T, ErrorData> {
        match answer {
            Err(ServiceError::McpError(error)) => {
                let items = self.gate.label_retrieved(&[error_text(&error).into()], None).await?;
                let known = [ErrorCode::RESOURCE_NOT_FOUND, ErrorCode::INVALID_PARAMS, ErrorCode::METHOD_NOT_FOUND];
                let code = if known.contains(&error.code) { error.code } else { ErrorCode::INTERNAL_ERROR };
                Err(ErrorData::new(code, items.iter().map(|item| as_text(&item.content)).collect::<String>(), None))
            }
            other => Ok(other.map_err(Error::from)?),
        }
    }
}

fn in_parts(resources: &[Resource]) -> Vec<Value> {
    let mut parts: Vec<Vec<Value>> = Vec::new();
    let mut room = 0;
    for entry in resources.iter().map(without_meta) {
        let size = entry.to_string().len();
        match parts.last_mut() {
            Some(part) if size <= room => part.push(entry),
            _ => {
                parts.push(vec![entry]);
                room = PART_BYTES;
            }
        }
        room = room.saturating_sub(size);
    }
    parts.into_iter().map(Value::Array).collect()
}

/// The text that was asked for is labelled alone, so that a reference to it expands to the text. Any other part, as JSON.
fn resource_content(part: &ResourceContents, requested: &str) -> Value {
    bare_text(part, requested).map_or_else(|| without_meta(part), |(text, _)| text.into())
}

/// The text and media type of a part that is labelled as its text alone.
fn bare_text<'a>(part: &'a ResourceContents, requested: &str) -> Option<(&'a str, &'a Option<String>)> {
    match part {
        ResourceContents::TextResourceContents { uri, text, mime_type, .. } if uri == requested && !text.is_empty() => {
            Some((text, mime_type))
        }
        _ => None,
    }
}

fn labelled_resource(original: &ResourceContents, item: &Admitted, requested: &str) -> ResourceContents {
    let text = as_text(&item.content);
    match bare_text(original, requested) {
        // The media type is the server's text too. Only a shown item puts the server's label in the context.
        Some((_, mime_type)) if item.fate == Fate::Shown => {
            let (uri, mime_type) = (requested.to_owned(), mime_type.clone());
            ResourceContents::TextResourceContents { uri, mime_type, text, meta: None }
        }
        _ => rebuilt(item).unwrap_or_else(|| ResourceContents::text(text, requested)),
    }
}
