//! Messages about new approvals that are still to be delivered. Each is written with the commit that opens its approval.

use jiff::Timestamp;
use sluicegate_api::ids::{ApprovalId, SessionId};

use crate::{
    Error, Result, Store,
    db::{Statement, sql},
    keys::Place,
};

pub struct Announcement {
    pub session_id: SessionId,
    pub approval_id: ApprovalId,
    pub message: String,
    /// How often it has been claimed before.
    pub tries: u32,
}

impl Announcement {
    fn statement(&self, action: &str) -> Statement {
        sql(format!("{action} WHERE session_id = $1 AND approval_id = $2"))
            .bind(&self.session_id)
            .bind(&self.approval_id)
    }
}

impl Store {
    /// The announcement that has been due for longest, if any is. No other caller gets it before `until`.
    pub async fn claim_announcement(&self, now: Timestamp, until: Timestamp) -> Result<Option<Announcement>> {
        loop {
            let query = "SELECT a.*, (SELECT wrapped_key FROM sessions WHERE id = a.session_id) AS wrapped_key
                         FROM announcements a WHERE due_ms <= $1 ORDER BY due_ms LIMIT 1";
            let Some(row) = self.db.optional(sql(query).bind(now)).await? else { return Ok(None) };
            let mut announcement = Announcement {
                session_id: row.parse("session_id")?,
                approval_id: row.parse("approval_id")?,
                message: String::new(),
                tries: row.get::<i64>("tries")?.try_into().unwrap_or(u32::MAX),
            };
            let claim = announcement.statement("UPDATE announcements SET due_ms = $3, tries = tries + 1").bind(until);
            let claim = claim.and("due_ms <= ?", Some(now)).between("", "RETURNING tries");
            if self.db.transaction(vec![claim]).await?.is_empty() {
                continue;
            }
            let cipher = self.state.cipher(&announcement.session_id, &row.get::<Vec<u8>>("wrapped_key")?).await?;
            let message =
                cipher.decrypt(Place::Announcement { id: announcement.approval_id.as_str() }, row.get("message")?)?;
            announcement.message = String::from_utf8(message).map_err(|_| Error::Damaged("a message is not UTF-8"))?;
            return Ok(Some(announcement));
        }
    }

    pub async fn postpone_announcement(&self, announcement: &Announcement, until: Timestamp) -> Result<()> {
        self.db
            .transaction(vec![announcement.statement("UPDATE announcements SET due_ms = $3").bind(until)])
            .await
            .map(drop)
    }

    pub async fn remove_announcement(&self, announcement: &Announcement) -> Result<()> {
        self.db.transaction(vec![announcement.statement("DELETE FROM announcements")]).await.map(drop)
    }

    pub async fn remove_all_announcements(&self) -> Result<()> {
        self.db.transaction(vec![sql("DELETE FROM announcements")]).await.map(drop)
    }
}
