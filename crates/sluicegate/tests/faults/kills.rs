//! Replicas are killed under load, again and again.

use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, replicas, sized};

async fn nothing_acknowledged_is_lost(store: Store) {
    let mut servers = replicas(server!(POLICY).on(store).start().await, sized(2, 8)).await;
    let crowd = Crowd::across(&servers, 16);
    for kill in 0..sized(5, 100) {
        crowd.is_answered(20 + kill * 37 % 150).await;
        let server = &mut servers[kill % sized(2, 8)];
        server.kill();
        server.restart().await;
    }
    crowd.is_answered(100).await;
    assert!(crowd.unanswered() > 0, "no kill met a request");
    crowd.stop().await.assert_honoured_by(&servers[0]).await;
}

on_both_databases!(nothing_acknowledged_is_lost);
