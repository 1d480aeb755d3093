//! Keeps credentials out of the model's context, the audit and people's screens.

use serde_json::Value;
use sluicegate_api::event::Body;
use sluicegate_api::ids::VariableId;
use sluicegate_api::{Cause, json};
use sluicegate_filters::{Secret, SecretScanner, splice};
use sluicegate_labels::{Confidentiality, Label};

use super::references::references;
use crate::session::{Kind, Meta, Step};

pub(crate) const MASK: &str = "[masked]";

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

fn scanner<'a>(step: &Step<'a>) -> Option<&'a SecretScanner> {
    step.env.policy.seal_secrets.then_some(&step.env.policy.scanner)
}

fn find_shapes(step: &Step<'_>, text: &str) -> Vec<Secret> {
    outside_references(text, scanner(step).map(|scanner| scanner.find(text)).unwrap_or_default())
}

fn find_by_name(step: &Step<'_>, name: &str, text: &str) -> Vec<Secret> {
    outside_references(text, scanner(step).map(|scanner| scanner.find_by_name(name, text)).unwrap_or_default())
}

fn find_sealed(step: &Step<'_>, text: &str) -> Vec<Secret> {
    Secret::merge(outside_references(text, step.root().vault.find(text)))
}

fn find_secrets(step: &Step<'_>, text: &str) -> Vec<Secret> {
    let mut secrets = find_shapes(step, text);
    secrets.append(&mut find_sealed(step, text));
    Secret::merge(secrets)
}

pub(crate) fn value_holds_secret(step: &Step<'_>, value: &Value) -> bool {
    json::any_text(value, &mut |text| holds_secret(step, text)) || names_secret(step, value)
}

fn names_secret(step: &Step<'_>, value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| names_secret(step, item)),
        Value::Object(entries) => entries.iter().any(|(name, inner)| match inner {
            Value::String(text) => !find_by_name(step, name, text).is_empty(),
            _ => names_secret(step, inner),
        }),
        _ => false,
    }
}

pub(crate) fn holds_secret(step: &Step<'_>, text: &str) -> bool {
    step.env.own_secrets.is_in(text) || !find_secrets(step, text).is_empty()
}

/// The text with every credential masked, or `None` if it holds none.
pub(crate) fn masked(step: &Step<'_>, text: &str) -> Option<String> {
    let erased = step.env.own_secrets.erase(text);
    let text = erased.as_deref().unwrap_or(text);
    let secrets = find_secrets(step, text);
    if secrets.is_empty() {
        return erased;
    }
    Some(mask_credentials(text, secrets))
}

/// Masks every credential, and returns whether there was one.
pub(crate) fn mask(step: &Step<'_>, value: &mut Value) -> bool {
    let mut any = false;
    each_named_text(value, &mut |name, text| {
        let secrets = find_by_name(step, name, text);
        if !secrets.is_empty() {
            (*text, any) = (mask_credentials(text, secrets), true);
        }
    });
    json::rewrite_texts(value, &mut |text| masked(step, text).inspect(|_| any = true));
    any
}

/// A person's or the model's note, made fit for the audit.
pub(crate) fn masked_note(step: &Step<'_>, note: Option<&str>) -> Option<String> {
    note.map(|note| masked(step, note).unwrap_or_else(|| note.to_owned()))
}

/// The first of sealing's two passes: learns every secret that its shape gives away, so that the second
/// finds the same value anywhere in the request. Returns whether the content has any.
pub(crate) fn learn_secrets(step: &mut Step<'_>, content: &mut Value, label: &Label, sealing: &mut Sealing) -> bool {
    json::rewrite_texts(content, &mut |text| step.env.own_secrets.erase(text));
    let (known, mut any) = (step.root().vault.count, false);
    // The second pass sees no names, so what only a name gives away is replaced now.
    each_named_text(content, &mut |name, text| {
        if let Some(sealed) = with_references(step, text, find_by_name(step, name, text), label, sealing) {
            *text = sealed;
        }
    });
    json::each_text(content, &mut |text| {
        for secret in find_shapes(step, text) {
            any = true;
            sealed_variable(step, text, &secret, label, sealing);
        }
    });
    if step.root().vault.count > known {
        step.root_mut().vault.refresh_matcher();
    }
    any
}

/// The second pass: replaces each secret with a reference.
pub(crate) fn seal(step: &mut Step<'_>, content: &mut Value, has_shapes: bool, label: &Label, sealing: &mut Sealing) {
    if !has_shapes && step.root().vault.is_empty() {
        return;
    }
    json::rewrite_texts(content, &mut |text| {
        let secrets = if has_shapes { find_secrets(step, text) } else { find_sealed(step, text) };
        with_references(step, text, secrets, label, sealing)
    });
}

fn with_references(
    step: &mut Step<'_>,
    text: &str,
    secrets: Vec<Secret>,
    label: &Label,
    sealing: &mut Sealing,
) -> Option<String> {
    let any = !secrets.is_empty();
    let references = secrets
        .into_iter()
        .map(|secret| (secret.span.clone(), sealed_variable(step, text, &secret, label, sealing).reference()));
    any.then(|| splice(text, references))
}

/// Both passes, for a request with one piece of content.
pub(crate) fn seal_alone(step: &mut Step<'_>, content: &mut Value, label: &Label, origin: Cause) -> Sealing {
    let mut sealing = Sealing::new(origin);
    let has_shapes = learn_secrets(step, content, label, &mut sealing);
    seal(step, content, has_shapes, label, &mut sealing);
    sealing
}

pub(crate) fn record_sealing(step: &mut Step<'_>, sealing: Sealing) {
    if !sealing.sealed.is_empty() {
        step.emit_in_root(Body::Sealed { variables: sealing.sealed });
    }
}

fn sealed_variable(
    step: &mut Step<'_>,
    text: &str,
    secret: &Secret,
    item: &Label,
    sealing: &mut Sealing,
) -> VariableId {
    let value = &text[secret.span.clone()];
    let label = item.join(&Label::new(item.integrity(), Confidentiality::Private));
    let env = step.env;
    let root = step.root_mut();
    if let Some(id) = root.vault.variable_for(value, &label) {
        return id;
    }
    let meta = |kind| Meta::new(label.clone(), sealing.origin.clone(), kind);
    if !root.vault.has_room_for(value) {
        return *sealing.discarded.get_or_insert_with(|| root.store(&env, meta(Kind::Discarded), Value::Null));
    }
    let credential = secret.credential.start - secret.span.start..secret.credential.end - secret.span.start;
    let id = root.store(&env, meta(Kind::Sealed { credential: credential.clone() }), value.into());
    root.vault.insert(id, value, credential, label);
    sealing.sealed.push(id);
    id
}
