//! `sluicegate unlock`.

use std::process::ExitCode;

use sluicegate_api::UnlockRequest;
use sluicegate_api::ids::SessionId;
use sluicegate_client::terminal_safe;

use super::connect::Connection;
use super::output::{print, print_json, refusal_as_failure};

#[derive(clap::Args)]
pub struct Args {
    /// The session's id
    session: SessionId,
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
    let client = args.connection.approver()?;
    let was_locked = client.session(&args.session).await?.locked;
    let session = client.unlock(&args.session, &UnlockRequest { reason: args.reason.clone(), lock: args.lock }).await?;
    if args.json {
        return Ok(print_json(&session)?);
    }
    let name = terminal_safe(args.session.as_str());
    Ok(print(if was_locked { format!("unlocked {name}\n") } else { format!("{name} was not locked\n") })?)
}
