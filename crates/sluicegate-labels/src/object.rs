//! serde's derive also reads a struct from an array of its fields, which would let `["untrusted"]` pass for a label.

use serde::de::{Deserializer, Visitor};

/// Presents a value as a map, whatever it is asked for.
#[doc(hidden)]
pub struct AsObject<D>(pub D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for AsObject<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Implements `Deserialize`, from an object alone, for structs that derive it under `#[serde(remote = "Self")]`.
#[macro_export]
macro_rules! deserialize_from_object {
    ($($name:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::deserialize($crate::AsObject(deserializer))
            }
        }
    )+};
}

/// Implements `Serialize` for a struct that derives it under `#[serde(remote = "Self")]`.
#[macro_export]
macro_rules! serialize_as_derived {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::{PartialLabel, Principal};

    #[test]
    fn an_array_is_neither_a_label_nor_a_principal() {
        assert!(serde_json::from_str::<PartialLabel>(r#"["untrusted", null]"#).is_err());
        assert!(serde_json::from_str::<Principal>(r#"["acme", "u-1"]"#).is_err());
        assert!(serde_json::from_str::<Principal>(r#"{"tenant_id": "acme", "user_id": "u-1"}"#).is_ok());
    }
}
