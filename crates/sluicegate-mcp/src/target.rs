//! Where a server is, and the transport that reaches it.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use sluicegate_client::{http_builder_for, terminal_safe};

use crate::Error;

const OWN_PREFIX: &str = "SLUICEGATE_";
/// The shortest token that the service takes.
const SHORTEST_SECRET: usize = 32;
/// The SDK would reconnect for ever, and a call to a dead server would never fail.
const STREAM_RECONNECTS: usize = 2;

/// An MCP server. It has no `Debug`, since arguments and headers hold credentials.
pub enum Target {
    /// A program that speaks MCP on its standard streams.
    Command { program: OsString, arguments: Vec<OsString> },
    /// A streamable HTTP endpoint.
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

pub(crate) fn spawn(program: &OsStr, arguments: &[OsString]) -> Result<TokioChildProcess, Error> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env_clear().envs(without_our_variables(std::env::vars_os().collect()));
    TokioChildProcess::new(command).map_err(|cause| {
        Error::Connect(format!("`{}` did not start: {cause}", terminal_safe(&program.to_string_lossy())))
    })
}

/// Asks a server, and whatever it started, to stop. The SDK makes it the leader of a process group.
#[cfg(unix)]
pub(crate) fn terminate(process: u32) {
    use nix::sys::signal::{Signal, killpg};
    if let Ok(group) = i32::try_from(process) {
        // This fails only if it has stopped already.
        let _ = killpg(nix::unistd::Pid::from_raw(group), Signal::SIGTERM);
    }
}

/// The SDK puts it in a job object.
#[cfg(not(unix))]
pub(crate) fn terminate(_: u32) {}

pub(crate) fn dial(
    url: &Url,
    headers: &HashMap<HeaderName, HeaderValue>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Error> {
    let http = http_builder_for(url).build().map_err(|cause| Error::Connect(cause.to_string()))?;
    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(STREAM_RECONNECTS);
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers.clone());
    config.retry_config = Arc::new(backoff);
    Ok(StreamableHttpClientTransport::with_client(http, config))
}

/// Leaves out Sluicegate's variables, and any other that repeats one of their tokens or keys.
fn without_our_variables(environment: Vec<(OsString, OsString)>) -> impl Iterator<Item = (OsString, OsString)> {
    // Windows ignores the case of a variable's name.
    let upper = |name: &OsStr| name.to_string_lossy().to_ascii_uppercase();
    let (ours, others): (Vec<_>, Vec<_>) =
        environment.into_iter().partition(|(name, _)| upper(name).starts_with(OWN_PREFIX));
    let secrets: Vec<String> = ours
        .iter()
        .filter(|(name, _)| ["_TOKEN", "_SECRET_KEY"].iter().any(|suffix| upper(name).ends_with(suffix)))
        .map(|(_, value)| value.to_string_lossy().trim().to_owned())
        .filter(|secret| secret.len() >= SHORTEST_SECRET)
        .collect();
    others.into_iter().filter(move |(_, value)| !secrets.iter().any(|secret| value.to_string_lossy().contains(secret)))
}
