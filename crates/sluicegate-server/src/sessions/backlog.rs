//! When to take a snapshot, by what loading the session would have to replay without one.

/// The most events that a load replays.
const MOST_EVENTS: usize = 128;
/// Nor does it replay more bytes than this, or than the snapshot itself has.
const MOST_BYTES: usize = 256 << 10;
/// Replaying so few costs less than taking a snapshot.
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

    pub fn is_due(&self) -> bool {
        self.was_replayed || self.events >= MOST_EVENTS || self.bytes > MOST_BYTES.max(self.snapshot_bytes)
    }

    pub fn stored_bytes(&self) -> usize {
        self.snapshot_bytes + self.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events_until_due(mut backlog: Backlog, event_bytes: usize) -> usize {
        let is_due = |_: &usize| {
            backlog.extend([event_bytes].into_iter());
            backlog.is_due()
        };
        (1..).find(is_due).unwrap()
    }

    #[test]
    fn a_snapshot_comes_early_only_after_large_events_or_a_long_replay() {
        assert_eq!(events_until_due(Backlog::after_snapshot(4_000), 500), 128);
        assert_eq!(events_until_due(Backlog::after_snapshot(4_000_000), 10_000), 128);
        assert_eq!(events_until_due(Backlog::after_snapshot(4_000), 100_000), 3);
        assert_eq!(events_until_due(Backlog::loaded(4_000, [500; 13].into_iter()), 500), 1);
    }
}
