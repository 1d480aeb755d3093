//! The connections that reads go through.
//!
//! sqlx's own pool pings each connection that it takes back, which nearly doubles the cost of a short read. It does so
//! with no timeout, so one that went silent, as in a failover, would keep its place for ever.

use std::time::{Duration, Instant};

use deadpool::managed::{Manager, Metrics, Object, Pool, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::{
    ConnectOptions, Connection, PgConnection, SqliteConnection, postgres::PgConnectOptions,
    sqlite::SqliteConnectOptions,
};
use tokio::time::timeout;

use super::{CONNECT_TIMEOUT, Row, Statement, TEST_AFTER};
use crate::{Error, Result};

/// A reader unused for this long is replaced, since a test of one that a firewall has forgotten would only time out.
const REPLACE_AFTER: Duration = Duration::from_secs(60);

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
    used: Instant,
}

impl Manager for Source {
    type Type = Reader;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Reader> {
        let link = match self {
            Self::Postgres(options) => Link::Postgres(options.connect().await?),
            Self::Sqlite(options) => Link::Sqlite(options.connect().await?),
        };
        Ok(Reader { link, used: Instant::now() })
    }

    async fn recycle(&self, reader: &mut Reader, _: &Metrics) -> RecycleResult<sqlx::Error> {
        match (&mut reader.link, reader.used.elapsed()) {
            (Link::Postgres(_), idle) if idle > REPLACE_AFTER => Err(RecycleError::message("it was idle for long")),
            (Link::Postgres(connection), idle) if idle > TEST_AFTER => Ok(connection.ping().await?),
            _ => Ok(()),
        }
    }
}

/// Closes a connection whose read failed or was abandoned, since the database may still be at work on it.
struct Unfinished(Option<Object<Source>>);

impl Drop for Unfinished {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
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
        let reader = timeout(CONNECT_TIMEOUT, self.0.get()).await?.map_err(|error| match error {
            PoolError::Backend(error) => error.into(),
            _ => Error::closed(),
        })?;
        let mut unfinished = Unfinished(None);
        let reader = unfinished.0.insert(reader);
        let rows = match &mut reader.link {
            Link::Postgres(link) => statement.query().fetch_all(link).await?.into_iter().map(Row::Postgres).collect(),
            Link::Sqlite(link) => statement.query().fetch_all(link).await?.into_iter().map(Row::Sqlite).collect(),
        };
        reader.used = Instant::now();
        unfinished.0 = None;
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
