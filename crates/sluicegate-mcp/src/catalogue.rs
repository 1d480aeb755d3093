//! What a server says about itself, less whatever no pin vouches for.

use rmcp::ServiceError;
use rmcp::model::{ErrorCode, Prompt, ResourceTemplate, Tool};
use rmcp::service::MergedList;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Error;
use crate::gate::{Gate, parse};
use crate::retrieval::{GET_PROMPT, READ_RESOURCE};
use crate::tools::{INSPECT, QUARANTINE};
use crate::upstream::Upstream;

pub(crate) const MOST_PAGES: usize = 1000;
/// A server's tool by one of these names would get what the model meant for the service, or the rule for a method.
const RESERVED_NAMES: [&str; 4] = [INSPECT, QUARANTINE, READ_RESOURCE, GET_PROMPT];
const INSTRUCTIONS: &str = "instructions";

/// The text that reaches the model as trusted. Each definition is pinned whole: name, title, schema, hints and all.
#[derive(Clone, Default)]
pub(crate) struct Definitions {
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub templates: Vec<ResourceTemplate>,
    /// How often the server had said that its tools changed, before these were asked for.
    pub tool_changes: u64,
}

impl Definitions {
    /// Asks the server for all its lists at once, so that the first sight of a server covers every kind.
    pub async fn fetch(upstream: &Upstream) -> Result<Self, Error> {
        let (peer, offers) = (&upstream.peer, &upstream.capabilities);
        let tool_changes = upstream.listener.tool_changes();
        let (mut tools, prompts, templates) = tokio::try_join!(
            list(offers.tools.is_some(), peer.list_all_tools_with_max_pages(MOST_PAGES)),
            list(offers.prompts.is_some(), peer.list_all_prompts_with_max_pages(MOST_PAGES)),
            list(offers.resources.is_some(), peer.list_all_resource_templates_with_max_pages(MOST_PAGES)),
        )?;
        tools.retain(|tool| !RESERVED_NAMES.contains(&&*tool.name));
        // A hidden or sealed result fits no output schema, and a strict client would throw it away.
        for tool in &mut tools {
            tool.output_schema = None;
        }
        Ok(Self { instructions: upstream.instructions.clone(), tools, prompts, templates, tool_changes })
    }

    /// Keeps the definitions for which `keep(pin name, definition)` holds.
    fn retain(&mut self, mut keep: impl FnMut(String, Value) -> bool) {
        fn value(definition: &impl Serialize) -> Value {
            json!(definition)
        }
        self.instructions.take_if(|text| !keep(INSTRUCTIONS.to_owned(), value(text)));
        self.tools.retain(|tool| keep(tool_pin(&tool.name), value(tool)));
        self.prompts.retain(|prompt| keep(format!("prompt:{}", prompt.name), value(prompt)));
        self.templates.retain(|template| keep(format!("template:{}", template.uri_template), value(template)));
    }
}

/// The server's definitions at one moment, and the service's verdict on them.
#[derive(Default)]
pub(crate) struct Catalogue {
    pub offered: Definitions,
    pub pinned: Definitions,
    pub withheld: Vec<String>,
}

impl Catalogue {
    pub async fn vet(gate: &Gate, mut offered: Definitions) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Reply {
            withheld: Vec<String>,
        }
        // Of two definitions with one name only the first is kept, so the second cannot ride on its pin.
        let mut by_name = Map::new();
        offered.retain(|name, definition| !by_name.contains_key(&name) && by_name.insert(name, definition).is_none());
        let request = json!({"server": gate.server.as_str(), "definitions": by_name});
        let Reply { withheld } = parse(gate.client.post("/pins/check", &request).await?)?;
        let mut pinned = offered.clone();
        pinned.retain(|name, _| !withheld.contains(&name));
        Ok(Self { offered, pinned, withheld })
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.pinned.tools.iter().find(|tool| tool.name == name)
    }

    pub fn withholds_tool(&self, name: &str) -> bool {
        self.withheld.contains(&tool_pin(name))
    }
}

fn tool_pin(name: &str) -> String {
    format!("tool:{name}")
}

/// A list that the server does not offer is empty. Many declare resources, yet lack a list of templates.
pub(crate) async fn list<T>(
    offered: bool,
    request: impl Future<Output = Result<MergedList<T>, ServiceError>>,
) -> Result<Vec<T>, Error> {
    if !offered {
        return Ok(Vec::new());
    }
    match request.await {
        Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Vec::new()),
        listed => Ok(listed?.items),
    }
}
