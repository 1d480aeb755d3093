//! What every request shares.

use std::sync::{Arc, PoisonError, RwLock};

use jiff::Timestamp;
use sluicegate_api::ids::Name;
use sluicegate_engine::{Env, OwnSecrets, Recalled};
use sluicegate_gateway::Gateway;
use sluicegate_policy::Policy;
use sluicegate_quarantine::Model;
use sluicegate_store::Store;
use tokio::sync::{Notify, watch};

use crate::http::auth::Credentials;
use crate::jobs::{
    self,
    webhook::{Webhook, deliver_announcements},
};
use crate::metrics::Metrics;
use crate::routes::approvals::waiting::{Awaited, watch_awaited};
use crate::sessions::Cache;

/// What a reload replaces, all at once.
pub struct Settings {
    pub policy: Policy,
    pub(crate) credentials: Credentials,
    own_secrets: OwnSecrets,
    pub(crate) webhook: Option<Arc<Webhook>>,
    pub(crate) gateway: Arc<Gateway>,
}

impl Settings {
    /// `keys` are erased from content, as the credentials' tokens are.
    pub fn new(policy: Policy, credentials: Credentials, keys: &[String]) -> anyhow::Result<Self> {
        let own_secrets = OwnSecrets::new(credentials.tokens().chain(keys.iter().map(String::as_str)))?;
        Ok(Self { policy, credentials, own_secrets, webhook: None, gateway: Arc::default() })
    }

    #[must_use]
    pub fn announcing_to(self, webhook: Option<Webhook>) -> Self {
        Self { webhook: webhook.map(Arc::new), ..self }
    }

    #[must_use]
    pub fn with_gateway(self, gateway: Gateway) -> Self {
        Self { gateway: Arc::new(gateway), ..self }
    }

    pub(crate) fn env<'a>(&'a self, actor: &'a Name, recalled: &'a Recalled) -> Env<'a> {
        Env { policy: &self.policy, now: now(), actor, own_secrets: &self.own_secrets, random: &rand::random, recalled }
    }
}

/// To the millisecond, as the store keeps times.
pub(crate) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

pub struct Service {
    pub store: Store,
    settings: RwLock<Arc<Settings>>,
    pub(crate) cache: Cache,
    pub(crate) model: Option<Model>,
    pub(crate) metrics: Metrics,
    /// Tells the job that wakes long polls when this replica changes an approval.
    pub(crate) approvals_changed: Notify,
    pub(crate) awaited: Awaited,
    pub(crate) stopping: watch::Sender<bool>,
}

impl Service {
    pub async fn start(store: Store, settings: Settings, model: Option<Model>) -> sluicegate_store::Result<Arc<Self>> {
        keep_policy(&store, &settings.policy).await?;
        let service = Arc::new(Self {
            metrics: Metrics::new(&store),
            store,
            settings: RwLock::new(Arc::new(settings)),
            cache: Cache::default(),
            model,
            approvals_changed: Notify::new(),
            awaited: Awaited::default(),
            stopping: watch::Sender::new(false),
        });
        jobs::spawn(&service, deliver_announcements);
        jobs::spawn(&service, jobs::activity::keep_counting);
        jobs::spawn(&service, watch_awaited);
        Ok(service)
    }

    pub fn settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn adopt(&self, settings: Settings) -> sluicegate_store::Result<()> {
        keep_policy(&self.store, &settings.policy).await?;
        *self.settings.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
        Ok(())
    }
}

/// Before a policy decides anything, so that every digest in the audit resolves.
async fn keep_policy(store: &Store, policy: &Policy) -> sluicegate_store::Result<()> {
    store.put_policy(policy.digest, &policy.text).await
}
