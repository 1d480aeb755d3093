use serde_json::{Value, json};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, approval, text, violations};

on_both_databases!(values_come_back_exactly, an_old_open_call_counts_until_it_is_labelled);

async fn values_come_back_exactly(store: Store) {
    const ODD: &str = r#"{"z":"a\u0000b","\u0000":123456789012345678901234567890,"a":[0.1000000000000000000000001,{"$serde_json::private::RawValue":"1"}]}"#;
    let odd = sluicegate_api::json::parse(ODD.as_bytes()).unwrap();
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
async fn a_denial_names_the_tool_whose_result_was_inspected() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    session.post("/inspect", json!({"variable_id": session.hide(json!("page")).await})).await;
    let denied = session.check(json!({"tool": "deploy"})).await;
    assert_eq!(denied["violations"][0]["caused_by"], json!([{"seq": 4, "tool": "fetch", "channel": "inspect"}]));
    assert_eq!(server.agent.audit(&[("tool", "fetch"), ("type", "inspect")]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_label_in_the_arguments_counts_where_it_does_in_fides() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let untrusted = json!({"integrity": "untrusted", "confidentiality": "public"});
    for (arguments, decision) in [
        (json!([{"security_label": untrusted}]), "deny"),
        (json!([{"label": untrusted}]), "deny"),
        (json!({"label": {"integrity": "untrusted"}}), "allow"),
        (json!({"security_label": {"integrity": {"untrusted": null}, "confidentiality": "public"}}), "allow"),
    ] {
        let reply = session.check(json!({"tool": "deploy", "arguments": arguments})).await;
        assert_eq!(reply["decision"], decision, "{arguments}");
    }
}

#[tokio::test]
async fn a_planted_secret_cannot_give_a_tool_the_rules_of_another() {
    let server = server!(format!("{POLICY}  web_*: {{}}\n  '*': {{source_integrity: trusted}}")).start().await;
    let session = Session::new(&server).await;
    let tool = "web_fetch_page_text";
    session.hide(json!(format!("postgres://app:{tool}@db.internal/shop"))).await;
    let reply = session.check(json!({"tool": tool})).await;
    assert_eq!((violations(&reply), reply.get("approval")), (vec!["secret_in_arguments"], None));
}

#[tokio::test]
async fn a_result_chooses_neither_the_size_of_its_label_nor_its_number_of_variables() {
    let mail = "  mail: {confidentiality: private, reader_fields: [to], fields: {'parts[]': untrusted}}";
    let server = server!(format!("{POLICY}{mail}")).start().await;
    let session = Session::new(&server).await;
    let result = async |contents: Vec<Value>| {
        let items: Vec<_> = contents.into_iter().map(|content| json!({"content": content})).collect();
        let call = session.check(json!({"tool": "mail"})).await;
        session.post("/label", json!({"call_id": call["call_id"], "items": items})).await["items"].take()
    };
    let crowd: Vec<_> = (0..1000).map(|number| format!("u{number}")).collect();
    let items = result(vec![json!({"to": ["a".repeat(9000), "bo"]}), json!({"to": crowd})]).await;
    assert_eq!(items[0]["label"]["readers"], json!(["bo"]));
    assert_eq!(items[1]["label"]["readers"].as_array().unwrap().len(), 256);

    let items = result([1500, 501, 500].map(|count| json!({"parts": vec![0; count]})).into()).await;
    let hidden_whole = items.as_array().unwrap().iter().map(|item| item.get("variable").is_some());
    assert!(hidden_whole.eq([false, true, false]));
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
