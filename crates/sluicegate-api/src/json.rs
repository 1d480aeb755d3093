//! JSON that comes back exactly as it went in, and walks over its text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// The most values and keys in a request or an expansion. Bytes alone would not bound memory: `0,` takes 80 once parsed.
pub const MAX_VALUES: usize = 2_000_000;

/// How serde_json hands a number that fits no machine type to a visitor: as a map with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// How deep a value may nest. Replies wrap it in a few more levels, and JSON parsers commonly stop at 128.
pub const MAX_NESTING: usize = 120;
pub const TOO_DEEP: &str = "a value is nested more than 120 levels deep";

/// Parses JSON that holds users' values.
///
/// `Value`'s own parser treats objects with serde_json's private keys as numbers, or as further JSON
/// with a fresh depth allowance. Here they stay the objects that they are.
pub fn parse(bytes: &[u8]) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = Exact::within(usize::MAX).deserialize(&mut deserializer)?.into_value();
    deserializer.end()?;
    Ok(value)
}

/// [`parse`], for JSON that came as a text from outside. `None` if it is not JSON, or is past the limits.
pub fn parse_untrusted(text: &str) -> Option<Value> {
    // A value or a key comes after each of these, unless it is in a string.
    if text.len() > MAX_VALUES && text.bytes().filter(|byte| b",:[".contains(byte)).count() > MAX_VALUES / 2 {
        return None;
    }
    let mut deserializer = serde_json::Deserializer::from_str(text);
    exact(&mut deserializer).ok().filter(|_| deserializer.end().is_ok())
}

/// [`parse`] within the limit on nesting, for `#[serde(deserialize_with)]`.
pub fn exact<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Exact::within(MAX_NESTING).deserialize(deserializer).map(Parsed::into_value)
}

/// [`exact`], for a field in which null means absent.
pub fn exact_option<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    exact(deserializer).map(|value| Some(value).filter(|value| !value.is_null()))
}

#[derive(Clone, Copy)]
struct Exact {
    levels_left: usize,
    under_number_key: bool,
}

impl Exact {
    fn within(levels_left: usize) -> Self {
        Self { levels_left, under_number_key: false }
    }

    fn inner<E: de::Error>(self) -> Result<Self, E> {
        self.levels_left.checked_sub(1).map(Self::within).ok_or_else(|| E::custom(TOO_DEEP))
    }
}

enum Parsed {
    Value(Value),
    /// The digits of a number. serde_json passes these as an owned string, and never a document's own strings.
    Digits(String),
}

impl Parsed {
    fn into_value(self) -> Value {
        match self {
            Self::Value(value) => value,
            Self::Digits(text) => Value::String(text),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Exact {
    type Value = Parsed;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Parsed, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Parsed, E> {
            Ok(Parsed::Value(scalar.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for Exact {
    type Value = Parsed;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);
    visit_scalars!(visit_i128: i128, visit_u128: u128);

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Value(Value::Null))
    }

    fn visit_string<E>(self, text: String) -> Result<Parsed, E> {
        Ok(if self.under_number_key { Parsed::Digits(text) } else { Parsed::Value(text.into()) })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Parsed, A::Error> {
        let (mut items, inner) = (Vec::new(), self.inner()?);
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item.into_value());
        }
        items.shrink_to_fit();
        Ok(Parsed::Value(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Parsed, A::Error> {
        let mut entries = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            // A number arrives as a map, but is no level of its own.
            let seed = if key == NUMBER_KEY {
                Self { levels_left: self.levels_left.saturating_sub(1), under_number_key: true }
            } else {
                self.inner()?
            };
            match access.next_value_seed(seed)? {
                Parsed::Digits(digits) => {
                    return digits.parse().map(Value::Number).map(Parsed::Value).map_err(de::Error::custom);
                }
                Parsed::Value(value) => entries.insert(key, value),
            };
        }
        self.inner().map(|_| Parsed::Value(entries.into()))
    }
}

/// A string's own text, or any other value's compact JSON.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// The bytes that a text takes inside a JSON string, where a control character can take six.
pub fn escaped_len(text: &str) -> usize {
    let escaped = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(escaped).sum()
}

/// Whether `test` holds for any string, key or number's digits in the value.
pub fn any_text<'a>(value: &'a Value, test: &mut impl FnMut(&'a str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Number(number) => test(number.as_str()),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(entries) => entries.iter().any(|(key, value)| test(key) || any_text(value, test)),
        Value::Null | Value::Bool(_) => false,
    }
}

pub fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    any_text(value, &mut |text| {
        visit(text);
        false
    });
}

/// Replaces each string, key or number for which `rewrite` gives a new text. Such a number becomes a string.
pub fn rewrite_texts(value: &mut Value, rewrite: &mut impl FnMut(&str) -> Option<String>) {
    match value {
        Value::String(text) => {
            if let Some(rewritten) = rewrite(text) {
                *text = rewritten;
            }
        }
        Value::Number(number) => {
            if let Some(rewritten) = rewrite(number.as_str()) {
                *value = rewritten.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_texts(item, rewrite)),
        Value::Object(entries) => {
            entries.values_mut().for_each(|value| rewrite_texts(value, rewrite));
            let keys: Vec<Option<String>> = entries.keys().map(|key| rewrite(key)).collect();
            if keys.iter().any(Option::is_some) {
                for ((key, value), new_key) in std::mem::take(entries).into_iter().zip(keys) {
                    let key = unused_key(entries, new_key.unwrap_or(key));
                    entries.insert(key, value);
                }
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
}

/// The key, with its entry's place added if the object already has it, as in `[masked] (2)`. Otherwise one of two keys
/// that are rewritten alike would replace the other's entry.
pub fn unused_key(entries: &Map<String, Value>, mut key: String) -> String {
    while entries.contains_key(&key) {
        key = format!("{key} ({})", entries.len() + 1);
    }
    key
}

/// Feeds a value to a hash so that two values agree only if they are equal, whatever their key order.
pub fn hash(value: &Value, hasher: &mut blake3::Hasher) {
    match value {
        Value::Null => hash_part(b'0', "", hasher),
        Value::Bool(flag) => hash_part(if *flag { b't' } else { b'f' }, "", hasher),
        Value::Number(number) => hash_part(b'n', number.as_str(), hasher),
        Value::String(text) => hash_part(b's', text, hasher),
        Value::Array(items) => {
            hasher.update(b"[");
            items.iter().for_each(|item| hash(item, hasher));
            hasher.update(b"]");
        }
        Value::Object(entries) => {
            let mut sorted: Vec<_> = entries.iter().collect();
            sorted.sort_unstable_by_key(|(key, _)| *key);
            hasher.update(b"{");
            for (key, value) in sorted {
                hash_part(b'k', key, hasher);
                hash(value, hasher);
            }
            hasher.update(b"}");
        }
    }
}

pub fn hash_part(kind: u8, text: &str, hasher: &mut blake3::Hasher) {
    hasher.update(&[kind]).update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(text: &str) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hash(&parse(text.as_bytes()).unwrap(), &mut hasher);
        hasher.finalize()
    }

    #[test]
    fn values_come_back_exactly() {
        for text in [
            r#"{"z":123456789012345678901234567890,"a":[0.10000000000000000000001,-0.0,"\u0000"]}"#,
            r#"{"$serde_json::private::Number":"1"}"#,
            r#"{"$serde_json::private::Number":"a\n","b":1.5}"#,
            r#"{"$serde_json::private::Number":1.5}"#,
            r#"{"$serde_json::private::RawValue":"[1]"}"#,
        ] {
            assert_eq!(parse(text.as_bytes()).unwrap().to_string(), text);
        }
    }

    #[test]
    fn only_equal_values_hash_alike() {
        assert_eq!(digest(r#"{"a":1,"b":2}"#), digest(r#"{"b":2,"a":1}"#));
        assert_ne!(digest("9007199254740993"), digest("9007199254740992"));
        assert_ne!(digest(r#"["a","b"]"#), digest(r#"[["a"],"b"]"#));
        assert_ne!(digest("1"), digest(r#""1""#));
    }
}
