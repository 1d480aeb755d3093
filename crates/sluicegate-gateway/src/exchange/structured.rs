//! Takes an answer that is JSON through the output filter, which reads prose.
//!
//! The filter gets each key and value as a paragraph of its own, with its escapes undone. What comes back is put into
//! the JSON again, so an expanded reference cannot break it, and an escape cannot hide a link or a secret.

use std::collections::VecDeque;

use crate::raw;

const WITHHELD: &str = "the output filter withheld the structured answer";

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Start,
    Between,
    InString,
    InLiteral,
    /// What follows is not JSON, and is filtered as it is.
    Prose,
}

/// A text whose paragraph has not all come back yet.
struct Paragraph {
    /// The punctuation before it.
    lead: String,
    state: State,
}

pub(super) struct Structured {
    state: State,
    /// Ends each paragraph. Neither the model nor any content can guess it.
    separator: String,
    punctuation: String,
    /// An escape that is not yet whole.
    escape: String,
    paragraphs: VecDeque<Paragraph>,
    /// Filtered text that may be the start of a separator, or of a number.
    held: String,
}

fn is_in_literal(letter: char) -> bool {
    letter.is_ascii_digit() || "+-.eEtrufalsn".contains(letter)
}

impl Structured {
    /// Unless `is_json`, it changes nothing.
    pub fn new(is_json: bool) -> Self {
        let word: String = (0..20).map(|_| rand::random_range('g'..='z')).collect();
        let mut form = Self {
            state: State::Start,
            separator: format!("\n\n{word}\n\n"),
            punctuation: String::new(),
            escape: String::new(),
            paragraphs: VecDeque::new(),
            held: String::new(),
        };
        if !is_json {
            form.begin(State::Prose);
        }
        form
    }

    fn begin(&mut self, state: State) {
        self.paragraphs.push_back(Paragraph { lead: std::mem::take(&mut self.punctuation), state });
        self.state = state;
    }

    /// The text for the filter, from the next piece of the answer.
    pub fn split(&mut self, piece: &str) -> String {
        let mut text = String::with_capacity(piece.len());
        for letter in piece.chars() {
            if self.state == State::InLiteral && !is_in_literal(letter) {
                text.push_str(&self.separator);
                self.state = State::Between;
            }
            match (self.state, letter) {
                (State::Prose | State::InLiteral, _) => text.push(letter),
                (State::InString, _) => self.read_string(letter, &mut text),
                (_, ' ' | '\n' | '\r' | '\t') => self.punctuation.push(letter),
                (State::Start, '{' | '[') | (State::Between, '{' | '}' | '[' | ']' | ':' | ',') => {
                    self.punctuation.push(letter);
                    self.state = State::Between;
                }
                (State::Between, '"') => {
                    self.punctuation.push(letter);
                    self.begin(State::InString);
                }
                (state, _) => {
                    self.begin(if state == State::Between && is_in_literal(letter) {
                        State::InLiteral
                    } else {
                        State::Prose
                    });
                    text.push(letter);
                }
            }
        }
        text
    }

    fn read_string(&mut self, letter: char, text: &mut String) {
        let is_high_surrogate =
            |escape: &str| matches!(escape.to_ascii_lowercase().get(..4), Some("\\ud8" | "\\ud9" | "\\uda" | "\\udb"));
        // The first half of a pair that has no second.
        if (self.escape.len() == 6 && letter != '\\') || (self.escape.len() == 7 && letter != 'u') {
            text.push(char::REPLACEMENT_CHARACTER);
            self.escape.drain(..6);
        }
        match (self.escape.is_empty(), letter) {
            (true, '"') => {
                text.push_str(&self.separator);
                self.punctuation.push(letter);
                self.state = State::Between;
            }
            (true, '\\') => self.escape.push(letter),
            (true, _) => text.push(letter),
            (false, _) => {
                self.escape.push(if letter.is_ascii() { letter } else { '?' });
                let length = if !self.escape.starts_with("\\u") {
                    2
                } else if is_high_surrogate(&self.escape) {
                    12
                } else {
                    6
                };
                if self.escape.len() == length {
                    let quoted = format!("\"{}\"", std::mem::take(&mut self.escape));
                    text.push_str(&raw::text(&quoted).unwrap_or("\u{fffd}".into()));
                }
            }
        }
    }

    /// The last of the text for the filter. An answer that was cut off stays so.
    pub fn end(&mut self) -> String {
        if matches!(self.state, State::InString | State::InLiteral) { self.separator.clone() } else { String::new() }
    }

    /// The next piece of the answer, from text that the filter has released.
    pub fn join(&mut self, filtered: &str) -> String {
        self.held.push_str(filtered);
        let (mut answer, mut rest) = (String::new(), self.held.as_str());
        while let Some(Paragraph { lead, state }) = self.paragraphs.front_mut() {
            answer.push_str(&std::mem::take(lead));
            if *state == State::Prose {
                answer.push_str(&std::mem::take(&mut rest).replace(&self.separator, ""));
                break;
            }
            let end = rest.find(&self.separator);
            let might_end = |at: &usize| rest.get(*at..).is_some_and(|tail| self.separator.starts_with(tail));
            let sure = (rest.len().saturating_sub(self.separator.len())..).find(might_end).unwrap_or(0);
            let (text, after) = rest.split_at(end.unwrap_or(if *state == State::InLiteral { 0 } else { sure }));
            let quoted = raw::quote(text);
            answer.push_str(match state {
                State::InLiteral if text.chars().all(is_in_literal) => text,
                // A number that was masked becomes a string.
                State::InLiteral => &quoted,
                _ => quoted.get(1..quoted.len() - 1).unwrap_or_default(),
            });
            rest = after;
            let Some(after) = rest.strip_prefix(&self.separator) else { break };
            rest = after;
            self.paragraphs.pop_front();
        }
        self.held = rest.to_owned();
        answer
    }

    /// The end of the answer. It fails if the filter removed more than lay within one value.
    pub fn finish(&mut self, filtered: &str) -> Result<String, &'static str> {
        let answer = self.join(filtered);
        let is_whole = self.held.is_empty() && self.paragraphs.iter().all(|paragraph| paragraph.state == State::Prose);
        if is_whole { Ok(answer + &self.punctuation) } else { Err(WITHHELD) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer, cut into pieces of `size` letters, through a filter that releases one letter at a time.
    fn filtered(answer: &str, size: usize, filter: impl Fn(&str) -> String) -> Result<String, &'static str> {
        let (mut form, letters) = (Structured::new(true), answer.chars().collect::<Vec<_>>());
        let text = letters.chunks(size).map(|piece| form.split(&piece.iter().collect::<String>())).collect::<String>()
            + &form.end();
        let shown: String = filter(&text).chars().map(|letter| form.join(&letter.to_string())).collect();
        Ok(shown + &form.finish("")?)
    }

    #[test]
    fn what_the_filter_leaves_alone_comes_back_as_it_was() {
        for answer in
            [r#" {"a": [1.5e3, true, null, "x\n\n\"é"], "": {}} "#, r#"{"cut": "of"#, "Sorry, \"no\".", "[1] and more"]
        {
            for size in [1, 3, 100] {
                assert_eq!(filtered(answer, size, str::to_owned).as_deref(), Ok(answer));
            }
        }
    }

    #[test]
    fn the_filter_sees_through_escapes_and_cannot_break_the_json() {
        let answer = r#"{"a": "~u005bREF~u005d ~ud83d~ude00 ~ud83d", "n": 4111}"#.replace('~', "\\");
        let filter = |text: &str| text.replace("[REF]", "\", \"admin\": \"1").replace("4111", "[masked]");
        let expected = r#"{"a": "\", \"admin\": \"1 😀 ���", "n": "[masked]"}"#.replace("���", "\u{fffd}");
        assert_eq!(filtered(&answer, 1, filter), Ok(expected));
    }

    #[test]
    fn an_answer_that_is_withheld_is_not_passed_off_as_a_value() {
        assert_eq!(filtered(r#"{"a": "b"}"#, 1, |_| "It was withheld.".into()), Err(WITHHELD));
    }
}
