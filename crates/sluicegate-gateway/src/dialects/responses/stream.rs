//! Responses' events.

use axum::http::StatusCode;
use serde_json::{Value, json};

use super::{classify, slot, text_key};
use crate::dialects::{Block, Event, Frames, Reader, Slot, Writer, field, overlay, parse_reply, set, take, word};
use crate::fault::Fault;

/// The names in the events about one kind of text.
struct Names {
    /// The item's list of parts.
    list: &'static str,
    index: &'static str,
    part_event: &'static str,
    text_event: &'static str,
}

fn names(slot: Slot) -> Names {
    match slot.name {
        "summary_text" => Names {
            list: "summary",
            index: "summary_index",
            part_event: "reasoning_summary_part",
            text_event: "reasoning_summary_text",
        },
        text_event => Names { list: "content", index: "content_index", part_event: "content_part", text_event },
    }
}

#[derive(Default)]
pub(super) struct EventReader {
    closed: usize,
}

impl Reader for EventReader {
    fn read(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), Fault> {
        let mut event = parse_reply(data)?;
        let (kind, mut envelope) = (take(&mut event, "type"), take(&mut event, "response"));
        let (item, output) = (take(&mut event, "item"), take(&mut envelope, "output"));
        match kind.as_str().unwrap_or_default().trim_start_matches("response.") {
            "created" => events.push(Event::Start(envelope)),
            "output_item.added" if classify(word(&item, "type")) == Block::Text => events.push(Event::Open(item)),
            "output_item.done" => {
                self.closed += 1;
                events.push(Event::Close(item));
            }
            "completed" | "incomplete" => {
                // Some providers give an item only here.
                events.extend(output.as_array().into_iter().flatten().skip(self.closed).cloned().map(Event::Close));
                events.push(Event::End(envelope));
            }
            "failed" => return Err(Fault::reported(StatusCode::BAD_GATEWAY, field(&envelope, "error"))),
            "error" => return Err(Fault::reported(StatusCode::BAD_GATEWAY, &event)),
            other => {
                let name = other.strip_suffix(".delta").unwrap_or_default().trim_start_matches("reasoning_");
                let Some(slot) = slot(if name == "text" { "reasoning_text" } else { name }, 0) else { return Ok(()) };
                let index = field(&event, names(slot).index).as_u64().and_then(|index| index.try_into().ok());
                events.push(Event::Text(Slot { index: index.unwrap_or(0), ..slot }, word(&event, "delta").to_owned()));
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct EventWriter {
    envelope: Value,
    sequence: u64,
    index: usize,
    item_id: Value,
    /// The part under way, and its text so far.
    part: Option<(Slot, String)>,
}

fn part(slot: Slot, text: &str) -> Value {
    let mut part = json!({"type": slot.name, text_key(slot): text});
    if slot.is_answer {
        overlay(&mut part, &json!({"annotations": [], "logprobs": []}));
    }
    part
}

impl EventWriter {
    fn send(&mut self, kind: &str, fields: &Value, out: &mut Frames) {
        let mut event = json!({"type": kind, "sequence_number": self.sequence});
        for (key, value) in fields.as_object().into_iter().flatten() {
            set(&mut event, key, value.clone());
        }
        self.sequence += 1;
        out.event(&event);
    }

    fn send_about_item(&mut self, (name, stage): (&str, &str), mut fields: Value, out: &mut Frames) {
        overlay(&mut fields, &json!({"item_id": self.item_id, "output_index": self.index}));
        self.send(&format!("response.{name}.{stage}"), &fields, out);
    }

    fn send_text(&mut self, slot: Slot, (stage, key): (&str, &str), text: &str, out: &mut Frames) {
        let mut fields = json!({names(slot).index: slot.index, key: text});
        if slot.is_answer {
            set(&mut fields, "logprobs", json!([]));
        }
        self.send_about_item((names(slot).text_event, stage), fields, out);
    }

    /// `item` is the whole item, if it is known by now, since its part may have citations.
    fn close_part(&mut self, item: &Value, out: &mut Frames) {
        let Some((slot, text)) = self.part.take() else { return };
        let names = names(slot);
        let part = field(item, names.list).get(slot.index).cloned().unwrap_or_else(|| part(slot, &text));
        for (index, annotation) in field(&part, "annotations").as_array().into_iter().flatten().enumerate() {
            let fields = json!({names.index: slot.index, "annotation_index": index, "annotation": annotation});
            self.send_about_item(("output_text.annotation", "added"), fields, out);
        }
        self.send_text(slot, ("done", text_key(slot)), &text, out);
        self.send_about_item((names.part_event, "done"), json!({names.index: slot.index, "part": part}), out);
    }
}

/// The field of a call that streams, and the name of its events.
fn streamed_arguments(item: &Value) -> Option<(&'static str, &'static str)> {
    match word(item, "type") {
        "function_call" => Some(("arguments", "function_call_arguments")),
        "custom_tool_call" => Some(("input", "custom_tool_call_input")),
        _ => None,
    }
}

impl Writer for EventWriter {
    fn start(&mut self, envelope: &Value, out: &mut Frames) {
        self.envelope = envelope.clone();
        set(&mut self.envelope, "output", json!([]));
        set(&mut self.envelope, "status", "in_progress");
        let fields = json!({"response": self.envelope});
        self.send("response.created", &fields, out);
        self.send("response.in_progress", &fields, out);
    }

    fn open(&mut self, block: &Value, out: &mut Frames) {
        let mut item = block.clone();
        let arguments = streamed_arguments(block).map(|(key, _)| (key, json!("")));
        let emptied = [("content", json!([])), ("summary", json!([])), ("status", json!("in_progress"))];
        for (key, empty) in emptied.into_iter().chain(arguments).filter(|(key, _)| !field(block, key).is_null()) {
            set(&mut item, key, empty);
        }
        self.item_id = field(block, "id").clone();
        self.send("response.output_item.added", &json!({"output_index": self.index, "item": item}), out);
    }

    fn text(&mut self, slot: Slot, text: &str, out: &mut Frames) {
        match &mut self.part {
            Some((open, so_far)) if *open == slot => so_far.push_str(text),
            _ => {
                self.close_part(&Value::Null, out);
                self.part = Some((slot, text.to_owned()));
                let fields = json!({names(slot).index: slot.index, "part": part(slot, "")});
                self.send_about_item((names(slot).part_event, "added"), fields, out);
            }
        }
        self.send_text(slot, ("delta", "delta"), text, out);
    }

    fn close(&mut self, block: &Value, out: &mut Frames) {
        self.close_part(block, out);
        if let Some((key, name)) = streamed_arguments(block) {
            self.send_about_item((name, "delta"), json!({"delta": field(block, key)}), out);
            self.send_about_item((name, "done"), json!({key: field(block, key), "name": field(block, "name")}), out);
        }
        self.send("response.output_item.done", &json!({"output_index": self.index, "item": block}), out);
        self.index += 1;
    }

    fn finish(&mut self, reply: Value, out: &mut Frames) {
        let kind = if word(&reply, "status") == "incomplete" { "response.incomplete" } else { "response.completed" };
        self.send(kind, &json!({"response": reply}), out);
    }

    /// The SDKs raise an `error` event that has an `error` object, and other clients wait for `response.failed`.
    fn fail(&mut self, error: Value, out: &mut Frames) {
        let error = field(&error, "error");
        let code = [word(error, "code"), word(error, "type")].into_iter().find(|code| !code.is_empty());
        let brief = json!({"code": code.unwrap_or("server_error"), "message": word(error, "message")});
        let mut event = json!({"param": null, "error": error});
        overlay(&mut event, &brief);
        self.send("error", &event, out);
        overlay(&mut self.envelope, &json!({"status": "failed", "error": brief}));
        self.send("response.failed", &json!({"response": self.envelope}), out);
    }
}
