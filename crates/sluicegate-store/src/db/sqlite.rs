//! Opening SQLite, and writing a batch to it.

use std::{fs::OpenOptions, path::Path, sync::Arc, time::Duration};

use futures::TryStreamExt;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor, Sqlite, SqliteConnection,
    sqlite::{SqliteArguments, SqliteConnectOptions, SqliteSynchronous},
};

use super::{Db, Failure, Table, Value, Write, checkpoints::Checkpoints, schema};
use crate::{Error, Result};

pub const READERS: usize = 4;
/// Page caches, in SQLite's notation for KiB. Every commit empties a reader's, and the writer's need hold only a batch.
const READER_CACHE: &str = "-256";
const WRITER_CACHE: &str = "-640";
const ROWS_PER_INSERT: usize = 64;
/// Where `time_ms` is in a row of [`Table::Events`].
const EVENT_TIME: usize = 2;

const BUSY: i32 = 5;
const TOO_BIG: i32 = 18;
const CONSTRAINT: i32 = 19;
const CONSTRAINT_PRIMARY_KEY: i32 = 1555;
const CONSTRAINT_TRIGGER: i32 = 1811;
const CONSTRAINT_UNIQUE: i32 = 2067;

/// Brings the schema up to date, and returns how to connect.
pub async fn open(path: &Path) -> Result<SqliteConnectOptions> {
    create_private(path).map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", path.display())))?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .pragma("fullfsync", "ON")
        .pragma("secure_delete", "ON")
        .pragma("temp_store", "MEMORY")
        .pragma("cache_size", READER_CACHE)
        .row_buffer_size(1024)
        .disable_statement_logging();

    let mut connection = options.connect().await?;
    enable_wal(&mut connection).await?;
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    sqlx::raw_sql(schema::PREPARE).execute(&mut *transaction).await?;
    let applied = sqlx::query_scalar(schema::APPLIED).fetch_one(&mut *transaction).await?;
    sqlx::raw_sql(AssertSqlSafe(schema::upgrade(schema::SQLITE, applied)?)).execute(&mut *transaction).await?;
    transaction.commit().await?;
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

/// The writer's connection.
pub(crate) struct Writer {
    connection: SqliteConnection,
    checkpoints: Checkpoints,
}

impl Writer {
    pub async fn connect(options: &SqliteConnectOptions, readers: Db) -> sqlx::Result<Self> {
        let connection = Checkpoints::configure(options.clone()).pragma("cache_size", WRITER_CACHE).connect().await?;
        Ok(Self { connection, checkpoints: Checkpoints::new(readers, options.get_filename().to_owned()) })
    }

    pub async fn write(&mut self, writes: &[&Write]) -> sqlx::Result<()> {
        commit(&mut self.connection, writes).await?;
        if writes.iter().any(|write| write.scrub) {
            return self.checkpoints.empty_log(&mut self.connection).await;
        }
        self.checkpoints.after_commit(&mut self.connection, writes).await;
        Ok(())
    }

    pub async fn close(self) -> sqlx::Result<()> {
        self.connection.close().await
    }
}

async fn commit(connection: &mut SqliteConnection, writes: &[&Write]) -> sqlx::Result<()> {
    let tables = Table::ALL.map(|table| (table, table.rows(writes)));
    let chunks = tables.iter().flat_map(|(table, rows)| rows.chunks(ROWS_PER_INSERT).map(|rows| (*table, rows)));
    let inserts: Vec<_> = chunks.map(|(table, rows)| Insert { table, rows }).collect();

    // Each query is a hand-over to SQLite's thread and back, so the common batches make only one.
    if writes.iter().all(|write| write.then.is_empty()) {
        if let [insert] = inserts.as_slice() {
            return insert.run(connection).await;
        }
        // Larger ones have spare rows, and too many combinations to keep prepared.
        if inserts.iter().all(|insert| insert.rows.len() <= 2) {
            return run_as_script(connection, &inserts).await;
        }
    }

    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    for insert in inserts {
        insert.run(&mut transaction).await?;
    }
    for write in writes {
        for statement in &write.then {
            statement.query().execute(&mut *transaction).await?;
        }
    }
    transaction.commit().await
}

async fn run_as_script(connection: &mut SqliteConnection, inserts: &[Insert<'_>]) -> sqlx::Result<()> {
    let statements: String = inserts.iter().map(|insert| insert.sql() + ";").collect();
    let script = sqlx::query(AssertSqlSafe(format!("BEGIN IMMEDIATE; {statements} COMMIT")));
    let outcome = inserts.iter().fold(script, |script, insert| insert.bind_to(script)).execute(&mut *connection).await;
    // Any other failure ends the connection, and its transaction with it.
    if outcome.as_ref().is_err_and(is_refusal) {
        sqlx::raw_sql("ROLLBACK").execute(connection).await?;
    }
    outcome.map(drop)
}

type Query = sqlx::query::Query<'static, Sqlite, SqliteArguments>;

struct Insert<'a> {
    table: Table,
    rows: &'a [(usize, &'a [Value])],
}

impl Insert<'_> {
    /// SQLite reports on a statement only once it has committed, so the end of sqlx's stream is not worth a second wake.
    async fn run(&self, connection: &mut SqliteConnection) -> sqlx::Result<()> {
        let mut outcomes = connection.execute_many(self.bind_to(sqlx::query(AssertSqlSafe(self.sql()))));
        outcomes.try_next().await?.map(drop).ok_or(sqlx::Error::WorkerCrashed)
    }

    /// It has room for a power of two of rows, so few are ever prepared. Spare rows stay null, and are skipped.
    fn sql(&self) -> String {
        const LATEST: &str = "max(?, coalesce((SELECT latest_ms FROM events ORDER BY position DESC LIMIT 1), 0)),";
        let ((name, columns), on_conflict) = (self.table.layout(), self.table.on_conflict());
        let (first_column, first) = if self.table == Table::Events { ("latest_ms,", LATEST) } else { ("", "") };
        let row = format!("?{}", ",?".repeat(columns.matches(',').count()));
        let source = match self.rows.len().next_power_of_two() {
            // A SELECT of events goes through a temporary table.
            1 => format!("VALUES ({first} {row})"),
            room => {
                let rows = format!(",({row})").repeat(room - 1);
                format!("SELECT {first} * FROM (VALUES ({row}){rows}) WHERE column1 IS NOT NULL")
            }
        };
        format!("INSERT INTO {name} ({first_column} {columns}) {source} {on_conflict}")
    }

    fn bind_to(&self, mut query: Query) -> Query {
        if self.table == Table::Events {
            query = query.bind(self.rows.iter().filter_map(|(_, row)| row.get(EVENT_TIME)?.int()).max());
        }
        // sqlx copies other text into two allocations, which SQLite's thread must then free.
        self.rows.iter().flat_map(|(_, row)| *row).fold(query, |query, value| match (value, value.text()) {
            (Value::Shared(text), _) => query.bind(Arc::clone(text)),
            (_, Some(text)) => query.bind(Arc::<str>::from(text)),
            _ => value.bind_to(query),
        })
    }
}

fn is_refusal(error: &sqlx::Error) -> bool {
    matches!(code(error) & 0xff, CONSTRAINT | TOO_BIG)
}

pub fn failure(error: sqlx::Error) -> Failure {
    match code(&error) {
        CONSTRAINT_PRIMARY_KEY | CONSTRAINT_TRIGGER | CONSTRAINT_UNIQUE => Failure::Refused(Error::Stale),
        _ if is_refusal(&error) => Failure::Refused(error.into()),
        _ => Failure::Broken(error.into()),
    }
}

/// SQLite's extended result code, whose low byte is the primary one; 0 for an error that is not SQLite's.
fn code(error: &sqlx::Error) -> i32 {
    error.as_database_error().and_then(|error| error.code()?.parse().ok()).unwrap_or(0)
}
