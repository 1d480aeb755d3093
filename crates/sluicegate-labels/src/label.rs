use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{PartialLabel, Principal, Principals, Reader, Readers};

/// Who wrote the content.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Integrity {
    #[default]
    Trusted,
    Untrusted,
}

/// Who may see the content.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Confidentiality {
    #[default]
    Public,
    Private,
    UserIdentity,
}

impl fmt::Display for Integrity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Confidentiality {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Who wrote a piece of content, and who may see it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "PartialLabel", deny_unknown_fields)]
pub struct Label {
    integrity: Integrity,
    confidentiality: Confidentiality,
    /// The owners of `user_identity` data. Absent when they are unknown.
    #[serde(default, skip_serializing_if = "Principals::is_empty")]
    #[schema(value_type = Vec<Principal>)]
    principals: Principals,
    /// Who may receive data that is not public. Absent when nobody may.
    #[serde(default, skip_serializing_if = "Readers::is_empty")]
    #[schema(value_type = Vec<String>)]
    readers: Readers,
}

impl Label {
    /// Trusted and public: the label that every other is above.
    pub const BOTTOM: Self = Self::new(Integrity::Trusted, Confidentiality::Public);

    /// A label with unknown owners and no readers, the strictest at its levels.
    pub const fn new(integrity: Integrity, confidentiality: Confidentiality) -> Self {
        Self { integrity, confidentiality, principals: Principals::new(), readers: Readers::NOBODY }
    }

    /// Names the owners, where the level has any.
    #[must_use]
    pub fn owned_by(mut self, principals: &Principals) -> Self {
        if self.confidentiality == Confidentiality::UserIdentity {
            self.principals.clone_from(principals);
        }
        self
    }

    /// Names the readers, unless everyone may read.
    #[must_use]
    pub fn read_by(mut self, readers: Readers) -> Self {
        if !self.is_public() {
            self.readers = readers;
        }
        self
    }

    #[must_use]
    pub fn with_integrity(mut self, integrity: Integrity) -> Self {
        self.integrity = integrity;
        self
    }

    /// Who may see the content, without who wrote it.
    #[must_use]
    pub fn secrecy(&self) -> Self {
        self.clone().with_integrity(Integrity::Trusted)
    }

    pub fn integrity(&self) -> Integrity {
        self.integrity
    }

    pub fn confidentiality(&self) -> Confidentiality {
        self.confidentiality
    }

    pub fn principals(&self) -> &Principals {
        &self.principals
    }

    pub fn readers(&self) -> &Readers {
        &self.readers
    }

    pub fn is_trusted(&self) -> bool {
        self.integrity == Integrity::Trusted
    }

    pub fn is_public(&self) -> bool {
        self.confidentiality == Confidentiality::Public
    }

    pub fn names_people(&self) -> bool {
        !self.principals.is_empty() || !self.readers.is_empty()
    }

    pub fn is_readable_by(&self, reader: &Reader) -> bool {
        self.is_public() || self.readers.includes(reader)
    }

    /// Whether every owner is among `principals`. Unknown owners never are.
    pub fn is_owned_within(&self, principals: &Principals) -> bool {
        self.confidentiality != Confidentiality::UserIdentity
            || (!self.principals.is_empty() && self.principals.is_subset(principals))
    }

    /// The least label that both flow to.
    #[must_use]
    pub fn join(&self, other: &Self) -> Self {
        if !self.names_people() && !other.names_people() {
            return Self::new(self.integrity.max(other.integrity), self.confidentiality.max(other.confidentiality));
        }
        let identifies = |label: &Self| label.confidentiality == Confidentiality::UserIdentity;
        let unknown_owners = |label: &Self| identifies(label) && label.principals.is_empty();
        let principals = if unknown_owners(self) || unknown_owners(other) {
            Principals::new()
        } else {
            self.principals.union(&other.principals).cloned().collect()
        };
        let readers = match (self.is_public(), other.is_public()) {
            (true, _) => other.readers.clone(),
            (_, true) => self.readers.clone(),
            _ => self.readers.intersection(&other.readers),
        };
        Self {
            integrity: self.integrity.max(other.integrity),
            confidentiality: self.confidentiality.max(other.confidentiality),
            principals,
            readers,
        }
    }

    /// Whether this label is no higher than `other`.
    pub fn flows_to(&self, other: &Self) -> bool {
        self.integrity <= other.integrity && self.is_no_more_secret_than(other)
    }

    pub fn is_no_more_secret_than(&self, other: &Self) -> bool {
        self.confidentiality <= other.confidentiality
            && (other.principals.is_empty() || self.is_owned_within(&other.principals))
            && (self.is_public() || self.readers.includes_all(&other.readers))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.integrity, self.confidentiality)
    }
}
