//! Resources and prompts, which are `retrieved` content.

use rmcp::model::{
    ErrorCode, GetPromptRequestParams, GetPromptResponse, GetPromptResult, InputRequiredResult, InputResponses,
    PromptMessage, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource, ResourceContents,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServiceError};
use serde_json::{Value, json};

use crate::Error;
use crate::approval::Outcome;
use crate::catalogue::{MOST_PAGES, list};
use crate::content::{as_text, block_content, error_text, ifc, labelled_block, rebuilt, without_meta};
use crate::gate::Item;
use crate::proxy::Proxy;

pub(crate) const READ_RESOURCE: &str = "resources/read";
pub(crate) const GET_PROMPT: &str = "prompts/get";
/// A listing is labelled in parts of about this size, well under the default `max_segment_bytes`.
const PART_BYTES: usize = 16 * 1024;
/// Starts the URI of an entry that stands for a hidden or dropped part of a listing.
const STAND_IN: &str = "sluicegate:listing/";
const STAND_IN_TEXT: &str = "Sluicegate holds this part of the server's list of resources back. \
    If its name is a reference, inspect_variable shows the entries.";

impl Proxy {
    /// Names of resources are data, like file names, so they are labelled rather than pinned.
    pub(crate) async fn labelled_resources(&self) -> Result<Vec<Resource>, Error> {
        let offered = self.upstream.capabilities.resources.is_some();
        let resources = list(offered, self.upstream.peer.list_all_resources_with_max_pages(MOST_PAGES)).await?;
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
            self.guard_outflow(READ_RESOURCE, json!({"uri": uri}), request.input_responses, caller).await?
        {
            return Ok(ReadResourceResponse::InputRequired(question));
        }
        let result = self.fetch(self.upstream.peer.read_resource(ReadResourceRequestParams::new(&uri)), caller).await?;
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
        let catalogue = self.refresh_catalogue().await?;
        let Some(prompt) = catalogue.pinned.prompts.iter().find(|prompt| prompt.name == request.name) else {
            let withheld = catalogue.offered.prompts.iter().any(|prompt| prompt.name == request.name);
            let refusal = if withheld { self.withholding_notice() } else { "This server has no such prompt.".into() };
            return Err(ErrorData::invalid_params(refusal, None));
        };
        let sent = json!({"name": prompt.name, "arguments": request.arguments});
        if let Some(question) = self.guard_outflow(GET_PROMPT, sent, request.input_responses, caller).await? {
            return Ok(GetPromptResponse::InputRequired(question));
        }
        let mut upstream_request = GetPromptRequestParams::new(request.name);
        upstream_request.arguments = request.arguments;
        let result = self.fetch(self.upstream.peer.get_prompt(upstream_request), caller).await?;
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
    /// ones. So once the session holds any, the request is checked as a call of the tool `SERVER/method`. It is sent as
    /// written: references do not expand.
    async fn guard_outflow(
        &self,
        method: &str,
        arguments: Value,
        answers: Option<InputResponses>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<Option<InputRequiredResult>, ErrorData> {
        if self.gate.has_nothing_to_leak().await? {
            return Ok(None);
        }
        let tool = self.gate.server.qualify(method);
        let check = json!({"tool": tool, "arguments": arguments});
        match self.approvals.check(&self.gate, check, answers.as_ref(), caller).await? {
            Outcome::Allowed(call) => {
                self.gate.close(&call, false).await;
                Ok(None)
            }
            Outcome::Ask(question) => Ok(Some(question)),
            Outcome::Refused(message) => {
                let why =
                    format!("This request could carry the session's data out, so it is checked as the tool {tool}.");
                Err(ErrorData::invalid_request(format!("{why} {message}"), None))
            }
        }
    }

    /// Awaits the server. Its error is content too, and is labelled.
    async fn fetch<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<T, ErrorData> {
        match caller.ct.run_until_cancelled(request).await.ok_or(Error::Cancelled)? {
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

/// The text that was asked for travels bare, so that a reference to it expands to the text. Anything else travels whole.
fn resource_content(part: &ResourceContents, requested: &str) -> Value {
    match part {
        ResourceContents::TextResourceContents { uri, text, .. } if uri == requested && !text.is_empty() => {
            text.as_str().into()
        }
        other => without_meta(other),
    }
}

fn labelled_resource(original: &ResourceContents, item: &Item, requested: &str) -> ResourceContents {
    match original {
        // The text is shown as it was, so its label is in the context, and covers its media type.
        ResourceContents::TextResourceContents { text, mime_type, .. } if item.content == *text => {
            let (uri, mime_type, text) = (requested.to_owned(), mime_type.clone(), text.clone());
            ResourceContents::TextResourceContents { uri, mime_type, text, meta: None }
        }
        _ => rebuilt(item).unwrap_or_else(|| ResourceContents::text(as_text(&item.content), requested)),
    }
}
