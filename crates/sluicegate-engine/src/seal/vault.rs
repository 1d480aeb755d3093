//! A session's sealed values, in memory, so that each is recognised wherever it turns up again.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use sluicegate_labels::Label;

use crate::ids::VariableId;

const MAX_SECRETS: usize = 1024;
const MAX_BYTES: usize = 1 << 20;
const MIN_LONE_CREDENTIAL: usize = 10;

#[derive(Default)]
pub(crate) struct Vault {
    by_value: HashMap<String, Sealed>,
    /// How many of the session's sealed variables are in here.
    pub(super) count: usize,
    bytes: usize,
    matcher: OnceLock<Matcher>,
}

struct Sealed {
    credential: Range<usize>,
    variables: Vec<(VariableId, Label)>,
}

struct Matcher {
    automaton: AhoCorasick,
    /// By pattern, and relative to the match.
    credentials: Vec<Range<usize>>,
}

impl Vault {
    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn has_room_for(&self, value: &str) -> bool {
        self.count < MAX_SECRETS && self.bytes + value.len() <= MAX_BYTES
    }

    pub(super) fn insert(&mut self, id: VariableId, value: &str, credential: Range<usize>, label: Label) {
        self.count += 1;
        self.bytes += value.len();
        let sealed = self.by_value.entry(value.to_owned()).or_insert_with(|| {
            self.matcher = OnceLock::new();
            Sealed { credential, variables: Vec::new() }
        });
        sealed.variables.push((id, label));
    }

    /// A variable that can stand for the value at this label: at least as secret, and not less trusted.
    pub(super) fn variable_for(&self, value: &str, label: &Label) -> Option<VariableId> {
        let fits = |held: &Label| label.is_no_more_secret_than(held) && held.integrity() <= label.integrity();
        self.by_value.get(value)?.variables.iter().find(|(_, held)| fits(held)).map(|(id, _)| *id)
    }

    pub(super) fn find(&self, text: &str) -> Vec<sluicegate_filters::Secret> {
        if self.is_empty() {
            return Vec::new();
        }
        let Matcher { automaton, credentials } = self.matcher.get_or_init(|| self.build_matcher());
        let secrets = automaton.find_iter(text).filter_map(|found| {
            let credential = credentials.get(found.pattern().as_usize())?;
            let credential = found.start() + credential.start..found.start() + credential.end;
            Some(sluicegate_filters::Secret { span: found.range(), credential })
        });
        secrets.collect()
    }

    fn build_matcher(&self) -> Matcher {
        let whole = self.by_value.iter().map(|(value, sealed)| (value.as_str(), sealed.credential.clone()));
        let lone = self.by_value.iter().filter_map(|(value, sealed)| {
            let credential = &value[sealed.credential.clone()];
            (credential.len() < value.len() && is_distinctive(credential)).then_some((credential, 0..credential.len()))
        });
        let (patterns, credentials): (Vec<_>, Vec<_>) = whole.chain(lone).unzip();
        let mut builder = AhoCorasick::builder();
        // A DFA would take a kilobyte for each byte of secret.
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
        Matcher {
            automaton: builder.build(patterns).expect("a full vault is far below the automaton's limits"),
            credentials,
        }
    }
}

/// A password that is an ordinary word is not looked for alone, or a stranger could have any word blanked out.
fn is_distinctive(credential: &str) -> bool {
    credential.len() >= MIN_LONE_CREDENTIAL
        && credential.contains(|letter: char| letter.is_ascii_digit())
        && credential.contains(|letter: char| letter.is_ascii_alphabetic())
}
