//! A Postgres URL's TLS settings are never weaker than libpq would make them.

use std::path::Path;
use std::process::Command;

use sluicegate_testkit::postgres::Cluster;
use sluicegate_testkit::server;
use sluicegate_testkit::server::Store;

use crate::support::{POLICY, check};

/// Makes NAME.crt and NAME.key in `folder`.
fn certificate(folder: &Path, name: &str, options: &str) {
    let words = format!(
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -keyout {name}.key -out {name}.crt {options}"
    );
    let output = Command::new("openssl").current_dir(folder).args(words.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn only_the_given_root_is_trusted() {
    let Some(cluster) = Cluster::new() else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    for root in ["right", "wrong"] {
        certificate(folder.path(), root, "");
    }
    let for_localhost =
        "-CA right.crt -CAkey right.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
    certificate(folder.path(), "server", for_localhost);
    let (right, wrong) = (path("right.crt"), path("wrong.crt"));

    let start = async |host: &str, settings: &str, variable: Option<(&str, &str)>| {
        let url = format!("postgres://postgres@{host}:{}/postgres?hostaddr=127.0.0.1&{settings}", cluster.port());
        // The system trusts the server's root, as it does a public one.
        let setup = server!(POLICY).on(Store::Url(url)).env("SSL_CERT_FILE", &right).env("HOME", folder.path());
        variable.into_iter().fold(setup, |setup, (name, value)| setup.env(name, value)).try_start().await
    };
    let without_tls = start("localhost", &format!("sslmode=require&sslrootcert={right}"), None).await;
    assert!(without_tls.err().unwrap().contains("does not offer TLS"));
    cluster.use_tls(path("server.crt").as_ref(), path("server.key").as_ref());

    for (host, settings) in [
        ("localhost", format!("sslmode=verify-full&sslrootcert={right}")),
        ("elsewhere.invalid", format!("sslmode=verify-ca&sslrootcert={right}")),
        ("localhost", "sslrootcert=system".into()),
        ("elsewhere.invalid", "sslmode=require&channel_binding=prefer&connect_timeout=5".into()),
    ] {
        let server = start(host, &settings, None).await.expect(&settings);
        check(&server.agent, &server.session().await, "ping").await.unwrap();
    }
    for (host, settings, variable, cause) in [
        ("localhost", format!("sslmode=verify-full&sslrootcert={wrong}"), None, "UnknownIssuer"),
        ("localhost", format!("sslmode=verify-ca&ssl-ca={wrong}"), None, "UnknownIssuer"),
        ("localhost", format!("sslmode=require&sslrootcert={wrong}"), None, "UnknownIssuer"),
        ("localhost", "sslmode=require".into(), Some(("PGSSLROOTCERT", wrong.as_str())), "UnknownIssuer"),
        ("elsewhere.invalid", format!("sslmode=verify-full&sslrootcert={right}"), None, "not valid for name"),
        ("elsewhere.invalid", "sslrootcert=system".into(), None, "not valid for name"),
        ("localhost", "sslmode=verify-full&sslrootcert=absent.crt".into(), None, "cannot read sslrootcert"),
        ("localhost", "sslmode=verify-ca".into(), None, "needs sslrootcert"),
        ("localhost", "sslmode=require&sslrootcert=system".into(), None, "needs sslmode=verify-full"),
        ("localhost", String::new(), Some(("PGSSLMODE", "verify_full")), "sslmode must be"),
        ("localhost", "channel_binding=require".into(), None, "cannot honour this channel_binding"),
        ("localhost", String::new(), Some(("PGSSLCRL", "revoked.crl")), "cannot honour this sslcrl"),
        ("localhost", "sslpassword=unlogged".into(), None, "\"sslpassword\" is not a setting"),
    ] {
        let logs = start(host, &settings, variable).await.err().expect(&settings);
        assert!(logs.contains(cause) && !logs.contains("unlogged"), "{settings}: {logs}");
    }

    std::fs::create_dir(path(".postgresql")).unwrap();
    std::fs::copy(&wrong, path(".postgresql/root.crt")).unwrap();
    assert!(start("localhost", "sslmode=require", None).await.err().unwrap().contains("UnknownIssuer"));
}
