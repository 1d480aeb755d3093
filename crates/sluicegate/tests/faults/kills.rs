//! The server is killed under load, again and again.

use sluicegate_testkit::server::Store;
use sluicegate_testkit::{on_both_databases, server};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, sized};

async fn nothing_acknowledged_is_lost(store: Store) {
    let mut server = server!(POLICY).on(store).start().await;
    let crowd = Crowd::start(&server, 16);
    for kill in 0..sized(5, 100) {
        crowd.is_answered(20 + kill * 37 % 150).await;
        server.kill();
        server.restart().await;
    }
    crowd.is_answered(100).await;
    assert!(crowd.unanswered() > 0, "no kill met a request");
    crowd.stop().await.assert_honoured_by(&server).await;
}

on_both_databases!(nothing_acknowledged_is_lost);
