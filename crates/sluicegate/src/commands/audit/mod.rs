//! `sluicegate audit`.

mod export;
mod report;
mod verify;

use std::process::ExitCode;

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
