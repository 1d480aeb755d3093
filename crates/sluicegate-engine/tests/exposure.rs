//! What `sluicegate check` concludes from a policy alone.

use serde_json::{Value, json};
use sluicegate_engine::analysis::exposure::Exposure;
use sluicegate_policy::Policy;

const SOURCES: &str = "
default_integrity: trusted
tools:
  page: {source_integrity: untrusted}
  notes: {confidentiality: private}
";

fn analyse(tools: &str) -> Value {
    json!(Exposure::of(&Policy::parse(&format!("{SOURCES}{tools}"), "policy").expect("the policy is valid")))
}

/// Each drivable tool's name, why it is, what reaches it, and what reaches it for readers alone.
fn drivable(tools: &str) -> Value {
    let row = |tool: &Value| json!([tool["name"], tool["because"], tool["reached_by"], tool["reached_for_readers_by"]]);
    analyse(tools).get("drivable").and_then(Value::as_array).expect("a list").iter().map(row).collect()
}

#[test]
fn only_a_raised_cap_lets_private_data_reach_a_drivable_tool() {
    let tools = "
  search: {accepts_untrusted: true}
  fetch: {accepts_untrusted: true, max_allowed_confidentiality: private}
  write: {max_allowed_confidentiality: private}
  asks: {accepts_untrusted: true, max_allowed_confidentiality: private, require_approval: true}
  approves: {mode: approve}
  never: {accepts_untrusted: true, max_allowed_confidentiality: private, max_calls: 0}";
    assert_eq!(
        drivable(tools),
        json!([["search", "accepts_untrusted", [], []], ["fetch", "accepts_untrusted", ["notes"], []]])
    );
}

#[test]
fn a_dry_run_leaves_everything_open() {
    assert_eq!(
        drivable("  post: {mode: dry_run, max_allowed_confidentiality: public}"),
        json!([["post", "dry_run", ["notes"], []]])
    );
    assert_eq!(drivable("mode: dry_run")[2], json!(["any tool with no entry", "dry_run", ["notes"], []]));
}

#[test]
fn each_case_is_analysed_by_itself() {
    let tools = "
  repo:
    cases:
      - {when: {name: [vault]}, confidentiality: private}
      - {when: {name: [site]}, accepts_untrusted: true, max_allowed_confidentiality: private}";
    assert_eq!(drivable(tools), json!([["repo (case 2)", "accepts_untrusted", ["notes", "repo (case 1)"], []]]));
}

#[test]
fn recipients_confine_private_data_to_its_readers() {
    let tools = "
  wiki: {confidentiality: private, readers: ['*@example.com']}
  inbox: {confidentiality: private, reader_fields: ['[].to']}
  mail: {accepts_untrusted: true, arguments: {to: {type: address, recipient: true}}}
  pay: {max_allowed_confidentiality: private, arguments: {to: {when_untrusted: {from: [user_turn]}}}}";
    let expected = json!([
        ["mail", "accepts_untrusted", [], ["wiki", "inbox"]],
        ["pay", "conditions", ["notes", "wiki", "inbox"], []]
    ]);
    assert_eq!(drivable(tools), expected);
}

#[test]
fn personal_data_reaches_a_tool_if_some_session_allows_it() {
    let tools = "
  mine: {confidentiality: user_identity, principals: session}
  anns: {confidentiality: user_identity, principals: [{tenant_id: acme, user_id: ann}]}
  to_bo: {accepts_untrusted: true, max_allowed_confidentiality: user_identity, principals: [{tenant_id: acme, user_id: bo}]}
  to_me: {accepts_untrusted: true, max_allowed_confidentiality: user_identity, principals: session}";
    let expected = json!([
        ["to_bo", "accepts_untrusted", ["notes", "mine"], []],
        ["to_me", "accepts_untrusted", ["notes", "mine", "anns"], []]
    ]);
    assert_eq!(drivable(tools), expected);
}

#[test]
fn retrieved_content_and_user_turns_are_sources() {
    let analysis = analyse("user_label: untrusted\nsources: {wiki: {integrity: trusted, confidentiality: private}}");
    assert_eq!(analysis["untrusted_sources"], json!(["page", "user turns"]));
    assert_eq!(analysis["private_sources"], json!(["notes", "source wiki"]));
}

#[test]
fn a_sanitizer_lowers_what_it_accepts() {
    let tools = "
  redact: {sanitizer: true, source_integrity: trusted, confidentiality: public}
  parse: {sanitizer: true, source_integrity: trusted, confidentiality: public,
          accepts_untrusted: true, max_allowed_confidentiality: public}";
    let expected = json!([
        {"name": "redact", "returns": "trusted, public", "lowers": ["notes"]},
        {"name": "parse", "returns": "trusted, public", "lowers": ["page"]},
    ]);
    assert_eq!(analyse(tools)["sanitizers"], expected);
}

#[test]
fn a_read_closes_tools_at_once_or_when_it_is_inspected() {
    let tools = "
  vault: {confidentiality: private, always_hide: true}
  post: {max_allowed_confidentiality: public, accepts_untrusted: true}
  srv/send: {mode: approve}";
    let expected = json!([
        {"sources": ["page"], "only_if_inspected": true, "refused": ["page", "notes", "vault"], "need_approval": ["srv/send"]},
        {"sources": ["notes"], "only_if_inspected": false, "refused": ["post"], "need_approval": ["srv/send"]},
        {"sources": ["vault"], "only_if_inspected": true, "refused": ["post"], "need_approval": ["srv/send"]},
    ]);
    assert_eq!(analyse(tools)["lockouts"], expected);
    assert_eq!(analyse("auto_hide_untrusted: false")["lockouts"][0]["only_if_inspected"], false);
}

#[test]
fn a_glob_below_a_wider_one_is_reported_and_not_analysed() {
    let tools = "
  'get_?': {}
  'get_*': {accepts_untrusted: true}
  '*': {}
  'send_*': {accepts_untrusted: true}";
    assert_eq!(analyse(tools)["shadowed"], json!([{"tool": "send_*", "by": "*"}]));
    assert_eq!(drivable(tools), json!([["get_*", "accepts_untrusted", [], []]]));
}

#[test]
fn each_drivable_tool_says_whether_the_prompt_can_reach_it() {
    let prompts = |user_label: &str| -> Value {
        let tools = "
  search: {accepts_untrusted: true}
  fetch: {accepts_untrusted: true, max_allowed_confidentiality: private}
  open: {arguments: {url: {type: url, when_untrusted: {from: [user_turn]}}}}
  mail: {arguments: {to: {type: address, when_untrusted: {from: [user_turn]}}, body: {when_untrusted: {any: true}}}}";
        let analysis = analyse(&format!("{tools}\n{user_label}"));
        analysis["drivable"].as_array().expect("a list").iter().map(|tool| tool["prompt"].clone()).collect()
    };
    assert_eq!(prompts(""), json!(["stopped", "exposed", "no_room", "to_known_people"]));
    assert_eq!(
        prompts("user_label: {confidentiality: public}"),
        json!(["public", "public", "no_room", "to_known_people"])
    );
}
