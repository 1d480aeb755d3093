//! Copies SQLite's write-ahead log into the database beside the writer, which would otherwise stop to do it.
//!
//! SQLite starts the log again only when a write finds all of it copied. So another connection copies the bulk, and
//! the writer then copies the little that it has added meanwhile.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::File,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use sqlx::{SqliteConnection, sqlite::SqliteConnectOptions};
use tokio::task::JoinHandle;

use super::{Db, Write, sql};
use crate::{Error, Result};

const PAGE_BYTES: usize = 4096;
/// A long log lets one copy of a busy page stand for many writes of it.
const LOG_PAGES: usize = 12_000;
const COPY: &str = "PRAGMA wal_checkpoint(PASSIVE)";
const EMPTY: &str = "PRAGMA wal_checkpoint(TRUNCATE)";
const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub struct Checkpoints {
    readers: Db,
    path: PathBuf,
    /// An estimate of the log's length.
    pages: usize,
    copying: Option<JoinHandle<()>>,
    emptying: Option<JoinHandle<()>>,
}

impl Checkpoints {
    pub fn new(readers: Db, path: PathBuf) -> Self {
        Self { readers, path, pages: 0, copying: None, emptying: None }
    }

    /// SQLite's own checkpoints remain, for writes that are larger than they look, such as deletions.
    pub fn configure(options: SqliteConnectOptions) -> SqliteConnectOptions {
        let most = 2 * LOG_PAGES;
        options
            .pragma("wal_autocheckpoint", most.to_string())
            .pragma("journal_size_limit", (most * PAGE_BYTES).to_string())
    }

    /// A copy that fails loses nothing: the log stays, and the next one takes it up.
    pub async fn after_commit(&mut self, writer: &mut SqliteConnection, writes: &[&Write]) {
        let pages = |write: &&Write| write.rows.len() + write.then.len() + write.bytes / PAGE_BYTES;
        self.pages += 3 + writes.iter().map(pages).sum::<usize>();
        if self.copying.take_if(|copying| copying.is_finished()).is_some() {
            let _ = sqlx::raw_sql(COPY).execute(writer).await;
            self.pages = 0;
        } else if self.copying.is_none() && self.pages > LOG_PAGES {
            let (readers, path) = (self.readers.clone(), self.path.clone());
            self.copying = Some(tokio::spawn(async move {
                // The second copies what was written during the first.
                for _ in 0..2 {
                    let _ = readers.rows(sql(COPY)).await;
                    let path = path.clone();
                    let _ = tokio::task::spawn_blocking(|| flush(path)).await;
                }
            }));
        }
    }

    /// Removes the log, which still holds pages as they were before an erasure.
    pub async fn empty_log(&mut self, writer: &mut SqliteConnection) -> sqlx::Result<()> {
        // One checkpoint does not wait for another.
        if let Some(copying) = self.copying.take() {
            let _ = copying.await;
        }
        let blocked: Vec<bool> = sqlx::query_scalar(EMPTY).fetch_all(writer).await?;
        if blocked.contains(&true) && self.emptying.as_ref().is_none_or(JoinHandle::is_finished) {
            tracing::warn!("a long read keeps an erased key in SQLite's log, which will be emptied when the read ends");
            self.emptying = Some(tokio::spawn(empty_when_unused(self.readers.clone())));
        }
        self.pages = 0;
        Ok(())
    }
}

async fn empty_when_unused(readers: Db) {
    // Emptying holds up writers while it waits for a read, so it is tried only after a copy that no read held back.
    let try_to_empty = async || -> Result<bool> {
        let copy = readers.one(sql(COPY)).await?;
        let is_whole = !copy.get::<bool>("busy")? && copy.get::<i64>("log")? == copy.get::<i64>("checkpointed")?;
        Ok(is_whole && !readers.one(sql(EMPTY)).await?.get::<bool>("busy")?)
    };
    while !try_to_empty().await.unwrap_or_else(|error| error == Error::closed()) {
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}

/// SQLite syncs the database only at the end of a whole log, so the writer would otherwise wait for all that was copied.
fn flush(path: PathBuf) -> std::io::Result<()> {
    // Never closed: closing any descriptor of a file drops every lock that SQLite holds on it in this process.
    static FILES: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    match FILES.lock().unwrap_or_else(PoisonError::into_inner).entry(path) {
        Entry::Occupied(open) => open.get().sync_data(),
        Entry::Vacant(unopened) => {
            let file = File::options().write(true).open(unopened.key())?;
            unopened.insert(file).sync_data()
        }
    }
}
