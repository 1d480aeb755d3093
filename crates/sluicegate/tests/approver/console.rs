use serde_json::json;
use sluicegate_testkit::server;

use crate::{POLICY, ask};

#[tokio::test]
async fn every_file_is_served_under_the_strict_policy() {
    let server = server!(POLICY).start().await;
    let http = sluicegate_client::http_builder_for(&server.url.parse().unwrap()).build().unwrap();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../sluicegate-server/ui")).unwrap() {
        let file = file.unwrap();
        let path = format!("/ui/{}", file.file_name().display()).replace("/index.html", "");
        let reply = http.get(format!("{}{path}", server.url)).send().await.unwrap();
        assert_eq!(reply.status(), 200, "{path}");
        let policy = reply.headers()["content-security-policy"].to_str().unwrap();
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{path}");
        assert!(!policy.contains("unsafe") && !reply.headers().contains_key("set-cookie"), "{path}");
        assert_eq!(reply.text().await.unwrap(), std::fs::read_to_string(file.path()).unwrap(), "{path}");
    }
}

#[tokio::test]
async fn a_token_learns_whose_it_is() {
    let server = server!(POLICY).start().await;
    assert_eq!(server.other_agent.get("/whoami").await.unwrap(), json!({"name": "other-agent", "role": "agent"}));
    assert_eq!(server.approver.get("/whoami").await.unwrap(), json!({"name": "approver", "role": "approver"}));
}

#[tokio::test]
async fn details_can_be_left_out_but_not_asked_for_by_an_agent() {
    let server = server!(POLICY).start().await;
    let id = ask(&server, &server.session().await, "c1", "send", &json!({"to": "ann"})).await;
    for (client, query, has_details) in [
        (&server.approver, "", true),
        (&server.approver, "?details=false", false),
        (&server.agent, "?details=true", false),
    ] {
        let listed = &client.get(&format!("/approvals{query}")).await.unwrap()["approvals"][0];
        assert_eq!((&listed["id"], listed.get("arguments").is_some()), (&json!(id), has_details), "{query}");
    }
}
