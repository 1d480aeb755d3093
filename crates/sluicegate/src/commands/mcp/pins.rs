//! `sluicegate mcp pins` and `sluicegate mcp accept`.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::TextDiff;
use sluicegate_api::json::{exact, exact_option};
use sluicegate_client::{Client, terminal_safe};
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

#[derive(Serialize, Deserialize)]
struct Change {
    id: String,
    credential: String,
    server: String,
    name: String,
    // `Value`'s own parser rewrites objects that have its private keys, and so could keep text from the reviewer.
    #[serde(default, deserialize_with = "exact_option")]
    pinned: Option<Value>,
    #[serde(deserialize_with = "exact")]
    offered: Value,
}

impl Change {
    fn short_id(&self) -> String {
        self.id.chars().take(SHORT_ID).collect()
    }

    fn title(&self) -> String {
        terminal_safe(&format!("{} of server {} (credential {})", self.name, self.server, self.credential))
    }
}

pub async fn review(args: ReviewArgs) -> anyhow::Result<()> {
    let changes = waiting(&args.connection.approver()?, args.server.as_ref()).await?;
    if args.json {
        print_json(&changes)?;
    } else if changes.is_empty() {
        print("Nothing is withheld.\n")?;
    } else {
        for change in &changes {
            let state = if change.pinned.is_some() { "changed" } else { "new" };
            print(format!("{}  {state}: {}\n{}\n", change.short_id(), change.title(), difference(change)))?;
        }
        let ids: Vec<_> = changes.iter().map(Change::short_id).collect();
        print("The model will take this text as trusted. To accept it:\n")?;
        print(format!("  sluicegate mcp accept {}\n", ids.join(" ")))?;
    }
    Ok(())
}

pub async fn accept(args: AcceptArgs) -> anyhow::Result<()> {
    let client = args.connection.approver()?;
    let changes = waiting(&client, None).await?;
    let mut chosen = BTreeMap::<_, Vec<_>>::new();
    for id in &args.ids {
        ensure!(id.len() >= SHORT_ID, "an id has at least {SHORT_ID} digits");
        let Some(change) = changes.iter().find(|change| change.id.starts_with(id)) else {
            bail!("{id} is not waiting; see `sluicegate mcp pins` for what is");
        };
        chosen.entry((&change.credential, &change.server)).or_default().push(change);
    }
    for ((credential, server), changes) in chosen {
        let ids: Vec<_> = changes.iter().map(|change| &change.id).collect();
        client.post("/pins/accept", &json!({"credential": credential, "server": server, "ids": ids})).await?;
        changes.iter().try_for_each(|change| print(format!("Accepted {}\n", change.title())))?;
    }
    Ok(())
}

async fn waiting(client: &Client, server: Option<&ServerName>) -> anyhow::Result<Vec<Change>> {
    #[derive(Deserialize)]
    struct Reply {
        changes: Vec<Change>,
    }
    let query = server.map(|name| format!("?server={name}")).unwrap_or_default();
    let reply = client.get(&format!("/pins{query}")).await?;
    Ok(serde_json::from_str::<Reply>(&reply.to_string())?.changes)
}

/// The whole definition, with its changed lines marked.
fn difference(change: &Change) -> String {
    let lines = |definition: &Value| format!("{definition:#}\n");
    let (pinned, offered) = (change.pinned.as_ref().map(lines).unwrap_or_default(), lines(&change.offered));
    TextDiff::from_lines(&pinned, &offered)
        .iter_all_changes()
        .map(|line| format!("{} {}\n", line.tag(), terminal_safe(line.value().trim_end_matches('\n'))))
        .collect()
}
