use reqwest::Method;
use serde_json::{Value, json};
use sluicegate_testkit::server::{Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, approval, decide, status, text, violations};

on_both_databases!(
    an_approval_moves_through_its_statuses,
    an_approval_expires_or_is_evicted,
    a_long_poll_hears_of_another_replicas_decision,
);

async fn an_approval_moves_through_its_statuses(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = Session::new(&server).await;
    let pay = |amount: u64| session.check(json!({"tool": "pay", "call_id": "p", "arguments": {"amount": amount}}));
    let status_of = async |check| approval(&server.agent, check).await["status"].clone();

    let first = pay(9_007_199_254_740_992).await;
    assert_eq!(pay(9_007_199_254_740_992).await["approval"], first["approval"]);
    assert_eq!(decide(&server, &first, "approve").await, 200);
    assert_eq!(decide(&server, &first, "reject").await, 409);
    let second = pay(9_007_199_254_740_993).await;
    assert_eq!((text(&second["decision"]), status_of(&first).await), ("deny", json!("replaced")));

    let path = format!("/approvals/{}", text(&second["approval"]["id"]));
    assert_eq!(server.agent.delete(&path).await.unwrap()["status"], "cancelled");
    assert_eq!(decide(&server, &second, "approve").await, 409);

    let third = pay(3).await;
    decide(&server, &third, "approve").await;
    assert_eq!((text(&pay(3).await["decision"]), status_of(&third).await), ("allow", json!("used")));

    let fourth = pay(4).await;
    decide(&server, &fourth, "reject").await;
    pay(5).await;
    assert_eq!(pay(4).await["approval"]["status"], "rejected");
    let path = format!("/approvals/{}", text(&fourth["approval"]["id"]));
    assert_eq!(status(&server.agent, Method::DELETE, &path, Value::Null).await, 409);
}

async fn an_approval_expires_or_is_evicted(store: Store) {
    let server = server!(format!("{POLICY}max_pending_approvals: 2")).on(store).start().await;
    let session = Session::new(&server).await;
    let mut checks = Vec::new();
    for amount in 0..3 {
        checks.push(session.check(json!({"tool": "pay", "arguments": {"amount": amount}})).await);
    }
    let pending = server.approver.get("/approvals?status=pending").await.unwrap();
    let ids: Vec<_> = pending["approvals"].as_array().unwrap().iter().map(|one| &one["id"]).collect();
    assert_eq!(ids, [&checks[1]["approval"]["id"], &checks[2]["approval"]["id"]]);
    assert_eq!(decide(&server, &checks[0], "approve").await, 409);

    let brief = format!("{POLICY}approval_ttl: 50ms");
    server.reload(&brief);
    eventually("the reload", async || (server.agent.get("/policies").await.unwrap()["text"] == brief).then_some(()))
        .await;
    let call = json!({"tool": "pay", "call_id": "p"});
    let asked = session.check(call.clone()).await;
    eventually("the expiry", async || (approval(&server.agent, &asked).await["status"] == "expired").then_some(()))
        .await;
    assert_eq!(decide(&server, &asked, "approve").await, 409);
    assert_ne!(session.check(call).await["approval"]["id"], asked["approval"]["id"]);
}

async fn a_long_poll_hears_of_another_replicas_decision(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let replica = server.replica().await;
    let pending = Session::new(&server).await.check(json!({"tool": "pay"})).await;
    let path = format!("/approvals/{}?wait=", text(&pending["approval"]["id"]));
    assert_eq!(server.agent.get(&format!("{path}0.05")).await.unwrap()["status"], "pending");
    let long = format!("{path}50");
    let (waited, _) = tokio::join!(server.agent.get(&long), decide(&replica, &pending, "approve"));
    assert_eq!(waited.unwrap()["status"], "approved");
}

#[tokio::test]
async fn only_the_approver_sees_the_arguments_and_their_untrusted_parts() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let page = session.hide(json!("évil")).await;
    let pending =
        session.check(json!({"tool": "deploy", "arguments": {"a/b": format!("é {page}."), "all": [page]}})).await;
    let seen = approval(&server.approver, &pending).await;
    assert_eq!(seen["arguments"], json!({"a/b": "é évil.", "all": ["évil"]}));
    assert_eq!(seen["untrusted_parts"], json!([{"pointer": "/a~1b", "start": 2, "end": 6}, {"pointer": "/all/0"}]));
    assert_eq!(seen["violations"][0]["caused_by"], json!([{"seq": 3, "tool": "fetch"}]));
    assert_eq!(approval(&server.agent, &pending).await.get("arguments"), None);
}

#[tokio::test]
async fn block_mode_asks_only_when_nothing_else_is_violated() {
    let server = server!(POLICY.replace("mode: approve", "max_tool_hops: 3")).start().await;
    let session = Session::new(&server).await;
    let payment = json!({"tool": "pay", "call_id": "p"});
    let pending = session.check(payment.clone()).await;
    session.check(json!({"tool": "fetch"})).await;
    let tainted = session.check(json!({"tool": "pay"})).await;
    assert_eq!((violations(&tainted), tainted.get("approval")), (vec!["untrusted_context", "approval_required"], None));
    decide(&server, &pending, "approve").await;
    // Collecting is free even at the hop limit, but the approval does not cover what was read since.
    assert_eq!(violations(&session.check(payment.clone()).await), ["untrusted_context", "approval_required"]);
    assert_eq!(session.check(payment).await["stop"], true);
}

#[tokio::test]
async fn a_small_call_cannot_put_a_huge_one_before_the_approver() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let pay = |arguments| session.send("/check-call", json!({"tool": "pay", "arguments": arguments}));
    let escapes = session.hide(json!("\u{1}".repeat(60_000))).await;
    assert!(violations(&pay(json!(vec![escapes; 100])).await.1).contains(&"expansion_limit"));
    let word = session.hide(json!("word")).await;
    assert_eq!(pay(json!({"k".repeat(340_000): vec![word; 100]})).await.0, 422);
    assert_eq!(server.approver.get("/approvals").await.unwrap()["approvals"], json!([]));
}

#[tokio::test]
async fn a_child_that_returns_leaves_nothing_in_the_queue() {
    let server = server!(POLICY).start().await;
    let child = json!({"id": "child", "parent": server.session().await});
    server.agent.post("/sessions", &child).await.unwrap();
    let pending = server.agent.post("/check-call", &json!({"session_id": "child", "tool": "pay"})).await.unwrap();
    server.agent.post("/sessions/child/return", &json!({"content": "done"})).await.unwrap();
    assert_eq!(approval(&server.approver, &pending).await["status"], "cancelled");
}

#[tokio::test]
async fn no_argument_makes_the_queue_unreadable() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let deepest = (0..120).fold(json!(0.5), |value, _| json!([value]));
    let sent =
        [json!({"$serde_json::private::RawValue": "{"}), json!({"$serde_json::private::Number": "1"}), deepest.clone()];
    for arguments in &sent {
        session.check(json!({"tool": "pay", "arguments": arguments})).await;
    }
    assert_eq!(session.send("/check-call", json!({"tool": "pay", "arguments": [deepest]})).await.0, 400);
    let queue = server.approver.get("/approvals").await.unwrap();
    assert!(queue["approvals"].as_array().unwrap().iter().map(|approval| &approval["arguments"]).eq(&sent));
}
