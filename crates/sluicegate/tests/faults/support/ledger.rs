//! What agents were told, to hold against what the store kept.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use sluicegate_testkit::server::Server;

#[derive(Default)]
pub struct Conversation {
    pub session: String,
    pub is_created: bool,
    /// The replies. Each call id is its tool's name.
    pub checks: Vec<Value>,
    pub labels: usize,
    pub approved: Vec<Value>,
}

pub struct Ledger(pub Vec<Conversation>);

impl Ledger {
    /// Every answer is in the audit, no session came back cleaner, no approval was used twice, and the chains verify.
    pub async fn assert_honoured_by(&self, server: &Server) {
        let mut trails = HashMap::<String, Vec<Value>>::new();
        for event in server.auditor.audit(&[]).await.unwrap() {
            trails.entry(event["session_id"].as_str().unwrap().to_owned()).or_default().push(event);
        }
        for conversation in self.0.iter().filter(|conversation| conversation.is_created) {
            let trail = trails.get(&conversation.session).expect("a session that was created has events");
            conversation.assert_is_in(trail);
            assert_approvals_were_used_once(trail);
            assert_never_cleaner(trail, server).await;
        }
        assert_chains_verify(server).await;

        let decisions: usize = self.0.iter().map(|conversation| conversation.checks.len()).sum();
        let events = || trails.values().flatten();
        let unheard = events().filter(|event| event["type"] == "check").count() - decisions;
        let used = events().filter(|event| event["status"] == "used").count();
        assert!(decisions > 0, "the crowd got nothing done");
        println!("{decisions} decisions acknowledged, {unheard} more committed unheard, {used} approvals used");
    }
}

impl Conversation {
    pub fn new(session: String) -> Self {
        Self { session, ..Self::default() }
    }

    fn assert_is_in(&self, trail: &[Value]) {
        let mut seqs = HashSet::new();
        for reply in &self.checks {
            let seq = reply["seq"].as_u64().unwrap();
            assert!(seqs.insert(seq), "two decisions of {} have the seq {seq}", self.session);
            let event = trail.get(seq as usize - 1).unwrap_or_else(|| panic!("{} lost {reply}", self.session));
            for field in ["seq", "call_id", "decision", "context"] {
                assert_eq!(event[field], reply[field], "{event} is not {reply}");
            }
        }
        assert!(trail.iter().filter(|event| event["type"] == "label").count() >= self.labels, "a label was lost");
        for id in &self.approved {
            assert!(trail.iter().any(|event| event["approval_id"] == *id && event["status"] == "approved"));
        }
    }
}

fn assert_approvals_were_used_once(trail: &[Value]) {
    let mut unused = HashSet::new();
    for event in trail {
        if event["status"] == "approved" {
            unused.insert(&event["approval_id"]);
        } else if event["tool"] == "deploy" && event["decision"] == "allow" {
            assert!(unused.remove(&event["collects"]), "no unused approval covers {event}");
        }
    }
}

/// From the first `fetch` on, heard or not, every check and the present state are untrusted and private.
async fn assert_never_cleaner(trail: &[Value], server: &Server) {
    let checks = || trail.iter().filter(|event| event["type"] == "check");
    let tainted = json!({"integrity": "untrusted", "confidentiality": "private"});
    for event in checks().skip_while(|event| event["tool"] != "fetch").skip(1) {
        assert_eq!(event["context"], tainted, "{event}");
        assert!(event["tool"] != "send" || event["decision"] == "deny", "{event}");
    }
    let state = server.auditor.get(&format!("/sessions/{}", trail[0]["session_id"].as_str().unwrap())).await.unwrap();
    assert_eq!(state["context"] == tainted, checks().any(|event| event["tool"] == "fetch"), "{state}");
    assert_eq!(state["hops"], checks().filter(|event| event["collects"].is_null()).count(), "{state}");
}

pub async fn assert_chains_verify(server: &Server) {
    let verified = server.run(&["audit", "verify"]).await;
    assert!(verified.status.success(), "{verified:?}");
}
