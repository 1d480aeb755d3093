//! Checking the hash chains, and that every event ever committed is accounted for.

use std::time::Duration;

use crate::{
    Error, Result, Store,
    db::{Row, sql},
    event::{EVENT_COLUMNS, StoredEvent, chain_restart, chain_start},
    keys::Digest,
};

/// Counting reads one index from end to end, in one statement so that the counts are of one instant.
const TALLY_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    /// The event is not what was written at this place in this session.
    Edited,
    /// One or more events just before this one are gone.
    Removed,
    /// The event is listed before the one that it follows.
    Reordered,
}

/// An event's place in the order of verification.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EventId {
    pub session_id: String,
    pub seq: i64,
}

#[derive(Debug, Default)]
pub struct Verified {
    pub sessions: u64,
    pub events: u64,
    pub flaws: Vec<(EventId, Flaw)>,
    /// The `after` that checks the next events; `None` at the end.
    pub next: Option<EventId>,
}

/// If the two differ, events were removed from the end of a session, or whole sessions were.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    /// How many events were ever committed.
    pub committed: i64,
    /// How many the sessions' chains account for, pruned ones included.
    pub accounted: i64,
}

struct Link {
    id: EventId,
    position: i64,
    hash: Digest,
}

impl Store {
    /// Checks up to `limit` events after `after`, session by session, or those of one session.
    pub async fn verify(&self, session: Option<&str>, after: Option<&EventId>, limit: usize) -> Result<Verified> {
        let (from_session, from_seq) = after.map_or(("", i64::MIN), |after| (&after.session_id, after.seq));
        // The event at `after` is read again, for its hash.
        let range = match session {
            Some(_) => "e.session_id = $1 AND e.seq >= $2",
            None => "(e.session_id, e.seq) >= ($1, $2)",
        };
        let query = sql(format!(
            "SELECT e.session_id, e.position, e.latest_ms >= e.time_ms AS findable, {EVENT_COLUMNS},
                    (SELECT owner FROM sessions WHERE id = e.session_id) AS owner
             FROM events e WHERE {range}"
        ));
        let query =
            query.bind(session.unwrap_or(from_session)).bind(from_seq).page("e.session_id, e.seq", limit.max(1));
        let rows = self.db.rows(query).await?;

        let mut verified = Verified::default();
        let mut previous: Option<Link> = None;
        for row in &rows {
            let event = StoredEvent::read(row)?;
            let id = EventId { session_id: row.get("session_id")?, seq: event.seq };
            let link = Link { id, position: row.get("position")?, hash: event.hash };
            if Some(&link.id) != after {
                let previous = previous.filter(|previous| previous.id.session_id == link.id.session_id);
                verified.sessions += u64::from(previous.is_none());
                verified.events += 1;
                let flaw = self.flaw(row, &event, &link, previous.as_ref())?;
                verified.flaws.extend(flaw.map(|flaw| (link.id.clone(), flaw)));
            }
            previous = Some(link);
        }
        verified.next = previous.filter(|_| rows.len() > limit.max(1)).map(|last| last.id);
        Ok(verified)
    }

    fn flaw(&self, row: &Row, event: &StoredEvent, link: &Link, previous: Option<&Link>) -> Result<Option<Flaw>> {
        let Some(owner) = row.get::<Option<&str>>("owner")? else { return Ok(Some(Flaw::Edited)) };
        let follows = |hash: &Digest| event.hash_after(&self.keys, hash) == event.hash;
        let EventId { session_id, seq } = &link.id;

        let before = match previous {
            Some(previous) if previous.id.seq == seq - 1 => Some(previous.hash),
            _ => (*seq == 1).then(|| chain_start(&self.keys, session_id, owner)),
        };
        // Pruning can happen between two pages, so a restart is accepted after an event too.
        let chained =
            before.as_ref().is_some_and(follows) || follows(&chain_restart(&self.keys, session_id, owner, *seq));
        Ok(if !chained && before.is_none() {
            Some(Flaw::Removed)
        } else if !chained || !row.get::<bool>("findable")? {
            Some(Flaw::Edited)
        } else {
            previous.filter(|previous| previous.position > link.position).map(|_| Flaw::Reordered)
        })
    }

    /// How many events were ever committed.
    pub async fn committed(&self) -> Result<i64> {
        self.db.one(sql("SELECT position FROM counter")).await?.get("position")
    }

    pub async fn tally(&self) -> Result<Tally> {
        let query = "SELECT position, (SELECT CAST(coalesce(sum(head), 0) AS BIGINT)
                         FROM (SELECT max(seq) AS head FROM events GROUP BY session_id) heads) AS accounted
                     FROM counter";
        let row = self.db.rows_within(TALLY_TIMEOUT, sql(query)).await?.pop();
        let row = row.ok_or(Error::Damaged("the count of events is missing"))?;
        Ok(Tally { committed: row.get("position")?, accounted: row.get("accounted")? })
    }
}
