//! Group commit: one task writes whatever is waiting in one transaction.

use std::{
    pin::Pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use tokio::{
    sync::{Notify, mpsc, mpsc::error::TrySendError},
    time::{Sleep, sleep, timeout},
};

use crate::{
    Error, Receipt, Result,
    db::{Connection, Db, Failure, TEST_AFTER, Write, sql},
    keys::random,
};

const QUEUE_LENGTH: usize = 4096;
const BATCH_COMMITS: usize = 256;
/// A batch stops growing at this size, which bounds how long a small commit waits behind large ones.
const BATCH_BYTES: usize = 512 << 10;
/// A few agents share a commit by chance. More do only when they queue.
const QUIET_BATCH: usize = 4;
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

type Observer = Box<dyn Fn(usize) + Send + Sync>;

struct Job {
    write: Write,
    receipt: Receipt,
}

impl Job {
    fn answer(self, outcome: Result<()>) {
        self.receipt.settle(outcome);
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.receipt.is_pending() {
            self.receipt.settle(Err(Error::closed()));
        }
    }
}

#[derive(Default)]
struct Shared {
    failing: AtomicBool,
    /// The size of the largest recent batch, less one for each batch since.
    crowding: AtomicUsize,
    closing: Notify,
    observer: OnceLock<Observer>,
}

#[derive(Clone)]
pub(crate) struct Writer {
    queue: mpsc::Sender<Job>,
    shared: Arc<Shared>,
    /// Closes when the task has ended.
    alive: mpsc::Sender<()>,
}

impl Writer {
    pub fn spawn(db: Db) -> Self {
        let (queue, jobs) = mpsc::channel(QUEUE_LENGTH);
        let (alive, running) = mpsc::channel(1);
        let shared = Arc::new(Shared::default());
        let deadline = Box::pin(sleep(WRITE_TIMEOUT));
        let task = Task { db, jobs, shared: shared.clone(), connection: None, used: Instant::now(), deadline };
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

    pub fn is_busy(&self) -> bool {
        self.shared.crowding.load(Ordering::Relaxed) > QUIET_BATCH
    }

    pub fn observe(&self, observer: Observer) {
        let _ = self.shared.observer.set(observer);
    }

    pub async fn ready(&self) -> Result<()> {
        if !self.shared.failing.load(Ordering::Relaxed) {
            return Ok(());
        }
        // Larger than an ordinary commit, so that it does not fit in the last scrap of a full disk.
        let filler = random::<1024>().repeat(64);
        let probe = "INSERT INTO settings (name, value) VALUES ('write_probe', $1)
                     ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.write(Write::of(sql(probe).bind(filler))).await
    }

    pub async fn close(&self) {
        self.shared.closing.notify_one();
        self.alive.closed().await;
    }
}

struct Task {
    db: Db,
    jobs: mpsc::Receiver<Job>,
    shared: Arc<Shared>,
    connection: Option<Connection>,
    used: Instant,
    /// One timer for all batches. Moving it later is free, where setting a new one wakes the runtime's driver.
    deadline: Pin<Box<Sleep>>,
}

impl Task {
    async fn run(mut self) {
        loop {
            tokio::select! {
                job = self.jobs.recv() => match job {
                    Some(first) => {
                        let batch = self.gather(first);
                        self.settle(batch).await;
                    }
                    None => break,
                },
                () = self.shared.closing.notified() => self.jobs.close(),
            }
        }
        if let Some(connection) = self.connection {
            let _ = timeout(WRITE_TIMEOUT, connection.close()).await;
        }
    }

    fn gather(&mut self, first: Job) -> Vec<Job> {
        let mut bytes = first.write.bytes;
        let mut batch = vec![first];
        while batch.len() < BATCH_COMMITS && bytes < BATCH_BYTES {
            let Ok(job) = self.jobs.try_recv() else { break };
            bytes += job.write.bytes;
            batch.push(job);
        }
        batch
    }

    /// Answers every job. A batch that the database refuses is halved until the job at fault stands alone.
    async fn settle(&mut self, batch: Vec<Job>) {
        let mut groups = vec![batch];
        while let Some(mut group) = groups.pop() {
            // In order, so that what follows these falls too.
            group.extract_if(.., |job| job.write.follows_a_failure()).for_each(|job| job.answer(Err(Error::Stale)));
            if group.is_empty() {
                continue;
            }
            match self.attempt(&group).await {
                Ok(stale) => self.acknowledge(group, &stale),
                Err(Failure::Refused(_)) if group.len() > 1 => {
                    let later = group.split_off(group.len() / 2);
                    groups.extend([later, group]);
                }
                Err(Failure::Refused(error)) => group.into_iter().for_each(|job| job.answer(Err(error.clone()))),
                Err(Failure::Broken(error)) => {
                    self.connection = None;
                    if !self.shared.failing.swap(true, Ordering::Relaxed) {
                        tracing::error!(%error, "a commit failed");
                    }
                    // Those waiting would each wait out the same timeout.
                    let waiting: Vec<_> = (0..self.jobs.len()).map_while(|_| self.jobs.try_recv().ok()).collect();
                    let jobs = group.into_iter().chain(groups.drain(..).flatten()).chain(waiting);
                    jobs.for_each(|job| job.answer(Err(error.clone())));
                }
            }
        }
    }

    fn acknowledge(&self, group: Vec<Job>, stale: &[usize]) {
        if self.shared.failing.swap(false, Ordering::Relaxed) {
            tracing::info!("the store takes commits again");
        }
        let crowding = self.shared.crowding.load(Ordering::Relaxed).saturating_sub(1).max(group.len());
        self.shared.crowding.store(crowding, Ordering::Relaxed);
        if let Some(observer) = self.shared.observer.get() {
            observer(group.len());
        }
        for (index, job) in group.into_iter().enumerate() {
            job.answer(if stale.contains(&index) { Err(Error::Stale) } else { Ok(()) });
        }
    }

    async fn attempt(&mut self, group: &[Job]) -> std::result::Result<Vec<usize>, Failure> {
        let writes: Vec<_> = group.iter().map(|job| &job.write).collect();
        let Self { db, connection, used, deadline, .. } = self;
        deadline.as_mut().reset((Instant::now() + WRITE_TIMEOUT).into());
        let attempt = async { connect(db, connection, *used).await.map_err(Failure::Broken)?.write(&writes).await };
        let outcome = tokio::select! {
            biased;
            outcome = attempt => outcome,
            () = deadline => Err(Failure::Broken(Error::timed_out())),
        };
        self.used = Instant::now();
        outcome
    }
}

async fn connect<'a>(db: &Db, held: &'a mut Option<Connection>, used: Instant) -> Result<&'a mut Connection> {
    if let Some(connection) = held
        && used.elapsed() > TEST_AFTER
        && !connection.is_alive().await
    {
        *held = None;
    }
    Ok(match held {
        Some(connection) => connection,
        vacant => vacant.insert(db.connect().await?),
    })
}
