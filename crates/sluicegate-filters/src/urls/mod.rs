//! Finds and removes the URLs through which displayed text can reach another host.
//!
//! Renderers disagree about where code, comments and raw HTML begin and end, and an attacker picks the reading. So
//! each construct is judged where it stands, whatever surrounds it.

mod bare;
mod html;
mod markdown;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};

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

/// Removes URLs from Markdown or HTML, apart from web URLs whose host is allowed: it is passed in lower-case ASCII,
/// with its port if that is not the default. All other text is kept, and stripping the result again changes nothing.
pub fn strip_urls<'a>(text: &'a str, strip: Strip, is_allowed_host: &dyn Fn(&str) -> bool) -> Cow<'a, str> {
    let rules = Rules { strip, is_allowed_host };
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
    let mut links = bare::links(text);
    links.extend(
        markdown::targets(text).into_iter().filter(|target| target.is_followable(text)).map(|target| target.url),
    );
    links.extend(html::targets(text));
    links.retain(|link| !link.is_empty() && !text[link.clone()].starts_with('#'));
    merge_ranges(links).into_iter().map(|link| &text[link]).collect()
}

struct Cut {
    range: Range<usize>,
    replacement: &'static str,
}

struct Rules<'a> {
    strip: Strip,
    is_allowed_host: &'a dyn Fn(&str) -> bool,
}

impl Rules<'_> {
    fn cuts(&self, text: &str) -> Vec<Cut> {
        let mut cuts = markdown::cuts(text, self);
        let first_defused_tag = html::add_cuts(text, self, &mut cuts);
        // A defused tag no longer fetches, but nobody can say which of the URLs after it were its own.
        let bare_from = if self.strips_links() { Some(0) } else { first_defused_tag };
        if let Some(from) = bare_from {
            cuts.extend(bare::cuts(text, from, self));
        }
        cuts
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
        // A renderer that ends this URL early would find the second.
        let holds_another = url[origin.end()..].contains("://");
        let scheme = if url.starts_with('/') { "https:" } else { "" };
        !holds_another
            && Url::parse(&format!("{scheme}{}", origin.as_str()))
                .is_ok_and(|url| (self.is_allowed_host)(&url[Position::BeforeHost..Position::AfterPort]))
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
        if cut.range.start >= done {
            result.push_str(&text[done..cut.range.start]);
            result.push_str(cut.replacement);
        }
        done = done.max(cut.range.end);
    }
    result + &text[done..]
}
