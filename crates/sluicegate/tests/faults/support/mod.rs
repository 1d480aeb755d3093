//! The means to cause faults, and to see what came of them.

pub mod crowd;
pub mod database;
pub mod ledger;
pub mod raw;
pub mod relay;

use serde_json::{Value, json};
use sluicegate_client::{Client, Error};
use sluicegate_testkit::server::{Server, eventually};

/// `send` is denied once `fetch` has been allowed, and `deploy` always needs a person.
pub const POLICY: &str = "
max_tool_hops: 1000000
tool_defaults: {source_integrity: trusted, accepts_untrusted: true, max_allowed_confidentiality: private}
tools:
  ping: {}
  fetch: {source_integrity: untrusted, confidentiality: private}
  send: {accepts_untrusted: false}
  deploy: {require_approval: true}
";

pub fn is_full_size() -> bool {
    std::env::var_os("SLUICEGATE_TEST_FULL").is_some_and(|value| !value.is_empty())
}

pub fn sized(quick: usize, full: usize) -> usize {
    if is_full_size() { full } else { quick }
}

/// So many servers on one store.
pub async fn replicas(first: Server, count: usize) -> Vec<Server> {
    let others = futures::future::join_all((1..count).map(|_| first.replica())).await;
    [first].into_iter().chain(others).collect()
}

/// A check whose call id is the tool's name.
pub fn call(session: &str, tool: &str) -> Value {
    json!({"session_id": session, "tool": tool, "call_id": tool})
}

pub async fn check(agent: &Client, session: &str, tool: &str) -> Result<Value, Error> {
    agent.post("/check-call", &call(session, tool)).await
}

/// The id of a new pending approval of `deploy`.
pub async fn pending_approval(server: &Server, session: &str) -> String {
    check(&server.agent, session, "deploy").await.unwrap()["approval"]["id"].as_str().unwrap().to_owned()
}

pub fn status(outcome: Result<Value, Error>) -> u16 {
    outcome.map_or_else(|error| error.status().unwrap_or_else(|| panic!("no reply: {error}")), |_| 200)
}

pub async fn readiness_becomes(server: &Server, wanted: u16) {
    eventually("readiness to change", async || (status(server.agent.get("/readyz").await) == wanted).then_some(()))
        .await;
}

/// The value of one series, or 0 if it has none yet.
pub async fn metric(server: &Server, series: &str) -> f64 {
    let text = raw::Connection::get(server, "/metrics").await.reply().await.1;
    text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or_default()
}
