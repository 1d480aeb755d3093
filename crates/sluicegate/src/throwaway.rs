//! A server of this process's own, on a free loopback port, with a temporary store and a scripted quarantine model.

use std::time::Duration;

use sluicegate_policy::Policy;
use sluicegate_quarantine::Model;
use sluicegate_replay::ScriptedModel;
use sluicegate_server::{Credential, Credentials, Limits, Role, Service, Settings, serve};
use sluicegate_store::{Location, MasterKeys, Store};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::secrets;

pub struct Throwaway {
    pub url: String,
    pub agent_token: String,
    pub approver_token: String,
    stop: oneshot::Sender<()>,
    serving: JoinHandle<()>,
    _directory: TempDir,
    _scripted: ScriptedModel,
}

impl Throwaway {
    pub async fn start(policy_text: &str, origin: &str) -> anyhow::Result<Self> {
        let policy = Policy::parse(policy_text, origin)?;
        let (agent_token, approver_token) = (secrets::random(), secrets::random());
        let mut credentials = Credentials::default();
        credentials.add(Credential::of_role(Role::Agent, agent_token.clone()))?;
        credentials.add(Credential::of_role(Role::Approver, approver_token.clone()))?;
        let directory = tempfile::tempdir()?;
        let location = Location::Sqlite(directory.path().join("sluicegate.db"));
        let store = Store::open(location, MasterKeys::from(rand::random::<[u8; 32]>())).await?;
        let scripted = ScriptedModel::start().await?;
        let model = Model::new(&scripted.url, "scripted".into(), None, Duration::from_secs(60))?;
        let service = Service::start(store, Settings::new(policy, credentials, &[])?, Some(model)).await?;
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let (stop, stopped) = oneshot::channel();
        let serving =
            tokio::spawn(serve(listener, service, Limits::DEFAULT, async { stopped.await.unwrap_or_default() }));
        Ok(Self { url, agent_token, approver_token, stop, serving, _directory: directory, _scripted: scripted })
    }

    pub async fn stop(self) {
        drop(self.stop);
        // A panic there has been logged already, and the caller has its results.
        let _ = self.serving.await;
    }
}
