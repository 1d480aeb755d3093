//! More requests and connections than the server takes.

use serde_json::json;
use sluicegate_testkit::server::{Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::raw::Connection;
use crate::support::{POLICY, call, check, pending_approval, sized, status};

async fn ten_times_the_load_gets_answers_or_refusals(store: Store) {
    let places = sized(8, 64);
    let server = server!(POLICY).on(store).args(["--max-requests", &places.to_string()]).start().await;
    let crowd = Crowd::start(&server, 10 * places);
    tokio::join!(crowd.is_answered(sized(400, 5000)), crowd.is_refused(sized(50, 500)));
    server.agent.get("/healthz").await.unwrap();
    assert_eq!(crowd.unanswered(), 0);
    crowd.stop().await.assert_honoured_by(&server).await;
}

on_both_databases!(ten_times_the_load_gets_answers_or_refusals);

#[tokio::test]
async fn a_request_past_the_limit_is_refused_without_waiting_for_a_place() {
    let server = server!(POLICY).args(["--max-requests", "4"]).start().await;
    let session = server.session().await;
    let poll = format!("/approvals/{}?wait=60", pending_approval(&server, &session).await);
    let mut polls = Vec::new();
    // A poll can itself be refused, while a probe holds the last place.
    eventually("every place to be taken", async || {
        polls.push(Connection::get(&server, &poll).await);
        (status(server.agent.get("/tools").await) == 503).then_some(())
    })
    .await;

    let (refused, head) = Connection::post(&server, "/check-call", call(&session, "ping")).await.reply_head().await;
    assert!(refused == 503 && head.contains("retry-after: 1"), "{head}");
    let large = json!({"session_id": session, "channel": "user", "items": [{"content": "a".repeat(8 << 20)}]});
    assert_eq!(status(server.agent.post("/label", &large).await), 503, "a refusal, not a reset");
    server.agent.get("/healthz").await.unwrap();

    drop(polls);
    let next = eventually("a free place", async || check(&server.agent, &session, "ping").await.ok()).await;
    assert_eq!(next["hops"], 2, "a refused request is not decided");
}

#[tokio::test]
async fn idle_connections_lock_nobody_out() {
    let server = server!(POLICY).args(["--max-requests", "4"]).start().await;
    let mut idle = Vec::new();
    for _ in 0..20 {
        idle.push(Connection::open(&server, "").await);
    }
    let mut late = Connection::post(&server, "/sessions", "{}").await;
    let (status, head) = late.reply_head().await;
    assert!(status == 201 && head.contains("connection: close"), "{head}");

    assert_eq!(idle.swap_remove(8).rest().await, "", "those past the first eight are closed");
    idle[7].send(&crate::support::raw::head("GET /readyz", 0)).await;
    assert_eq!(idle[7].json().await["status"], "ok");
}

#[tokio::test]
async fn an_oversized_head_is_refused() {
    let server = server!(POLICY).start().await;
    let head = format!("GET /healthz HTTP/1.1\r\nPadding: {}", "a".repeat(32 << 10));
    assert_eq!(Connection::open(&server, &head).await.reply_head().await.0, 431);
}
