//! A policy's block patterns, which match what a reader sees as well as what is written.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::{merge_ranges, pattern};

/// A character that is not ASCII, or one that has marks on it.
static UNUSUAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[^\x00-\x7f][\p{M}\x{ff9e}\x{ff9f}]{0,8}|[\x00-\x7f]\p{M}{1,8}|[\x00-\x08\x0e-\x1f\x7f]")
});

/// Greek and Cyrillic letters, each followed by the Latin one that it is drawn like.
const LOOKALIKES: &str =
    "ΑAΒBΕEΖZΗHΙIΚKΜMΝNΟOΡPΤTΥYΧXοoνvАAВBЕEЅSІIЈJКKМMНHОOРPСCТTУYҮYХXԚQԜWаaеeѕsіiјjоoрpсcуyхxһhԁdԛqԝw";

/// The stretches of a text that a reading changes: as they are written, and as they are read.
type Changes = Vec<(Range<usize>, Range<usize>)>;

/// A way to read a text other than as it is written.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// Without invisible characters, and with full-width and styled ones, dashes and spaces in their plain forms.
    Plain,
    /// That, without accents, and with every character that passes for a Latin one taken for it.
    Latin,
}

impl Reading {
    fn read(self, unusual: &str, read: &mut String) {
        static INVISIBLE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}]"));
        static DASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\p{Dash}\x{2043}\x{02d7}\x{2500}]"));
        let is = |class: &Regex, c: char| class.is_match(c.encode_utf8(&mut [0; 4]));
        let plain = |c: char| match c {
            _ if crate::is_unspaced(c) || c.is_ascii_graphic() || c.is_ascii_whitespace() => Some(c),
            _ if c.is_whitespace() => Some(' '),
            _ if is(&INVISIBLE, c) => None,
            _ if is(&DASH, c) => Some('-'),
            _ => Some(c),
        };
        match self {
            Self::Plain => read.extend(unusual.nfkc().filter_map(plain)),
            Self::Latin => read.extend(unusual.nfkd().filter_map(latin).filter_map(plain)),
        }
    }

    fn of(self, text: &str) -> (String, Changes) {
        let (mut read, mut changes, mut copied) = (String::new(), Vec::new(), 0);
        for unusual in UNUSUAL.find_iter(text) {
            read.push_str(&text[copied..unusual.start()]);
            copied = unusual.end();
            let start = read.len();
            self.read(unusual.as_str(), &mut read);
            if read[start..] != *unusual.as_str() {
                changes.push((unusual.range(), start..read.len()));
            }
        }
        (read + &text[copied..], changes)
    }
}

fn latin(c: char) -> Option<char> {
    match c {
        _ if unicode_normalization::char::is_combining_mark(c) => None,
        // Tag characters are an invisible copy of ASCII.
        '\u{e0020}'..='\u{e007e}' => char::from_u32(u32::from(c) - 0xe0000),
        'Α'..='ԝ' => LOOKALIKES.split_once(c).map_or(Some(c), |(_, after)| after.chars().next()),
        _ => Some(c),
    }
}

/// The other readings of `text`. ASCII that can be seen has none.
fn readings(text: &str) -> impl Iterator<Item = (String, Changes)> {
    let readings = UNUSUAL.is_match(text).then_some([Reading::Plain, Reading::Latin]);
    readings.into_iter().flatten().map(|reading| reading.of(text)).filter(|(_, changes)| !changes.is_empty())
}

/// The text with every character that passes for a Latin one taken for it, and none that is invisible.
pub fn as_read(text: &str) -> String {
    Reading::Latin.of(text).0
}

/// Whether `test` holds for `text` as it is written, or as a reader could take it.
pub fn holds_as_read(text: &str, mut test: impl FnMut(&str) -> bool) -> bool {
    test(text) || readings(text).any(|(read, _)| test(&read))
}

/// Where any of the patterns matches, as the text is written or read. Sorted, with overlapping matches made one.
pub fn find_as_read<'a>(patterns: impl Iterator<Item = &'a Regex> + Clone, text: &str) -> Vec<Range<usize>> {
    if patterns.clone().next().is_none() {
        return Vec::new();
    }
    let matches = |text: &str| -> Vec<_> {
        patterns.clone().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range()).collect()
    };
    let mut found = matches(text);
    for (read, changes) in readings(text) {
        // The written bytes of the character that is read at `at`.
        let written = |at: usize| {
            let begun = changes.partition_point(|(_, read)| read.start <= at);
            match begun.checked_sub(1).and_then(|last| changes.get(last)) {
                Some((written, read)) if at < read.end => written.clone(),
                Some((written, read)) => written.end + at - read.end..written.end + at - read.end + 1,
                None => at..at + 1,
            }
        };
        let filled = matches(&read).into_iter().filter(|range| !range.is_empty());
        found.extend(filled.map(|range| written(range.start).start..written(range.end - 1).end));
    }
    merge_ranges(found)
}
