//! A stand-in for an OpenAI-compatible endpoint, which plays a script and records what it is sent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use sluicegate_testkit::server;
use sluicegate_testkit::server::Setup;
use tokio::net::TcpListener;

pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
    pub api_key: Option<String>,
    pub body: Value,
}

#[derive(Clone, Default)]
pub struct Provider {
    url: String,
    /// Once it runs out, requests stall.
    script: Arc<Mutex<VecDeque<Response>>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Provider {
    /// It stops with the test's runtime.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = Self { url: format!("http://{}/v1/", listener.local_addr().unwrap()), ..Self::default() };
        tokio::spawn(axum::serve(listener, Router::new().fallback(play).with_state(provider.clone())).into_future());
        provider
    }

    /// A server that has this as its quarantine model.
    pub fn behind(&self, policy: &str) -> Setup {
        server!(policy).args(["--quarantine-url", &self.url, "--quarantine-model", "small"])
    }

    pub fn will(&self, responses: impl IntoIterator<Item = Response>) {
        self.script.lock().unwrap().extend(responses);
    }

    /// Those since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

async fn play(State(provider): State<Provider>, uri: Uri, headers: HeaderMap, Json(body): Json<Value>) -> Response {
    let [authorization, api_key] =
        ["authorization", "api-key"].map(|name| headers.get(name).map(|value| value.to_str().unwrap().to_owned()));
    provider.requests.lock().unwrap().push(Request { path: uri.to_string(), authorization, api_key, body });
    let next = provider.script.lock().unwrap().pop_front();
    match next {
        Some(response) => response,
        None => std::future::pending().await,
    }
}

pub fn completion(message: Value, finish_reason: &str) -> Response {
    Json(json!({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})).into_response()
}

pub fn answer(text: &str) -> Response {
    completion(json!({"role": "assistant", "content": text, "refusal": null}), "stop")
}

pub fn failure(status: u16, code: &str, message: &str, retry_after: &str) -> Response {
    let body = Json(json!({"error": {"code": code, "message": message}}));
    (StatusCode::from_u16(status).unwrap(), [(header::RETRY_AFTER, retry_after)], body).into_response()
}
