//! Private keys in PEM, OpenPGP and PuTTY armour, however their lines are broken, quoted or numbered.

use std::sync::LazyLock;

use regex::Regex;

use super::Secret;
use crate::pattern;

static BEGIN: LazyLock<Regex> = LazyLock::new(|| pattern("-{4,5} ?BEGIN[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)? ?-{4,5}"));
static END: LazyLock<Regex> = LazyLock::new(|| pattern("^-{4,5} ?END[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)? ?-{4,5}"));

/// A full line of key material, or a body of nothing else. Code that merely names both markers has neither.
static KEY_MATERIAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[A-Za-z0-9+/]{40}|^(?:[ \t\r\n]|\\+[rn])*(?:[A-Za-z0-9+/=]{16,}(?:[ \t\r\n]|\\+[rn])*)+$")
});

/// What is left of a key whose end was cut off, as by `head`: headers, then lines of Base64.
static CUT_OFF_BODY: LazyLock<Regex> = LazyLock::new(|| {
    let gap = r#"(?:[ \t\r\n"'>+|:,→0-9]|\\+[rn])"#;
    let header = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]*";
    pattern(&format!(
        r"^(?:{gap}*{header})*(?:{gap}*[A-Za-z0-9+/]{{40,}}=*)+(?:(?:\r?\n|\\n)[A-Za-z0-9+/]+=*(?:\r?\n)?$)?"
    ))
});

pub(super) fn find_blocks(text: &str, found: &mut Vec<Secret>) {
    for begin in BEGIN.find_iter(text) {
        let rest = &text[begin.end()..];
        let (body, after) = rest.split_at(rest.find("----").unwrap_or(rest.len()));
        let length = match END.find(after) {
            Some(end) => KEY_MATERIAL.is_match(body).then(|| body.len() + end.len()),
            None => CUT_OFF_BODY.find(body).map(|lines| lines.as_str().trim_end().len()),
        };
        found.extend(length.map(|length| Secret::whole(begin.start()..begin.end() + length)));
    }
}

pub(super) fn find_putty_keys(text: &str, found: &mut Vec<Secret>) {
    static PRIVATE_LINES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"Private-Lines: [0-9]+(?:[A-Za-z0-9+/=\r\n\\ ]{40,})Private-MAC: [0-9a-f]+"));
    found.extend(PRIVATE_LINES.find_iter(text).map(|lines| Secret::whole(lines.range())));
}
