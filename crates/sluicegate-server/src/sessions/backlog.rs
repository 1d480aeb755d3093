//! When to take a snapshot, by what a cold load would have to replay without one.

/// The most events that a cold load replays.
const MOST_EVENTS: usize = 128;
/// Nor does it replay more bytes than this, or than the snapshot itself has.
const MOST_BYTES: usize = 256 << 10;
/// So few cost a load less than a snapshot costs a commit.
const FEW_EVENTS: usize = 12;

/// The events since a session's last snapshot.
#[derive(Default)]
pub(super) struct Backlog {
    events: usize,
    bytes: usize,
    pub snapshot_bytes: usize,
    /// A session that has been loaded once is likely to be loaded again, as when replicas take turns at it.
    was_replayed: bool,
}

impl Backlog {
    pub fn after_snapshot(snapshot_bytes: usize) -> Self {
        Self { snapshot_bytes, ..Self::default() }
    }

    pub fn loaded(snapshot_bytes: usize, event_bytes: impl Iterator<Item = usize>) -> Self {
        let mut backlog = Self::after_snapshot(snapshot_bytes);
        backlog.extend(event_bytes);
        Self { was_replayed: backlog.events > FEW_EVENTS, ..backlog }
    }

    pub fn extend(&mut self, event_bytes: impl Iterator<Item = usize>) {
        for bytes in event_bytes {
            self.events += 1;
            self.bytes += bytes;
        }
    }

    /// A store with time to spare takes snapshots early, unless they are large beside the events that they replace.
    pub fn is_due(&self) -> bool {
        let is_cheap = self.events >= FEW_EVENTS && 2 * self.bytes >= self.snapshot_bytes;
        is_cheap || self.was_replayed || self.events >= MOST_EVENTS || self.bytes > MOST_BYTES.max(self.snapshot_bytes)
    }

    pub fn stored_bytes(&self) -> usize {
        self.snapshot_bytes + self.bytes
    }
}
