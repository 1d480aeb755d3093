//! Opening SQLite, and writing a batch to it.

use std::{fs::OpenOptions, path::Path, time::Duration};

use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection, SqlitePool,
    sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous},
};

use super::{ACQUIRE_TIMEOUT, Failure, Table, Value, Write, schema};
use crate::{Error, Result};

const READERS: u32 = 4;
const ROWS_PER_INSERT: usize = 64;

const BUSY: i32 = 5;
const TOO_BIG: i32 = 18;
const CONSTRAINT: i32 = 19;
const CONSTRAINT_PRIMARY_KEY: i32 = 1555;
const CONSTRAINT_TRIGGER: i32 = 1811;
const CONSTRAINT_UNIQUE: i32 = 2067;

pub async fn open(path: &Path) -> Result<SqlitePool> {
    create_private(path).map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", path.display())))?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .pragma("fullfsync", "ON")
        .pragma("secure_delete", "ON")
        .pragma("temp_store", "MEMORY")
        .row_buffer_size(1024)
        .disable_statement_logging();

    let mut connection = options.connect().await?;
    enable_wal(&mut connection).await?;
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    sqlx::raw_sql(schema::PREPARE).execute(&mut *transaction).await?;
    let applied = sqlx::query_scalar(schema::APPLIED).fetch_one(&mut *transaction).await?;
    sqlx::raw_sql(AssertSqlSafe(schema::upgrade(schema::SQLITE, applied)?)).execute(&mut *transaction).await?;
    transaction.commit().await?;

    let pool = SqlitePoolOptions::new().max_connections(READERS).acquire_timeout(ACQUIRE_TIMEOUT);
    let pool = pool.test_before_acquire(false).connect_with(options).await?;
    connection.close().await?;
    Ok(pool)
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

pub async fn connect(options: &SqliteConnectOptions) -> sqlx::Result<SqliteConnection> {
    options.clone().pragma("wal_autocheckpoint", "4000").pragma("journal_size_limit", "67108864").connect().await
}

pub async fn write(connection: &mut SqliteConnection, writes: &[&Write]) -> sqlx::Result<()> {
    let tables = Table::ALL.map(|table| (table, table.rows(writes)));
    let inserts: Vec<_> =
        tables.iter().flat_map(|(table, rows)| rows.chunks(ROWS_PER_INSERT).map(|rows| (*table, rows))).collect();

    // Each statement is a hand-over to SQLite's thread and back, and one alone is its own transaction.
    if let [(table, rows)] = inserts.as_slice()
        && writes.iter().all(|write| write.then.is_empty())
    {
        return insert(connection, *table, rows).await;
    }

    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    for (table, rows) in inserts {
        insert(&mut transaction, table, rows).await?;
    }
    for write in writes {
        for statement in &write.then {
            statement.query().execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await?;

    if writes.iter().any(|write| write.scrub) {
        // The log still holds the pages as they were.
        sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)").execute(connection).await?;
    }
    Ok(())
}

/// A statement has room for a power of two of rows, so few are ever prepared. Spare rows stay null, and are skipped.
async fn insert(connection: &mut SqliteConnection, table: Table, rows: &[(usize, &[Value])]) -> sqlx::Result<()> {
    let (name, columns) = table.layout();
    let row = format!("(?{}),", ",?".repeat(columns.matches(',').count()));
    let values = row.repeat(rows.len().next_power_of_two());
    let values = format!("FROM (VALUES {}) WHERE column1 IS NOT NULL", values.trim_end_matches(','));

    let mut query = if table == Table::Events {
        let latest_ms = rows.iter().filter_map(|(_, row)| row.get(2)?.int()).max();
        sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO events (latest_ms, {columns})
             SELECT max(?, coalesce((SELECT latest_ms FROM events ORDER BY position DESC LIMIT 1), 0)), * {values}"
        )))
        .bind(latest_ms)
    } else {
        sqlx::query(AssertSqlSafe(format!("INSERT INTO {name} ({columns}) SELECT * {values} {}", table.on_conflict())))
    };
    for value in rows.iter().flat_map(|(_, row)| *row) {
        query = value.bind_to(query);
    }
    query.execute(connection).await.map(drop)
}

pub fn failure(error: sqlx::Error) -> Failure {
    match code(&error) {
        CONSTRAINT_PRIMARY_KEY | CONSTRAINT_TRIGGER | CONSTRAINT_UNIQUE => Failure::Refused(Error::Stale),
        code if matches!(code & 0xff, CONSTRAINT | TOO_BIG) => Failure::Refused(error.into()),
        _ => Failure::Broken(error.into()),
    }
}

/// SQLite's extended result code, whose low byte is the primary one; 0 for an error that is not SQLite's.
fn code(error: &sqlx::Error) -> i32 {
    error.as_database_error().and_then(|error| error.code()?.parse().ok()).unwrap_or(0)
}
