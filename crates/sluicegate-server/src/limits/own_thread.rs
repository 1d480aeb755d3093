//! Gives a large request a thread of its own. Otherwise it would hold up the other requests and the store's writer.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;

use tokio::task::{block_in_place, yield_now};

const LARGE_BYTES: usize = 128 << 10;

tokio::task_local! {
    static IS_TAKEN: Cell<bool>;
}

/// Runs a request. Once it has called [`take`], its thread's other tasks move to another thread whenever it works.
pub(crate) async fn offer_to<F: Future>(request: F) -> F::Output {
    let mut request = pin!(request);
    let work = poll_fn(|context| {
        let mut poll = || request.as_mut().poll(context);
        if IS_TAKEN.with(Cell::get) { block_in_place(poll) } else { poll() }
    });
    IS_TAKEN.scope(Cell::new(false), work).await
}

/// Runs the rest of the present request on a thread of its own.
pub(crate) async fn take() {
    if IS_TAKEN.try_with(|is_taken| is_taken.replace(true)) == Ok(false) {
        yield_now().await;
    }
}

/// Takes a thread if work on so many bytes would hold the others up.
pub(crate) async fn take_for(bytes: usize) {
    if bytes > LARGE_BYTES {
        take().await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_run_while_a_large_request_works() {
        let request = async {
            take_for(LARGE_BYTES + 1).await;
            let (sender, receiver) = mpsc::channel();
            tokio::spawn(async move { sender.send("served") });
            receiver.recv_timeout(Duration::from_secs(60))
        };
        assert_eq!(tokio::spawn(offer_to(request)).await.unwrap(), Ok("served"));
    }
}
