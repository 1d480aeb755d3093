//! Reading events across sessions, in commit order.

use crate::{
    Event, Result, Store,
    db::{Row, Statement, sql},
};

/// The most events that one page looks through, so that a filter that matches little costs a bounded time.
const SCAN_LIMIT: i64 = 50_000;
/// A page ends early once its events add up to this.
pub const AUDIT_PAGE_BYTES: usize = 8 << 20;
/// A larger event is read alone, so that a page of 1000 is never in memory unless it fits.
const BULK_EVENT_BYTES: usize = AUDIT_PAGE_BYTES / 1000;

#[derive(Debug, Clone, Copy, Default)]
pub struct AuditFilter<'a> {
    pub owner: Option<&'a str>,
    pub session_id: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub decision: Option<&'a str>,
    pub violation: Option<&'a str>,
    pub tool: Option<&'a str>,
    /// Events at or after this time.
    pub since_ms: Option<i64>,
}

pub struct AuditEvent {
    /// Its place among all events. No event is ever committed below a cursor that has been read.
    pub cursor: u64,
    pub json: String,
}

pub struct AuditPage {
    /// A page can be short, and a filtered one empty, without being the last.
    pub events: Vec<AuditEvent>,
    /// The `after` that gives the next page; `None` on the last.
    pub next: Option<u64>,
    /// The `after` that gives what follows this page, whenever that is committed.
    pub resume: u64,
}

impl Store {
    /// Up to `limit` events after the cursor `after` (0 for the start), oldest first.
    pub async fn audit(&self, filter: AuditFilter<'_>, after: u64, limit: usize) -> Result<AuditPage> {
        let mut after = i64::try_from(after).unwrap_or(i64::MAX);
        // Pruning removes old events, so the next one can be far from the cursor.
        let bounds = "SELECT position AS last, (SELECT min(position) FROM events WHERE position > $1) AS first
                      FROM counter";
        let bounds = self.db.one(sql(bounds).bind(after)).await?;
        let last: i64 = bounds.get("last")?;

        let (query, through) = if let Some(session) = filter.session_id {
            let range = "e.session_id = $1 AND e.position > $2 AND e.position <= $3
                 AND e.seq > coalesce((SELECT seq FROM events WHERE position = $2 AND session_id = $1), 0)";
            (
                filtered(select(range, BULK_EVENT_BYTES).bind(session).bind(after).bind(last), filter)
                    .page("e.seq", limit),
                last,
            )
        } else {
            after = bounds.get::<Option<i64>>("first")?.map_or(after.max(last), |first| first - 1);
            if let Some(since_ms) = filter.since_ms {
                after = self.last_before(since_ms, after, last).await?;
            }
            let through = last.min(after.saturating_add(SCAN_LIMIT));
            let range = select("e.position > $1 AND e.position <= $2", BULK_EVENT_BYTES).bind(after).bind(through);
            (filtered(range, filter).page("e.position", limit), through)
        };

        let rows = self.db.rows(query).await?;
        let (mut events, mut bytes, mut full) = (Vec::new(), 0, false);
        for row in &rows {
            full = events.len() == limit || bytes >= AUDIT_PAGE_BYTES;
            if full {
                break;
            }
            let event = if row.get::<Option<&str>>("public")?.is_some() {
                self.audit_event(row)?
            } else {
                let alone = select("e.position = $1", i32::MAX as usize).bind(row.get::<i64>("position")?);
                // It may have been pruned since.
                let Some(row) = self.db.optional(alone).await? else { continue };
                self.audit_event(&row)?
            };
            bytes += event.json.len();
            events.push(event);
        }
        let resume = match events.last() {
            Some(event) if full => event.cursor,
            _ => through.max(after).cast_unsigned(),
        };
        Ok(AuditPage { events, next: (full || through < last).then_some(resume), resume })
    }

    /// A position from `low` to `high` up to which every event after `low` is older than `time_ms`, and near the last such.
    async fn last_before(&self, time_ms: i64, mut low: i64, mut high: i64) -> Result<i64> {
        // The first probe is beside `low`, which settles every page but the first.
        let mut probe = low.saturating_add(1);
        while high - low > 256 {
            let query = sql("SELECT latest_ms FROM events WHERE position >= $1 ORDER BY position LIMIT 1").bind(probe);
            match self.db.optional(query).await? {
                Some(row) if row.get::<i64>("latest_ms")? < time_ms => low = probe,
                _ => high = probe,
            }
            probe = low.midpoint(high);
        }
        Ok(low)
    }

    fn audit_event(&self, row: &Row) -> Result<AuditEvent> {
        let cipher = match row.get::<Option<Vec<u8>>>("wrapped_key")? {
            Some(wrapped) => Some(self.keys.unwrap(row.get("session_id")?, wrapped)?.cipher()),
            None => None,
        };
        let event = Event::open(row.get("seq")?, row.get("public")?, row.get("private")?, cipher.as_ref())?;
        Ok(AuditEvent { cursor: row.get::<i64>("position")?.cast_unsigned(), json: event.json })
    }
}

/// An event over `max_bytes` comes without its text.
fn select(range: &str, max_bytes: usize) -> Statement {
    let fits = format!("coalesce(octet_length(e.private), octet_length(e.public)) <= {max_bytes}");
    sql(format!(
        "SELECT e.position, e.session_id, e.seq,
                CASE WHEN {fits} THEN e.public END AS public, CASE WHEN {fits} THEN e.private END AS private,
                CASE WHEN e.private IS NOT NULL THEN (SELECT wrapped_key FROM sessions WHERE id = e.session_id) END
                AS wrapped_key
         FROM events e WHERE {range}"
    ))
}

fn filtered(query: Statement, filter: AuditFilter<'_>) -> Statement {
    query
        .and("e.type = ?", filter.kind)
        .and("e.decision = ?", filter.decision)
        .and("e.tool = ?", filter.tool)
        // Both databases have `replace`, and unlike LIKE it gives no character a meaning.
        .and("replace(e.violations, ?, '') <> e.violations", filter.violation.map(|kind| format!(",{kind},")))
        .and("e.time_ms >= ?", filter.since_ms)
        .and("(SELECT owner FROM sessions WHERE id = e.session_id) = ?", filter.owner)
}
