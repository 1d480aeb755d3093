//! What an approver is told about a call.

use serde_json::{Value, json};
use sluicegate_testkit::server::{Server, Store};
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, ask, check};

async fn approval(server: &Server, id: &str) -> Value {
    server.approver.get(&format!("/approvals/{id}")).await.expect("the approver reads it")
}

/// What the model is shown of an issue with this content.
async fn read_issue(server: &Server, session: &str, content: Value, hide: bool) -> Value {
    check(server, session, "read", "read_issue", &json!({})).await;
    let result = json!({"session_id": session, "call_id": "read", "hide": hide, "items": [{"content": content}]});
    let reply = server.agent.post("/label", &result).await.expect("the result is labelled");
    reply.pointer("/items/0/content").cloned().unwrap_or_default()
}

#[tokio::test]
async fn keys_that_mask_alike_stay_apart() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    let [first, second] = ["A", "B"].map(|letter| format!("ghp_{}x", format!("{letter}7Kq2").repeat(7)));
    let hidden = read_issue(&server, &session, json!({&first: 1, &second: 2}), true).await;
    let sealed = read_issue(&server, &session, json!([first, second]), false).await;
    let [one, other] = [0, 1].map(|index| sealed[index].as_str().unwrap());
    let arguments = json!({
        "written": {first: 1, second: 2},
        "referred": {one: 1, other: 2},
        "hidden": hidden,
        "imitated": {"[masked] (3)": 0, one: 1, "[masked]": 2},
    });

    let id = ask(&server, &session, "c1", "deploy", &arguments).await;
    let both = json!({"[masked]": 1, "[masked] (2)": 2});
    let imitated = json!({"[masked] (3)": 0, "[masked]": 1, "[masked] (3) (3)": 2});
    assert_eq!(
        approval(&server, &id).await["arguments"],
        json!({"written": both, "referred": both, "hidden": both, "imitated": imitated})
    );
}

#[tokio::test]
async fn an_approval_stores_no_copy_of_the_variables_that_it_names() {
    let mut server = server!(POLICY).start().await;
    let (session, text) = (server.session().await, "word ".repeat(4000));
    let reference = read_issue(&server, &session, text.as_str().into(), true).await;
    let mut id = String::new();
    for call in ["c1", "c2", "c3"] {
        id = ask(&server, &session, call, "send", &json!(vec![&reference; 100])).await;
    }
    server.stop().await;
    let files = std::fs::read_dir(server.data_dir()).unwrap();
    let stored: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(stored < 1 << 20, "{stored} bytes, where each expansion has 2 MB");

    server.restart().await;
    let shown = approval(&server, &id).await;
    assert!(shown["arguments"] == json!(vec![text; 100]));
    assert_eq!(shown["untrusted_parts"][99], json!({"pointer": "/99"}));
}

#[tokio::test]
async fn what_a_child_has_from_its_parent_is_traced_to_the_parents_event() {
    let server = server!(POLICY).start().await;
    let parent = server.session().await;
    let create = async |id| server.agent.post("/sessions", &json!({"id": id, "parent": parent})).await.unwrap();
    create("early").await;
    read_issue(&server, &parent, "text".into(), false).await;
    let turn = json!({"session_id": "early", "channel": "user", "items": [{"content": "Send it."}]});
    server.agent.post("/label", &turn).await.unwrap();
    create("late").await;

    let origin = json!({"session_id": parent, "seq": 4, "tool": "read_issue"});
    for (child, seq, channel) in [("early", 3, "user"), ("late", 1, "parent")] {
        let reply = check(&server, child, "c1", "send", &json!({})).await;
        assert_eq!(reply["violations"][0]["caused_by"], json!([{"seq": seq, "channel": channel, "origin": origin}]));
    }
    server.agent.post("/sessions/late/return", &json!({"content": "Done."})).await.unwrap();
    assert_eq!(server.agent.audit(&[("session_id", &parent)]).await.unwrap().pop().unwrap()["child"], "late");
}

on_both_databases!(a_repeat_is_named_whatever_its_call_id, a_closed_approval_tells_who_decided_and_what_replaced_it);

async fn a_repeat_is_named_whatever_its_call_id(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let (session, payment) = (server.session().await, json!({"to": "ann", "amount": 5}));
    let first = ask(&server, &session, "c1", "send", &payment).await;
    let other = ask(&server, &session, "c2", "send", &json!({"to": "ann", "amount": 6})).await;
    let repeat = ask(&server, &session, "c3", "send", &json!({"amount": 5, "to": "ann"})).await;
    let repeats = async |id| approval(&server, id).await["repeats"].take();
    assert_eq!(repeats(&repeat).await, json!([{"call_id": "c1", "state": "pending", "approval_id": first}]));
    server.approver.post("/approve", &json!({"approval_id": first, "decision": "approve"})).await.unwrap();
    assert_eq!(repeats(&repeat).await[0]["state"], "approved");

    let seq = check(&server, &session, "c1", "send", &payment).await["seq"].take();
    let again = ask(&server, &session, "c1", "send", &payment).await;
    assert_eq!(repeats(&again).await[0], json!({"call_id": "c1", "state": "open", "seq": seq, "approval_id": first}));
    server.agent.post("/label", &json!({"session_id": session, "call_id": "c1", "items": []})).await.unwrap();
    assert_eq!(repeats(&repeat).await[0]["state"], "finished");
    assert_eq!([repeats(&other).await, repeats(&first).await], [Value::Null, Value::Null]);
    assert_eq!(server.agent.get(&format!("/approvals/{repeat}")).await.unwrap().get("repeats"), None);
}

async fn a_closed_approval_tells_who_decided_and_what_replaced_it(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = server.session().await;
    let first = ask(&server, &session, "c1", "send", &json!({"to": "ann"})).await;
    let decision = json!({"approval_id": first, "decision": "approve", "reason": "Hers", "on_behalf_of": "bo"});
    let decided = server.approver.post("/approve", &decision).await.unwrap()["decided"].take();
    assert_eq!(["actor", "reason", "on_behalf_of"].map(|key| &decided[key]), ["approver", "Hers", "bo"]);
    let second = ask(&server, &session, "c1", "send", &json!({"to": "eve"})).await;
    let replaced = approval(&server, &first).await;
    assert_eq!([&replaced["decided"], &replaced["replaced_by"]], [&decided, &json!(second)]);
    assert_eq!(server.agent.get(&format!("/approvals/{first}")).await.unwrap().get("decided"), None);

    read_issue(&server, &session, "text".into(), false).await;
    check(&server, &session, "c2", "send", &json!({"run": "rm -rf /"})).await;
    assert_eq!(approval(&server, &second).await["obstacles"], json!(["session_locked", "context_rose"]));
    server.approver.post(&format!("/sessions/{session}/erase"), &json!({})).await.unwrap();
    let erased = approval(&server, &first).await["decided"].take();
    assert_eq!((&erased["actor"], erased.get("reason")), (&decided["actor"], None));
}

#[tokio::test]
async fn an_expiry_is_recorded_before_it_is_reported() {
    let server = server!(format!("{POLICY}approval_ttl: 50ms")).start().await;
    for way in ["read", "list", "decide"] {
        let session = server.session().await;
        let id = ask(&server, &session, "c1", "send", &json!({})).await;
        tokio::time::sleep(std::time::Duration::from_millis(60)).await;
        let reply = match way {
            "read" => server.agent.get(&format!("/approvals/{id}")).await,
            "list" => server.approver.get("/approvals?status=expired").await,
            _ => server.approver.post("/approve", &json!({"approval_id": id, "decision": "approve"})).await,
        };
        assert!(format!("{reply:?}").contains("expired"), "{way}: {reply:?}");
        let last = server.agent.audit(&[("session_id", &session)]).await.unwrap().pop().unwrap();
        assert_eq!([&last["approval_id"], &last["status"]], [&json!(id), &json!("expired")], "{way}");
    }
}
