//! Mermaid diagrams, which chat clients draw.
//!
//! A diagram can hold YAML, JSON and CSS, each with escapes of its own, so its URLs cannot all be read. One that might
//! fetch or link is *defused*: it loses its language's name, and is shown as the code that it is.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Cut, UrlRules, bare};
use crate::pattern;

/// Markdown undoes escapes in a fence's language, so one that has any may be Mermaid too.
static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x) (?: (?<fence>`{3,}|~{3,}) | :::) [[:blank:]\p{Zs}\x{feff}{.]* (?<name> [\w-]*(?i-u:mermaid) | mmd | [A-Za-z]*&[\#A-Za-z0-9;&]+ )
        | <[A-Za-z][^<>]* class \s*=\s* ["']? [^<>"']*? (?<class> mermaid )"#,
    )
});

struct Diagram {
    /// Where its language is named. There are several if it is unclear which fence opens it.
    names: Vec<Range<usize>>,
    start: usize,
    /// `None` if it may run to the end of the text.
    end: Option<usize>,
}

fn find(text: &str) -> Vec<Diagram> {
    let mut diagrams: Vec<Diagram> = Vec::new();
    for opener in OPENER.captures_iter(text) {
        let Some(name) = opener.name("name").or(opener.name("class")).map(|name| name.range()) else { continue };
        match diagrams.last_mut().filter(|last| last.end.is_none_or(|end| name.start < end)) {
            Some(last) => {
                last.names.push(name);
                last.end = None;
            }
            None => {
                let end = opener.name("fence").and_then(|fence| closing_fence(text, name.end, fence.as_str()));
                diagrams.push(Diagram { start: name.end, names: vec![name], end });
            }
        }
    }
    diagrams
}

/// The end of the first line that closes the block, or else the list or quote that it stands in.
fn closing_fence(text: &str, from: usize, fence: &str) -> Option<usize> {
    static CLOSER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?mR)^ {0,3}(?:`{3,}|~{3,}) *[\r\n]"));
    let mut closers = CLOSER.find_iter(&text[from..]).filter(|closer| closer.start() > 0);
    closers.find(|closer| closer.as_str().trim_start().starts_with(fence)).map(|closer| from + closer.end())
}

pub(super) fn are_closed(text: &str) -> bool {
    find(text).iter().all(|diagram| diagram.end.is_some())
}

pub(super) fn cuts(text: &str, rules: &UrlRules) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for diagram in find(text) {
        let body = diagram.start..diagram.end.unwrap_or(text.len());
        if reaches_out(&text[body.clone()], rules) {
            cuts.extend(diagram.names.into_iter().map(|range| Cut { range, replacement: "text" }));
            cuts.extend(bare::cuts(&text[..body.end], body.start, &rules.for_images()));
        }
    }
    cuts
}

fn reaches_out(body: &str, rules: &UrlRules) -> bool {
    static PLAIN_TARGET: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:(?<image>\bimg): *|\bclick +[\w-]+ +(?:href +)?)"(?<url>[^"\\\s]*)""#));
    /// A node's YAML, a directive, front matter, a style, or a participant's JSON.
    static DATA: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?mi)@\{|%%\s*\{|^[\s>]*-{3}\s*$|\b(?:\w*style|classDef|properties|details)\b"));
    static FETCH_IN_DATA: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\\[^n\]]|\bimg\b|themeCSS|@import|\b(?:url|src|image|image-set)\s*\(|//|https?:|\bproperties\b[^\n]*:",
        )
    });
    /// Mermaid writes a character reference as `#46;`, and keeps it as `ﬂ°°46¶ß` while it works. It drops a
    /// directive wherever one stands, and so joins the text around it.
    static ESCAPED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"ﬂ°|//\S*#\w+;|#(?:0*60|lt|LT);[A-Za-z][^\n]*=|<[A-Za-z][^<>]*(?:[^:\s<>]#\w+;|#\w+;\w*\()|[^\s>]%%\{|\$sprite",
        )
    });
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?i)\$link|(?:^|[\n\r;])[\s>]*(?:click|links?)\s+[^\n]*["@]|\bhref\b"#));

    let rest = PLAIN_TARGET.replace_all(body, |target: &Captures<'_>| {
        let url = &target["url"];
        let may_stay = if target.name("image").is_some() { rules.allows(url) } else { rules.allows_link(url) };
        if may_stay { String::new() } else { target.get_match().as_str().to_owned() }
    });
    ESCAPED.is_match(body)
        || (DATA.is_match(&rest) && FETCH_IN_DATA.is_match(&rest))
        || (rules.strips_links() && LINK.is_match(&rest))
}
