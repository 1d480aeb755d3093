//! Reading a Postgres URL as libpq would, and refusing what cannot be honoured.
//!
//! sqlx alone would be weaker than libpq: it ignores settings that it does not know, trusts the system's roots beside
//! `sslrootcert`, and ignores that file under `sslmode=require`.

use std::{collections::HashMap, env, path::PathBuf};

use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use url::Url;

use super::tunnel::Tunnel;
use crate::{Error, Result};

/// The settings that are left to sqlx.
const PASSED_ON: &[&str] = &[
    "host",
    "hostaddr",
    "port",
    "dbname",
    "user",
    "password",
    "application_name",
    "options",
    "statement-cache-capacity",
];
/// The settings that are read here: libpq's name, its variable, and sqlx's other names.
const TLS: &[(&str, &str, &[&str])] = &[
    ("sslmode", "PGSSLMODE", &["ssl-mode"]),
    ("sslrootcert", "PGSSLROOTCERT", &["ssl-root-cert", "ssl-ca"]),
    ("sslcert", "PGSSLCERT", &["ssl-cert"]),
    ("sslkey", "PGSSLKEY", &["ssl-key"]),
];
/// The settings that are not implemented: libpq's name, its variable, and the values that ask for nothing more than
/// happens anyway.
const NOT_IMPLEMENTED: &[(&str, &str, &[&str])] = &[
    ("channel_binding", "PGCHANNELBINDING", &["disable", "prefer"]),
    ("gssencmode", "PGGSSENCMODE", &["disable", "prefer"]),
    ("require_auth", "PGREQUIREAUTH", &[]),
    ("requirepeer", "PGREQUIREPEER", &[]),
    ("requiressl", "PGREQUIRESSL", &["0"]),
    ("service", "PGSERVICE", &[]),
    ("sslcertmode", "PGSSLCERTMODE", &["allow"]),
    ("sslcrl", "PGSSLCRL", &[]),
    ("sslcrldir", "PGSSLCRLDIR", &[]),
    ("sslnegotiation", "PGSSLNEGOTIATION", &["postgres"]),
    ("sslsni", "PGSSLSNI", &["1"]),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
    ("target_session_attrs", "PGTARGETSESSIONATTRS", &["any", "read-write", "primary"]),
];
/// The store has timeouts of its own.
const IGNORED: &[&str] = &["connect_timeout", "fallback_application_name", "keepalives", "keepalives_idle"];

pub(in crate::db) struct Server {
    options: PgConnectOptions,
    /// Set where only certain roots are to be trusted.
    tunnel: Option<Tunnel>,
}

impl Server {
    pub fn at(url: &str) -> Result<Self> {
        let mut url = Url::parse(url).map_err(|error| Error::Setting(format!("it is not a URL: {error}")))?;
        let settings = take_settings(&mut url)?;
        // PgBouncer refuses a client that sets `extra_float_digits`.
        let mut options = PgConnectOptions::from_url(&url)?.extra_float_digits(None).disable_statement_logging();
        let setting = |name: &str| settings.get(name).map(String::as_str);
        if let Some(certificate) = setting("sslcert") {
            options = options.ssl_client_cert(certificate);
        }
        if let Some(key) = setting("sslkey") {
            options = options.ssl_client_key(key);
        }

        let uses_system_roots = setting("sslrootcert") == Some("system");
        let mode = setting("sslmode").unwrap_or(if uses_system_roots { "verify-full" } else { "prefer" });
        let mode = mode.parse().map_err(|_| refusal("sslmode must be one of libpq's, such as verify-full"))?;
        let roots = setting("sslrootcert").map(PathBuf::from).or_else(|| in_libpq_folder("root.crt"));
        let is_local = options.get_socket().is_some() || options.get_host().starts_with('/');
        let mut tunnel = None;
        match (mode, roots) {
            // As in libpq, a Unix socket has no TLS.
            _ if is_local => options = options.ssl_mode(PgSslMode::Disable),
            (PgSslMode::VerifyFull, _) if uses_system_roots => {
                options = options.ssl_mode(mode).ssl_root_cert_from_pem(Vec::new());
            }
            _ if uses_system_roots => return Err(refusal("sslrootcert=system needs sslmode=verify-full")),
            (PgSslMode::VerifyCa | PgSslMode::VerifyFull, None) => {
                return Err(refusal("this sslmode needs sslrootcert: a file, or `system` with verify-full"));
            }
            (PgSslMode::Disable | PgSslMode::Allow, _) | (_, None) => options = options.ssl_mode(mode),
            (_, Some(_)) if in_libpq_folder("root.crl").is_some() => {
                return Err(refusal("~/.postgresql/root.crl exists, and revocation lists are not supported"));
            }
            (_, Some(roots)) => {
                let identity = setting("sslcert").zip(setting("sslkey"));
                tunnel = Some(Tunnel::new(&options, setting("hostaddr"), mode, &roots, identity)?);
            }
        }
        Ok(Self { options, tunnel })
    }

    pub fn description(&self) -> String {
        let options = &self.options;
        let database = options.get_database().unwrap_or(options.get_username());
        let host = options.get_socket().map_or(options.get_host().into(), |socket| socket.to_string_lossy());
        format!("Postgres at {host}:{}/{database}", options.get_port())
    }

    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        match &self.tunnel {
            Some(tunnel) => tunnel.connect(&self.options).await,
            None => self.options.connect().await,
        }
    }
}

/// The settings of the URL and of libpq's variables, by libpq's names. The URL is left with those that sqlx is to read.
fn take_settings(url: &mut Url) -> Result<HashMap<String, String>> {
    let variables = TLS.iter().chain(NOT_IMPLEMENTED).map(|(name, variable, _)| (*name, *variable));
    let variables = variables.chain([("hostaddr", "PGHOSTADDR")]);
    let mut settings: HashMap<_, _> =
        variables.filter_map(|(name, variable)| Some((name.to_owned(), env::var(variable).ok()?))).collect();
    let mut passed_on = Vec::new();
    for (name, value) in url.query_pairs().into_owned() {
        let alias = TLS.iter().find(|(_, _, others)| others.contains(&name.as_str()));
        let name = alias.map_or(name, |(name, ..)| (*name).to_owned());
        if PASSED_ON.contains(&name.as_str()) || name.starts_with("options[") {
            passed_on.push((name.clone(), value.clone()));
        } else if !IGNORED.contains(&name.as_str()) && TLS.iter().chain(NOT_IMPLEMENTED).all(|known| known.0 != name) {
            return Err(refusal(format!("{name:?} is not a setting that Sluicegate supports")));
        }
        settings.insert(name, value);
    }
    url.query_pairs_mut().clear().extend_pairs(passed_on);
    settings.retain(|_, value| !value.is_empty());
    for (name, variable, harmless) in NOT_IMPLEMENTED {
        if settings.get(*name).is_some_and(|value| !harmless.contains(&value.as_str())) {
            return Err(refusal(format!("Sluicegate cannot honour this {name} (or {variable}), so remove it")));
        }
    }
    if settings.contains_key("sslcert") != settings.contains_key("sslkey") {
        return Err(refusal("give sslcert and sslkey together"));
    }
    Ok(settings)
}

/// A file that libpq would use without being told to.
fn in_libpq_folder(name: &str) -> Option<PathBuf> {
    env::home_dir().map(|home| home.join(".postgresql").join(name)).filter(|path| path.exists())
}

pub(super) fn refusal(cause: impl Into<String>) -> Error {
    Error::Setting(cause.into())
}
