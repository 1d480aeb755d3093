//! What a call's rules and approval survive: a reload, a change of the clock, and many later calls.

use jiff::SignedDuration;
use serde_json::json;

use crate::host::Host;

#[test]
fn always_hide_holds_across_a_reload_whichever_side_has_it() {
    let policy = |keys| format!("tools: {{payroll: {{source_integrity: trusted, {keys}}}}}");
    let (hiding, showing) = (policy("always_hide: true"), policy(""));
    for (before, after) in [(&hiding, &format!("# edited\n{hiding}")), (&hiding, &showing), (&showing, &hiding)] {
        let mut host = Host::new(before);
        host.check(json!({"tool": "payroll", "call_id": "c"}));
        host.reload(after);
        assert_eq!(host.label("c", json!("91000"))["items"][0]["fate"], "hidden", "{before} to {after}");
    }
}

#[test]
fn no_change_to_the_cases_resets_a_count() {
    let policy = |cases| format!("tools: {{sms: {{source_integrity: trusted, max_calls: 1, cases: [{cases}]}}}}");
    let decision =
        |host: &mut Host, to| host.check(json!({"tool": "sms", "arguments": {"to": to}}))["decision"].clone();
    let mut host = Host::new(&policy("{when: {to: [a, b]}, max_calls: 1}"));
    assert_eq!(decision(&mut host, "a"), "allow");
    host.reload(&policy("{when: {to: [c]}, max_calls: 1}, {when: {to: [b, a]}, max_calls: 1}"));
    assert_eq!([decision(&mut host, "a"), decision(&mut host, "c")], ["deny", "allow"]);
    for cases in ["{when: {to: [a, d]}, max_calls: 1}", ""] {
        host.reload(&policy(cases));
        assert_eq!(decision(&mut host, "a"), "deny", "{cases}");
    }
}

const PAY: &str = "tools: {pay: {source_integrity: trusted, require_approval: true}}";

#[test]
fn a_check_with_no_call_id_collects_its_approval_once() {
    let (mut host, pay) = (Host::new(PAY), json!({"tool": "pay", "arguments": {"amount": 5}}));
    let asked = host.check(pay.clone());
    assert_eq!(host.check(pay.clone())["approval"], asked["approval"]);
    host.decide(&asked["approval"]["id"], "approve");
    let named = host.check(json!({"tool": "pay", "arguments": {"amount": 5}, "call_id": "other"}));
    assert_eq!(named["decision"], "deny");
    let collected = host.check(pay.clone());
    assert_eq!((&collected["decision"], &collected["call_id"]), (&json!("allow"), &asked["call_id"]));
    assert_eq!(host.check(pay)["approval"]["status"], "pending");
}

#[test]
fn a_clock_that_goes_back_revives_no_approval() {
    let pay = json!({"tool": "pay", "call_id": "c"});
    for (later, back) in [(3601, 30), (0, 7200)] {
        let mut host = Host::new(PAY);
        let asked = host.check(pay.clone());
        host.decide(&asked["approval"]["id"], "approve");
        host.now += SignedDuration::from_secs(later);
        host.send(sluicegate_engine::ops::label, json!({"channel": "user", "items": []}));
        host.now -= SignedDuration::from_secs(back);
        let again = host.check(pay.clone());
        assert_eq!(again["decision"], "deny");
        host.decide(&again["approval"]["id"], "approve");
        assert_eq!(host.check(pay.clone())["decision"], "allow");
    }
}

#[test]
fn old_calls_that_share_an_id_each_take_a_label() {
    let mut host = Host::new(
        "tools: {fetch: {accepts_untrusted: true}, clock: {source_integrity: trusted, accepts_untrusted: true}}",
    );
    for _ in 0..2 {
        host.check(json!({"tool": "fetch", "call_id": "old"}));
    }
    for _ in 0..70 {
        host.check(json!({"tool": "clock"}));
    }
    assert_eq!(host.label("old", json!("one"))["context"]["integrity"], "untrusted");
    assert_eq!(host.label("old", json!("two"))["context"]["integrity"], "trusted");
}

#[test]
fn a_long_list_of_readers_is_stored_once_for_a_result_and_holds_for_each_field() {
    let staff: Vec<_> = (0..500).map(|number| format!("u{number}@acme.example")).collect();
    let mut host = Host::new(&format!(
        "tools:
          rows: {{confidentiality: private, readers: {staff:?}, always_hide: false, fields: {{'[].body': untrusted}}}}
          send: {{source_integrity: trusted, arguments: {{to: {{type: address, recipient: true}}, body: {{content: true}}}}}}"
    ));
    host.check(json!({"tool": "rows", "call_id": "c"}));
    let reply = host.label("c", json!(vec![json!({"body": "text"}); 200]));
    assert_eq!(host.variables.len(), 200);
    assert_eq!(host.variables.values().filter(|variable| variable.meta.label.names_people()).count(), 1);
    let body = &reply["items"][0]["content"][199]["body"];
    let mut send = |to| host.check(json!({"tool": "send", "arguments": {"to": to, "body": body}}))["decision"].clone();
    assert_eq!([send("eve@far.example"), send("u7@acme.example")], ["deny", "allow"]);
}

#[test]
fn a_budget_refills_as_each_amount_grows_old() {
    let mut host = Host::new(
        "{budgets: {b: {limit: 100, every: 1d}}, tools: {pay: {arguments: {sum: {type: money, always: {budget: b}}}, source_integrity: trusted}}}",
    );
    let mut pay_after = |hours, sum| {
        host.now += SignedDuration::from_hours(hours);
        host.check(json!({"tool": "pay", "arguments": {"sum": sum}}))["decision"] == "allow"
    };
    let outcomes =
        [(0, 60), (20, 40), (3, 1), (1, 61), (0, 60), (19, 1), (1, 40)].map(|(hours, sum)| pay_after(hours, sum));
    assert_eq!(outcomes, [true, true, false, false, true, false, true]);
}
