//! What a JSON text will cost once it is parsed, found without parsing it.

use std::ops::AddAssign;

/// Text is held as it came, parsed, copied for sealing, serialised and encrypted.
const MEMORY_PER_BYTE: usize = 6;
/// `0,` is two bytes on the wire, and with its copy and its array's spare room about this many in memory.
const MEMORY_PER_VALUE: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub bytes: usize,
    /// Values and keys.
    pub values: usize,
    /// At least as many as there are references.
    pub references: usize,
}

impl Size {
    /// Of a text that has not been seen yet, and that may turn out to need more.
    pub fn at_least(bytes: usize) -> Self {
        Self { bytes, ..Self::default() }
    }

    pub fn of(json: &[u8]) -> Self {
        let mut size = Self::at_least(json.len());
        let (mut rest, mut previous) = (json, b' ');
        while let Some((byte, after)) = rest.split_first() {
            rest = after;
            match byte {
                // Each of these comes just before a value or a key, unless it opens something empty.
                b',' | b':' | b'[' | b'{' => size.values += 1,
                b']' | b'}' if matches!(previous, b'[' | b'{') => size.values -= 1,
                b'"' => rest = size.pass_string(rest),
                b' ' | b'\t' | b'\r' | b'\n' => continue,
                _ => {}
            }
            previous = *byte;
        }
        size
    }

    /// Returns what follows the closing quote.
    fn pass_string<'a>(&mut self, mut rest: &'a [u8]) -> &'a [u8] {
        while let Some(at) = memchr::memchr3(b'"', b'\\', b'_', rest) {
            let (before, found) = rest.split_at(at);
            rest = match found {
                [b'\\', _, after @ ..] => {
                    // An escaped letter can spell `var_` too.
                    self.references += usize::from(matches!(found, [_, b'u', b'0', b'0', b'5'..=b'7', ..]));
                    after
                }
                [b'_', after @ ..] => {
                    self.references += usize::from(before.ends_with(b"var"));
                    after
                }
                _ => return found.get(1..).unwrap_or_default(),
            };
        }
        &[]
    }

    /// An estimate of the most that handling it takes, in bytes.
    pub fn memory(self) -> usize {
        self.bytes * MEMORY_PER_BYTE + self.values * MEMORY_PER_VALUE
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.values += other.values;
        self.references += other.references;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_inside_strings_is_not_counted() {
        assert_eq!(Size::of(br#"{"a":[1,2,{"b":null}]}"#).values, 7);
        assert_eq!(Size::of(b"[[], { }, [\"\"]]").values, 4);
        assert_eq!(Size::of(br#"["a,b:[{", "\",,", "\\", 0]"#).values, 4);
        assert_eq!(Size::of(br#"["cut off, \"#).values, 1);
    }

    #[test]
    fn a_reference_is_counted_however_it_is_spelled() {
        let escaped = format!("{}u005f", '\\');
        let json = format!(r#"["[var_01] var_01", "var{escaped}01", "a_b"]"#);
        assert_eq!(Size::of(json.as_bytes()).references, 3);
    }
}
