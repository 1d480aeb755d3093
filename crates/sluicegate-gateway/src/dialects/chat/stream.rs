//! Chat Completions' chunks.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{is_call, slot};
use crate::dialects::{Event, Frames, Reader, Slot, Writer, append, field, overlay, parse_reply, set, take, word};
use crate::fault::Fault;

/// Between the texts of two of the provider's replies, which the client gets as one.
pub(super) const BREAK: &str = "\n\n";

#[derive(Default)]
pub(super) struct ChunkReader {
    envelope: Value,
    /// The choice's own fields, such as `finish_reason`.
    choice: Value,
    message: Value,
    calls: BTreeMap<u64, Value>,
}

/// Adds a delta to a message or a call. Texts and lists grow, and any other field is given whole.
fn merge(so_far: &mut Value, delta: Value) {
    let Value::Object(delta) = delta else { return };
    for (key, value) in delta {
        let grows = slot(&key).is_some() || matches!(key.as_str(), "arguments" | "input");
        match (so_far.get_mut(&key), value) {
            (_, Value::Null) => {}
            (_, Value::String(text)) if grows => append(so_far, &key, &text),
            (Some(_), Value::String(text)) if text.is_empty() => {}
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (Some(inner @ Value::Object(_)), more @ Value::Object(_)) => merge(inner, more),
            (_, value) => set(so_far, &key, value),
        }
    }
}

impl ChunkReader {
    fn read_choice(&mut self, mut choice: Value, events: &mut Vec<Event>) -> Result<(), Fault> {
        let mut delta = take(&mut choice, "delta");
        overlay(&mut self.choice, &choice);
        for mut call in take(&mut delta, "tool_calls").as_array_mut().map(std::mem::take).unwrap_or_default() {
            // Some providers give each call whole, with no index.
            let index = take(&mut call, "index").as_u64().unwrap_or(self.calls.len() as u64);
            take(&mut call, "role");
            merge(self.calls.entry(index).or_insert_with(|| json!({})), call);
        }
        for (key, value) in delta.as_object().into_iter().flatten() {
            match (slot(key), value) {
                (Some(slot), Value::String(text)) => events.push(Event::Text(slot, text.clone())),
                (None, _) | (_, Value::Null) => {}
                _ => return Err(Fault::unreadable()),
            }
        }
        merge(&mut self.message, delta);
        Ok(())
    }
}

impl Reader for ChunkReader {
    fn read(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), Fault> {
        if data.trim() == "[DONE]" {
            self.close(events);
            return Ok(());
        }
        let mut chunk = parse_reply(data)?;
        let choices = take(&mut chunk, "choices");
        if self.envelope.is_null() {
            (self.envelope, self.choice, self.message) = (json!({}), json!({}), json!({"role": "assistant"}));
            events.extend([Event::Start(chunk.clone()), Event::Open(self.message.clone())]);
        }
        overlay(&mut self.envelope, &chunk);
        match choices {
            Value::Array(choices) => choices.into_iter().try_for_each(|choice| self.read_choice(choice, events)),
            _ => Ok(()),
        }
    }

    fn close(&mut self, events: &mut Vec<Event>) {
        if word(&self.choice, "finish_reason").is_empty() {
            return;
        }
        let Self { mut envelope, choice, message, calls } = std::mem::take(self);
        set(&mut envelope, "choices", json!([choice]));
        events.extend([message].into_iter().chain(calls.into_values()).map(Event::Close));
        events.push(Event::End(envelope));
    }
}

#[derive(Default)]
pub(super) struct ChunkWriter {
    envelope: Value,
    calls: usize,
    /// The texts that earlier blocks began, and that this block has not yet added to.
    unbroken: Vec<Slot>,
    begun: Vec<Slot>,
}

impl ChunkWriter {
    fn delta(&self, delta: &Value, out: &mut Frames) {
        let mut chunk = self.envelope.clone();
        set(&mut chunk, "choices", json!([{"index": 0, "delta": delta, "finish_reason": null}]));
        out.data(chunk);
    }
}

impl Writer for ChunkWriter {
    fn start(&mut self, envelope: &Value, out: &mut Frames) {
        self.envelope = envelope.clone();
        take(&mut self.envelope, "usage");
        set(&mut self.envelope, "object", "chat.completion.chunk");
        self.delta(&json!({"role": "assistant", "content": ""}), out);
    }

    fn open(&mut self, _: &Value, _: &mut Frames) {
        self.unbroken.clone_from(&self.begun);
    }

    fn text(&mut self, slot: Slot, text: &str, out: &mut Frames) {
        let lead = if self.unbroken.contains(&slot) { BREAK } else { "" };
        self.unbroken.retain(|other| *other != slot);
        if !self.begun.contains(&slot) {
            self.begun.push(slot);
        }
        self.delta(&json!({slot.name: format!("{lead}{text}")}), out);
    }

    fn close(&mut self, block: &Value, out: &mut Frames) {
        let mut block = block.clone();
        if is_call(&block) {
            set(&mut block, "index", self.calls);
            self.calls += 1;
            return self.delta(&json!({"tool_calls": [block]}), out);
        }
        let Value::Object(others) = &mut block else { return };
        others.retain(|key, value| key != "role" && slot(key).is_none() && !value.is_null());
        if !others.is_empty() {
            self.delta(&block, out);
        }
    }

    fn finish(&mut self, mut reply: Value, out: &mut Frames) {
        let usage = take(&mut reply, "usage");
        set(&mut reply, "object", "chat.completion.chunk");
        set(&mut reply, "id", field(&self.envelope, "id").clone());
        if let Some(choice) = reply.pointer_mut("/choices/0") {
            take(choice, "message");
            set(choice, "delta", json!({}));
        }
        out.data(&reply);
        if !usage.is_null() {
            set(&mut reply, "choices", json!([]));
            set(&mut reply, "usage", usage);
            out.data(reply);
        }
        out.data("[DONE]");
    }

    fn fail(&mut self, error: Value, out: &mut Frames) {
        out.data(error);
    }
}
