//! The server is asked to stop.

use sluicegate_testkit::server::{Server, Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::raw::{Connection, head};
use crate::support::{POLICY, call, check, is_full_size, pending_approval, sized};

/// A request that the server has certainly begun on, since it has asked for the body.
async fn begun(server: &Server, body_bytes: usize) -> Connection {
    let head = head("POST /check-call", body_bytes).replace("Host:", "Expect: 100-continue\r\nHost:");
    let mut connection = Connection::open(server, &head).await;
    assert_eq!(connection.reply_head().await.0, 100);
    connection
}

async fn requests_and_long_polls_under_way_are_answered(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let session = server.session().await;
    let path = format!("/approvals/{}?wait=60", pending_approval(&server, &session).await);
    // The server turns to the poll as soon as it has answered the request before it.
    let mut poll = Connection::open(&server, &(head("GET /healthz", 0) + &head(&format!("GET {path}"), 0))).await;
    poll.json().await;
    let idle = Connection::open(&server, "").await;
    let body = call(&session, "fetch").to_string();
    let mut unfinished = begun(&server, body.len()).await;

    server.signal("TERM");
    assert_eq!(poll.json().await["status"], "pending");
    assert_eq!(idle.rest().await, "");
    eventually("the port to close", async || Connection::try_open(&server).await.err()).await;
    unfinished.send(&body).await;
    assert_eq!(unfinished.json().await["decision"], "allow");
    assert!(server.stop().await.success());
    assert!(!server.logs().contains("still under way"));

    server.restart().await;
    assert_eq!(check(&server.agent, &session, "send").await.unwrap()["decision"], "deny");
}

async fn restarts_under_load_lose_nothing(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let crowd = Crowd::start(&server, 16);
    for _ in 0..sized(2, 20) {
        crowd.is_answered(100).await;
        assert!(server.stop().await.success());
        server.restart().await;
    }
    crowd.stop().await.assert_honoured_by(&server).await;
    assert!(!server.logs().contains("still under way"));

    if is_full_size() {
        let _never_finished = begun(&server, 100).await;
        assert!(server.stop().await.success());
        assert!(server.logs().contains("still under way"));
    }
}

on_both_databases!(requests_and_long_polls_under_way_are_answered, restarts_under_load_lose_nothing);
