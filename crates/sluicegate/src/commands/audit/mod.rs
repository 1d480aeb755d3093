//! `sluicegate audit`.

mod report;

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
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.verb {
        Verb::Report(args) => report::run(args).await,
    }
}
