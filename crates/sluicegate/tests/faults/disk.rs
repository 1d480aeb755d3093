//! The disk under SQLite fills up. A limit on the size of files stands in for that, since it needs no privilege.

use rlimit::{INFINITY, Resource, prlimit};
use sluicegate_testkit::server::{Server, Setup};

use crate::support::crowd::Crowd;
use crate::support::{POLICY, check, readiness_becomes, sized, status};

fn limit_files(server: &Server, bytes: u64) {
    prlimit(server.pid().cast_signed(), Resource::FSIZE, Some((bytes, INFINITY)), None).unwrap();
}

#[tokio::test]
async fn a_full_disk_allows_nothing_until_there_is_room_again() {
    let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/without-xfsz.sh");
    let mut server = Setup::new(wrapper, POLICY).env("SERVER", env!("CARGO_BIN_EXE_sluicegate")).start().await;
    let session = server.session().await;
    let crowd = Crowd::start(&server, 8);
    for round in 0..sized(2, 20) as u64 {
        crowd.is_answered(50).await;
        // Off a page's boundary, so that the last write is torn.
        limit_files(&server, 500_000 + round * 77_777);
        crowd.is_refused(10).await;
        readiness_becomes(&server, 503).await;

        // Now not even a log line can be written.
        limit_files(&server, 0);
        assert_eq!(status(check(&server.agent, &session, "ping").await), 503);
        assert_eq!(status(server.agent.get("/readyz").await), 503);
        server.auditor.get("/audit").await.expect("what was decided can still be read");

        limit_files(&server, INFINITY);
        readiness_becomes(&server, 200).await;
    }
    crowd.is_answered(50).await;
    assert_eq!(crowd.unanswered(), 0);
    let ledger = crowd.stop().await;
    server.kill();
    server.restart().await;
    ledger.assert_honoured_by(&server).await;
}
