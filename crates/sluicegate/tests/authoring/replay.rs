use serde_json::json;
use sluicegate_testkit::server;
use sluicegate_testkit::server::token;

use crate::{Folder, Ran};

const POLICY: &str = "tools: {fetch: {}, 'mail_*': {}, ping: {require_approval: true}, spare: {}}";
const SCENARIOS: &str = "scenarios:
  - name: passes
    steps:
      - {call: mail_send, expect: {decision: allow}}
  - name: \"<fails> & \\e[2J\"
    steps:
      - {call: fetch, returns: [{content: a}], hide: false}
      - {call: ping, expect: {decision: allow}}
";

#[test]
fn a_failure_shows_its_step_and_exits_with_1() {
    let folder = Folder::with(&[("p.yaml", POLICY), ("s.yaml", SCENARIOS)]);
    let ran = folder.run(&["replay", ".", "--policy", "p.yaml", "--junit", "out/junit.xml"]).exits(1);
    ran.says(
        "step 2 (call: ping) at ./s.yaml:8\n       decision\n         expected \"allow\"\n         got      \"deny\"",
    )
    .says("untrusted_context: ")
    .says(r"<fails> & \u{1b}[2J")
    .says("No scenario calls these tools of p.yaml: spare\n1 passed, 1 failed");
    let junit = folder.read("out/junit.xml");
    assert!(junit.contains(r#"tests="2" failures="1""#) && junit.contains(r"&lt;fails&gt; &amp; \u{1b}[2J"), "{junit}");

    let report = folder.run(&["replay", "s.yaml", "--policy", "p.yaml", "--json"]).exits(1).json();
    let mismatches = &report["files"][0]["scenarios"][1]["failure"]["mismatches"];
    assert_eq!(*mismatches, json!([{"key": "decision", "expected": "allow", "got": "deny"}]));
}

#[test]
fn every_kind_of_expectation_can_fail() {
    let wrong = [
        "{call: fetch, expect: {decision: deny}}",
        "{call: fetch, expect: {violations: [hop_limit]}}",
        "{call: ping, expect: {violations: []}}",
        "{call: ping, expect: {approval: null}}",
        "{call: fetch, expect: {approval: pending}}",
        "{call: fetch, expect: {stop: true}}",
        "{call: fetch, expect: {status: 422}}",
        "{call: ping, expect: {message_includes: [ping, absent]}}",
        "{call: fetch, arguments: {n: 9007199254740993}, expect: {arguments: {n: 9007199254740992}}}",
        "{call: fetch, expect: {arguments: null}}",
        "{call: ping, returns: [{content: a}], expect: {hidden: [true]}}",
        "{user: a, expect: {hidden: [true]}}",
        "{user: a, expect: {dropped: [true]}}",
        "{user: a, expect: {labels: [{integrity: untrusted}]}}",
        "{user: a, expect: {context: {integrity: trusted, confidentiality: private}}}",
        "{user: a, expect: {content: b}}",
        "{user: a, expect: {content_excludes: a}}",
        "{output: a, expect: {display: b}}",
        "{output: a, expect: {display_excludes: a}}",
        "{user: a, as: shown}, {inspect: '${shown}'}",
        "{approve: never_asked}",
        "{finish: never_called}",
        "{finish: never_called, expect: {status: 409, context: {integrity: trusted}}}",
    ];
    let scenarios: String = wrong.iter().map(|steps| format!("- {{name: n, steps: [{steps}]}}\n")).collect();
    let folder = Folder::with(&[("s.yaml", &format!("policy: {{{POLICY}}}\nscenarios:\n{scenarios}"))]);
    folder.run(&["replay", "s.yaml"]).exits(1).says(&format!("\n0 passed, {} failed", wrong.len()));
}

#[test]
fn what_cannot_run_exits_with_2() {
    let inline = format!("description: d\npolicy:\n  tools:\n    a:\n      mode: blok\n{SCENARIOS}");
    let folder = Folder::with(&[("p.yaml", POLICY), ("empty.yaml", "scenarios: []")]);
    folder.run(&["replay", "."]).exits(2).says("found no scenarios");
    folder.run(&["replay", "absent"]).exits(2).says("absent: cannot read it");
    folder.write("s.yaml", SCENARIOS);
    folder.run(&["replay", "s.yaml"]).exits(2).says("s.yaml names no policy");
    folder.write("s.yaml", inline);
    folder.run(&["replay", "s.yaml"]).exits(2).says("s.yaml:5: unknown value `blok`; did you mean `block`?");
}

#[test]
fn a_variable_never_displaces_a_files_own_policy() {
    let steps = "scenarios: [{name: n, steps: [{call: own, expect: {decision: allow}}]}]";
    let folder = Folder::with(&[
        ("p.yaml", POLICY),
        ("bare.yaml", steps),
        ("own.yaml", &format!("policy: {{tools: {{own: {{}}}}}}\n{steps}")),
    ]);
    let variables = [("SLUICEGATE_POLICY", "p.yaml"), ("SLUICEGATE_URL", "not a URL")];
    folder.run_with(&variables, &["replay", "own.yaml"]).exits(0);
    folder.run_with(&variables, &["replay", "bare.yaml"]).exits(1).says("unknown_tool");
}

#[tokio::test]
async fn a_running_service_is_tested_under_its_own_policy_and_left_tidy() {
    let mut server = server!(POLICY).start().await;
    let steps = "[{call: ping, call_id: a, expect: {approval: pending}}, {call: ping, call_id: b}, {approve: b}]";
    let folder = Folder::with(&[("s.yaml", &format!("policy: absent.yaml\nscenarios: [{{name: n, steps: {steps}}}]"))]);
    let (path, url) = (folder.path("s.yaml").display().to_string(), server.url.clone());
    let replay = ["replay", &path, "--url", &url];
    for _ in 0..2 {
        Ran::from(server.run(&replay).await).exits(0).says("fetch, mail_*, spare");
    }
    assert_eq!(server.approver.get("/approvals?status=pending").await.unwrap()["approvals"], json!([]));

    folder.run_with(&[("SLUICEGATE_AGENT_TOKEN", &token("agent"))], &replay).exits(2).says("SLUICEGATE_APPROVER_TOKEN");
    folder.run_with(&[("SLUICEGATE_AGENT_TOKEN", &token("wrong"))], &replay).exits(2).says("401");
    server.kill();
    Ran::from(server.run(&replay).await).exits(2).says("cannot reach Sluicegate");
}
