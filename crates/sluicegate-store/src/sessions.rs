//! Listing sessions.

use crate::{
    Ending, Page, Result, Store,
    db::{Row, sql},
    ending::HAS_REMAINS,
};

/// A person whose data a session may hold. The store keeps only a keyed digest.
#[derive(Clone)]
pub struct Principal {
    pub tenant_id: String,
    pub user_id: String,
}

#[derive(Clone, Copy, Default)]
pub struct SessionFilter<'a> {
    pub owner: Option<&'a str>,
    pub principal: Option<&'a Principal>,
}

#[derive(Debug, Clone)]
pub struct SessionRow {
    pub id: String,
    pub owner: String,
    pub parent: Option<String>,
    pub created_ms: i64,
    /// The seq and time of its last event.
    pub seq: u64,
    pub active_ms: i64,
    pub ending: Option<Ending>,
    /// Whether its ending was cut short: see [`Store::clear_remains`].
    pub has_remains: bool,
}

impl SessionRow {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            owner: row.get("owner")?,
            parent: row.get("parent")?,
            created_ms: row.get("created_ms")?,
            seq: row.get::<i64>("seq")?.cast_unsigned(),
            active_ms: row.get("active_ms")?,
            ending: Ending::read(row)?,
            has_remains: row.get("has_remains")?,
        })
    }
}

impl Store {
    /// Sessions in the order of their ids, ended ones too. `after` is a session's id.
    pub async fn sessions(
        &self,
        filter: SessionFilter<'_>,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Page<SessionRow>> {
        let principal = filter.principal.map(|principal| self.keys.principal(principal));
        let query = sql(format!(
            "SELECT id, owner, parent, created_ms, ending, {HAS_REMAINS} AS has_remains,
                    coalesce(e.seq, 0) AS seq, coalesce(e.time_ms, created_ms) AS active_ms
             FROM sessions s LEFT JOIN events e
                 ON e.position = (SELECT position FROM events WHERE session_id = s.id ORDER BY seq DESC LIMIT 1)
             WHERE true"
        ))
        .and("owner = ?", filter.owner)
        .and("id IN (SELECT session_id FROM principals WHERE digest = ?)", principal)
        .and("id > ?", after)
        .page("id", limit);
        let sessions = self.db.rows(query).await?.iter().map(SessionRow::read).collect::<Result<_>>()?;
        Ok(Page::cut(sessions, limit, |session: &SessionRow| &session.id))
    }

    /// The ids of the sessions whose parent is `id`, ended ones too.
    pub async fn children(&self, id: &str) -> Result<Vec<String>> {
        let rows = self.db.rows(sql("SELECT id FROM sessions WHERE parent = $1 ORDER BY id").bind(id)).await?;
        rows.iter().map(|row| row.get("id")).collect()
    }
}
