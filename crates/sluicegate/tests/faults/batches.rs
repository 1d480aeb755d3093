//! Requests share transactions, and must not share a fate.

use serde_json::json;
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::support::database::Database;
use crate::support::ledger::assert_chains_verify;
use crate::support::raw::Connection;
use crate::support::{POLICY, call, check, metric, sized};

async fn one_bad_request_fails_no_other(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let replica = server.replica().await;
    let mut database = Database::of(&server).await;
    // No input is known that a database refuses, so this one is taught to refuse a tool's name.
    let sqlite = "CREATE TABLE poisoned (never TEXT NOT NULL);
        CREATE TRIGGER poison BEFORE INSERT ON events WHEN NEW.tool = 'poison'
        BEGIN INSERT INTO poisoned VALUES (NULL); END";
    database.run(sqlite, "ALTER TABLE events ADD CHECK (tool <> 'poison')").await;

    for _ in 0..sized(1, 10) {
        let mut requests = Vec::new();
        for number in 0..32 {
            let session = server.session().await;
            let with_nul = json!({"session_id": session, "tool": "deploy", "arguments": {"\0": "\0"}});
            requests.push(match number % 8 {
                1 => (call(&session, "poison"), None),
                3 => (with_nul, Some("deny")),
                5 => {
                    // The server's cached state is now stale, and cleaner than the store's.
                    check(&replica.agent, &session, "fetch").await.unwrap();
                    (call(&session, "send"), Some("deny"))
                }
                _ => (call(&session, "send"), Some("allow")),
            });
        }
        database.hold_commits().await;
        let mut connections = Vec::new();
        for (request, _) in &requests {
            connections.push(Connection::post(&server, "/check-call", request).await);
        }
        server.agent.get("/healthz").await.unwrap();
        database.release_commits().await;
        for (mut connection, (_, decision)) in connections.into_iter().zip(requests) {
            match decision {
                Some(decision) => assert_eq!(connection.json().await["decision"], decision),
                None => assert_eq!(connection.reply().await.0, 503),
            }
        }
    }
    let transactions = metric(&server, "sluicegate_commit_batch_size_count").await;
    assert!(metric(&server, "sluicegate_commit_batch_size_sum").await > transactions, "nothing was batched");
    server.agent.get("/readyz").await.unwrap();
    assert_chains_verify(&server).await;
}

on_both_databases!(one_bad_request_fails_no_other);
