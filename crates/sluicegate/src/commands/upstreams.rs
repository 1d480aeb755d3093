//! `serve`'s options for the model gateway.

use std::time::Duration;

use anyhow::{anyhow, bail};
use sluicegate_gateway::{Gateway, Upstream};

use crate::secrets;

#[derive(clap::Args)]
pub struct Upstreams {
    /// A model provider to guard at /gateway/NAME, whose key is in SLUICEGATE_UPSTREAM_NAME_API_KEY; repeats
    #[arg(long, env = "SLUICEGATE_UPSTREAM", value_name = "NAME=BASE_URL", value_delimiter = ',', value_parser = named)]
    #[arg(hide_env_values = true)]
    upstream: Vec<(String, String)>,
    /// The longest that a provider may stay silent
    #[arg(long, env = "SLUICEGATE_UPSTREAM_TIMEOUT", value_name = "DURATION", value_parser = duration, default_value = "10m")]
    upstream_timeout: Duration,
    /// How long a request to the gateway waits for a person to decide a call
    #[arg(long, env = "SLUICEGATE_APPROVAL_WAIT", value_name = "DURATION", value_parser = duration, default_value = "60s")]
    approval_wait: Duration,
}

fn named(text: &str) -> Result<(String, String), &'static str> {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    let (name, url) = (text.split_once('=').filter(|(name, _)| is_name(name)))
        .ok_or("write a name of letters, digits, - and _, and then the URL, such as openai=https://api.openai.com")?;
    Ok((name.to_owned(), url.to_owned()))
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    const DAY: Duration = Duration::from_secs(24 * 3600);
    let with_unit = || Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok();
    let duration = text.parse().map_or_else(|_| with_unit(), |seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| *duration <= DAY).ok_or("write a day or less, such as 90s or 5m")
}

fn key_variable(name: &str) -> String {
    format!("SLUICEGATE_UPSTREAM_{}_API_KEY", name.to_uppercase().replace('-', "_"))
}

impl Upstreams {
    /// The providers' keys.
    pub fn keys(&self) -> anyhow::Result<Vec<String>> {
        self.upstream.iter().filter_map(|(name, _)| secrets::given(&key_variable(name)).transpose()).collect()
    }

    /// `public_url` is where people reach the service.
    pub fn gateway(&self, public_url: &str) -> anyhow::Result<Gateway> {
        let console = format!("{}/ui", public_url.trim_end_matches('/'));
        let mut gateway = Gateway { approval_wait: self.approval_wait, console, ..Gateway::default() };
        for (name, url) in &self.upstream {
            // They would share a variable, and so one provider would be sent the other's key.
            if gateway.upstreams.keys().any(|other| key_variable(other) == key_variable(name)) {
                bail!("--upstream {name}: another has this name");
            }
            let upstream = Upstream::new(url, secrets::given(&key_variable(name))?, self.upstream_timeout);
            gateway.upstreams.insert(name.clone(), upstream.map_err(|cause| anyhow!("--upstream {name}: {cause}"))?);
        }
        Ok(gateway)
    }
}
