//! The policy is replaced under load, again and again.

use std::collections::HashMap;

use serde_json::{Value, json};
use sluicegate_testkit::server::{Server, Store, eventually};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, sized};

/// An odd generation denies `send` for one reason more, and labels its result otherwise. A mix would show.
fn policy(generation: usize) -> String {
    let odd = "send: {requires: [cap-egress], confidentiality: private, ";
    let rules = if generation.is_multiple_of(2) { POLICY.to_owned() } else { POLICY.replace("send: {", odd) };
    format!("# {generation}{rules}")
}

/// By renaming, so that a reload never reads half a file.
fn replace_policy(server: &Server, text: &str) {
    let draft = server.policy_path().with_extension("new");
    std::fs::write(&draft, text).unwrap();
    std::fs::rename(draft, server.policy_path()).unwrap();
    server.signal("HUP");
}

async fn each_decision_is_made_under_one_policy_and_names_it(store: Store) {
    let server = server!(policy(0)).on(store).start().await;
    let crowd = Crowd::start(&server, 16);
    let reloads = sized(6, 100);
    for generation in 1..=reloads {
        replace_policy(&server, "tools: [broken");
        crowd.is_answered(30).await;
        replace_policy(&server, &policy(generation));
        let is_in_force = async || server.agent.get("/policies").await.unwrap()["text"] == policy(generation);
        eventually("the reload", async || is_in_force().await.then_some(())).await;
        crowd.is_answered(100).await;
    }
    assert_eq!(crowd.unanswered(), 0);
    crowd.stop().await.assert_honoured_by(&server).await;

    let (mut generations, mut latest) = (HashMap::<Value, usize>::new(), HashMap::new());
    for event in server.auditor.audit(&[("type", "check"), ("tool", "send")]).await.unwrap() {
        if !generations.contains_key(&event["policy"]) {
            let named = server.auditor.get(&format!("/policies/{}", event["policy"].as_str().unwrap())).await.unwrap();
            let generation = (0..=reloads).find(|generation| named["text"] == policy(*generation));
            generations.insert(event["policy"].clone(), generation.expect("it names a policy that was loaded"));
        }
        let generation = generations[&event["policy"]];
        let violations = event["violations"].as_array().unwrap();
        let lacks_capability = violations.iter().any(|violation| violation["type"] == "missing_capability");
        let expected = if generation.is_multiple_of(2) { json!([false, "public"]) } else { json!([true, "private"]) };
        assert_eq!(json!([lacks_capability, event["result_label"]["confidentiality"]]), expected, "{event}");
        assert!(latest.insert(event["session_id"].clone(), generation) <= Some(generation), "an old policy came back");
    }
    assert!(generations.len() > reloads / 2, "few policies decided anything");
}

on_both_databases!(each_decision_is_made_under_one_policy_and_names_it);
