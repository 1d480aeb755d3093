//! A YAML file as a tree that remembers where each part stands and how it was spelled.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, NonFiniteFloatPolicy, Spanned};

use super::error::Fault;
use super::mistakes::{pasting_fault, syntax_fault};

pub(super) const MAX_DEPTH: usize = 64;
const MAX_ALIASED_EVENTS: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Position {
    pub line: u64,
    pub column: u64,
}

#[derive(Clone)]
pub(super) struct Node {
    pub position: Position,
    pub kind: Kind,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// Nothing was written.
    Empty,
    Null,
    /// Unquoted, and a number or boolean in some version of YAML. The reader's type decides what it means.
    Literal(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub position: Position,
    pub value: Node,
}

impl Node {
    pub(super) fn parse(text: &str) -> Result<Self, Fault> {
        let text = text.trim_start_matches('\u{feff}');
        let options = serde_saphyr::options! {
            // A hundred tools may well share one anchor.
            budget: serde_saphyr::budget! { max_depth: MAX_DEPTH, enforce_alias_anchor_ratio: false },
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_EVENTS },
            non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
            reject_unsupported_tags: true,
            emit_comments: false,
            with_snippet: false,
        };
        let parsed = serde_saphyr::from_str_with_options(text, options).map_err(|error| syntax_fault(&error, text))?;
        let root = Self::spelled_in(text, parsed)?;
        if matches!(root.kind, Kind::Empty) {
            return Err(Fault::new("the file is empty", None));
        }
        Ok(root)
    }

    fn spelled_in(text: &str, parsed: Spanned<Parsed>) -> Result<Self, Fault> {
        let spelling = spelling(text, parsed.defined);
        let entry = |(key, value): (Spanned<String>, _)| {
            let position = key.defined.into();
            Ok(Entry { key: as_meant(text, key.value, key.defined)?, position, value: Self::spelled_in(text, value)? })
        };
        let kind = match parsed.value {
            Parsed::Null if matches!(spelling, "~" | "null" | "Null" | "NULL") => Kind::Null,
            Parsed::Null => Kind::Empty,
            // A tag, as in `!!int "5"`, makes a literal of a quoted scalar.
            Parsed::Literal => Kind::Literal(spelling.trim_matches(['"', '\'']).to_owned()),
            Parsed::Text(value) => Kind::Text(as_meant(text, value, parsed.defined)?),
            Parsed::List(items) => {
                Kind::List(items.into_iter().map(|item| Self::spelled_in(text, item)).collect::<Result<_, _>>()?)
            }
            Parsed::Map(entries) => Kind::Map(entries.into_iter().map(entry).collect::<Result<_, _>>()?),
        };
        Ok(Self { position: parsed.defined.into(), kind })
    }

    pub(super) fn find(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, step| Some(node.child(step)?.1))
    }

    pub(super) fn position_of(&self, path: &[&str]) -> Position {
        let mut reached = (self.position, self);
        for step in path {
            let Some(child) = reached.1.child(step) else { break };
            reached = child;
        }
        reached.0
    }

    fn child(&self, step: &str) -> Option<(Position, &Self)> {
        match &self.kind {
            Kind::List(items) => items.get(step.parse::<usize>().ok()?).map(|item| (item.position, item)),
            Kind::Map(entries) => entries.iter().find(|entry| entry.key == step).map(|at| (at.position, &at.value)),
            _ => None,
        }
    }

    /// Flow-style YAML with blank lines put in, so that each part is on the line where it was written.
    pub(super) fn to_text(&self) -> String {
        let mut writer = LineKeeper { text: String::new(), line: 1 };
        writer.node(self);
        writer.text
    }
}

fn spelling(text: &str, location: Location) -> &str {
    let span = location.span();
    let range = span.byte_offset().zip(span.byte_len()).map(|(start, len)| start as usize..(start + len) as usize);
    range.and_then(|range| text.get(range)).unwrap_or_default()
}

/// Quoted text is taken as it is. Unquoted text must show no sign of a word processor.
fn as_meant(text: &str, value: String, location: Location) -> Result<String, Fault> {
    match pasting_fault(&value).filter(|_| spelling(text, location) == value) {
        Some(fault) => Err(fault.or_at(location.into())),
        None => Ok(value),
    }
}

struct LineKeeper {
    text: String,
    line: u64,
}

impl LineKeeper {
    fn node(&mut self, node: &Node) {
        self.advance_to(node.position);
        match &node.kind {
            Kind::Empty => {}
            Kind::Null => self.text.push_str("null"),
            Kind::Literal(spelling) => self.text.push_str(spelling),
            Kind::Text(text) => self.string(text),
            Kind::List(items) => {
                self.text.push('[');
                for item in items {
                    self.node(item);
                    self.text.push_str(", ");
                }
                self.text.push(']');
            }
            Kind::Map(entries) => {
                self.text.push('{');
                for entry in entries {
                    self.advance_to(entry.position);
                    self.string(&entry.key);
                    self.text.push_str(": ");
                    self.node(&entry.value);
                    self.text.push_str(", ");
                }
                self.text.push('}');
            }
        }
    }

    fn string(&mut self, text: &str) {
        self.text.push_str(&serde_json::Value::from(text).to_string());
    }

    fn advance_to(&mut self, position: Position) {
        while self.line < position.line {
            self.text.push('\n');
            self.line += 1;
        }
    }
}

impl From<Location> for Position {
    fn from(location: Location) -> Self {
        Self { line: location.line(), column: location.column() }
    }
}

/// What the parser reports. It rounds long numbers, so a literal's value is left to be read from its spelling.
enum Parsed {
    Null,
    Literal,
    Text(String),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParsedVisitor)
    }
}

struct ParsedVisitor;

macro_rules! visit_literals {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, _: $type) -> Result<Parsed, E> {
            Ok(Parsed::Literal)
        }
    )*};
}

impl<'de> Visitor<'de> for ParsedVisitor {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    visit_literals!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Parsed::Map)
    }
}
