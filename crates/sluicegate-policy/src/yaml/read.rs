//! Typed values from the tree, with errors in the words of the file's author.

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Number, Value};

use super::error::{Fault, quoted};
use super::tree::{Entry, Kind, Node};

pub(super) fn read<T: DeserializeOwned>(root: &Node) -> Result<T, Fault> {
    T::deserialize(Reader { node: root, place: Place::Root }).map_err(|fault| fault.or_at(root.position))
}

/// A free value that is no bare `yes`, `no`, `on` or `off`, which one author means as a boolean and another as a word.
#[derive(serde::Deserialize)]
pub struct Unambiguous(pub Value);

fn switch(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    place: Place<'a>,
}

/// How a message refers to a node.
#[derive(Clone, Copy)]
enum Place<'a> {
    Root,
    Under(&'a str),
    InList,
}

impl<'a> Reader<'a> {
    fn text(self) -> Option<&'a str> {
        match &self.node.kind {
            Kind::Literal(text) | Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    fn mismatch(self, wanted: &str, example: &str) -> Fault {
        let subject = match self.place {
            Place::Root => "the file".to_owned(),
            Place::Under(key) => quoted(key).unwrap_or_else(|| "this key".to_owned()),
            Place::InList => "this list item".to_owned(),
        };
        if matches!(self.node.kind, Kind::Empty | Kind::Null) {
            Fault::new(format!("{subject} has no value"), Some(format!("write {example}, or remove it")))
        } else {
            Fault::new(format!("{subject} must be {wanted}"), (wanted != example).then(|| format!("write {example}")))
        }
    }

    fn must_be(self, wanted: &str) -> Fault {
        self.mismatch(wanted, wanted)
    }
}

macro_rules! read_whole_numbers {
    ($($method:ident: $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            match self.text().and_then(|text| text.replace('_', "").parse().ok()) {
                Some(number) => visitor.$visit(number),
                None => Err(self.must_be(&format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX))),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Fault;

    /// Only what JSON would call a number or a boolean is one, so `NO`, `007` and `+15550100` stay text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::Empty => Err(self.must_be("a value")),
            Kind::Null => visitor.visit_unit(),
            Kind::Literal(text) => match (text.as_str(), text.parse::<Number>()) {
                ("true" | "True" | "TRUE", _) => visitor.visit_bool(true),
                ("false" | "False" | "FALSE", _) => visitor.visit_bool(false),
                (_, Ok(number)) => number.deserialize_any(visitor).map_err(|_| {
                    Fault::new("this number is not a valid value here", Some("if it is text, quote it".to_owned()))
                }),
                _ => visitor.visit_borrowed_str(text),
            },
            Kind::Text(text) => visitor.visit_borrowed_str(text),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bool(self.text().and_then(switch).ok_or_else(|| self.must_be("`true` or `false`"))?)
    }

    read_whole_numbers!(
        deserialize_u8: visit_u8 u8, deserialize_u16: visit_u16 u16, deserialize_u32: visit_u32 u32,
        deserialize_u64: visit_u64 u64, deserialize_i32: visit_i32 i32, deserialize_i64: visit_i64 i64
    );

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_borrowed_str(self.text().ok_or_else(|| self.mismatch("text", "the text in quotes"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    /// `None` is an absent key. Were it also an empty one, a half-written restriction would restrict nothing.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Fault> {
        if let ("Unambiguous", Kind::Literal(word)) = (name, &self.node.kind)
            && let Some(meaning) = switch(word).filter(|meaning| !word.eq_ignore_ascii_case(&meaning.to_string()))
        {
            let suggestion = format!("write `{meaning}` for the boolean, or `\"{word}\"` for the word");
            return Err(Fault::new(format!("`{word}` is ambiguous here"), Some(suggestion)));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::List(items) => visitor.visit_seq(Items(items.iter())),
            _ => Err(self.mismatch("a list", "its items in brackets, as in `[a, b]`")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::Map(entries) => visitor.visit_map(Entries { rest: entries.iter(), current: None }),
            _ => Err(self.mismatch("a map", "`key: value` pairs, or `{}` for none")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, variants: &[&str], visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::Literal(text) | Kind::Text(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            Kind::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries { rest: entries.iter(), current: None }))
            }
            _ => Err(self.must_be(&format!("one of `{}`", variants.join("`, `")))),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i128 u128 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        let Some(node) = self.0.next() else { return Ok(None) };
        seed.deserialize(Reader { node, place: Place::InList }).map(Some).map_err(|fault| fault.or_at(node.position))
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, Entry>,
    current: Option<&'a Entry>,
}

impl<'de> MapAccess<'de> for Entries<'de> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.current = self.rest.next();
        let Some(entry) = self.current else { return Ok(None) };
        seed.deserialize(entry.key.as_str().into_deserializer())
            .map(Some)
            .map_err(|fault: Fault| fault.or_at(entry.position))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let entry = self.current.expect("serde asks for a key before its value");
        seed.deserialize(Reader { node: &entry.value, place: Place::Under(&entry.key) })
            .map_err(|fault| fault.or_at(entry.position))
    }
}
