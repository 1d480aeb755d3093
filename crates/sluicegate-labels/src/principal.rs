use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use utoipa::ToSchema;

/// An owner of `user_identity` data.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, JsonSchema)]
#[serde(deny_unknown_fields, remote = "Self")]
#[schemars(!remote)]
pub struct Principal {
    #[serde(deserialize_with = "name")]
    #[schema(min_length = 1, max_length = 256, example = "acme")]
    pub tenant_id: String,
    #[serde(deserialize_with = "name")]
    #[schema(min_length = 1, max_length = 256, example = "u-1")]
    pub user_id: String,
}

crate::deserialize_from_object!(Principal);

impl Serialize for Principal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

pub type Principals = BTreeSet<Principal>;

fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    let is_valid = !text.trim().is_empty() && text.chars().count() <= 256;
    if is_valid { Ok(text) } else { Err(de::Error::custom("must not be empty, or over 256 characters")) }
}
