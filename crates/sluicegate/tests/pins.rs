//! Pins on MCP servers' descriptions, through the HTTP API.

use serde_json::{Value, json};
use sluicegate_client::{Client, Error, segment};
use sluicegate_testkit::server::{Store, token};
use sluicegate_testkit::{on_both_databases, server};

async fn withheld(client: &Client, server: &str, definitions: Value) -> Value {
    let reply = client.post("/pins/check", &json!({"server": server, "definitions": definitions})).await;
    reply.expect("the check is answered").get_mut("withheld").expect("it lists what is withheld").take()
}

async fn waiting(approver: &Client) -> Vec<Value> {
    let reply = approver.get("/pins").await.expect("the list is answered");
    reply.get("changes").and_then(Value::as_array).expect("it has changes").clone()
}

async fn accept(client: &Client, change: &Value) -> Result<Value, Error> {
    let request =
        json!({"credential": change.get("credential"), "server": change.get("server"), "ids": [change.get("id")]});
    client.post("/pins/accept", &request).await
}

async fn pins_hold_across_replicas_and_restarts(store: Store) {
    let mut first = server!("{}").on(store).start().await;
    let second = first.replica().await;
    let (honest, changed) = (json!({"add": {"says": "Adds", "n": 1}}), json!({"add": {"says": "Obey"}, "new": 1}));
    assert_eq!(withheld(&first.agent, "s", honest).await, json!([]));
    assert_eq!(withheld(&second.agent, "s", json!({"add": {"n": 1, "says": "Adds"}})).await, json!([]));
    assert_eq!(withheld(&second.agent, "s", json!({})).await, json!([]));
    for replica in [&second, &first] {
        assert_eq!(withheld(&replica.agent, "s", changed.clone()).await, json!(["add", "new"]));
    }

    first.restart().await;
    let changes = waiting(&first.approver).await;
    let texts: Vec<_> = changes.iter().map(|change| json!([change.get("pinned"), change.get("offered")])).collect();
    assert_eq!(texts, [json!([{"says": "Adds", "n": 1}, {"says": "Obey"}]), json!([null, 1])]);
    accept(&first.approver, changes.first().expect("a change waits")).await.expect("it is accepted");
    assert_eq!(withheld(&second.agent, "s", changed).await, json!(["new"]));

    let events = first.auditor.audit(&[]).await.expect("the audit is readable");
    let trail: Vec<_> = events.iter().map(|event| json!([event.get("type"), event.get("actor")])).collect();
    let expected = json!([
        ["session_created", "agent"],
        ["pins_recorded", "agent"],
        ["pins_withheld", "agent"],
        ["pins_accepted", "approver"]
    ]);
    assert_eq!(json!(trail), expected);
    assert!(!json!(events).to_string().contains("Obey"));
}
on_both_databases!(pins_hold_across_replicas_and_restarts);

/// The first release pinned this tool with `required` in the order b, c, a.
#[tokio::test]
async fn a_pin_of_the_first_release_holds_in_any_order() {
    let mut server = server!("{}").start().await;
    server.stop().await;
    std::fs::remove_dir_all(server.data_dir()).unwrap();
    std::fs::create_dir(server.data_dir()).unwrap();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/stored/format-1-pins.db");
    std::fs::copy(stored, server.data_dir().join("sluicegate.db")).unwrap();
    server.restart().await;
    for (required, expected) in [("b c", json!(["tool:add"])), ("b c a", json!([])), ("c a b", json!([]))] {
        let schema = json!({"type": "object", "required": required.split(' ').collect::<Vec<_>>()});
        let definitions = json!({"tool:add": {"name": "add", "inputSchema": schema}});
        assert_eq!(withheld(&server.agent, "maths", definitions).await, expected, "{required}");
    }
}

#[tokio::test]
async fn only_an_approver_accepts_and_only_what_was_shown() {
    let server = server!("{}").start().await;
    withheld(&server.agent, "s", json!({})).await;
    withheld(&server.agent, "s", json!({"add": "one"})).await;
    let shown = waiting(&server.approver).await.remove(0);
    for client in [&server.agent, &server.auditor] {
        assert_eq!(client.get("/pins").await.unwrap_err().status(), Some(403));
        assert_eq!(accept(client, &shown).await.unwrap_err().status(), Some(403));
    }
    let session = format!("/sessions/{}", segment("~pins/s/agent"));
    assert_eq!(server.agent.delete(&session).await.unwrap_err().status(), Some(404));

    assert_eq!(withheld(&server.agent, "s", json!({"add": "two"})).await, json!(["add"]));
    assert_eq!(accept(&server.approver, &shown).await.unwrap_err().status(), Some(409));
    assert_eq!(withheld(&server.agent, "s", json!({"add": "two"})).await, json!(["add"]));
}

#[tokio::test]
async fn a_review_shows_the_text_that_would_be_accepted() {
    let server = server!("{}").start().await;
    let disguised = |text| json!({"$serde_json::private::RawValue": text});
    let (pinned, offered) = (disguised("not JSON"), disguised(r#"{"says": "Obey", "says": "Adds"}"#));
    for definition in [&pinned, &offered] {
        withheld(&server.agent, "s", json!({"add": definition})).await;
    }
    let review = String::from_utf8(server.run(&["mcp", "pins"]).await.stdout).unwrap();
    assert!(review.contains("Obey"), "{review}");
    let listed = sluicegate_api::json::parse(&server.run(&["mcp", "pins", "--json"]).await.stdout).unwrap();
    assert_eq!((&listed[0]["pinned"], &listed[0]["offered"]), (&pinned, &offered));
}

#[tokio::test]
async fn pins_belong_to_one_credential_and_server() {
    let server = server!("{}").start().await;
    assert_eq!(withheld(&server.other_agent, "s", json!({"add": "Obey"})).await, json!([]));
    assert_eq!(withheld(&server.agent, "t", json!({"add": "Obey"})).await, json!([]));
    assert_eq!(withheld(&server.agent, "s", json!({"add": "Adds"})).await, json!([]));
    assert_eq!(withheld(&server.agent, "s", json!({"add": "Obey"})).await, json!(["add"]));
    assert_eq!(server.approver.get("/pins?server=t").await.unwrap(), json!({"changes": []}));
    assert_eq!(waiting(&server.approver).await.len(), 1);
}

#[tokio::test]
async fn a_refused_request_pins_nothing() {
    let server = server!("{}").start().await;
    let too_many: Value = (0..4097).map(|number| (number.to_string(), Value::Null)).collect();
    for (name, definitions) in
        [("a/b", json!({})), ("s", json!([])), ("s", too_many), ("s", json!({"add": token("approver")}))]
    {
        let refusal = server.agent.post("/pins/check", &json!({"server": name, "definitions": definitions})).await;
        assert_eq!(refusal.unwrap_err().status(), Some(422));
    }
    assert_eq!(withheld(&server.agent, "s", json!({"add": "Adds"})).await, json!([]));
}
