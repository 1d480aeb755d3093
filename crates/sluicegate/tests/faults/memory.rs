//! Requests that cost far more memory than their size.

use futures::future::join_all;
use serde_json::{Value, json};
use sluicegate_testkit::server::{Server, Store};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::raw::Connection;
use crate::support::{POLICY, check, sized, status};

fn peak_mib(server: &Server) -> usize {
    let report = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let kib = report.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kib.unwrap().parse::<usize>().unwrap() >> 10
}

/// A request that hides an array of so many zeros.
fn zeros(session: &str, count: usize) -> String {
    let content = format!("[{}0]", "0,".repeat(count - 1));
    format!(r#"{{"session_id": "{session}", "channel": "user", "hide": true, "items": [{{"content": {content}}}]}}"#)
}

async fn hide_zeros(server: &Server, session: &str, count: usize) -> Value {
    Connection::post(server, "/label", zeros(session, count)).await.json().await["items"][0]["content"].take()
}

/// Sends all at once. Each is answered or refused, a small request gets through meanwhile, and memory stays low.
async fn assert_is_borne(server: &Server, path: &str, requests: Vec<String>) {
    let bystander = server.session().await;
    let send = async |request| Connection::post(server, path, request).await.reply().await.0;
    let (statuses, small) = tokio::join!(join_all(requests.iter().map(send)), check(&server.agent, &bystander, "ping"));
    assert_eq!(small.unwrap()["decision"], "allow");
    assert!(statuses.contains(&200) && statuses.iter().all(|status| [200, 503].contains(status)), "{statuses:?}");
    println!("peak: {} MiB", peak_mib(server));
    // Side by side they would take over 500 MiB.
    assert!(peak_mib(server) < 300, "{} MiB", peak_mib(server));
}

async fn bodies_of_tiny_values_take_turns(store: Store) {
    let server = server!(POLICY).on(store).args(["--request-memory", "48"]).start().await;
    let mut requests = Vec::new();
    for _ in 0..sized(32, 300) {
        requests.push(zeros(&server.session().await, 100_000));
    }
    assert_is_borne(&server, "/label", requests).await;
}

async fn small_requests_that_expand_take_turns(store: Store) {
    let server = server!(POLICY).on(store).args(["--request-memory", "48"]).start().await;
    let mut requests = Vec::new();
    for _ in 0..sized(32, 300) {
        let session = server.session().await;
        let arguments = vec![hide_zeros(&server, &session, 2000).await; 100];
        requests.push(json!({"session_id": session, "tool": "ping", "arguments": arguments}).to_string());
    }
    assert_is_borne(&server, "/check-call", requests).await;
}

async fn an_audit_page_of_large_events_ends_early_and_loses_none(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = server.session().await;
    let readers: Vec<_> = (0..100).map(|number| format!("{number:0>200}@example.com")).collect();
    let item = json!({"content": 0, "label": {"confidentiality": "private", "readers": readers}});
    let request = json!({"session_id": session, "channel": "user", "items": vec![item; 100]}).to_string();
    for _ in 0..5 {
        assert_eq!(Connection::post(&server, "/label", &request).await.reply().await.0, 200);
    }
    let page = server.auditor.get("/audit?type=label&limit=1000").await.unwrap();
    let rest = server.auditor.audit(&[("type", "label"), ("after", page["next"].as_str().unwrap())]).await.unwrap();
    assert_eq!((page["events"].as_array().unwrap().len(), rest.len()), (4, 1));
    assert_eq!(rest[0]["items"][99]["label"]["readers"], json!(readers));
}

on_both_databases!(
    bodies_of_tiny_values_take_turns,
    small_requests_that_expand_take_turns,
    an_audit_page_of_large_events_ends_early_and_loses_none,
);

#[tokio::test]
async fn too_many_values_are_refused_in_a_body_and_in_an_expansion() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    let (refused, problem) = Connection::post(&server, "/label", zeros(&session, 2_000_000)).await.reply().await;
    assert!(refused == 413 && problem.contains("2000000 JSON values"), "{problem}");

    let arguments = vec![hide_zeros(&server, &session, 21_000).await; 100];
    let request = json!({"session_id": session, "tool": "ping", "arguments": arguments});
    let reply = server.agent.post("/check-call", &request).await.unwrap();
    assert_eq!(reply["violations"][0]["type"], "expansion_limit");
}

#[tokio::test]
async fn a_large_label_is_not_repeated_for_any_number_of_items() {
    let server = server!("tools: {profile: {confidentiality: user_identity, principals: session}}").start().await;
    let owners: Vec<_> = (0..256).map(|user| json!({"tenant_id": "acme", "user_id": user.to_string()})).collect();
    server.agent.post("/sessions", &json!({"id": "s", "principals": owners})).await.unwrap();
    check(&server.agent, "s", "profile").await.unwrap();
    let items = |count| json!({"session_id": "s", "call_id": "profile", "items": vec![json!({"content": 0}); count]});
    let segments = json!({"session_id": "s", "segments": vec![json!({"call_id": "profile", "content": 0}); 1000]});
    assert_eq!(status(server.agent.post("/label", &items(10_000)).await), 422);
    assert_eq!(status(server.agent.post("/envelope", &segments).await), 422);
    assert_eq!(status(server.agent.post("/label", &items(10)).await), 200);
}
