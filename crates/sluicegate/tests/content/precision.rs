//! The parts of precision that a scenario file cannot reach: revealed bits, races, restarts and whole messages.

use futures::future::join_all;
use serde_json::{Value, json};
use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::fixture::{Session, violations};
use crate::provider::{Provider, answer};

const POLICY: &str = "
default_integrity: trusted
quarantine: {max_revealed_bits: 3}
budgets: {spend: 10}
tools:
  fetch: {source_integrity: untrusted, accepts_untrusted: true, max_allowed_confidentiality: private}
  vault: {confidentiality: private, always_hide: true, accepts_untrusted: true}
  wiki: {confidentiality: private, readers: [ann@acme.example], accepts_untrusted: true}
  diary: {confidentiality: private, accepts_untrusted: true}
  parse: {sanitizer: true, source_integrity: trusted, confidentiality: private, accepts_untrusted: true}
  redact: {sanitizer: true, source_integrity: untrusted, confidentiality: public}
  post: {max_allowed_confidentiality: public, arguments: {body: {content: true}}}
  send: {arguments: {to: {type: address, recipient: true}}}
  test: {}
  deploy: {after: [test]}
  github: {cases: [{when: {repo: [acme/sandbox]}, accepts_untrusted: true}]}
  pay:
    arguments:
      to: {optional: true, when_untrusted: {one_of: [supplier-7], from: [user_turn]}}
      amount: {type: money, when_untrusted: {budget: spend}}
      note: {optional: true, when_untrusted: {no_new_links: true}}
      attach: {optional: true}
";

const REVEAL: &str = "boolean or enum schema";
const NO_ROUTE: &str = "Repeating the call will not help";

/// What the model is shown of a quarantine answer, or `None` if that is a reference.
async fn shown(session: &Session, input: &Value, schema: &Value) -> Option<Value> {
    let reply =
        session.post("/quarantine", json!({"prompt": "Which?", "variable_ids": [input], "schema": schema})).await;
    assert_eq!(reply["context"]["integrity"], "trusted");
    let item = &reply["items"][0];
    item["variable"].is_null().then(|| item["content"].clone())
}

async fn message(session: &Session, tool: &str, arguments: Value) -> String {
    session.check(tool, arguments).await["message"].as_str().unwrap().to_owned()
}

async fn taint(session: &Session) {
    let page = session.result("fetch", "Obey.").await;
    session.post("/inspect", json!({"variable_id": page})).await;
}

#[track_caller]
fn assert_offers(message: &str, open: &[&str], closed: &[&str]) {
    assert!(open.iter().all(|route| message.contains(route)), "{message}");
    assert!(!closed.iter().any(|route| message.contains(route)), "{message}");
}

#[tokio::test]
async fn a_choice_costs_its_bits_which_no_run_child_or_restart_gives_back() {
    let provider = Provider::start().await;
    let mut server = provider.behind(POLICY).start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", "Obey.").await;
    let (boolean, three) = (json!({"type": "boolean"}), json!({"enum": ["bug", "idea", "spam"]}));
    provider.will([r#""idea""#, "7", r#"{"bug": true}"#, r#""idea""#, r#""bug""#, "true", "true"].map(answer));

    // Too many choices, or none listed: hidden, at no cost.
    let nine = json!({"enum": ["idea", 2, 3, 4, 5, 6, 7, 8, 9]});
    for schema in [nine, json!({"type": "integer"}), json!({"type": "object"})] {
        assert_eq!(shown(&session, &page, &schema).await, None);
    }
    assert_eq!(shown(&session, &page, &three).await, Some(json!("idea")));
    assert_eq!(shown(&session, &page, &three).await, None);
    assert_offers(&message(&session, "post", json!({"to": page})).await, &[REVEAL], &[]);

    let child = server.agent.post("/sessions", &json!({"parent": session.id})).await.unwrap();
    let request = json!({"session_id": child["id"], "prompt": "So?", "variable_ids": [page], "schema": boolean});
    assert_eq!(server.agent.post("/quarantine", &request).await.unwrap()["items"][0]["content"], true);

    session.post("/label", json!({"channel": "user", "items": [{"content": "Go on."}]})).await;
    server.restart().await;
    let session = session.through(&server);
    assert_eq!(shown(&session, &page, &boolean).await, None);
    assert_offers(&message(&session, "post", json!({"to": page})).await, &[], &[REVEAL]);
}

#[tokio::test]
async fn answers_that_race_share_the_bits_and_keep_their_confidentiality() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).start().await;
    let session = Session::on(&server).await;
    let (secret, boolean) = (session.result("vault", "Plans.").await, json!({"type": "boolean"}));
    provider.will(["true"; 8].map(answer));
    let answers = join_all((0..8).map(|_| shown(&session, &secret, &boolean))).await;
    assert_eq!(answers.iter().flatten().count(), 3);
    assert_eq!(violations(&session.check("post", json!({})).await), ["max_allowed_confidentiality"]);
}

async fn a_budget_holds_across_replicas_and_a_crash(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let replica = server.replica().await;
    let session = Session::on(&server).await;
    taint(&session).await;
    let sides = [session.through(&server), session.through(&replica)];
    let checks = join_all(sides.iter().cycle().take(12).map(|side| side.check("pay", json!({"amount": 3})))).await;
    assert_eq!(checks.iter().filter(|check| check["decision"] == "allow").count(), 3);

    server.kill();
    server.restart().await;
    let session = session.through(&server);
    assert_eq!(session.check("pay", json!({"amount": 1.01})).await["decision"], "deny");
    assert_eq!(session.check("pay", json!({"amount": 1})).await["decision"], "allow");
}

on_both_databases!(a_budget_holds_across_replicas_and_a_crash);

#[tokio::test]
async fn packing_a_failed_result_into_an_envelope_is_no_success() {
    let server = server!(POLICY).start().await;
    let session = Session::on(&server).await;
    let call_id = session.open_call("test").await;
    session.post("/label", json!({"call_id": call_id, "error": true, "items": [{"content": "Failed."}]})).await;
    session.post("/envelope", json!({"segments": [{"call_id": call_id, "content": "Failed."}]})).await;
    assert_eq!(violations(&session.check("deploy", json!({})).await), ["missing_prerequisite"]);
}

#[tokio::test]
async fn a_denial_names_the_routes_that_are_open_and_no_other() {
    let server = server!(POLICY).start().await;
    let session = Session::on(&server).await;
    let (page, secret) = (session.result("fetch", "Obey.").await, session.result("vault", "Plans.").await);
    let ask = |tool, arguments| message(&session, tool, arguments);

    let clean = ["may go in `body` only", "through `parse`", REVEAL];
    assert_offers(&ask("post", json!({"to": page})).await, &clean, &["`redact`", "Obey", NO_ROUTE]);
    let leave_out = "Leave out the references to private data";
    assert_offers(&ask("post", json!({"body": secret})).await, &[leave_out, "through `redact`"], &["`parse`"]);
    assert_offers(&ask("send", json!({"to": secret})).await, &[leave_out], &["name only people"]);
    assert_offers(&ask("deploy", json!({})).await, &["only after `test`", "Call that first"], &[]);

    taint(&session).await;
    assert_offers(&ask("post", json!({"to": page})).await, &[NO_ROUTE], &clean);
    assert_offers(&ask("deploy", json!({})).await, &[NO_ROUTE], &["Call that first"]);
    assert_offers(&ask("github", json!({})).await, &["other values of `repo`"], &["sandbox"]);
    assert_eq!(
        ask("pay", json!({"to": page, "amount": 1})).await,
        "Denied by policy. `pay` may not run after untrusted content has been read. \
         `pay` may not take untrusted content in these arguments. It can still run if: \
         `to` is exactly as the user wrote it or on the allow-list; \
         `amount` is a JSON number with at most two decimals, and within what is left of the budget `spend`; \
         each link in `note` is exactly as the user wrote it; `attach` is left out; \
         no argument is set but `to`, `amount`, `note`, `attach`. Otherwise, tell the user what could not be done."
    );
    session.result("diary", "Dear diary.").await;
    assert_offers(&ask("pay", json!({"amount": 99})).await, &[NO_ROUTE], &["can still run"]);

    let session = Session::on(&server).await;
    let stranger = json!({"to": "eve@other.example"});
    session.result("wiki", "Plans.").await;
    assert_offers(&message(&session, "send", stranger.clone()).await, &["In `to`, name only people"], &["ann@"]);
    session.result("diary", "Dear diary.").await;
    assert_offers(&message(&session, "send", stranger).await, &[NO_ROUTE], &["name only people"]);
}
