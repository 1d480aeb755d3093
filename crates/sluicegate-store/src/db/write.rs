//! One commit, as rows and statements that either database can merge with others.

use std::{collections::HashMap, sync::Arc};

use super::{Statement, Value};
use crate::{Error, Receipt};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Events,
    Sessions,
    Snapshots,
    Variables,
    Parts,
    Approvals,
    Principals,
    Marks,
}

impl Table {
    pub const ALL: [Self; 8] = [
        Self::Events,
        Self::Sessions,
        Self::Snapshots,
        Self::Variables,
        Self::Parts,
        Self::Approvals,
        Self::Principals,
        Self::Marks,
    ];

    /// Its name, and the columns that a row gives values for, in order.
    pub fn layout(self) -> (&'static str, &'static str) {
        match self {
            Self::Events => {
                ("events", "session_id, seq, time_ms, type, decision, tool, call_id, violations, hash, public, private")
            }
            Self::Sessions => ("sessions", "id, owner, parent, created_ms, wrapped_key"),
            Self::Snapshots => ("snapshots", "session_id, seq, state"),
            Self::Variables => ("variables", "session_id, id, seq, ordinal, size, meta, content"),
            Self::Parts => ("parts", "session_id, upload, part, content"),
            Self::Approvals => {
                ("approvals", "id, session_id, owner, seq, created_ms, expires_ms, status, summary, detail")
            }
            Self::Marks => ("marks", "digest, created_ms, session_id"),
            Self::Principals => ("principals", "digest, session_id"),
        }
    }

    pub fn on_conflict(self) -> &'static str {
        match self {
            Self::Snapshots => "ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq, state = excluded.state",
            Self::Principals | Self::Marks => "ON CONFLICT DO NOTHING",
            _ => "",
        }
    }

    /// Its rows in a batch, each with the index of its write.
    pub fn rows<'a>(self, writes: &[&'a Write]) -> Vec<(usize, &'a [Value])> {
        let mut rows = Vec::new();
        for (index, write) in writes.iter().enumerate() {
            rows.extend(write.rows.iter().filter(|(table, _)| *table == self).map(|(_, row)| (index, row.as_slice())));
        }
        rows
    }
}

/// The seq that a session's last event must have for a write to go ahead.
pub(crate) struct Head {
    pub session: Arc<str>,
    pub seq: i64,
    /// The commit of that event, if this process made it. Another replica's event can have the same seq.
    pub commit: Option<Receipt>,
}

impl Head {
    /// Whether an earlier write of the same batch has the event, so that the database does not have it yet.
    pub fn is_in_batch(&self) -> bool {
        self.commit.as_ref().is_some_and(Receipt::is_pending)
    }
}

#[derive(Default)]
pub(crate) struct Write {
    pub heads: Vec<Head>,
    pub rows: Vec<(Table, Vec<Value>)>,
    /// Run after the rows are inserted, in the same transaction.
    pub then: Vec<Statement>,
    /// Whether old copies of what it removes must leave the disk too.
    pub scrub: bool,
    pub bytes: usize,
}

impl Write {
    pub fn of(statement: Statement) -> Self {
        Self { then: vec![statement], ..Self::default() }
    }

    pub fn follows_a_failure(&self) -> bool {
        self.heads.iter().any(|head| head.commit.as_ref().is_some_and(Receipt::has_failed))
    }

    pub fn insert(&mut self, table: Table, row: Vec<Value>) {
        self.bytes += row.iter().map(Value::size).sum::<usize>();
        self.rows.push((table, row));
    }
}

/// A number for each write of a batch. Writes that build on each other share one, and must stand or fall together.
pub(crate) fn groups(writes: &[&Write]) -> Vec<i64> {
    let mut groups: Vec<i64> = (0..).take(writes.len()).collect();
    if !writes.iter().flat_map(|write| &write.heads).any(Head::is_in_batch) {
        return groups;
    }
    let mut last_write_to = HashMap::new();
    for (index, write) in writes.iter().enumerate() {
        for earlier in write.heads.iter().filter_map(|head| last_write_to.insert(&head.session, index)) {
            if let Some((&kept, &merged)) = groups.get(earlier).zip(groups.get(index)) {
                groups.iter_mut().filter(|group| **group == merged).for_each(|group| *group = kept);
            }
        }
    }
    groups
}

/// Why a batch was not acknowledged.
pub(crate) enum Failure {
    /// Nothing was written, because of something in the batch.
    Refused(Error),
    /// The database or the connection failed, and the batch may have been written.
    Broken(Error),
}
