//! Opening SQLite, running statements on it, and emptying its write-ahead log.

use std::{fs::OpenOptions, path::Path, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};

use super::{Db, Failure, Row, Statement, Value, sql};
use crate::{Error, Result};

pub const READERS: usize = 4;
/// The write-ahead log is copied into the database at this many pages. In a long log, one copy of a busy page stands
/// for many writes of it.
const LOG_PAGES: usize = 12_000;
const PAGE_BYTES: usize = 4096;

const BUSY: i32 = 5;
const TOO_BIG: i32 = 18;
const CONSTRAINT: i32 = 19;
const CONSTRAINT_PRIMARY_KEY: i32 = 1555;
const CONSTRAINT_UNIQUE: i32 = 2067;

/// Creates the file if it is missing, and returns how to connect to it.
pub(super) async fn prepare(path: &Path) -> Result<SqliteConnectOptions> {
    create_private(path).map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", path.display())))?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .pragma("fullfsync", "ON")
        .pragma("secure_delete", "ON")
        .pragma("temp_store", "MEMORY")
        .pragma("wal_autocheckpoint", LOG_PAGES.to_string())
        .pragma("journal_size_limit", (2 * LOG_PAGES * PAGE_BYTES).to_string())
        .row_buffer_size(1024)
        .disable_statement_logging();
    let mut connection = options.connect().await?;
    enable_wal(&mut connection).await?;
    connection.close().await?;
    Ok(options)
}

/// SQLite gives its other files the mode of this one.
fn create_private(path: &Path) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // An existing file is left unopened: closing it would drop the locks that this process holds on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// The busy timeout does not cover this switch, so two processes that start together must take turns.
async fn enable_wal(connection: &mut SqliteConnection) -> sqlx::Result<()> {
    let mut tries_left = 100;
    loop {
        match sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut *connection).await {
            Err(error) if tries_left > 0 && code(&error) & 0xff == BUSY => tries_left -= 1,
            outcome => return outcome.map(drop),
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub(super) async fn run(connection: &mut SqliteConnection, statements: &[Statement]) -> Result<Vec<Row>, Failure> {
    let mut rows = Vec::new();
    for Statement { text, values } in statements {
        let query = values.iter().fold(sqlx::query(AssertSqlSafe(text.as_str())), |query, value| match value {
            Value::Int(int) => query.bind(*int),
            Value::Text(text) => query.bind(text.as_deref()),
            Value::Bytes(bytes) => query.bind(bytes.as_deref()),
            Value::List(items) => query.bind(serde_json::Value::from(items.as_slice()).to_string()),
        });
        rows.extend(query.fetch_all(&mut *connection).await.map_err(failure)?.into_iter().map(Row::Sqlite));
    }
    Ok(rows)
}

fn failure(error: sqlx::Error) -> Failure {
    match code(&error) {
        CONSTRAINT_PRIMARY_KEY | CONSTRAINT_UNIQUE => Failure::Refused(Error::Stale),
        code if matches!(code & 0xff, CONSTRAINT | TOO_BIG) => Failure::Refused(error.into()),
        _ => Failure::Broken(error.into()),
    }
}

/// SQLite's extended result code, whose low byte is the primary one; 0 for an error that is not SQLite's.
fn code(error: &sqlx::Error) -> i32 {
    error.as_database_error().and_then(|error| error.code()?.parse().ok()).unwrap_or(0)
}

impl Db {
    /// Removes old copies of pages from the disk, after a key was destroyed. Only SQLite can, by emptying its log. If a
    /// long read still needs the log, that happens in the background once the read ends.
    pub async fn scrub(&self) -> Result<()> {
        const EMPTY: &str = "PRAGMA wal_checkpoint(TRUNCATE)";
        let empty = async |db: &Self| -> Result<bool> {
            db.writer.run(&[sql(EMPTY)]).await?.last().map_or(Ok(true), |row| Ok(!row.get::<bool>("busy")?))
        };
        if self.is_postgres() || empty(self).await? {
            return Ok(());
        }
        tracing::warn!("a long read keeps an erased key in SQLite's log, which will be emptied when the read ends");
        let db = self.clone();
        tokio::spawn(async move {
            // Emptying holds up commits while it waits for a read, so it is tried only after a copy that none held back.
            let try_again = async || -> Result<bool> {
                let copy = db.one(sql("PRAGMA wal_checkpoint(PASSIVE)")).await?;
                let is_whole =
                    !copy.get::<bool>("busy")? && copy.get::<i64>("log")? == copy.get::<i64>("checkpointed")?;
                Ok(is_whole && empty(&db).await?)
            };
            while !try_again().await.unwrap_or_else(|error| error == Error::closed()) {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        });
        Ok(())
    }
}
