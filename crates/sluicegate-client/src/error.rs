//! The ways a request can fail. None of them is a decision.

/// A request that yielded no JSON reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request was never sent.
    #[error("{0}")]
    Invalid(String),
    /// No whole reply arrived. The service may or may not have acted.
    #[error("cannot reach Sluicegate at {url}: {cause}")]
    Unreachable { url: String, cause: String },
    /// A reply other than a 2xx.
    #[error("Sluicegate answered {status}: {detail}")]
    Problem { status: u16, detail: String },
    /// A 2xx that is not what the API promises.
    #[error("the server at {url} did not answer as Sluicegate does: {cause}")]
    Malformed { url: String, cause: &'static str },
}

impl Error {
    /// The HTTP status, if the service refused the request.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Problem { status, .. } => Some(*status),
            _ => None,
        }
    }
}

/// Why a request failed. The outer errors say only that it did, and quote its URL, which may hold a key.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
