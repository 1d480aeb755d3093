//! A call's arguments, laid out so that their text cannot pass for the layout.
//!
//! Every key and string is quoted and escaped, and the mark of untrusted content stands in a margin of its own.

use sluicegate_api::{OutlineRow, Span, ValueKind};
use sluicegate_client::terminal_safe;

pub fn lay_out(rows: &[OutlineRow]) -> String {
    let mut text = String::new();
    let mut line = |depth, is_untrusted, line: &str| {
        text.extend([if is_untrusted { "! " } else { "  " }, &"  ".repeat(depth), line, "\n"]);
    };
    // For each object or array around the row: its closing bracket, and whether it is untrusted.
    let mut open: Vec<(char, bool)> = Vec::new();
    for (index, OutlineRow { depth, key, kind, untrusted, spans }) in rows.iter().enumerate() {
        let next_depth = rows.get(index + 1).map_or(0, |next| next.depth);
        let is_untrusted = *untrusted || open.last().is_some_and(|(_, is_untrusted)| *is_untrusted);
        let name = key.as_ref().map(|key| format!("{}: ", quoted(key))).unwrap_or_default();
        if let ValueKind::Object | ValueKind::Array = kind {
            let [opening, closing] = if *kind == ValueKind::Object { ['{', '}'] } else { ['[', ']'] };
            if next_depth > *depth {
                line(*depth, is_untrusted, &format!("{name}{opening}"));
                open.push((closing, is_untrusted));
            } else {
                line(*depth, is_untrusted, &format!("{name}{opening}{closing}"));
            }
        }
        for (index, (piece, is_marked)) in spans.iter().flat_map(lines).enumerate() {
            let piece = if *kind == ValueKind::String { quoted(piece) } else { terminal_safe(piece) };
            let (depth, lead) = if index == 0 { (*depth, name.as_str()) } else { (depth + 1, "+ ") };
            line(depth, is_untrusted || is_marked, &format!("{lead}{piece}"));
        }
        while open.len() > next_depth
            && let Some((closing, is_untrusted)) = open.pop()
        {
            line(open.len(), is_untrusted, &closing.to_string());
        }
    }
    text
}

/// An empty text is one line.
fn lines(Span { text, untrusted }: &Span) -> impl Iterator<Item = (&str, bool)> {
    text.split_inclusive('\n').chain(text.is_empty().then_some("")).map(|line| (line, *untrusted))
}

pub fn quoted(text: &str) -> String {
    format!("\"{}\"", terminal_safe(&text.replace('\\', r"\\").replace('"', "\\\"")))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use sluicegate_api::{UntrustedPart, outline};

    fn lay_out(arguments: &Value, parts: &[UntrustedPart]) -> String {
        super::lay_out(&outline(arguments, parts))
    }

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
