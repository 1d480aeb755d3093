//! Keeps a large request from holding up the others, and the writer, which may all share its thread.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;

use tokio::task::{block_in_place, yield_now};

const HEAVY_BYTES: usize = 128 << 10;

tokio::task_local! {
    static IS_HEAVY: Cell<bool>;
}

/// Runs a request. Once it is heavy, this thread's other tasks move to another thread whenever it works.
pub(crate) async fn isolate<F: Future>(request: F) -> F::Output {
    let mut request = pin!(request);
    let work = poll_fn(|context| {
        let mut poll = || request.as_mut().poll(context);
        if IS_HEAVY.with(Cell::get) { block_in_place(poll) } else { poll() }
    });
    IS_HEAVY.scope(Cell::new(false), work).await
}

/// Makes the rest of the request that this task serves heavy.
pub(crate) async fn begin() {
    if IS_HEAVY.try_with(|is_heavy| is_heavy.replace(true)) == Ok(false) {
        yield_now().await;
    }
}

/// To be called before work on so many bytes.
pub(crate) async fn weigh(bytes: usize) {
    if bytes > HEAVY_BYTES {
        begin().await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_run_while_a_heavy_request_works() {
        let request = async {
            weigh(HEAVY_BYTES + 1).await;
            let (sender, receiver) = mpsc::channel();
            tokio::spawn(async move { sender.send("served") });
            receiver.recv_timeout(Duration::from_secs(60))
        };
        assert_eq!(tokio::spawn(isolate(request)).await.unwrap(), Ok("served"));
    }
}
