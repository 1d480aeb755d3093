//! Waiting for an approval's decision. One job asks the store about all that are awaited, so that many long polls cost
//! it no more than one does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sluicegate_api::ApprovalStatus::Pending;
use sluicegate_api::ids::ApprovalId;
use sluicegate_store::{Approval, ApprovalFilter};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use crate::http::auth::Caller;
use crate::http::problem::Problem;
use crate::service::{Service, now};
use crate::sessions::{facts_behind, status_of};

/// How soon a long poll learns of a decision that another replica took, or of an expiry.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// The approvals that requests are waiting for. Dropping one's sender wakes them.
#[derive(Default)]
pub(crate) struct Awaited(Mutex<HashMap<ApprovalId, watch::Sender<()>>>);

impl Awaited {
    fn lock(&self) -> MutexGuard<'_, HashMap<ApprovalId, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn ids(&self) -> Vec<ApprovalId> {
        let mut awaited = self.lock();
        awaited.retain(|_, sender| !sender.is_closed());
        awaited.keys().cloned().collect()
    }
}

impl Service {
    /// The approval, once it is no longer pending, the deadline has come, or the service is stopping.
    pub(crate) async fn await_decision(
        &self,
        caller: &Caller,
        id: &ApprovalId,
        deadline: Instant,
    ) -> Result<Approval, Problem> {
        let mut stopping = self.stopping.subscribe();
        loop {
            let mut closed = self.awaited.lock().entry(id.clone()).or_default().subscribe();
            let approval = self.approval(caller, id).await?;
            if status_of(approval.facts) != Pending || Instant::now() >= deadline || *stopping.borrow() {
                return Ok(approval);
            }
            tokio::select! {
                _ = closed.changed() => {}
                _ = stopping.changed() => {}
                () = sleep_until(deadline) => {}
            }
        }
    }
}

/// Wakes the requests whose approval is no longer pending. If the store fails it wakes them all, to report that.
pub(crate) async fn watch_awaited(service: Arc<Service>) {
    loop {
        let changed = service.approvals_changed.notified();
        let ids = service.awaited.ids();
        if !ids.is_empty() {
            let pending = ApprovalFilter { with_facts: Some(&facts_behind(Pending)), ..ApprovalFilter::default() };
            let pending = service.store.approvals_among(&ids, pending, now()).await.unwrap_or_default();
            let mut awaited = service.awaited.lock();
            for id in ids.iter().filter(|id| !pending.contains(id)) {
                awaited.remove(id);
            }
        }
        let _ = timeout(POLL_INTERVAL, changed).await;
    }
}
