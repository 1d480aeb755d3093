//! A call's arguments, laid out so that their text cannot pass for the layout.
//!
//! Every key and string is quoted and escaped, and the mark of untrusted content stands in a margin of its own.

use std::collections::BTreeSet;

use serde_json::Value;
use sluicegate_api::UntrustedPart;
use sluicegate_client::terminal_safe;

pub fn lay_out(arguments: &Value, parts: &[UntrustedPart]) -> String {
    let parts = parts.iter().map(|part| anchored(arguments, part)).collect();
    let mut layout = Layout { parts, text: String::new() };
    layout.value("", arguments, "", Margin { depth: 0, is_untrusted: false });
    layout.text
}

/// Masking a secret in a key can leave a pointer that leads nowhere. All that held the key is marked then.
fn anchored(arguments: &Value, part: &UntrustedPart) -> UntrustedPart {
    match (arguments.pointer(&part.pointer), part.pointer.rsplit_once('/')) {
        (None, Some((outer, _))) => {
            anchored(arguments, &UntrustedPart { pointer: outer.into(), start: None, end: None })
        }
        _ => part.clone(),
    }
}

#[derive(Clone, Copy)]
struct Margin {
    depth: usize,
    is_untrusted: bool,
}

struct Layout {
    parts: Vec<UntrustedPart>,
    text: String,
}

impl Layout {
    fn line(&mut self, Margin { depth, is_untrusted }: Margin, text: &str) {
        self.text.extend([if is_untrusted { "! " } else { "  " }, &"  ".repeat(depth), text.trim_end(), "\n"]);
    }

    fn value(&mut self, name: &str, value: &Value, pointer: &str, mut margin: Margin) {
        let mut ranges = Vec::new();
        for part in self.parts.iter().filter(|part| part.pointer == pointer) {
            match part.start.zip(part.end).filter(|_| value.is_string()) {
                Some(range) => ranges.push(range),
                None => margin.is_untrusted = true,
            }
        }
        let inner = Margin { depth: margin.depth + 1, ..margin };
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                self.line(margin, &format!("{name}{{"));
                for (key, value) in entries {
                    let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                    self.value(&format!("{}: ", quoted(key)), value, &pointer, inner);
                }
                self.line(margin, "}");
            }
            Value::Array(items) if !items.is_empty() => {
                self.line(margin, &format!("{name}["));
                for (index, item) in items.iter().enumerate() {
                    self.value("", item, &format!("{pointer}/{index}"), inner);
                }
                self.line(margin, "]");
            }
            Value::String(text) => {
                for (index, (piece, is_marked)) in pieces(text, &ranges).into_iter().enumerate() {
                    let (margin, lead) = if index == 0 { (margin, name) } else { (inner, "+ ") };
                    let is_untrusted = margin.is_untrusted || is_marked;
                    self.line(Margin { is_untrusted, ..margin }, &format!("{lead}{}", quoted(piece)));
                }
            }
            scalar => self.line(margin, &format!("{name}{scalar}")),
        }
    }
}

/// The text cut after each line and at each range's ends, with whether each piece is within a range.
fn pieces<'a>(text: &'a str, ranges: &[(usize, usize)]) -> Vec<(&'a str, bool)> {
    let edges: BTreeSet<usize> = ranges.iter().flat_map(|(start, end)| [*start, *end]).collect();
    let is_marked = |scalar| ranges.iter().any(|(start, end)| (*start..*end).contains(&scalar));
    let (mut pieces, mut first_scalar, mut first_byte) = (Vec::new(), 0, 0);
    for (scalar, (byte, _)) in text.char_indices().enumerate().skip(1) {
        let piece = &text[first_byte..byte];
        if piece.ends_with('\n') || edges.contains(&scalar) {
            pieces.push((piece, is_marked(first_scalar)));
            (first_scalar, first_byte) = (scalar, byte);
        }
    }
    pieces.push((&text[first_byte..], is_marked(first_scalar)));
    pieces
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", terminal_safe(&text.replace('\\', r"\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn part(pointer: &str, range: Option<(usize, usize)>) -> UntrustedPart {
        UntrustedPart { pointer: pointer.into(), start: range.map(|range| range.0), end: range.map(|range| range.1) }
    }

    #[test]
    fn offsets_count_scalar_values() {
        let text = lay_out(&json!("🙂é bad\nworse end"), &[part("", Some((3, 12)))]);
        assert_eq!(text, "  \"🙂é \"\n!   + \"bad\\n\"\n!   + \"worse\"\n    + \" end\"\n");
    }

    #[test]
    fn a_written_escape_differs_from_the_character() {
        assert_eq!(
            lay_out(&json!(["\\u{202e}\"", "\u{202e}"]), &[]),
            "  [\n    \"\\\\u{202e}\\\"\"\n    \"\\u{202e}\"\n  ]\n"
        );
    }

    #[test]
    fn a_pointer_that_leads_nowhere_marks_what_holds_it() {
        let text = lay_out(&json!({"a/b": {"x": 1}, "c": {}}), &[part("/a~1b/masked/0", Some((0, 1)))]);
        assert_eq!(text, "  {\n!   \"a/b\": {\n!     \"x\": 1\n!   }\n    \"c\": {}\n  }\n");
    }
}
