//! Property: hidden content is in no reply but an allow's arguments, an inspection or an approver's view.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, decide};

const MARK: &str = "hidden-words";

on_both_databases!(hidden_content_stays_hidden);

async fn hidden_content_stays_hidden(store: Store) {
    let server = server!(format!("{POLICY}max_tool_hops: 25")).on(store).start().await;
    let mut released = 0;
    for seed in 0..12 {
        let (session, mut random) = (Session::new(&server).await, StdRng::seed_from_u64(seed));
        let mut references = vec!["[var_0123456789abcdef]".to_owned(), session.hide(json!({MARK: MARK})).await];
        for _ in 0..40 {
            let reference = references.choose(&mut random).unwrap();
            let value = [json!(reference), json!({"a": [format!("see {reference}")]}), json!(reference.repeat(60))];
            let value = value.choose(&mut random).unwrap();
            let (tool, call_id) = (
                ["fetch", "notes", "echo", "deploy", "pay", "other"].choose(&mut random),
                ["a", "b"].choose(&mut random),
            );
            let (path, body, may_hold) = match random.random_range(0..10) {
                0 => ("/inspect", json!({"variable_id": reference}), "content"),
                1 => ("/label", json!({"channel": "user", "items": [{"content": value}]}), ""),
                2 => ("/envelope", json!({"segments": [{"channel": "retrieved", "content": value}]}), ""),
                3..6 => {
                    ("/label", json!({"call_id": call_id, "hide": true, "items": [{"content": [MARK, value]}]}), "")
                }
                _ => ("/check-call", json!({"tool": tool, "call_id": call_id, "arguments": value}), "arguments"),
            };
            let (_, mut reply) = session.send(path, body).await;
            if reply["decision"] == "allow" {
                released += usize::from(reply[may_hold].take().to_string().contains(MARK));
            }
            assert!(!reply.to_string().contains(MARK), "seed {seed}, {path}: {reply}");
            references.extend(reply["items"][0]["variable"].as_str().map(|id| format!("[{id}]")));
            if reply["approval"]["status"] == "pending" && random.random() {
                decide(&server, &reply, "approve").await;
            }
        }
        assert!(!session.state().await.to_string().contains(MARK));
    }
    let elsewhere = [
        server.agent.get("/approvals").await.unwrap(),
        Value::from(server.approver.audit(&[]).await.unwrap()),
        server.logs().into(),
    ];
    assert!(!json!(elsewhere).to_string().contains(MARK));
    assert!(
        released > 10 && server.approver.get("/approvals").await.unwrap().to_string().contains(MARK),
        "the walk is too tame"
    );
}
