//! Why the proxy could not do something.

use rmcp::ErrorData;
use sluicegate_api::ids::InvalidName;

/// Only `Connect` may hold a server's words. It arises before a client is served, and goes to the terminal.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Service(#[from] sluicegate_client::Error),
    #[error("the name of a {0} {1}")]
    Name(&'static str, InvalidName),
    #[error("the MCP client offers roots, but did not list them")]
    NoRoots,
    #[error("the Sluicegate session is gone; restart the MCP client to go on")]
    SessionGone,
    #[error("cannot connect to the MCP server: {0}")]
    Connect(String),
    #[error("the MCP server {0}")]
    Server(&'static str),
    #[error("the MCP client did not open the connection as the protocol asks")]
    Handshake,
    #[error("the client cancelled the request")]
    Cancelled,
}

impl From<Error> for ErrorData {
    fn from(error: Error) -> Self {
        tracing::warn!("{error}");
        Self::internal_error(error.to_string(), None)
    }
}
