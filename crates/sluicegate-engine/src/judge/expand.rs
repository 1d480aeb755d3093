//! Replaces references with what they stand for. Only the judge expands, so that nothing hidden leaves without
//! its permit.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use serde_json::{Map, Value};
use sluicegate_api::ids::VariableId;
use sluicegate_api::{Cause, UntrustedPart, json};
use sluicegate_labels::Label;
use sluicegate_policy::Argument;
use sluicegate_policy::paths::PathTree;

use crate::content::references::{id_of, lookup, references};
use crate::content::seal::MASK;
use crate::content::valid_axes;
use crate::session::{Halt, Kind, Recalled, Step, Traced, Variable};

const MAX_LEVELS: usize = 16;
pub const MAX_REFERENCES: usize = 100;
/// A file can hold any number of secrets, so references to them count only once they add up to this much.
const UNCOUNTED_SECRET_BYTES: usize = 2 << 20;
/// What each is taken to weigh beside its text, which bounds their number too.
const SECRET_OVERHEAD: usize = 64;
pub const MAX_EXPANDED_BYTES: usize = 32 << 20;
/// Each id costs a look in the store, whether or not the session has it.
const MAX_DISTINCT_IDS: usize = 10_000;

/// What becomes of a reference to a sealed secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrets {
    Release,
    Keep,
    Mask,
}

pub(super) struct Expansion<'v> {
    /// `None` past a limit.
    pub(super) value: Option<Cow<'v, Value>>,
    /// Of the variables that went in.
    pub(super) label: Traced,
    /// Whether something untrusted went into an argument that is not content.
    pub(super) untrusted_authority: bool,
    /// How many references count towards the limit.
    pub(super) references: usize,
    pub(super) unknown_reference: bool,
    pub(super) holds_secret: bool,
    /// The hidden variables that went in, each once.
    pub(super) variables: Vec<VariableId>,
    pub(super) untrusted_parts: Vec<UntrustedPart>,
}

type Rules<'r> = Option<&'r PathTree<Argument>>;

/// Expands a tool's arguments, whose `security_label` objects count towards the label.
pub(super) fn expand_arguments<'v>(
    step: &Step<'_>,
    value: &'v Value,
    secrets: Secrets,
    rules: Rules<'_>,
) -> Result<Expansion<'v>, Halt> {
    let mut expansion = expand_with(step, value, secrets, rules)?;
    absorb_security_labels(step, value, rules, &mut expansion);
    Ok(expansion)
}

pub(super) fn expand<'v>(step: &Step<'_>, value: &'v Value, secrets: Secrets) -> Result<Expansion<'v>, Halt> {
    expand_with(step, value, secrets, None)
}

fn expand_with<'v>(
    step: &Step<'_>,
    value: &'v Value,
    secrets: Secrets,
    rules: Rules<'_>,
) -> Result<Expansion<'v>, Halt> {
    let mut expander = Expander {
        recalled: step.env.recalled,
        is_vouched_for: &|id| step.is_vouched_for(id),
        secrets,
        active: Vec::new(),
        secret_bytes: 0,
        bytes: 0,
        values: 0,
        taints: 0,
        pointer: String::new(),
        found: Expansion {
            value: None,
            label: Traced::default(),
            untrusted_authority: false,
            references: 0,
            unknown_reference: false,
            holds_secret: false,
            variables: Vec::new(),
            untrusted_parts: Vec::new(),
        },
    };
    if !json::any_text(value, &mut |text| references(text).next().is_some()) {
        expander.found.value = Some(Cow::Borrowed(value));
    } else if recall_reachable(step, value)? {
        expander.found.value = expander.value(value, rules, 0).ok().map(Cow::Owned);
    }
    Ok(expander.found)
}

/// Has every variable fetched that the expansion can reach. False if those are past a limit.
fn recall_reachable(step: &Step<'_>, value: &Value) -> Result<bool, Halt> {
    let (mut seen, mut existing, mut level) = (HashSet::new(), 0, vec![value]);
    for _ in 0..=MAX_LEVELS {
        let mut ids = Vec::new();
        let mut note = |text| {
            references(text).filter_map(|found| id_of(found.as_str())).any(|id| {
                ids.extend(seen.insert(id).then_some(id));
                seen.len() > MAX_DISTINCT_IDS
            })
        };
        if level.iter().any(|value| json::any_text(value, &mut note)) {
            return Ok(false);
        }
        let found = step.recall(ids)?;
        level = found.iter().filter(|(_, one)| one.meta.kind == Kind::Hidden).map(|(_, one)| &one.content).collect();
        existing += level.len();
        // Past the limit, the expansion stops by itself among what has been fetched, and says what it met.
        if level.is_empty() || existing > MAX_REFERENCES {
            break;
        }
    }
    Ok(!step.env.recalled.too_large)
}

fn absorb_security_labels(step: &Step<'_>, value: &Value, rules: Rules<'_>, expansion: &mut Expansion<'_>) {
    match value {
        Value::Array(items) => {
            let rules = rules.and_then(PathTree::under_items);
            items.iter().for_each(|item| absorb_security_labels(step, item, rules, expansion));
        }
        Value::Object(entries) => {
            // FIDES reads either key.
            for declared in ["security_label", "label"].into_iter().filter_map(|key| entries.get(key)) {
                let (Some(integrity), Some(level)) = valid_axes(declared) else { continue };
                let label = Label::new(integrity, level);
                expansion.absorb(&label, rules, || Cause::at(step.own.next_seq()));
            }
            for (key, inner) in entries {
                absorb_security_labels(step, inner, rules.and_then(|rules| rules.under_key(key)), expansion);
            }
        }
        _ => {}
    }
}

impl Expansion<'_> {
    fn absorb(&mut self, label: &Label, rules: Rules<'_>, cause: impl FnOnce() -> Cause) {
        let is_content = matches!(rules, Some(PathTree::Leaf(argument)) if argument.content);
        self.untrusted_authority |= !label.is_trusted() && !is_content;
        self.label.absorb(label, cause);
    }
}

struct PastLimit;

struct Expander<'a, 'v> {
    recalled: &'a Recalled,
    is_vouched_for: &'a dyn Fn(VariableId) -> bool,
    secrets: Secrets,
    /// The variables being expanded, outermost first. Empty within what the caller sent.
    active: Vec<VariableId>,
    secret_bytes: usize,
    bytes: usize,
    values: usize,
    /// How many untrusted variables have been met.
    taints: usize,
    /// Where the walk stands in what the caller sent.
    pointer: String,
    found: Expansion<'v>,
}

impl<'a> Expander<'a, '_> {
    fn grow(&mut self, bytes: usize) -> Result<(), PastLimit> {
        self.bytes += bytes;
        if self.bytes > MAX_EXPANDED_BYTES || self.values > json::MAX_VALUES { Err(PastLimit) } else { Ok(()) }
    }

    fn value(&mut self, value: &Value, rules: Rules<'_>, nesting: usize) -> Result<Value, PastLimit> {
        match value {
            Value::String(text) => return self.string(text, rules, nesting),
            Value::Number(number) => self.grow(number.as_str().len())?,
            _ => self.grow(2)?,
        }
        match value {
            Value::Array(_) | Value::Object(_) if nesting == json::MAX_NESTING => Err(PastLimit),
            Value::Array(items) => {
                self.values += items.len();
                let rules = rules.and_then(PathTree::under_items);
                items.iter().enumerate().map(|(index, item)| self.member(&index, item, rules, nesting)).collect()
            }
            Value::Object(entries) => {
                self.values += 2 * entries.len();
                let mut expanded = Map::with_capacity(entries.len());
                for (key, inner) in entries {
                    let rules = rules.and_then(|rules| rules.under_key(key));
                    // Sealing reaches into keys, so its references must come back out of them. No others do.
                    let key = self.text(key, Kind::is_secret, rules, nesting)?;
                    let key = if self.secrets == Secrets::Mask { json::unused_key(&expanded, key) } else { key };
                    let inner = self.member(&key, inner, rules, nesting)?;
                    expanded.insert(key, inner);
                }
                Ok(expanded.into())
            }
            scalar => Ok(scalar.clone()),
        }
    }

    fn member(
        &mut self,
        name: &dyn ToString,
        value: &Value,
        rules: Rules<'_>,
        nesting: usize,
    ) -> Result<Value, PastLimit> {
        let outer = self.pointer.len();
        if self.active.is_empty() {
            self.pointer.push('/');
            self.pointer.push_str(&name.to_string().replace('~', "~0").replace('/', "~1"));
        }
        self.grow(1)?;
        let expanded = self.value(value, rules, nesting + 1);
        self.pointer.truncate(outer);
        expanded
    }

    fn string(&mut self, text: &str, rules: Rules<'_>, nesting: usize) -> Result<Value, PastLimit> {
        // A secret is text within text, so the space around it stays.
        let whole = self.resolve(text.trim()).filter(|(_, variable)| variable.meta.kind == Kind::Hidden);
        let Some((id, variable)) = whole else { return self.text(text, |_| true, rules, nesting).map(Value::String) };
        let taints = self.taints;
        let expanded = self.variable(id, variable, rules, nesting)?;
        self.mark_if_tainted_since(taints, None)?;
        Ok(expanded)
    }

    fn text(
        &mut self,
        text: &str,
        expands: fn(&Kind) -> bool,
        rules: Rules<'_>,
        nesting: usize,
    ) -> Result<String, PastLimit> {
        let (mut expanded, mut copied) = (String::new(), 0);
        // The characters in `expanded`, as far as they have been counted.
        let (mut characters, mut counted) = (0, 0);
        self.grow(json::escaped_len(text))?;
        for found in references(text) {
            let resolved = self.resolve(found.as_str());
            self.found.unknown_reference |=
                resolved.is_none() && self.active.is_empty() && found.as_str().starts_with('[');
            let Some((id, variable)) = resolved.filter(|(_, variable)| expands(&variable.meta.kind)) else { continue };
            expanded.push_str(&text[copied..found.start()]);
            copied = found.end();
            let (taints, bytes, start) = (self.taints, self.bytes, expanded.len());
            expanded.push_str(&json::text(&self.variable(id, variable, rules, nesting)?));
            // Counted as written out, since each level of embedded JSON doubles its escapes.
            self.bytes = bytes - found.len();
            self.grow(json::escaped_len(&expanded[start..]))?;
            if self.secrets == Secrets::Mask {
                let first = characters + expanded[counted..start].chars().count();
                (characters, counted) = (first + expanded[start..].chars().count(), expanded.len());
                self.mark_if_tainted_since(taints, Some(first..characters))?;
            }
        }
        expanded.push_str(&text[copied..]);
        Ok(expanded)
    }

    fn resolve(&self, reference: &str) -> Option<(VariableId, &'a Variable)> {
        let id = id_of(reference)?;
        Some((id, lookup(self.recalled, id)?))
    }

    fn variable(
        &mut self,
        id: VariableId,
        variable: &Variable,
        rules: Rules<'_>,
        nesting: usize,
    ) -> Result<Value, PastLimit> {
        let Variable { meta, content } = variable;
        self.found.holds_secret |= meta.kind.is_secret();
        if meta.kind.is_secret() && self.secrets == Secrets::Keep {
            return Ok(id.reference().into());
        }
        self.secret_bytes += if meta.kind.is_secret() { SECRET_OVERHEAD + json::text(content).len() } else { 0 };
        self.found.references += usize::from(!meta.kind.is_secret() || self.secret_bytes > UNCOUNTED_SECRET_BYTES);
        if self.found.references > MAX_REFERENCES || self.active.len() == MAX_LEVELS || self.active.contains(&id) {
            return Err(PastLimit);
        }
        let label = self.recalled.label(variable);
        let label = if (self.is_vouched_for)(id) { label.secrecy() } else { label.clone() };
        if meta.kind == Kind::Hidden && !self.found.variables.contains(&id) {
            self.found.variables.push(id);
        }
        self.taints += usize::from(!label.is_trusted());
        self.found.absorb(&label, rules, || meta.origin.clone());
        match (&meta.kind, self.secrets) {
            (Kind::Sealed { .. }, Secrets::Release) => Ok(content.clone()),
            (Kind::Discarded, Secrets::Release) => Err(PastLimit),
            (Kind::Sealed { credential }, _) => {
                let secret = json::text(content);
                Ok(format!("{}{MASK}{}", &secret[..credential.start], &secret[credential.end..]).into())
            }
            (Kind::Discarded, _) => Ok(MASK.into()),
            (Kind::Hidden | Kind::Internal, _) => {
                self.active.push(id);
                let expanded = self.value(content, rules, nesting);
                self.active.pop();
                expanded
            }
        }
    }

    /// Notes an untrusted part for the approver, who alone is shown a masked expansion of arguments.
    fn mark_if_tainted_since(&mut self, taints: usize, characters: Option<Range<usize>>) -> Result<(), PastLimit> {
        if self.secrets == Secrets::Mask && self.active.is_empty() && self.taints > taints {
            // Each part repeats every key above it.
            self.grow(json::escaped_len(&self.pointer))?;
            let (start, end) = characters.map(|part| (part.start, part.end)).unzip();
            self.found.untrusted_parts.push(UntrustedPart { pointer: self.pointer.clone(), start, end });
        }
        Ok(())
    }
}
