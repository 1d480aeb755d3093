//! The approval queue: a table that each commit keeps in step with the events.

use std::collections::HashSet;

use crate::{
    Page, Result, Store,
    db::{Row, Statement, Value, sql},
    keys::Place,
};

/// An approval to open, as `pending`.
#[derive(Clone)]
pub struct NewApproval {
    pub id: String,
    pub expires_ms: i64,
    /// Stored in the clear, and kept when the session ends.
    pub summary: String,
    /// Encrypted, and dropped when the session ends.
    pub detail: Vec<u8>,
}

#[derive(Debug, Clone)]
pub struct ApprovalChange {
    pub id: String,
    pub status: &'static str,
}

#[derive(Debug, Clone)]
pub struct Approval {
    pub id: String,
    pub session_id: String,
    pub owner: String,
    /// One that is pending, approved or rejected reads as `expired` from `expires_ms` on.
    pub status: String,
    pub created_ms: i64,
    pub expires_ms: i64,
    pub summary: String,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ApprovalFilter<'a> {
    pub status: Option<&'a str>,
    pub session_id: Option<&'a str>,
    pub owner: Option<&'a str>,
}

const LAPSED: &str = "status IN ('pending', 'approved', 'rejected') AND expires_ms <= $1";

fn select(now_ms: i64) -> Statement {
    sql(format!(
        "SELECT id, session_id, owner, created_ms, expires_ms, summary,
                CASE WHEN {LAPSED} THEN 'expired' ELSE status END AS status
         FROM approvals WHERE true"
    ))
    .bind(now_ms)
}

impl Approval {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            session_id: row.get("session_id")?,
            owner: row.get("owner")?,
            status: row.get("status")?,
            created_ms: row.get("created_ms")?,
            expires_ms: row.get("expires_ms")?,
            summary: row.get("summary")?,
        })
    }
}

impl Store {
    pub async fn approval(&self, id: &str, now_ms: i64) -> Result<Option<Approval>> {
        self.db.optional(select(now_ms).and("id = ?", Some(id))).await?.as_ref().map(Approval::read).transpose()
    }

    /// The detail that an approval was opened with, until its session ends. It is read apart because it can be large.
    pub async fn approval_detail(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let query =
            "SELECT a.session_id, a.detail, s.wrapped_key FROM approvals a JOIN sessions s ON s.id = a.session_id
                     WHERE a.id = $1 AND a.detail IS NOT NULL";
        let Some(row) = self.db.optional(sql(query).bind(id)).await? else { return Ok(None) };
        let session: String = row.get("session_id")?;
        let cipher = Box::new(self.keys.unwrap(&session, row.get("wrapped_key")?)?.cipher());
        self.content(&session, &cipher, Place::Approval { id }, row.get("detail")?).await
    }

    /// Approvals, oldest first. `after` is an approval's id.
    pub async fn approvals(
        &self,
        filter: ApprovalFilter<'_>,
        now_ms: i64,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<Approval>> {
        let status = match filter.status {
            Some("expired") => &format!("(status = ? OR {LAPSED})"),
            Some("pending" | "approved" | "rejected") => "status = ? AND expires_ms > $1",
            _ => "status = ?",
        };
        let query = select(now_ms)
            .and(status, filter.status)
            .and("session_id = ?", filter.session_id)
            .and("owner = ?", filter.owner)
            .and("(created_ms, seq, id) > (SELECT created_ms, seq, id FROM approvals WHERE id = ?)", after)
            .page("created_ms, seq, id", limit);
        let approvals = self.db.rows(query).await?.iter().map(Approval::read).collect::<Result<_>>()?;
        Ok(Page::cut(approvals, limit, |approval: &Approval| &approval.id))
    }

    /// Those of the approvals that are pending.
    pub async fn still_pending(&self, ids: Vec<String>, now_ms: i64) -> Result<HashSet<String>> {
        let among = self.db.in_list("$2");
        let query =
            sql(format!("SELECT id FROM approvals WHERE status = 'pending' AND expires_ms > $1 AND id {among}"));
        self.db.rows(query.bind(now_ms).bind(Value::List(ids))).await?.iter().map(|row| row.get("id")).collect()
    }

    pub async fn pending_count(&self, now_ms: i64) -> Result<u64> {
        let query = sql("SELECT count(*) AS pending FROM approvals WHERE status = 'pending' AND expires_ms > $1");
        Ok(self.db.one(query.bind(now_ms)).await?.get::<i64>("pending")?.cast_unsigned())
    }
}
