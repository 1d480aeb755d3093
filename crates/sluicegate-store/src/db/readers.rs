//! The connections that reads go through.
//!
//! sqlx's own pool pings each connection that it takes back, which nearly doubles the cost of a short read. It does so
//! with no timeout, so one that went silent, as in a failover, would keep its place for ever.

use std::time::Instant;

use deadpool::managed::{Manager, Metrics, Pool, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::{
    ConnectOptions, Connection, PgConnection, SqliteConnection, postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};
use tokio::time::timeout;

use super::{CONNECT_TIMEOUT, Row, Statement, TEST_AFTER};
use crate::{Error, Result};

/// How to connect.
pub(super) enum Source {
    Postgres(PgConnectOptions),
    Sqlite(SqliteConnectOptions),
}

enum Link {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

pub(super) struct Reader {
    link: Link,
    /// `None` during a read, and so after one that failed or was abandoned.
    idle_since: Option<Instant>,
}

impl Manager for Source {
    type Type = Reader;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Reader> {
        let link = match self {
            Self::Postgres(options) => Link::Postgres(options.connect().await?),
            Self::Sqlite(options) => Link::Sqlite(options.connect().await?),
        };
        Ok(Reader { link, idle_since: None })
    }

    async fn recycle(&self, reader: &mut Reader, _: &Metrics) -> RecycleResult<sqlx::Error> {
        match (&mut reader.link, reader.idle_since) {
            (_, None) => Err(RecycleError::message("its last read did not finish")),
            (Link::Postgres(connection), Some(since)) if since.elapsed() > TEST_AFTER => Ok(connection.ping().await?),
            _ => Ok(()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Readers(Pool<Source>);

impl Readers {
    pub fn new(source: Source, count: usize) -> Self {
        // The one used last has its statements prepared, and needs no test.
        let pool = Pool::builder(source).max_size(count).queue_mode(QueueMode::Lifo);
        Self(pool.build().expect("only a timeout can be set wrongly"))
    }

    pub fn source(&self) -> &Source {
        self.0.manager()
    }

    pub async fn rows(&self, statement: &Statement) -> Result<Vec<Row>> {
        let mut reader = timeout(CONNECT_TIMEOUT, self.0.get()).await?.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            _ => Error::closed(),
        })?;
        reader.idle_since = None;
        let rows = match &mut reader.link {
            Link::Postgres(link) => statement.query().fetch_all(link).await?.into_iter().map(Row::Postgres).collect(),
            Link::Sqlite(link) => statement.query().fetch_all(link).await?.into_iter().map(Row::Sqlite).collect(),
        };
        reader.idle_since = Some(Instant::now());
        Ok(rows)
    }

    /// SQLite folds its log into the database when its last connection is closed.
    pub async fn close(&self) {
        let idle = self.0.retain(|_, _| false).removed;
        self.0.close();
        for reader in idle {
            let _ = match reader.link {
                Link::Postgres(connection) => connection.close().await,
                Link::Sqlite(connection) => connection.close().await,
            };
        }
    }
}
