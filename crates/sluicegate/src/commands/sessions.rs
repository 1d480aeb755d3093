//! `sluicegate sessions`: finding a person's sessions, and erasing them.

use std::process::ExitCode;

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};
use sluicegate_client::{Client, segment, terminal_safe, terminal_safe_json};

use super::connect::Connection;
use super::output::print;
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

async fn list(options: &Options) -> anyhow::Result<()> {
    let mut is_first = true;
    each_page(&options.connection.auditor()?, options, |sessions| {
        if options.json {
            return print(sessions.iter().map(json_line).collect::<String>());
        }
        let row = |cells: [&str; 4]| {
            let [status, active, owner, id] = cells.map(terminal_safe);
            format!("{status:8} {active:25} {owner:12} {id}\n")
        };
        let header = std::mem::take(&mut is_first).then_some(["STATUS", "LAST EVENT", "OWNER", "ID"]);
        let fields = ["status", "active_at", "owner", "id"];
        let rows = sessions.iter().map(|session| fields.map(|name| session[name].as_str().unwrap_or_default()));
        print(header.into_iter().chain(rows).map(row).collect::<String>())
    })
    .await
}

fn json_line(value: &Value) -> String {
    terminal_safe_json(&value.to_string()).into_owned() + "\n"
}

async fn erase(mut ids: Vec<String>, options: &Options) -> anyhow::Result<()> {
    let client = options.connection.approver()?;
    if options.tenant.is_some() {
        each_page(&client, options, |sessions| {
            ids.extend(sessions.iter().filter_map(|session| session["id"].as_str()).map(str::to_owned));
            Ok(())
        })
        .await?;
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
            let reply = reply.with_context(|| format!("cannot erase {}", terminal_safe(id)))?;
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

async fn each_page(
    client: &Client,
    options: &Options,
    mut visit: impl FnMut(&[Value]) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let principal = options.tenant.as_deref().zip(options.user.as_deref());
    let principal = principal.map(|(tenant, user)| format!("&tenant_id={}&user_id={}", segment(tenant), segment(user)));
    let (principal, mut after) = (principal.unwrap_or_default(), String::new());
    loop {
        let page = client.get(&format!("/sessions?limit=1000&after={after}{principal}")).await?;
        visit(page.get("sessions").and_then(Value::as_array).context("the reply is not a list of sessions")?)?;
        let Some(next) = page.get("next").and_then(Value::as_str) else { return Ok(()) };
        after = segment(next);
    }
}
