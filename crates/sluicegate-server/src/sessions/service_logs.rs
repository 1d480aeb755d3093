//! Runs the engine's operations on the logs that the service keeps for itself. Each request loads its log afresh, and
//! each change saves a snapshot, so a load replays nothing.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use sluicegate_api::ids::{Name, SessionId};
use sluicegate_engine::session::{LogState, ServiceLog};
use sluicegate_engine::{Changes, Env, Halt};
use sluicegate_store::{Error, Loaded, Log};

use super::recall::Fetched;
use super::{PATIENCE, busy, persist};
use crate::http::problem::Problem;
use crate::service::Service;

#[derive(Default, Serialize, Deserialize)]
struct Snapshot<State> {
    /// In storage format 1, the snapshot of a pin log was a whole session's, with the pins in one field.
    #[serde(default, alias = "pins")]
    state: State,
}

impl Service {
    /// Runs an operation and commits what it changes, afresh if another request wrote first. A log that does not exist
    /// yet is empty, and `actor` becomes its owner.
    pub(crate) async fn run_on_log<State: LogState, T>(
        &self,
        id: &SessionId,
        actor: &Name,
        operation: impl Fn(&mut ServiceLog<State>, &Env<'_>) -> Result<T, Halt>,
    ) -> Result<T, Problem> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let empty = || (self.store.new_log(id, actor, None), State::default());
            let (mut log, state) = self.load_log(id).await?.unwrap_or_else(empty);
            let (id, seq, digest_key) = (id.clone(), log.seq(), log.digest_key());
            let mut changed = ServiceLog { id, seq, digest_key, state, changes: Changes::default() };
            let (settings, mut fetched) = (self.settings(), Fetched::default());
            let reply = loop {
                let outcome = operation(&mut changed, &settings.env(actor, &fetched.recalled));
                match outcome {
                    Ok(reply) => break reply,
                    Err(Halt::Refused(refusal)) => return Err(refusal.into()),
                    Err(Halt::Need(need)) => fetched.fetch(&self.store, need, &log, None).await?,
                }
            };
            if changed.changes.events.is_empty() {
                return Ok(reply);
            }
            let mut append = persist::append(&mut log, &changed.changes, None)?;
            append.snapshot = Some(serde_json::to_vec(&Snapshot { state: changed.state })?);
            match self.store.commit(vec![append]).await {
                Err(Error::Stale) => {}
                committed => return Ok(committed.map(|()| reply)?),
            }
        }
        Err(busy())
    }

    async fn load_log<State: LogState>(&self, id: &SessionId) -> Result<Option<(Log, State)>, Problem> {
        let Some(Loaded { log, snapshot, events }) = self.store.load(id).await? else { return Ok(None) };
        let snapshot = snapshot.map(|snapshot| serde_json::from_slice(&snapshot.state)).transpose()?;
        let Snapshot::<State> { mut state } = snapshot.unwrap_or_default();
        for event in events {
            state.apply(&serde_json::from_str(&event.json)?);
        }
        Ok(Some((log, state)))
    }
}
