//! A connection of the test's own to a server's database.

use sluicegate_testkit::server::Server;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, PgConnection, SqliteConnection};

pub enum Database {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Database {
    pub async fn of(server: &Server) -> Self {
        let file = SqliteConnectOptions::new().filename(server.data_dir().join("sluicegate.db"));
        match server.store().url() {
            None => Self::Sqlite(SqliteConnection::connect_with(&file).await.unwrap()),
            Some(url) => Self::Postgres(PgConnection::connect(url).await.unwrap()),
        }
    }

    pub async fn run(&mut self, sqlite: &'static str, postgres: &'static str) {
        match self {
            Self::Sqlite(connection) => sqlx::raw_sql(sqlite).execute(connection).await.map(drop).unwrap(),
            Self::Postgres(connection) => sqlx::raw_sql(postgres).execute(connection).await.map(drop).unwrap(),
        }
    }

    /// Keeps the server's commits waiting until [`Self::release_commits`].
    pub async fn hold_commits(&mut self) {
        self.run("BEGIN IMMEDIATE", "BEGIN; LOCK TABLE events IN EXCLUSIVE MODE").await;
    }

    pub async fn release_commits(&mut self) {
        self.run("ROLLBACK", "ROLLBACK").await;
    }
}
