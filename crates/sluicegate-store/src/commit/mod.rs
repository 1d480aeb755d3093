//! Group commit: the commits that are waiting are written as one batch, in one transaction.

mod postgres;
mod receipt;
mod sqlite;
mod writer;

use std::collections::{BTreeMap, btree_map::Entry};

pub use receipt::Receipt;
use sluicegate_api::ids::SessionId;
pub(crate) use writer::Writer;

use crate::{
    Result,
    db::{HeadMove, Statement, Table, Write, sql},
    event::StoredEvent,
    state::{Era, StoreState},
    trail::FINGERPRINT_BYTES,
};

/// Commits that are to be written together, or not at all.
struct Batch<'a> {
    era: &'a Era,
    witness: Witness,
    writes: Vec<&'a Write>,
    /// Each session's moves as one, in the order of their ids.
    heads: BTreeMap<&'a SessionId, HeadMove>,
}

/// What became of a batch. Nothing was written unless it is `Written`.
enum Outcome {
    /// With the slot of its first event, if it had any.
    Written(Option<i64>),
    /// These sessions' heads were not where the batch expected.
    Stale(Vec<SessionId>),
    /// The store has been given another key or marked as restored.
    NewEra,
    /// The store does not have the witness.
    WentBack,
}

/// This process's last commit. If the store ever lacks it, the store has gone back to an earlier state.
#[derive(Clone, Copy, Default)]
struct Witness {
    /// Its first event's slot and fingerprint. The slot is 0 until there has been a commit.
    slot: i64,
    fingerprint: [u8; FINGERPRINT_BYTES],
    time_ms: i64,
}

impl Witness {
    /// SQL for whether the store lacks it. It binds `$1` and `$2`.
    fn is_lost(self) -> Statement {
        let has = |table| format!("EXISTS (SELECT 1 FROM {table} WHERE slot = $1 AND substr(fingerprints, 1, 8) = $2)");
        sql(format!("($1 > 0 AND NOT {} AND NOT {})", has("arrivals"), has("trail")))
            .bind(self.slot)
            .bind(&self.fingerprint[..])
    }

    async fn check(self, state: &StoreState) -> Result<()> {
        if state.db.one(self.is_lost().between("SELECT", "AS is_lost")).await?.get("is_lost")? {
            state.note_restore(self.time_ms).await?;
        }
        Ok(())
    }
}

impl<'a> Batch<'a> {
    fn new(era: &'a Era, witness: Witness) -> Self {
        Self { era, witness, writes: Vec::new(), heads: BTreeMap::new() }
    }

    /// Adds a write, unless it was decided in another era or does not follow on from the batch's earlier writes.
    fn add(&mut self, write: &'a Write) -> bool {
        let fits = |head: &HeadMove| {
            head.era == self.era.id && self.heads.get(&head.session).is_none_or(|last| Some(last.to) == head.from)
        };
        if !write.heads.iter().all(fits) {
            return false;
        }
        for head in &write.heads {
            match self.heads.entry(&head.session) {
                Entry::Vacant(first) => _ = first.insert(head.clone()),
                Entry::Occupied(mut last) => (last.get_mut().to, last.get_mut().seq) = (head.to, head.seq),
            }
        }
        self.writes.push(write);
        true
    }

    fn events(&self) -> impl Iterator<Item = &'a (SessionId, StoredEvent)> {
        self.writes.iter().flat_map(|write| &write.events)
    }

    fn fingerprints(&self) -> Vec<u8> {
        self.events().flat_map(|(_, event)| event.hash.iter().take(FINGERPRINT_BYTES).copied()).collect()
    }

    fn time_ms(&self) -> i64 {
        self.events().map(|(_, event)| event.time_ms).max().unwrap_or_default()
    }

    /// The statements that write all but its heads and events, if the SQL condition `guard` holds.
    fn rows(&self, guard: &str) -> impl Iterator<Item = Statement> {
        Table::ALL.into_iter().flat_map(move |table| table.statements(&self.writes, guard))
    }

    fn then(&self) -> impl Iterator<Item = Statement> {
        self.writes.iter().flat_map(|write| write.then.iter().cloned())
    }
}
