//! Events: as given, as stored and chained, and as read back.

use crate::{
    Error, Result,
    db::{Row, Value},
    keys::{Cipher, Digest, Keys, Place, digest},
};

/// An event to append. It gets the seq after the one before it; a session's first is 1.
#[derive(Clone, Default)]
pub struct NewEvent {
    pub time_ms: i64,
    pub kind: &'static str,
    pub decision: Option<&'static str>,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    /// The types of its violations.
    pub violations: Vec<&'static str>,
    /// The audit JSON without personal parts. It stays readable after an erasure.
    pub public: String,
    /// The whole event, if it has personal parts.
    pub private: Option<Vec<u8>>,
}

/// An event read back: its private form if it has one and the session's key lives, else its public form.
pub struct Event {
    pub seq: u64,
    pub json: String,
}

/// The columns of `events` that [`StoredEvent::read`] needs, from a table called `e`.
pub(crate) const EVENT_COLUMNS: &str =
    "e.seq, e.time_ms, e.type, e.decision, e.tool, e.call_id, e.violations, e.hash, e.public, e.private";

/// A row of `events`. `S` is the type of the columns that hold one of a few fixed words.
pub(crate) struct StoredEvent<S = String> {
    pub seq: i64,
    pub hash: Digest,
    time_ms: i64,
    kind: S,
    decision: Option<S>,
    tool: Option<String>,
    call_id: Option<String>,
    /// Each type between commas, so that a filter can search for `,type,`.
    violations: String,
    public: String,
    private: Option<Vec<u8>>,
}

/// What a session's chain starts from. It covers the owner, so a session cannot be handed to another.
pub(crate) fn chain_start(keys: &Keys, session: &str, owner: &str) -> Digest {
    digest(&keys.chain, &[b"start", session.as_bytes(), owner.as_bytes()])
}

/// What the chain starts from again when the events before `seq` are pruned. Only the key's holder can prune.
pub(crate) fn chain_restart(keys: &Keys, session: &str, owner: &str, seq: i64) -> Digest {
    digest(&keys.chain, &[b"restart", session.as_bytes(), owner.as_bytes(), &seq.to_le_bytes()])
}

impl<S: AsRef<str>> StoredEvent<S> {
    /// The hash covers the stored forms, so it still verifies once the session's key is gone.
    pub fn hash_after(&self, keys: &Keys, previous: &Digest) -> Digest {
        let present = [self.decision.is_some(), self.tool.is_some(), self.call_id.is_some(), self.private.is_some()];
        digest(
            &keys.chain,
            &[
                previous,
                &self.seq.to_le_bytes(),
                &self.time_ms.to_le_bytes(),
                &present.map(u8::from),
                self.kind.as_ref().as_bytes(),
                self.decision.as_ref().map_or("", S::as_ref).as_bytes(),
                self.tool.as_deref().unwrap_or_default().as_bytes(),
                self.call_id.as_deref().unwrap_or_default().as_bytes(),
                self.violations.as_bytes(),
                self.public.as_bytes(),
                self.private.as_deref().unwrap_or_default(),
            ],
        )
    }
}

impl StoredEvent<&'static str> {
    /// `private` is the event's private form, encrypted.
    pub fn chained(keys: &Keys, previous: &Digest, seq: i64, event: NewEvent, private: Option<Vec<u8>>) -> Self {
        let NewEvent { time_ms, kind, decision, tool, call_id, public, .. } = event;
        let violations =
            if event.violations.is_empty() { String::new() } else { format!(",{},", event.violations.join(",")) };
        let mut stored =
            Self { seq, hash: [0; 32], time_ms, kind, decision, tool, call_id, violations, public, private };
        stored.hash = stored.hash_after(keys, previous);
        stored
    }

    pub fn into_values(self, session: Value) -> Vec<Value> {
        vec![
            session,
            self.seq.into(),
            self.time_ms.into(),
            Value::word(Some(self.kind)),
            Value::word(self.decision),
            self.tool.into(),
            self.call_id.into(),
            self.violations.into(),
            self.hash.to_vec().into(),
            self.public.into(),
            self.private.into(),
        ]
    }
}

impl StoredEvent {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            seq: row.get("seq")?,
            // A hash of the wrong length reads as one that matches nothing.
            hash: row.get::<&[u8]>("hash")?.try_into().unwrap_or_default(),
            time_ms: row.get("time_ms")?,
            kind: row.get("type")?,
            decision: row.get("decision")?,
            tool: row.get("tool")?,
            call_id: row.get("call_id")?,
            violations: row.get("violations")?,
            public: row.get("public")?,
            private: row.get("private")?,
        })
    }

    pub fn into_event(self, cipher: Option<&Cipher>) -> Result<Event> {
        Event::open(self.seq, self.public, self.private, cipher)
    }
}

impl Event {
    pub(crate) fn open(seq: i64, public: String, private: Option<Vec<u8>>, cipher: Option<&Cipher>) -> Result<Self> {
        let json = match private.zip(cipher) {
            Some((private, cipher)) => String::from_utf8(cipher.decrypt(Place::Event { seq }, private)?)
                .map_err(|_| Error::Damaged("an event is not UTF-8"))?,
            None => public,
        };
        Ok(Self { seq: seq.cast_unsigned(), json })
    }
}
