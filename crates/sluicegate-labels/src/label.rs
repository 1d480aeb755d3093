use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{PartialLabel, Principal, Principals, Reader, Readers};

/// More owners than this count as unknown, which is stricter, so that a context cannot grow without end.
const MAX_OWNERS: usize = 1024;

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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Vec<Principal>)]
    principals: Option<Arc<Principals>>,
    /// Who may receive data that is not public. Absent when nobody may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Vec<String>)]
    readers: Option<Arc<Readers>>,
}

// Labels are copied into every call, variable and event, so their sets are shared. An empty one is always `None`.
impl Label {
    /// Trusted and public: the label that every other is above.
    pub const BOTTOM: Self = Self::new(Integrity::Trusted, Confidentiality::Public);

    /// A label with unknown owners and no readers, the strictest at its levels.
    pub const fn new(integrity: Integrity, confidentiality: Confidentiality) -> Self {
        Self { integrity, confidentiality, principals: None, readers: None }
    }

    /// Names the owners, where the level has any.
    #[must_use]
    pub fn owned_by(mut self, principals: &Principals) -> Self {
        if self.confidentiality == Confidentiality::UserIdentity {
            self.principals = (1..=MAX_OWNERS).contains(&principals.len()).then(|| Arc::new(principals.clone()));
        }
        self
    }

    /// Names the readers, unless everyone may read.
    #[must_use]
    pub fn read_by(mut self, readers: Readers) -> Self {
        if !self.is_public() {
            self.readers = (!readers.is_empty()).then(|| Arc::new(readers));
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
        static UNKNOWN: Principals = Principals::new();
        self.principals.as_deref().unwrap_or(&UNKNOWN)
    }

    pub fn readers(&self) -> &Readers {
        static NOBODY: Readers = Readers::NOBODY;
        self.readers.as_deref().unwrap_or(&NOBODY)
    }

    pub fn is_trusted(&self) -> bool {
        self.integrity == Integrity::Trusted
    }

    pub fn is_public(&self) -> bool {
        self.confidentiality == Confidentiality::Public
    }

    pub fn names_people(&self) -> bool {
        self.principals.is_some() || self.readers.is_some()
    }

    pub fn count_people(&self) -> usize {
        self.principals().len() + self.readers().iter().len()
    }

    pub fn is_readable_by(&self, reader: &Reader) -> bool {
        self.is_public() || self.readers().includes(reader)
    }

    /// Whether every owner is among `principals`. Unknown owners never are.
    pub fn is_owned_within(&self, principals: &Principals) -> bool {
        self.confidentiality != Confidentiality::UserIdentity
            || self.principals.as_ref().is_some_and(|owners| owners.is_subset(principals))
    }

    /// The least label that both flow to.
    #[must_use]
    pub fn join(&self, other: &Self) -> Self {
        let integrity = self.integrity.max(other.integrity);
        if other.is_no_more_secret_than(self) {
            return self.clone().with_integrity(integrity);
        }
        if self.is_no_more_secret_than(other) {
            return other.clone().with_integrity(integrity);
        }
        // Neither is public, or it would be below the other.
        let joined = Self::new(integrity, self.confidentiality.max(other.confidentiality))
            .read_by(self.readers().intersection(other.readers()));
        let has_unknown_owners =
            |label: &Self| label.confidentiality == Confidentiality::UserIdentity && label.principals.is_none();
        if has_unknown_owners(self) || has_unknown_owners(other) {
            return joined;
        }
        joined.owned_by(&(self.principals() | other.principals()))
    }

    /// Whether this label is no higher than `other`.
    pub fn flows_to(&self, other: &Self) -> bool {
        self.integrity <= other.integrity && self.is_no_more_secret_than(other)
    }

    pub fn is_no_more_secret_than(&self, other: &Self) -> bool {
        self.confidentiality <= other.confidentiality
            && other.principals.as_ref().is_none_or(|owners| self.is_owned_within(owners))
            && (self.is_public() || self.readers == other.readers || self.readers().includes_all(other.readers()))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.integrity, self.confidentiality)
    }
}
