//! URLs and host names that stand in prose, where chat clients and terminals make links of them.

use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use url::Host;

use super::{Cut, LINK_REMOVED, Rules, html};
use crate::pattern;

/// Top-level domains that more often end the name of a file or a field.
const LOOKS_LIKE_CODE: &[&str] = &[
    "cc", "data", "email", "id", "java", "map", "md", "mov", "name", "new", "next", "pl", "py", "read", "rs", "run",
    "sh", "so", "tf", "zip",
];

/// Where a link may start: a scheme, or a dotted name.
static START: LazyLock<Regex> = LazyLock::new(|| {
    let label = r"[A-Za-z0-9_\-[^\x00-\x7f\s\p{P}]]+";
    pattern(&format!(
        r"(?x) [A-Za-z][A-Za-z0-9+]*(?:-[A-Za-z0-9+]+)?:// | <[A-Za-z][A-Za-z0-9+.-]+:[^\s<>:][^\s<>]*>
        | (?-u:\b)(?i-u: (?:https?|ftp|wss?|mailto|xmpp|sips?|javascript|vbscript|facetime|skype|callto):[\w/\\\[%+]
                       | (?:tel|sms):[+0-9] | magnet:\? | data:[a-z]+/ )
        | (?://|\\\\)? {label} (?:[.。．｡]{label})+"
    ))
});

pub(super) fn cuts<'a>(text: &'a str, from: usize, rules: &'a Rules) -> impl Iterator<Item = Cut> + 'a {
    let links = links(text).into_iter().filter(move |link| link.start >= from);
    links.filter(|link| !may_stay(&text[link.clone()], rules)).map(|range| Cut { range, replacement: LINK_REMOVED })
}

fn may_stay(link: &str, rules: &Rules) -> bool {
    // `main.rs` and `10.0.0.5` have no subdomain or path to carry data in.
    let is_file_name = link.split_once('.').is_some_and(|(stem, extension)| {
        LOOKS_LIKE_CODE.contains(&extension) && stem.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    });
    is_file_name || link.parse::<Ipv4Addr>().is_ok() || rules.allows(link) || rules.allows(&format!("//{link}"))
}

/// The links in `text`. They may overlap.
pub(super) fn links(text: &str) -> Vec<Range<usize>> {
    let mut links = written_plainly(text);
    if text.contains(['&', '\\']) {
        links.extend(written_with_escapes(text));
    }
    links
}

/// Words that hold a further link once Markdown has undone their escapes, such as `evil&#46;example/x`.
fn written_with_escapes(text: &str) -> impl Iterator<Item = Range<usize>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\s<>]*(?:&#|&[A-Za-z]+;|\\[[:punct:]])[^\s<>]*"));
    let hosts = |word: &str| -> Vec<String> {
        let links = written_plainly(word).into_iter().map(|link| word[link].to_owned());
        links.map(|link| link.replacen("//", "", 1).split(['/', '?', '#']).next().unwrap_or_default().into()).collect()
    };
    let hides_link = move |word: &str| {
        let decoded = hosts(&html::decode_entities(word).replace('\\', ""));
        !decoded.is_empty() && decoded != hosts(word)
    };
    WORD.find_iter(text).filter(move |word| hides_link(word.as_str())).map(|word| word.range())
}

fn written_plainly(text: &str) -> Vec<Range<usize>> {
    let mut links = Vec::new();
    let mut from = 0;
    while let Some(start) = START.find_at(text, from) {
        let found = start.as_str();
        let link = if found.starts_with('<') {
            Some(start.start() + 1..start.end() - 1)
        } else if found.contains(':') {
            Some(start.start()..url_end(text, start.end()))
                .filter(|link| link.end > start.end() || !found.ends_with("://"))
        } else {
            named_host(text, start.range())
        };
        from = link.as_ref().map_or(start.end(), |link| link.end.max(start.end()));
        // In `see.https://host`, the name has taken the scheme.
        if link.is_none() && text[from..].starts_with(':') && !found.contains(':') {
            from = start.start() + found.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len().max(1);
            from = text.ceil_char_boundary(from);
        }
        links.extend(link);
    }
    links
}

/// The link that starts with the dotted name at `name`, if that is a host's.
fn named_host(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    static MAILBOX_REST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[A-Za-z0-9+._-]{0,64}@[A-Za-z0-9-]+\.[A-Za-z0-9]"));
    static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\.?(?::[0-9]+|/|[?#\\][^\s.,;:!?)\x22'*_])"));

    let written = text[name.clone()].trim_start_matches(['_', '-']);
    let start = name.end - written.len();
    let host = written.trim_start_matches(['/', '\\']).trim_end_matches(['_', '-']);
    let after = &text[name.end..];
    let has_path = PATH.is_match(after) && (!after.starts_with('\\') || written.starts_with('\\'));
    let follows_mailbox = text[..name.start].strip_suffix('@').is_some_and(|to| to.ends_with(char::is_alphanumeric));
    if !has_path && !written.starts_with('/') && (follows_mailbox || MAILBOX_REST.is_match(after)) {
        return None;
    }

    let last_label = host.rsplit(['.', '。', '．', '｡']).next()?;
    let is_www = host.get(..4).is_some_and(|prefix| prefix.eq_ignore_ascii_case("www."));
    let is_address = host.parse::<Ipv4Addr>().is_ok();
    let is_word = last_label.len() > 1 && last_label.bytes().all(|byte| byte.is_ascii_alphabetic());
    let has_url_form = written.starts_with("//") || (is_word && (after.starts_with('/') || written.starts_with('\\')));
    // In Chinese and Japanese, `。` ends a sentence and no space follows.
    let is_sentence_break = host.strip_suffix(last_label).and_then(|rest| rest.strip_suffix(['。', '．', '｡']));
    let is_sentence_break =
        is_sentence_break.is_some_and(|rest| rest.ends_with(|c| ('\u{3040}'..='\u{9fff}').contains(&c)));
    let is_host = is_www || is_address || has_url_form || (is_top_level_domain(last_label) && !is_sentence_break);
    is_host.then(|| {
        start..if has_path { url_end(text, name.end) } else { start + written.trim_end_matches(['_', '-']).len() }
    })
}

fn is_top_level_domain(label: &str) -> bool {
    const LONGEST: usize = 255;
    let is_listed = |label: &str| label == "example" || psl::suffix(label.as_bytes()).is_some_and(|tld| tld.is_known());
    // Scripts without spaces run on after a name, and so does `example.com-like`.
    let ascii = label.split(|c: char| !c.is_ascii() || c == '-').next().unwrap_or_default();
    let runs_on = label[ascii.len()..].chars().next().is_none_or(|next| next == '-' || !next.is_lowercase());
    (runs_on && is_listed(&ascii.to_ascii_lowercase()))
        || (ascii.len() < label.len()
            && label.len() <= LONGEST
            && matches!(Host::parse(label), Ok(Host::Domain(mapped)) if is_listed(&mapped)))
}

/// Where the URL that has reached `from` ends, without the punctuation of the sentence around it.
fn url_end(text: &str, from: usize) -> usize {
    // Whatever stands before an `@` is user info to a browser, quotes and brackets too.
    static USER_INFO: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^\s/<]*@"));
    let is_authority = text[..from].ends_with("//");
    let from = from + is_authority.then(|| USER_INFO.find(&text[from..])).flatten().map_or(0, |user| user.len());

    let rest = &text[from..];
    let mut depth = 0usize;
    let length = rest.find(|c: char| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' if depth == 0 => return true,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        c.is_whitespace() || "<>\"`|‹，、".contains(c)
    });
    from + rest[..length.unwrap_or(rest.len())].trim_end_matches(|c| ".,;:!?'*_~…。”’»".contains(c)).len()
}
