//! Replacing the master key while replicas run.

use std::sync::Arc;

use crate::{
    Result, Store,
    db::sql,
    head::{HEAD_COLUMNS, Head},
    keys::{Keys, Master, Secret},
    state::Era,
};

/// Commits to these sessions wait for the one transaction that changes them.
const SESSIONS_PER_STEP: usize = 128;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rotated {
    /// How many sessions were moved to the new key.
    pub sessions: u64,
    /// How many could not be, because they were already damaged.
    pub damaged: u64,
}

impl Store {
    /// Puts the store under the first of its master keys, after which no other opens it. Returns `None` if it already
    /// was. A rotation that is cut short leaves the store usable, and is finished by the next.
    ///
    /// `progress` is called with the number of sessions in each step.
    pub async fn rotate_key(&self, mut progress: impl FnMut(u64)) -> Result<Option<Rotated>> {
        let (wanted, mut rotated) = (self.state.given().first, None);
        loop {
            let era = self.state.read().await?.era;
            if era.keys.previous.is_some() {
                rotated = Some(self.move_sessions(&era.keys, &mut progress).await?);
                self.state.start_era(|now| without_previous_key(now, &era.keys.current.secret)).await?;
                self.db.scrub().await?;
            } else if era.keys.current.secret == wanted {
                return Ok(rotated);
            } else {
                self.state.start_era(|now| under_key(now, wanted)).await?;
            }
        }
    }

    /// Seals each head and wraps each session's key again. A row that changes meanwhile needs neither.
    async fn move_sessions(&self, keys: &Keys, progress: &mut impl FnMut(u64)) -> Result<Rotated> {
        let (mut rotated, mut after) = (Rotated::default(), String::new());
        loop {
            let query = format!(
                "SELECT {HEAD_COLUMNS}, s.wrapped_key FROM sessions s LEFT JOIN heads h ON h.session_id = s.id
                 LEFT JOIN events e ON e.session_id = s.id AND e.seq = h.seq WHERE s.id > $1"
            );
            let rows = self.db.rows(sql(query).bind(after).page("s.id", SESSIONS_PER_STEP)).await?;
            let Some(last) = rows.last() else { return Ok(rotated) };
            after = last.get("id")?;
            let mut changes = Vec::new();
            for row in &rows {
                let (head, seal) = (Head::read(row)?, row.digest("seal")?);
                let mut is_whole = head.has_seal(&seal, keys);
                if is_whole {
                    let reseal = sql("UPDATE heads SET seal = $3 WHERE session_id = $1 AND seal = $2").bind(&head.id);
                    changes.push(reseal.bind(seal.as_slice()).bind(head.seal(&keys.current).as_slice()));
                }
                if let Some(wrapped) = row.get::<Option<Vec<u8>>>("wrapped_key")? {
                    let rewrap = sql("UPDATE sessions SET wrapped_key = $3 WHERE id = $1 AND wrapped_key = $2");
                    match keys.unwrap(&head.id, &wrapped) {
                        Ok(key) => changes.push(rewrap.bind(&head.id).bind(wrapped).bind(keys.wrap(&head.id, &key))),
                        Err(_) => is_whole = false,
                    }
                }
                *(if is_whole { &mut rotated.sessions } else { &mut rotated.damaged }) += 1;
            }
            self.db.transaction(changes).await?;
            progress(rows.len() as u64);
        }
    }
}

fn under_key(era: &Era, wanted: Secret) -> Option<Arc<Era>> {
    (era.keys.previous.is_none() && era.keys.current.secret != wanted).then(|| {
        let mut keys = era.keys.clone();
        keys.previous = Some(std::mem::replace(&mut keys.current, Master::new(wanted)));
        Era::new(keys, era.restored_ms)
    })
}

fn without_previous_key(era: &Era, moved_to: &Secret) -> Option<Arc<Era>> {
    let mut keys = era.keys.clone();
    keys.previous.take().filter(|_| keys.current.secret == *moved_to).map(|_| Era::new(keys, era.restored_ms))
}
