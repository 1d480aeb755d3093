//! `sluicegate audit verify`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use sluicegate_api::ids::SessionId;
use sluicegate_client::{query, terminal_safe};

use crate::commands::connect::Connection;
use crate::commands::output::{counted, exit_code, print, print_json};
use crate::commands::progress::Progress;

/// The last page counts every session's events.
const PAGE_TIMEOUT: Duration = Duration::from_secs(630);

#[derive(clap::Args)]
pub struct Args {
    /// Check one session. That cannot show that its last events were removed
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

/// One page's findings, or all pages'.
#[derive(Default, Deserialize, Serialize)]
struct Findings {
    sessions: u64,
    events: u64,
    committed: u64,
    unaccounted: Option<i64>,
    flaws: Vec<Flaw>,
    #[serde(skip_serializing)]
    next: Option<String>,
    #[serde(skip_deserializing)]
    sound: bool,
}

#[derive(Deserialize, Serialize)]
struct Flaw {
    session_id: String,
    seq: i64,
    #[serde(rename = "type")]
    kind: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let findings = gather(&args).await?;
    if args.json {
        print_json(&findings)?;
    } else {
        print(describe(&findings).join("\n") + "\n")?;
    }
    Ok(exit_code(findings.sound))
}

async fn gather(args: &Args) -> anyhow::Result<Findings> {
    let client = args.connection.auditor()?.with_timeout(PAGE_TIMEOUT);
    let session = args.session.as_ref().map(SessionId::as_str);
    let mut progress = Progress::new("events checked");
    let mut all = Findings::default();
    loop {
        let query = query([("session_id", session), ("after", all.next.as_deref())]);
        let page = client.get(&format!("/audit/verify?{query}")).await?;
        let mut page: Findings = serde_json::from_value(page).context("the reply is not a verification")?;
        progress.advance(page.events, Some(page.committed));
        all.flaws.append(&mut page.flaws);
        all = Findings { sessions: all.sessions + page.sessions, events: progress.done(), flaws: all.flaws, ..page };
        if all.next.is_none() {
            all.sound = all.flaws.is_empty() && (args.session.is_some() || all.unaccounted == Some(0));
            return Ok(all);
        }
    }
}

fn describe(findings: &Findings) -> Vec<String> {
    let mut lines = Vec::new();
    for Flaw { session_id, seq, kind } in &findings.flaws {
        let what = match kind.as_str() {
            "edited" => "is not what was written",
            "removed" => "follows one or more that were removed",
            "reordered" => "was moved before the one that it follows",
            other => &terminal_safe(other),
        };
        lines.push(format!("session {}: event {seq} {what}", terminal_safe(session_id)));
    }
    let events = |count: u64| counted(count as usize, "event");
    let unaccounted = findings.unaccounted.unwrap_or(0);
    let difference = events(unaccounted.unsigned_abs());
    match unaccounted {
        0 => {}
        1.. => lines.push(format!("{difference} removed from the end of a session, or with a whole session")),
        _ => lines.push(format!("{difference} more than the store counts as committed")),
    }
    lines.push(format!(
        "The audit trail {}: checked {} in {}, of {} ever committed.",
        if findings.sound { "is sound" } else { "has been tampered with" },
        events(findings.events),
        counted(findings.sessions as usize, "session"),
        findings.committed,
    ));
    lines
}
