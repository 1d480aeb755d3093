use futures::future::join_all;
use serde_json::{Value, json};
use sluicegate_testkit::server::{Server, Store};
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, decide, status, text, violations};

on_both_databases!(
    races_on_one_server,
    races_across_eight_replicas,
    a_replica_never_answers_from_a_stale_cache,
    a_shared_budget_holds_across_sessions_and_replicas
);

async fn races_on_one_server(store: Store) {
    race(&[server!(format!("{POLICY}max_tool_hops: 40")).on(store).start().await]).await;
}

async fn races_across_eight_replicas(store: Store) {
    let first = server!(format!("{POLICY}max_tool_hops: 40")).on(store).start().await;
    let mut servers = join_all((1..8).map(|_| first.replica())).await;
    servers.push(first);
    race(&servers).await;
}

async fn race(servers: &[Server]) {
    let allowed = async |session: &Session, call: Value, count| {
        let sessions: Vec<_> = servers.iter().cycle().take(count).map(|server| session.on(server)).collect();
        let replies = join_all(sessions.iter().map(|session| session.check(call.clone()))).await;
        replies.iter().filter(|reply| reply["decision"] == "allow").count()
    };
    let (session, payment) = (Session::new(&servers[0]).await, json!({"tool": "pay", "call_id": "p"}));
    let pending = session.check(payment.clone()).await;
    let mut rulings = join_all(servers.iter().cycle().take(6).map(|server| decide(server, &pending, "approve"))).await;
    rulings.sort_unstable();
    assert_eq!(rulings, [200, 409, 409, 409, 409, 409]);
    assert_eq!(allowed(&session, payment, 20).await, 1);

    let session = Session::new(&servers[0]).await;
    assert_eq!(allowed(&session, json!({"tool": "echo"}), 60).await, 40);
    let seqs: Vec<_> = session.events().await.iter().map(|event| event["seq"].as_u64().unwrap()).collect();
    assert_eq!(seqs, (1..=61).collect::<Vec<_>>());

    let parent = Session::new(&servers[0]).await;
    let children = servers.iter().cycle().take(6).map(async |server| {
        let child = server.agent.post("/sessions", &json!({"parent": parent.id})).await.unwrap();
        allowed(&Session { id: text(&child["id"]).into(), ..parent.clone() }, json!({"tool": "echo"}), 10).await
    });
    assert_eq!(join_all(children).await.into_iter().sum::<usize>(), 40, "children share their parent's hops");

    let create = |server| status(server, reqwest::Method::POST, "/sessions", json!({"id": "once"}));
    let created = join_all(servers.iter().cycle().take(6).map(|server| create(&server.agent))).await;
    assert_eq!(created.iter().map(|status| status - 200).sum::<u16>(), 1, "{created:?}");
    assert!(servers[0].run(&["audit", "verify"]).await.status.success());
}

async fn a_replica_never_answers_from_a_stale_cache(store: Store) {
    let first = server!(POLICY).on(store).start().await;
    let second = first.replica().await;
    let here = Session::new(&first).await;
    let there = here.on(&second);
    there.state().await;
    here.check(json!({"tool": "fetch", "call_id": "f"})).await;
    let labelled = there.post("/label", json!({"call_id": "f", "items": [{"content": "text"}]})).await;
    assert_eq!(here.state().await["open_calls"], json!([]));
    here.post("/inspect", json!({"variable_id": labelled["items"][0]["variable"]})).await;
    assert_eq!(violations(&there.check(json!({"tool": "deploy"})).await), ["untrusted_context"]);
    first.agent.delete(&format!("/sessions/{}", here.id)).await.unwrap();
    assert_eq!(there.send("/check-call", json!({"tool": "echo"})).await.0, 404);
}

async fn a_shared_budget_holds_across_sessions_and_replicas(store: Store) {
    let policy = "
budgets: {refunds: {limit: 100, per: principal, every: 1d}}
tools: {refund: {source_integrity: trusted, arguments: {amount: {type: money, always: {budget: refunds}}}}}";
    let server = server!(policy).on(store).start().await;
    let replica = server.replica().await;
    let refund = async |server: &Server, user: &str| {
        let session = json!({"principals": [{"tenant_id": "acme", "user_id": user}]});
        let session_id = &server.agent.post("/sessions", &session).await.unwrap()["id"];
        let check = json!({"session_id": session_id, "tool": "refund", "arguments": {"amount": 12.5}});
        server.agent.post("/check-call", &check).await.unwrap()["decision"] == "allow"
    };
    let allowed = join_all([&server, &replica].repeat(10).into_iter().map(|server| refund(server, "ann"))).await;
    assert_eq!(allowed.into_iter().filter(|is_allowed| *is_allowed).count(), 8);
    assert!(refund(&server, "bo").await);

    let draws = server.auditor.audit(&[("type", "budget_drawn")]).await.unwrap();
    assert_eq!(draws.len(), 9);
    assert!(draws.iter().all(|event| event["charge"] == json!({"budgets": ["refunds"]})), "{draws:?}");
}
