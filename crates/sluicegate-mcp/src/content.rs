//! Between MCP's content blocks and the items that the service labels.
//!
//! A block goes out as one item and is rebuilt from the item that comes back. What is not in the item, such as `_meta`,
//! is left behind.

use rmcp::ErrorData;
use rmcp::model::{Annotations, CallToolResult, ContentBlock, MetaObject, ProtocolVersion, TextContent};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sluicegate_api::Admitted;
use sluicegate_api::event::Fate;

/// A text block is labelled as its text alone, so that a reference to it expands to the text. Any other, as its JSON.
pub(crate) fn block_content(block: &ContentBlock) -> Value {
    match block {
        ContentBlock::Text(block) => block.text.as_str().into(),
        other => without_meta(other),
    }
}

/// The block that the client gets in place of `original`.
pub(crate) fn labelled_block(original: &ContentBlock, item: &Admitted) -> ContentBlock {
    let ContentBlock::Text(original) = original else {
        return rebuilt(item).unwrap_or_else(|| ContentBlock::text(as_text(&item.content)));
    };
    let mut block = TextContent::new(as_text(&item.content));
    // `audience` and `priority` cannot carry a message. `lastModified` is free text, so it is left out.
    block.annotations = original.annotations.as_ref().filter(|_| item.fate == Fate::Shown).map(|given| {
        let mut kept = Annotations::default();
        (kept.audience, kept.priority) = (given.audience.clone(), given.priority);
        kept
    });
    ContentBlock::Text(block)
}

/// Stored content as the model should see it. An image comes back as an image.
pub(crate) fn revealed_block(content: &Value) -> ContentBlock {
    match parse(content) {
        Some(block @ (ContentBlock::Image(_) | ContentBlock::Audio(_))) => block,
        _ => ContentBlock::text(as_text(content)),
    }
}

/// The server was spoken to in the newest revision that it knows, so it may have used blocks that the client lacks.
pub(crate) fn fit_revision(block: &mut ContentBlock, revision: Option<&ProtocolVersion>) {
    let before = |introduced| revision.is_some_and(|revision| *revision < introduced);
    match block {
        ContentBlock::ResourceLink(_) if before(ProtocolVersion::V_2025_06_18) => {
            *block = ContentBlock::text(json!(block).to_string());
        }
        ContentBlock::Audio(_) if before(ProtocolVersion::V_2025_03_26) => {
            *block = ContentBlock::text("[Audio, which this client's revision of MCP cannot carry]");
        }
        _ => {}
    }
}

/// A result's blocks, then its `structuredContent`.
pub(crate) fn result_contents(result: &CallToolResult) -> Vec<Value> {
    result.content.iter().map(block_content).chain(result.structured_content.clone()).collect()
}

/// The result that the client gets, from the labelled [`result_contents`] of `original`.
pub(crate) fn labelled_result(original: &CallToolResult, items: &[Admitted]) -> CallToolResult {
    let mut blocks: Vec<_> =
        original.content.iter().zip(items).map(|(block, item)| labelled_block(block, item)).collect();
    let mut structured_content = None;
    if let (Some(sent), Some(item)) = (&original.structured_content, items.get(original.content.len())) {
        let repeated_in_text = original.content.iter().any(|block| repeats(block, sent));
        structured_content = is_readable(item).then(|| item.content.clone());
        // Many clients show the model only the blocks. With field labels the structure is readable while the text that
        // repeats it is hidden; and a hidden structure that no text repeats needs its reference shown.
        let text_is_hidden = items.first().is_some_and(|first| !is_readable(first));
        let needs_a_block = if is_readable(item) { text_is_hidden } else { !repeated_in_text };
        if needs_a_block {
            blocks.push(ContentBlock::text(as_text(&item.content)));
        }
    }
    let mut result = CallToolResult::success(blocks);
    result.structured_content = structured_content;
    result.is_error = original.is_error;
    result
}

/// Whether a block holds the same as a structure: its JSON, or the one value that it wraps.
fn repeats(block: &ContentBlock, structure: &Value) -> bool {
    let Some(TextContent { text, .. }) = block.as_text() else { return false };
    let wrapped = structure.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let parsed = serde_json::from_str::<Value>(text).ok();
    [Some(structure), wrapped].into_iter().flatten().any(|value| value == text || Some(value) == parsed.as_ref())
}

/// All that a protocol error says.
pub(crate) fn error_text(error: &ErrorData) -> String {
    match &error.data {
        Some(data) => format!("{}\n{}", error.message, as_text(data)),
        None => error.message.to_string(),
    }
}

pub(crate) fn tool_error(message: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(message)])
}

/// The label that a server gives its own result. The service decides what it counts for.
pub(crate) fn ifc(meta: Option<&MetaObject>) -> Option<&Value> {
    meta?.get("ifc")
}

pub(crate) fn without_meta(part: &impl Serialize) -> Value {
    let mut value = json!(part);
    for holder in ["", "/resource"] {
        if let Some(Value::Object(fields)) = value.pointer_mut(holder) {
            fields.shift_remove("_meta");
        }
    }
    value
}

/// What was sent as JSON, read back from its labelled item. `None` if it was hidden or dropped.
pub(crate) fn rebuilt<T: DeserializeOwned>(item: &Admitted) -> Option<T> {
    is_readable(item).then(|| parse(&item.content)).flatten()
}

fn is_readable(item: &Admitted) -> bool {
    matches!(item.fate, Fate::Shown | Fate::PartlyShown)
}

/// By way of text, since the SDK's untagged types cannot take an exact number from a `Value`.
fn parse<T: DeserializeOwned>(content: &Value) -> Option<T> {
    serde_json::from_str(&content.to_string()).ok()
}

pub(crate) fn as_text(content: &Value) -> String {
    sluicegate_api::json::text(content).into_owned()
}
