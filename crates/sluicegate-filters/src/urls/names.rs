//! Tells the name of a host from the other dotted names in prose and code.

use std::net::Ipv4Addr;
use std::ops::Range;

use url::Host;

use crate::is_unspaced;

/// A browser takes each of these for the dot in a host's name.
pub(super) const DOTS: [char; 4] = ['.', '。', '．', '｡'];

/// Top-level domains that more often end the name of a file or a field.
const LOOKS_LIKE_CODE: &[&str] = &[
    "cc", "data", "email", "id", "java", "map", "md", "mov", "name", "new", "next", "pl", "py", "read", "rs", "run",
    "sh", "so", "tf", "zip",
];

/// Top-level domains that a reader takes for a site's wherever they stand.
const LOOKS_LIKE_A_SITE: &[&str] = &["com", "net", "org", "edu", "gov", "example", "xyz", "cn", "ru", "uk", "de"];

fn is_listed(label: &str) -> bool {
    label == "example" || psl::suffix(label.as_bytes()).is_some_and(|suffix| suffix.is_known())
}

pub(super) fn is_top_level_domain(label: &str) -> bool {
    const LONGEST: usize = 255;
    // Other scripts run on after a name, and so does `example.com-like`.
    let ascii = label.split(|c: char| !c.is_ascii() || c == '-').next().unwrap_or_default();
    let runs_on = label[ascii.len()..].chars().next().is_none_or(|next| next == '-' || !next.is_lowercase());
    (runs_on && is_listed(&ascii.to_ascii_lowercase()))
        || (ascii.len() < label.len()
            && label.len() <= LONGEST
            && matches!(Host::parse(label), Ok(Host::Domain(mapped)) if is_listed(&mapped)))
}

pub(super) fn is_host(name: &str) -> bool {
    name.rsplit_once(DOTS).is_some_and(|(_, last)| is_top_level_domain(last)) || name.parse::<Ipv4Addr>().is_ok()
}

pub(super) fn ends_like_a_file(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| LOOKS_LIKE_CODE.contains(&extension))
}

/// `main.rs` and `10.0.0.5` have no subdomain or path to carry data in.
pub(super) fn is_file_or_address(link: &str) -> bool {
    let is_stem = |stem: &str| stem.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    (ends_like_a_file(link) && link.rsplit_once('.').is_some_and(|(stem, _)| is_stem(stem)))
        || link.parse::<Ipv4Addr>().is_ok()
}

/// Whether the link at `at` is a program's name for something, as `logger.info` is. Outside a block of code a renderer
/// may link it, so there it must have no subdomain that could carry data.
pub(super) fn is_identifier(text: &str, at: &Range<usize>, is_in_code: impl FnOnce() -> bool) -> bool {
    let name = &text[at.clone()];
    let Some((owner, last)) = name.rsplit_once('.') else { return false };
    let lower = name.to_ascii_lowercase();
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte))
        || lower.contains("www.")
        || LOOKS_LIKE_A_SITE.contains(&&lower[name.len() - last.len()..])
    {
        return false;
    }
    let field = ["self.", "this.", "cls.", "datetime."].iter().find_map(|receiver| owner.strip_prefix(receiver));
    let is_quoted = text[..at.start].ends_with('`') && text[at.end..].starts_with('`');
    let is_written_as_code = field.is_some() || is_quoted || text[at.end..].starts_with('(');
    (is_written_as_code && !field.unwrap_or(owner).contains('.')) || is_in_code()
}

/// Splits a run of dotted words where a script without spaces ends a sentence, or goes on after a host's name.
pub(super) fn split_run(text: &str, run: Range<usize>) -> Vec<Range<usize>> {
    const LONGEST_LABEL: usize = 63;
    let (mut names, mut name, mut label) = (Vec::new(), run.start, run.start);
    let mut previous = ' ';
    for (at, c) in text[run.clone()].char_indices().map(|(at, c)| (run.start + at, c)) {
        if DOTS.contains(&c) {
            label = at + c.len_utf8();
            if c != '.' && (is_unspaced(previous) || text[label..].starts_with(is_unspaced)) {
                names.push(name..at);
                name = label;
            }
        } else if is_unspaced(c)
            && previous.is_ascii()
            && label > name
            && at - label <= LONGEST_LABEL
            && is_listed(&text[label..at].to_ascii_lowercase())
        {
            names.push(name..at);
            (name, label) = (at, at);
        }
        previous = c;
    }
    names.push(name..run.end);
    names
}

/// Leaves out the words of a script without spaces that lead up to a link. Taking away the rest is enough to break it.
pub(super) fn without_leading_prose(text: &str, link: Range<usize>) -> Range<usize> {
    let written = &text[link.clone()];
    let lead = &written[..written.find(|c| DOTS.contains(&c) || "/\\&".contains(c)).unwrap_or_default()];
    link.start + lead.trim_end_matches(|c| !is_unspaced(c)).len()..link.end
}
