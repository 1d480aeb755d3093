//! Agents that hold conversations through any fault, ask again when they get no answer, and note every answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sluicegate_client::{Client, Error};
use sluicegate_testkit::server::{Server, eventually};
use tokio::task::JoinSet;

use super::call;
use super::ledger::{Conversation, Ledger};

/// A crowd that nobody stops ends after this long.
const LONGEST: Duration = Duration::from_secs(600);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

pub struct Crowd {
    shared: Arc<Shared>,
    agents: JoinSet<Vec<Conversation>>,
}

struct Shared {
    /// An agent's and an approver's client for each replica. Requests go to each in turn.
    clients: Vec<(Client, Client)>,
    sent: AtomicUsize,
    started: Instant,
    stopped: AtomicBool,
    answered: AtomicUsize,
    refused: AtomicUsize,
    unanswered: AtomicUsize,
}

impl Crowd {
    pub fn start(server: &Server, agents: usize) -> Self {
        Self::across(std::slice::from_ref(server), agents)
    }

    pub fn across(replicas: &[Server], agents: usize) -> Self {
        let [sent, answered, refused, unanswered] = Default::default();
        let clients = replicas.iter().map(|server| (server.agent.clone(), server.approver.clone())).collect();
        let (started, stopped) = (Instant::now(), AtomicBool::new(false));
        let shared = Arc::new(Shared { clients, sent, started, stopped, answered, refused, unanswered });
        Self { agents: (0..agents).map(|number| Arc::clone(&shared).work(number)).collect(), shared }
    }

    /// Waits for so many more answers.
    pub async fn is_answered(&self, times: usize) {
        rises("answers", &self.shared.answered, times).await;
    }

    /// Waits for so many more 503s.
    pub async fn is_refused(&self, times: usize) {
        rises("refusals", &self.shared.refused, times).await;
    }

    /// How many requests got a 503.
    pub fn refused(&self) -> usize {
        self.shared.refused.load(SeqCst)
    }

    /// How many requests got no HTTP reply at all.
    pub fn unanswered(&self) -> usize {
        self.shared.unanswered.load(SeqCst)
    }

    pub async fn stop(self) -> Ledger {
        self.shared.stopped.store(true, SeqCst);
        Ledger(self.agents.join_all().await.into_iter().flatten().collect())
    }
}

async fn rises(what: &str, count: &AtomicUsize, by: usize) {
    let goal = count.load(SeqCst) + by;
    eventually(what, async || (count.load(SeqCst) >= goal).then_some(())).await;
}

impl Shared {
    async fn work(self: Arc<Self>, number: usize) -> Vec<Conversation> {
        // Most sessions are short, so that faults often meet one that is still clean. Some outlive a snapshot.
        let rounds = if number.is_multiple_of(4) { 30 } else { 1 };
        let mut conversations = Vec::new();
        loop {
            let mut conversation = Conversation::new(format!("agent-{number}-{}", conversations.len()));
            let outcome = self.converse(&mut conversation, rounds).await;
            conversations.push(conversation);
            if outcome.is_none() {
                return conversations;
            }
        }
    }

    /// `None` once the crowd is stopped.
    async fn converse(&self, notes: &mut Conversation, rounds: usize) -> Option<()> {
        let session = notes.session.clone();
        self.insist("/sessions", &json!({"id": session})).await?.unwrap();
        notes.is_created = true;
        for _ in 0..rounds {
            let asked = self.check(&session, "deploy").await?;
            let ruling = json!({"approval_id": asked["approval"]["id"], "decision": "approve"});
            notes.checks.push(asked);
            match self.insist("/approve", &ruling).await? {
                Ok(_) => notes.approved.push(ruling["approval_id"].clone()),
                // An earlier try was committed, and its reply lost.
                Err(conflict) => assert_eq!(conflict.status(), Some(409), "{conflict}"),
            }
            let (first, second) = tokio::join!(self.check(&session, "deploy"), self.check(&session, "deploy"));
            notes.checks.extend(first.into_iter().chain(second));

            notes.checks.push(self.check(&session, "fetch").await?);
            let result =
                json!({"session_id": session, "call_id": "fetch", "items": [{"content": "a page"}], "hide": false});
            self.insist("/label", &result).await?.unwrap();
            notes.labels += 1;
            notes.checks.push(self.check(&session, "send").await?);
        }
        Some(())
    }

    async fn check(&self, session: &str, tool: &str) -> Option<Value> {
        self.insist("/check-call", &call(session, tool)).await.map(Result::unwrap)
    }

    async fn insist(&self, path: &str, body: &Value) -> Option<Result<Value, Error>> {
        while !self.stopped.load(SeqCst) && self.started.elapsed() < LONGEST {
            let (agent, approver) = &self.clients[self.sent.fetch_add(1, SeqCst) % self.clients.len()];
            let client = if path == "/approve" { approver } else { agent };
            match client.post(path, body).await {
                Err(Error::Unreachable { .. }) => self.unanswered.fetch_add(1, SeqCst),
                Err(Error::Problem { status: 503, .. }) => self.refused.fetch_add(1, SeqCst),
                answer => {
                    self.answered.fetch_add(1, SeqCst);
                    return Some(answer);
                }
            };
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        None
    }
}
