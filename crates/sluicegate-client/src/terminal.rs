//! Other people's text, on its way to a terminal.

use std::borrow::Cow;
use std::fmt::Write as _;

/// `text` on one line, with every character that a terminal would obey or hide written as an escape: `\n`, `\r`,
/// `\t`, or `\u{202e}`. Nothing is cut off.
pub fn terminal_safe(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if matches!(character, '\n' | '\r' | '\t') {
            safe.extend(character.escape_default());
        } else if is_unseen(character) {
            let _ = write!(safe, "{}", character.escape_unicode());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// The same JSON, with those characters written as JSON's own escapes.
pub fn terminal_safe_json(json: &str) -> Cow<'_, str> {
    if json.is_ascii() && !json.contains('\x7f') {
        return json.into();
    }
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        // Below U+007F, JSON has escaped all but its own white space.
        if character >= '\x7f' && is_unseen(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(safe, "\\u{unit:04x}");
            }
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

fn is_unseen(character: char) -> bool {
    // Letters and marks that Unicode tells a renderer to ignore, and the blank Braille cell.
    let drawn_as_nothing = matches!(character,
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2800}'
        | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}');
    drawn_as_nothing || !is_printable(character)
}

/// By the standard library's tables: not a control, format, separator, private-use or unassigned character.
fn is_printable(character: char) -> bool {
    if character.is_ascii() {
        return !character.is_ascii_control();
    }
    // A combining accent is left alone only after another character.
    String::from_iter(['a', character]).escape_debug().count() == 2
}

#[cfg(test)]
mod tests {
    use super::{terminal_safe, terminal_safe_json};

    #[test]
    fn json_keeps_its_meaning() {
        let json = "[\n\"é\x7f\u{9b}\u{202e}\u{e0041}\"]";
        assert_eq!(terminal_safe_json(json), "[\n\"é\\u007f\\u009b\\u202e\\udb40\\udc41\"]");
    }

    #[test]
    fn ordinary_text_is_unchanged() {
        let text = "Zoë's \"cafe\u{301}\" C:\\tmp 日本語 हिन्दी שלום 🙂";
        assert_eq!(terminal_safe(text), text);
    }

    #[test]
    fn what_a_terminal_would_obey_or_hide_is_shown() {
        assert_eq!(terminal_safe("a\x1b[2K\r\nb\t\0\x7f"), r"a\u{1b}[2K\r\nb\t\u{0}\u{7f}");
        for hidden in
            "\u{9b}\u{a0}\u{ad}\u{61c}\u{200b}\u{200d}\u{2028}\u{202e}\u{2066}\u{3164}\u{fe0f}\u{feff}\u{e0041}".chars()
        {
            assert_eq!(terminal_safe(&format!("a{hidden}")), format!("a{}", hidden.escape_unicode()));
        }
    }
}
