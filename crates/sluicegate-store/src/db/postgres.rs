//! Opening Postgres, and writing a batch to it in one round trip.

use std::{fmt::Write as _, sync::LazyLock};

use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection, Encode, PgConnection, Postgres, Row, Type,
    postgres::{PgArguments, PgConnectOptions},
};
use tokio::time::timeout;

use super::{CONNECT_TIMEOUT, Failure, READ_TIMEOUT, Table, Value, Write, schema, write::groups};
use crate::{Error, Result};

pub const READERS: usize = 8;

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

/// Brings the schema up to date, and returns how to connect.
pub async fn open(url: &str) -> Result<PgConnectOptions> {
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
    Ok(options)
}

pub fn describe(options: &PgConnectOptions) -> String {
    let database = options.get_database().unwrap_or(options.get_username());
    let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
    format!("Postgres at {host}:{}/{database}", options.get_port())
}

pub async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let mut connection = timeout(CONNECT_TIMEOUT, options.connect()).await??;
    sqlx::raw_sql(WRITER_SETTINGS).execute(&mut connection).await?;
    Ok(connection)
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
    static INSERT: LazyLock<String> = LazyLock::new(|| {
        let (_, columns) = Table::Events.layout();
        format!(
            "WITH taken AS (
             UPDATE counter SET position = position + 1, latest_ms = greatest(latest_ms, $3)
             WHERE $2 - 1 = (SELECT seq FROM events WHERE session_id = $1 AND seq >= $2 - 1 ORDER BY seq DESC LIMIT 1)
             RETURNING position, latest_ms)
         INSERT INTO events (position, latest_ms, {columns})
         SELECT position, latest_ms, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11 FROM taken"
        )
    });
    let query = sqlx::query(INSERT.as_str());
    let outcome = event.iter().fold(query, |query, value| value.bind_to(query)).execute(connection).await?;
    Ok(if outcome.rows_affected() == 0 { vec![0] } else { Vec::new() })
}

/// Inserts the rows of every write whose sessions are where it expects, and returns the indexes of the others.
///
/// A rival that commits while this statement runs is caught by the unique key instead. Every insert reads `taken`, so
/// the counter row is the first lock that any batch takes, and batches cannot deadlock. Without its lower bound on `seq`,
/// the search for a session's last event would read all of that session's entries on the page.
async fn insert(connection: &mut PgConnection, writes: &[&Write]) -> sqlx::Result<Vec<usize>> {
    let mut arrays = Arrays::default();
    let groups = groups(writes);
    let mut heads = Vec::with_capacity(writes.len());
    for (write, job) in writes.iter().zip(&groups) {
        heads.extend(write.heads.iter().filter(|head| !head.is_in_batch()).map(|head| (*job, head)));
    }
    arrays.add(heads.iter().map(|(job, _)| job))?;
    arrays.add(heads.iter().map(|(_, head)| &*head.session))?;
    arrays.add(heads.iter().map(|(_, head)| head.seq))?;
    let mut text = String::from(
        "WITH stale AS MATERIALIZED (
             SELECT job FROM unnest($1, $2, $3) AS head(job, session_id, seq)
             WHERE seq <> coalesce((SELECT seq FROM events WHERE session_id = head.session_id AND seq >= head.seq
                                    ORDER BY seq DESC LIMIT 1), 0))",
    );

    let events = Table::Events.rows(writes);
    if events.is_empty() {
        text.push_str(", taken AS (SELECT FROM counter FOR UPDATE)");
    } else {
        let (_, columns) = Table::Events.layout();
        let fresh = arrays.table(columns, &events, &groups)?;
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
            let fresh = arrays.table(columns, &rows, &groups)?;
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
    Ok(groups.iter().enumerate().filter(|(_, group)| stale.contains(group)).map(|(index, _)| index).collect())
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
    fn table(&mut self, columns: &str, rows: &[(usize, &[Value])], groups: &[i64]) -> sqlx::Result<String> {
        let first = self.0.len() + 1;
        self.add(rows.iter().map(|(write, _)| groups.get(*write)))?;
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
