//! What can go wrong. No message holds content.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Nothing was written. Load the session again, and decide again.
    #[error("the session has changed since it was loaded")]
    Stale,
    /// A commit that ends so may or may not have been written.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// Nothing was written.
    #[error("the store has more commits waiting than it can take")]
    Overloaded,
    #[error("the variables have {0} bytes, which is over the limit")]
    TooLarge(usize),
    #[error("the store uses another secret key")]
    WrongKey,
    #[error("the database URL cannot be used: {0}")]
    Setting(String),
    #[error("the schema could not be brought up to date; run `sluicegate store migrate` as its owner: {0}")]
    NotMigrated(String),
    #[error("the cursor is not from this store, or the store has been restored from an earlier backup")]
    ForeignCursor,
    #[error("the store has schema version {0}, which only a newer Sluicegate can use")]
    NewerSchema(i64),
    #[error("the store is damaged or was edited: {0}")]
    Damaged(&'static str),
}

impl Error {
    pub(crate) fn timed_out() -> Self {
        Self::Unavailable("the database did not answer in time".into())
    }

    pub(crate) fn closed() -> Self {
        Self::Unavailable("it has been closed".into())
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

impl From<tokio::time::error::Elapsed> for Error {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::timed_out()
    }
}
