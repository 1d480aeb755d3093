//! `sluicegate ready`: a health check for an image that has no curl.

use std::process::ExitCode;

use sluicegate_client::Client;

#[derive(clap::Args)]
pub struct Args {
    /// The service
    #[arg(long, env = "SLUICEGATE_URL", default_value = super::connect::DEFAULT_URL)]
    url: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outcome = Client::new(&args.url, "")?.get("/readyz").await;
    super::output::print(outcome.as_ref().map_or_else(ToString::to_string, |_| "Ready.".to_owned()) + "\n")?;
    Ok(super::output::exit_code(outcome.is_ok()))
}
