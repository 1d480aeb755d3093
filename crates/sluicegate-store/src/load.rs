//! Loading sessions. Loads that wait at the same time share one query, as commits share one transaction.

use std::{collections::HashMap, sync::Arc};

use sluicegate_api::ids::SessionId;
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::{
    Ending, Error, Event, Log, Result, Store,
    db::{Db, Row, TIMEOUT, Value, sql},
    event::{EVENT_COLUMNS, StoredEvent, chain_start},
    head::Head,
    keys::{Place, SessionKey},
    state::Era,
};

const SESSIONS_PER_QUERY: usize = 64;
/// More than one, so that a large session or a silent connection does not hold up every load.
const QUERIES_AT_ONCE: usize = 2;

pub struct Snapshot {
    /// The last event that `state` includes.
    pub seq: u64,
    pub state: Vec<u8>,
}

/// A session that has ended comes with neither a snapshot nor events.
pub struct Loaded {
    pub log: Log,
    pub snapshot: Option<Snapshot>,
    /// The events after the snapshot, in order.
    pub events: Vec<Event>,
}

type Request = (SessionId, oneshot::Sender<Result<Arc<Vec<Row>>>>);

#[derive(Clone)]
pub(crate) struct Loader(mpsc::UnboundedSender<Request>);

impl Loader {
    pub fn spawn(db: &Db) -> Self {
        let (queue, mut requests) = mpsc::unbounded_channel::<Request>();
        let (db, turns) = (db.clone(), Arc::new(Semaphore::new(QUERIES_AT_ONCE)));
        tokio::spawn(async move {
            while let Ok(turn) = Arc::clone(&turns).acquire_owned().await {
                let (db, mut batch) = (db.clone(), Vec::new());
                if requests.recv_many(&mut batch, SESSIONS_PER_QUERY).await == 0 {
                    return;
                }
                tokio::spawn(async move {
                    let found = rows_by_session(&db, Value::list(batch.iter().map(|(id, _)| id))).await;
                    drop(turn);
                    for (id, reply) in batch {
                        let rows = found.as_ref().map(|found| found.get(id.as_str()).cloned().unwrap_or_default());
                        let _ = reply.send(rows.map_err(Error::clone));
                    }
                });
            }
        });
        Self(queue)
    }

    async fn rows(&self, id: &SessionId) -> Result<Arc<Vec<Row>>> {
        let (reply, replied) = oneshot::channel();
        self.0.send((id.clone(), reply)).map_err(|_| Error::closed())?;
        tokio::time::timeout(TIMEOUT, replied).await?.map_err(|_| Error::closed())?
    }
}

/// A row for each event from the snapshot's on, in order. Only the last has the session's own columns.
async fn rows_by_session(db: &Db, ids: Value) -> Result<HashMap<String, Arc<Vec<Row>>>> {
    let query = format!(
        "SELECT s.id, s.owner, s.parent, s.ending, h.restored_ms,
                CASE WHEN e.seq = h.seq THEN h.seal END AS seal,
                CASE WHEN e.seq = h.seq THEN s.wrapped_key END AS wrapped_key,
                CASE WHEN e.seq = p.seq AND s.ending IS NULL THEN p.state END AS state, {EVENT_COLUMNS}
         FROM sessions s
         LEFT JOIN heads h ON h.session_id = s.id
         LEFT JOIN snapshots p ON p.session_id = s.id
         LEFT JOIN events e ON e.session_id = s.id
             AND e.seq >= CASE WHEN s.ending IS NULL THEN coalesce(p.seq, 0) ELSE h.seq END
         WHERE s.id {}",
        db.in_list("$1")
    );
    let mut found = HashMap::<String, Vec<Row>>::new();
    for row in db.rows(sql(query).bind(ids)).await? {
        found.entry(row.get("id")?).or_default().push(row);
    }
    let in_order = |(id, mut rows): (String, Vec<Row>)| {
        rows.sort_by_cached_key(|row| row.get::<i64>("seq").ok());
        (id, Arc::new(rows))
    };
    Ok(found.into_iter().map(in_order).collect())
}

impl Store {
    /// Reads a session as of one instant. It checks the head's seal, and the chain over the events that the session's
    /// state is rebuilt from.
    pub async fn load(&self, id: &SessionId) -> Result<Option<Loaded>> {
        let rows = self.loader.rows(id).await?;
        match loaded(&rows, self.state.era()) {
            // The master key may have been rotated, even after the rows were read.
            Err(Error::Damaged(_)) => {
                let era = self.state.read().await?.era;
                loaded(&self.loader.rows(id).await?, era)
            }
            outcome => outcome,
        }
    }
}

fn loaded(rows: &[Row], era: Arc<Era>) -> Result<Option<Loaded>> {
    let Some(last) = rows.last() else { return Ok(None) };
    let (head, seal) = (Head::read(last)?, last.digest("seal")?);
    if !head.has_seal(&seal, &era.keys) {
        return Err(Error::Damaged("a session has lost its last events, or its owner, parent or status was changed"));
    }
    let key = match last.get::<Option<Vec<u8>>>("wrapped_key")? {
        _ if head.ending >= Some(Ending::Erase) => SessionKey::generate(),
        wrapped => era.keys.unwrap(&head.id, &wrapped.unwrap_or_default())?,
    };

    let (cipher, mut snapshot, mut events) = (key.cipher(), None, Vec::with_capacity(rows.len()));
    let mut chain = chain_start(&era.keys, head.id.as_str(), head.owner.as_str());
    for row in rows.iter().filter(|_| head.ending.is_none()) {
        let event = StoredEvent::read(row)?;
        let previous = std::mem::replace(&mut chain, event.hash);
        if let Some(state) = row.get("state")? {
            let state = cipher.decrypt(Place::Snapshot { chain: &event.hash }, state)?;
            snapshot = Some(Snapshot { seq: event.seq.cast_unsigned(), state });
        } else if event.follows(&previous, &era.keys) {
            events.push(event.into_event(&cipher)?);
        } else {
            return Err(Error::Damaged("a session's hash chain is broken"));
        }
    }
    let log = Log { head, seal: Some(seal), era, key, in_doubt: false, last_commit: None };
    Ok(Some(Loaded { log, snapshot, events }))
}
