//! Sluicegate's event store, on Postgres or SQLite.
//!
//! A session is an append-only, hash-chained log of events, with variables and approvals beside it. The store
//! takes strings and bytes, knows nothing of what they mean, and owns all cryptography.

mod append;
mod approvals;
mod audit;
mod call_history;
mod content;
mod db;
mod ending;
mod error;
mod event;
mod keys;
mod log;
mod marks;
mod policies;
mod receipt;
mod sessions;
mod variables;
mod verify;
mod writer;

use std::sync::Arc;

pub use append::Append;
pub use approvals::{Approval, ApprovalChange, ApprovalFilter, NewApproval};
pub use audit::{AUDIT_PAGE_BYTES, AuditEvent, AuditFilter, AuditPage};
pub use call_history::Run;
pub use db::Location;
pub use ending::Ending;
pub use error::{Error, Result};
pub use event::{Event, NewEvent};
pub use keys::MasterKey;
pub use log::{Loaded, Log, Snapshot};
pub use receipt::Receipt;
pub use sessions::{Principal, SessionFilter, SessionRow};
pub use variables::{Variable, VariableMeta};
pub use verify::{EventId, Flaw, Tally, Verified};

use db::{Db, sql};
use keys::Keys;
use writer::Writer;

/// A handle on the store. Clones share its connections and its one writer.
#[derive(Clone)]
pub struct Store {
    db: Db,
    keys: Arc<Keys>,
    writer: Writer,
}

/// One page of a listing.
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `after` that gives the next page; `None` on the last.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// Makes a page of `limit` items from a query that asked for one more.
    fn cut(mut items: Vec<T>, limit: usize, cursor: impl Fn(&T) -> &str) -> Self {
        let more = items.len() > limit;
        items.truncate(limit);
        let next = items.last().filter(|_| more).map(|last| cursor(last).to_owned());
        Self { items, next }
    }
}

impl Store {
    /// Connects, brings the schema up to date, and checks that the store was made with this key.
    pub async fn open(location: Location, key: MasterKey) -> Result<Self> {
        let db = Db::open(&location).await?;
        let keys = Keys::derive(&key);
        let claim = "INSERT INTO settings (name, value) VALUES ('key_check', $1) ON CONFLICT DO NOTHING";
        db.rows(sql(claim).bind(keys.check())).await?;
        let stored = db.one(sql("SELECT value FROM settings WHERE name = 'key_check'")).await?;
        if stored.get::<Vec<u8>>("value")? != keys.check() {
            db.close().await;
            return Err(Error::WrongKey);
        }
        Ok(Self { writer: Writer::spawn(db.clone()), db, keys: Arc::new(keys) })
    }

    /// Names the database for people, without its password.
    pub fn description(&self) -> String {
        self.db.description()
    }

    /// Calls `observer` with the number of commits in each batch written. Only the first observer is kept.
    pub fn observe_batches(&self, observer: impl Fn(usize) + Send + Sync + 'static) {
        self.writer.observe(Box::new(observer));
    }

    /// Whether commits are waiting for each other, so that work which can be put off should be.
    pub fn is_busy(&self) -> bool {
        self.writer.is_busy()
    }

    /// Succeeds if the database answers and, when the last write failed, takes writes again.
    pub async fn ready(&self) -> Result<()> {
        self.committed().await?;
        self.writer.ready().await
    }

    /// Finishes the commits that are queued, then disconnects. Later calls on any clone are `Unavailable`.
    pub async fn close(&self) {
        self.writer.close().await;
        self.db.close().await;
    }
}
