//! One approval, as a person reads it.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use sluicegate_api::UntrustedPart;
use sluicegate_client::terminal_safe;
use sluicegate_labels::Label;

use super::arguments;

/// Statuses, types and channels are text, since a newer service may know more of them.
#[derive(Deserialize)]
pub struct Request {
    pub id: String,
    pub session_id: String,
    pub tool: String,
    pub status: String,
    call_id: String,
    expires_at: String,
    #[serde(skip)]
    arguments: Value,
    /// Absent, with the other details, once the session has ended.
    context: Option<Label>,
    #[serde(default)]
    untrusted_parts: Vec<UntrustedPart>,
    #[serde(default)]
    violations: Vec<Violation>,
}

#[derive(Deserialize)]
struct Violation {
    #[serde(rename = "type")]
    kind: String,
    message: String,
    caused_by: Vec<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    seq: u64,
    tool: Option<String>,
    channel: Option<String>,
}

impl Request {
    /// The arguments are moved, since deserializing a `Value` again can alter it.
    pub fn read(mut reply: Value) -> Option<Self> {
        let arguments = reply.get_mut("arguments").map(Value::take).unwrap_or_default();
        Some(Self { arguments, ..serde_json::from_value(reply).ok()? })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, text: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, session_id, tool, status, call_id, expires_at, .. } = self;
        let facts = [("Approval", id), ("Status", status), ("Expires", expires_at), ("Session", session_id)];
        for (name, value) in facts.into_iter().chain([("Call", call_id), ("Tool", tool)]) {
            writeln!(text, "{name:9}{}", terminal_safe(value))?;
        }
        let Some(context) = &self.context else {
            return writeln!(text, "\nThe session has ended, and its arguments are gone.");
        };
        writeln!(text, "Context  {context}\n\nWhy you are asked")?;
        for Violation { kind, message, caused_by } in &self.violations {
            writeln!(text, "  {}: {}", terminal_safe(kind), terminal_safe(message))?;
            for Cause { seq, tool, channel } in caused_by {
                let source = tool.as_deref().or(channel.as_deref()).unwrap_or_default();
                writeln!(text, "    caused by event {seq}, {}", terminal_safe(source))?;
            }
        }
        if !context.is_trusted() {
            writeln!(text, "  The model had read untrusted content, so an attacker may have chosen any argument.")?;
        }
        let legend = if self.untrusted_parts.is_empty() { "" } else { " (! marks what came from untrusted content)" };
        write!(text, "\nArguments{legend}\n{}", arguments::lay_out(&self.arguments, &self.untrusted_parts))
    }
}
