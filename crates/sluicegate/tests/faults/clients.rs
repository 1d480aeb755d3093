//! Clients that leave, trickle, or never read.

use std::time::Duration;

use serde_json::json;
use sluicegate_testkit::server::{Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::database::Database;
use crate::support::ledger::assert_chains_verify;
use crate::support::raw::{Connection, head};
use crate::support::{POLICY, call, check, is_full_size, metric, sized, status};

async fn a_client_that_leaves_mid_commit_leaves_the_cache_true_to_the_store(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let mut database = Database::of(&server).await;
    let (mut committed, mut rounds) = (0, 0);
    while committed < sized(5, 200) {
        rounds += 1;
        assert!(rounds < 2000, "no client left in the middle of a commit");
        let session = server.session().await;
        database.hold_commits().await;
        let leaving = Connection::post(&server, "/check-call", call(&session, "fetch")).await;
        tokio::time::sleep(Duration::from_millis(rounds % 10)).await;
        drop(leaving);
        // This one reloads the session while the abandoned commit is still waiting.
        let mut next = Connection::post(&server, "/check-call", call(&session, "send")).await;
        tokio::time::sleep(Duration::from_millis(rounds % 7)).await;
        database.release_commits().await;

        let sent = next.json().await;
        let before = server.auditor.audit(&[("session_id", &session), ("type", "check")]).await.unwrap();
        let has_fetched = before[0]["tool"] == "fetch";
        let expected = if has_fetched { json!(["deny", 2]) } else { json!(["allow", 1]) };
        assert_eq!(json!([sent["decision"], sent["hops"]]), expected);
        committed += usize::from(has_fetched);
    }
    assert_chains_verify(&server).await;
}

on_both_databases!(a_client_that_leaves_mid_commit_leaves_the_cache_true_to_the_store);

#[tokio::test]
async fn clients_that_trickle_hold_up_nobody() {
    let server = server!(POLICY).args(["--request-memory", "3"]).start().await;
    let session = server.session().await;
    let (mut in_head, mut in_body) = (Vec::new(), Vec::new());
    for _ in 0..sized(20, 1000) {
        in_head.push(Connection::open(&server, "POST /check-call HTTP/1.1\r\nHost: te").await);
        in_body.push(Connection::open(&server, &(head("POST /label", 16 << 20) + "{")).await);
    }
    let large = json!({"session_id": session, "channel": "user", "items": [{"content": "a".repeat(200_000)}]});
    server.agent.post("/label", &large).await.expect("what they only announced takes no memory");

    let body = call(&session, "ping").to_string();
    let mut slow = Connection::open(&server, &head("POST /check-call", body.len())).await;
    for letter in body.chars() {
        slow.send(&letter.to_string()).await;
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    assert_eq!(slow.json().await["decision"], "allow");

    if is_full_size() {
        for connection in in_body {
            assert!(connection.rest().await.starts_with("HTTP/1.1 408"));
        }
        for connection in in_head {
            assert_eq!(connection.rest().await, "");
        }
    }
}

#[tokio::test]
async fn a_body_that_is_cut_off_decides_nothing() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    let body = call(&session, "fetch").to_string();
    drop(Connection::open(&server, &(head("POST /check-call", body.len() + 1) + &body)).await);
    eventually("the refusal", async || {
        let refused = metric(&server, r#"sluicegate_faults_total{status="400"}"#).await;
        (refused > 0.0).then_some(())
    })
    .await;
    assert_eq!(check(&server.agent, &session, "send").await.unwrap()["hops"], 1);
}

#[tokio::test]
async fn a_reply_that_is_never_read_holds_its_share_of_memory_and_no_more() {
    let server = server!(POLICY).args(["--request-memory", "3"]).start().await;
    let session = server.session().await;
    let item = json!({"content": "a ".repeat(80_000)});
    let hidden = json!({"session_id": session, "channel": "user", "hide": true, "items": [item]});
    let reference = server.agent.post("/label", &hidden).await.unwrap()["items"][0]["content"].take();
    let asking_for = |copies| json!({"session_id": session, "tool": "ping", "arguments": vec![&reference; copies]});

    // 16 MB is more than the two ends' socket buffers take.
    let mut deaf = Connection::post(&server, "/check-call", asking_for(100)).await;
    assert_eq!(deaf.reply_head().await.0, 200);
    assert_eq!(status(server.agent.post("/check-call", &asking_for(1)).await), 503);
    assert_eq!(check(&server.agent, &session, "ping").await.unwrap()["decision"], "allow");

    // At full size it stays, until the server gives up on it.
    let _deaf = is_full_size().then_some(deaf);
    eventually("its share to be freed", async || {
        tokio::time::sleep(Duration::from_millis(200)).await;
        server.agent.post("/check-call", &asking_for(1)).await.ok()
    })
    .await;
}
