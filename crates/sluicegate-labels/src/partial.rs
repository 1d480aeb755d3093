use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Confidentiality, Integrity, Label, Principal, Principals, Readers};

/// A label as someone writes it, in which either axis may be absent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema, JsonSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
#[schemars(!remote)]
pub struct PartialLabel {
    pub integrity: Option<Integrity>,
    pub confidentiality: Option<Confidentiality>,
    /// The owners, for `user_identity` only.
    #[serde(default)]
    #[schema(value_type = Vec<Principal>)]
    pub principals: Principals,
    /// Who may receive it, for `private` and `user_identity` only.
    #[serde(default)]
    #[schema(value_type = Vec<String>)]
    #[schemars(with = "Vec<String>")]
    pub readers: Readers,
}

crate::deserialize_from_object!(PartialLabel);
crate::serialize_as_derived!(PartialLabel);

/// A label whose parts contradict each other. Dropping the odd part could drop a restriction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidLabel {
    MissingAxis,
    StrayPrincipals,
    StrayReaders,
}

impl fmt::Display for InvalidLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::MissingAxis => "a label needs both integrity and confidentiality",
            Self::StrayPrincipals => "only a user_identity label has principals",
            Self::StrayReaders => "only a private or user_identity label has readers",
        })
    }
}

impl std::error::Error for InvalidLabel {}

impl PartialLabel {
    /// The label, with each absent axis taken from `defaults`.
    pub fn or(&self, defaults: &Label) -> Result<Label, InvalidLabel> {
        let confidentiality = self.confidentiality.unwrap_or(defaults.confidentiality());
        if !self.principals.is_empty() && confidentiality != Confidentiality::UserIdentity {
            return Err(InvalidLabel::StrayPrincipals);
        }
        if !self.readers.is_empty() && confidentiality == Confidentiality::Public {
            return Err(InvalidLabel::StrayReaders);
        }
        let integrity = self.integrity.unwrap_or(defaults.integrity());
        Ok(Label::new(integrity, confidentiality).owned_by(&self.principals).read_by(self.readers.clone()))
    }
}

impl TryFrom<PartialLabel> for Label {
    type Error = InvalidLabel;

    fn try_from(partial: PartialLabel) -> Result<Self, InvalidLabel> {
        if partial.integrity.is_none() || partial.confidentiality.is_none() {
            return Err(InvalidLabel::MissingAxis);
        }
        partial.or(&Self::BOTTOM)
    }
}
