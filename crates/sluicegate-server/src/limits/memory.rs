//! Budgets for the memory that large requests take. Small ones take none, so they never wait behind large ones.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Mutex, Notify, OwnedMutexGuard};

use super::Size;
use crate::http::problem::Problem;

/// The bytes that a request may use outside any budget. The limit on requests under way bounds their sum.
pub(crate) const ALLOWANCE: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(5);

/// Reading a body, working on it and sending the reply each have a budget. With a single one, requests could fill it
/// with their bodies and then all wait for room to work.
pub(crate) struct Budgets {
    bodies: Arc<Budget>,
    work: Arc<Budget>,
    replies: Arc<Budget>,
    /// One request at a time works outside the budget. Without that, one that is larger than the budget would never
    /// run, and several that each hold a part and need more would all time out.
    overdraft: Arc<Mutex<()>>,
}

struct Budget {
    capacity: usize,
    used: AtomicUsize,
    freed: Notify,
}

/// Bytes of a budget, given back when it is dropped.
pub(crate) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Share {
    fn of(budget: &Arc<Budget>) -> Self {
        Self { budget: Arc::clone(budget), bytes: 0 }
    }

    /// Grows to `bytes` if they fit, or if nobody else has any, so that a small budget still admits a large body.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Problem> {
        if bytes <= self.bytes.max(ALLOWANCE) {
            return Ok(());
        }
        let grown = |used: usize| {
            let others = used - self.bytes;
            (others == 0 || others + bytes <= self.budget.capacity).then_some(others + bytes)
        };
        self.budget.used.fetch_update(Ordering::SeqCst, Ordering::SeqCst, grown).map_err(|_| full())?;
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.budget.used.fetch_sub(self.bytes, Ordering::SeqCst);
            self.budget.freed.notify_waiters();
        }
    }
}

fn full() -> Problem {
    Problem::unavailable("the service has no memory to spare for a request of this size; nothing was allowed")
}

/// What one request holds.
struct Account {
    budgets: Arc<Budgets>,
    input: Cell<Size>,
    work: RefCell<Option<Share>>,
    overdraft: OnceCell<OwnedMutexGuard<()>>,
}

impl Account {
    fn covers(&self, bytes: usize) -> bool {
        let (budget, mut work) = (&self.budgets.work, self.work.borrow_mut());
        self.overdraft.get().is_some()
            || (bytes <= budget.capacity && work.get_or_insert_with(|| Share::of(budget)).grow_to(bytes).is_ok())
    }

    fn overdraw(&self, guard: OwnedMutexGuard<()>) {
        self.overdraft.get_or_init(|| guard);
        self.work.take();
    }
}

tokio::task_local! {
    static ACCOUNT: Account;
}

impl Budgets {
    pub fn new(total: usize) -> Arc<Self> {
        let third = || Arc::new(Budget { capacity: total / 3, used: AtomicUsize::new(0), freed: Notify::new() });
        Arc::new(Self { bodies: third(), work: third(), replies: third(), overdraft: Arc::default() })
    }

    /// Runs a request, which holds what it claims until it ends.
    pub fn account_for<F: Future>(self: &Arc<Self>, request: F) -> impl Future<Output = F::Output> + use<F> {
        let (input, work, overdraft) = Default::default();
        ACCOUNT.scope(Account { budgets: Arc::clone(self), input, work, overdraft }, request)
    }

    pub fn for_reply(&self) -> Share {
        Share::of(&self.replies)
    }
}

/// The budgets of the present request, for work of its that should give its memory back sooner.
pub(crate) fn budgets() -> Arc<Budgets> {
    ACCOUNT.with(|account| Arc::clone(&account.budgets))
}

/// A share for the body of the present request.
pub(crate) fn for_body() -> Share {
    ACCOUNT.with(|account| Share::of(&account.budgets.bodies))
}

/// Waits until the present request may parse this much more input: its body, or a call that it reads from the store.
pub(crate) async fn add_input(mut size: Size) -> Result<(), Problem> {
    size += input_size();
    // The service's own jobs have no account.
    let _ = ACCOUNT.try_with(|account| account.input.set(size));
    super::own_thread::take_for(size.bytes).await;
    claim(size.memory()).await
}

pub(crate) fn input_size() -> Size {
    ACCOUNT.try_with(|account| account.input.get()).unwrap_or_default()
}

/// Waits until the present request may take `bytes` in all. The service's own jobs run one at a time,
/// and are not counted.
pub(super) async fn claim(bytes: usize) -> Result<(), Problem> {
    if bytes <= ALLOWANCE {
        return Ok(());
    }
    let Ok(budgets) = ACCOUNT.try_with(|account| Arc::clone(&account.budgets)) else { return Ok(()) };
    let in_budget = async {
        loop {
            let freed = budgets.work.freed.notified();
            if ACCOUNT.with(|account| account.covers(bytes)) {
                return;
            }
            freed.await;
        }
    };
    tokio::select! {
        biased;
        () = in_budget => {}
        guard = Arc::clone(&budgets.overdraft).lock_owned() => ACCOUNT.with(|account| account.overdraw(guard)),
        () = tokio::time::sleep(PATIENCE) => return Err(full()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn a_full_budget_refuses_all_but_the_small_until_a_share_is_dropped() {
        let budgets = Budgets::new(3 * MIB);
        let (mut first, mut second) = (budgets.for_reply(), budgets.for_reply());
        assert!(first.grow_to(5 * MIB).is_ok(), "alone, it may be over the budget");
        assert!(second.grow_to(ALLOWANCE).is_ok() && second.grow_to(ALLOWANCE + 1).is_err());
        drop(first);
        assert!(second.grow_to(MIB / 2).is_ok() && budgets.for_reply().grow_to(MIB / 2).is_ok());
    }

    #[tokio::test]
    async fn requests_that_all_need_more_than_is_left_finish_one_by_one() {
        let (budgets, working) = (Budgets::new(12 * MIB), AtomicUsize::new(0));
        let request = async || {
            claim(MIB).await?;
            tokio::task::yield_now().await;
            claim(100 * MIB).await?;
            assert_eq!(working.fetch_add(1, Ordering::SeqCst), 0);
            tokio::task::yield_now().await;
            working.fetch_sub(1, Ordering::SeqCst);
            Ok::<_, Problem>(())
        };
        futures::future::try_join_all((0..8).map(|_| budgets.account_for(request()))).await.unwrap();
        assert_eq!(budgets.work.used.load(Ordering::SeqCst), 0);
    }

    #[tokio::test]
    async fn an_outsized_request_leaves_the_budget_to_the_others() {
        let budgets = Budgets::new(3 * MIB);
        let outsized = async {
            claim(100 * MIB).await.unwrap();
            assert!(matches!(budgets.account_for(claim(MIB)).now_or_never(), Some(Ok(()))));
            assert!(budgets.account_for(claim(2 * MIB)).now_or_never().is_none());
        };
        budgets.account_for(outsized).await;
    }
}
