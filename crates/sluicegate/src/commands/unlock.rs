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
    let path = format!("/sessions/{}/unlock", segment(&args.session));
    let session = args.connection.approver()?.post(&path, &json!({"reason": args.reason})).await?;
    if args.json {
        return Ok(print_json(&session)?);
    }
    Ok(print(format_args!("unlocked {}\n", terminal_safe(&args.session)))?)
}
