//! What a server sends unasked.
//!
//! It may ask for the client's roots. Sampling and elicitation are refused. Of the server's notifications it
//! keeps the fact that a list changed and the numbers of a progress report; all text is dropped.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::model::{
    ClientConfig, ClientResult, Implementation, ProgressToken, ProtocolVersion, ServerCapabilities, ServerNotification,
    ServerRequest, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, Peer, RoleClient, Service};
use tokio::sync::{broadcast, watch};

use crate::roots::Roots;

/// One of a server's lists. Resource templates go with resources.
#[derive(Clone, Copy, Debug)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
}

/// Work done, and the total if known.
type Progress = (f64, Option<f64>);

pub(crate) fn every_list() -> SubscriptionFilter {
    SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().resources_list_changed().build()
}

#[derive(Clone)]
pub(crate) struct Listener {
    /// `None` if the client has none.
    pub roots: Option<Arc<Roots>>,
    /// The lists that the client should fetch again.
    pub changes: broadcast::Sender<List>,
    tool_changes: Arc<AtomicU64>,
    progress: Arc<Mutex<HashMap<ProgressToken, watch::Sender<Progress>>>>,
}

impl Listener {
    pub fn new(roots: Option<Arc<Roots>>) -> Self {
        Self { roots, changes: broadcast::channel(16).0, tool_changes: Arc::default(), progress: Arc::default() }
    }

    /// From revision 2026-07-28 on, a server reports changes only to a client that has subscribed.
    pub async fn subscribe(self, peer: Peer<RoleClient>, capabilities: ServerCapabilities) {
        let wanted = every_list().supported_by(&capabilities);
        if wanted != SubscriptionFilter::new()
            && let Ok(mut subscription) = peer.listen(wanted).await
        {
            while let Ok(Some(notification)) = subscription.next().await {
                self.hear(notification);
            }
        }
    }

    /// How often the server has said that its tools changed.
    pub fn tool_changes(&self) -> u64 {
        self.tool_changes.load(Ordering::Relaxed)
    }

    /// Where the reports of each running call go.
    pub fn progress(&self) -> MutexGuard<'_, HashMap<ProgressToken, watch::Sender<Progress>>> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hear(&self, notification: ServerNotification) {
        let changed = match notification {
            ServerNotification::ToolListChangedNotification(_) => {
                self.tool_changes.fetch_add(1, Ordering::Relaxed);
                List::Tools
            }
            ServerNotification::PromptListChangedNotification(_) => List::Prompts,
            ServerNotification::ResourceListChangedNotification(_) => List::Resources,
            ServerNotification::ProgressNotification(report) => {
                if let Some(call) = self.progress().get(&report.params.progress_token) {
                    call.send_replace((report.params.progress, report.params.total));
                }
                return;
            }
            _ => return,
        };
        // This fails only while no client listens.
        let _ = self.changes.send(changed);
    }
}

impl Service<RoleClient> for Listener {
    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match (request, &self.roots) {
            (ServerRequest::PingRequest(_), _) => Ok(ClientResult::empty(())),
            (ServerRequest::ListRootsRequest(_), Some(roots)) => {
                roots.answer_server().await.map(ClientResult::ListRootsResult)
            }
            _ => Err(ErrorData::new(
                rmcp::model::ErrorCode::METHOD_NOT_FOUND,
                "Sluicegate does not pass this request to the client",
                None,
            )),
        }
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        self.hear(notification);
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = Implementation::new("sluicegate", env!("CARGO_PKG_VERSION"));
        if self.roots.is_some() {
            info.capabilities.roots.get_or_insert_default().list_changed = Some(true);
        }
        info
    }
}
