//! Connections, and what their failures mean.
//!
//! sqlx's own pool pings each connection that it takes back, which doubles the round trips of a short statement. It
//! does so with no timeout, so one that went silent, as in a failover, would keep its place for ever.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::{ConnectOptions, Connection as _, PgConnection, SqliteConnection, sqlite::SqliteConnectOptions};
use tokio::time::timeout;

use super::{CONNECT_TIMEOUT, Row, Statement, postgres, sqlite};
use crate::{Error, Result};

/// A pool closes all but one of the connections that have been unused for this long.
const SPARE_AFTER: Duration = Duration::from_secs(1);
/// A connection unused for this long is replaced. A firewall may have forgotten it, and using it would only time out.
const REPLACE_AFTER: Duration = Duration::from_secs(180);

/// Why statements were not acknowledged.
pub(crate) enum Failure {
    /// Nothing was written, because of something in the statements.
    Refused(Error),
    /// The connection was closed, probably while it was idle. The statements may have run.
    Disconnected(Error),
    /// The database failed or did not answer. The statements may have run.
    Broken(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

impl From<Failure> for Error {
    fn from((Failure::Refused(error) | Failure::Disconnected(error) | Failure::Broken(error)): Failure) -> Self {
        error
    }
}

/// How to connect.
pub(super) enum Source {
    Postgres(postgres::Server),
    Sqlite(SqliteConnectOptions),
}

enum Connection {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

struct Pooled {
    connection: Connection,
    used: Instant,
}

struct Manager(Arc<Source>);

impl managed::Manager for Manager {
    type Type = Pooled;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Pooled> {
        let connection = match &*self.0 {
            Source::Postgres(server) => Connection::Postgres(server.connect().await?),
            Source::Sqlite(options) => Connection::Sqlite(options.connect().await?),
        };
        Ok(Pooled { connection, used: Instant::now() })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<sqlx::Error> {
        match pooled.connection {
            Connection::Postgres(_) if pooled.used.elapsed() > REPLACE_AFTER => Err(RecycleError::message("idle")),
            _ => Ok(()),
        }
    }
}

/// A connection in use. Unless it is released it is closed, since the database may still be at work on it.
pub(crate) struct Lease(Option<Object<Manager>>);

impl Lease {
    /// Runs statements in turn, and gives the rows of them all. On Postgres that is one round trip, and one transaction
    /// unless the statements begin their own.
    pub async fn run(&mut self, statements: &[Statement]) -> Result<Vec<Row>, Failure> {
        match &mut self.0.as_mut().ok_or_else(Error::closed)?.connection {
            Connection::Postgres(connection) => postgres::run(connection, statements).await,
            Connection::Sqlite(connection) => sqlite::run(connection, statements).await,
        }
    }

    pub fn release(mut self) {
        if let Some(mut pooled) = self.0.take() {
            pooled.used = Instant::now();
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

#[derive(Clone)]
pub(super) struct Pool(managed::Pool<Manager>);

impl Pool {
    pub fn new(source: &Arc<Source>, size: usize) -> Self {
        // The connection used last is used again, so that the others become spare.
        let pool = managed::Pool::builder(Manager(Arc::clone(source))).max_size(size).queue_mode(QueueMode::Lifo);
        let pool = pool.build().expect("only a timeout can be set wrongly");
        let weak = pool.weak();
        tokio::spawn(async move {
            while let Some(pool) = weak.upgrade().filter(|pool| !pool.is_closed()) {
                Self(pool).close_spare().await;
                tokio::time::sleep(SPARE_AFTER).await;
            }
        });
        Self(pool)
    }

    pub fn source(&self) -> &Source {
        &self.0.manager().0
    }

    pub async fn lease(&self) -> Result<Lease, Failure> {
        match timeout(CONNECT_TIMEOUT, self.0.get()).await.map_err(Error::from)? {
            Ok(pooled) => Ok(Lease(Some(pooled))),
            Err(PoolError::Backend(error)) => Err(Failure::Broken(error.into())),
            Err(_) => Err(Failure::Broken(Error::closed())),
        }
    }

    /// Runs statements, on a new connection if the first was closed, so that a restart of the database fails no
    /// later request.
    pub async fn run(&self, statements: &[Statement]) -> Result<Vec<Row>> {
        let attempt = async || {
            let mut lease = self.lease().await?;
            lease.run(statements).await.inspect(|_| lease.release())
        };
        match attempt().await {
            Err(Failure::Disconnected(_)) => {
                self.0.retain(|_, _| false);
                Ok(attempt().await?)
            }
            outcome => Ok(outcome?),
        }
    }

    async fn close_spare(self) {
        let mut left = self.0.status().size;
        let retained = self.0.retain(|pooled, _| {
            let is_spare = left > 1 && pooled.used.elapsed() > SPARE_AFTER;
            left -= usize::from(is_spare);
            !is_spare
        });
        let _ = timeout(CONNECT_TIMEOUT, close_all(retained.removed)).await;
    }

    /// SQLite folds its log into the database when its last connection is closed.
    pub async fn close(&self) {
        let idle = self.0.retain(|_, _| false).removed;
        self.0.close();
        close_all(idle).await;
    }
}

async fn close_all(connections: Vec<Pooled>) {
    for pooled in connections {
        let _ = match pooled.connection {
            Connection::Postgres(connection) => connection.close().await,
            Connection::Sqlite(connection) => connection.close().await,
        };
    }
}
