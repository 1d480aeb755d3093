//! How a verb finds the service and its token.

use sluicegate_client::Client;

use crate::secrets::{DataDir, Secret};

pub const DEFAULT_URL: &str = "http://127.0.0.1:8585";

#[derive(Clone, clap::Args)]
pub struct Connection {
    /// The service
    #[arg(long, env = "SLUICEGATE_URL", default_value = DEFAULT_URL)]
    pub url: String,
    #[command(flatten)]
    pub data_dir: DataDir,
}

impl Connection {
    pub fn agent(&self) -> anyhow::Result<Client> {
        self.client(Secret::AGENT_TOKEN)
    }

    pub fn approver(&self) -> anyhow::Result<Client> {
        self.client(Secret::APPROVER_TOKEN)
    }

    /// For verbs that only read: an auditor's token if one is given, else the approver's.
    pub fn auditor(&self) -> anyhow::Result<Client> {
        match crate::secrets::given("SLUICEGATE_AUDITOR_TOKEN")? {
            Some(token) => Ok(Client::new(&self.url, &token)?),
            None => self.approver(),
        }
    }

    fn client(&self, token: Secret) -> anyhow::Result<Client> {
        Ok(Client::new(&self.url, &token.find(&self.data_dir)?)?)
    }
}
