//! More requests and connections than the server takes.

use serde_json::json;
use sluicegate_testkit::server::{Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::database::Database;
use crate::support::raw::{Connection, head};
use crate::support::{POLICY, call, check, pending_approval, sized, status};

async fn ten_times_the_load_gets_answers_or_refusals(store: Store) {
    let places = sized(8, 64);
    let server = server!(POLICY).on(store).args(["--max-requests", &places.to_string()]).start().await;
    let crowd = Crowd::start(&server, 10 * places);
    crowd.is_answered(sized(200, 2500)).await;
    // However fast the machine, it is now too slow.
    let mut database = Database::of(&server).await;
    database.hold_commits().await;
    crowd.is_refused(5 * places).await;
    server.agent.get("/healthz").await.unwrap();
    database.release_commits().await;
    crowd.is_answered(sized(200, 2500)).await;
    assert_eq!(crowd.unanswered(), 0);
    crowd.stop().await.assert_honoured_by(&server).await;
}

on_both_databases!(ten_times_the_load_gets_answers_or_refusals, long_polls_keep_out_no_decision);

#[tokio::test]
async fn a_request_past_the_limit_is_refused_while_the_others_still_wait() {
    let server = server!(POLICY).args(["--max-requests", "4"]).start().await;
    let session = server.session().await;
    pending_approval(&server, &session).await;
    let mut unfinished = Vec::new();
    eventually("every place to be taken", async || {
        unfinished.push(Connection::open(&server, &head("POST /sessions", 2)).await);
        (status(server.agent.get("/tools").await) == 503).then_some(())
    })
    .await;

    let (refused, headers) = Connection::post(&server, "/check-call", call(&session, "ping")).await.reply_head().await;
    assert!(refused == 503 && headers.contains("retry-after: 1"), "{headers}");
    let large = json!({"session_id": session, "channel": "user", "items": [{"content": "a".repeat(8 << 20)}]});
    assert_eq!(status(server.agent.post("/label", &large).await), 503, "a refusal, not a reset");
    server.agent.get("/healthz").await.unwrap();

    drop(unfinished);
    let next = eventually("a free place", async || check(&server.agent, &session, "ping").await.ok()).await;
    assert_eq!(next["hops"], 2, "a refused request is not decided");
}

async fn long_polls_keep_out_no_decision(store: Store) {
    let server = server!(POLICY).on(store).args(["--max-requests", "4"]).start().await;
    let session = server.session().await;
    let id = pending_approval(&server, &session).await;
    let mut polls = Vec::new();
    eventually("every place for a long poll to be taken", async || {
        polls.push(Connection::get(&server, &format!("/approvals/{id}?wait=60")).await);
        (status(server.agent.get(&format!("/approvals/{id}?wait=0.01")).await) == 503).then_some(())
    })
    .await;

    assert_eq!(check(&server.agent, &session, "ping").await.unwrap()["decision"], "allow");
    server.approver.post("/approve", &json!({"approval_id": id, "decision": "approve"})).await.unwrap();
    assert_eq!(polls[0].json().await["status"], "approved");
}

#[tokio::test]
async fn idle_connections_lock_nobody_out() {
    let server = server!(POLICY).args(["--max-requests", "4"]).start().await;
    let mut idle = Vec::new();
    for _ in 0..20 {
        idle.push(Connection::open(&server, "").await);
    }
    let mut late = Connection::post(&server, "/sessions", "{}").await;
    let (created, headers) = late.reply_head().await;
    assert!(created == 201 && headers.contains("connection: close"), "{headers}");

    assert_eq!(idle.swap_remove(8).rest().await, "", "those past the first eight are closed");
    idle[7].send(&head("GET /readyz", 0)).await;
    assert_eq!(idle[7].json().await["status"], "ok");
}

#[tokio::test]
async fn an_oversized_head_is_refused() {
    let server = server!(POLICY).start().await;
    let head = format!("GET /healthz HTTP/1.1\r\nPadding: {}", "a".repeat(32 << 10));
    assert_eq!(Connection::open(&server, &head).await.reply_head().await.0, 431);
}
