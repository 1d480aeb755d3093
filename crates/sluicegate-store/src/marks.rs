//! Finding a session by something that it said, for the gateway's requests that name none.
//!
//! A mark is a digest of content. It is keyed again before it is stored, so the table confirms no guess at a text.

use sluicegate_api::ids::{Digest, Name, SessionId};

use crate::db::sql;
use crate::{Result, Store};

impl Store {
    /// The id of the service's own log for a digest. It outlasts a change of key, and confirms no guess at the digest.
    pub fn log_id(&self, kind: &Name, digest: Digest) -> SessionId {
        let digits: String =
            self.state.era().keys.mark(kind, digest).iter().take(16).map(|byte| format!("{byte:02x}")).collect();
        format!("~{kind}/{digits}").parse().expect("a kind is a short word")
    }

    /// The sessions of this owner's that have saved the mark, latest first. One may come more than once.
    pub async fn sessions_marked(&self, owner: &Name, mark: Digest, limit: usize) -> Result<Vec<SessionId>> {
        let query = sql("SELECT session_id FROM marks WHERE digest = $1 ORDER BY created_ms DESC LIMIT $2");
        let rows = self.db.rows(query.bind(self.state.era().keys.mark(owner, mark)).bind(limit)).await?;
        rows.iter().map(|row| row.parse("session_id")).collect()
    }
}
