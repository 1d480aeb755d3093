//! Reading scenario files: a mistake is refused with its line, before anything runs.

use std::fs;
use std::path::Path;

use sluicegate_replay::{ScenarioFile, discover};

const SCENARIO: &str = "scenarios: [{name: a, steps: [{call: ping}]}]";

fn refusal(text: &str) -> String {
    ScenarioFile::parse(text, Path::new("s.yaml")).err().expect("the file is refused").to_string()
}

#[test]
fn a_mistaken_step_is_refused_with_its_line() {
    for (step, expected) in [
        ("{call: a, expects: {}}", "unknown key `expects`; did you mean `expect`?"),
        ("{call: a, expect: {violation: []}}", "did you mean `violations`?"),
        ("{call: a, expect: {decision: Allow}}", "did you mean `allow`?"),
        ("{call: a, expect: {decision: }}", "`decision` has no value"),
        ("{call: a, expect: }", "`expect` has no value"),
        ("{call: a, expect: {violations: hop_limit}}", "expected a list"),
        ("{call: a, expect: {context: {integrty: trusted}}}", "did you mean `integrity`?"),
        ("{call: a, returns: [{content: x, label: {integrity: }}]}", "`integrity` has no value"),
        ("{call: a, returns: text}", "`returns` must be a list"),
        ("{call: a, user: b}", "both `user` and `call`"),
        ("{expect: {decision: allow}}", "this step has no action"),
        ("{user: a, arguments: {}}", "`arguments` does not go with `user`"),
        ("{call: a, as: b}", "put it on an item"),
        ("{call: a, error: true}", "`error` needs `returns`"),
        ("{output: '${pgae}x'}", "no earlier item has `as: pgae`; did you mean `page`?"),
        ("{output: '${HOME}'}", "write `$${HOME}`"),
        ("{inspect: ${page}}", "quote text that holds"),
        ("{call: a, in: helper}", "no earlier step opens the child `helper`"),
        ("{return: a}", "`return` needs `in`"),
        ("{unlock: no}", "`unlock` can only be `true`"),
    ] {
        let refusal = refusal(&format!("scenarios:\n- name: a\n  steps:\n  - {{user: hi, as: page}}\n  - {step}\n"));
        assert!(refusal.starts_with("s.yaml:5:") && refusal.contains(expected), "{step}: {refusal}");
    }
}

#[test]
fn a_policy_is_not_taken_for_scenarios() {
    assert!(refusal("mode: block\ntools: {}").contains("this is a policy"));
    assert!(refusal("scenarios: [{name: a, steps: []}]").contains("no steps"));
}

#[test]
fn a_directory_yields_its_scenario_files_once() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(root.path().join(name), text).unwrap();
    fs::create_dir(root.path().join("deep")).unwrap();
    write("policy.yaml", "tools: {ping: {}}");
    write("b.YML", SCENARIO);
    write("deep/a.json", &format!("policy: ../policy.yaml\n{SCENARIO}"));
    write("notes.txt", "[");
    write(".#b.yaml", "[");

    let found = discover(&[root.path().into(), root.path().join("b.YML")]).unwrap();
    let policies: Vec<_> = found.files.iter().map(|file| file.policy().unwrap().map(|policy| policy.text)).collect();
    assert_eq!(policies, [None, Some("tools: {ping: {}}".to_owned())]);
    assert_eq!(found.skipped, [root.path().join("policy.yaml")]);

    for mistyped in [SCENARIO.replace("scenarios", "Scenario"), "- {name: a, steps: []}".to_owned()] {
        write("c.yaml", &mistyped);
        assert!(discover(&[root.path().into()]).is_err(), "{mistyped}");
    }
}

#[test]
fn a_missing_policy_is_blamed_on_the_line_that_names_it() {
    let file = ScenarioFile::parse(&format!("\npolicy: absent.yaml\n{SCENARIO}"), Path::new("dir/s.yaml")).unwrap();
    let refusal = file.policy().err().unwrap().to_string();
    assert!(refusal.starts_with("dir/s.yaml:2:1: dir/absent.yaml: cannot read it"), "{refusal}");
}
