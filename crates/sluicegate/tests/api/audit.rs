use serde_json::json;
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::{POLICY, Session, text};

on_both_databases!(the_trail_is_filtered_and_paged);

async fn the_trail_is_filtered_and_paged(store: Store) {
    let server = server!(POLICY).on(store).start().await;
    let session = Session::new(&server).await;
    let page = session.hide(json!("the content")).await;
    let denied = session.check(json!({"tool": "deploy", "arguments": {"a key": page, "b": "a value"}})).await;
    Session::new(&server).await.check(json!({"tool": "unheard_of"})).await;

    let all = server.auditor.audit(&[]).await.unwrap();
    let kinds: Vec<_> = all.iter().map(|event| text(&event["type"])).collect();
    assert_eq!(kinds, ["session_created", "check", "label", "check", "approval", "session_created", "check"]);
    assert!(["the content", "a key", "a value"].iter().all(|content| !json!(all).to_string().contains(content)));
    let check = &all[3];
    assert_eq!(
        (&check["seq"], &check["call_id"], &check["actor"]),
        (&denied["seq"], &denied["call_id"], &json!("agent"))
    );
    assert_eq!(
        (text(&check["arguments_label"]["integrity"]), text(&check["context"]["integrity"])),
        ("untrusted", "trusted")
    );
    assert_eq!(server.auditor.get(&format!("/policies/{}", text(&check["policy"]))).await.unwrap()["text"], POLICY);

    for (filters, expected) in [
        (vec![("decision", "deny")], vec![3, 6]),
        (vec![("violation", "unknown_tool")], vec![6]),
        (vec![("tool", "fetch"), ("type", "label")], vec![2]),
        (vec![("session_id", session.id.as_str()), ("type", "check"), ("tool", "")], vec![1, 3]),
        (vec![("since", "2999-01-01T00:00:00+01:00")], vec![]),
        (vec![("since", text(&all[0]["time"]))], (0..7).collect()),
    ] {
        let expected: Vec<_> = expected.into_iter().map(|index: usize| all[index].clone()).collect();
        assert_eq!(server.auditor.audit(&filters).await.unwrap(), expected, "{filters:?}");
    }
    let first = server.auditor.get("/audit?limit=4").await.unwrap();
    let last = server.auditor.get(&format!("/audit?limit=3&after={}", text(&first["next"]))).await.unwrap();
    assert_eq!((&first["events"], &last["events"], &last["next"]), (&json!(all[..4]), &json!(all[4..]), &json!(null)));
}
