//! The name under which the policy knows a server.

use std::fmt;
use std::str::FromStr;

/// The `SERVER` of `SERVER/tool`. It holds no slash, so one server's tool cannot pose as another's.
#[derive(Clone, Debug)]
pub struct ServerName(String);

impl ServerName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A tool's name in the policy.
    pub(crate) fn qualify(&self, tool: &str) -> String {
        format!("{self}/{tool}")
    }
}

impl FromStr for ServerName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if plain && name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            Ok(Self(name.to_owned()))
        } else {
            Err("use a letter or digit, then up to 63 letters, digits, `-`, `_` or `.`")
        }
    }
}

impl fmt::Display for ServerName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
