//! Tells one endpoint of each new approval, as the Standard Webhooks specification describes.
//!
//! A chat service's URL is itself a credential, so it reaches no log or error.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use ring::hmac;
use serde_json::json;
use sluicegate_api::event::{ApprovalChange, Body, Event};
use sluicegate_api::ids::ApprovalId;
use sluicegate_client::{base_url, http_builder_for, retry_after, root_cause, web_url};
use sluicegate_policy::Policy;
use sluicegate_store::{Receipt, Store};
use tokio::sync::Semaphore;
use url::Url;

use crate::service::now;

const MAX_QUEUED: usize = 1024;
const MAX_IN_FLIGHT: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub struct Webhook {
    http: reqwest::Client,
    url: Url,
    keys: Vec<hmac::Key>,
    /// The console's address, for links.
    console: String,
    queued: Arc<Semaphore>,
    in_flight: Semaphore,
    /// The endpoint answered 410.
    is_gone: AtomicBool,
}

impl Webhook {
    /// Each of several secrets, as during a rotation, without the prefix that only tells its kind.
    pub fn encoded_keys(secrets: &str) -> impl Iterator<Item = &str> {
        secrets.split_whitespace().map(|secret| secret.strip_prefix("whsec_").unwrap_or(secret))
    }

    pub fn new(url: &str, secrets: &str, public_url: &str) -> anyhow::Result<Self> {
        let url = web_url(url).context("--webhook-url must be an http or https URL")?;
        let public_url = base_url(public_url)
            .context("--public-url must look like https://gate.example.com, with no password, query or fragment")?;
        let keys = Self::encoded_keys(secrets).map(key).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
        Ok(Self {
            keys: keys.context(
                "the webhook's secret must be 24 to 64 bytes in base64, as from: echo whsec_$(openssl rand -base64 32)",
            )?,
            http: http_builder_for(&url).timeout(TIMEOUT).build()?,
            url,
            console: format!("{}/ui", public_url.as_str().trim_end_matches('/')),
            queued: Arc::new(Semaphore::new(MAX_QUEUED)),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
            is_gone: AtomicBool::new(false),
        })
    }

    /// Queues a message for each approval that these events open, to be sent if their commit succeeds. It never
    /// waits, so a client that leaves in the meantime loses no message.
    pub(crate) fn announce(self: &Arc<Self>, events: &[Event], commit: &Receipt, policy: &Policy, store: &Store) {
        for (id, message) in events.iter().filter_map(|event| self.message(event, policy)) {
            let Ok(place) = Arc::clone(&self.queued).try_acquire_owned() else {
                tracing::warn!(approval = %id, "the webhook's queue is full, so this approval is not announced");
                continue;
            };
            let (webhook, commit, store) = (Arc::clone(self), commit.clone(), store.clone());
            tokio::spawn(async move {
                if commit.written().await.is_ok() {
                    webhook.deliver(&id, &message, &store).await;
                }
                drop(place);
            });
        }
    }

    fn message(&self, event: &Event, policy: &Policy) -> Option<(ApprovalId, String)> {
        let Body::Approval(ApprovalChange { approval_id, tool, binding: Some(binding), .. }) = &event.body else {
            return None;
        };
        // Under a glob the model chose the tool's name, so only the policy's own name for it is sent.
        let tool = policy.tool(tool.as_str()).map_or("*", |entry| &entry.name);
        let url = format!("{}#/approvals/{approval_id}", self.console);
        let message = json!({
            "type": "approval.opened",
            "timestamp": event.time,
            "text": format!("A call to `{tool}` is waiting for approval: {url}"),
            "data": {
                "approval_id": approval_id,
                "session_id": event.session_id,
                "tool": tool,
                "violations": binding.violation_types,
                "expires_at": binding.expires_at,
                "url": url,
            },
        });
        Some((approval_id.clone(), message.to_string()))
    }

    /// Tries until the endpoint takes the message, or nobody need hear of the approval any more.
    async fn deliver(&self, id: &ApprovalId, message: &str, store: &Store) {
        let mut pause = FIRST_PAUSE;
        loop {
            // The turn outlasts the reply, so that a message that waits for one learns of a 410.
            let turn = self.in_flight.acquire().await;
            if self.is_gone.load(Ordering::Relaxed) {
                return;
            }
            let asked_for = match self.send(id, message).await {
                Ok(reply) if reply.status().is_success() => return,
                Ok(reply) if reply.status() == StatusCode::GONE => {
                    self.is_gone.store(true, Ordering::Relaxed);
                    return tracing::error!("the webhook answered 410, and gets nothing more until a reload");
                }
                Ok(reply) => {
                    tracing::warn!(approval = %id, status = reply.status().as_u16(), "the webhook refused a message");
                    retry_after(&reply)
                }
                Err(error) => {
                    let cause = root_cause(&error.without_url());
                    tracing::warn!(approval = %id, %cause, "the webhook could not be reached");
                    None
                }
            };
            drop(turn);
            let jittered = pause.mul_f64(rand::random_range(0.5..=1.0));
            tokio::time::sleep(asked_for.unwrap_or_default().clamp(jittered, LONGEST_PAUSE)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            let approval = store.approval(id.as_str(), now().as_millisecond()).await;
            if approval.is_ok_and(|approval| approval.is_none_or(|approval| approval.status != "pending")) {
                return tracing::info!(approval = %id, "the approval closed before the webhook took its message");
            }
        }
    }

    async fn send(&self, id: &ApprovalId, message: &str) -> reqwest::Result<Response> {
        let timestamp = now().as_second();
        self.http
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id.as_str())
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", self.signatures(&format!("{id}.{timestamp}.{message}")))
            .body(message.to_owned())
            .send()
            .await
    }

    fn signatures(&self, signed: &str) -> String {
        let sign = |key| format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(key, signed.as_bytes())));
        self.keys.iter().map(sign).collect::<Vec<_>>().join(" ")
    }
}

fn key(encoded: &str) -> Option<hmac::Key> {
    let bytes = BASE64_STANDARD.decode(encoded).ok().filter(|bytes| (24..=64).contains(&bytes.len()))?;
    Some(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}
