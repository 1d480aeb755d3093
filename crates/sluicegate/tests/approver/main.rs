//! The approver's tools: the verbs, the webhook, and what the console is served with.
#![allow(clippy::indexing_slicing, clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod console;
mod detail;
mod overview;
mod verbs;
mod webhook;

use serde_json::{Value, json};
use sluicegate_testkit::server::Server;

const POLICY: &str = r#"
mode: approve
block_patterns: {wipe: "rm -rf"}
tools:
  read_issue: {source_integrity: untrusted}
  send: {source_integrity: trusted, require_approval: true}
  deploy: {require_approval: true, accepts_secrets: true, max_allowed_confidentiality: private}
  reply: {source_integrity: trusted, require_approval: true, approver_may: [allow_for_run]}
  "ask_*": {require_approval: true}
"#;

async fn check(server: &Server, session: &str, call_id: &str, tool: &str, arguments: &Value) -> Value {
    let call = json!({"session_id": session, "call_id": call_id, "tool": tool, "arguments": arguments});
    server.agent.post("/check-call", &call).await.expect("the call is judged")
}

/// The id of the approval that a call opens.
async fn ask(server: &Server, session: &str, call_id: &str, tool: &str, arguments: &Value) -> String {
    let reply = check(server, session, call_id, tool, arguments).await;
    reply.pointer("/approval/id").and_then(Value::as_str).expect("a person is asked").to_owned()
}
