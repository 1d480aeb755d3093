//! A session to make requests in, and secrets that are built at run time.

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use sluicegate_client::{Client, Error};
use sluicegate_testkit::server::{Server, token};

pub const POLICY: &str = r"
mode: approve
max_tool_hops: 100000
block_patterns: {ledger_id: 'LEDGER-\d{6}'}
secret_patterns: {door_code: 'door=(?<secret>\S+)'}
tools:
  fetch: {accepts_untrusted: true, max_allowed_confidentiality: private}
  read_file: {source_integrity: trusted}
  read_notes: {source_integrity: trusted, confidentiality: private, accepts_untrusted: true}
  write_file: {source_integrity: trusted, accepts_secrets: true, accepts_untrusted: true, max_allowed_confidentiality: private}
  deploy: {source_integrity: trusted, accepts_secrets: true, require_approval: true}
  post: {source_integrity: trusted}
  export: {source_integrity: trusted, requires: [cap-export]}
";

pub struct Session {
    client: Client,
    pub id: String,
}

impl Session {
    pub async fn on(server: &Server) -> Self {
        Self { client: server.agent.clone(), id: server.session().await }
    }

    /// The same session, through another server or a restarted one.
    pub fn through(&self, server: &Server) -> Self {
        Self { client: server.agent.clone(), id: self.id.clone() }
    }

    pub async fn child(&self) -> Self {
        let created = self.client.post("/sessions", &json!({"parent": self.id})).await.unwrap();
        Self { client: self.client.clone(), id: created["id"].as_str().unwrap().to_owned() }
    }

    pub async fn try_post(&self, path: &str, mut body: Value) -> Result<Value, Error> {
        body["session_id"] = self.id.as_str().into();
        self.client.post(path, &body).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.try_post(path, body).await.unwrap()
    }

    pub async fn check(&self, tool: &str, arguments: Value) -> Value {
        self.post("/check-call", json!({"tool": tool, "arguments": arguments})).await
    }

    pub async fn open_call(&self, tool: &str) -> Value {
        let reply = self.check(tool, json!({})).await;
        assert_eq!(reply["decision"], "allow");
        reply["call_id"].clone()
    }

    /// What the model is shown when `tool` returns `content`.
    pub async fn result(&self, tool: &str, content: impl Into<Value>) -> Value {
        let request = json!({"call_id": self.open_call(tool).await, "items": [{"content": content.into()}]});
        self.post("/label", request).await["items"][0]["content"].clone()
    }

    /// What a tool that accepts secrets gets for `body`.
    pub async fn written(&self, body: &Value) -> Value {
        let reply = self.check("write_file", json!({"body": body})).await;
        assert_eq!(reply["decision"], "allow", "{reply}");
        self.post("/label", json!({"call_id": reply["call_id"], "items": []})).await;
        reply["arguments"]["body"].clone()
    }
}

pub fn violations(reply: &Value) -> Vec<&str> {
    reply["violations"].as_array().unwrap().iter().map(|violation| violation["type"].as_str().unwrap()).collect()
}

pub async fn metrics(server: &Server) -> String {
    let http = sluicegate_client::http_builder_for(&server.url.parse().unwrap()).build().unwrap();
    let response = http.get(format!("{}/metrics", server.url)).bearer_auth(token("auditor")).send().await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

/// Every secret that a test makes holds this.
pub const MARK: &str = "Canary7Q";

pub fn credential(length: usize) -> String {
    MARK.chars().cycle().take(length).collect()
}

pub fn api_token(number: usize) -> String {
    format!("ghp_{}{number:04}", credential(32))
}

pub fn database_url(password: &str) -> String {
    format!("postgres://app:{password}@db.internal/shop")
}

pub fn private_key(newline: &str) -> String {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} {} KEY-----", "PRIVATE"));
    [begin, credential(64), credential(24), end].join(newline)
}

/// Up to `most` of the pieces, at random, end to end.
pub fn jumble(random: &mut StdRng, pieces: &[impl AsRef<str>], most: usize) -> String {
    (0..random.random_range(0..=most)).map(|_| pieces[random.random_range(0..pieces.len())].as_ref()).collect()
}
