//! What the verbs share in printing their results.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::Value;
use sluicegate_client::{terminal_safe, terminal_safe_json};

/// Writes to standard output. A reader that leaves early, as `head` does, is no error.
pub fn print(text: impl Display) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(terminal_safe_json(&serde_json::to_string_pretty(value)?) + "\n")
}

/// One line of JSON Lines.
pub fn json_line(value: &Value) -> String {
    terminal_safe_json(&value.to_string()).into_owned() + "\n"
}

pub fn print_error(error: &impl Display) {
    eprintln!("error: {}", terminal_safe(&error.to_string()));
}

/// 0, or 1 for a check that ran and failed.
pub fn exit_code(passed: bool) -> ExitCode {
    ExitCode::from(u8::from(!passed))
}

/// 1 if the service has no such thing, or it can no longer be changed. Any other error stays one.
pub fn refusal_as_failure(outcome: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    let status = |error: &anyhow::Error| error.downcast_ref::<sluicegate_client::Error>()?.status();
    match outcome {
        Err(error) if matches!(status(&error), Some(404 | 409)) => {
            print_error(&error);
            Ok(exit_code(false))
        }
        outcome => outcome.map(|()| exit_code(true)),
    }
}

/// Aligned columns, each cell safe for a terminal.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| terminal_safe(&cell)));
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let mut widths = [0; N];
    for row in &rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let line = |row: &[String; N]| {
        let padded: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}

/// `1 call`, `2 calls`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
