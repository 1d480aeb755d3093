//! The master key is replaced while agents are at work, by the steps of docs/operations.md.

use sluicegate_testkit::server::{Store, eventually, secret_key};
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, replicas, sized};

async fn no_request_is_refused_or_lost(store: Store) {
    let (folder, old, new) = (tempfile::tempdir().unwrap(), secret_key(), "77".repeat(32));
    let file = folder.path().join("keys");
    std::fs::write(&file, &old).unwrap();
    let setup = server!(POLICY).on(store).env("SLUICEGATE_SECRET_KEY", "").env("SLUICEGATE_SECRET_KEY_FILE", &file);
    let mut servers = replicas(setup.start().await, sized(2, 8)).await;
    let crowd = Crowd::across(&servers, 8);
    let give = async |keys: &str, reloads: usize| {
        crowd.is_answered(sized(100, 1000)).await;
        std::fs::write(&file, keys).unwrap();
        for server in &servers {
            server.signal("HUP");
            eventually("a reload", async || (server.logs().matches("reloaded").count() == reloads).then_some(())).await;
        }
    };
    give(&format!("{new}\n{old}\n"), 1).await;
    let rotation = servers[0].run(&["store", "rotate-key"]).await;
    assert!(rotation.status.success() && rotation.stdout.starts_with(b"Moved "), "{rotation:?}");
    give(&new, 2).await;
    crowd.is_answered(100).await;
    assert_eq!(crowd.refused() + crowd.unanswered(), 0);

    let ledger = crowd.stop().await;
    servers[0].restart().await;
    ledger.assert_honoured_by(&servers[0]).await;
    let with_old_key = servers[0].setup().env("SLUICEGATE_SECRET_KEY", old).try_start().await;
    assert!(with_old_key.err().unwrap().contains("another secret key"));
}

on_both_databases!(no_request_is_refused_or_lost);
