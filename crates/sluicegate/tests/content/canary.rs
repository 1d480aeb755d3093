//! One secret is sent everywhere that text can go, and looked for everywhere that text can end up.

use std::fs;

use serde_json::{Value, json};
use sluicegate_testkit::on_both_databases;
use sluicegate_testkit::server::{Server, Store};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::fixture::{MARK, POLICY, Session, api_token, credential, database_url, metrics, private_key};
use crate::provider::{Provider, answer, failure};

/// Each use has a session of its own, so that none profits from a secret that another has sealed.
async fn replies_to(secret: &str, server: &Server, provider: &Provider) -> Vec<String> {
    let text = format!("Use {secret} here.");
    let items = json!([{"content": text}, {"content": {secret: [secret]}}]);
    let mut replies = Vec::new();
    let mut send = async |session: &Session, path: &str, body: Value| {
        let reply = session.try_post(path, body).await;
        replies.push(reply.as_ref().map_or_else(ToString::to_string, ToString::to_string));
        reply.unwrap_or_default()
    };

    let mut well_formed = vec![
        ("/check-call", json!({"tool": "post", "arguments": {"body": text}})),
        (
            "/check-call",
            json!({"tool": "post", "arguments": {secret: 1}, "batch": api_token(1), "worker": api_token(1)}),
        ),
        ("/check-call", json!({"tool": api_token(1), "arguments": {}})),
        ("/check-call", json!({"tool": "deploy", "arguments": {"body": text}})),
        ("/check-output", json!({"text": text})),
        ("/inspect", json!({"variable_id": secret, "reason": text})),
        ("/quarantine", json!({"prompt": text, "schema": {"type": "string", "description": text}})),
    ];
    provider.will([answer(&json!({"value": text}).to_string())]);
    for channel in ["system", "developer", "user", "retrieved"] {
        well_formed.push(("/label", json!({"channel": channel, "items": items, "hide": false})));
        well_formed.push(("/envelope", json!({"segments": [{"channel": channel, "content": text}]})));
    }
    for (path, body) in well_formed {
        assert!(send(&Session::on(server).await, path, body).await.is_object(), "{path}");
    }

    for (path, body) in [
        ("/label", json!({"channel": secret, "items": []})),
        ("/label", json!({"channel": "user", "items": secret})),
        ("/label", json!({"channel": "user", "items": [], secret: 1})),
        ("/label", json!({"channel": "user", "items": [{"content": 1, "label": {"integrity": secret}}]})),
        ("/label", json!({"channel": "retrieved", "items": [{"content": 1, "source": secret}]})),
        ("/label", json!({"call_id": secret, "items": items})),
        ("/check-call", json!({"tool": "post", "call_id": secret})),
        ("/quarantine", json!({"prompt": "Go.", "schema": {"type": secret}})),
    ] {
        assert!(send(&Session::on(server).await, path, body).await.is_null(), "{path} refuses it");
    }

    for error in [false, true] {
        let session = Session::on(server).await;
        let request = json!({"call_id": session.open_call("fetch").await, "items": items, "error": error});
        let hidden = send(&session, "/label", request).await["items"][0]["content"].clone();
        provider.will([answer(&text), failure(403, "", &text, "")]);
        let asking = json!({"prompt": "Repeat it.", "variable_ids": [hidden]});
        let answered = send(&session, "/quarantine", asking.clone()).await["items"][0]["content"].clone();
        send(&session, "/quarantine", asking).await;
        for reference in [hidden, answered] {
            send(&session, "/check-output", json!({"text": reference})).await;
            assert_eq!(send(&session, "/inspect", json!({"variable_id": reference})).await["decision"], "allow");
        }
    }
    replies
}

/// Everything that the database holds, with bytes in hex as Postgres prints them.
async fn stored(server: &Server) -> String {
    let Some(url) = server.store().url() else {
        let files = fs::read_dir(server.data_dir()).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
        return files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
    };
    let mut database = PgConnection::connect(url).await.unwrap();
    let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema()";
    let mut rows = Vec::<String>::new();
    for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut database).await.unwrap() {
        let all = AssertSqlSafe(format!("SELECT whole::text FROM {table} whole"));
        rows.extend(sqlx::query_scalar::<_, String>(all).fetch_all(&mut database).await.unwrap());
    }
    rows.concat()
}

async fn a_canary_turns_up_nowhere(store: Store) {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).on(store).env("RUST_LOG", "trace").start().await;
    let mut replies = Vec::new();
    for secret in [api_token(1), database_url(&credential(12)), private_key("\n")] {
        replies.extend(replies_to(&secret, &server, &provider).await);
    }
    let mut approvals = String::new();
    for approval in server.approver.get("/approvals").await.unwrap()["approvals"].as_array().unwrap() {
        let id = approval["id"].as_str().unwrap();
        let decision =
            json!({"approval_id": id, "decision": "reject", "reason": api_token(1), "on_behalf_of": api_token(1)});
        approvals += &server.approver.get(&format!("/approvals/{id}")).await.unwrap().to_string();
        approvals += &server.approver.post("/approve", &decision).await.unwrap().to_string();
    }

    // Each place comes with something that it must hold, to show that it was really read.
    for (place, text, expected) in [
        ("replies", replies.join("\n"), "[var_"),
        ("quarantine requests", provider.requests().iter().map(|request| request.body.to_string()).collect(), "[var_"),
        ("approvals", approvals, "[masked]"),
        ("audit", Value::from(server.auditor.audit(&[]).await.unwrap()).to_string(), "sealed"),
        ("logs", server.logs() + &server.stdout(), "a quarantine call failed"),
        ("metrics", metrics(&server).await, "secret_in_arguments"),
        ("database", stored(&server).await, "deploy"),
    ] {
        assert!(text.contains(expected), "{place}");
        for form in [MARK.to_owned(), hex::encode(MARK)] {
            let around = text.find(&form).map(|at| &text[text.floor_char_boundary(at.saturating_sub(200))..at]);
            assert_eq!(around, None, "the canary is in the {place}");
        }
    }
}

on_both_databases!(a_canary_turns_up_nowhere);
