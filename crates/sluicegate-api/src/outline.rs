//! A call's arguments, laid out for a person. The console and the terminal both draw from this.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{UntrustedPart, is_default, json};

/// One value of the arguments. The rows of an object's or array's members follow its own, one level deeper.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct OutlineRow {
    pub depth: usize,
    /// For a member of an object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(rename = "type")]
    pub kind: ValueKind,
    /// The whole value came from untrusted content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untrusted: bool,
    /// A string's text or a literal's exact spelling, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spans: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueKind {
    Object,
    Array,
    String,
    /// A number, `true`, `false` or `null`.
    Literal,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub untrusted: bool,
}

pub fn outline(arguments: &Value, parts: &[UntrustedPart]) -> Vec<OutlineRow> {
    let mut marks = Marks::default();
    for part in parts {
        marks.add(arguments, part);
    }
    let mut rows = Vec::new();
    add_rows(&mut rows, 0, None, arguments, Some(&marks));
    rows
}

/// The untrusted parts, as a tree of the arguments' shape.
#[derive(Default)]
struct Marks {
    is_whole: bool,
    ranges: Vec<(usize, usize)>,
    inner: HashMap<String, Marks>,
}

impl Marks {
    /// Masking a secret in a key can leave a pointer that leads nowhere. All that held the key is marked then.
    fn add(&mut self, mut value: &Value, part: &UntrustedPart) {
        let (mut marks, mut range) = (self, part.start.zip(part.end));
        for segment in part.pointer.split('/').skip(1) {
            let Some(inner) = value.pointer(&format!("/{segment}")) else {
                range = None;
                break;
            };
            (value, marks) = (inner, marks.inner.entry(segment.replace("~1", "/").replace("~0", "~")).or_default());
        }
        match range.filter(|_| value.is_string()) {
            Some(range) => marks.ranges.push(range),
            None => marks.is_whole = true,
        }
    }
}

fn add_rows(rows: &mut Vec<OutlineRow>, depth: usize, key: Option<&String>, value: &Value, marks: Option<&Marks>) {
    let (kind, spans) = match value {
        Value::Object(_) => (ValueKind::Object, Vec::new()),
        Value::Array(_) => (ValueKind::Array, Vec::new()),
        Value::String(text) => (ValueKind::String, spans(text, marks.map_or(&[], |marks| &marks.ranges))),
        literal => (ValueKind::Literal, spans(&literal.to_string(), &[])),
    };
    let untrusted = marks.is_some_and(|marks| marks.is_whole);
    rows.push(OutlineRow { depth, key: key.cloned(), kind, untrusted, spans });
    let under = |name: &str| marks?.inner.get(name);
    for (key, inner) in value.as_object().into_iter().flatten() {
        add_rows(rows, depth + 1, Some(key), inner, under(key));
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        add_rows(rows, depth + 1, None, item, under(&index.to_string()));
    }
}

/// The ranges are in order, and count Unicode scalar values. Only an empty text has an empty span.
fn spans(mut rest: &str, ranges: &[(usize, usize)]) -> Vec<Span> {
    let (mut spans, mut done) = (Vec::with_capacity(1), 0);
    for (end, untrusted) in ranges.iter().flat_map(|&(start, end)| [(start, false), (end, true)]) {
        let text;
        (text, rest) = split_after(rest, end.saturating_sub(done));
        done = done.max(end);
        spans.extend((!text.is_empty()).then(|| Span { text: text.into(), untrusted }));
    }
    if !rest.is_empty() || spans.is_empty() {
        spans.push(Span { text: rest.into(), untrusted: false });
    }
    spans
}

fn split_after(text: &str, characters: usize) -> (&str, &str) {
    text.split_at(text.char_indices().nth(characters).map_or(text.len(), |(byte, _)| byte))
}

/// The start of each value, outermost first, so that a long one hides none that follows it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub values: Vec<PreviewValue>,
    /// How many more values there are.
    pub omitted: usize,
    /// There are several values, and they would not fit on one screen.
    pub is_long: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PreviewValue {
    /// Such as `message.to[0]`.
    pub path: String,
    pub text: String,
    /// If the text was cut, how many characters the whole has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub length: Option<usize>,
}

const MAX_VALUES: usize = 24;
/// A longer array is one value, so that its items do not crowd out the rest.
const MAX_LISTED_ITEMS: usize = 4;
const LINE: usize = 80;
const SCREEN: usize = 30 * LINE;

pub fn preview(arguments: &Value) -> Preview {
    let (mut values, mut omitted) = (Vec::new(), 0);
    let mut waiting = VecDeque::from([(String::new(), arguments)]);
    while values.len() < MAX_VALUES
        && let Some((path, value)) = waiting.pop_front()
    {
        let path = split_after(&path, LINE).0;
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                let dot = if path.is_empty() { "" } else { "." };
                let named = |key| format!("{path}{dot}{}", split_after(key, LINE).0);
                waiting.extend(entries.iter().take(MAX_VALUES).map(|(key, inner)| (named(key), inner)));
                omitted += entries.len().saturating_sub(MAX_VALUES);
            }
            Value::Array(items) if (1..=MAX_LISTED_ITEMS).contains(&items.len()) => {
                waiting.extend(items.iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item)));
            }
            _ => {
                let whole = json::text(value);
                let (text, rest) = split_after(&whole, LINE);
                let length = (!rest.is_empty()).then(|| whole.chars().count());
                values.push(PreviewValue { path: path.into(), text: text.into(), length });
            }
        }
    }
    let mut room = 0;
    let overflows = json::any_text(arguments, &mut |text| {
        room += text.len() + LINE * text.lines().count();
        room > SCREEN
    });
    Preview { is_long: overflows && values.len() > 1, values, omitted: omitted + waiting.len() }
}
