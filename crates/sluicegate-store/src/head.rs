//! A session's head: everything about it that its events do not show by themselves, under one seal.

use sluicegate_api::ids::{Name, SessionId};

use crate::{
    Ending, Result,
    db::Row,
    keys::{Digest, Keys, Master, Seal},
};

/// The columns that [`Head::read`] needs, from `sessions s`, `heads h` and the head's event `e`.
pub(crate) const HEAD_COLUMNS: &str = "s.id, s.owner, s.parent, s.ending, h.seq, h.restored_ms, h.seal, e.hash";

#[derive(Clone)]
pub(crate) struct Head {
    pub id: SessionId,
    pub owner: Name,
    pub parent: Option<SessionId>,
    pub ending: Option<Ending>,
    /// The seq and the hash of its last event, so that none can be removed from the end.
    pub seq: i64,
    pub hash: Digest,
    /// The time of the last restore before its last commit.
    pub restored_ms: i64,
}

impl Head {
    pub fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.parse("id")?,
            owner: row.parse("owner")?,
            parent: row.parse_optional("parent")?,
            ending: row.parse_optional("ending")?,
            seq: row.get::<Option<i64>>("seq")?.unwrap_or_default(),
            hash: row.digest("hash")?,
            restored_ms: row.get::<Option<i64>>("restored_ms")?.unwrap_or_default(),
        })
    }

    pub fn seal(&self, master: &Master) -> Seal {
        master.seal(&[
            b"head",
            self.id.as_str().as_bytes(),
            self.owner.as_str().as_bytes(),
            self.parent.as_ref().map_or("", SessionId::as_str).as_bytes(),
            self.ending.map_or("", Into::into).as_bytes(),
            [self.seq, self.restored_ms].map(i64::to_le_bytes).as_flattened(),
            &self.hash,
        ])
    }

    pub fn has_seal(&self, seal: &Seal, keys: &Keys) -> bool {
        keys.masters().any(|master| self.seal(master) == *seal)
    }
}
