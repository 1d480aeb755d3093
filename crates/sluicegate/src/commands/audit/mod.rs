//! `sluicegate audit`.

mod export;
mod report;
mod verify;

use std::process::ExitCode;

use jiff::{Span, SpanRelativeTo, Timestamp};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show what was refused or would have been, or what another policy would change
    Report(report::Args),
    /// Print events as JSON Lines, oldest first
    Export(export::Args),
    /// Find events that were edited, removed or reordered
    Verify(verify::Args),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.verb {
        Verb::Report(args) => report::run(args).await,
        Verb::Export(args) => export::run(args).await,
        Verb::Verify(args) => verify::run(args).await,
    }
}

/// A `--since`, as the API takes it.
fn parse_since(text: &str) -> Result<String, &'static str> {
    let date = || format!("{text}T00:00:00Z").parse().ok();
    let ago = || {
        let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Timestamp::now().checked_sub(duration.abs()).ok()
    };
    let time: Option<Timestamp> = text.parse().ok().or_else(date).or_else(ago);
    time.map(|time| time.to_string())
        .ok_or("write a time with its offset (2027-01-31T09:00:00Z), a date (2027-01-31), or a time ago (24h, 7d)")
}
