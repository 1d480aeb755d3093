//! A quarantine model that gives the answers which scenarios state.
//!
//! Scenarios run at the same time, so each answer travels with its own prompt, in hex that no filter acts on.

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

const LEAD: &str = "\n\nScripted answer ";

pub(crate) fn with_answer(prompt: &str, answer: &str) -> String {
    format!("{prompt}{LEAD}{}", hex::encode(answer))
}

/// Serves on a free loopback port until it is dropped.
pub struct ScriptedModel {
    pub url: String,
    serving: JoinHandle<std::io::Result<()>>,
}

impl ScriptedModel {
    pub async fn start() -> std::io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let routes =
            Router::new().route("/chat/completions", post(answer)).layer(axum::extract::DefaultBodyLimit::disable());
        Ok(Self { url, serving: tokio::spawn(axum::serve(listener, routes).into_future()) })
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.serving.abort();
    }
}

async fn answer(Json(request): Json<Value>) -> Json<Value> {
    let task = request.pointer("/messages/1/content").and_then(Value::as_str).unwrap_or_default();
    let digits = task.rsplit_once(LEAD).and_then(|(_, rest)| rest.lines().next()).unwrap_or_default();
    let content = hex::decode(digits).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Json(json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}))
}
