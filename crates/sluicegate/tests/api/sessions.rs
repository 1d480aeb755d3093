use reqwest::Method;
use serde_json::{Value, json};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, approval, decide, status, text, violations};

on_both_databases!(
    creation_is_idempotent_and_deletion_is_final,
    each_role_reaches_only_its_own,
    everything_survives_a_crash,
    erasure_leaves_decisions_and_no_people,
);

async fn creation_is_idempotent_and_deletion_is_final(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let create = |body| status(&server.agent, Method::POST, "/sessions", body);
    let (request, path) = (json!({"id": "a b/é", "capabilities": ["cap-x"]}), "/sessions/a%20b%2F%C3%A9");
    assert_eq!(create(request.clone()).await, 201);
    let session = Session { agent: server.agent.clone(), id: "a b/é".into() };
    session.check(json!({"tool": "fetch"})).await;
    let (again, state) = server.agent.request(Method::POST, "/sessions", Some(&request)).await.unwrap();
    assert_eq!((again, &state["hops"], text(&state["context"]["integrity"])), (200, &json!(1), "untrusted"));
    assert_eq!(create(json!({"id": "a b/é"})).await, 409);
    assert_eq!(create(json!({"id": "~own"})).await, 422);
    assert_eq!(create(json!({"id": "self", "parent": "self"})).await, 404);

    let pending = session.check(json!({"tool": "pay"})).await;
    assert_eq!(status(&server.agent, Method::DELETE, path, Value::Null).await, 204);
    assert_eq!(status(&server.agent, Method::GET, path, Value::Null).await, 404);
    assert_eq!(session.send("/check-call", json!({"tool": "deploy"})).await.0, 404);
    assert_eq!(create(request).await, 409);
    let ended = approval(&server.approver, &pending).await;
    assert_eq!((text(&ended["status"]), ended.get("arguments")), ("cancelled", None));
    assert_eq!(session.events().await.last().unwrap()["type"], "session_deleted");
}

async fn each_role_reaches_only_its_own(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = Session::new(&server).await;
    let pending = session.check(json!({"tool": "pay", "arguments": {"to": "someone"}})).await;
    let (id, approval_id) = (&session.id, text(&pending["approval"]["id"]));
    let stranger = sluicegate_client::Client::new(&server.url, &"x".repeat(32)).unwrap();
    let callers = [&stranger, &server.other_agent, &server.auditor, &server.agent, &server.approver];
    for (method, path, body, expected) in [
        (Method::GET, format!("/sessions/{id}"), Value::Null, [401, 404, 200, 200, 200]),
        (Method::GET, format!("/audit?session_id={id}"), Value::Null, [401, 404, 200, 200, 200]),
        (Method::GET, format!("/approvals/{approval_id}"), Value::Null, [401, 404, 403, 200, 200]),
        (Method::POST, "/check-call".into(), json!({"session_id": id, "tool": "echo"}), [401, 404, 403, 200, 403]),
        (Method::POST, format!("/sessions/{id}/runs"), Value::Null, [401, 404, 403, 200, 403]),
        (Method::POST, format!("/sessions/{id}/unlock"), Value::Null, [401, 403, 403, 403, 200]),
        (Method::POST, "/sessions".into(), json!({"parent": id}), [401, 404, 403, 201, 403]),
        (
            Method::POST,
            "/approve".into(),
            json!({"approval_id": approval_id, "decision": "reject"}),
            [401, 403, 403, 403, 200],
        ),
        (Method::GET, "/readyz".into(), Value::Null, [200; 5]),
        (Method::POST, format!("/sessions/{id}/erase"), Value::Null, [401, 403, 403, 403, 200]),
    ] {
        for (caller, expected) in callers.iter().zip(expected) {
            assert_eq!(status(caller, method.clone(), &path, body.clone()).await, expected, "{method} {path}");
        }
    }
    assert_eq!(server.other_agent.audit(&[]).await.unwrap(), Vec::<Value>::new());
    assert_eq!(server.other_agent.get("/approvals").await.unwrap()["approvals"], json!([]));
}

async fn everything_survives_a_crash(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let session = Session::new(&server).await;
    let page = session.hide(json!({"text": "hidden"})).await;
    let payment = json!({"tool": "pay", "call_id": "p", "worker": "first"});
    assert_eq!(decide(&server, &session.check(payment.clone()).await, "approve").await, 200);
    let (state, events) = (session.state().await, session.events().await);

    server.kill();
    server.restart().await;
    let session = session.on(&server);
    assert_eq!((session.state().await, session.events().await), (state, events));
    assert_eq!(violations(&session.check(json!({"tool": "echo", "worker": "second"})).await), ["run_interrupted"]);
    let collect = json!({"tool": "pay", "call_id": "p", "worker": "second"});
    let collected = session.check(collect.clone()).await;
    assert_eq!((text(&collected["decision"]), &collected["hops"]), ("allow", &json!(3)));
    let echoed = session.check(json!({"tool": "echo", "worker": "second", "arguments": {"page": page}})).await;
    assert_eq!(echoed["arguments"], json!({"page": {"text": "hidden"}}));

    server.kill();
    server.restart().await;
    assert_eq!(session.on(&server).check(collect).await["approval"]["status"], "pending");
}

async fn erasure_leaves_decisions_and_no_people(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let people = json!([{"tenant_id": "acme", "user_id": "user-4711"}]);
    server.agent.post("/sessions", &json!({"id": "s", "principals": people})).await.unwrap();
    server.agent.post("/sessions", &json!({"id": "child", "parent": "s"})).await.unwrap();
    let session = Session { agent: server.agent.clone(), id: "s".into() };
    let pending = session.check(json!({"tool": "pay"})).await;
    let ruling = json!({"approval_id": pending["approval"]["id"], "decision": "reject", "reason": "a private reason"});
    server.approver.post("/approve", &ruling).await.unwrap();
    let trail = async || json!(server.auditor.audit(&[]).await.unwrap()).to_string();
    assert!(trail().await.contains("user-4711") && trail().await.contains("a private reason"));

    for _ in 0..2 {
        assert_eq!(
            server.approver.post("/sessions/s/erase", &json!({})).await.unwrap()["erased"],
            json!(["s", "child"])
        );
    }
    assert!(!trail().await.contains("user-4711") && !trail().await.contains("a private reason"));
    let denials = server.auditor.audit(&[("decision", "deny")]).await.unwrap();
    assert_eq!((denials.len(), violations(&denials[0])), (1, vec!["approval_required"]));
    assert_eq!(status(&server.agent, Method::POST, "/sessions", json!({"id": "s"})).await, 409);
}
