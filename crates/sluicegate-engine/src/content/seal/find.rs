//! Finds and masks secrets: by shape, by name, and by being equal to one that was sealed.

use std::collections::HashSet;

use serde_json::Value;
use sluicegate_api::json;
use sluicegate_filters::{Secret, SecretScanner, outside_encoded_data, splice};
use sluicegate_policy::Policy;

use super::{MASK, named};
use crate::content::references::references;
use crate::session::{OwnSecrets, Step, Vault};

/// All that it takes to tell a secret in one session.
#[derive(Clone, Copy)]
pub(crate) struct Detector<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) own_secrets: &'a OwnSecrets,
    /// The session's, and its parent's.
    pub(crate) vaults: [Option<&'a Vault>; 2],
}

impl<'a> Detector<'a> {
    pub(crate) fn of(step: &'a Step<'_>) -> Self {
        Self { policy: step.env.policy, own_secrets: step.env.own_secrets, vaults: step.vaults() }
    }

    pub(super) fn scanner(self) -> Option<&'a SecretScanner> {
        self.policy.seal_secrets.then_some(&self.policy.scanner)
    }

    pub(super) fn knows_no_values(self) -> bool {
        self.vaults.into_iter().flatten().all(Vault::is_empty)
    }

    pub(super) fn shapes(self, text: &str) -> Vec<Secret> {
        outside_references(text, self.scanner().map(|scanner| scanner.find(text)).unwrap_or_default())
    }

    pub(super) fn by_name(self, name: &str, text: &str) -> Vec<Secret> {
        outside_references(text, self.scanner().map(|scanner| scanner.find_by_name(name, text)).unwrap_or_default())
    }

    pub(super) fn sealed(self, text: &str) -> Vec<Secret> {
        /// A shorter value, such as a door's code, turns up by chance in an image's data.
        const SHORTEST_UNMISTAKABLE: usize = 6;
        let found = self.vaults.into_iter().flatten().flat_map(|vault| vault.find(text)).collect();
        let found = Secret::merge(outside_references(text, found));
        let (mut sure, short): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| it.span.len() >= SHORTEST_UNMISTAKABLE);
        sure.extend(outside_encoded_data(text, short));
        Secret::merge(sure)
    }

    /// Sorted, and not overlapping.
    pub(crate) fn find(self, text: &str) -> Vec<Secret> {
        let mut secrets = self.shapes(text);
        secrets.append(&mut self.sealed(text));
        Secret::merge(secrets)
    }

    /// The text with every credential masked, or `None` if it holds none.
    pub(crate) fn masked(self, text: &str) -> Option<String> {
        let erased = self.own_secrets.erase(text);
        let text = erased.as_deref().unwrap_or(text);
        let secrets = self.find(text);
        if secrets.is_empty() {
            return erased;
        }
        Some(mask_credentials(text, secrets))
    }

    /// The credentials that a shape or a name gives away in a call's arguments.
    fn look_alikes(self, arguments: &Value) -> HashSet<&str> {
        let mut found = HashSet::new();
        json::each_text(arguments, &mut |text| {
            found.extend(self.shapes(text).into_iter().map(|it| &text[it.credential]))
        });
        // A tool with a parameter such as `new_password` is meant to be given one.
        let parameters = arguments.as_object().into_iter().flatten();
        let passwords = parameters.filter(|(name, _)| name.to_ascii_lowercase().ends_with("password"));
        let meant: HashSet<_> = passwords.filter_map(|(_, value)| value.as_str()).collect();
        named::each_string(arguments, None, &mut |name, text| {
            if let Some(name) = name.filter(|_| !meant.contains(text)) {
                found.extend(self.by_name(name, text).into_iter().map(|secret| &text[secret.credential]));
            }
        });
        found
    }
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

fn mask_credentials(text: &str, secrets: Vec<Secret>) -> String {
    splice(text, secrets.into_iter().map(|secret| (secret.credential, MASK)))
}

/// The worst that a call's arguments hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Held {
    Nothing,
    /// Text that the model wrote itself, and that only has a secret's shape or name.
    LookAlike,
    Secret,
}

/// `written` is the arguments before their references were expanded.
pub(crate) fn held_in(step: &Step<'_>, written: &Value, expanded: &Value) -> Held {
    let detector = Detector::of(step);
    if json::any_text(expanded, &mut |text| detector.own_secrets.is_in(text) || !detector.sealed(text).is_empty()) {
        return Held::Secret;
    }
    let found = detector.look_alikes(expanded);
    if found.is_empty() {
        return Held::Nothing;
    }
    let is_sealed = detector.vaults.into_iter().flatten().flat_map(Vault::credentials).any(|it| found.contains(it));
    if is_sealed || !found.is_subset(&detector.look_alikes(written)) || found.into_iter().any(could_hide_command) {
        Held::Secret
    } else {
        Held::LookAlike
    }
}

/// The approver sees a mask in the literal's place, and so must not be asked about one that a shell would run.
fn could_hide_command(literal: &str) -> bool {
    let has_words =
        |line: &str| line.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).nth(1).is_some();
    let is_armour = |line: &str| {
        let line = line.trim().trim_matches(['"', '\'', '+', ',', ' ']).trim_end_matches(r"\n");
        line.starts_with("----") && line.ends_with("----") && !line.contains(char::is_lowercase)
    };
    let has_command_line = literal.contains('\n') && literal.lines().any(|line| has_words(line) && !is_armour(line));
    literal.contains(['`', ';', '|', '&', '>']) || literal.contains("$(") || literal.contains("<(") || has_command_line
}

pub(crate) fn holds_secret(step: &Step<'_>, text: &str) -> bool {
    step.env.own_secrets.is_in(text) || !Detector::of(step).find(text).is_empty()
}

/// The text with every credential masked, or `None` if it holds none.
pub(crate) fn masked(step: &Step<'_>, text: &str) -> Option<String> {
    Detector::of(step).masked(text)
}

/// Masks every credential, and returns whether there was one.
pub(crate) fn mask(step: &Step<'_>, value: &mut Value) -> bool {
    let found = named::find(Detector::of(step), value);
    let mut any = !found.is_empty();
    named::rewrite(value, found, mask_credentials);
    json::rewrite_texts(value, &mut |text| masked(step, text).inspect(|_| any = true));
    any
}

/// A person's or the model's note, made fit for the audit.
pub(crate) fn masked_note(step: &Step<'_>, note: Option<&str>) -> Option<String> {
    note.map(|note| masked(step, note).unwrap_or_else(|| note.to_owned()))
}
