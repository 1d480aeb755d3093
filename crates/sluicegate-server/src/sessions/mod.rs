//! Runs the engine's operations on cached sessions, and commits what they change before anyone hears of it.
//!
//! A session is taken out of its slot while it is worked on, and put back only once all of its changes are in the
//! writer's queue. A failure, a panic or a client that disconnects before then leaves the slot empty, and the next
//! request reloads. The next request need not wait for that commit, since its own fails if that one does.

mod backlog;
mod cache;
mod persist;
mod recall;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use sluicegate_api::event::{Body, Event};
use sluicegate_api::ids::SessionId;
use sluicegate_engine::{Halt, Step};
use sluicegate_store::{Ending, Error, Receipt};

pub(crate) use self::cache::Cache;
use self::cache::Turn;
use self::persist::Hot;
pub(crate) use self::persist::Summary;
use self::recall::Fetched;
use crate::http::auth::Caller;
use crate::http::problem::Problem;
use crate::limits::own_thread;
use crate::service::Service;

/// How long a request waits for its turn at a session, here or against other replicas.
const PATIENCE: Duration = Duration::from_secs(10);

fn busy() -> Problem {
    Problem::unavailable("session_id: the session is too busy; nothing was decided")
}

pub(crate) fn no_session() -> Problem {
    Problem::not_found("session_id: no such session")
}

#[derive(Clone, Copy)]
pub(crate) enum Intent<'a> {
    Use,
    /// The parent must be known to exist and to be no child, so that locks are always taken from child to parent.
    Create {
        parent: Option<&'a SessionId>,
    },
    /// Reaches sessions that have ended too, but not their parents.
    End(Ending),
    /// Reaches a session that the service keeps for itself, as for pins.
    Reserved,
}

#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub caller: &'a Caller,
    pub id: &'a SessionId,
    pub intent: Intent<'a>,
}

impl<'a> Visit<'a> {
    pub fn new(caller: &'a Caller, id: &'a SessionId) -> Self {
        Self { caller, id, intent: Intent::Use }
    }

    fn admit(&self, hot: &Hot) -> Result<(), Problem> {
        let (is_own, has_ended) = (self.caller.may_see(hot.log.owner()), hot.log.ending().is_some());
        match self.intent {
            Intent::Create { .. } if has_ended || !is_own => Err(Problem::conflict("id: this id is taken, or retired")),
            Intent::Use if has_ended || self.id.is_reserved() => Err(no_session()),
            Intent::End(_) if self.id.is_reserved() => Err(no_session()),
            _ if is_own => Ok(()),
            _ => Err(no_session()),
        }
    }
}

/// A request that has been decided, and that may be answered once what it changed is committed.
struct Decided<T> {
    outcome: Result<T, Problem>,
    commit: Option<Receipt>,
    events: Vec<Event>,
}

impl Service {
    /// Runs an operation, as often as it takes: with what it asks for, and afresh if another replica wrote first.
    pub(crate) async fn run<T>(
        &self,
        visit: Visit<'_>,
        mut operation: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<T, Problem> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            let Some(decided) = self.take_turn(visit, &mut operation).await? else { continue };
            if let Some(commit) = decided.commit {
                match commit.written().await {
                    Err(Error::Stale) => continue,
                    written => written?,
                }
                self.metrics.observe(&decided.events, started.elapsed());
                if decided.events.iter().any(|event| matches!(event.body, Body::Approval(_))) {
                    self.approvals_changed.notify_waiters();
                }
            }
            return decided.outcome;
        }
        Err(busy())
    }

    /// Decides under the locks of the session and its parent. `None` means that their cached state was stale.
    async fn take_turn<T>(
        &self,
        visit: Visit<'_>,
        operation: &mut impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<Option<Decided<T>>, Problem> {
        let mut turn = self.cache.lock(visit.id).await?;
        let mut own = match (self.take(&mut turn, visit.id).await?, visit.intent) {
            (Some(hot), _) => hot,
            (None, Intent::Create { parent }) => Hot::new(&self.store, visit.id, visit.caller, parent),
            (None, _) => return Err(no_session()),
        };
        if let Err(refusal) = visit.admit(&own) {
            if !own.log.is_written().await {
                return Ok(None);
            }
            self.cache.keep(turn, own);
            return Err(refusal);
        }
        let mut parent = None;
        if let Some(id) = own.parent().filter(|_| !matches!(visit.intent, Intent::End(_))) {
            let mut turn = self.cache.lock(&id).await?;
            let hot = self.take(&mut turn, &id).await?.filter(|hot| hot.log.ending().is_none());
            parent = Some((turn, hot.ok_or_else(no_session)?));
        }
        let decided = self.decide(visit, &mut own, parent.as_mut().map(|(_, hot)| &mut **hot), operation).await?;
        if decided.is_some() {
            self.cache.keep(turn, own);
            if let Some((turn, parent)) = parent {
                self.cache.keep(turn, parent);
            }
        }
        Ok(decided)
    }

    async fn take(&self, turn: &mut Turn, id: &SessionId) -> Result<Option<Box<Hot>>, Problem> {
        match turn.slot.take().filter(|hot| !hot.log.is_spent()) {
            Some(hot) => {
                own_thread::take_for(hot.snapshot_bytes()).await;
                Ok(Some(hot))
            }
            None => Box::pin(Hot::load(&self.store, id)).await,
        }
    }

    async fn decide<T>(
        &self,
        visit: Visit<'_>,
        own: &mut Hot,
        mut parent: Option<&mut Hot>,
        operation: &mut impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<Option<Decided<T>>, Problem> {
        let settings = self.settings();
        let mut fetched = Fetched::default();
        let outcome = loop {
            let outcome = {
                let env = settings.env(&visit.caller.name, &fetched.recalled);
                Step::run(env, &mut own.live, parent.as_mut().map(|hot| &mut hot.live), |step| operation(step))
            };
            assert!(outcome.is_ok() || !own.has_changes(), "an operation halts before it changes anything");
            match outcome {
                Ok(reply) => break Ok(reply),
                Err(Halt::Refused(refusal)) => break Err(Problem::from(refusal)),
                Err(Halt::Need(need)) => {
                    let parent = parent.as_ref().map(|hot| &hot.log);
                    // What it needs may be in a commit that is still on its way.
                    for log in parent.into_iter().chain([&own.log]) {
                        if !log.is_written().await {
                            return Ok(None);
                        }
                    }
                    Box::pin(fetched.fetch(&self.store, need, &own.log, parent)).await?;
                }
            }
        };
        let ending = match visit.intent {
            Intent::End(ending) => Some(ending),
            _ => None,
        };
        let (mut appends, mut events) = (Vec::with_capacity(1), Vec::new());
        for hot in [Some(own), parent].into_iter().flatten() {
            if hot.has_changes() {
                appends.push(hot.append(ending, self.store.is_busy(), &mut events)?);
            } else if hot.log.seq() > 0 && !self.store.is_current(&hot.log).await? {
                // Only an append shows by itself that the state which it was decided on was current.
                return Ok(None);
            }
        }
        if appends.is_empty() {
            return Ok(Some(Decided { outcome, commit: None, events }));
        }
        let commit = match self.store.submit(appends).await {
            Err(Error::Stale) => return Ok(None),
            commit => commit?,
        };
        if let Some(webhook) = &settings.webhook {
            webhook.announce(&events, &commit, &settings.policy, &self.store);
        }
        Ok(Some(Decided { outcome, commit: Some(commit), events }))
    }
}
