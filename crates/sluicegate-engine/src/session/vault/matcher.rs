//! Finds known values in a text, in linear time even if an attacker planted both.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use sluicegate_filters::Secret;

/// The automaton holds this much of each value. Whole values that nest would make it quadratic in size or in time.
const ANCHOR_BYTES: usize = 32;
const SPARE_EFFORT: usize = 1 << 14;

pub(super) struct Matcher {
    anchors: AhoCorasick,
    /// In the order of their anchors.
    sought: Vec<Sought>,
}

struct Sought {
    value: Box<[u8]>,
    credential: Range<usize>,
    anchor: Range<usize>,
    has_several_words: bool,
}

impl Matcher {
    /// Each value comes with the place of its credential.
    pub(super) fn new<'a>(values: impl Iterator<Item = (&'a str, Range<usize>)>) -> Self {
        let sought: Vec<_> = values
            .map(|(value, credential)| {
                // Keys and URLs share their beginnings and ends, but hardly the middle of their credentials.
                let middle = credential.start.midpoint(credential.end);
                let end = (middle + ANCHOR_BYTES / 2).max(ANCHOR_BYTES).min(value.len());
                let has_several_words = value.contains(|c: char| c.is_whitespace() || !c.is_ascii());
                let anchor = end.saturating_sub(ANCHOR_BYTES)..end;
                Sought { value: value.as_bytes().into(), credential, anchor, has_several_words }
            })
            .collect();
        let anchors = sought.iter().map(|one| one.value.get(one.anchor.clone()).expect("an anchor is in its value"));
        // A DFA would take a kilobyte for each byte of anchor.
        let anchors = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(anchors);
        Self { anchors: anchors.expect("a full vault is far below the automaton's limits"), sought }
    }

    /// A value that starts in `text` and is too long to end in it is taken to be there by its first bytes alone.
    pub(super) fn is_cut_short_in(&self, text: &str) -> bool {
        self.sought.iter().filter(|one| one.has_several_words).any(|Sought { value, .. }| {
            let (head, _) = value.split_at(value.len().min(ANCHOR_BYTES));
            let (_, end) = text.as_bytes().split_at(text.len().saturating_sub(value.len() - 1));
            (0..end.len()).any(|start| end.iter().skip(start).zip(head).all(|(written, sealed)| written == sealed))
        })
    }

    /// Every occurrence, overlapping ones too: a planted value that ends in the start of a real one must not hide it.
    /// A text that nearly matches too often to check is taken for one secret.
    pub(super) fn find(&self, text: &str) -> Vec<Secret> {
        let (mut secrets, mut effort) = (Vec::new(), 0);
        for found in self.anchors.find_overlapping_iter(text) {
            let sought = self.sought.get(found.pattern().as_usize()).expect("each anchor has its value");
            effort += 8 + sought.value.len() / 8;
            if effort > SPARE_EFFORT + 2 * text.len() {
                return vec![Secret { span: 0..text.len(), credential: 0..text.len() }];
            }
            let Some(start) = found.start().checked_sub(sought.anchor.start) else { continue };
            let span = start..start + sought.value.len();
            if text.as_bytes().get(span.clone()) == Some(&sought.value) {
                secrets
                    .push(Secret { span, credential: start + sought.credential.start..start + sought.credential.end });
            }
        }
        secrets
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spans(values: &[&str], text: &str) -> Vec<(usize, usize)> {
        let matcher = Matcher::new(values.iter().map(|value| (*value, 0..value.len())));
        Secret::merge(matcher.find(text)).into_iter().map(|secret| (secret.span.start, secret.span.end)).collect()
    }

    #[test]
    fn only_whole_values_are_found() {
        let long = format!("<{}>", "é".repeat(40));
        assert_eq!(spans(&[&long, "pin"], &format!("{} pin {long}", &long[1..])), [(82, 85), (86, 168)]);
    }

    #[test]
    fn a_planted_value_cannot_split_a_real_one() {
        assert_eq!(spans(&["PASS=r", "real-value"], "DB_PASS=real-value;"), [(3, 18)]);
    }

    #[test]
    fn a_text_built_to_be_slow_is_one_secret() {
        let text = "ab".repeat(1 << 19);
        assert_eq!(spans(&[&format!("{}!", &text[..1 << 18])], &text), [(0, text.len())]);
    }
}
