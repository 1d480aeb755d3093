//! The two databases behind one interface. Most SQL is the same on both; `commit/` has what differs.

mod pool;
pub(crate) mod postgres;
mod schema;
pub(crate) mod sqlite;
mod statement;
mod write;

use std::{path::PathBuf, sync::Arc, time::Duration};

pub(crate) use pool::{Failure, Lease};
use pool::{Pool, Source};
pub(crate) use statement::{Row, Statement, Value, sql};
use tokio::time::timeout;
pub(crate) use write::{HeadMove, Table, Write, values};

use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// The longest that one read or one transaction may take.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(10);

/// Where the store lives. It has no `Debug`, since a URL can hold a password.
#[derive(Clone)]
pub enum Location {
    /// The database file, which is created if it is missing. Its directory must exist.
    Sqlite(PathBuf),
    Postgres(String),
}

#[derive(Clone)]
pub(crate) struct Db {
    readers: Pool,
    /// One connection, so that no number of slow reads can hold up a commit.
    writer: Pool,
}

impl Db {
    /// Connects, and brings the schema up to date if it is behind.
    pub async fn open(location: &Location) -> Result<Self> {
        let (source, readers) = match location {
            Location::Postgres(url) => (Source::Postgres(postgres::Server::at(url)?), postgres::READERS),
            Location::Sqlite(path) => (Source::Sqlite(sqlite::prepare(path).await?), sqlite::READERS),
        };
        let source = Arc::new(source);
        let db = Self { readers: Pool::new(&source, readers), writer: Pool::new(&source, 1) };
        schema::upgrade(&db).await?;
        Ok(db)
    }

    pub fn description(&self) -> String {
        match self.readers.source() {
            Source::Postgres(server) => server.description(),
            Source::Sqlite(options) => format!("SQLite at {}", options.get_filename().display()),
        }
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self.readers.source(), Source::Postgres(_))
    }

    /// The SQL that tests a column against the [`Value::List`] in `parameter`.
    pub fn in_list(&self, parameter: &str) -> String {
        if self.is_postgres() {
            format!("= ANY ({parameter})")
        } else {
            format!("IN (SELECT value FROM json_each({parameter}))")
        }
    }

    pub async fn rows(&self, statement: Statement) -> Result<Vec<Row>> {
        self.rows_within(TIMEOUT, statement).await
    }

    pub async fn rows_within(&self, limit: Duration, statement: Statement) -> Result<Vec<Row>> {
        // No stored text holds U+0000, and Postgres would refuse the question rather than say so.
        if statement.has_nul() {
            return Ok(Vec::new());
        }
        timeout(limit, Box::pin(self.readers.run(&[statement]))).await?
    }

    pub async fn optional(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.pop())
    }

    pub async fn one(&self, statement: Statement) -> Result<Row> {
        self.optional(statement).await?.ok_or(Error::Damaged("a row that every store has is missing"))
    }

    /// Runs statements as one durable transaction, apart from the sessions' commits, and gives the rows of them all.
    /// It is sent again if its connection turns out to be closed, so running it twice must be harmless.
    pub async fn transaction(&self, mut statements: Vec<Statement>) -> Result<Vec<Row>> {
        let pool = if self.is_postgres() {
            statements.insert(0, sql(postgres::WRITE_SETTINGS));
            &self.readers
        } else {
            statements.insert(0, sql("BEGIN IMMEDIATE"));
            statements.push(sql("COMMIT"));
            &self.writer
        };
        timeout(TIMEOUT, Box::pin(pool.run(&statements))).await?
    }

    /// The connection that sessions' commits go through.
    pub async fn writer(&self) -> Result<Lease, Failure> {
        self.writer.lease().await
    }

    pub async fn close(&self) {
        // A database that has stopped answering must not hold up a shutdown.
        let _ = timeout(CONNECT_TIMEOUT, async {
            self.readers.close().await;
            self.writer.close().await;
        })
        .await;
    }
}
