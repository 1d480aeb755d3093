//! `sluicegate audit export`.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use serde_json::Value;
use sluicegate_client::{Client, Error, query, terminal_safe};

use super::parse_since;
use crate::commands::connect::Connection;
use crate::commands::output::json_line;
use crate::commands::progress::Progress;

const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// Keep printing events as they are committed, through outages too
    #[arg(long, short)]
    follow: bool,
    /// Start where the last export with this file stopped, and keep the place in it
    #[arg(long, value_name = "FILE")]
    cursor_file: Option<PathBuf>,
    /// Only this session's events
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// Only events of this type, such as check
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only this decision: allow or deny
    #[arg(long)]
    decision: Option<String>,
    /// Only events with a violation of this type
    #[arg(long, value_name = "TYPE")]
    violation: Option<String>,
    /// Only events of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only events since then: 2027-01-31T09:00:00Z, 2027-01-31 (UTC), or a time ago such as 24h or 7d
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<String>,
    /// Changes nothing: the output is always JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let client = args.connection.auditor()?;
    let mut cursor = args.cursor_file.as_deref().map(read_cursor).transpose()?.unwrap_or_default();
    let mut progress = Progress::new("events exported");
    let mut page = client.get(&args.path(&cursor)).await?;
    loop {
        let Page { events, has_next, resume } =
            Page::read(page).context("the reply is not a page of the audit trail")?;
        match print(&events) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            printed => printed.context("cannot write the events")?,
        }
        // After the events, so that a crash between the two repeats some rather than skips them.
        if let Some(path) = args.cursor_file.as_deref().filter(|_| resume != cursor) {
            write_cursor(path, &resume).with_context(|| format!("cannot write {}", path.display()))?;
        }
        cursor = resume;

        if has_next {
            if !io::stdout().is_terminal() {
                progress.advance(events.len() as u64, None);
            }
        } else if args.follow {
            progress = Progress::new("events exported");
            tokio::time::sleep(POLL).await;
        } else {
            break;
        }
        let path = args.path(&cursor);
        page = if args.follow { get_when_available(&client, &path).await? } else { client.get(&path).await? };
    }
    Ok(ExitCode::SUCCESS)
}

struct Page {
    events: Vec<Value>,
    has_next: bool,
    resume: String,
}

impl Page {
    fn read(mut page: Value) -> Option<Self> {
        let events = std::mem::take(page.get_mut("events")?.as_array_mut()?);
        Some(Self { events, has_next: !page.get("next")?.is_null(), resume: page.get("resume")?.as_str()?.to_owned() })
    }
}

impl Args {
    fn path(&self, after: &str) -> String {
        let Self { session, kind, decision, violation, tool, since, .. } = self;
        let query = query([
            ("limit", Some("1000")),
            ("after", Some(after)),
            ("session_id", session.as_deref()),
            ("type", kind.as_deref()),
            ("decision", decision.as_deref()),
            ("violation", violation.as_deref()),
            ("tool", tool.as_deref()),
            ("since", since.as_deref()),
        ]);
        format!("/audit?{query}")
    }
}

async fn get_when_available(client: &Client, path: &str) -> Result<Value, Error> {
    let mut has_warned = false;
    loop {
        match client.get(path).await {
            Err(error @ (Error::Unreachable { .. } | Error::Problem { status: 500.., .. })) => {
                if !std::mem::replace(&mut has_warned, true) {
                    eprintln!("{}; waiting for it", terminal_safe(&error.to_string()));
                }
                tokio::time::sleep(POLL).await;
            }
            outcome => return outcome,
        }
    }
}

/// A reader that has left is an error here, since the cursor must not pass events that nobody got.
fn print(events: &[Value]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(events.iter().map(json_line).collect::<String>().as_bytes())?;
    output.flush()
}

fn read_cursor(path: &Path) -> anyhow::Result<String> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let cursor = text.trim_start_matches('\u{feff}').trim();
    anyhow::ensure!(cursor.bytes().all(|byte| byte.is_ascii_digit()), "{} is not a cursor file", path.display());
    Ok(cursor.to_owned())
}

/// The file is replaced whole, so it never holds half a cursor.
fn write_cursor(path: &Path, cursor: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    writeln!(file, "{cursor}")?;
    file.persist(path)?;
    Ok(())
}
