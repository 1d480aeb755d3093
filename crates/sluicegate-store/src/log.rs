//! The handle on one session.

use std::sync::Arc;

use sluicegate_api::ids::{CallId, Name, SessionId};

use crate::{
    Ending, Error, Event, Receipt, Result, Store,
    db::sql,
    event::{EVENT_COLUMNS, StoredEvent, chain_start},
    head::Head,
    keys::{Seal, SessionKey},
    state::Era,
};

/// A session as of its last event, which may still be on its way to the disk. Committing to it succeeds only if that
/// event gets there, and is still the last.
pub struct Log {
    pub(crate) head: Head,
    /// The seal that the head has in the store; `None` before the first commit.
    pub(crate) seal: Option<Seal>,
    pub(crate) era: Arc<Era>,
    /// After an erasure, a key that is stored nowhere.
    pub(crate) key: SessionKey,
    /// Set while a commit is being prepared, and left set if that fails or is abandoned.
    pub(crate) in_doubt: bool,
    pub(crate) last_commit: Option<Receipt>,
}

impl Log {
    pub fn id(&self) -> &SessionId {
        &self.head.id
    }

    /// The name of the credential that created the session.
    pub fn owner(&self) -> &Name {
        &self.head.owner
    }

    pub fn parent(&self) -> Option<&SessionId> {
        self.head.parent.as_ref()
    }

    /// The seq of the last event; 0 before the first commit.
    pub fn seq(&self) -> u64 {
        self.head.seq.cast_unsigned()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.head.ending
    }

    /// Whether the store has gone back to an earlier state since the last commit, so that events may be missing from the
    /// end. The next commit must account for that, because it makes this false.
    pub fn predates_restore(&self) -> bool {
        self.head.restored_ms != self.era.restored_ms
    }

    /// The key for the session's digests of content.
    pub fn digest_key(&self) -> [u8; 32] {
        self.key.digest_key()
    }

    /// Whether a commit to it has failed, so that the session must be loaded again.
    pub fn needs_reload(&self) -> bool {
        self.in_doubt || self.last_commit.as_ref().is_some_and(Receipt::has_failed)
    }

    /// Waits until reads will find all of its events. It is false if they never will.
    pub async fn is_written(&self) -> bool {
        if let Some(commit) = &self.last_commit {
            let _ = commit.written().await;
        }
        !self.needs_reload()
    }
}

impl Store {
    /// A session that its first commit will store. That commit is `Stale` if the id is or ever was in use.
    pub fn new_log(&self, id: &SessionId, owner: &Name, parent: Option<&SessionId>) -> Log {
        let era = self.state.era();
        let head = Head {
            id: id.clone(),
            owner: owner.clone(),
            parent: parent.cloned(),
            ending: None,
            seq: 0,
            hash: chain_start(&era.keys, id.as_str(), owner.as_str()),
            restored_ms: era.restored_ms,
        };
        Log { head, seal: None, era, key: SessionKey::generate(), in_doubt: false, last_commit: None }
    }

    /// Whether `log` is at the session's last event, and in the store's present era.
    pub async fn is_current(&self, log: &Log) -> Result<bool> {
        if !log.is_written().await {
            return Ok(false);
        }
        let query = sql("SELECT era, (SELECT seal FROM heads WHERE session_id = $1) AS seal FROM store_state");
        let row = self.db.one(query.bind(log.id())).await?;
        if row.get::<i64>("era")? != log.era.id {
            return self.state.read().await.map(|_| false);
        }
        Ok(Some(row.digest("seal")?) == log.seal)
    }

    /// The events that name a call, in order, each checked against the chain. This scans the session.
    pub async fn events_of_call(&self, log: &Log, call_id: &CallId) -> Result<Vec<Event>> {
        let query = format!(
            "SELECT {EVENT_COLUMNS}, (SELECT hash FROM events WHERE session_id = $1 AND seq = e.seq - 1) AS previous
             FROM events e WHERE session_id = $1 AND call_id = $2 AND seq <= $3 ORDER BY seq"
        );
        let rows = self.db.rows(sql(query).bind(log.id()).bind(call_id).bind(log.head.seq)).await?;
        let cipher = log.key.cipher();
        let read = |row| {
            let event = StoredEvent::read(row)?;
            if !event.follows(&row.digest("previous")?, &log.era.keys) {
                return Err(Error::Damaged("a session's hash chain is broken"));
            }
            event.into_event(&cipher)
        };
        rows.iter().map(read).collect()
    }
}
