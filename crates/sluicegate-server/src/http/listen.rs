//! Accepts connections until told to stop, then lets the requests under way finish.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::http::connection::Connection;
use crate::limits::admission::{Admission, Limits};
use crate::service::Service;

/// hyper also closes an idle connection after this long.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const CROWDED_HEADER_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_HEADER_BYTES: usize = 32 << 10;
/// A connection keeps the largest buffer that it ever needed.
const MAX_BUFFER_BYTES: usize = 64 << 10;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);
/// An accept fails when file descriptors run out. Trying again at once would only spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// For the database, the quarantine model and the files that a reload reads.
const SPARE_DESCRIPTORS: usize = 128;

pub async fn serve(listener: TcpListener, service: Arc<Service>, limits: Limits, stop: impl Future<Output = ()>) {
    let most = make_room(&listener, 4 * usize::from(limits.max_requests));
    let admission = Arc::new(Admission::new(&service, limits, most));
    // Half of the connections may stay open. The others serve one request, so idle clients cannot lock anyone out.
    let (all, kept) = (Arc::new(Semaphore::new(most)), Arc::new(Semaphore::new(most / 2)));
    let (keeping, closing) = (http(true, HEADER_TIMEOUT), http(false, CROWDED_HEADER_TIMEOUT));
    let connections = GracefulShutdown::new();
    let mut stop = pin!(stop);
    loop {
        let next = async { (Arc::clone(&all).acquire_owned().await, listener.accept().await) };
        let (place, accepted) = tokio::select! {
            next = next => next,
            () = &mut stop => break,
        };
        let Ok((stream, _)) = accepted.inspect_err(|error| tracing::warn!(%error, "cannot accept a connection")) else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let admission = Arc::clone(&admission);
        let respond = service_fn(move |request| {
            let admission = Arc::clone(&admission);
            async move { Ok::<_, Infallible>(admission.respond(request).await) }
        });
        let kept_place = Arc::clone(&kept).try_acquire_owned();
        let http = if kept_place.is_ok() { &keeping } else { &closing };
        let serving = connections.watch(http.serve_connection(TokioIo::new(Connection::new(stream)), respond));
        tokio::spawn(async move {
            let _places = (place, kept_place);
            serving.await
        });
    }
    drop(listener);
    service.stopping.send_replace(true);
    if tokio::time::timeout(SHUTDOWN_GRACE, connections.shutdown()).await.is_err() {
        tracing::warn!("stopping with requests still under way");
    }
    service.store.close().await;
}

fn http(keep_alive: bool, header_timeout: Duration) -> http1::Builder {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).keep_alive(keep_alive).header_read_timeout(header_timeout);
    http.max_header_size(MAX_HEADER_BYTES).max_buf_size(MAX_BUFFER_BYTES);
    http
}

/// Asks the system for room for `wanted` connections, and returns how many there is room for.
fn make_room(listener: &TcpListener, wanted: usize) -> usize {
    // Past the default backlog of 128, a client in a burst waits seconds for its handshake. The system caps this.
    if let Err(error) = socket2::SockRef::from(listener).listen(i32::MAX) {
        tracing::warn!(%error, "cannot lengthen the queue of new connections");
    }
    let descriptors = rlimit::increase_nofile_limit((wanted + SPARE_DESCRIPTORS) as u64);
    let descriptors = descriptors.map_or(usize::MAX, |limit| limit.try_into().unwrap_or(usize::MAX));
    descriptors.saturating_sub(SPARE_DESCRIPTORS).max(descriptors / 2).min(wanted)
}
