//! A server's lists, each fetched whole.

use std::collections::HashSet;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{ErrorCode, PaginatedRequestParams, Prompt, Resource, ResourceTemplate, Tool};

use crate::Error;
use crate::upstream::Upstream;

const MOST_PAGES: usize = 1000;
/// How long the tools may be held up by a list of prompts or templates.
const PATIENCE: Duration = Duration::from_secs(10);

impl Upstream {
    pub async fn tools(&self) -> Result<Vec<Tool>, Error> {
        let page = async |at| self.peer.list_tools(at).await.map(|page| (page.tools, page.next_cursor));
        all_pages(self.capabilities.tools.is_some(), page).await
    }

    pub async fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        let page = async |at| self.peer.list_prompts(at).await.map(|page| (page.prompts, page.next_cursor));
        in_time(all_pages(self.capabilities.prompts.is_some(), page)).await
    }

    pub async fn templates(&self) -> Result<Vec<ResourceTemplate>, Error> {
        let page = async |at| {
            self.peer.list_resource_templates(at).await.map(|page| (page.resource_templates, page.next_cursor))
        };
        in_time(all_pages(self.capabilities.resources.is_some(), page)).await
    }

    pub async fn resources(&self) -> Result<Vec<Resource>, Error> {
        let page = async |at| self.peer.list_resources(at).await.map(|page| (page.resources, page.next_cursor));
        let (mut resources, mut uris) = (all_pages(self.capabilities.resources.is_some(), page).await?, HashSet::new());
        resources.retain(|resource| uris.insert(resource.uri.clone()));
        Ok(resources)
    }
}

async fn in_time<T>(list: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(PATIENCE, list).await.unwrap_or(Err(Error::Server("did not send a list in time")))
}

/// The entries up to the last page, or up to where paging goes wrong. They may repeat.
async fn all_pages<T, Page>(
    is_offered: bool,
    fetch: impl Fn(Option<PaginatedRequestParams>) -> Page,
) -> Result<Vec<T>, Error>
where
    Page: Future<Output = Result<(Vec<T>, Option<String>), ServiceError>>,
{
    if !is_offered {
        return Ok(Vec::new());
    }
    let page = |cursor| fetch(Some(PaginatedRequestParams::default().with_cursor(cursor)));
    let (mut entries, mut next) = match page(None).await {
        // Many servers declare resources, yet lack a list of templates.
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(Vec::new()),
        first => first?,
    };
    let mut cursors = HashSet::new();
    while let Some(cursor) = next {
        let is_progress = cursors.insert(cursor.clone()) && cursors.len() < MOST_PAGES;
        let Some((more, after)) = (if is_progress { page(Some(cursor)).await.ok() } else { None }) else {
            tracing::warn!("the MCP server's paging failed or did not end, so a list may be incomplete");
            break;
        };
        entries.extend(more);
        next = after;
    }
    Ok(entries)
}
