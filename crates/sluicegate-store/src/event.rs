//! Events: as given, as stored and chained, and as read back.

use jiff::Timestamp;
use sluicegate_api::event::{self, EventType};
use sluicegate_api::ids::{CallId, ToolName};
use sluicegate_api::{Decision, ViolationType};

use crate::{
    Error, Result,
    db::Row,
    keys::{Cipher, Digest, Keys, Place, digest},
};

const USUAL_EVENT_BYTES: usize = 768;

/// An event to append. It gets the seq after the one before it; a session's first is 1.
#[derive(Clone)]
pub struct NewEvent {
    pub time: Timestamp,
    pub kind: EventType,
    pub decision: Option<Decision>,
    pub tool: Option<ToolName>,
    pub call_id: Option<CallId>,
    pub violations: Vec<ViolationType>,
    /// Its JSON without its personal parts. This stays readable after an erasure.
    pub public: String,
    /// Its whole JSON, if it has personal parts. This is encrypted.
    pub private: Option<String>,
}

impl NewEvent {
    /// The length of the JSON that a load reads.
    pub fn bytes(&self) -> usize {
        self.private.as_ref().unwrap_or(&self.public).len()
    }
}

impl From<&event::Event> for NewEvent {
    fn from(event: &event::Event) -> Self {
        let json = |event: &event::Event| {
            let mut json = Vec::with_capacity(USUAL_EVENT_BYTES);
            serde_json::to_writer(&mut json, event).expect("an event's keys are all text");
            String::from_utf8(json).expect("JSON is UTF-8")
        };
        let (index, erased) = (event.body.index(), event.without_personal_parts());
        Self {
            time: event.time,
            kind: (&event.body).into(),
            decision: index.decision,
            tool: index.tool.cloned(),
            call_id: index.call_id.cloned(),
            violations: index.violations.iter().map(|violation| violation.kind).collect(),
            public: json(erased.as_ref().unwrap_or(event)),
            private: erased.map(|_| json(event)),
        }
    }
}

/// An event read back for its session's own use, whole.
pub struct Event {
    pub seq: u64,
    pub json: String,
}

/// The columns of `events` that [`StoredEvent::read`] needs, from a table called `e`.
pub(crate) const EVENT_COLUMNS: &str =
    "e.seq, e.time_ms, e.type, e.decision, e.tool, e.call_id, e.violations, e.hash, e.public, e.private";

/// A row of `events`. Its columns are plain text, since one that was edited must still be read to be reported.
pub(crate) struct StoredEvent {
    pub seq: i64,
    pub time_ms: i64,
    pub kind: String,
    pub decision: Option<String>,
    pub tool: Option<String>,
    pub call_id: Option<String>,
    /// Each type between commas, so that a filter can search for `,type,`.
    pub violations: String,
    pub hash: Digest,
    pub public: String,
    pub private: Option<Vec<u8>>,
}

/// What a session's chain starts from. It covers the owner, so a session cannot be handed to another.
pub(crate) fn chain_start(keys: &Keys, session: &str, owner: &str) -> Digest {
    digest(&keys.chain, &[b"start", session.as_bytes(), owner.as_bytes()])
}

/// What the chain starts from again when the events before `seq` are pruned. Only the key's holder can prune.
pub(crate) fn chain_restart(keys: &Keys, session: &str, owner: &str, seq: i64) -> Digest {
    digest(&keys.chain, &[b"restart", session.as_bytes(), owner.as_bytes(), &seq.to_le_bytes()])
}

impl StoredEvent {
    /// The event at `seq`, after the one whose hash is `previous`. `private` is its private form, encrypted.
    pub fn chained(event: NewEvent, private: Option<Vec<u8>>, seq: i64, previous: &Digest, keys: &Keys) -> Self {
        let violations: String = event.violations.iter().flat_map(|kind| [",", kind.into()]).collect();
        let mut stored = Self {
            seq,
            time_ms: event.time.as_millisecond(),
            kind: event.kind.to_string(),
            decision: event.decision.map(|decision| decision.to_string()),
            tool: event.tool.map(|tool| tool.as_str().to_owned()),
            call_id: event.call_id.map(|id| id.as_str().to_owned()),
            violations: if violations.is_empty() { violations } else { violations + "," },
            hash: Digest::default(),
            public: event.public,
            private,
        };
        stored.hash = stored.hash_after(previous, keys);
        stored
    }

    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            seq: row.get("seq")?,
            time_ms: row.get("time_ms")?,
            kind: row.get("type")?,
            decision: row.get("decision")?,
            tool: row.get("tool")?,
            call_id: row.get("call_id")?,
            violations: row.get("violations")?,
            hash: row.digest("hash")?,
            public: row.get("public")?,
            private: row.get("private")?,
        })
    }

    /// Whether it is the event that was written after the one with this hash.
    pub fn follows(&self, previous: &Digest, keys: &Keys) -> bool {
        self.hash_after(previous, keys) == self.hash
    }

    /// The hash covers the stored forms, so it still verifies once the session's key is gone.
    fn hash_after(&self, previous: &Digest, keys: &Keys) -> Digest {
        let present = [self.decision.is_some(), self.tool.is_some(), self.call_id.is_some(), self.private.is_some()];
        digest(
            &keys.chain,
            &[
                previous,
                &self.seq.to_le_bytes(),
                &self.time_ms.to_le_bytes(),
                &present.map(u8::from),
                self.kind.as_bytes(),
                self.decision.as_deref().unwrap_or_default().as_bytes(),
                self.tool.as_deref().unwrap_or_default().as_bytes(),
                self.call_id.as_deref().unwrap_or_default().as_bytes(),
                self.violations.as_bytes(),
                self.public.as_bytes(),
                self.private.as_deref().unwrap_or_default(),
            ],
        )
    }

    pub fn bytes(&self) -> usize {
        self.public.len() + self.private.as_ref().map_or(0, Vec::len)
    }

    pub fn into_event(self, cipher: &Cipher) -> Result<Event> {
        let json = self.private.map_or(Ok(self.public), |private| decrypt_event(self.seq, private, cipher))?;
        Ok(Event { seq: self.seq.cast_unsigned(), json })
    }
}

pub(crate) fn decrypt_event(seq: i64, private: Vec<u8>, cipher: &Cipher) -> Result<String> {
    String::from_utf8(cipher.decrypt(Place::Event { seq }, private)?)
        .map_err(|_| Error::Damaged("an event is not UTF-8"))
}
