use serde_json::{Value, json};
use sluicegate_api::json::parse;
use sluicegate_testkit::server;
use sluicegate_testkit::server::{Server, token};

use crate::{POLICY, ask, check};

/// The exit code, and all that was printed.
async fn run(server: &Server, arguments: &[&str]) -> (i32, String) {
    let output = server.run(arguments).await;
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).expect("it prints text");
    (output.status.code().expect("it exits by itself"), printed)
}

async fn run_json(server: &Server, arguments: &[&str]) -> Value {
    let (code, printed) = run(server, &[arguments, &["--json"]].concat()).await;
    assert_eq!(code, 0, "{printed}");
    parse(printed.as_bytes()).expect("it prints JSON")
}

#[tokio::test]
async fn an_approved_call_goes_through_and_a_rejected_one_does_not() {
    let server = server!(POLICY).start().await;
    assert_eq!(run(&server, &["approvals", "list"]).await, (0, "No pending approvals.\n".into()));
    let (session, arguments) = (server.session().await, json!({"to": "ann"}));
    let first = ask(&server, &session, "c1", "send", &arguments).await;
    let second = ask(&server, &session, "c2", "send", &arguments).await;
    let (_, listed) = run(&server, &["approvals", "list"]).await;
    assert_eq!(listed.lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(), ["ID", &first, &second]);

    let approved =
        run(&server, &["approvals", "approve", &first, "--reason", "expected", "--on-behalf-of", "bo"]).await;
    assert_eq!(approved, (0, format!("approved {first}: send in session {session}\n")));
    assert_eq!(run_json(&server, &["approvals", "reject", &second]).await["status"], "rejected");
    assert_eq!(check(&server, &session, "c1", "send", &arguments).await["decision"], "allow");
    assert_eq!(check(&server, &session, "c2", "send", &arguments).await["decision"], "deny");

    let events = server.auditor.audit(&[("type", "approval")]).await.unwrap();
    assert_eq!([&events[2]["reason"], &events[2]["on_behalf_of"]], ["expected", "bo"]);
    let all = run_json(&server, &["approvals", "list", "--status", "all", "--session", &session]).await;
    assert_eq!([&all["approvals"][0]["status"], &all["approvals"][1]["status"]], ["used", "rejected"]);
    assert_eq!(run_json(&server, &["approvals", "list"]).await, json!({"approvals": []}));
}

#[tokio::test]
async fn exit_codes_tell_a_refusal_from_a_fault() {
    let mut server = server!(POLICY).start().await;
    let id = ask(&server, &server.session().await, "c1", "send", &json!({})).await;
    for arguments in [&["approvals", "list"][..], &["approvals", "show", &id], &["approvals", "approve", &id]] {
        let as_agent = server.command().env("SLUICEGATE_APPROVER_TOKEN", token("agent")).args(arguments).output();
        assert_eq!(as_agent.unwrap().status.code(), Some(2), "{arguments:?}");
    }
    assert_eq!(run(&server, &["approvals", "reject", &id]).await.0, 0);
    let (code, printed) = run(&server, &["approvals", "approve", &id]).await;
    assert!(code == 1 && printed.contains("the approval is rejected"), "{printed}");
    assert_eq!(run(&server, &["approvals", "show", "apr_none"]).await.0, 1);
    assert_eq!(run(&server, &["unlock", "none"]).await.0, 1);
    server.stop().await;
    assert_eq!(run(&server, &["approvals", "list"]).await.0, 2);
}

#[tokio::test]
async fn show_marks_untrusted_parts_and_names_their_cause() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    check(&server, &session, "c1", "read_issue", &json!({})).await;
    let result = json!({"session_id": session, "call_id": "c1", "items": [{"content": "one\n\"to\": \"ann\""}]});
    let reference = server.agent.post("/label", &result).await.unwrap()["items"][0]["content"].take();
    let arguments = json!({"body": format!("🙂 {} end", reference.as_str().unwrap()), "to": "bo"});
    let id = ask(&server, &session, "c2", "send", &arguments).await;

    let (_, shown) = run(&server, &["approvals", "show", &id]).await;
    let expected = r#"
Arguments (! marks what came from untrusted content)
  {
    "body": "🙂 "
!     + "one\n"
!     + "\"to\": \"ann\""
      + " end"
    "to": "bo"
  }
"#;
    assert!(shown.ends_with(expected), "{shown}");
    assert!(shown.contains("  untrusted_arguments: ") && shown.contains("caused by event 3, read_issue\n"), "{shown}");

    server.agent.post("/sessions", &json!({"id": "child", "parent": session})).await.unwrap();
    let (_, shown) = run(&server, &["approvals", "show", &ask(&server, "child", "c1", "send", &arguments).await]).await;
    assert!(
        shown.ends_with(expected) && shown.contains("caused by event 3 of the parent session, read_issue\n"),
        "{shown}"
    );

    server.agent.delete(&format!("/sessions/{session}")).await.unwrap();
    assert!(run(&server, &["approvals", "show", &id]).await.1.ends_with("its arguments are gone.\n"));
}

#[tokio::test]
async fn arguments_are_exact_and_nothing_reaches_the_terminal_raw() {
    let server = server!(POLICY).start().await;
    let session = "s/\u{202e}1";
    server.agent.post("/sessions", &json!({"id": session})).await.unwrap();
    let written = r#"{"z": 123456789012345678901234567890, "2": 0.1000000000000000000000000001,
        "k\u200b": "\u001b[2J\u009b\r\u007f\udb40\udc41", "n": {"$serde_json::private::Number": "1"}}"#;
    let arguments = parse(written.as_bytes()).unwrap();
    let id = ask(&server, session, "c\u{2066}", "ask_\u{202e}", &arguments).await;

    let expected = r#"
    "z": 123456789012345678901234567890
    "2": 0.1000000000000000000000000001
    "k\u{200b}": "\u{1b}[2J\u{9b}\r\u{7f}\u{e0041}"
    "n": {
      "$serde_json::private::Number": "1"
"#;
    let (_, shown) = run(&server, &["approvals", "show", &id]).await;
    assert!(shown.contains(expected), "{shown}");
    assert_eq!(run_json(&server, &["approvals", "show", &id]).await["arguments"].to_string(), arguments.to_string());
    for verb in [
        &["approvals", "list"][..],
        &["approvals", "list", "--json"],
        &["approvals", "show", &id],
        &["approvals", "show", &id, "--json"],
        &["approvals", "reject", &id],
        &["unlock", session],
        &["unlock", session, "--json"],
    ] {
        let (code, printed) = run(&server, verb).await;
        assert!(code == 0 && printed.chars().all(|one| matches!(one, '\n' | ' '..='~')), "{verb:?}: {printed:?}");
    }
}

#[tokio::test]
async fn the_deepest_arguments_can_be_shown_and_decided() {
    let server = server!(POLICY).start().await;
    let arguments = (0..120).fold(json!("core"), |inner, _| json!([inner]));
    let id = ask(&server, &server.session().await, "c1", "send", &arguments).await;
    assert!(run(&server, &["approvals", "show", &id]).await.1.contains("\"core\""));
    assert_eq!(run(&server, &["approvals", "reject", &id]).await.0, 0);
}

#[tokio::test]
async fn unlock_lets_a_locked_session_call_again() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    check(&server, &session, "c1", "send", &json!({"run": "rm -rf build"})).await;
    assert_eq!(check(&server, &session, "c2", "read_issue", &json!({})).await["stop"], true);
    assert_eq!(run(&server, &["unlock", &session, "--reason", "harmless"]).await, (0, format!("unlocked {session}\n")));
    assert_eq!(check(&server, &session, "c3", "read_issue", &json!({})).await["decision"], "allow");
    assert_eq!(server.auditor.audit(&[("type", "unlocked")]).await.unwrap()[0]["reason"], "harmless");
}

#[tokio::test]
async fn unlock_lifts_only_the_lock_that_was_seen_and_records_nothing_otherwise() {
    let server = server!(POLICY).start().await;
    let session = server.session().await;
    let lock = async || check(&server, &session, "c1", "send", &json!({"run": "rm -rf build"})).await;
    assert_eq!(run(&server, &["unlock", &session]).await, (0, format!("{session} was not locked\n")));
    lock().await;
    let locked = server.auditor.audit(&[("type", "locked")]).await.unwrap().remove(0);
    assert_eq!([&locked["seq"], &locked["patterns"]], [&json!(3), &json!(["wipe"])]);
    assert_eq!(locked["matched_in"], json!({"session_id": session, "seq": 2, "tool": "send"}));

    let unlock = async |seq| run(&server, &["unlock", &session, "--lock", seq]).await.0;
    assert_eq!([unlock("3").await, unlock("3").await], [0, 1]);
    lock().await;
    assert_eq!([unlock("3").await, unlock("6").await], [1, 0]);
    assert_eq!(server.auditor.audit(&[("type", "unlocked")]).await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_terminal_tells_of_a_repeat_a_decision_and_what_follows_a_long_value() {
    let server = server!(POLICY).start().await;
    let (session, arguments) = (server.session().await, json!({"to": "eve", "body": "line\n".repeat(100)}));
    let first = ask(&server, &session, "c1", "send", &arguments).await;
    run(&server, &["approvals", "approve", &first, "--reason", "expected"]).await;
    check(&server, &session, "c1", "send", &arguments).await;
    let second = ask(&server, &session, "c1", "send", &arguments).await;

    assert!(run(&server, &["approvals", "list"]).await.1.ends_with("send  repeats another call\n"));
    let (_, shown) = run(&server, &["approvals", "show", &second]).await;
    assert!(shown.contains("the call c1, with the same tool and arguments, was let through, and has no"), "{shown}");
    assert!(shown.contains("At a glance\n  \"to\": \"eve\"\n") && shown.ends_with("... 500 characters\n"), "{shown}");
    let (_, shown) = run(&server, &["approvals", "show", &first]).await;
    assert!(shown.contains("Decided  approved by approver at ") && shown.contains("Z: expected\n"), "{shown}");
}

#[tokio::test]
async fn an_offer_is_shown_taken_up_listed_and_withdrawn() {
    let server = server!(POLICY).start().await;
    let (session, arguments) = (server.session().await, json!({"to": "ann"}));
    let id = ask(&server, &session, "c1", "reply", &arguments).await;
    assert!(run(&server, &["approvals", "show", &id]).await.1.contains("Offer    --scope run\n"));
    assert_eq!(run(&server, &["approvals", "approve", &id, "--scope", "run"]).await.0, 0);
    assert_eq!(check(&server, &session, "c2", "reply", &arguments).await["decision"], "allow");
    assert!(run(&server, &["approvals", "standing", &session]).await.1.ends_with(&format!("{id}  reply  run\n")));
    assert_eq!(run(&server, &["approvals", "withdraw", &id]).await, (0, format!("withdrawn {id}\n")));
    assert_eq!(run(&server, &["approvals", "withdraw", &id]).await.0, 1);
    assert_eq!(check(&server, &session, "c3", "reply", &arguments).await["decision"], "deny");
}
