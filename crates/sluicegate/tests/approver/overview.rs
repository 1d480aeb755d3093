use serde_json::json;
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, ask, check};

on_both_databases!(calls_are_counted_by_agent_and_an_agent_sees_its_own, only_sessions_that_are_locked_now_are_listed);

async fn calls_are_counted_by_agent_and_an_agent_sees_its_own(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = server.session().await;
    ask(&server, &session, "c1", "send", &json!({})).await;
    check(&server, &session, "c2", "read_issue", &json!({})).await;
    ask(&server, &session, "c3", "send", &json!({"to": "eve"})).await;
    check(&server, &session, "c3", "send", &json!({"to": "eve"})).await;

    let mut overview = server.auditor.get("/audit/overview").await.unwrap();
    assert_eq!(overview, server.agent.get("/audit/overview").await.unwrap());
    let agent = overview["agents"][0].take();
    let total = |key| agent["hours"].as_array().unwrap().iter().map(|hour| hour[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!(["allowed", "asked", "denied"].map(total), [1, 2, 1]);
    assert_eq!(agent["tools"], json!([{"tool": "send", "asked": 2}]));
    assert_eq!(agent["sources"], json!([{"tool": "read_issue", "asked": 1}]));
    let caused = server.auditor.audit(&[("outcome", "asked"), ("source_tool", "read_issue")]).await.unwrap();
    assert_eq!(caused.iter().map(|event| &event["call_id"]).collect::<Vec<_>>(), ["c3"]);
    assert_eq!(server.other_agent.get("/audit/overview").await.unwrap(), json!({"agents": [], "complete": true}));
    assert_eq!(server.auditor.get("/audit/overview?hours=745").await.unwrap_err().status(), Some(422));
}

async fn only_sessions_that_are_locked_now_are_listed(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let lock = async |id| check(&server, id, "c1", "send", &json!({"run": "rm -rf /"})).await;
    for id in ["deleted", "locked", "relocked", "unlocked"] {
        server.agent.post("/sessions", &json!({"id": id})).await.unwrap();
        lock(id).await;
    }
    for id in ["relocked", "unlocked"] {
        server.approver.post(&format!("/sessions/{id}/unlock"), &json!({})).await.unwrap();
    }
    lock("relocked").await;
    server.agent.delete("/sessions/deleted").await.unwrap();
    for (locked, expected) in [(true, ["locked", "relocked"]), (false, ["deleted", "unlocked"])] {
        let listed = server.auditor.get(&format!("/sessions?locked={locked}")).await.unwrap();
        assert_eq!(listed["sessions"].as_array().unwrap().iter().map(|one| &one["id"]).collect::<Vec<_>>(), expected);
    }
}
