//! The auditor's commands and retention, against the real server.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers of tests")]

use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::{Value, json};
use sluicegate_testkit::server::{Server, Store, eventually, token};
use sluicegate_testkit::{on_both_databases, server};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::io::{AsyncBufReadExt, BufReader};

const POLICY: &str = "{max_tool_hops: 10000, tools: {ping: {accepts_untrusted: true}}}";

on_both_databases!(
    verify_finds_tampering,
    a_person_is_found_and_erased,
    what_a_decision_rests_on_cannot_be_edited_away,
    export_filters_and_resumes,
    following_misses_nothing_across_replicas_and_restarts,
    retention_retires_then_prunes,
);

/// A verb's exit code and output.
async fn run(server: &Server, words: &str) -> (i32, String) {
    let output = server.run(&words.split(' ').collect::<Vec<_>>()).await;
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

async fn json_lines(server: &Server, words: &str) -> Vec<Value> {
    let (code, output) = run(server, words).await;
    assert_eq!(code, 0, "{words}");
    output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str().unwrap()).collect()
}

async fn check(server: &Server, session: &str, tool: &str) -> Result<Value, sluicegate_client::Error> {
    server.agent.post("/check-call", &json!({"session_id": session, "tool": tool, "arguments": {}})).await
}

async fn session(server: &Server, id: &str, user: &str, checks: usize) {
    let request = json!({"id": id, "principals": [{"tenant_id": "acme", "user_id": user}]});
    server.agent.post("/sessions", &request).await.unwrap();
    for _ in 0..checks {
        check(server, id, "ping").await.unwrap();
    }
}

async fn tamper(server: &Server, statement: &'static str) {
    if let Some(url) = server.store().url() {
        sqlx::raw_sql(statement).execute(&mut PgConnection::connect(url).await.unwrap()).await.unwrap();
    } else {
        let options = SqliteConnectOptions::new().filename(server.data_dir().join("sluicegate.db"));
        sqlx::raw_sql(statement).execute(&mut options.connect().await.unwrap()).await.unwrap();
    }
}

async fn verify_finds_tampering(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    // More events than one page checks.
    let ids: Vec<_> = (0..30).map(|n| format!("é/{n}")).collect();
    futures::future::join_all(ids.iter().map(|id| session(&server, id, "ann", 69))).await;
    let sound = "The audit trail is sound: checked 2100 events in 30 sessions, of 2100 ever committed.\n";
    assert_eq!(run(&server, "audit verify").await, (0, sound.into()));
    assert_eq!(server.agent.get("/audit/verify").await.unwrap_err().status(), Some(403));
    assert_eq!(server.auditor.get("/audit/verify?after=x").await.unwrap_err().status(), Some(422));
    assert_eq!(run(&server, "audit verify --session absent").await.0, 2);

    tamper(&server, "DELETE FROM events WHERE session_id = 'é/1' AND seq = 70").await;
    let (code, output) = run(&server, "audit verify").await;
    assert!(code == 1 && output.starts_with("1 event removed from the end"), "{output}");

    tamper(&server, "UPDATE events SET decision = 'deny' WHERE session_id = 'é/9' AND seq = 69").await;
    tamper(&server, "DELETE FROM events WHERE session_id = 'é/2' AND seq = 5").await;
    let (code, output) = run(&server, "audit verify --json").await;
    let flaws = json!([
        {"session_id": "é/2", "seq": 6, "type": "removed"},
        {"session_id": "é/9", "seq": 69, "type": "edited"},
    ]);
    assert_eq!((code, &serde_json::from_str::<Value>(&output).unwrap()["flaws"]), (1, &flaws));
    assert_eq!(run(&server, "audit verify --session é/9").await.0, 1);
    assert_eq!(run(&server, "audit verify --session é/3").await.0, 0);
}

async fn what_a_decision_rests_on_cannot_be_edited_away(store: Store) {
    let policy = "{max_tool_hops: 200, budgets: {money: 100}, tool_defaults: {max_allowed_confidentiality: private},
                   tools: {fetch: {accepts_untrusted: true},
                   pay: {arguments: {amount: {type: money, when_untrusted: {budget: money}}}}}}";
    let mut server = server!(policy).on(store).start().await;
    let pay = async |server: &Server, session: &str, amount: f64| {
        let call = json!({"session_id": session, "tool": "pay", "arguments": {"amount": amount}});
        server
            .agent
            .post("/check-call", &call)
            .await
            .map(|reply| reply["decision"] == "allow")
            .map_err(|error| error.status())
    };
    for id in ["parent", "cut"] {
        session(&server, id, "ann", 0).await;
        check(&server, id, "fetch").await.unwrap();
    }
    server.agent.post("/sessions", &json!({"id": "child", "parent": "parent"})).await.unwrap();
    assert_eq!([pay(&server, "parent", 43.25).await, pay(&server, "child", 43.25).await], [Ok(true); 2]);
    for _ in 0..130 {
        check(&server, "parent", "fetch").await.unwrap();
    }
    let (_, trail) = run(&server, "audit export").await;
    assert!(trail.contains(r#""budgets":["money"]"#) && !trail.contains("amounts"), "{trail}");

    tamper(&server, "DELETE FROM snapshots").await;
    server.restart().await;
    assert_eq!([pay(&server, "parent", 13.51).await, pay(&server, "parent", 13.5).await], [Ok(false), Ok(true)]);
    assert_eq!(run(&server, "audit verify").await.0, 0);

    tamper(&server, "UPDATE sessions SET parent = NULL; DELETE FROM events WHERE session_id = 'cut' AND seq = 2").await;
    server.restart().await;
    assert_eq!([pay(&server, "child", 50.0).await, pay(&server, "cut", 5000.0).await], [Err(Some(503)); 2]);
    tamper(&server, "UPDATE store_state SET position = position - 1").await;
    let (code, output) = run(&server, "audit verify").await;
    assert!(
        code == 1 && output.contains("session child: event") && output.contains("the order of the trail"),
        "{output}"
    );
}

async fn a_person_is_found_and_erased(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    for (id, user) in [("a", "ann"), ("b", "bob"), ("c\u{202e}", "ann")] {
        session(&server, id, user, 1).await;
    }
    server.agent.post("/sessions", &json!({"id": "a-child", "parent": "a"})).await.unwrap();
    server.agent.delete("/sessions/c%E2%80%AE").await.unwrap();

    let listed = json_lines(&server, "sessions list --tenant acme --user ann --json").await;
    assert_eq!(column(&listed, "id"), ["a", "a-child", "c\u{202e}"]);
    assert_eq!(column(&listed, "status"), ["open", "open", "deleted"]);
    for words in ["sessions list", "sessions list --json", "audit export"] {
        assert!(!run(&server, words).await.1.contains('\u{202e}'), "{words}");
    }
    assert_eq!(server.other_agent.get("/sessions").await.unwrap()["sessions"], json!([]));
    assert_eq!(server.auditor.get("/sessions?limit=1&after=a").await.unwrap()["next"], "a-child");
    for query in ["tenant_id=&user_id=", "user_id=ann"] {
        assert_eq!(server.auditor.get(&format!("/sessions?{query}")).await.unwrap_err().status(), Some(422));
    }
    for words in ["sessions erase", "sessions erase --tenant= --user=", "sessions erase --user ann", "sessions erase x"]
    {
        assert_eq!(run(&server, words).await.0, 2, "{words}");
    }

    let erased = json_lines(&server, "sessions erase --tenant acme --user ann --json").await;
    assert_eq!(column(&erased, "id"), column(&listed, "id"));
    assert!(json_lines(&server, "sessions list --tenant acme --user ann --json").await.is_empty());
    let (_, trail) = run(&server, "audit export").await;
    assert!(!trail.contains("\"ann\"") && trail.contains("\"bob\""));
    assert_eq!(json_lines(&server, "audit export --decision allow").await.len(), 3);
    assert_eq!(run(&server, "audit verify").await.0, 0);
}

async fn export_filters_and_resumes(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let folder = tempfile::tempdir().unwrap();
    let resumed = format!("audit export --cursor-file {}", folder.path().join("cursor").display());
    session(&server, "s", "ann", 2).await;
    assert_eq!(json_lines(&server, &resumed).await, server.auditor.audit(&[]).await.unwrap());
    assert!(json_lines(&server, &resumed).await.is_empty());

    check(&server, "s", "undeclared").await.unwrap();
    assert_eq!(column(&json_lines(&server, &resumed).await, "tool"), ["undeclared"]);
    let filtered = "audit export --session s --type check --violation unknown_tool --since 2020-01-01T00:00:00+01:00";
    assert_eq!(column(&json_lines(&server, filtered).await, "tool"), ["undeclared"]);
    assert_eq!(run(&server, "audit export --follow --decision maybe").await.0, 2);

    let mut as_auditor = server.command();
    as_auditor.env_remove("SLUICEGATE_APPROVER_TOKEN").env("SLUICEGATE_AUDITOR_TOKEN", token("auditor"));
    assert_eq!(as_auditor.args(["audit", "export"]).output().unwrap().stdout.split(|byte| *byte == b'\n').count(), 5);
}

async fn following_misses_nothing_across_replicas_and_restarts(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let replica = server.replica().await;
    let mut follower = tokio::process::Command::from(server.command());
    follower.args(["audit", "export", "--follow"]).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    let mut follower = follower.spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut seen = BTreeSet::new();
    let mut read = async |count: usize| {
        for _ in 0..count {
            let line = tokio::time::timeout(std::time::Duration::from_secs(60), lines.next_line()).await;
            let event: Value = serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap();
            assert!(seen.insert((event["session_id"].to_string(), event["seq"].as_u64())), "a repeat: {event}");
        }
    };

    let ids: Vec<_> = (0..20).map(|n| format!("s{n}")).collect();
    let load = ids.iter().zip([&server, &replica].into_iter().cycle()).map(|(id, one)| session(one, id, "ann", 29));
    tokio::join!(futures::future::join_all(load), read(600));

    server.kill();
    session(&replica, "during", "ann", 4).await;
    server.restart().await;
    read(5).await;
}

async fn retention_retires_then_prunes(store: Store) {
    let keeper = server!(POLICY).on(store).start().await;
    session(&keeper, "idle", "ann", 3).await;
    let status = async || keeper.auditor.get("/sessions").await.unwrap()["sessions"][0]["status"].clone();
    let sweeper = async |flag, period| keeper.setup().args([flag, period]).start().await;

    let mut patient = sweeper("--retire-after", "30d").await;
    check(&patient, "idle", "ping").await.unwrap();
    patient.stop().await;
    assert_eq!(status().await, "open");

    let _retiring = sweeper("--retire-after", "1s").await;
    eventually("retirement", async || (status().await == "deleted").then_some(())).await;
    let trail = keeper.auditor.audit(&[]).await.unwrap();
    assert_eq!(
        (trail.len(), &trail[5]["type"], &trail[5]["actor"]),
        (6, &json!("session_deleted"), &json!("retention"))
    );

    let _pruning = sweeper("--prune-after", "1s").await;
    eventually("pruning", async || (status().await == "pruned").then_some(())).await;
    // The keeper still has the session in its cache, from before either.
    assert_eq!(check(&keeper, "idle", "ping").await.unwrap_err().status(), Some(404));
    assert_eq!(keeper.agent.post("/sessions", &json!({"id": "idle"})).await.unwrap_err().status(), Some(409));
    assert_eq!(column(&keeper.auditor.audit(&[]).await.unwrap(), "type"), ["session_pruned"]);
    assert_eq!(run(&keeper, "sessions erase idle").await.0, 0);
    assert_eq!(run(&keeper, "audit verify").await.0, 0);
}

#[tokio::test]
async fn a_period_that_is_not_one_is_refused() {
    for period in ["30", "0s", "1 month"] {
        let logs = server!(POLICY).args(["--prune-after", period]).try_start().await.err().unwrap();
        assert!(logs.contains("such as 30d"), "{logs}");
    }
}
