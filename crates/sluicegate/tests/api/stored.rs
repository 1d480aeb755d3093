//! What a release stored opens, whole, in every later one. A new storage format adds a file, and changes none.
//! So a dump has its own copy of the schema: with the migration in its place, an edit to that would go unnoticed.

use serde_json::json;
use sluicegate_testkit::server::{Server, Store};
use sluicegate_testkit::{on_both_databases, server};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{Session, text, violations};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/stored");

on_both_databases!(a_store_of_the_first_format_opens_whole);

async fn replace_store(server: &Server, name: &str) {
    if let Some(url) = server.store().url() {
        let dump = std::fs::read_to_string(format!("{STORED}/{name}.sql")).unwrap();
        let script = AssertSqlSafe(format!("DROP SCHEMA public CASCADE; CREATE SCHEMA public; {dump}"));
        sqlx::raw_sql(script).execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap();
    } else {
        std::fs::remove_dir_all(server.data_dir()).unwrap();
        std::fs::create_dir(server.data_dir()).unwrap();
        std::fs::copy(format!("{STORED}/{name}.db"), server.data_dir().join("sluicegate.db")).unwrap();
    }
}

/// The session `kept` has a hidden page with a secret in it, 60 of its budget spent, a snapshot with later events,
/// an open call `open`, and an approval. The session `erased` is erased.
async fn a_store_of_the_first_format_opens_whole(store: Store) {
    let mut server = server!(std::fs::read_to_string(format!("{STORED}/policy.yaml")).unwrap()).on(store).start().await;
    server.stop().await;
    replace_store(&server, "format-1").await;
    server.restart().await;
    assert!(server.run(&["audit", "verify"]).await.status.success());

    let session = Session { agent: server.agent.clone(), id: "kept".into() };
    let state = session.state().await;
    assert_eq!(state["principals"], json!([{"tenant_id": "acme", "user_id": "u-1"}]));
    assert_eq!(state["open_calls"].as_array().unwrap().last().unwrap()["call_id"], "open");
    let page = state["variables"].as_array().unwrap().iter().find(|variable| variable["sealed"] == false).unwrap();
    let saved = session.check(json!({"tool": "save", "arguments": page["id"]})).await;
    assert_eq!(saved["arguments"], json!({"text": "Use TICKET-4711."}));
    session.post("/label", json!({"call_id": saved["call_id"], "items": []})).await;

    let pay = async |amount| session.check(json!({"tool": "pay", "arguments": {"amount": amount}})).await;
    assert!(violations(&pay(60).await).contains(&"untrusted_context"));
    assert!(!violations(&pay(40).await).contains(&"untrusted_context"));
    let approvals = server.approver.get("/approvals?session_id=kept").await.unwrap();
    assert_eq!(text(&approvals["approvals"][0]["arguments"]["target"]), "production");
    assert_eq!(Session { id: "erased".into(), ..session }.events().await.last().unwrap()["type"], "session_erased");
}
