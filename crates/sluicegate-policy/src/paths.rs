//! Paths into JSON, such as `[].sender` or `message.to[]`, gathered in a tree that is walked beside a value.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde_json::{Map, Value};

/// Stands at the paths inside a value that has another shape than they describe, or a key in two spellings. No type can read it.
static MISFIT: LazyLock<Value> = LazyLock::new(|| Map::new().into());

pub fn is_misfit(value: &Value) -> bool {
    std::ptr::eq(value, &*MISFIT)
}

/// What a policy says about each of a set of paths. No path lies inside another.
#[derive(Clone, Debug)]
pub enum PathTree<T> {
    Leaf(T),
    Object(IndexMap<String, PathTree<T>>),
    List(Box<PathTree<T>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("is not a path: join keys with `.`, add `[]` for each item of a list, or write `$` for the whole value")]
    Syntax,
    #[error("overlaps another path, or gives a value another shape")]
    Overlap,
}

enum Segment<'a> {
    Key(&'a str),
    Items,
}

fn segments(path: &str) -> Result<Vec<Segment<'_>>, PathError> {
    let mut segments = Vec::new();
    for (index, part) in path.split('.').enumerate() {
        let key = part.trim_end_matches("[]");
        let is_root = index == 0 && (key == "$" || (key.is_empty() && !part.is_empty()));
        if !is_root {
            if key.is_empty() || key.contains(['[', ']', '{', '}', '*']) {
                return Err(PathError::Syntax);
            }
            segments.push(Segment::Key(key));
        }
        segments.extend((0..(part.len() - key.len()) / 2).map(|_| Segment::Items));
    }
    Ok(segments)
}

/// A path up to its last `[]`. Two paths that agree so far are fields of one record.
pub fn record_of(path: &str) -> &str {
    path.rfind("[]").map_or("", |at| &path[..at + "[]".len()])
}

/// Whether two valid paths can name the same value, or one a part of the other's.
pub fn overlap(one: &str, other: &str) -> bool {
    PathTree::single(one, ()).and_then(|mut tree| tree.merge(PathTree::single(other, ())?)) == Err(PathError::Overlap)
}

impl<T> PathTree<T> {
    pub fn single(path: &str, leaf: T) -> Result<Self, PathError> {
        Ok(segments(path)?.iter().rev().fold(Self::Leaf(leaf), |inner, segment| match segment {
            Segment::Key(key) => Self::Object(IndexMap::from([((*key).to_owned(), inner)])),
            Segment::Items => Self::List(Box::new(inner)),
        }))
    }

    pub fn insert(tree: &mut Option<Self>, path: &str, leaf: T) -> Result<(), PathError> {
        let branch = Self::single(path, leaf)?;
        match tree {
            Some(tree) => tree.merge(branch)?,
            None => *tree = Some(branch),
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) -> Result<(), PathError> {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => ours.merge(*theirs),
            (Self::Object(ours), Self::Object(theirs)) => theirs.into_iter().try_for_each(|(key, branch)| {
                match ours.get_mut(&key) {
                    Some(existing) => existing.merge(branch)?,
                    None => drop(ours.insert(key, branch)),
                }
                Ok(())
            }),
            _ => Err(PathError::Overlap),
        }
    }

    pub fn leaves(&self) -> Vec<&T> {
        match self {
            Self::Leaf(leaf) => vec![leaf],
            Self::Object(branches) => branches.values().flat_map(Self::leaves).collect(),
            Self::List(items) => items.leaves(),
        }
    }

    /// Whether a list lies on the way to some leaf.
    pub fn has_list(&self) -> bool {
        match self {
            Self::Leaf(_) => false,
            Self::Object(branches) => branches.values().any(Self::has_list),
            Self::List(_) => true,
        }
    }

    /// The part of the tree that covers a key. A leaf covers everything inside it.
    pub fn under_key(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Leaf(_) => Some(self),
            Self::Object(branches) => branches.get(key),
            Self::List(_) => None,
        }
    }

    pub fn under_items(&self) -> Option<&Self> {
        match self {
            Self::Leaf(_) => Some(self),
            Self::List(items) => Some(items),
            Self::Object(_) => None,
        }
    }

    /// Pairs each leaf with the value at its path, or with null where that is missing.
    ///
    /// Returns whether the paths account for the whole value: every shape fits, and there is no other key. Even a null
    /// one counts, since many APIs read that as "clear this field".
    pub fn pair<'t, 'v>(&'t self, value: &'v Value, pairs: &mut Vec<(&'t T, &'v Value)>) -> bool {
        match (self, value) {
            (Self::Leaf(leaf), _) => {
                pairs.push((leaf, value));
                true
            }
            (Self::List(inner), Value::Array(items)) if !items.is_empty() => {
                items.iter().fold(true, |whole, item| inner.pair(item, pairs) & whole)
            }
            (Self::Object(branches), Value::Object(entries)) => {
                let named = entries.keys().all(|key| branches.contains_key(key));
                // Some decoders, such as Go's, ignore the letter case of keys.
                let fold = |key: &String| key.to_uppercase().to_lowercase();
                let others: HashSet<_> = entries.keys().filter(|key| !branches.contains_key(*key)).map(fold).collect();
                branches.iter().fold(named, |whole, (key, branch)| {
                    if !named && others.contains(&fold(key)) {
                        pairs.extend(branch.leaves().into_iter().map(|leaf| (leaf, &*MISFIT)));
                        return false;
                    }
                    branch.pair(entries.get(key).unwrap_or(&Value::Null), pairs) & whole
                })
            }
            _ => {
                let inner = if is_absent(value) { &Value::Null } else { &*MISFIT };
                pairs.extend(self.leaves().into_iter().map(|leaf| (leaf, inner)));
                is_absent(value)
            }
        }
    }
}

pub fn is_absent(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// The items of a list, or the value alone.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        other => std::slice::from_ref(other),
    }
}
