use serde_json::{Value, json};
use sluicegate_testkit::server;
use sluicegate_testkit::server::token;

use crate::{POLICY, Session, text};

#[tokio::test]
async fn a_bad_request_is_refused_by_name_and_changes_nothing() {
    let server = server!(POLICY).start().await;
    let session = Session::new(&server).await;
    let before = session.events().await;
    let http = sluicegate_client::http_builder().no_proxy().build().unwrap();
    let with = |fields: &str| format!(r#"{{"session_id":"{}",{fields}}}"#, session.id);
    let item = |item: &str| with(&format!(r#""channel":"user","items":[{{"content":1}},{item}]"#));
    for (path, body, status, detail) in [
        ("/check-call", with(r#""tool":"QUOTED"#), 400, "the body is not usable JSON: EOF"),
        ("/check-call", r#"["QUOTED"]"#.into(), 400, "the body must be a JSON object"),
        ("/check-call", with(r#""tool":"echo","argumnets":{}"#), 422, "argumnets: unknown field"),
        ("/check-call", with(r#""tool":"echo","QUOTED 1":1"#), 422, "(a key): unknown field"),
        ("/check-call", with(r#""tool":"echo","tool":"deploy""#), 422, "duplicate field `tool`"),
        ("/check-call", with(r#""tool":"a\u0000QUOTED""#), 422, "tool: must be 1 to 256 bytes"),
        ("/check-call", with(&format!(r#""tool":"echo","arguments":{}"#, "[".repeat(100_000))), 400, "120 levels"),
        ("/label", item(&format!(r#"{{"content":"{}"}}"#, "x".repeat(16 << 20))), 413, "16 MiB"),
        (
            "/label",
            item(r#"{"content":1,"label":{"integrity":"QUOTED"}}"#),
            422,
            "items[1].label.integrity: unknown value",
        ),
        ("/label", item(r#"{"content":1,"label":"QUOTED, expected QUOTED"}"#), 422, "items[1].label: invalid type"),
        ("/label", item(r#"{"content":1,"label":{"readers":["QUOTED"]}}"#), 422, "items[1].label: only a private"),
        ("/label", item("{}"), 422, "items[1]: missing field `content`"),
        ("/label", with(r#""items":[]"#), 422, "call_id: give either this or channel"),
        ("/label", with(r#""channel":"retrieved","items":[{"content":1,"source":"QUOTED"}]"#), 422, "items[0].source"),
        ("/nowhere", String::new(), 404, "no such route"),
        ("/healthz", String::new(), 405, "another method"),
    ] {
        let reply =
            http.post(format!("{}{path}", server.url)).bearer_auth(token("agent")).body(body).send().await.unwrap();
        assert_eq!(reply.headers()["content-type"], "application/problem+json");
        let (got, problem) = (reply.status().as_u16(), reply.json::<Value>().await.unwrap());
        assert_eq!((got, &problem["status"]), (status, &json!(status)), "{problem}");
        assert!(text(&problem["detail"]).contains(detail) && !problem.to_string().contains("QUOTED"), "{problem}");
    }
    for query in ["limit=0", "limit=1001", "sesion_id=s", "type=chek", "since=today", "after=x", "tool=%00"] {
        assert_eq!(server.agent.get(&format!("/audit?{query}")).await.unwrap_err().status(), Some(422), "{query}");
    }
    assert_eq!(session.events().await, before);
    assert!(!server.logs().contains("QUOTED"));
}

#[tokio::test]
async fn a_body_saved_with_a_byte_order_mark_is_read() {
    let server = server!(POLICY).start().await;
    let http = sluicegate_client::http_builder().no_proxy().build().unwrap();
    let request = http.post(format!("{}/sessions", server.url)).bearer_auth(token("agent"));
    assert_eq!(request.body("\u{feff}{\r\n\"id\": \"s\"}\r\n").send().await.unwrap().status(), 201);
}

#[tokio::test]
async fn a_bad_policy_stops_the_start_with_its_line() {
    let aliases = (1..12).map(|level| format!("  g{level}: &g{level} [{}]\n", format!("*g{},", level - 1).repeat(9)));
    for (policy, cause) in [
        (format!("groups:\n  g0: &g0 [x]\n{}", aliases.collect::<String>()), "policy.yaml"),
        ("tools:\n  a:\n    acepts_untrusted: true".into(), "policy.yaml:3"),
        ("tools:\n  a:\n    acepts_untrusted: true".into(), "accepts_untrusted"),
        ("mode: block\nblock_patterns:\n  id: '('".into(), "policy.yaml:3"),
        ("tools:\n  a: {confidentiality: user_identity}".into(), "principals: session"),
    ] {
        let logs = server!(&policy).try_start().await.err().unwrap();
        assert!(logs.contains(cause), "{logs}");
    }
}
