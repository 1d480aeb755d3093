//! The session that proxies share, and how a person replaces it.
//!
//! A name stands for the first of `NAME`, `NAME.2`, `NAME.3`... that is not retired. All of that lives in the service,
//! so proxies agree on it with no file between them, and a restart finds the same session.

use std::sync::atomic::{AtomicU32, Ordering};

use sluicegate_api::ids::SessionId;
use sluicegate_api::{SessionReply, SessionRequest};
use sluicegate_client::Client;

use crate::Error;

/// How many resets a running proxy can miss between two calls, and still find the current session.
const LOOK_AHEAD: u32 = 100;

/// Retires the session that `name` stands for, and returns the id of its successor, which has the same grants.
pub async fn start_fresh_session(client: &Client, name: &str) -> Result<SessionId, Error> {
    let (generation, state) = open_current(client, name).await?;
    let (id, capabilities) = (Some(session_id(name, generation + 1)?), Some(state.capabilities));
    let request = SessionRequest { id, capabilities, principals: Some(state.principals), ..Default::default() };
    // In this order, a proxy that finds its session gone always finds the next.
    let successor = client.create_session(&request).await?;
    client.delete_session(&state.id).await?;
    Ok(successor.id)
}

pub(crate) struct SharedSession {
    name: String,
    generation: AtomicU32,
}

impl SharedSession {
    pub async fn open(client: &Client, name: &str) -> Result<Self, Error> {
        let (generation, _) = open_current(client, name).await?;
        Ok(Self { name: name.to_owned(), generation: generation.into() })
    }

    pub fn id(&self) -> Result<SessionId, Error> {
        session_id(&self.name, self.generation.load(Ordering::Relaxed))
    }

    /// Moves to the session that a person started in this one's place. It creates none: the model still remembers what
    /// it read, so a service that has lost its store must not hand it a clean context.
    pub async fn follow(&self, client: &Client) -> Result<(), Error> {
        let known = self.generation.load(Ordering::Relaxed);
        for generation in known..=known + LOOK_AHEAD {
            if find(client, &session_id(&self.name, generation)?).await?.is_some() {
                self.generation.fetch_max(generation, Ordering::Relaxed);
                return Ok(());
            }
        }
        Err(Error::SessionGone)
    }
}

fn session_id(name: &str, generation: u32) -> Result<SessionId, Error> {
    let id = if generation == 1 { name.to_owned() } else { format!("{name}.{generation}") };
    id.parse().map_err(|cause| Error::Name("session", cause))
}

async fn open_current(client: &Client, name: &str) -> Result<(u32, SessionReply), Error> {
    for generation in 1..u32::MAX {
        let id = session_id(name, generation)?;
        match client.create_session(&SessionRequest { id: Some(id.clone()), ..Default::default() }).await {
            Ok(state) => return Ok((generation, state)),
            // Either it is retired, or its owner gave it grants.
            Err(conflict) if conflict.status() == Some(409) => {
                if let Some(state) = find(client, &id).await? {
                    return Ok((generation, state));
                }
            }
            Err(other) => return Err(other.into()),
        }
    }
    Err(Error::SessionGone)
}

async fn find(client: &Client, id: &SessionId) -> Result<Option<SessionReply>, Error> {
    match client.session(id).await {
        Ok(state) => Ok(Some(state)),
        Err(missing) if missing.status() == Some(404) => Ok(None),
        Err(other) => Err(other.into()),
    }
}
