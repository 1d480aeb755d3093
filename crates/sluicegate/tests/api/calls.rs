use serde_json::{Value, json};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, approval, text, violations};

on_both_databases!(values_come_back_exactly, an_old_open_call_counts_until_it_is_labelled);

async fn values_come_back_exactly(store: Store) {
    const ODD: &str = r#"{"z":"a\u0000b","\u0000":123456789012345678901234567890,"a":[0.1000000000000000000000001,{"$serde_json::private::RawValue":"1"}]}"#;
    let odd = sluicegate_engine::json::parse(ODD.as_bytes()).unwrap();
    let mut server = server!(POLICY).on(store).start().await;
    let session = Session::new(&server).await;
    let reference = session.hide(odd.clone()).await;
    let pending = session.check(json!({"tool": "pay", "arguments": reference})).await;
    server.restart().await;
    let raw = async |role: &str, path: String, body: Option<Value>| {
        let http = sluicegate_client::http_builder().no_proxy().build().unwrap();
        let url = format!("{}{path}", server.url);
        let request = body.map_or_else(|| http.get(&url), |body| http.post(&url).body(body.to_string()));
        request.bearer_auth(sluicegate_testkit::server::token(role)).send().await.unwrap().text().await.unwrap()
    };
    for arguments in [odd, json!(reference)] {
        let call = json!({"session_id": session.id, "tool": "echo", "arguments": arguments});
        assert!(raw("agent", "/check-call".into(), Some(call)).await.contains(ODD));
    }
    assert!(raw("approver", format!("/approvals/{}", text(&pending["approval"]["id"])), None).await.contains(ODD));
    assert_eq!(approval(&server.agent, &pending).await["status"], "pending");
}

async fn an_old_open_call_counts_until_it_is_labelled(store: Store) {
    let mut server = server!(format!("{POLICY}max_tool_hops: 1000")).on(store).start().await;
    let session = Session::new(&server).await;
    session.check(json!({"tool": "fetch", "call_id": "old", "batch": "b"})).await;
    for _ in 0..150 {
        assert_eq!(session.check(json!({"tool": "deploy", "batch": "b"})).await["decision"], "allow");
    }
    session.post("/label", json!({"channel": "user", "items": []})).await;
    server.restart().await;
    let session = session.on(&server);
    let denied = session.check(json!({"tool": "deploy"})).await;
    assert_eq!(denied["violations"][0]["caused_by"], json!([{"seq": 2, "tool": "fetch"}]));

    let result = json!({"call_id": "old", "items": [{"content": "page"}]});
    for _ in 0..2 {
        assert_eq!(session.post("/label", result.clone()).await["items"][0]["label"]["integrity"], "untrusted");
    }
    assert_eq!(session.check(json!({"tool": "deploy"})).await["decision"], "allow");
    session.post("/label", json!({"channel": "user", "items": []})).await;
    assert_eq!(session.send("/label", result).await.0, 409);
}

#[tokio::test]
async fn only_an_allowed_call_can_be_labelled_and_a_reused_id_joins_both() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    session.check(json!({"tool": "pay", "call_id": "denied"})).await;
    for call_id in ["denied", "unknown"] {
        assert_eq!(session.send("/label", json!({"call_id": call_id, "items": []})).await.0, 409);
    }
    session.check(json!({"tool": "fetch", "call_id": "c"})).await;
    session.post("/label", json!({"call_id": "c", "items": []})).await;
    session.check(json!({"tool": "notes", "call_id": "c"})).await;
    let reply = session.post("/label", json!({"call_id": "c", "items": [{"content": "a late part"}]})).await;
    assert_eq!(reply["items"][0]["label"], json!({"integrity": "untrusted", "confidentiality": "private"}));
}

#[tokio::test]
async fn references_expand_by_the_contract() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let inner = session.hide(json!({"n": [1, "two"]})).await;
    let outer = session.hide(json!(format!("<{inner}> [var_0123456789abcdef]"))).await;
    let bare = inner.trim_matches(['[', ']']);
    let echo = |value: Value| session.check(json!({"tool": "echo", "arguments": value}));
    for (sent, expanded) in [
        (json!([format!("[ {bare} ]"), bare]), json!([{"n": [1, "two"]}, {"n": [1, "two"]}])),
        (json!(outer), json!(r#"<{"n":[1,"two"]}> [var_0123456789abcdef]"#)),
        (json!({bare: format!("x{bare} {bare}0")}), json!({bare: format!("x{bare} {bare}0")})),
        (json!("var_0123456789abcdef and items[var_a]"), json!("var_0123456789abcdef and items[var_a]")),
    ] {
        assert_eq!(echo(sent).await["arguments"], expanded);
    }
    assert_eq!(violations(&echo(json!(format!("[{}]", &bare[..19]))).await), ["unknown_variable"]);
    let stranger = Session::new(&server).await.check(json!({"tool": "echo", "arguments": inner})).await;
    assert_eq!(violations(&stranger), ["unknown_variable"]);
}

#[tokio::test]
async fn an_expansion_stops_at_each_limit() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let is_allowed = async |value: Value| {
        let reply = session.check(json!({"tool": "echo", "arguments": value})).await;
        assert!(reply["decision"] == "allow" || violations(&reply) == ["expansion_limit"]);
        reply["decision"] == "allow"
    };
    let mut chain = vec![session.hide(json!("end")).await];
    for _ in 0..16 {
        chain.push(session.hide(json!(chain.last())).await);
    }
    assert!(is_allowed(json!(chain[15])).await && !is_allowed(json!(chain[16])).await);
    assert!(is_allowed(json!(chain[0].repeat(100))).await && !is_allowed(json!(chain[0].repeat(101))).await);
    let mebibyte = session.hide(json!(" ".repeat(1 << 20))).await;
    assert!(is_allowed(json!(mebibyte.repeat(3))).await && !is_allowed(json!(mebibyte.repeat(33))).await);
    let nest = |inner: &str| (0..100).fold(json!(inner), |value, _| json!([value]));
    assert!(!is_allowed(nest(&session.hide(nest("deep")).await)).await);
}

#[tokio::test]
async fn a_simulation_judges_and_stores_nothing() {
    let server = server!(POLICY).start().await;
    let simulate = async |tool, integrity| {
        let context = json!({"integrity": integrity, "confidentiality": "private"});
        server
            .auditor
            .post("/simulate", &json!({"tool": tool, "arguments": {"a": 1}, "context": context}))
            .await
            .unwrap()
    };
    assert_eq!(simulate("deploy", "trusted").await["arguments"], json!({"a": 1}));
    let denied = simulate("deploy", "untrusted").await;
    assert_eq!(violations(&denied), ["untrusted_context", "max_allowed_confidentiality"]);
    assert_eq!((denied.get("approval"), denied.get("arguments")), (None, None));
    assert_eq!(server.auditor.audit(&[]).await.unwrap(), Vec::<Value>::new());
}
