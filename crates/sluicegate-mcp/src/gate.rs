//! The service's decisions, as the proxy asks for them.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use sluicegate_client::{Client, segment};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::session::{SharedSession, session_path};
use crate::{Error, ServerName};

/// The reply to a check, an inspection or a quarantine call.
#[derive(Deserialize)]
pub(crate) struct Verdict {
    decision: String,
    pub call_id: Option<String>,
    #[serde(skip)]
    pub arguments: Option<Map<String, Value>>,
    pub approval: Option<Approval>,
    message: Option<String>,
    #[serde(skip)]
    pub content: Value,
    #[serde(skip)]
    pub items: Vec<Item>,
    /// The session that was asked, which a fresh start may since have replaced.
    #[serde(skip)]
    pub session: String,
}

impl Verdict {
    pub fn allows(&self) -> bool {
        self.decision == "allow"
    }

    pub fn refusal(&self) -> &str {
        self.message.as_deref().unwrap_or("Sluicegate refused this call.")
    }
}

#[derive(Deserialize)]
pub(crate) struct Approval {
    pub id: String,
    pub status: String,
}

impl Approval {
    pub fn is_pending(&self) -> bool {
        self.status == "pending"
    }
}

/// What the model may see of one piece of content.
pub(crate) struct Item {
    pub content: Value,
    pub variable: Option<String>,
}

pub(crate) struct Gate {
    pub client: Client,
    pub server: ServerName,
    session: SharedSession,
    idle_gap: Duration,
    last_hop: Mutex<Option<Instant>>,
    batch: Mutex<Weak<Uuid>>,
}

impl Gate {
    pub async fn open(client: Client, server: ServerName, session: &str, idle_gap: Duration) -> Result<Self, Error> {
        let session = SharedSession::open(&client, session).await?;
        Ok(Self { client, server, session, idle_gap, last_hop: Mutex::default(), batch: Mutex::default() })
    }

    /// Calls that overlap form one batch, which lasts while any of them holds its name. The model has seen nothing of a
    /// call that is still running, so such a call need not count against the others.
    pub async fn join_batch(&self) -> Arc<Uuid> {
        let mut current = self.batch.lock().await;
        let batch = current.upgrade().unwrap_or_else(|| Arc::new(Uuid::new_v4()));
        *current = Arc::downgrade(&batch);
        batch
    }

    /// `check` names the tool, its arguments and its hints.
    pub async fn check(&self, check: Value, call_id: Option<String>) -> Result<Verdict, Error> {
        let batch = self.batch.lock().await.upgrade().map(|name| name.to_string().into());
        let check = with_field(with_field(check, "batch", batch), "call_id", call_id.map(Value::from));
        self.decide("/check-call", check).await
    }

    /// Makes a request that costs a hop. `request` lacks only the session.
    pub async fn decide(&self, path: &str, request: Value) -> Result<Verdict, Error> {
        self.start_run_if_idle().await?;
        let (session, mut reply) = self.post_in_session(path, &request).await?;
        let arguments = match take(&mut reply, "arguments") {
            Value::Object(arguments) => Some(arguments),
            _ => None,
        };
        let (content, items) = (take(&mut reply, "content"), take_items(&mut reply));
        Ok(Verdict { session, arguments, content, items, ..parse(reply)? })
    }

    /// Labels what an allowed call returned, and so closes it.
    pub async fn label_result(
        &self,
        call: &Verdict,
        contents: &[Value],
        error: bool,
        ifc: Option<&Value>,
    ) -> Result<Vec<Item>, Error> {
        let request =
            json!({"session_id": call.session, "call_id": call.call_id, "items": items(contents), "error": error});
        let request = with_field(request, "ifc", ifc.cloned());
        labelled(self.client.post("/label", &request).await?, contents.len())
    }

    /// Closes a call of which the model sees nothing. If that fails the call stays open, which only restricts.
    pub async fn close(&self, call: &Verdict, error: bool) {
        if let Err(cause) = self.label_result(call, &[], error, None).await {
            tracing::warn!("a call stays open, and counts as though its result had been read: {cause}");
        }
    }

    /// Labels resources and prompts.
    pub async fn label_retrieved(&self, contents: &[Value], ifc: Option<&Value>) -> Result<Vec<Item>, Error> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        let request = json!({"channel": "retrieved", "server": self.server.as_str(), "items": items(contents)});
        let request = with_field(request, "ifc", ifc.cloned());
        let (_, reply) = self.post_in_session("/label", &request).await?;
        labelled(reply, contents.len())
    }

    /// Whether the session holds nothing that a request to a server could give away.
    pub async fn has_nothing_to_leak(&self) -> Result<bool, Error> {
        let (_, state) = self
            .in_session(|id| async move { self.client.get(&format!("{}?limit=1", session_path(&id))).await })
            .await?;
        let public = state.pointer("/context/confidentiality").is_some_and(|level| level == "public");
        Ok(public && state.get("locked").is_some_and(|locked| locked == false))
    }

    /// Waits up to `seconds` for a person to decide.
    pub async fn poll_approval(&self, id: &str, seconds: u64) -> Result<Approval, Error> {
        parse(self.client.get(&format!("/approvals/{}?wait={seconds}", segment(id))).await?)
    }

    pub async fn cancel_approval(&self, id: &str) -> Result<(), Error> {
        match self.client.delete(&format!("/approvals/{}", segment(id))).await {
            // A 409 means that a person decided first.
            Err(error) if error.status() != Some(409) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// No proxy sees the user's turns, so a pause in calls stands for one. The service has the last word, since a loop
    /// may run through other proxies, or through this one before a restart.
    async fn start_run_if_idle(&self) -> Result<(), Error> {
        let mut last_hop = self.last_hop.lock().await;
        if last_hop.is_none_or(|time| time.elapsed() >= self.idle_gap) {
            let request = &json!({"after_idle_seconds": self.idle_gap.as_secs()});
            self.in_session(
                |id| async move { self.client.post(&format!("{}/runs", session_path(&id)), request).await },
            )
            .await?;
        }
        *last_hop = Some(Instant::now());
        Ok(())
    }

    async fn post_in_session(&self, path: &str, request: &Value) -> Result<(String, Value), Error> {
        self.in_session(|id| async move {
            self.client.post(path, &with_field(request.clone(), "session_id", Some(id.into()))).await
        })
        .await
    }

    /// Sends a request in the shared session, or in its successor if a person has started a fresh one.
    async fn in_session<F: Future<Output = Result<Value, sluicegate_client::Error>>>(
        &self,
        send: impl Fn(String) -> F,
    ) -> Result<(String, Value), Error> {
        let mut id = self.session.id();
        let mut reply = send(id.clone()).await;
        if reply.as_ref().is_err_and(|error| error.status() == Some(404)) {
            self.session.follow(&self.client).await?;
            id = self.session.id();
            reply = send(id.clone()).await;
        }
        Ok((id, reply?))
    }
}

/// Reads part of a reply. The parser's own message could quote content.
pub(crate) fn parse<T: DeserializeOwned>(reply: Value) -> Result<T, Error> {
    serde_json::from_str(&reply.to_string()).map_err(|_| Error::Reply)
}

/// Adds a field to a request, if there is a value for it.
pub(crate) fn with_field(mut request: Value, name: &str, value: Option<Value>) -> Value {
    if let (Some(fields), Some(value)) = (request.as_object_mut(), value) {
        fields.insert(name.into(), value);
    }
    request
}

fn items(contents: &[Value]) -> Value {
    contents.iter().map(|content| json!({"content": content})).collect()
}

fn labelled(mut reply: Value, sent: usize) -> Result<Vec<Item>, Error> {
    Some(take_items(&mut reply)).filter(|items| items.len() == sent).ok_or(Error::Reply)
}

fn take_items(reply: &mut Value) -> Vec<Item> {
    let item = |item: &mut Value| Item {
        content: take(item, "content"),
        variable: take(item, "variable").as_str().map(str::to_owned),
    };
    take(reply, "items").as_array_mut().into_iter().flatten().map(item).collect()
}

/// What the service judged is moved, never parsed again: serde_json rewrites objects that have its private keys.
fn take(reply: &mut Value, field: &str) -> Value {
    reply.get_mut(field).map(Value::take).unwrap_or_default()
}
