//! Keeps credentials out of the model's context, the audit and people's screens.

mod vault;

use std::ops::Range;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use serde_json::Value;
use sluicegate_filters::Secret;
use sluicegate_labels::{Confidentiality, Label};

pub(crate) use vault::Vault;

use crate::event::Body;
use crate::ids::VariableId;
use crate::json;
use crate::step::{Halt, Step};
use crate::trace::Cause;
use crate::variable::{Kind, Meta};

pub(crate) const MASK: &str = "[masked]";
const ERASED: &str = "[erased]";

/// The service's own tokens and key. They are erased, never stored.
pub struct OwnSecrets(AhoCorasick);

impl OwnSecrets {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(true)
            .build(secrets)
            .map(Self)
    }

    pub fn is_in(&self, text: &str) -> bool {
        text.len() >= self.0.min_pattern_len() && self.0.is_match(text)
    }

    fn erase(&self, text: &str) -> Option<String> {
        self.is_in(text).then(|| splice(text, self.0.find_iter(text).map(|found| (found.range(), ERASED))))
    }
}

/// The text with each of some sorted, separate ranges replaced.
pub(crate) fn splice(text: &str, edits: impl Iterator<Item = (Range<usize>, impl AsRef<str>)>) -> String {
    let (mut spliced, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        spliced.push_str(&text[copied..range.start]);
        spliced.push_str(replacement.as_ref());
        copied = range.end;
    }
    spliced + &text[copied..]
}

/// Sorts secrets, and makes one of any that overlap.
fn merged(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.sort_by_key(|secret| (secret.span.start, std::cmp::Reverse(secret.span.end)));
    secrets.dedup_by(|later, earlier| {
        let overlaps = later.span.start < earlier.span.end;
        if overlaps {
            earlier.span.end = earlier.span.end.max(later.span.end);
            let (first, second) = (&earlier.credential, &later.credential);
            earlier.credential = first.start.min(second.start)..first.end.max(second.end);
        }
        overlaps
    });
    secrets
}

/// The variables that one request's sealing has made.
pub(crate) struct Sealing {
    origin: Cause,
    sealed: Vec<VariableId>,
    discarded: Option<VariableId>,
}

impl Sealing {
    pub(crate) fn new(origin: Cause) -> Self {
        Self { origin, sealed: Vec::new(), discarded: None }
    }
}

impl Step<'_> {
    pub(crate) fn open_vault(&mut self) -> Result<(), Halt> {
        let root = self.root();
        let unopened = root.session.sealed.get(root.vault.count..).unwrap_or_default();
        let (expected, variables) = (unopened.len(), self.recall(unopened.iter().copied())?);
        if variables.len() < expected {
            return Err(Halt::conflict("session_id: the store has lost secrets that this session sealed"));
        }
        for (id, variable) in variables {
            if let Kind::Sealed { credential } = &variable.meta.kind {
                let (value, label) = (json::text(&variable.content), variable.meta.label.clone());
                self.root_mut().vault.insert(id, &value, credential.clone(), label);
            }
        }
        Ok(())
    }

    fn find_shapes(&self, text: &str) -> Vec<Secret> {
        if self.env.policy.seal_secrets { self.env.policy.scanner.find(text) } else { Vec::new() }
    }

    fn find_secrets(&self, text: &str) -> Vec<Secret> {
        let mut secrets = self.find_shapes(text);
        secrets.append(&mut self.root().vault.find(text));
        merged(secrets)
    }

    pub(crate) fn holds_secret(&self, text: &str) -> bool {
        self.env.own_secrets.is_in(text) || !self.find_secrets(text).is_empty()
    }

    /// The text with every credential masked, or `None` if it holds none.
    pub(crate) fn masked(&self, text: &str) -> Option<String> {
        let erased = self.env.own_secrets.erase(text);
        let text = erased.as_deref().unwrap_or(text);
        let secrets = self.find_secrets(text);
        if secrets.is_empty() {
            return erased;
        }
        Some(splice(text, secrets.into_iter().map(|secret| (secret.credential, MASK))))
    }

    pub(crate) fn mask(&self, value: &mut Value) {
        json::rewrite_texts(value, &mut |text| self.masked(text));
    }

    /// A person's or the model's note, made fit for the audit.
    pub(crate) fn masked_note(&self, note: Option<&str>) -> Option<String> {
        note.map(|note| self.masked(note).unwrap_or_else(|| note.to_owned()))
    }

    /// The first of sealing's two passes: learns every secret that its shape gives away, so that the second
    /// finds the same value anywhere in the request. Returns whether the content has any.
    pub(crate) fn learn_secrets(&mut self, content: &mut Value, label: &Label, sealing: &mut Sealing) -> bool {
        json::rewrite_texts(content, &mut |text| self.env.own_secrets.erase(text));
        let mut any = false;
        json::each_text(content, &mut |text| {
            for secret in self.find_shapes(text) {
                any = true;
                self.sealed_variable(text, &secret, label, sealing);
            }
        });
        any
    }

    /// The second pass: replaces each secret with a reference.
    pub(crate) fn seal(&mut self, content: &mut Value, has_shapes: bool, label: &Label, sealing: &mut Sealing) {
        if !has_shapes && self.root().vault.is_empty() {
            return;
        }
        json::rewrite_texts(content, &mut |text| {
            let secrets = if has_shapes { self.find_secrets(text) } else { self.root().vault.find(text) };
            let any = !secrets.is_empty();
            let references = secrets
                .into_iter()
                .map(|secret| (secret.span.clone(), self.sealed_variable(text, &secret, label, sealing).reference()));
            any.then(|| splice(text, references))
        });
    }

    /// Both passes, for a request with one piece of content.
    pub(crate) fn seal_alone(&mut self, content: &mut Value, label: &Label, origin: Cause) -> Sealing {
        let mut sealing = Sealing::new(origin);
        let has_shapes = self.learn_secrets(content, label, &mut sealing);
        self.seal(content, has_shapes, label, &mut sealing);
        sealing
    }

    pub(crate) fn record_sealing(&mut self, sealing: Sealing) {
        if !sealing.sealed.is_empty() {
            self.emit_in_root(Body::Sealed { variables: sealing.sealed });
        }
    }

    fn sealed_variable(&mut self, text: &str, secret: &Secret, item: &Label, sealing: &mut Sealing) -> VariableId {
        let value = &text[secret.span.clone()];
        let label = item.join(&Label::new(item.integrity(), Confidentiality::Private));
        let env = self.env;
        let root = self.root_mut();
        if let Some(id) = root.vault.variable_for(value, &label) {
            return id;
        }
        let meta = |kind| Meta { label: label.clone(), origin: sealing.origin.clone(), kind };
        if !root.vault.has_room_for(value) {
            return *sealing.discarded.get_or_insert_with(|| root.store(&env, meta(Kind::Discarded), Value::Null));
        }
        let credential = secret.credential.start - secret.span.start..secret.credential.end - secret.span.start;
        let id = root.store(&env, meta(Kind::Sealed { credential: credential.clone() }), value.into());
        root.vault.insert(id, value, credential, label);
        sealing.sealed.push(id);
        id
    }
}
