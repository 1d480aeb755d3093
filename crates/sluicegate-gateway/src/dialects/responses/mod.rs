//! OpenAI's Responses. Its pieces and its blocks are both items.

mod stream;

use serde_json::{Value, json};
use sluicegate_api::ModelTool;

use super::{
    Address, Block, Call, Content, Dialect, End, Fragment, Kind, Piece, Prompt, Reader, Request, Role, Slot, Tool,
    Writer, custom_input, field, parse_arguments, result_content, set, take, word,
};
use crate::fault::Fault;
use crate::raw::{self, Body, List, Object};

const MEDIA: &[&str] = &["input_image", "input_file"];
const PARTS: &[&str] = &["input_text", "output_text", "text", "input_image", "input_file", "input_audio"];
const CLIENT_TOOLS: [&str; 3] = ["function", "custom", "apply_patch"];
/// The namespace of a tool that has none.
const DEFAULT_NAMESPACE: &str = "functions";

pub(crate) struct Responses;

fn classify(kind: &str) -> Block {
    match kind {
        "message" | "reasoning" => Block::Text,
        "function_call" | "custom_tool_call" | "apply_patch_call" => Block::Call,
        "web_search_call"
        | "file_search_call"
        | "code_interpreter_call"
        | "image_generation_call"
        | "mcp_call"
        | "mcp_list_tools"
        | "mcp_approval_request"
        | "compaction" => Block::Hosted,
        _ => Block::Unknown,
    }
}

/// The slot of a part of a message or of reasoning, by the part's type.
fn slot(kind: &str, index: usize) -> Option<Slot> {
    let name = ["output_text", "refusal", "summary_text", "reasoning_text"].into_iter().find(|name| *name == kind)?;
    Some(Slot { name, index, is_answer: name == "output_text" })
}

fn text_key(slot: Slot) -> &'static str {
    if slot.name == "refusal" { "refusal" } else { "text" }
}

/// Notes each tool among these, and among those in their namespaces, that the provider runs.
fn find_hosted(tools: &[Object<'_>], found: &mut Vec<Tool>) -> Result<(), Fault> {
    for tool in tools {
        let inner = if tool.word("type") == "namespace" { tool.objects("tools")? } else { vec![tool.clone()] };
        found.extend(inner.iter().map(read_tool).filter(|tool| tool.is_hosted));
    }
    Ok(())
}

fn read_tool(tool: &Object<'_>) -> Tool {
    let kind = tool.word("type");
    let is_hosted = !CLIENT_TOOLS.contains(&&*kind);
    let name = match tool.text("server_label") {
        Some(server) if is_hosted => format!("{kind}:{server}"),
        _ => tool.text("name").filter(|_| !is_hosted).unwrap_or(kind).into(),
    };
    Tool { name, is_hosted, definition: None }
}

fn read_item<'a>(index: usize, item: &Object<'a>) -> Result<Piece<'a>, Fault> {
    let (object, id, item_type) = (item.clone(), item.word("id"), item.word("type"));
    let (kind, role) = match (&*item_type, &*item.word("role")) {
        ("" | "message", "system") => return Piece::prompt(Kind::System, index, object, PARTS),
        ("" | "message", "developer") => return Piece::prompt(Kind::Developer, index, object, PARTS),
        ("" | "message", "user") => return Piece::prompt(Kind::User, index, object, PARTS),
        ("" | "message", "assistant") => (Kind::Answer { id, texts: Piece::answer_texts(item)? }, Role::Assistant),
        ("" | "item_reference", "") => (Kind::Reference { id }, Role::Assistant),
        ("function_call_output" | "custom_tool_call_output" | "apply_patch_call_output", _) => {
            return Piece::result(index, object, ("call_id", "output"), PARTS);
        }
        // Definitions of tools pass as they do in `tools`.
        ("additional_tools", "system" | "developer") => {
            let content = Content::Parts("content", Vec::new());
            return Ok(Piece { kind: Kind::Developer, role: Role::User, message: index, object, content });
        }
        (other, _) => match classify(other) {
            Block::Call => (Kind::Call { id: item.word("call_id") }, Role::Assistant),
            Block::Text | Block::Hosted => (Kind::Aside { id, text: "".into() }, Role::Assistant),
            Block::Unknown => (Kind::Unknown, Role::User),
        },
    };
    Ok(Piece::whole(kind, role, index, object))
}

impl Dialect for Responses {
    fn name(&self) -> &'static str {
        "responses"
    }

    fn history_key(&self) -> &'static str {
        "input"
    }

    fn read_request<'a>(&self, body: &'a Body<'a>) -> Result<Request<'a>, Fault> {
        let fields = &body.fields;
        if fields.is_true("background") {
            return Err(Fault::unsupported("background"));
        }
        if fields.get("conversation").is_some() {
            return Err(Fault::unsupported("conversation"));
        }
        let format = fields.object("text").and_then(|text| text.object("format")).unwrap_or_default();
        let mut request = Request {
            previous: fields.text("previous_response_id"),
            uses_provider_history: fields.get("prompt").is_some(),
            is_structured: format.word("type").starts_with("json"),
            ..Request::default()
        };
        if let Some(instructions) = fields.get("instructions") {
            if !raw::is_string(instructions) {
                return Err(Fault::invalid("instructions: must be a string"));
            }
            let piece = Piece::prompt(Kind::System, usize::MAX, Object::of([("content", instructions)]), PARTS)?;
            request.pieces.push(Piece { role: Role::Preamble, ..piece });
        }
        match &body.history {
            Some(List::Text(text)) => {
                request.pieces.push(read_item(0, &Object::of([("role", r#""user""#), ("content", text)]))?);
            }
            Some(List::Items(items)) => {
                for (index, item) in items.iter().enumerate() {
                    request.pieces.push(read_item(index, item)?);
                    if matches!(&*item.word("type"), "additional_tools" | "tool_search_output") {
                        find_hosted(&item.objects("tools")?, &mut request.tools)?;
                        request.adds_tools = true;
                    }
                }
            }
            None => {}
        }
        for tool in fields.objects("tools")? {
            let mut read = Tool { definition: Some(tool.to_json()), ..read_tool(&tool) };
            if tool.word("type") == "namespace" {
                read.is_hosted = false;
                find_hosted(&[tool], &mut request.tools)?;
            }
            request.tools.push(read);
        }
        Ok(request)
    }

    fn write_request(&self, body: &Body<'_>, prompt: &Prompt<'_>) -> String {
        let (preamble, items): (Vec<&Fragment>, Vec<_>) =
            prompt.fragments.iter().partition(|fragment| fragment.role == Role::Preamble);
        let own = preamble.first().and_then(|fragment| Object::parse(&fragment.json)?.get("content"));
        let (instructions, input) = (prompt.instruct(own), raw::list(items.iter().map(|item| &item.json)));
        let previous = prompt.previous.map(raw::quote);
        let mut fields = body.fields.clone().with("input", &input).with_some("instructions", instructions.as_deref());
        if let Some(previous) = &previous {
            fields = fields.with("previous_response_id", previous);
        }
        prompt.offer_tools(fields).to_json()
    }

    fn define_tool(&self, tool: &ModelTool) -> Value {
        let ModelTool { name, description, parameters } = tool;
        json!({"type": "function", "name": name, "description": description, "parameters": parameters, "strict": false})
    }

    fn text_part(&self) -> &'static str {
        "input_text"
    }

    fn fragments(&self, blocks: &[Value]) -> Vec<Fragment> {
        blocks.iter().map(|item| Fragment::new(Role::Assistant, item)).collect()
    }

    fn result(&self, call: &Address, content: &Value, _: bool) -> Fragment {
        let mut result =
            json!({"type": call.result_type, "call_id": call.id, "output": result_content(content, MEDIA)});
        if call.result_type == "apply_patch_call_output" {
            set(&mut result, "status", "failed");
        }
        Fragment::new(Role::User, &result)
    }

    fn split_reply(&self, mut reply: Value) -> Result<(Value, Vec<Value>), Fault> {
        let Value::Array(items) = take(&mut reply, "output") else { return Err(Fault::unreadable()) };
        Ok((reply, items))
    }

    fn is_cut_short(&self, envelope: &Value) -> bool {
        !matches!(word(envelope, "status"), "" | "completed")
    }

    fn fit_envelope(&self, envelope: &mut Value, body: &Body<'_>, reply_id: &str) {
        set(envelope, "id", format!("resp_{reply_id}"));
        // Some providers repeat the answer here.
        take(envelope, "output_text");
        for (key, absent) in [("instructions", "null"), ("previous_response_id", "null"), ("tools", "[]")] {
            if envelope.get(key).is_some() {
                set(envelope, key, raw::value(body.fields.get(key).unwrap_or(absent)));
            }
        }
    }

    fn join_reply(&self, mut envelope: Value, blocks: &[Value], _: End) -> Value {
        set(&mut envelope, "output", blocks);
        envelope
    }

    fn classify(&self, block: &Value) -> Block {
        classify(word(block, "type"))
    }

    fn texts<'b>(&self, block: &'b mut Value) -> Vec<(Slot, &'b mut String)> {
        let lists = block
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(key, _)| matches!(key.as_str(), "summary" | "content"));
        let parts = lists.filter_map(|(_, parts)| parts.as_array_mut()).flat_map(|parts| parts.iter_mut().enumerate());
        let text = |(index, part): (usize, &'b mut Value)| {
            let slot = slot(word(part, "type"), index)?;
            if let Value::String(text) = part.get_mut(text_key(slot))? { Some((slot, text)) } else { None }
        };
        parts.filter_map(text).collect()
    }

    fn text_block(&self, text: &str) -> Value {
        let part = json!({"type": "output_text", "text": text, "annotations": []});
        json!({"type": "message", "role": "assistant", "status": "completed", "content": [part]})
    }

    fn fit_block(&self, block: &mut Value, id: &str) {
        let prefix = word(block, "id").split_once('_').map_or("msg", |(prefix, _)| prefix);
        set(block, "id", format!("{prefix}_{id}"));
        for key in ["summary", "content"] {
            let Some(Value::Array(parts)) = block.get_mut(key) else { continue };
            parts.retain(|part| slot(word(part, "type"), 0).is_some());
            // They spell out the text as the model wrote it.
            for logprobs in parts.iter_mut().filter_map(|part| part.get_mut("logprobs")) {
                *logprobs = json!([]);
            }
        }
    }

    fn read_call(&self, block: &Value) -> Option<Call> {
        let (name, arguments) = match word(block, "type") {
            "function_call" => (word(block, "name"), parse_arguments(block.get("arguments")?.as_str()?)?),
            "custom_tool_call" => (word(block, "name"), json!({"input": block.get("input")?.as_str()?})),
            _ => ("apply_patch", block.get("operation").filter(|operation| operation.is_object())?.clone()),
        };
        let tool = match word(block, "namespace") {
            "" | DEFAULT_NAMESPACE => name.to_owned(),
            namespace => format!("{namespace}/{name}"),
        };
        let result_type = format!("{}_output", word(block, "type")).into();
        Some(Call { address: Address { id: word(block, "call_id").to_owned(), result_type }, tool, arguments })
    }

    fn release(&self, block: &Value, id: &str, arguments: Value) -> Value {
        let mut block = block.clone();
        set(&mut block, "call_id", id);
        match field(&block, "type").as_str() {
            Some("function_call") => set(&mut block, "arguments", arguments.to_string()),
            Some("custom_tool_call") => set(&mut block, "input", custom_input(&arguments)),
            _ => set(&mut block, "operation", arguments),
        }
        block
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::new(stream::EventReader::default())
    }

    fn writer(&self) -> Box<dyn Writer> {
        Box::<stream::EventWriter>::default()
    }
}
