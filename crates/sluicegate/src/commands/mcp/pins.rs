//! `sluicegate mcp pins` and `sluicegate mcp accept`.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use serde_json::Value;
use similar::TextDiff;
use sluicegate_api::{AcceptPinsRequest, PinChange};
use sluicegate_client::terminal_safe;
use sluicegate_mcp::ServerName;

use crate::commands::connect::Connection;
use crate::commands::output::{print, print_json};

/// Ids are keyed digests, so no server can make two that start alike.
const SHORT_ID: usize = 12;

#[derive(clap::Args)]
pub struct ReviewArgs {
    #[command(flatten)]
    connection: Connection,
    /// Show only this server's
    #[arg(long, value_name = "NAME")]
    server: Option<ServerName>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct AcceptArgs {
    #[command(flatten)]
    connection: Connection,
    /// As `sluicegate mcp pins` shows them
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

fn short_id(change: &PinChange) -> String {
    change.id.to_string().chars().take(SHORT_ID).collect()
}

fn title(change: &PinChange) -> String {
    terminal_safe(&format!("{} of server {} (credential {})", change.name, change.server, change.credential))
}

pub async fn review(args: ReviewArgs) -> anyhow::Result<()> {
    let changes = args.connection.approver()?.pin_changes(args.server.as_ref().map(ServerName::name)).await?;
    if args.json {
        print_json(&changes)?;
    } else if changes.is_empty() {
        print("Nothing is withheld.\n")?;
    } else {
        for change in &changes {
            let state = if change.pinned.is_some() { "changed" } else { "new" };
            print(format!("{}  {state}: {}\n{}\n", short_id(change), title(change), difference(change)))?;
        }
        let ids: Vec<_> = changes.iter().map(short_id).collect();
        print("The model will take this text as trusted. To accept it:\n")?;
        print(format!("  sluicegate mcp accept {}\n", ids.join(" ")))?;
    }
    Ok(())
}

pub async fn accept(args: AcceptArgs) -> anyhow::Result<()> {
    let client = args.connection.approver()?;
    let changes = client.pin_changes(None).await?;
    let mut chosen = BTreeMap::<_, Vec<_>>::new();
    for id in &args.ids {
        ensure!(id.len() >= SHORT_ID, "an id has at least {SHORT_ID} digits");
        let Some(change) = changes.iter().find(|change| change.id.to_string().starts_with(id)) else {
            bail!("{id} is not waiting; see `sluicegate mcp pins` for what is");
        };
        chosen.entry((&change.credential, &change.server)).or_default().push(change);
    }
    for ((credential, server), changes) in chosen {
        let ids = changes.iter().map(|change| change.id).collect();
        client.accept_pins(&AcceptPinsRequest { credential: credential.clone(), server: server.clone(), ids }).await?;
        changes.iter().try_for_each(|change| print(format!("Accepted {}\n", title(change))))?;
    }
    Ok(())
}

/// The whole definition, with its changed lines marked.
fn difference(change: &PinChange) -> String {
    let lines = |definition: &Value| format!("{definition:#}\n");
    let (pinned, offered) = (change.pinned.as_ref().map(lines).unwrap_or_default(), lines(&change.offered));
    TextDiff::from_lines(&pinned, &offered)
        .iter_all_changes()
        .map(|line| format!("{} {}\n", line.tag(), terminal_safe(line.value().trim_end_matches('\n'))))
        .collect()
}
