//! Opening Postgres, and writing a batch to it in one round trip.

use std::fmt::Write as _;

use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, Encode, PgConnection, PgPool, Postgres, Row, Type,
    pool::PoolConnection,
    postgres::{PgArguments, PgConnectOptions, PgPoolOptions, PgRow},
};
use tokio::time::timeout;

use super::{ACQUIRE_TIMEOUT, Failure, READ_TIMEOUT, Statement, TEST_AFTER, Table, Value, Write, schema};
use crate::{Error, Result};

const READERS: u32 = 8;

/// The timeouts free the counter row if this replica is cut off while it holds it. The planner's settings keep a plan
/// that was made for an empty table right for a large one.
const WRITER_SETTINGS: &str = "
    SET statement_timeout = '8s';
    SET idle_in_transaction_session_timeout = '5s';
    SET default_transaction_isolation = 'read committed';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET enable_sort = off;
    SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub async fn open(url: &str) -> Result<PgPool> {
    let options = url.parse::<PgConnectOptions>()?.disable_statement_logging();
    let mut connection = timeout(READ_TIMEOUT, options.connect()).await??;
    let mut transaction = connection.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?;
    // Replicas that start together take turns. The number is "sluicega" in ASCII.
    let lock = "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(8317151707346069345)";
    sqlx::raw_sql(lock).execute(&mut *transaction).await?;
    sqlx::raw_sql(schema::PREPARE).execute(&mut *transaction).await?;
    let applied = sqlx::query_scalar(schema::APPLIED).fetch_one(&mut *transaction).await?;
    sqlx::raw_sql(AssertSqlSafe(schema::upgrade(schema::POSTGRES, applied)?)).execute(&mut *transaction).await?;
    transaction.commit().await?;
    connection.close().await?;
    let pool = PgPoolOptions::new().max_connections(READERS).acquire_timeout(ACQUIRE_TIMEOUT);
    let pool = pool.test_before_acquire(false).before_acquire(|connection, usage| {
        Box::pin(async move { Ok(usage.idle_for < TEST_AFTER || connection.ping().await.is_ok()) })
    });
    Ok(pool.connect_lazy_with(options))
}

pub fn describe(options: &PgConnectOptions) -> String {
    let database = options.get_database().unwrap_or(options.get_username());
    let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
    format!("Postgres at {host}:{}/{database}", options.get_port())
}

pub async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let mut connection = timeout(ACQUIRE_TIMEOUT, options.connect()).await??;
    sqlx::raw_sql(WRITER_SETTINGS).execute(&mut connection).await?;
    Ok(connection)
}

pub async fn read(pool: &PgPool, statement: &Statement) -> sqlx::Result<Vec<PgRow>> {
    let mut borrowed = Borrowed(pool.acquire().await?);
    statement.query().fetch_all(&mut *borrowed.0).await
}

/// sqlx pings a connection that it takes back, with no timeout. Each one that went silent, as in a failover, would
/// keep its place in the pool for ever.
struct Borrowed(PoolConnection<Postgres>);

impl Drop for Borrowed {
    fn drop(&mut self) {
        tokio::spawn(timeout(ACQUIRE_TIMEOUT, self.0.return_to_pool()));
    }
}

pub async fn write(connection: &mut PgConnection, writes: &[&Write]) -> sqlx::Result<Vec<usize>> {
    if writes.iter().all(|write| write.then.is_empty()) {
        return match writes {
            [write] if let [(Table::Events, event)] = write.rows.as_slice() => insert_event(connection, event).await,
            _ => insert(connection, writes).await,
        };
    }
    let mut transaction = connection.begin().await?;
    let stale = insert(&mut transaction, writes).await?;
    for (index, write) in writes.iter().enumerate() {
        if !stale.contains(&index) {
            for statement in &write.then {
                statement.query().execute(&mut *transaction).await?;
            }
        }
    }
    transaction.commit().await?;
    Ok(stale)
}

/// What [`insert`] does, for the lone event that a quiet service commits. Postgres starts this plan in half the time.
async fn insert_event(connection: &mut PgConnection, event: &[Value]) -> sqlx::Result<Vec<usize>> {
    let (_, columns) = Table::Events.layout();
    let query = sqlx::query(AssertSqlSafe(format!(
        "WITH taken AS (
             UPDATE counter SET position = position + 1, latest_ms = greatest(latest_ms, $3)
             WHERE $2 - 1 = (SELECT seq FROM events WHERE session_id = $1 ORDER BY seq DESC LIMIT 1)
             RETURNING position, latest_ms)
         INSERT INTO events (position, latest_ms, {columns})
         SELECT position, latest_ms, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11 FROM taken"
    )));
    let outcome = event.iter().fold(query, |query, value| value.bind_to(query)).execute(connection).await?;
    Ok(if outcome.rows_affected() == 0 { vec![0] } else { Vec::new() })
}

/// Inserts the rows of every write whose sessions are where it expects, and returns the indexes of the others.
///
/// A rival that commits while this statement runs is caught by the unique key instead. Every insert reads `taken`, so
/// the counter row is the first lock that any batch takes, and batches cannot deadlock.
async fn insert(connection: &mut PgConnection, writes: &[&Write]) -> sqlx::Result<Vec<usize>> {
    let mut arrays = Arrays::default();
    let heads = || writes.iter().zip(0_i64..).flat_map(|(write, job)| write.heads.iter().map(move |head| (job, head)));
    arrays.add(heads().map(|(job, _)| job))?;
    arrays.add(heads().map(|(_, head)| &*head.session))?;
    arrays.add(heads().map(|(_, head)| head.seq))?;
    let mut text = String::from(
        "WITH stale AS MATERIALIZED (
             SELECT job FROM unnest($1, $2, $3) AS head(job, session_id, seq)
             WHERE seq <> coalesce(
                 (SELECT seq FROM events WHERE session_id = head.session_id ORDER BY seq DESC LIMIT 1), 0))",
    );

    let events = Table::Events.rows(writes);
    if events.is_empty() {
        text.push_str(", taken AS (SELECT FROM counter FOR UPDATE)");
    } else {
        let (_, columns) = Table::Events.layout();
        let fresh = arrays.table(columns, &events)?;
        let _ = write!(
            text,
            ", fresh AS MATERIALIZED (SELECT {columns} FROM {fresh}),
             batch AS (SELECT count(*) AS size, max(time_ms) AS time_ms FROM fresh),
             taken AS (
                 UPDATE counter SET position = position + size, latest_ms = greatest(latest_ms, time_ms) FROM batch
                 RETURNING position - size AS base, latest_ms),
             new_events AS (
                 INSERT INTO events (position, latest_ms, {columns})
                 SELECT base + row_number() OVER (), latest_ms, {columns} FROM taken, fresh)"
        );
    }
    for table in Table::ALL.into_iter().filter(|table| *table != Table::Events) {
        let rows = table.rows(writes);
        if !rows.is_empty() {
            let ((name, columns), on_conflict) = (table.layout(), table.on_conflict());
            let fresh = arrays.table(columns, &rows)?;
            let _ = write!(
                text,
                ", new_{name} AS (INSERT INTO {name} ({columns}) SELECT {columns} FROM taken, {fresh} {on_conflict})"
            );
        }
    }
    text.push_str(" SELECT ARRAY(SELECT job FROM stale) FROM taken");

    // `fetch_all` reads on to the end of the transaction, where a commit can still fail.
    let rows = sqlx::query_with(AssertSqlSafe(text), arrays.0).fetch_all(connection).await?;
    let stale: Vec<i64> = rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)?;
    Ok(stale.into_iter().filter_map(|job| job.try_into().ok()).collect())
}

/// A statement's parameters, each one a column of a batch.
#[derive(Default)]
struct Arrays(PgArguments);

impl Arrays {
    fn add<'a, T>(&mut self, column: impl Iterator<Item = T>) -> sqlx::Result<()>
    where
        Vec<T>: Encode<'a, Postgres> + Type<Postgres>,
    {
        self.0.add(column.collect::<Vec<T>>()).map_err(sqlx::Error::Encode)
    }

    /// Adds `rows`, and returns the SQL that reads back those of the writes that are not stale.
    fn table(&mut self, columns: &str, rows: &[(usize, &[Value])]) -> sqlx::Result<String> {
        let first = self.0.len() + 1;
        self.add(rows.iter().map(|(job, _)| *job as i64))?;
        for (index, sample) in rows.first().into_iter().flat_map(|(_, row)| row.iter().enumerate()) {
            let column = rows.iter().map(|(_, row)| row.get(index));
            match sample {
                Value::Int(_) => self.add(column.map(|value| value?.int()))?,
                Value::Bytes(_) => self.add(column.map(|value| value?.bytes()))?,
                _ => self.add(column.map(|value| value?.text()))?,
            }
        }
        let parameters: Vec<_> = (first..=self.0.len()).map(|number| format!("${number}")).collect();
        Ok(format!("unnest({}) AS r(job, {columns}) WHERE job NOT IN (SELECT job FROM stale)", parameters.join(", ")))
    }
}

pub fn failure(error: sqlx::Error) -> Failure {
    let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned();
    match code.get(..2) {
        _ if code == "23505" => Failure::Refused(Error::Stale),
        // Cardinality, data, constraints and size limits: the classes that a row can cause.
        Some("21" | "22" | "23" | "54") => Failure::Refused(error.into()),
        _ => Failure::Broken(error.into()),
    }
}
