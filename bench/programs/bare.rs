//! The floor for one connection's latency: an HTTP handler that commits the request's body as one row, and no more.

use std::sync::Arc;

use anyhow::Result;
use axum::{Router, extract::State, http::StatusCode, routing::post};
use clap::Parser;
use sqlx::{
    ConnectOptions, PgConnection, SqliteConnection,
    postgres::PgConnectOptions,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};
use tokio::{net::TcpListener, sync::Mutex};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const INSERT: &str = "INSERT INTO bare (body) VALUES ($1)";

#[derive(Parser)]
struct Arguments {
    /// A Postgres URL, or the path of an SQLite file.
    database: String,
    port: u16,
}

enum Database {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { database, port } = Arguments::parse();
    let database = if database.starts_with("postgres://") {
        let mut connection = database.parse::<PgConnectOptions>()?.disable_statement_logging().connect().await?;
        sqlx::raw_sql("CREATE TABLE bare (id BIGSERIAL PRIMARY KEY, body TEXT)").execute(&mut connection).await?;
        Database::Postgres(connection)
    } else {
        let options = SqliteConnectOptions::new().filename(database).create_if_missing(true);
        let options = options.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
        let mut connection = options.disable_statement_logging().connect().await?;
        sqlx::raw_sql("CREATE TABLE bare (id INTEGER PRIMARY KEY, body TEXT)").execute(&mut connection).await?;
        Database::Sqlite(connection)
    };
    let router = Router::new().route("/check-call", post(commit)).with_state(Arc::new(Mutex::new(database)));
    Ok(axum::serve(TcpListener::bind(("127.0.0.1", port)).await?, router).await?)
}

async fn commit(State(database): State<Arc<Mutex<Database>>>, body: String) -> Result<String, StatusCode> {
    let outcome = match &mut *database.lock().await {
        Database::Postgres(connection) => sqlx::query(INSERT).bind(&body).execute(connection).await.map(drop),
        Database::Sqlite(connection) => sqlx::query(INSERT).bind(&body).execute(connection).await.map(drop),
    };
    outcome.map(|()| body).map_err(|_| StatusCode::SERVICE_UNAVAILABLE)
}
