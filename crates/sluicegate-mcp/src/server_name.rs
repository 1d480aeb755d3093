//! The name under which the policy knows a server.

use std::fmt;
use std::str::FromStr;

use sluicegate_api::ids::{Name, ToolName};

use crate::Error;

/// The `SERVER` of `SERVER/tool`. It holds no slash, so one server's tool cannot pose as another's.
#[derive(Clone, Debug)]
pub struct ServerName(Name);

impl ServerName {
    pub fn name(&self) -> &Name {
        &self.0
    }

    /// A tool's name in the policy.
    pub(crate) fn qualify(&self, tool: &str) -> Result<ToolName, Error> {
        format!("{self}/{tool}").parse().map_err(|cause| Error::Name("tool", cause))
    }
}

impl FromStr for ServerName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let is_valid = plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric());
        let name = name.parse().ok().filter(|_| is_valid);
        name.map(Self).ok_or("use a letter or digit, then up to 63 letters, digits, `-`, `_` or `.`")
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
