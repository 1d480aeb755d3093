//! `sluicegate unlock`.

use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use sluicegate_client::{segment, terminal_safe};

use super::connect::Connection;
use super::output::{print, print_json, refusal_as_failure};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    session: String,
    /// A note for the audit trail
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Lift the lock only if it is the `locked` event with this seq
    #[arg(long, value_name = "SEQ")]
    lock: Option<u64>,
    /// Print the session as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    refusal_as_failure(unlock(&args).await)
}

async fn unlock(args: &Args) -> anyhow::Result<()> {
    let (client, path) = (args.connection.approver()?, format!("/sessions/{}", segment(&args.session)));
    let was_locked = client.get(&format!("{path}?limit=1")).await?.get("locked") == Some(&true.into());
    let session = client.post(&format!("{path}/unlock"), &json!({"reason": args.reason, "lock": args.lock})).await?;
    if args.json {
        return Ok(print_json(&session)?);
    }
    let name = terminal_safe(&args.session);
    Ok(print(if was_locked { format!("unlocked {name}\n") } else { format!("{name} was not locked\n") })?)
}
