//! Paths, keys and fields.

use reqwest::Method;
use serde_json::json;
use sluicegate_testkit::server::token;

use crate::provider::say;
use crate::{Dialect, KEY, World};

#[tokio::test]
async fn the_provider_gets_its_own_key_and_unknown_fields_but_never_the_token() {
    let world = World::start().await;
    for mut agent in world.agents().map(crate::Agent::named) {
        agent
            .history
            .push(json!({"role": "user", "content": format!("My token: {}", token("agent")), "novel": [1.50]}));
        agent.fields["novel"] = "123456789012345678901234567890.10".parse().unwrap();
        agent.headers.extend([("x-novel", "kept".into()), ("x-copy", token("agent"))]);
        agent.turn([say("Hello.")]).await;
        let asked = world.provider.last();
        let (headers, body) = (format!("{:?}", asked.headers), asked.body());
        assert!(headers.contains(KEY) && headers.contains("kept") && !headers.contains("sluicegate-"), "{headers}");
        assert!(!(headers + &asked.text).contains(&token("agent")));
        assert_eq!(
            (&body["novel"], &asked.history().pop().unwrap()["novel"]),
            (&agent.fields["novel"], &json!([1.50]))
        );
        assert!(asked.uri.starts_with("/base/v1/"));
    }
}

#[tokio::test]
async fn without_a_key_of_its_own_the_clients_passes() {
    let world = World::with(|setup| setup.env("SLUICEGATE_UPSTREAM_P_API_KEY", "")).await;
    let mut agent = world.agent(Dialect::Chat);
    agent.user("Hello.");
    agent.ask([say("Hello.")]).await;
    assert!(!world.provider.last().headers.contains_key("authorization"));
    agent.headers = vec![("authorization", "Bearer mine".into()), ("sluicegate-token", token("agent"))];
    agent.ask([say("Hello.")]).await;
    let headers = world.provider.last().headers;
    assert!(headers["authorization"] == "Bearer mine" && !headers.contains_key("sluicegate-token"));
}

#[tokio::test]
async fn only_an_agent_is_served_and_only_in_its_own_sessions() {
    let world = World::start().await;
    let mut agent = world.agent(Dialect::Messages);
    agent.fetch_page().await;
    let session = agent.turn([say("It says REFERENCE")]).await.session;
    for (key, status) in [("wrong".to_owned(), 401), (token("approver"), 403), (token("other-agent"), 409)] {
        agent.headers = vec![("x-api-key", key), ("sluicegate-session", session.clone())];
        let reply = agent.ask([]).await;
        assert!(reply.status == status && reply.raw.starts_with(r#"{"type":"error""#), "{}", reply.raw);
    }
    agent.headers.pop();
    agent.user("And?");
    assert_ne!(agent.ask([say("Nothing.")]).await.session, session);
}

#[tokio::test]
async fn any_other_path_or_unguardable_field_is_refused() {
    let world = World::start().await;
    let mut agent = world.agent(Dialect::Chat);
    for (method, path, status) in [
        (Method::GET, "p/v1/models", 200),
        (Method::GET, "p/v1/models/org/small-1.7", 200),
        (Method::POST, "p/v1/embeddings", 200),
        (Method::POST, "p/v1/completions", 404),
        (Method::POST, "p/v1/threads/t/messages", 404),
        (Method::GET, "p/v1/responses/resp_1", 404),
        (Method::GET, "p/v1/models/..%2f..%2ffiles", 404),
        (Method::GET, "q/v1/models", 404),
    ] {
        world.provider.will([]);
        assert_eq!(agent.request(method, path).send().await.unwrap().status(), status, "{path}");
        assert_eq!(world.provider.received().len(), usize::from(status == 200));
    }
    agent.user("Hello.");
    for (field, value) in [("n", json!(2)), ("functions", json!([])), ("audio", json!({}))] {
        let mut agent = agent.clone();
        agent.fields[field] = value;
        let reply = agent.ask([]).await;
        assert!(reply.status == 400 && reply.error["message"].as_str().unwrap().starts_with(field));
    }
    for body in [
        "",
        "[]",
        r#"{"messages": 1}"#,
        r#"{"messages": [], "messages": []}"#,
        r#"{"messages": [{"role": "user", "content": 1}]}"#,
    ] {
        assert_eq!(agent.read(agent.post("").body(body).send().await.unwrap()).await.status, 400, "{body}");
    }
}

#[tokio::test]
async fn text_that_javascript_cut_in_half_is_still_taken() {
    let world = World::start().await;
    let agent = world.agent(Dialect::Chat);
    let body = r#"{"messages": [{"role": "user", "content": "cut ~ud83d"}]}"#.replace('~', "\\");
    world.provider.will([say("").then(crate::provider::Ending::Fails(418, "seen".into()))]);
    assert_eq!(agent.post("").body(body).send().await.unwrap().status(), 418);
}
