//! Values as Postgres literals. All the quoting that keeps a value from being read as SQL is here.

use std::fmt::Write as _;

use crate::{
    Error, Result,
    db::{Statement, Value},
    keys::random,
};

/// Appends the statement, with each parameter replaced by its value.
pub(super) fn write_statement(script: &mut String, Statement { text, values }: &Statement) -> Result<()> {
    if values.is_empty() {
        script.push_str(text);
        return Ok(());
    }
    script.reserve(text.len() + values.iter().map(Value::size).sum::<usize>());
    let mut pieces = text.split(['$', '?']);
    script.extend(pieces.next());
    for (turn, piece) in pieces.enumerate() {
        let (number, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        let value = values.get(number.parse().map_or(turn, |number: usize| number.saturating_sub(1)));
        write_value(script, value.ok_or_else(|| Error::Unavailable("a statement lacks a value".into()))?);
        script.push_str(rest);
    }
    Ok(())
}

fn write_value(script: &mut String, value: &Value) {
    match value {
        Value::Int(int) => _ = write!(script, "'{int}'::int8"),
        Value::Text(None) => script.push_str("NULL"),
        Value::Text(Some(text)) => write_text(script, text),
        Value::Bytes(None) => script.push_str("NULL::bytea"),
        Value::Bytes(Some(bytes)) => script.extend([" $b$\\x", &hex(bytes), "$b$::bytea"]),
        Value::List(items) => {
            let mut array = Array::default();
            items.iter().filter(|item| !item.contains('\0')).for_each(|item| array.push_text(Some(item)));
            write_text(script, &array.finish());
        }
    }
}

/// Dollar quotes have no escapes, so no setting changes how they are read. The text must only not hold their tag.
fn write_text(script: &mut String, text: &str) {
    let mut tag = String::from("$t");
    while text.contains(&tag) {
        tag = format!("$t{}", hex(&random::<8>()));
    }
    script.extend([" ", &tag, "$", text, &tag, "$"]);
}

fn hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; 2 * bytes.len()];
    hex::encode_to_slice(bytes, &mut digits).expect("there are two digits for each byte");
    String::from_utf8(digits).expect("hex digits are ASCII")
}

/// An array in Postgres's text form, to be bound as text where an array is expected.
#[derive(Default)]
pub(crate) struct Array(String);

impl Array {
    pub fn push_int(&mut self, int: i64) {
        let _ = write!(self.start_item(), "{int}");
    }

    pub fn push_text(&mut self, text: Option<&str>) {
        let array = self.start_item();
        let Some(mut rest) = text else { return array.push_str("NULL") };
        array.push('"');
        while let Some(index) = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\')) {
            array.extend([&rest[..index], "\\", &rest[index..=index]]);
            rest = &rest[index + 1..];
        }
        array.extend([rest, "\""]);
    }

    pub fn push_bytes(&mut self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.start_item().extend(["\\\\x", &hex(bytes)]),
            None => self.push_text(None),
        }
    }

    fn start_item(&mut self) -> &mut String {
        self.0.push(if self.0.is_empty() { '{' } else { ',' });
        &mut self.0
    }

    pub fn finish(self) -> String {
        if self.0.is_empty() { "{}".into() } else { self.0 + "}" }
    }
}
