//! `sluicegate audit report`: reads the recorded checks, a page at a time, into one of two tallies.

mod changes;
mod refusals;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::process::ExitCode;

use changes::Changes;
use refusals::Refusals;
use sluicegate_api::event::{Body, Event};
use sluicegate_api::ids::{Digest, SessionId};
use sluicegate_client::Client;
use sluicegate_engine::analysis::rejudge::{Grants, Written};
use sluicegate_policy::Policy;
use sluicegate_replay::PolicyText;

use super::parse_since;
use crate::commands::connect::Connection;
use crate::commands::output::{print, print_json};
use crate::commands::progress::Progress;

#[derive(clap::Args)]
pub struct Args {
    /// Judge the recorded labels again under this policy, and show what would change
    #[arg(long, value_name = "NEW")]
    policy: Option<PathBuf>,
    /// Only calls since then: 2027-01-31T09:00:00Z, 2027-01-31 (UTC), or a time ago such as 24h or 7d
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<String>,
    /// Only this session's calls
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only this tool's calls
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let new = args.policy.as_deref().map(|path| PolicyText::load(path)?.parse().map(Written::new)).transpose()?;
    let client = args.connection.auditor()?;
    let filters = [
        ("type", Some("check")),
        ("since", args.since.as_deref()),
        ("session_id", args.session.as_deref()),
        ("tool", args.tool.as_deref()),
    ];

    let (mut refusals, mut changes) = (Refusals::default(), Changes::default());
    let (mut policies, mut sessions) = (HashMap::new(), HashMap::new());
    let mut pages = client.events(&filters);
    let mut progress = Progress::new("checks read");
    while let Some(page) = pages.next_page().await? {
        progress.advance(page.len() as u64, None);
        for event in page {
            let Event { session_id, policy, body: Body::Check(check), .. } = event else { continue };
            // The check that collects a person's decision repeats a call that is counted already.
            if check.collects.is_some() {
                continue;
            }
            let old = match policies.entry(policy) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(fetch_policy(&client, policy).await?),
            };
            refusals.add(&check, old.recorded(&check));
            let Some(new) = &new else { continue };
            if new.needs_grants(&check) && !sessions.contains_key(&session_id) {
                sessions.insert(session_id.clone(), fetch_grants(&client, &session_id).await?);
            }
            changes.add(&check, old, new, sessions.get(&session_id).unwrap_or(&Grants::default()));
        }
    }
    progress.clear();
    match (new, args.json) {
        (None, false) => print(refusals),
        (None, true) => print_json(&refusals.to_json()),
        (Some(_), false) => print(changes),
        (Some(_), true) => print_json(&changes.to_json()),
    }?;
    Ok(ExitCode::SUCCESS)
}

async fn fetch_policy(client: &Client, digest: Digest) -> anyhow::Result<Written> {
    let text = client.policy(digest).await?.text;
    Ok(Written::new(Policy::parse(&text, &format!("the recorded policy {digest}"))?))
}

async fn fetch_grants(client: &Client, session: &SessionId) -> anyhow::Result<Grants> {
    let mut pages = client.events(&[("session_id", Some(session.as_str())), ("limit", Some("1"))]);
    let first = pages.next_page().await?.and_then(|page| page.into_iter().next());
    Ok(match first.map(|event| event.body) {
        Some(Body::SessionCreated(created)) => {
            Grants { capabilities: created.capabilities, principals: created.principals }
        }
        _ => Grants::default(),
    })
}
