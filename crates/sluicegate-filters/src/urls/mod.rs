//! Finds and removes the URLs through which displayed text can reach another host.
//!
//! Renderers disagree about where code, comments and raw HTML begin and end, and an attacker picks the reading. So
//! each construct is judged where it stands, whatever surrounds it.

mod bare;
mod diagrams;
mod escapes;
mod fences;
mod html;
mod markdown;
mod names;
mod stream;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};

pub use self::escapes::wraps_another_url;
pub use self::stream::{StrippedPiece, strip_piece, strip_rest};
use crate::{merge_ranges, pattern};

/// Which URLs [`strip_urls`] removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strip {
    /// Whatever a renderer fetches unasked.
    Images,
    /// That, and whatever a reader could click.
    ImagesAndLinks,
}

// These mean nothing in Markdown or HTML, and the space keeps them from being a destination.
const IMAGE_REMOVED: &str = "‹image removed›";
const LINK_REMOVED: &str = "‹link removed›";
const TEXT_REMOVED: &str = "‹text removed›";

/// Honest text settles in one round. Text built so that each removal uncovers another is given up on.
const MAX_ROUNDS: usize = 4;

/// What may stay in a text.
#[derive(Clone, Copy)]
pub struct UrlRules<'a> {
    pub strip: Strip,
    /// Whether web URLs on a host stay. It is passed in lower-case ASCII, with its port if that is not the default.
    pub is_allowed_host: &'a dyn Fn(&str) -> bool,
    /// Whether a link stays exactly as it is written, on any host. It never keeps an image.
    pub is_known_link: &'a dyn Fn(&str) -> bool,
}

/// Removes URLs from Markdown or HTML. All other text is kept, and stripping the result again changes nothing.
pub fn strip_urls<'a>(text: &'a str, rules: &UrlRules) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_ROUNDS {
        let cuts = rules.cuts(&text);
        if cuts.is_empty() {
            return text;
        }
        text = Cow::Owned(apply(&text, cuts));
    }
    Cow::Borrowed(TEXT_REMOVED)
}

/// Everything in `text` that a reader or a chat client could follow, in order and as it is written.
pub fn find_links(text: &str) -> Vec<&str> {
    let mut links = targets(text);
    links.extend(bare::links(text).iter().map(|link| bare::with_joined_prose(text, link)));
    merge_ranges(links).into_iter().map(|link| &text[link]).collect()
}

/// The links that the writer of `text` may have meant. Where a script has no
/// spaces to show a link's end, both readings are given.
pub fn meant_links(text: &str) -> Vec<&str> {
    let mut links = targets(text);
    links.extend(bare::links(text).iter().flat_map(|link| bare::readings(text, link)));
    links.sort_unstable_by_key(|link| (link.start, link.end));
    links.dedup();
    links.into_iter().map(|link| &text[link]).collect()
}

/// Whether a link is only a name such as `main.rs` or `10.0.0.5`, which has no subdomain or path to carry data in.
pub fn is_inert_link(link: &str) -> bool {
    names::is_file_or_address(link)
}

/// The destinations that Markdown and HTML spell out.
fn targets(text: &str) -> Vec<Range<usize>> {
    let followable = markdown::targets(text).into_iter().filter(|target| target.is_followable(text));
    let targets = followable.map(|target| target.url).chain(html::targets(text));
    targets.filter(|url| !url.is_empty() && !text[url.clone()].starts_with('#')).collect()
}

struct Cut {
    range: Range<usize>,
    replacement: &'static str,
}

impl UrlRules<'_> {
    fn cuts(&self, text: &str) -> Vec<Cut> {
        let mut cuts = markdown::cuts(text, self);
        cuts.extend(diagrams::cuts(text, self));
        // A defused tag no longer fetches, but nobody can say which of the URLs after it were its own.
        let first_defused_tag = html::add_cuts(text, self, &mut cuts);
        if let Some(from) = if self.strips_links() { Some(0) } else { first_defused_tag } {
            cuts.extend(bare::cuts(text, from, self));
        }
        cuts
    }

    fn for_images(&self) -> Self {
        Self { strip: Strip::Images, ..*self }
    }

    fn knows(&self, link: &str) -> bool {
        self.strips_links() && (self.is_known_link)(link)
    }

    fn allows_link(&self, url: &str) -> bool {
        self.allows(url) || self.knows(url)
    }

    fn strips_links(&self) -> bool {
        self.strip == Strip::ImagesAndLinks
    }

    /// Only a plainly written URL is allowed: with user info, escapes or backslashes, parsers disagree on the host.
    fn allows(&self, url: &str) -> bool {
        static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^(?<origin>(?:(?i-u:https?):)?//[A-Za-z0-9.\-[^\x00-\x7f]]+(?::[0-9]+)?)(?:[/?#]|$)")
        });
        let Some(origin) = PLAIN.captures(url).and_then(|parts| parts.name("origin")) else { return false };
        let scheme = if url.starts_with('/') { "https:" } else { "" };
        Url::parse(&format!("{scheme}{}", origin.as_str()))
            .is_ok_and(|url| (self.is_allowed_host)(&url[Position::BeforeHost..Position::AfterPort]))
            && !wraps_another_url(&url[origin.end()..])
    }
}

/// Whether a destination can name another host, or carry a query, once its escapes are undone.
fn may_leave_site(url: &str) -> bool {
    url.contains([':', '\\', '&', '?', '%']) || url.contains("//") || url.contains(char::is_control)
}

fn apply(text: &str, mut cuts: Vec<Cut>) -> String {
    cuts.sort_by_key(|cut| (cut.range.start, std::cmp::Reverse(cut.range.end)));
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for cut in cuts {
        // A space is not needed straight after a removal.
        if cut.range.start > done || (cut.range.start == done && !cut.range.is_empty()) {
            result.push_str(&text[done..cut.range.start]);
            result.push_str(cut.replacement);
        }
        done = done.max(cut.range.end);
    }
    result + &text[done..]
}

fn covers(sorted: &[Range<usize>], at: usize) -> bool {
    sorted.get(sorted.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
}
