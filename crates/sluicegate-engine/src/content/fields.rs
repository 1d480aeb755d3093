//! What a policy's paths say about a structured result: which fields may be shown, who may read it, and what is
//! remembered of it.

use serde_json::{Map, Value};
use sluicegate_labels::{Reader, Readers};
use sluicegate_policy::paths::{PathTree, one_or_many};
use sluicegate_policy::{FieldTrust, ReaderField, Remember, values};

/// The key under which an object's unnamed entries are hidden together, since a stranger may write their keys too.
const OTHER_KEY: &str = "_other";
/// For all the items of one result. An item that needs more than are left is hidden whole.
pub(crate) const MAX_REFERENCES: usize = 2000;
/// A label is copied into each variable and each later event, so a stranger must not choose its size.
const MAX_READERS: usize = 256;
const MAX_READERS_BYTES: usize = 8 << 10;

/// Splits a result into the fields that the model may see, and references to the rest.
#[derive(Clone, Copy)]
pub(crate) struct Splitter<'a> {
    pub(crate) fields: &'a PathTree<FieldTrust>,
    /// If not, a `trusted` field may echo an attacker's text.
    pub(crate) trusted_arguments: bool,
}

impl Splitter<'_> {
    /// How many references splitting takes, if the result has the declared shape at its top.
    pub(crate) fn references_for(&self, result: &Value) -> Option<usize> {
        self.opens(self.fields, result).then(|| self.references(self.fields, result))
    }

    pub(crate) fn split(&self, result: Value, hide: &mut impl FnMut(Value) -> Value) -> Value {
        self.split_at(self.fields, result, hide)
    }

    fn opens(&self, tree: &PathTree<FieldTrust>, value: &Value) -> bool {
        match (tree, value) {
            (PathTree::List(_), Value::Array(_)) | (PathTree::Object(_), Value::Object(_)) => true,
            (PathTree::Leaf(trust), Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_)) => {
                *trust == FieldTrust::Generated || (*trust == FieldTrust::Trusted && self.trusted_arguments)
            }
            _ => false,
        }
    }

    fn references(&self, tree: &PathTree<FieldTrust>, value: &Value) -> usize {
        match (tree, value) {
            (PathTree::List(inner), Value::Array(items)) => items.iter().map(|item| self.references(inner, item)).sum(),
            (PathTree::Object(branches), Value::Object(entries)) => {
                let named =
                    branches.iter().filter_map(|(key, branch)| Some(self.references(branch, entries.get(key)?)));
                named.sum::<usize>() + usize::from(entries.keys().any(|key| !branches.contains_key(key)))
            }
            _ => usize::from(!self.opens(tree, value)),
        }
    }

    fn split_at(&self, tree: &PathTree<FieldTrust>, value: Value, hide: &mut impl FnMut(Value) -> Value) -> Value {
        match (tree, value) {
            (PathTree::List(inner), Value::Array(items)) => {
                items.into_iter().map(|item| self.split_at(inner, item, hide)).collect()
            }
            (PathTree::Object(branches), Value::Object(mut entries)) => {
                // In the policy's order, which no stranger chose.
                let mut shown = Map::new();
                for (key, branch) in branches {
                    if let Some(value) = entries.shift_remove(key) {
                        shown.insert(key.clone(), self.split_at(branch, value, hide));
                    }
                }
                if !entries.is_empty() {
                    shown.insert(OTHER_KEY.to_owned(), hide(entries.into()));
                }
                shown.into()
            }
            (_, value) if self.opens(tree, &value) => value,
            (_, value) => hide(value),
        }
    }
}

/// Who may read a result, as far as a label has room. Leaving a reader out only restricts.
pub(crate) fn readers(tree: &PathTree<ReaderField>, value: &Value) -> Readers {
    let mut room = MAX_READERS_BYTES;
    let fits = |reader: &&Reader| room.checked_sub(reader.as_str().len()).map(|left| room = left).is_some();
    named_readers(tree, value).iter().filter(fits).take(MAX_READERS).cloned().collect()
}

/// For one record, everyone its fields name; for a list, those who may read every record.
fn named_readers(tree: &PathTree<ReaderField>, value: &Value) -> Readers {
    let shared = |all: Readers, more: Readers| all.intersection(&more);
    match (tree, value) {
        (PathTree::Leaf(ReaderField::Keys), Value::Object(entries)) => {
            entries.keys().filter_map(|name| values::person(name)).collect()
        }
        (PathTree::Leaf(ReaderField::Values), _) => people(one_or_many(value).iter()),
        (PathTree::Leaf(ReaderField::Entries(key)), _) => {
            people(one_or_many(value).iter().filter_map(|one| one.get(key)))
        }
        (PathTree::List(inner), Value::Array(records)) => {
            records.iter().map(|record| named_readers(inner, record)).reduce(shared).unwrap_or_default()
        }
        (PathTree::Object(branches), Value::Object(entries)) => {
            let under = |(key, branch): (&String, _)| named_readers(branch, entries.get(key).unwrap_or(&Value::Null));
            // Whoever may read every record of one list may not thereby read those of another.
            let (lists, own): (Vec<_>, Vec<_>) = branches.iter().partition(|(_, branch)| branch.has_list());
            let of_lists = lists.into_iter().map(under).reduce(shared).unwrap_or_default();
            own.into_iter().map(under).fold(of_lists, |all, more| all.union(&more))
        }
        _ => Readers::NOBODY,
    }
}

fn people<'a>(names: impl Iterator<Item = &'a Value>) -> Readers {
    names.filter_map(Value::as_str).filter_map(values::person).collect()
}

/// What a result adds to the set. Under an attacker's influence, a merely trusted field may echo their choice.
pub(crate) fn values_to_remember(remember: &Remember, result: &Value, influenced: bool) -> Vec<String> {
    if influenced && !remember.is_generated {
        return Vec::new();
    }
    let mut fields = Vec::new();
    remember.field.pair(result, &mut fields);
    let mut texts: Vec<Option<&Value>> = fields.into_iter().map(|((), value)| Some(value)).collect();
    for selector in &remember.when {
        // Both paths lead through the same lists, so their values line up by record.
        let mut tests = Vec::new();
        selector.pair(result, &mut tests);
        texts = texts.into_iter().zip(tests).map(|(text, (test, value))| text.filter(|_| test.passes(value))).collect();
    }
    let values = texts.into_iter().flatten();
    if remember.takes_links {
        let links = values.filter_map(Value::as_str).flat_map(sluicegate_filters::find_links);
        links.filter_map(|link| values::remembered_form(&link.into())).collect()
    } else {
        values.filter_map(values::remembered_form).collect()
    }
}
