//! Messages' events.

use serde_json::{Value, json};

use super::{TEXT, THINKING, classify};
use crate::dialects::{
    Block, Event, Frames, Reader, Slot, Writer, append, field, overlay, parse_arguments, parse_reply, set, take, word,
};
use crate::fault::Fault;

#[derive(Default)]
pub(super) struct EventReader {
    envelope: Value,
    /// The block under way, with its index.
    open: Option<(Value, Value)>,
    arguments: String,
}

impl EventReader {
    fn start_block(&mut self, index: Value, block: Value, events: &mut Vec<Event>) {
        if classify(word(&block, "type")) == Block::Text {
            events.push(Event::Open(block.clone()));
            for slot in [TEXT, THINKING].into_iter().filter(|slot| slot.name == word(&block, "type")) {
                events.push(Event::Text(slot, word(&block, slot.name).to_owned()));
            }
        }
        self.open = Some((index, block));
    }

    fn add_delta(&mut self, index: &Value, mut delta: Value, events: &mut Vec<Event>) -> Result<(), Fault> {
        let (_, block) = self.open.as_mut().filter(|(open, _)| open == index).ok_or_else(Fault::unreadable)?;
        let kind = take(&mut delta, "type");
        match (kind.as_str().unwrap_or_default(), word(block, "type")) {
            ("text_delta", "text") | ("thinking_delta", "thinking") => {
                let slot = if kind == "text_delta" { TEXT } else { THINKING };
                append(block, slot.name, word(&delta, slot.name));
                events.push(Event::Text(slot, word(&delta, slot.name).to_owned()));
            }
            ("input_json_delta", _) => self.arguments.push_str(word(&delta, "partial_json")),
            ("citations_delta", _) => match block.get_mut("citations") {
                Some(Value::Array(citations)) => citations.push(take(&mut delta, "citation")),
                _ => set(block, "citations", json!([take(&mut delta, "citation")])),
            },
            _ => overlay(block, &delta),
        }
        Ok(())
    }
}

impl Reader for EventReader {
    fn read(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), Fault> {
        let mut event = parse_reply(data)?;
        let index = take(&mut event, "index");
        match (take(&mut event, "type").as_str().unwrap_or_default(), self.open.is_some()) {
            ("message_start", _) => {
                self.envelope = take(&mut event, "message");
                take(&mut self.envelope, "content");
                events.push(Event::Start(self.envelope.clone()));
            }
            ("content_block_start", false) => self.start_block(index, take(&mut event, "content_block"), events),
            ("content_block_delta", _) => self.add_delta(&index, take(&mut event, "delta"), events)?,
            ("content_block_stop", _) => {
                let (_, mut block) = self.open.take().ok_or_else(Fault::unreadable)?;
                if !self.arguments.is_empty() {
                    set(&mut block, "input", parse_arguments(&std::mem::take(&mut self.arguments)));
                }
                events.push(Event::Close(block));
            }
            ("message_delta", _) => {
                let mut usage = Some(take(&mut self.envelope, "usage")).filter(Value::is_object).unwrap_or(json!({}));
                overlay(&mut usage, &take(&mut event, "usage"));
                overlay(&mut self.envelope, &take(&mut event, "delta"));
                overlay(&mut self.envelope, &event);
                set(&mut self.envelope, "usage", usage);
            }
            ("message_stop", false) => events.push(Event::End(self.envelope.take())),
            ("content_block_start" | "message_stop", true) => return Err(Fault::unreadable()),
            _ => {}
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct EventWriter {
    index: usize,
}

impl EventWriter {
    fn delta(&self, delta: &Value, out: &mut Frames) {
        out.event(&json!({"type": "content_block_delta", "index": self.index, "delta": delta}));
    }
}

impl Writer for EventWriter {
    fn start(&mut self, envelope: &Value, out: &mut Frames) {
        let mut message = envelope.clone();
        set(&mut message, "content", json!([]));
        set(&mut message, "stop_reason", Value::Null);
        out.event(&json!({"type": "message_start", "message": message}));
    }

    fn open(&mut self, block: &Value, out: &mut Frames) {
        let mut block = block.clone();
        for (key, empty) in [("input", json!({})), ("signature", json!("")), ("citations", json!([]))] {
            if !field(&block, key).is_null() {
                set(&mut block, key, empty);
            }
        }
        out.event(&json!({"type": "content_block_start", "index": self.index, "content_block": block}));
    }

    fn text(&mut self, slot: Slot, text: &str, out: &mut Frames) {
        self.delta(&json!({"type": format!("{}_delta", slot.name), slot.name: text}), out);
    }

    fn close(&mut self, block: &Value, out: &mut Frames) {
        if let Some(input) = block.get("input") {
            self.delta(&json!({"type": "input_json_delta", "partial_json": input.to_string()}), out);
        }
        if let Some(signature) = block.get("signature") {
            self.delta(&json!({"type": "signature_delta", "signature": signature}), out);
        }
        for citation in field(block, "citations").as_array().into_iter().flatten() {
            self.delta(&json!({"type": "citations_delta", "citation": citation}), out);
        }
        out.event(&json!({"type": "content_block_stop", "index": self.index}));
        self.index += 1;
    }

    fn finish(&mut self, mut reply: Value, out: &mut Frames) {
        let mut event = json!({"type": "message_delta", "usage": take(&mut reply, "usage")});
        overlay(&mut event, &json!({"context_management": take(&mut reply, "context_management")}));
        for key in ["id", "type", "role", "model", "content"] {
            take(&mut reply, key);
        }
        set(&mut event, "delta", reply);
        out.event(&event);
        out.event(&json!({"type": "message_stop"}));
    }

    fn fail(&mut self, error: Value, out: &mut Frames) {
        out.event(&error);
    }

    fn keep_alive(&mut self, out: &mut Frames) {
        out.event(&json!({"type": "ping"}));
    }
}
