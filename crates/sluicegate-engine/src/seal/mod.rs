//! Keeps credentials out of the model's context, the audit and people's screens.

mod matcher;
mod vault;

use std::ops::Range;

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use serde_json::Value;
use sluicegate_filters::{Secret, SecretScanner};
use sluicegate_labels::{Confidentiality, Label};

pub(crate) use vault::Vault;

use crate::event::Body;
use crate::expand::references;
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

/// A policy's own shape, or a short sealed value, may match inside a reference, which must stay as it is.
fn outside_references(text: &str, mut secrets: Vec<Secret>) -> Vec<Secret> {
    if !secrets.is_empty() {
        let kept: Vec<_> = references(text).filter(|found| found.as_str().starts_with('[')).collect();
        secrets.retain(|Secret { credential, .. }| {
            let around = kept.get(kept.partition_point(|found| found.end() < credential.end));
            around.is_none_or(|found| found.start() > credential.start)
        });
    }
    secrets
}

/// Visits each string that is the value of an object's key, with that key.
fn each_named_text(value: &mut Value, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_named_text(item, visit)),
        Value::Object(entries) => entries.iter_mut().for_each(|(name, inner)| match inner {
            Value::String(text) => visit(name, text),
            _ => each_named_text(inner, visit),
        }),
        _ => {}
    }
}

fn mask_credentials(text: &str, secrets: Vec<Secret>) -> String {
    splice(text, secrets.into_iter().map(|secret| (secret.credential, MASK)))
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
                self.root_mut().vault.refresh_matcher();
            }
        }
        Ok(())
    }

    fn scanner(&self) -> Option<&SecretScanner> {
        self.env.policy.seal_secrets.then_some(&self.env.policy.scanner)
    }

    fn find_shapes(&self, text: &str) -> Vec<Secret> {
        outside_references(text, self.scanner().map(|scanner| scanner.find(text)).unwrap_or_default())
    }

    fn find_by_name(&self, name: &str, text: &str) -> Vec<Secret> {
        outside_references(text, self.scanner().map(|scanner| scanner.find_by_name(name, text)).unwrap_or_default())
    }

    fn find_sealed(&self, text: &str) -> Vec<Secret> {
        Secret::merge(outside_references(text, self.root().vault.find(text)))
    }

    fn find_secrets(&self, text: &str) -> Vec<Secret> {
        let mut secrets = self.find_shapes(text);
        secrets.append(&mut self.find_sealed(text));
        Secret::merge(secrets)
    }

    pub(crate) fn value_holds_secret(&self, value: &Value) -> bool {
        json::any_text(value, &mut |text| self.holds_secret(text)) || self.names_secret(value)
    }

    fn names_secret(&self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.names_secret(item)),
            Value::Object(entries) => entries.iter().any(|(name, inner)| match inner {
                Value::String(text) => !self.find_by_name(name, text).is_empty(),
                _ => self.names_secret(inner),
            }),
            _ => false,
        }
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
        Some(mask_credentials(text, secrets))
    }

    /// Masks every credential, and returns whether there was one.
    pub(crate) fn mask(&self, value: &mut Value) -> bool {
        let mut any = false;
        each_named_text(value, &mut |name, text| {
            let secrets = self.find_by_name(name, text);
            if !secrets.is_empty() {
                (*text, any) = (mask_credentials(text, secrets), true);
            }
        });
        json::rewrite_texts(value, &mut |text| self.masked(text).inspect(|_| any = true));
        any
    }

    /// A person's or the model's note, made fit for the audit.
    pub(crate) fn masked_note(&self, note: Option<&str>) -> Option<String> {
        note.map(|note| self.masked(note).unwrap_or_else(|| note.to_owned()))
    }

    /// The first of sealing's two passes: learns every secret that its shape gives away, so that the second
    /// finds the same value anywhere in the request. Returns whether the content has any.
    pub(crate) fn learn_secrets(&mut self, content: &mut Value, label: &Label, sealing: &mut Sealing) -> bool {
        json::rewrite_texts(content, &mut |text| self.env.own_secrets.erase(text));
        let (known, mut any) = (self.root().vault.count, false);
        // The second pass sees no names, so what only a name gives away is replaced now.
        each_named_text(content, &mut |name, text| {
            if let Some(sealed) = self.with_references(text, self.find_by_name(name, text), label, sealing) {
                *text = sealed;
            }
        });
        json::each_text(content, &mut |text| {
            for secret in self.find_shapes(text) {
                any = true;
                self.sealed_variable(text, &secret, label, sealing);
            }
        });
        if self.root().vault.count > known {
            self.root_mut().vault.refresh_matcher();
        }
        any
    }

    /// The second pass: replaces each secret with a reference.
    pub(crate) fn seal(&mut self, content: &mut Value, has_shapes: bool, label: &Label, sealing: &mut Sealing) {
        if !has_shapes && self.root().vault.is_empty() {
            return;
        }
        json::rewrite_texts(content, &mut |text| {
            let secrets = if has_shapes { self.find_secrets(text) } else { self.find_sealed(text) };
            self.with_references(text, secrets, label, sealing)
        });
    }

    fn with_references(
        &mut self,
        text: &str,
        secrets: Vec<Secret>,
        label: &Label,
        sealing: &mut Sealing,
    ) -> Option<String> {
        let any = !secrets.is_empty();
        let references = secrets
            .into_iter()
            .map(|secret| (secret.span.clone(), self.sealed_variable(text, &secret, label, sealing).reference()));
        any.then(|| splice(text, references))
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
