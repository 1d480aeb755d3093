//! How a verb finds the service and its token.

use std::path::PathBuf;

use anyhow::Context;
use sluicegate_client::Client;

use crate::secrets::Secret;

pub const DEFAULT_URL: &str = "http://127.0.0.1:8585";

#[derive(Clone, clap::Args)]
pub struct DataDir {
    /// Where the SQLite store and the generated secrets live [default: the platform's data directory]
    #[arg(long, env = "SLUICEGATE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

impl DataDir {
    /// Never the working directory by default, since an agent's file tools roam there.
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let platform = || directories::BaseDirs::new().map(|dirs| dirs.data_local_dir().join("sluicegate"));
        let path =
            self.data_dir.clone().or_else(platform).context("this user has no home directory; give --data-dir")?;
        Ok(std::path::absolute(path)?)
    }
}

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
