//! Properties of random sequences of requests.

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use sluicegate_api::event::{Body, Event};
use sluicegate_engine::ops;
use sluicegate_engine::session::Session;

use crate::host::{Host, new_session};

const POLICY: &str = "
mode: approve
plans: true
max_tool_hops: 40
block_patterns: {ledger: LEDGER}
tools:
  fetch: {accepts_untrusted: true, max_allowed_confidentiality: private}
  list: {confidentiality: private, fields: {id: generated, body: untrusted}, remember: {ids: id}, readers: [a]}
  payroll: {source_integrity: trusted, confidentiality: private, always_hide: true}
  clean: {source_integrity: trusted, confidentiality: public, sanitizer: true, accepts_untrusted: true}
  open: {source_integrity: trusted, arguments: {to: {when_untrusted: {from: [ids, user_turn]}}}}
  send: {source_integrity: trusted, after: [clean], max_calls: 3, cases: [{when: {to: [a, b]}, max_calls: 1}]}
  pay: {source_integrity: trusted, require_approval: true}
";

/// The same rules, in other words and another order.
fn reworded() -> String {
    let (head, tools) = POLICY.split_once("tools:\n").unwrap();
    let tools: Vec<_> = tools.lines().rev().collect();
    format!("# Reviewed.\ntools:\n{}\n  unused: {{}}{head}", tools.join("\n")).replace("[a, b]", "[b, a]")
}

#[derive(Clone, Debug)]
enum Request {
    Check { tool: &'static str, id: u8, to: &'static str, variable: Option<u64>, batch: Option<&'static str> },
    Label { id: u8, error: bool },
    Turn,
    Plan,
    Forget,
    Inspect(u64),
    Answer(&'static str),
    Decide(&'static str),
    Wait(i64),
}

fn requests() -> impl Strategy<Value = Vec<Request>> {
    let tools = select(&["fetch", "list", "payroll", "clean", "open", "send", "pay", "unknown"]);
    let check = (
        tools,
        0..6u8,
        select(&["a", "b", "c"]),
        prop::option::weighted(0.2, 0..8u64),
        prop::option::of(select(&["x", "y"])),
    );
    let request = prop_oneof![
        12 => check.prop_map(|(tool, id, to, variable, batch)| Request::Check { tool, id, to, variable, batch }),
        12 => (0..6u8, prop::bool::weighted(0.1)).prop_map(|(id, error)| Request::Label { id, error }),
        2 => Just(Request::Turn),
        1 => Just(Request::Plan),
        1 => Just(Request::Forget),
        1 => (0..8u64).prop_map(Request::Inspect),
        1 => select(&["fine", "fine", "fine", "LEDGER"]).prop_map(Request::Answer),
        3 => select(&["approve", "reject"]).prop_map(Request::Decide),
        1 => (-100..3000i64).prop_map(Request::Wait),
    ];
    prop::collection::vec(request, 1..80)
}

fn play(host: &mut Host, request: &Request) -> Value {
    let reference = |number: u64| format!("[var_{number:016x}]");
    match *request {
        Request::Check { tool, id, to, variable, batch } => {
            let to = variable.map_or(to.to_owned(), reference);
            host.check(json!({"tool": tool, "call_id": id.to_string(), "arguments": {"to": to}, "batch": batch}))
        }
        Request::Label { id, error } => {
            let items = json!([{"content": {"id": "c", "body": "text"}}]);
            host.send(ops::label, json!({"call_id": id.to_string(), "error": error, "items": items}))
        }
        Request::Turn => host.send(ops::label, json!({"channel": "user", "items": [{"content": "Ask b."}]})),
        Request::Plan => host.send(ops::plan, json!({"calls": [{"tool": "open", "open": {"to": {"one_of": ["a"]}}}]})),
        Request::Forget => {
            host.run(|step| ops::forget(step, &serde_json::from_value(json!({"items": [{"content": "cut"}]})).unwrap()))
        }
        Request::Inspect(variable) => host.send(ops::inspect, json!({"variable_id": reference(variable)})),
        Request::Answer(text) => host.send(ops::check_output, json!({"text": text})),
        Request::Decide(decision) => {
            let latest = host.events.iter().rev().find_map(|event| match &event.body {
                Body::Approval(change) => Some(json!(change.approval_id)),
                _ => None,
            });
            latest.map_or(Value::Null, |id| host.decide(&id, decision))
        }
        Request::Wait(seconds) => {
            host.now += SignedDuration::from_secs(seconds);
            Value::Null
        }
    }
}

/// Through their stored form, as a load reads them.
fn fold(mut session: Session, events: &[Event]) -> Session {
    for event in events {
        session.apply(&serde_json::from_str(&serde_json::to_string(event).unwrap()).unwrap());
    }
    session
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn live_state_equals_a_replay_and_any_snapshot_with_its_tail(requests in requests()) {
        let (mut host, mut snapshots) = (Host::new(POLICY), Vec::new());
        for request in &requests {
            play(&mut host, request);
            snapshots.push((serde_json::to_string(&host.loaded.session)?, host.events.len()));
        }
        prop_assert_eq!(&fold(new_session(), &host.events), &host.loaded.session);
        for (snapshot, taken_at) in snapshots.iter().step_by(7) {
            prop_assert_eq!(&fold(serde_json::from_str(snapshot)?, &host.events[*taken_at..]), &host.loaded.session);
        }
    }

    #[test]
    fn a_reload_that_changes_no_rule_changes_no_reply(requests in requests(), every in 2..9usize) {
        let (mut steady, mut reloaded) = (Host::new(POLICY), Host::new(POLICY));
        for (index, request) in requests.iter().enumerate() {
            if index % every == 0 {
                reloaded.reload(&if index / every % 2 == 0 { reworded() } else { POLICY.to_owned() });
            }
            prop_assert_eq!(play(&mut steady, request), play(&mut reloaded, request));
        }
    }
}
