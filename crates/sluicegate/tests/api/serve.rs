use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use sluicegate_client::Client;
use sluicegate_testkit::server::{Store, eventually, token};
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, violations};

on_both_databases!(the_wrong_key_refuses_to_start);

async fn the_wrong_key_refuses_to_start(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    assert!(server.run(&["ready"]).await.status.success());
    assert!(server.stop().await.success());
    assert_eq!(server.run(&["ready"]).await.status.code(), Some(1));
    let logs = server.setup().env("SLUICEGATE_SECRET_KEY", "00".repeat(32)).try_start().await.err().unwrap();
    assert!(logs.contains("another secret key"), "{logs}");
}

#[tokio::test]
async fn missing_secrets_are_generated_and_the_printed_command_works() {
    let unset = ["SLUICEGATE_AGENT_TOKEN", "SLUICEGATE_APPROVER_TOKEN", "SLUICEGATE_SECRET_KEY"];
    let mut server = unset.iter().fold(server!(POLICY), |setup, name| setup.env(name, "")).start().await;
    for file in std::fs::read_dir(server.data_dir()).unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    let command = eventually("the example", async || Some(server.stdout().split_once("Try:")?.1.to_owned())).await;
    // These tests need only Rust, so the shell prints what curl would be given.
    let words = Command::new("sh").args(["-c", &format!("curl() {{ printf '%s\\n' \"$@\"; }}; {command}")]).output();
    let words = String::from_utf8(words.unwrap().stdout).unwrap();
    let [url, "-H", header, "-d", "{}"] = words.lines().collect::<Vec<_>>()[..] else { panic!("{words}") };
    let agent = Client::new(&server.url, header.trim_start_matches("Authorization: Bearer ")).unwrap();
    agent.post(url.trim_start_matches(&server.url), &json!({})).await.unwrap();

    let printed = String::from_utf8(server.run(&["token", "approver"]).await.stdout).unwrap();
    server.restart().await;
    assert_eq!(Client::new(&server.url, &printed).unwrap().audit(&[]).await.unwrap().len(), 1);
    assert!(!format!("{}{}", server.stdout(), server.logs()).contains(printed.trim()));
}

#[tokio::test]
async fn no_key_is_generated_for_a_store_that_exists() {
    let mut server = server!(POLICY).env("SLUICEGATE_SECRET_KEY", "").start().await;
    let (session, file) = (Session::new(&server).await, server.data_dir().join("secret.key"));
    let key = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(&file).unwrap();

    server.reload(POLICY);
    eventually("the reload", async || server.logs().contains("reloaded").then_some(())).await;
    let shown = session.post("/label", json!({"channel": "user", "items": [{"content": key.trim()}]})).await;
    assert_eq!(shown["items"][0]["content"], "[erased]", "the key in use is still kept out of content");
    server.stop().await;
    let logs = server.setup().try_start().await.err().unwrap();
    assert!(logs.contains("needs its secret key: restore"), "{logs}");
    assert!(!file.exists());

    std::fs::write(&file, key).unwrap();
    server.restart().await;
    assert_eq!(session.on(&server).state().await["id"], session.id);
}

#[tokio::test]
async fn weak_or_missing_secrets_refuse_to_start() {
    let postgres = Store::Url("postgres://127.0.0.1:1/none".into());
    for (store, name, value, cause) in [
        (Store::Sqlite, "SLUICEGATE_AGENT_TOKEN", "short".into(), "32 characters"),
        (Store::Sqlite, "SLUICEGATE_AGENT_TOKEN", token("approver"), "share a token"),
        (Store::Sqlite, "SLUICEGATE_SECRET_KEY", "abc".into(), "64 hex digits"),
        (postgres, "SLUICEGATE_SECRET_KEY", String::new(), "with Postgres, set SLUICEGATE_SECRET_KEY"),
    ] {
        let logs = server!(POLICY).on(store).env(name, value).try_start().await.err().unwrap();
        assert!(logs.contains(cause), "{logs}");
    }
}

#[tokio::test]
async fn a_reload_is_all_or_nothing() {
    let server = server!("tools: {old: {source_integrity: trusted}}").start().await;
    let session = Session::new(&server).await;
    let rotated = json!({"credentials": [{"name": "agent", "role": "agent", "tokens": [token("rotated")]}]});
    std::fs::write(server.credentials_path(), rotated.to_string()).unwrap();
    server.reload("tools: {new: {mode: sometimes}}");
    eventually("the refusal", async || server.logs().contains("old policy stays").then_some(())).await;
    assert_eq!(session.check(json!({"tool": "old"})).await["decision"], "allow");
    assert!(server.auditor.get("/policies").await.is_ok());

    server.reload("tools: {new: {}}");
    eventually("the reload", async || server.logs().contains("reloaded").then_some(())).await;
    let session = Session { agent: Client::new(&server.url, &token("rotated")).unwrap(), ..session };
    assert_eq!(violations(&session.check(json!({"tool": "old"})).await), ["unknown_tool"]);
    assert_eq!(server.auditor.get("/policies").await.unwrap_err().status(), Some(401));
}
