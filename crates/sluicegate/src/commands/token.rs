//! `sluicegate token`.

use std::process::ExitCode;

use crate::secrets::{DataDir, Secret};

#[derive(clap::Args)]
pub struct Args {
    role: Role,
    #[command(flatten)]
    data_dir: DataDir,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Role {
    Agent,
    Approver,
}

/// Generates the token if need be, so that a script may ask before the service has first started.
pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let token = match args.role {
        Role::Agent => Secret::AGENT_TOKEN,
        Role::Approver => Secret::APPROVER_TOKEN,
    };
    super::output::print(token.find_or_generate(&args.data_dir)? + "\n")?;
    Ok(ExitCode::SUCCESS)
}
