//! Files as people save them: the same result as a clean one, or a message that names the cause.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use sluicegate_policy::yaml::{Document, FileError, parse};

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sample {
    mode: Option<Mode>,
    name: Option<String>,
    ask: bool,
    hops: Option<u32>,
    requires: Option<Vec<String>>,
    tools: IndexMap<String, Sample>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Block,
    DryRun,
}

fn refusal(text: &str) -> String {
    parse::<Sample>(text, "f").expect_err("the text is refused").to_string()
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let clean = "name: Zoë\nhops: 12\ntools:\n  café: {ask: yes}\n  b:\n    name: |\n      one\n      two\n";
    let expected: Sample = parse(clean, "f").unwrap();
    assert!(expected.tools["café"].ask && expected.hops == Some(12));
    for saved in
        [clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{feff}{clean}"), format!("---\n{clean}")]
    {
        assert_eq!(parse::<Sample>(&saved, "f").unwrap(), expected);
    }
}

#[test]
fn a_mistake_is_named_with_its_line_and_a_suggestion() {
    for (text, expected) in [
        ("ask: no\nrequire: [a]", "f:2:1: unknown key `require`; did you mean `requires`?"),
        ("Mode: block", "f:1:1: unknown key `Mode`; did you mean `mode`?"),
        ("\nmode: Dry-Run", "f:2:1: unknown value `Dry-Run`; did you mean `dry_run`?"),
        ("mode: off", "f:1:1: unknown value `off`; use one of `block`, `dry_run`"),
        ("{ask:true}", "f:1:2: unknown key `ask:true`; put a space after `ask:`"),
        ("ask: maybe", "f:1:1: `ask` must be `true` or `false`"),
        ("hops: 1,000", "f:1:1: `hops` must be a whole number from 0 to 4294967295"),
        ("requires: a", "f:1:1: `requires` must be a list; write its items in brackets, as in `[a, b]`"),
        ("ask: no\nask: yes", "f:2:1: `ask` appears twice; merge the two entries"),
        ("# nothing\n", "f: the file is empty"),
    ] {
        assert_eq!(refusal(text), expected);
    }
    for (text, cause) in [
        ("tools:\n\ta: {}", "indent with spaces, not tabs"),
        ("tools:\n  *: {}", "quote a name that starts with `*`"),
        ("tools:\n  *_file: {}", "quote a name that starts with `*`"),
        ("name: \"\\d+\"", "single quotes"),
        ("name: !env NAME", "tags are not supported"),
        ("ask: no\n---\nask: yes", "more than one YAML document"),
    ] {
        assert!(refusal(text).contains(cause), "{}", refusal(text));
    }
}

#[test]
fn a_key_without_a_value_is_never_a_default() {
    for key in ["mode", "name", "ask", "hops", "requires", "tools"] {
        for nothing in ["", " ~", " null", " # later"] {
            let refusal = refusal(&format!("tools:\n  a:\n    {key}:{nothing}\n"));
            assert!(refusal.starts_with(&format!("f:3:5: `{key}` has no value")), "{refusal}");
        }
    }
    assert!(refusal("requires:\n  - a\n  -\n").contains("this list item has no value"));
}

#[test]
fn free_values_are_exact() {
    let json = r#"{"z":123456789012345678901234567890123456789012345,"a":0.1000000000000000000000001,"n":[1.50,-7,null,true,"\u0000"]}"#;
    assert_eq!(parse::<Value>(json, "f").unwrap().to_string(), json);
    let words: Value =
        parse(r#"[é, NO, yes, 007, +15550100, 1_0, "1", &n 1.10, *n, {y: 1, 2: 3}, "\ud83d\ude42"]"#, "f").unwrap();
    assert_eq!(words.to_string(), r#"["é","NO","yes","007","+15550100","1_0","1",1.10,1.10,{"y":1,"2":3},"🙂"]"#);
    assert_eq!(parse::<Sample>("name: 1.10", "f").unwrap().name.unwrap(), "1.10");
}

#[test]
fn many_entries_may_share_an_anchor() {
    let sharing: String = (0..300).map(|n| format!("  t{n}: {{<<: *base, ask: true}}\n")).collect();
    let sample: Sample = parse(&format!("tools:\n  base: &base {{hops: 7}}\n{sharing}"), "f").unwrap();
    assert_eq!(sample.tools["t299"], Sample { hops: Some(7), ask: true, ..Sample::default() });
}

#[test]
fn alias_bombs_and_deep_nesting_are_refused() {
    let levels: String = (1..12).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9))).collect();
    assert!(refusal(&format!("l0: &l0 [x]\n{levels}")).contains("once its aliases are expanded"));
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(5000));
    assert!(refusal(&wide).contains("once its aliases are expanded"));
    assert!(refusal(&format!("{}{}", "[".repeat(100), "]".repeat(100))).contains("nests more than 64 levels"));
    assert!(parse::<Value>(&"[".repeat(100_000), "f").is_err());
}

#[test]
fn no_error_repeats_a_token() {
    let token = "t".repeat(32);
    for template in [
        "@: 1",
        "mode: @",
        "ask: @",
        "requires: @",
        "name: [@",
        "name: *@",
        "name: !@ a",
        "tools: {@: 1}",
        "{@: 1, @: 2}",
    ] {
        assert!(!refusal(&template.replace('@', &token)).contains(&token), "{template}");
    }
}

#[test]
fn a_later_error_finds_its_line() {
    let text = "tools:\n  a:\n    requires:\n      - x\n      - y\n";
    let line = |path: &[&str]| FileError::at(text, "f", path, "wrong", None).line;
    assert_eq!(line(&["tools", "a", "requires", "1"]), Some(5));
    assert_eq!(line(&["tools", "a", "absent"]), Some(2));
}

#[test]
fn an_excerpt_keeps_values_and_lines() {
    let text = "other: &n 007\ninner:\n  name: *n\n  ask: yes\n  requires:\n    - \"a\\nb\"\n\n  hops: 3\n";
    let excerpt = Document::parse(text, "f").unwrap().excerpt(&["inner"]).unwrap();
    let expected = Sample {
        name: Some("007".into()),
        ask: true,
        hops: Some(3),
        requires: Some(vec!["a\nb".into()]),
        ..Sample::default()
    };
    assert_eq!(parse::<Sample>(&excerpt, "f").unwrap(), expected);
    assert_eq!(FileError::at(&excerpt, "f", &["hops"], "wrong", None).line, Some(8));
}
