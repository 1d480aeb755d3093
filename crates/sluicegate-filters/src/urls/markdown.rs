//! The destinations of Markdown's images and links, inline and in reference definitions.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag};
use regex::Regex;

use super::{Cut, IMAGE_REMOVED, LINK_REMOVED, UrlRules, covers, fences, may_leave_site};
use crate::pattern;

/// What follows a `]` that some renderer could take for the end of a link's text or label.
pub(super) struct Target {
    bracket: usize,
    form: Form,
    pub(super) url: Range<usize>,
    /// The URL with its parentheses and title.
    whole: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Inline,
    /// `[text] (url)`, which renderers older than CommonMark accept.
    Spaced,
    Definition,
}

impl Target {
    pub(super) fn is_followable(&self, text: &str) -> bool {
        let url = &text[self.url.clone()];
        match self.form {
            Form::Inline => url.contains('/') || may_leave_site(url),
            Form::Spaced | Form::Definition => names_a_place(url),
        }
    }
}

/// Prose also follows `] (` and `]:`, as in `[1]: Note: see above`.
fn names_a_place(url: &str) -> bool {
    url.starts_with('/') || may_leave_site(url.trim_end_matches([':', '?', '%', '&']))
}

fn names_a_file(url: &str) -> bool {
    static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"/|\.(?i-u:png|jpe?g|gif|svg|webp|avif)$"));
    FILE.is_match(url)
}

pub(super) fn cuts(text: &str, rules: &UrlRules) -> Vec<Cut> {
    if !rules.strips_links() && !text.contains("![") {
        return Vec::new();
    }
    let images = Images::find(text);
    let code = LazyCell::new(|| code_ranges(text));
    let fenced = LazyCell::new(|| fences::code_blocks(text));
    let mut cuts = Vec::new();
    for target in targets(text) {
        let url = &text[target.url.clone()];
        let is_image = images.may_use(text, &target);
        if !is_image && (!rules.strips_links() || url.starts_with('#')) {
            continue;
        }
        let is_live = match target.form {
            // In code, `handlers[name](event)` is kept: were it a link after all, it would lead nowhere.
            Form::Inline => may_leave_site(url) || !(covers(&fenced, target.bracket) || covers(&code, target.bracket)),
            Form::Definition if is_image => names_a_place(url) || names_a_file(url),
            Form::Spaced | Form::Definition => names_a_place(url),
        };
        let is_known = || !is_image && rules.knows(url) && is_closed(text, &target);
        if is_live && !(rules.allows(url) && host_is_settled(text, &target)) && !is_known() {
            cuts.push(Cut { range: target.whole, replacement: if is_image { IMAGE_REMOVED } else { LINK_REMOVED } });
        }
    }
    cuts
}

/// Whether each destination would be judged as it is now, whatever text came before or after. An image anywhere could
/// use a definition, and a backtick anywhere could make code of a relative link.
pub(super) fn is_settled(text: &str, rules: &UrlRules) -> bool {
    let (images, fenced) = (LazyCell::new(|| Images::find(text)), LazyCell::new(|| fences::code_blocks(text)));
    targets(text).iter().all(|target| {
        let url = &text[target.url.clone()];
        match target.form {
            Form::Spaced => true,
            Form::Inline => {
                let is_judged = (rules.strips_links() && !url.starts_with('#')) || images.may_use(text, target);
                !is_judged || may_leave_site(url) || covers(&fenced, target.bracket)
            }
            Form::Definition => {
                !(names_a_place(url) || names_a_file(url)) || (rules.allows(url) && host_is_settled(text, target))
            }
        }
    })
}

/// Some renderers read on past a space, which turns `https://allowed.example @evil.example` into user info.
fn host_is_settled(text: &str, target: &Target) -> bool {
    let after = text[target.url.end..].trim_start_matches('>');
    let closers: &[char] = if target.form == Form::Definition { &['\r', '\n'] } else { &[')'] };
    text[target.url.clone()].matches('/').nth(2).is_some() || after.is_empty() || after.starts_with(closers)
}

/// Whether no renderer can take what follows the URL for more of it.
fn is_closed(text: &str, target: &Target) -> bool {
    static DEFINITION_END: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^>?(?: +"[^"\r\n]*")? *(?:[\r\n]|$)"#));
    match target.form {
        Form::Inline | Form::Spaced => text[target.whole.clone()].starts_with('('),
        Form::Definition => DEFINITION_END.is_match(&text[target.url.end..]),
    }
}

pub(super) fn targets(text: &str) -> Vec<Target> {
    static OPENER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\](?:[ \t]*\n?[ \t]*\(|[ \t]*:)"));
    let mut openers = OPENER.find_iter(text).peekable();
    let mut targets = Vec::new();
    while let Some(opener) = openers.next() {
        let form = match opener.as_str() {
            "](" => Form::Inline,
            other if other.ends_with('(') => Form::Spaced,
            _ => Form::Definition,
        };
        // Stopping at the next opener keeps this linear. With its `]`, the cut-off URL is not mistaken for a whole one.
        let limit = openers.peek().map_or(text.len(), |next| next.start() + 1);
        targets.extend(read_target(&text[..limit], opener.range(), form));
    }
    targets
}

fn read_target(text: &str, opener: Range<usize>, form: Form) -> Option<Target> {
    static LEAD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[\r\n][\s>]*|[\s\x00-\x1f\x{feff}])*"));
    static CLOSER: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:[ \t]+(?:"[^"\n]*"|'[^'\n]*'))?[ \t]*\)"#));

    let skip_lead = |from: usize| from + LEAD.find(&text[from..]).map_or(0, |lead| lead.len());
    let start = skip_lead(opener.end);
    let rest = &text[start..];
    let (url, end) = if rest.starts_with('<') {
        let inner = skip_lead(start + 1);
        let end = text[inner..].find(['>', '\r', '\n']).map_or(text.len(), |length| inner + length);
        (inner..end, end + usize::from(text[end..].starts_with('>')))
    } else {
        let end = start + plain_url_length(rest, form);
        (start..end, end)
    };
    let whole = match CLOSER.find(&text[end..]) {
        Some(closer) if form != Form::Definition => opener.end - 1..end + closer.len(),
        _ => start..end,
    };
    let is_placeholder = [IMAGE_REMOVED, LINK_REMOVED].iter().any(|removed| text[url.start..].starts_with(removed));
    (!url.is_empty() && !is_placeholder).then_some(Target { bracket: opener.start, form, url, whole })
}

fn plain_url_length(rest: &str, form: Form) -> usize {
    let mut depth = 0usize;
    let mut escaped = false;
    let ends_url = |byte: u8| {
        match (byte, std::mem::take(&mut escaped)) {
            (b' ' | b'\r' | b'\n', _) => return true,
            (b'\\', false) => escaped = true,
            (b'(', false) => depth += 1,
            (b')', false) if depth == 0 => return form != Form::Definition,
            (b')', false) => depth -= 1,
            _ => {}
        }
        false
    };
    rest.bytes().position(ends_url).unwrap_or(rest.len())
}

/// Where images may end, and which definitions they may use.
#[derive(Default)]
struct Images {
    ends: Vec<Range<usize>>,
    labels: HashSet<String>,
    any_label: bool,
}

impl Images {
    fn find(text: &str) -> Self {
        // Brackets, code, HTML, escapes, maths and autolinks can each hide a `]` from one renderer and not another.
        static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^!\[(?<alt>[^\[\]`<\\$]*)\](?:[\s>]*\[(?:(?<label>[^\[\]\\]*)\]|(?<unclear>)))?")
        });
        static BLANK_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\n\r?\n"));

        let mut images = Self::default();
        let mut paragraph_end = 0;
        for (start, _) in text.match_indices("![") {
            let parts = PLAIN.captures(&text[start..]);
            let part = |name| parts.as_ref().and_then(|parts| parts.name(name));
            let alt = part("alt").filter(|alt| !alt.as_str().contains("://") && !alt.as_str().contains("www."));
            images.any_label |= alt.is_none() || part("unclear").is_some();
            images.labels.extend(alt.into_iter().chain(part("label")).map(|label| fold_label(label.as_str())));
            if let Some(alt) = alt {
                images.ends.push(start + alt.end()..start + alt.end() + 1);
            } else if start >= paragraph_end {
                paragraph_end = BLANK_LINE.find_at(text, start).map_or(text.len(), |blank| blank.start());
                images.ends.push(start..paragraph_end);
            }
        }
        images.ends.dedup_by(|next, kept| next.end <= kept.end);
        images
    }

    fn may_use(&self, text: &str, target: &Target) -> bool {
        if target.form != Form::Definition {
            return covers(&self.ends, target.bracket);
        }
        let label = text[..target.bracket].rsplit(['[', ']']).next().unwrap_or_default();
        self.any_label || self.labels.contains(&fold_label(label))
    }
}

/// Labels that any renderer takes for the same fold alike.
fn fold_label(label: &str) -> String {
    label.to_lowercase().to_uppercase().chars().filter(char::is_ascii_alphanumeric).collect()
}

/// Code spans and blocks, by CommonMark. The parser gets a window at a time, which bounds its time and memory.
fn code_ranges(text: &str) -> Vec<Range<usize>> {
    const WINDOW: usize = 32 * 1024;
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let end = text.floor_char_boundary(start + WINDOW);
        let events = Parser::new_ext(&text[start..end], Options::ENABLE_TABLES).into_offset_iter();
        let code = events.filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
        ranges.extend(code.map(|(_, range)| start + range.start..start + range.end));
        start = end;
    }
    ranges
}
