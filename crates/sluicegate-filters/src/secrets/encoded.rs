//! Recognises Base64 data, such as an attachment or an image, in which any short prefix turns up by chance.

use std::ops::Range;

/// How much data must surround a match, and how far to look for it.
const LEAST_AROUND: usize = 64;
const REACH: usize = 256;
/// The widths at which Base64 is wrapped.
const LINE_WIDTHS: Range<usize> = 60..81;
const LINE_BREAKS: [&str; 4] = ["\r\n", "\n", r"\r\n", r"\n"];

fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(byte)
}

/// Whether `span` is a stretch from the middle of Base64 data, in either alphabet.
pub(super) fn surrounds(text: &str, span: Range<usize>) -> bool {
    let (before, rest) = text.as_bytes().split_at(span.start);
    let (inside, after) = rest.split_at(span.len());
    let ((earlier, run), (right, later)) = (split_last_run(before), split_first_run(after));
    // The `n` of an escaped line break is no data.
    let is_escape = earlier.ends_with(br"\") && !run.is_empty();
    let (earlier, left) = before.split_at(earlier.len() + usize::from(is_escape));
    if !inside.iter().all(is_base64) {
        return false;
    }
    // What starts a run was put there, unless the run is a line among others like it.
    if !left.is_empty() && left.len() + right.len() >= LEAST_AROUND && looks_encoded(&[left, right].concat()) {
        return true;
    }
    let width = left.len() + inside.len() + right.len();
    let above = LINE_BREAKS.iter().find_map(|end| earlier.strip_suffix(end.as_bytes())).map(|it| split_last_run(it).1);
    let below = LINE_BREAKS.iter().find_map(|end| later.strip_prefix(end.as_bytes())).map(|it| split_first_run(it).0);
    let is_alike = |line: &[u8]| (width..=width + 1).contains(&line.len()) && looks_encoded(line);
    LINE_WIDTHS.contains(&width) && above.is_some_and(is_alike) && below.is_some_and(|line| !line.is_empty())
}

fn split_last_run(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.len() - bytes.iter().rev().take(REACH).take_while(|byte| is_base64(byte)).count())
}

fn split_first_run(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes.split_at(bytes.iter().take(REACH).take_while(|byte| is_base64(byte)).count())
}

/// Paths, slugs and hex are in the same alphabet, but are nearly all lower case and digits.
fn looks_encoded(run: &[u8]) -> bool {
    4 * run.iter().filter(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()).count() <= 3 * run.len()
}
