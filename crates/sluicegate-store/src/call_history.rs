//! Finding what a session's events say about one call. Each query scans that session.

use sluicegate_api::ids::{ApprovalId, CallId, Digest, SessionId, ToolName};

use crate::{Result, Store, db::sql};

/// An approval's own events and its successor's first are well within this many from its opening.
const MAX_APPROVAL_EVENTS: usize = 32;

/// A check that allowed a call, and the first result that was labelled for it, each without its personal parts.
pub struct Run {
    pub check: String,
    pub result: Option<String>,
}

/// Both databases have `replace`, and unlike LIKE it gives no character a meaning.
pub(crate) fn holds(column: &str, text: &str) -> String {
    format!("replace({column}, {text}, '') <> {column}")
}

impl Store {
    /// The latest checks of a tool that were allowed and that hold this digest, latest first.
    pub async fn runs_of_call(
        &self,
        session: &SessionId,
        tool: &ToolName,
        digest: Digest,
        limit: usize,
    ) -> Result<Vec<Run>> {
        let query = sql(format!(
            "SELECT c.public, (SELECT public FROM events WHERE session_id = $1 AND seq > c.seq AND type = 'label'
                                   AND call_id = c.call_id ORDER BY seq LIMIT 1) AS result
             FROM events c
             WHERE c.session_id = $1 AND c.type = 'check' AND c.decision = 'allow' AND c.tool = $2 AND {}
             ORDER BY c.seq DESC LIMIT $4",
            holds("c.public", "$3")
        ));
        let rows = self.db.rows(query.bind(session).bind(tool).bind(digest.to_string()).bind(limit)).await?;
        rows.iter().map(|row| Ok(Run { check: row.get("public")?, result: row.get("result")? })).collect()
    }

    /// The `approval` events of a call id in order, from the one that opened this approval.
    pub async fn approval_events(&self, session: &SessionId, call_id: &CallId, id: &ApprovalId) -> Result<Vec<String>> {
        let of_call = "session_id = $1 AND call_id = $2 AND type = 'approval'";
        let query = sql(format!(
            "SELECT session_id, seq, public, private,
                    (SELECT wrapped_key FROM sessions WHERE id = $1 AND private IS NOT NULL) AS wrapped_key FROM events
             WHERE {of_call} AND seq >= (SELECT min(seq) FROM events WHERE {of_call} AND {})
             ORDER BY seq LIMIT {MAX_APPROVAL_EVENTS}",
            holds("public", "$3")
        ));
        let mut events = Vec::new();
        for row in self.db.rows(query.bind(session).bind(call_id).bind(id)).await? {
            events.push(self.audit_json(&row).await?);
        }
        Ok(events)
    }
}
