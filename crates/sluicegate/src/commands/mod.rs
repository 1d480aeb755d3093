//! The command line: a file for each verb.

mod audit;
mod check;
pub mod connect;
mod init;
mod output;
mod replay;
mod schema;
mod mcp;
mod serve;
mod token;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use sluicegate_client::terminal_safe;
use tracing_subscriber::EnvFilter;

/// Decides whether an LLM agent's tool call may run.
#[derive(Parser)]
#[command(name = "sluicegate", version, after_help = "Exit codes: 0 done, 1 a check failed, 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(Subcommand)]
enum Verb {
    /// Run the service
    Serve(serve::Args),
    /// Guard an MCP server: stand between it and its client
    Mcp(Box<mcp::Args>),
    /// Print the agent's or the approver's token
    Token(token::Args),
    /// Write a commented policy, and scenarios that test it
    Init(init::Args),
    /// Find a policy's errors, and what it leaves open to an attacker
    Check(check::Args),
    /// Play scenario files against a policy or a running service
    Replay(replay::Args),
    /// Print the policy file's JSON Schema, for editors
    Schema,
    /// Read the audit trail
    Audit(audit::Args),
}

pub async fn main() -> ExitCode {
    let verb = Cli::parse().verb;
    // The MCP SDK's warnings can quote a server's messages.
    start_logging(if matches!(verb, Verb::Serve(_)) { "warn,sluicegate=info" } else { "warn,rmcp=off" });
    let outcome = match verb {
        Verb::Serve(args) => serve::run(args).await,
        Verb::Mcp(args) => mcp::run(*args).await,
        Verb::Token(args) => token::run(&args),
        Verb::Init(args) => init::run(args).await,
        Verb::Check(args) => check::run(&args),
        Verb::Replay(args) => replay::run(args).await,
        Verb::Schema => schema::run(),
        Verb::Audit(args) => audit::run(args).await,
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", terminal_safe(&format!("{error:#}")));
        ExitCode::from(2)
    })
}

fn start_logging(default: &str) {
    let filter = EnvFilter::try_from_env("SLUICEGATE_LOG").unwrap_or_else(|_| default.into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    logs.with_ansi(std::io::stderr().is_terminal()).init();
    // A panic's message can quote the text that was being handled.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "a bug in Sluicegate caused a panic");
    }));
}
