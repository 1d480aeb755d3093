//! The proxy as the server's client.

use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientRequest, ProgressNotificationParam, ProtocolVersion,
    ServerCapabilities, ServerResult,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, PeerRequestOptions,
    RequestContext, RunningService,
};
use rmcp::{Peer, RoleClient, RoleServer, ServiceError};
use sluicegate_client::{root_cause, terminal_safe};
use tokio::sync::watch;

use crate::listener::Listener;
use crate::target::{dial, spawn, terminate};
use crate::{Error, Target};

/// How often a server may answer "ask again" to one call, and the pause before each retry.
const MOST_ROUNDS: usize = 100;
const ROUND_PAUSE: Duration = Duration::from_millis(100);

/// The connection itself, which whoever opened it must close.
pub(crate) struct Connection {
    service: RunningService<RoleClient, Listener>,
    process: Option<u32>,
}

impl Connection {
    /// Passes on a request to stop. The client kills the proxy soon after making one, too soon for [`Self::close`] to
    /// outwait a busy server.
    pub fn hurry(&self) {
        if let Some(process) = self.process.filter(|_| !self.service.is_transport_closed()) {
            terminate(process);
        }
    }

    pub async fn close(self) {
        let _ = self.service.cancel().await;
    }
}

/// A handle for making requests of the server.
pub(crate) struct Upstream {
    pub peer: Peer<RoleClient>,
    pub capabilities: ServerCapabilities,
    pub instructions: Option<String>,
    pub listener: Listener,
}

impl Upstream {
    pub async fn connect(target: &Target) -> Result<(Self, Connection), Error> {
        let listener = Listener::new();
        let newest_first =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        let connection = match open(target, &listener, newest_first).await? {
            Ok(connection) => connection,
            // Servers on early SDKs crash on a method that they do not know, as the probe for the newest revision is.
            Err(_) => open(target, &listener, ClientLifecycleMode::Initialize).await?.map_err(connect_error)?,
        };
        let peer = connection.service.peer().clone();
        // A cached read would be labelled with no request behind it, and a cached list would hide a change.
        peer.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let info = peer.peer_info().ok_or(Error::Server("did not describe itself"))?;
        if !info.protocol_version.has_initialize() {
            tokio::spawn(listener.clone().subscribe(peer.clone(), info.capabilities.clone()));
        }
        let upstream =
            Self { peer, capabilities: info.capabilities.clone(), instructions: info.instructions.clone(), listener };
        Ok((upstream, connection))
    }

    /// Runs a tool for `caller`, who gets its progress and can cancel it.
    pub async fn call_tool(
        &self,
        mut params: CallToolRequestParams,
        caller: &RequestContext<RoleServer>,
    ) -> Result<CallToolResult, ServiceError> {
        for _ in 0..MOST_ROUNDS {
            match self.call_once(params.clone(), caller).await? {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_) => return Ok(CallToolResult::default()),
                ServerResult::InputRequiredResult(again) if again.input_requests.iter().all(|asks| asks.is_empty()) => {
                    params.request_state = again.request_state;
                    tokio::time::sleep(ROUND_PAUSE).await;
                }
                _ => return Err(ServiceError::UnexpectedResponse),
            }
        }
        Err(ServiceError::InputRequiredRoundsExceeded { max_rounds: MOST_ROUNDS })
    }

    async fn call_once(
        &self,
        params: CallToolRequestParams,
        caller: &RequestContext<RoleServer>,
    ) -> Result<ServerResult, ServiceError> {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let mut handle = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let token = handle.progress_token.clone();
        let (report, mut reports) = watch::channel((0.0, None));
        self.listener.progress().insert(token.clone(), report);
        let outcome = loop {
            tokio::select! {
                biased;
                () = caller.ct.cancelled() => {
                    let _ = handle.cancel(None).await;
                    break Err(ServiceError::Cancelled { reason: None });
                }
                Ok(()) = reports.changed() => {
                    let (done, total) = *reports.borrow_and_update();
                    report_progress(caller, done, total, None).await;
                }
                reply = &mut handle.rx => break reply.unwrap_or(Err(ServiceError::TransportClosed)),
            }
        };
        self.listener.progress().remove(&token);
        outcome
    }
}

/// Tells the client how its request is going, if it asked to be told.
pub(crate) async fn report_progress(
    caller: &RequestContext<RoleServer>,
    done: f64,
    total: Option<f64>,
    message: Option<&str>,
) {
    if let Some(token) = caller.meta.get_progress_token() {
        let mut report = ProgressNotificationParam::new(token, done);
        report.total = total;
        report.message = message.map(str::to_owned);
        // A client that has gone is noticed where its request ends.
        let _ = caller.peer.notify_progress(report).await;
    }
}

/// Names a failure in our own words: the SDK's may quote the server, as with the body of an HTTP error.
impl From<ServiceError> for Error {
    fn from(failure: ServiceError) -> Self {
        Self::Server(match failure {
            ServiceError::Cancelled { .. } => return Self::Cancelled,
            ServiceError::McpError(_) => "answered with an error",
            ServiceError::TransportClosed => "closed the connection; restart the MCP client if this goes on",
            ServiceError::TransportSend(_) => "cannot be reached, or refused the request",
            ServiceError::ResponseTooLarge { .. } => "sent a message over the limit of 16 MiB",
            ServiceError::ListPaginationExceeded { .. } => "sent a list with too many pages",
            _ => "sent an answer that the proxy does not pass on, such as a request for sampling or user input",
        })
    }
}

/// The outer error is of starting the transport, and the inner of the handshake.
async fn open(
    target: &Target,
    listener: &Listener,
    lifecycle: ClientLifecycleMode,
) -> Result<Result<Connection, ClientInitializeError>, Error> {
    let listener = listener.clone();
    let (process, service) = match target {
        Target::Command { program, arguments } => {
            let child = spawn(program, arguments)?;
            (child.id(), listener.serve_with_lifecycle(child, lifecycle).await)
        }
        Target::Http { url, headers } => (None, listener.serve_with_lifecycle(dial(url, headers)?, lifecycle).await),
    };
    Ok(service.map(|service| Connection { service, process }))
}

fn connect_error(error: ClientInitializeError) -> Error {
    Error::Connect(match error {
        _ if error.is_authorization_required() => "it wants credentials; see --header-from-env".to_owned(),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection before it answered".to_owned(),
        ClientInitializeError::TransportError { error, .. } => terminal_safe(&root_cause(&*error.error)),
        other => terminal_safe(&other.to_string()),
    })
}
