//! `sluicegate sessions`: finding a person's sessions, and erasing them.

use std::process::ExitCode;

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};
use sluicegate_client::{Client, Pages, segment, terminal_safe};

use super::connect::Connection;
use super::output::{json_line, print};
use super::progress::Progress;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// List sessions, or those of one principal
    List(Options),
    /// Destroy the keys of the sessions named, or of all of one principal's. This cannot be undone
    Erase {
        #[arg(value_name = "ID", required_unless_present = "tenant", conflicts_with = "tenant")]
        ids: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// The principal's tenant_id
    #[arg(long, value_name = "ID", requires = "user", value_parser = NonEmptyStringValueParser::new())]
    tenant: Option<String>,
    /// The principal's user_id
    #[arg(long, value_name = "ID", requires = "tenant", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// Print JSON, one session to a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(verb: Verb) -> anyhow::Result<ExitCode> {
    let outcome = match verb {
        Verb::List(options) => list(&options).await,
        Verb::Erase { ids, options } => erase(ids, &options).await,
    };
    outcome.map(|()| ExitCode::SUCCESS)
}

impl Options {
    fn sessions<'a>(&'a self, client: &'a Client) -> Pages<'a> {
        client.pages(
            "/sessions",
            "sessions",
            [("tenant_id", self.tenant.as_deref()), ("user_id", self.user.as_deref())],
        )
    }
}

/// Columns have fixed widths, so that each page can be printed as it comes.
async fn list(options: &Options) -> anyhow::Result<()> {
    let row = |cells: [&str; 4]| {
        let [status, active, owner, id] = cells.map(terminal_safe);
        format!("{status:8} {active:25} {owner:12} {id}\n")
    };
    let client = options.connection.auditor()?;
    let (mut pages, mut header) = (options.sessions(&client), Some(["STATUS", "LAST EVENT", "OWNER", "ID"]));
    while let Some(sessions) = pages.next_page().await? {
        if options.json {
            print(sessions.iter().map(json_line).collect::<String>())?;
        } else {
            let fields = ["status", "active_at", "owner", "id"];
            let rows = sessions.iter().map(|session| fields.map(|name| session[name].as_str().unwrap_or_default()));
            print(header.take().into_iter().chain(rows).map(row).collect::<String>())?;
        }
    }
    Ok(())
}

async fn erase(mut ids: Vec<String>, options: &Options) -> anyhow::Result<()> {
    let client = options.connection.approver()?;
    if options.tenant.is_some() {
        let sessions = options.sessions(&client).all().await?;
        ids.extend(sessions.iter().filter_map(|session| session["id"].as_str()).map(str::to_owned));
    }
    if ids.is_empty() {
        eprintln!("No sessions.");
    }
    let mut progress = Progress::new("sessions erased");
    let mut erased = std::collections::HashSet::new();
    for id in &ids {
        // A child goes with its parent.
        if !erased.contains(id) {
            let reply = client.post(&format!("/sessions/{}/erase", segment(id)), &json!({})).await;
            let reply = reply.with_context(|| format!("cannot erase {id}"))?;
            let gone = reply.get("erased").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
            for id in gone.filter(|id| erased.insert((*id).to_owned())) {
                progress.clear();
                if options.json {
                    print(json_line(&json!({"id": id, "status": "erased"})))?;
                } else {
                    print(format_args!("erased {}\n", terminal_safe(id)))?;
                }
            }
        }
        progress.advance(1, Some(ids.len() as u64));
    }
    Ok(())
}
