//! Finds API tokens, private keys and connection strings by their shape.

mod connection;
mod env;
mod pem;
mod placeholder;
mod tokens;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::Regex;

/// Where a secret stands in a text, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// What a reference replaces: a whole token, PEM block or connection string.
    pub span: Range<usize>,
    /// The part of `span` that nobody may see: a connection string's password, or all of a token.
    pub credential: Range<usize>,
}

impl Secret {
    fn whole(span: Range<usize>) -> Self {
        Self { credential: span.clone(), span }
    }

    /// Sorts secrets, and makes one of any that overlap.
    pub fn merge(mut secrets: Vec<Self>) -> Vec<Self> {
        secrets.sort_by_key(|secret| secret.span.start);
        secrets.dedup_by(|next, kept| {
            let overlaps = next.span.start < kept.span.end;
            if overlaps {
                *kept =
                    Self { span: hull(&kept.span, &next.span), credential: hull(&kept.credential, &next.credential) };
            }
            overlaps
        });
        secrets
    }
}

/// Finds the built-in shapes of secret, and a policy's own.
#[derive(Clone, Debug, Default)]
pub struct SecretScanner {
    extra: Vec<Regex>,
}

impl SecretScanner {
    /// A match of an `extra` shape is a secret; if the shape has a group named `secret`, only that group is.
    pub fn new(extra: Vec<Regex>) -> Self {
        Self { extra }
    }

    /// The secrets in `text`, sorted and not overlapping.
    pub fn find(&self, text: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        for finder in GATE.finders_for(text) {
            finder.find(text, &mut found);
        }
        for shape in &self.extra {
            found.extend(secret_spans(shape, text).map(Secret::whole));
        }
        Secret::merge(found)
    }

    /// The secrets in the value of a named field, where the name can be what gives one away, as `SecretAccessKey` is.
    /// Those that [`Self::find`] finds in the value alone are left out.
    pub fn find_by_name(&self, name: &str, value: &str) -> Vec<Secret> {
        const VALUE_BYTES: Range<usize> = 16..8192;
        let may_tell = VALUE_BYTES.contains(&value.len()) && GATE.markers.is_match(name);
        if !may_tell || !self.find(value).is_empty() {
            return Vec::new();
        }
        let lead = name.len() + ": ".len();
        let in_value = self.find(&format!("{name}: {value}")).into_iter().filter(|secret| secret.span.start >= lead);
        let shift = |range: Range<usize>| range.start - lead..range.end - lead;
        in_value.map(|secret| Secret { span: shift(secret.span), credential: shift(secret.credential) }).collect()
    }
}

/// Each match of `shape`, narrowed to its group `secret` where that took part.
fn secret_spans<'a>(shape: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let has_group = shape.capture_names().any(|name| name == Some("secret"));
    shape
        .find_iter(text)
        .map(move |whole| {
            let captures = has_group.then(|| shape.captures_at(text, whole.start())).flatten();
            captures.and_then(|captures| captures.name("secret")).unwrap_or(whole).range()
        })
        .filter(|span| !span.is_empty())
}

fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.min(b.start)..a.end.max(b.end)
}

/// One linear pass over a text for one kind of secret.
#[derive(Clone, Copy)]
enum Finder {
    Token(&'static tokens::Shape),
    Structured(fn(&str, &mut Vec<Secret>)),
}

impl Finder {
    fn find(self, text: &str, found: &mut Vec<Secret>) {
        match self {
            Self::Token(shape) => shape.find(text, found),
            Self::Structured(find) => find(text, found),
        }
    }
}

/// Picks the finders worth running, by literals that their secrets must hold. Most strings have none, and cost one
/// pass with no allocation.
struct Gate {
    markers: AhoCorasick,
    finder_of_marker: Vec<usize>,
    finders: Vec<Finder>,
}

static GATE: LazyLock<Gate> = LazyLock::new(Gate::new);

impl Gate {
    fn new() -> Self {
        let structured: [(&[&str], Finder); 5] = [
            (env::MARKERS, Finder::Structured(env::find_assignments)),
            (&["private key"], Finder::Structured(pem::find_blocks)),
            (&["putty-user-key-file"], Finder::Structured(pem::find_putty_keys)),
            (&["://", r":\/\/"], Finder::Structured(connection::find_urls)),
            (connection::PAIR_MARKERS, Finder::Structured(connection::find_pair_lists)),
        ];
        let tokens = tokens::SHAPES.iter().map(|shape| (shape.markers, Finder::Token(shape)));
        let (markers, finders): (Vec<_>, Vec<_>) = structured.into_iter().chain(tokens).unzip();
        assert!(finders.len() <= u128::BITS as usize, "a set of finders is one bit each");
        Self {
            finder_of_marker: markers.iter().enumerate().flat_map(|(at, own)| own.iter().map(move |_| at)).collect(),
            markers: AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::DFA))
                .build(markers.concat())
                .expect("the markers are a few short literals"),
            finders,
        }
    }

    fn finders_for(&self, text: &str) -> impl Iterator<Item = Finder> {
        let mut wanted = (self.markers.find_overlapping_iter(text))
            .filter_map(|marker| self.finder_of_marker.get(marker.pattern().as_usize()))
            .fold(0u128, |wanted, at| wanted | 1 << at);
        std::iter::from_fn(move || {
            let finder = self.finders.get(wanted.trailing_zeros() as usize)?;
            wanted &= wanted - 1;
            Some(*finder)
        })
    }
}
