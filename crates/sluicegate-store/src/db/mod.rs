//! The two databases behind one interface. Reads are the same SQL on both; only writing a batch differs.

mod checkpoints;
mod postgres;
mod readers;
mod schema;
mod sqlite;
mod statement;
mod write;

use std::{path::PathBuf, time::Duration};

use readers::{Readers, Source};
use sqlx::{Connection as _, PgConnection};
pub(crate) use statement::{Row, Statement, Value, sql};
use tokio::time::timeout;
pub(crate) use write::{Failure, Head, Table, Write};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A connection unused for this long is tested first, so that a restart of the database fails no later request.
pub(crate) const TEST_AFTER: Duration = Duration::from_millis(100);
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Where the store lives. It has no `Debug`, since a URL can hold a password.
#[derive(Clone)]
pub enum Location {
    /// The database file, which is created if it is missing. Its directory must exist.
    Sqlite(PathBuf),
    Postgres(String),
}

#[derive(Clone)]
pub(crate) struct Db(Readers);

impl Db {
    pub async fn open(location: &Location) -> Result<Self> {
        Ok(Self(match location {
            Location::Postgres(url) => Readers::new(Source::Postgres(postgres::open(url).await?), postgres::READERS),
            Location::Sqlite(path) => Readers::new(Source::Sqlite(sqlite::open(path).await?), sqlite::READERS),
        }))
    }

    pub fn description(&self) -> String {
        match self.0.source() {
            Source::Postgres(options) => postgres::describe(options),
            Source::Sqlite(options) => format!("SQLite at {}", options.get_filename().display()),
        }
    }

    /// The SQL that tests a column against the [`Value::List`] in `parameter`.
    pub fn in_list(&self, parameter: &str) -> String {
        match self.0.source() {
            Source::Postgres(_) => format!("= ANY (ARRAY(SELECT json_array_elements_text({parameter}::json)))"),
            Source::Sqlite(_) => format!("IN (SELECT value FROM json_each({parameter}))"),
        }
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        self.rows_within(READ_TIMEOUT, statement).await
    }

    pub async fn rows_within(&self, limit: Duration, statement: Statement) -> Result<Vec<Row>> {
        // No stored text holds U+0000, and Postgres would refuse the question rather than say so.
        if statement.has_nul() {
            return Ok(Vec::new());
        }
        timeout(limit, Box::pin(self.0.rows(&statement))).await?
    }

    pub async fn optional(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.pop())
    }

    pub async fn one(&self, statement: Statement) -> Result<Row> {
        self.optional(statement).await?.ok_or(Error::Damaged("a row that every store has is missing"))
    }

    /// A connection for the writer alone.
    pub async fn connect(&self) -> Result<Connection> {
        Ok(match self.0.source() {
            Source::Postgres(options) => Connection::Postgres(postgres::connect(options).await?),
            Source::Sqlite(options) => Connection::Sqlite(sqlite::Writer::connect(options, self.clone()).await?),
        })
    }

    pub async fn close(&self) {
        // A database that has stopped answering must not hold up a shutdown.
        let _ = timeout(CONNECT_TIMEOUT, self.0.close()).await;
    }
}

pub(crate) enum Connection {
    Postgres(PgConnection),
    Sqlite(sqlite::Writer),
}

impl Connection {
    /// Commits a batch, and returns the indexes of the writes that it left out as stale.
    pub async fn write(&mut self, writes: &[&Write]) -> std::result::Result<Vec<usize>, Failure> {
        match self {
            Self::Postgres(connection) => postgres::write(connection, writes).await.map_err(postgres::failure),
            Self::Sqlite(connection) => connection.write(writes).await.map(|()| Vec::new()).map_err(sqlite::failure),
        }
    }

    pub async fn is_alive(&mut self) -> bool {
        match self {
            Self::Postgres(connection) => matches!(timeout(CONNECT_TIMEOUT, connection.ping()).await, Ok(Ok(()))),
            Self::Sqlite(_) => true,
        }
    }

    pub async fn close(self) -> sqlx::Result<()> {
        match self {
            Self::Postgres(connection) => connection.close().await,
            Self::Sqlite(connection) => connection.close().await,
        }
    }
}
