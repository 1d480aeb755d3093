//! The queue of commits, and the one task that writes it.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Notify, mpsc, mpsc::error::TrySendError},
    time::{sleep, timeout},
};

use super::{Batch, Outcome, Witness, postgres, sqlite};
use crate::{
    Error, Receipt, Result,
    db::{Failure, TIMEOUT, Write, sql},
    keys::{random, shortened},
    state::{StoreState, now_ms},
};

const QUEUE_LENGTH: usize = 4096;
const BATCH_COMMITS: usize = 256;
/// A batch stops growing at this size, which bounds how long a small commit waits behind large ones.
const BATCH_BYTES: usize = 512 << 10;
/// The longest that a commit on Postgres waits for its place in the audit trail, if nobody reads the trail first.
const PLACE_AFTER: Duration = Duration::from_secs(5);
/// A database that has stopped answering must not hold up a shutdown for long.
const LAST_PLACEMENT_TIMEOUT: Duration = Duration::from_secs(2);

type Observer = Box<dyn Fn(usize) + Send + Sync>;

struct Job {
    write: Write,
    receipt: Receipt,
}

impl Drop for Job {
    fn drop(&mut self) {
        if !self.receipt.is_settled() {
            self.receipt.settle(Err(Error::closed()));
        }
    }
}

fn answer(jobs: impl IntoIterator<Item = Job>, outcome: &Result<()>) {
    jobs.into_iter().for_each(|job| job.receipt.settle(outcome.clone()));
}

#[derive(Default)]
struct Shared {
    /// The last batch failed, and not for what was in it.
    failing: AtomicBool,
    witness: Mutex<Witness>,
    arrived: Notify,
    closing: Notify,
    observer: OnceLock<Observer>,
}

impl Shared {
    fn witness(&self) -> MutexGuard<'_, Witness> {
        self.witness.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub(crate) struct Writer {
    queue: mpsc::Sender<Job>,
    shared: Arc<Shared>,
    /// Closes when the task has ended.
    alive: mpsc::Sender<()>,
}

impl Writer {
    pub fn spawn(state: &Arc<StoreState>) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE_LENGTH);
        let (alive, running) = mpsc::channel(1);
        let shared = Arc::new(Shared::default());
        let task = Task { state: Arc::clone(state), jobs, shared: Arc::clone(&shared) };
        tokio::spawn(async move {
            task.run().await;
            drop(running);
        });
        Self { queue, shared, alive }
    }

    pub fn submit(&self, write: Write) -> Result<Receipt> {
        let receipt = Receipt::default();
        self.queue.try_send(Job { write, receipt: receipt.clone() }).map_err(|error| match error {
            TrySendError::Full(_) => Error::Overloaded,
            TrySendError::Closed(_) => Error::closed(),
        })?;
        Ok(receipt)
    }

    pub async fn write(&self, write: Write) -> Result<()> {
        self.submit(write)?.written().await
    }

    pub fn observe(&self, observer: Observer) {
        let _ = self.shared.observer.set(observer);
    }

    pub async fn ready(&self, state: &StoreState) -> Result<()> {
        if !self.shared.failing.load(Ordering::Relaxed) {
            let witness = *self.shared.witness();
            return witness.check(state).await;
        }
        state.read().await?.sealed_end()?;
        // Larger than an ordinary commit, so that it does not fit in the last scrap of a full disk.
        let filler = random::<1024>().repeat(64);
        let probe = "INSERT INTO settings (name, value) VALUES ('write_probe', $1)
                     ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        let mut write = Write::of(sql(probe).bind(filler));
        // Changing no row still takes the right to change one.
        for table in
            ["sessions", "snapshots", "variables", "parts", "approvals", "announcements", "principals", "marks"]
        {
            write.then.push(sql(format!("INSERT INTO {table} SELECT * FROM {table} WHERE false")));
            write.then.push(sql(format!("DELETE FROM {table} WHERE false")));
        }
        self.write(write).await
    }

    pub async fn close(&self) {
        self.shared.closing.notify_one();
        self.alive.closed().await;
    }
}

struct Task {
    state: Arc<StoreState>,
    jobs: mpsc::Receiver<Job>,
    shared: Arc<Shared>,
}

impl Task {
    async fn run(mut self) {
        let placing = tokio::spawn(keep_placing(Arc::clone(&self.state), Arc::clone(&self.shared)));
        loop {
            tokio::select! {
                job = self.jobs.recv() => match job {
                    Some(first) => {
                        let jobs = self.gather(first);
                        self.settle(jobs).await;
                    }
                    None => break,
                },
                () = self.shared.closing.notified() => self.jobs.close(),
            }
        }
        placing.abort();
        let _ = timeout(LAST_PLACEMENT_TIMEOUT, self.state.place_arrivals()).await;
    }

    fn gather(&mut self, first: Job) -> Vec<Job> {
        let mut bytes = first.write.bytes;
        let mut jobs = vec![first];
        while jobs.len() < BATCH_COMMITS && bytes < BATCH_BYTES {
            let Ok(job) = self.jobs.try_recv() else { break };
            bytes += job.write.bytes;
            jobs.push(job);
        }
        jobs
    }

    /// Answers every job. A batch that the database refuses is halved until the job at fault stands alone.
    async fn settle(&mut self, jobs: Vec<Job>) {
        let mut groups = vec![jobs];
        while let Some(mut group) = groups.pop() {
            let outcome = match self.write(&mut group, Error::Stale).await {
                // The first try may have been written. If so, the second finds the heads moved, and must not say `Stale`.
                Err(Failure::Disconnected(error)) => match self.write(&mut group, error.clone()).await {
                    Err(Failure::Refused(_)) => Err(Failure::Broken(error)),
                    outcome => outcome,
                },
                outcome => outcome,
            };
            match outcome {
                Ok(()) => answer(group, &Ok(())),
                Err(Failure::Refused(_)) if group.len() > 1 => {
                    let later = group.split_off(group.len() / 2);
                    groups.extend([later, group]);
                }
                Err(Failure::Refused(error)) => answer(group, &Err(error)),
                Err(Failure::Disconnected(error) | Failure::Broken(error)) => {
                    if !self.shared.failing.swap(true, Ordering::Relaxed) {
                        tracing::error!(%error, "a commit failed");
                    }
                    // Those waiting would each wait out the same timeout.
                    let waiting: Vec<_> = (0..self.jobs.len()).map_while(|_| self.jobs.try_recv().ok()).collect();
                    answer(group.into_iter().chain(groups.drain(..).flatten()).chain(waiting), &Err(error));
                }
            }
        }
    }

    /// Writes the jobs that are not stale. The others are answered with `if_stale`.
    async fn write(&self, group: &mut Vec<Job>, if_stale: Error) -> Result<(), Failure> {
        let (if_stale, mut stale_sessions) = (Err(if_stale), Vec::new());
        loop {
            group.retain(|job| !job.receipt.is_settled());
            let (era, witness) = (self.state.era(), *self.shared.witness());
            let mut batch = Batch::new(&era, witness);
            for job in group.iter() {
                if job.write.heads.iter().any(|head| stale_sessions.contains(&head.session)) || !batch.add(&job.write) {
                    job.receipt.settle(if_stale.clone());
                }
            }
            if batch.writes.is_empty() {
                return Ok(());
            }
            match timeout(TIMEOUT, self.send(&batch)).await.map_err(Error::from)?? {
                Outcome::Written(slot) => return Ok(self.after_writing(&batch, slot).await?),
                Outcome::Stale(sessions) => stale_sessions = sessions,
                Outcome::NewEra => _ = self.state.read().await?,
                Outcome::WentBack => {
                    self.state.note_restore(witness.time_ms).await?;
                    *self.shared.witness() = Witness::default();
                }
            }
        }
    }

    async fn send(&self, batch: &Batch<'_>) -> Result<Outcome, Failure> {
        let mut lease = self.state.db.writer().await?;
        let outcome = if self.state.db.is_postgres() {
            postgres::write(&mut lease, batch).await?
        } else {
            sqlite::write(&mut lease, batch, &self.state).await?
        };
        lease.release();
        Ok(outcome)
    }

    async fn after_writing(&self, batch: &Batch<'_>, first_slot: Option<i64>) -> Result<()> {
        if let Some((slot, (_, event))) = first_slot.zip(batch.events().next()) {
            // After the last restore even if this clock is behind, or losing this commit would pass for part of it.
            let time_ms = now_ms().max(batch.era.restored_ms.saturating_add(1));
            *self.shared.witness() = Witness { slot, fingerprint: shortened(&event.hash), time_ms };
            self.shared.arrived.notify_one();
        }
        if self.shared.failing.swap(false, Ordering::Relaxed) {
            tracing::info!("the store takes commits again");
        }
        if let Some(observer) = self.shared.observer.get() {
            observer(batch.writes.len());
        }
        if batch.writes.iter().any(|write| write.scrub) { self.state.db.scrub().await } else { Ok(()) }
    }
}

/// Places what a replica that crashed has left, and then this one's commits. A store that is idle gets no queries.
async fn keep_placing(state: Arc<StoreState>, shared: Arc<Shared>) {
    while state.db.is_postgres() {
        match state.place_arrivals().await {
            Ok(_) => shared.arrived.notified().await,
            Err(error) => tracing::warn!(%error, "commits could not be given their place in the audit trail yet"),
        }
        // Replicas that woke together would each work out the same placement, and all but one would start again.
        let [chance] = random();
        sleep(PLACE_AFTER.mul_f64(1.0 - f64::from(chance) / 512.0)).await;
    }
}
