//! What an approver is told about a call.

use serde_json::{Value, json};
use sluicegate_testkit::server;
use sluicegate_testkit::server::Server;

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
