use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Someone who may read private data: a name, an address, or `*@domain` for every address at a domain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Reader(String);

impl Reader {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_domain(&self) -> bool {
        self.0.starts_with("*@")
    }

    /// The `*@domain` reader that stands for this address.
    fn domain(&self) -> Option<Self> {
        let (_, domain) = self.0.split_once('@').filter(|_| !self.is_domain())?;
        Some(Self(format!("*@{domain}")))
    }
}

impl From<String> for Reader {
    fn from(mut text: String) -> Self {
        // ASCII only: Unicode folding would make look-alikes, such as the Kelvin sign and `k`, equal.
        if text.contains('@') {
            text.make_ascii_lowercase();
        }
        Self(text)
    }
}

impl From<&str> for Reader {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Everyone who may read a piece of private data. Empty means nobody.
///
/// No address is listed beside its own domain, so one audience has one form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "BTreeSet<Reader>")]
pub struct Readers(BTreeSet<Reader>);

impl Readers {
    pub const NOBODY: Self = Self(BTreeSet::new());

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Reader> {
        self.0.iter()
    }

    pub fn includes(&self, reader: &Reader) -> bool {
        self.0.contains(reader) || reader.domain().is_some_and(|domain| self.0.contains(&domain))
    }

    pub fn includes_all(&self, others: &Self) -> bool {
        others.iter().all(|reader| self.includes(reader))
    }

    #[must_use]
    pub fn intersection(&self, other: &Self) -> Self {
        let ours = self.iter().filter(|reader| other.includes(reader));
        let theirs = other.iter().filter(|reader| self.includes(reader));
        ours.chain(theirs).cloned().collect()
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).cloned().collect()
    }
}

impl From<BTreeSet<Reader>> for Readers {
    fn from(mut readers: BTreeSet<Reader>) -> Self {
        let domains: BTreeSet<Reader> = readers.iter().filter(|reader| reader.is_domain()).cloned().collect();
        if !domains.is_empty() {
            readers.retain(|reader| !reader.domain().is_some_and(|domain| domains.contains(&domain)));
        }
        Self(readers)
    }
}

impl FromIterator<Reader> for Readers {
    fn from_iter<I: IntoIterator<Item = Reader>>(readers: I) -> Self {
        BTreeSet::from_iter(readers).into()
    }
}
