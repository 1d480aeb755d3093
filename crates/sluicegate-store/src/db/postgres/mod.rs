//! Running statements on Postgres.
//!
//! Everything goes by the simple query protocol, with values written into the text. That leaves no prepared statement
//! or setting on a connection, so a pooler may give each transaction to a different one, and it lets a whole
//! transaction travel in one round trip.

pub(crate) mod literal;
mod server;
mod tunnel;

pub(super) use server::Server;
use sqlx::{AssertSqlSafe, PgConnection};

use super::{Failure, Row, Statement};
use crate::{Error, Result};

pub const READERS: usize = 8;

/// Starts everything that is sent. sqlx reads bytes only in hex. Compiling a plan takes longer than running any of ours.
/// Every join of ours follows a key, but on a table without statistics Postgres would read all of it for a hash join.
const SETTINGS: &str = "SET LOCAL bytea_output = hex; SET LOCAL jit = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off";

/// Starts every transaction that writes, whatever the database's defaults are. The timeouts free its locks if this
/// replica is cut off. The last statement returns no row.
pub const WRITE_SETTINGS: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL statement_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '5s';
    SELECT WHERE set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true) = ''";

pub(super) async fn run(connection: &mut PgConnection, statements: &[Statement]) -> Result<Vec<Row>, Failure> {
    let mut script = String::from(SETTINGS);
    for statement in statements {
        if statement.has_nul() {
            return Err(Failure::Refused(Error::Unavailable("Postgres cannot store U+0000 in text".into())));
        }
        script.push_str(";\n");
        literal::write_statement(&mut script, statement)?;
    }
    // `fetch_all` reads on to the end of the transaction, where a commit can still fail.
    let rows = sqlx::raw_sql(AssertSqlSafe(script)).fetch_all(connection).await.map_err(failure)?;
    Ok(rows.into_iter().map(Row::Postgres).collect())
}

fn failure(error: sqlx::Error) -> Failure {
    let code = error.as_database_error().and_then(|error| error.code()).unwrap_or_default().into_owned();
    match code.get(..2) {
        _ if code == "23505" => Failure::Refused(Error::Stale),
        // The server, or a pooler, has ended the connection.
        _ if matches!(error, sqlx::Error::Io(_)) || code.starts_with("57P") => Failure::Disconnected(error.into()),
        Some("08") => Failure::Disconnected(error.into()),
        // Cardinality, data, constraints, deadlocks and size limits: the classes that one commit of a batch can cause.
        Some("21" | "22" | "23" | "40" | "54") => Failure::Refused(error.into()),
        _ => Failure::Broken(error.into()),
    }
}
