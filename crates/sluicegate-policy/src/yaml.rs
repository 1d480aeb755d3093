//! The one reader of policy, credentials and scenario files.
//!
//! A file is parsed into a tree that remembers positions and spellings, and typed values are read from the tree.
//! That gives three guarantees. A key that is present has a value: `requires:` and `requires: null` are errors, never
//! a default. Free-form values are exact: long numbers keep their digits, and `NO` and `007` stay text. And no error
//! quotes anything long enough to be a token.

mod error;
mod merge;
mod mistakes;
mod read;
mod tree;

pub use error::{FileError, did_you_mean};
pub(crate) use merge::merged;
pub use read::Unambiguous;
use serde::de::DeserializeOwned;
use tree::{Kind, Node};

/// Reads `text` as a `T`. Errors name `origin`, which is usually the file's path.
pub fn parse<T: DeserializeOwned>(text: &str, origin: &str) -> Result<T, FileError> {
    Document::parse(text, origin)?.read()
}

/// A parsed file, for a caller that needs more than one look at it. A *path* is a list of keys, with list indexes as
/// decimal strings.
pub struct Document {
    origin: String,
    root: Node,
}

impl Document {
    pub fn parse(text: &str, origin: &str) -> Result<Self, FileError> {
        let root = Node::parse(text).map_err(|fault| fault.in_file(origin))?;
        Ok(Self { origin: origin.to_owned(), root })
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        read::read(&self.root).map_err(|fault| fault.in_file(&self.origin))
    }

    pub fn contains(&self, path: &[&str]) -> bool {
        self.root.find(path).is_some()
    }

    /// The keys of the map at `path`, in the file's order. Anything else has none.
    pub fn keys(&self, path: &[&str]) -> Vec<&str> {
        match self.root.find(path).map(|node| &node.kind) {
            Some(Kind::Map(entries)) => entries.iter().map(|entry| entry.key.as_str()).collect(),
            _ => Vec::new(),
        }
    }

    /// The line of `path`, or of as much of it as exists.
    pub fn line(&self, path: &[&str]) -> u64 {
        self.root.position_of(path).line
    }

    /// An error at `path`, or at as much of it as exists.
    pub fn error_at(&self, path: &[&str], message: impl Into<String>, suggestion: Option<String>) -> FileError {
        error::Fault::new(message, suggestion).or_at(self.root.position_of(path)).in_file(&self.origin)
    }

    /// The value at `path` as a file of its own, with each part still on its line. Columns are not kept.
    pub fn excerpt(&self, path: &[&str]) -> Option<String> {
        self.root.find(path).map(Node::to_text)
    }
}
