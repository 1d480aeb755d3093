//! The handle on one session, and loading it.

use std::sync::Arc;

use crate::{
    Ending, Error, Event, Receipt, Result, Store,
    db::sql,
    event::{EVENT_COLUMNS, StoredEvent, chain_restart, chain_start},
    keys::{Digest, Place, SessionKey},
};

/// A session as of its last event, which may still be on its way to the disk. Committing to it succeeds only if that
/// event gets there, and is still the last.
pub struct Log {
    pub(crate) id: Arc<str>,
    pub(crate) owner: String,
    pub(crate) parent: Option<String>,
    pub(crate) seq: i64,
    pub(crate) chain: Digest,
    /// After an erasure, a key that is stored nowhere.
    pub(crate) key: SessionKey,
    pub(crate) ending: Option<Ending>,
    /// Set while a commit is being prepared, and left set if that fails or is abandoned.
    pub(crate) in_doubt: bool,
    pub(crate) last_commit: Option<Receipt>,
}

impl Log {
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the credential that created the session.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    /// The seq of the last event; 0 before the first commit.
    pub fn seq(&self) -> u64 {
        self.seq.cast_unsigned()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// The key for the session's digests of content.
    pub fn digest_key(&self) -> [u8; 32] {
        self.key.digest_key()
    }

    /// Whether a commit to it has failed, so that the session must be loaded again.
    pub fn is_spent(&self) -> bool {
        self.in_doubt || self.last_commit.as_ref().is_some_and(Receipt::has_failed)
    }

    /// Waits until reads will find all of its events. It is false if they never will.
    pub async fn is_written(&self) -> bool {
        if let Some(commit) = &self.last_commit {
            let _ = commit.written().await;
        }
        !self.is_spent()
    }

    pub(crate) fn is_erased(&self) -> bool {
        self.ending >= Some(Ending::Erase)
    }
}

pub struct Snapshot {
    /// The last event that `state` includes.
    pub seq: u64,
    pub state: Vec<u8>,
}

pub struct Loaded {
    pub log: Log,
    pub snapshot: Option<Snapshot>,
    /// The events after the snapshot, in order. Once the session is erased, its last event alone.
    pub events: Vec<Event>,
}

impl Store {
    /// A session that its first commit will store. That commit is `Stale` if the id is or ever was in use.
    pub fn new_log(&self, id: &str, owner: &str, parent: Option<&str>) -> Log {
        Log {
            id: id.into(),
            owner: owner.to_owned(),
            parent: parent.map(str::to_owned),
            seq: 0,
            chain: chain_start(&self.keys, id, owner),
            key: SessionKey::generate(),
            ending: None,
            in_doubt: false,
            last_commit: None,
        }
    }

    /// Reads a session as of one instant, and checks the chain over the events that its state is rebuilt from.
    pub async fn load(&self, id: &str) -> Result<Option<Loaded>> {
        // The first event read carries the snapshot that was taken at it.
        let query = format!(
            "SELECT s.owner, s.parent, s.wrapped_key, s.ending, CASE WHEN e.seq = p.seq THEN p.state END AS state,
                    {EVENT_COLUMNS}
             FROM sessions s
             LEFT JOIN snapshots p ON p.session_id = s.id
             LEFT JOIN events e ON e.session_id = s.id AND e.seq >= CASE
                 WHEN s.ending = 'erased' THEN (SELECT max(seq) FROM events WHERE session_id = $1)
                 ELSE coalesce(p.seq, 0) END
             WHERE s.id = $1 ORDER BY e.seq"
        );
        let rows = self.db.rows(sql(query).bind(id)).await?;
        let Some(first) = rows.first() else { return Ok(None) };
        let first_seq = first.get::<Option<i64>>("seq")?.ok_or(Error::Damaged("a session has lost its events"))?;

        let mut log = self.new_log(id, first.get("owner")?, first.get("parent")?);
        log.ending = Ending::read(first)?;
        if !log.is_erased() {
            log.key = self.keys.unwrap(id, first.get::<Option<_>>("wrapped_key")?.unwrap_or_default())?;
        }
        if log.ending == Some(Ending::Prune) {
            log.chain = chain_restart(&self.keys, id, &log.owner, first_seq);
        }
        let cipher = (!log.is_erased()).then(|| log.key.cipher());

        let (mut snapshot, mut events) = (None, Vec::with_capacity(rows.len()));
        for row in &rows {
            let event = StoredEvent::read(row)?;
            let previous = std::mem::replace(&mut log.chain, event.hash);
            log.seq = event.seq;
            if let Some((state, cipher)) = row.get::<Option<Vec<u8>>>("state")?.zip(cipher.as_ref()) {
                let state = cipher.decrypt(Place::Snapshot { chain: &event.hash }, state)?;
                snapshot = Some(Snapshot { seq: log.seq(), state });
            } else if log.ending == Some(Ending::Erase) || event.hash_after(&self.keys, &previous) == event.hash {
                events.push(event.into_event(cipher.as_ref())?);
            } else {
                return Err(Error::Damaged("a session's hash chain is broken"));
            }
        }
        Ok(Some(Loaded { log, snapshot, events }))
    }

    /// Whether `log` is at the session's last event.
    pub async fn is_current(&self, log: &Log) -> Result<bool> {
        if !log.is_written().await {
            return Ok(false);
        }
        let query = sql("SELECT hash FROM events WHERE session_id = $1 ORDER BY seq DESC LIMIT 1").bind(log.id());
        let Some(last) = self.db.optional(query).await? else { return Ok(false) };
        Ok(last.get::<&[u8]>("hash")? == log.chain)
    }

    /// The events that name a call, in order. This scans the session.
    pub async fn events_of_call(&self, log: &Log, call_id: &str) -> Result<Vec<Event>> {
        let query = format!(
            "SELECT {EVENT_COLUMNS} FROM events e WHERE session_id = $1 AND call_id = $2 AND seq <= $3 ORDER BY seq"
        );
        let rows = self.db.rows(sql(query).bind(log.id()).bind(call_id).bind(log.seq)).await?;
        let cipher = (!log.is_erased()).then(|| log.key.cipher());
        rows.iter().map(|row| StoredEvent::read(row)?.into_event(cipher.as_ref())).collect()
    }
}
