//! Finding a session by something that it said, for the gateway's requests that name none.
//!
//! A mark is a digest of content. It is keyed again before it is stored, so the table confirms no guess at a text.

use sluicegate_api::ids::{Digest, Name, SessionId};

use crate::{Result, Store, db::sql};

impl Store {
    /// The sessions of this owner's that have saved the mark, latest first. One may come more than once.
    pub async fn sessions_marked(&self, owner: &Name, mark: Digest, limit: usize) -> Result<Vec<SessionId>> {
        let query = sql("SELECT session_id FROM marks WHERE digest = $1 ORDER BY created_ms DESC LIMIT $2");
        let rows = self.db.rows(query.bind(self.state.era().keys.mark(owner, mark)).bind(limit)).await?;
        rows.iter().map(|row| row.parse("session_id")).collect()
    }
}
