//! Runs the engine's operations on cached sessions, and commits what they change before anyone hears of it.
//!
//! A session is taken out of its slot while it is worked on, and put back only when it is known to match the
//! store. So a failure, a panic or a client that disconnects leaves the slot empty, and the next request reloads.

mod cache;
mod persist;
mod recall;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use sluicegate_engine::event::Body;
use sluicegate_engine::ids::SessionId;
use sluicegate_engine::{Halt, Step};
use sluicegate_store::{Ending, Error};

pub(super) use self::cache::Cache;
use self::cache::Turn;
use self::persist::Hot;
pub(super) use self::persist::Summary;
use self::recall::Fetched;
use super::auth::Caller;
use super::extract::weighing;
use super::problem::Problem;
use super::service::Service;
use super::size::Size;

/// How long a request waits for its turn at a session, here or against other replicas.
const PATIENCE: Duration = Duration::from_secs(10);

fn busy() -> Problem {
    Problem::unavailable("session_id: the session is too busy; nothing was decided")
}

pub(super) fn no_session() -> Problem {
    Problem::not_found("session_id: no such session")
}

#[derive(Clone, Copy)]
pub(super) enum Intent<'a> {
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
pub(super) struct Visit<'a> {
    pub caller: &'a Caller,
    pub id: &'a SessionId,
    pub intent: Intent<'a>,
    /// The size of the request.
    pub size: Size,
}

impl<'a> Visit<'a> {
    pub fn new(caller: &'a Caller, id: &'a SessionId) -> Self {
        Self { caller, id, intent: Intent::Use, size: Size::default() }
    }

    pub fn weighing(self, size: Size) -> Self {
        Self { size, ..self }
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

/// What became of one try, for the cached sessions.
enum Attempt<T> {
    /// They match the store.
    Done(Result<T, Problem>),
    Stale,
}

impl Service {
    /// Runs an operation, as often as it takes: with what it asks for, and afresh if another replica wrote first.
    pub(super) async fn run<T>(
        &self,
        visit: Visit<'_>,
        mut operation: impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
    ) -> Result<T, Problem> {
        let started = Instant::now();
        let mut turn = self.cache.lock(visit.id).await?;
        let mut parent_turn = None;
        while started.elapsed() < PATIENCE {
            let mut own = match (self.take(&mut turn, visit.id).await?, visit.intent) {
                (Some(hot), _) => hot,
                (None, Intent::Create { parent }) => Hot::new(&self.store, visit.id, visit.caller, parent),
                (None, _) => return Err(no_session()),
            };
            if let Err(refusal) = visit.admit(&own) {
                self.cache.keep(turn, own);
                return Err(refusal);
            }
            let mut parent = None;
            if let Some(id) = own.parent().filter(|_| !matches!(visit.intent, Intent::End(_))) {
                let held = parent_turn.insert(self.cache.lock(&id).await?);
                parent =
                    Some(self.take(held, &id).await?.filter(|hot| hot.log.ending().is_none()).ok_or_else(no_session)?);
            }
            match self.attempt(visit, (&mut own, parent.as_deref_mut()), &mut operation, started).await? {
                Attempt::Stale => parent_turn = None,
                Attempt::Done(outcome) => {
                    self.cache.keep(turn, own);
                    if let Some((turn, parent)) = parent_turn.zip(parent) {
                        self.cache.keep(turn, parent);
                    }
                    return outcome;
                }
            }
        }
        Err(busy())
    }

    async fn take(&self, turn: &mut Turn, id: &SessionId) -> Result<Option<Box<Hot>>, Problem> {
        match turn.slot.take() {
            Some(hot) => Ok(Some(hot)),
            None => Hot::load(&self.store, id).await,
        }
    }

    async fn attempt<T>(
        &self,
        visit: Visit<'_>,
        (own, mut parent): (&mut Hot, Option<&mut Hot>),
        operation: &mut impl FnMut(&mut Step<'_>) -> Result<T, Halt>,
        started: Instant,
    ) -> Result<Attempt<T>, Problem> {
        let settings = self.settings();
        let mut fetched = Fetched::for_request(visit.size);
        let outcome = loop {
            let outcome = weighing(fetched.bytes_to_handle(), || {
                let env = settings.env(&visit.caller.name, &fetched.recalled);
                Step::run(env, &mut own.live, parent.as_mut().map(|hot| &mut hot.live), |step| operation(step))
            });
            assert!(outcome.is_ok() || !own.has_changes(), "an operation halts before it changes anything");
            match outcome {
                Ok(reply) => break Ok(reply),
                Err(Halt::Refused(refusal)) => break Err(Problem::from(refusal)),
                Err(Halt::Need(need)) => {
                    fetched.fetch(&self.store, need, &own.log, parent.as_ref().map(|hot| &hot.log)).await?
                }
            }
        };
        let ending = match visit.intent {
            Intent::End(ending) => Some(ending),
            _ => None,
        };
        let (changed, unchanged): (Vec<_>, Vec<_>) =
            [Some(own), parent].into_iter().flatten().partition(|hot| hot.has_changes());
        // Only an append shows by itself that the state which it was decided on was current.
        for hot in unchanged.into_iter().filter(|hot| hot.log.seq() > 0) {
            if !self.store.is_current(&hot.log).await? {
                return Ok(Attempt::Stale);
            }
        }
        if changed.is_empty() {
            return Ok(Attempt::Done(outcome));
        }
        let (mut appends, mut events) = (Vec::new(), Vec::new());
        for hot in changed {
            appends.push(weighing(fetched.bytes_to_handle(), || hot.append(ending, &mut events))?);
        }
        match self.store.commit(appends).await {
            Err(Error::Stale) => return Ok(Attempt::Stale),
            committed => committed?,
        }
        self.metrics.observe(&events, started.elapsed());
        if events.iter().any(|event| matches!(event.body, Body::Approval(_))) {
            self.approvals_changed.notify_waiters();
            if let Some(webhook) = &settings.webhook {
                webhook.announce(&events, &settings.policy, &self.store);
            }
        }
        Ok(Attempt::Done(outcome))
    }
}
