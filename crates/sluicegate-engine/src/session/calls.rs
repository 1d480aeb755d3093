//! The calls that can still be labelled.
//!
//! Only the latest are held. An older open call still counts in the context, through a tally of its
//! result label, and is found again in the event log when its result arrives.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sluicegate_api::Cause;
use sluicegate_api::ids::{CallId, Digest};
use sluicegate_labels::Label;

use super::call::Call;
use crate::session::Traced;

const MAX_OPEN: usize = 64;
/// More than a run makes under the default hop limit.
const MAX_CLOSED: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Calls {
    #[serde(with = "super::call_list")]
    open: VecDeque<Call>,
    #[serde(with = "super::call_list")]
    closed: VecDeque<Call>,
    older: Vec<Tally>,
    batch: Option<Batch>,
}

/// Older open calls with one result label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Tally {
    result: Label,
    count: u64,
    first: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Batch {
    name: Digest,
    since: u64,
}

impl Calls {
    pub(crate) fn get(&self, id: &CallId) -> Option<&Call> {
        self.open.iter().rev().chain(self.closed.iter().rev()).find(|call| call.id == *id)
    }

    pub(crate) fn is_open(&self, id: &CallId) -> bool {
        self.open.iter().any(|call| call.id == *id)
    }

    pub(crate) fn latest_open(&self) -> impl Iterator<Item = &Call> {
        self.open.iter()
    }

    pub(crate) fn older_open(&self) -> u64 {
        self.older.iter().map(|tally| tally.count).sum()
    }

    pub(super) fn count_in(&self, context: &mut Traced, batch: Option<Digest>) {
        let exempt_from = self.batch.filter(|current| Some(current.name) == batch).map_or(u64::MAX, |own| own.since);
        for tally in self.older.iter().filter(|tally| tally.first.seq < exempt_from) {
            context.absorb(&tally.result, || tally.first.clone());
        }
        for call in self.open.iter().filter(|call| call.seq < exempt_from) {
            context.absorb(&call.terms.result, || Cause::tool(call.seq, &call.tool));
        }
    }

    pub(super) fn enter_batch(&mut self, name: Option<Digest>, seq: u64) {
        if self.batch.map(|current| current.name) == name {
            return;
        }
        self.batch = name.map(|name| Batch { name, since: seq });
        // The ended batch's tallies now count like any other, so they merge with those.
        for tally in std::mem::take(&mut self.older) {
            self.add_to_tally(tally);
        }
    }

    pub(super) fn open(&mut self, mut call: Call) {
        if let Some(earlier) = take(&mut self.open, &call.id) {
            call.join(&earlier);
            (call.seq, call.repeats) = (earlier.seq, earlier.repeats + 1);
        } else if let Some(earlier) = take(&mut self.closed, &call.id) {
            call.join(&earlier);
        }
        if self.open.len() == MAX_OPEN
            && let Some(oldest) = self.open.pop_front()
        {
            let first = Cause::tool(oldest.seq, &oldest.tool);
            self.add_to_tally(Tally { first, result: oldest.terms.result.clone(), count: 1 + oldest.repeats });
        }
        if let Some(alike) =
            self.open.iter().rev().chain(self.closed.iter().rev()).find(|held| held.terms == call.terms)
        {
            call.terms = Arc::clone(&alike.terms);
        }
        self.open.push_back(call);
    }

    fn add_to_tally(&mut self, new: Tally) {
        let since = self.batch.map_or(u64::MAX, |batch| batch.since);
        let alike = |old: &Tally| old.result == new.result && (old.first.seq < since) == (new.first.seq < since);
        match self.older.iter_mut().find(|old| alike(old)) {
            Some(old) => old.count += new.count,
            None => self.older.push(new),
        }
    }

    pub(super) fn close(&mut self, id: &CallId) {
        if let Some(call) = self.open.iter_mut().find(|call| call.id == *id && call.repeats > 0) {
            call.repeats -= 1;
        } else if let Some(call) = take(&mut self.open, id) {
            if self.closed.len() == MAX_CLOSED {
                self.closed.pop_front();
            }
            self.closed.push_back(call);
        }
    }

    /// Of two tallies with that label the later gives way, since it alone may be exempt as part of a batch.
    pub(super) fn release(&mut self, result: &Label) {
        let alike = self.older.iter_mut().filter(|tally| tally.result == *result);
        if let Some(tally) = alike.max_by_key(|tally| tally.first.seq) {
            tally.count -= 1;
        }
        self.older.retain(|tally| tally.count > 0);
    }

    pub(super) fn forget_closed(&mut self) {
        self.closed = VecDeque::new();
    }
}

fn take(calls: &mut VecDeque<Call>, id: &CallId) -> Option<Call> {
    calls.remove(calls.iter().rposition(|call| call.id == *id)?)
}
