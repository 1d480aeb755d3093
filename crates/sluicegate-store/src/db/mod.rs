//! The two databases behind one interface. Reads are the same SQL on both; only writing a batch differs.

mod checkpoints;
mod postgres;
mod schema;
mod sqlite;
mod statement;
mod write;

use std::{path::PathBuf, time::Duration};

use sqlx::{Connection as _, PgConnection, PgPool, SqlitePool};
pub(crate) use statement::{Row, Statement, Value, sql};
use tokio::time::timeout;
pub(crate) use write::{Failure, Head, Table, Write};

use crate::{Error, Result};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(3);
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

/// The pool that reads go through.
#[derive(Clone)]
pub(crate) enum Db {
    Postgres(PgPool),
    Sqlite(SqlitePool),
}

impl Db {
    pub async fn open(location: &Location) -> Result<Self> {
        Ok(match location {
            Location::Postgres(url) => Self::Postgres(postgres::open(url).await?),
            Location::Sqlite(path) => Self::Sqlite(sqlite::open(path).await?),
        })
    }

    pub fn description(&self) -> String {
        match self {
            Self::Postgres(pool) => postgres::describe(&pool.connect_options()),
            Self::Sqlite(pool) => format!("SQLite at {}", pool.connect_options().get_filename().display()),
        }
    }

    /// The SQL that tests a column against the [`Value::List`] in `parameter`.
    pub fn in_list(&self, parameter: &str) -> String {
        match self {
            Self::Postgres(_) => format!("= ANY (ARRAY(SELECT json_array_elements_text({parameter}::json)))"),
            Self::Sqlite(_) => format!("IN (SELECT value FROM json_each({parameter}))"),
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
        let rows = async {
            Ok(match self {
                Self::Postgres(pool) => {
                    postgres::read(pool, &statement).await?.into_iter().map(Row::Postgres).collect()
                }
                Self::Sqlite(pool) => statement.query().fetch_all(pool).await?.into_iter().map(Row::Sqlite).collect(),
            })
        };
        timeout(limit, Box::pin(rows)).await?
    }

    pub async fn optional(&self, statement: Statement) -> Result<Option<Row>> {
        Ok(self.rows(statement).await?.pop())
    }

    pub async fn one(&self, statement: Statement) -> Result<Row> {
        self.optional(statement).await?.ok_or(Error::Damaged("a row that every store has is missing"))
    }

    /// A connection for the writer alone.
    pub async fn connect(&self) -> Result<Connection> {
        Ok(match self {
            Self::Postgres(pool) => Connection::Postgres(postgres::connect(&pool.connect_options()).await?),
            Self::Sqlite(pool) => Connection::Sqlite(sqlite::Writer::connect(pool).await?),
        })
    }

    pub async fn close(&self) {
        let closing = async {
            match self {
                Self::Postgres(pool) => pool.close().await,
                Self::Sqlite(pool) => pool.close().await,
            }
        };
        // A database that has stopped answering must not hold up a shutdown.
        let _ = timeout(ACQUIRE_TIMEOUT, closing).await;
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
            Self::Postgres(connection) => matches!(timeout(ACQUIRE_TIMEOUT, connection.ping()).await, Ok(Ok(()))),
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
