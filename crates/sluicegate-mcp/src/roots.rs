//! The client's roots: the folders to which it confines a server.
//!
//! A server that hears of none falls back on wider access. So before each request that the model makes, the proxy asks
//! the client for them, and sees that the server has them. No text of the server's reaches the client in this.
#![expect(deprecated, reason = "revision 2026-07-28 deprecates roots, but clients and servers still rely on them")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    ClientResult, InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult, PingRequest,
    ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServiceError};
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::upstream::{Upstream, takes_requests};

const QUESTION_KEY: &str = "sluicegate_roots";
/// How long either side has to take its turn.
const PATIENCE: Duration = Duration::from_secs(5);
/// A server applies new roots in the background, and does not say when it has.
const TIME_TO_APPLY: Duration = Duration::from_millis(200);

#[derive(Clone, Default, PartialEq)]
enum Listing {
    #[default]
    Unknown,
    Listed(ListRootsResult),
    /// The client answered with an error.
    Refused,
}

#[derive(Default)]
pub(crate) struct Roots {
    from_client: watch::Sender<Listing>,
    given_to_server: watch::Sender<Listing>,
    server_has_asked: AtomicBool,
    /// Held while roots pass, so that no call overtakes them.
    passing: Mutex<()>,
}

impl Roots {
    /// Answers the server's `roots/list`. A server that asks before the client has said is told of a change later.
    pub async fn answer_server(&self) -> Result<ListRootsResult, ErrorData> {
        self.server_has_asked.store(true, Ordering::SeqCst);
        let _ = timeout(PATIENCE, self.from_client.subscribe().wait_for(|said| *said != Listing::Unknown)).await;
        let listing = self.from_client.borrow().clone();
        self.given_to_server.send_replace(listing.clone());
        match listing {
            Listing::Listed(roots) => Ok(roots),
            _ => Err(ErrorData::internal_error("The client has not listed its roots", None)),
        }
    }

    /// Brings the server up to date before `caller`'s request goes on. A client that takes no requests must be sent the
    /// question that this returns, and comes back with `answers`.
    pub async fn before_request(
        &self,
        upstream: &Upstream,
        answers: Option<&InputResponses>,
        caller: &RequestContext<RoleServer>,
    ) -> Result<Option<InputRequiredResult>, Error> {
        if caller.client_capabilities().is_none_or(|offered| offered.roots.is_none()) {
            self.pass_on(upstream, Listing::Refused).await;
            return Ok(None);
        }
        if takes_requests(caller) {
            return self.ask_client(upstream, &caller.peer).await.map(|()| None);
        }
        let _passing = self.passing.lock().await;
        match answers.map(|answers| answers.get(QUESTION_KEY)) {
            Some(Some(answer)) => {
                let roots = serde_json::from_value(answer.clone()).map_err(|_| Error::NoRoots)?;
                self.pass_on(upstream, Listing::Listed(roots)).await;
            }
            // It answers a later question about the same request, so it has just listed them.
            Some(None) if *self.from_client.borrow() != Listing::Unknown => {}
            _ => {
                let question = [(QUESTION_KEY.to_owned(), InputRequest::ListRoots(ListRootsRequest::default()))];
                return Ok(Some(InputRequiredResult::from_input_requests(question.into())));
            }
        }
        Ok(None)
    }

    /// Asks a client that takes requests, and brings the server up to date.
    pub async fn ask_client(&self, upstream: &Upstream, client: &Peer<RoleServer>) -> Result<(), Error> {
        let _passing = self.passing.lock().await;
        let question = ServerRequest::ListRootsRequest(ListRootsRequest::default());
        let listing = match timeout(PATIENCE, client.send_request(question)).await {
            Ok(Ok(ClientResult::ListRootsResult(roots))) => Listing::Listed(roots),
            Ok(Err(ServiceError::McpError(_))) => Listing::Refused,
            _ => return Err(Error::NoRoots),
        };
        self.pass_on(upstream, listing).await;
        Ok(())
    }

    async fn pass_on(&self, upstream: &Upstream, listing: Listing) {
        // A server that does not send requests asks within each call.
        let is_news = self.from_client.send_replace(listing.clone()) != listing;
        if !is_news || listing == Listing::Refused || !upstream.sends_requests {
            return;
        }
        let _ = upstream.peer.notify_roots_list_changed().await;
        sleep(TIME_TO_APPLY).await;
        if self.server_has_asked.load(Ordering::SeqCst) {
            let _ = timeout(PATIENCE, self.given_to_server.subscribe().wait_for(|given| *given == listing)).await;
            // Once it answers a ping, it has read them.
            let _ = timeout(PATIENCE, upstream.peer.send_request(PingRequest::default().into())).await;
            sleep(TIME_TO_APPLY).await;
        }
    }
}
