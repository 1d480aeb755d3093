//! Postgres stops, or the way to it fails in the middle of a commit.

use futures::future::join_all;
use serde_json::json;
use sluicegate_testkit::postgres::{self, Cluster, Database};
use sluicegate_testkit::server;
use sluicegate_testkit::server::{Server, Store, eventually};

use crate::support::crowd::Crowd;
use crate::support::ledger::assert_chains_verify;
use crate::support::relay::{Fault, Relay};
use crate::support::{POLICY, check, metric, pending_approval, readiness_becomes, replicas, sized, status};

async fn relayed() -> Option<(Server, Relay, Database)> {
    let database = postgres::database().await?;
    let relay = Relay::to(database.url()).await;
    Some((server!(POLICY).on(Store::Url(relay.url.clone())).start().await, relay, database))
}

#[tokio::test]
async fn a_stopped_postgres_allows_nothing_and_is_used_again_once_it_is_back() {
    let Some(cluster) = Cluster::new() else { return };
    let servers = replicas(server!(POLICY).on(Store::Url(cluster.url())).start().await, sized(2, 8)).await;
    let (server, crowd) = (&servers[0], Crowd::across(&servers, 8));
    for _ in 0..sized(1, 5) {
        let cached = eventually("a session", async || server.agent.post("/sessions", &json!({})).await.ok()).await;
        crowd.is_answered(100).await;
        cluster.stop();
        let decision = check(&server.agent, cached["id"].as_str().unwrap(), "ping");
        let (decision, ready) = tokio::join!(decision, server.agent.get("/readyz"));
        assert_eq!([status(decision), status(ready), status(server.agent.get("/healthz").await)], [503, 503, 200]);
        cluster.start();
        readiness_becomes(server, 200).await;
    }
    crowd.is_answered(100).await;
    assert_eq!(crowd.unanswered(), 0);
    crowd.stop().await.assert_honoured_by(server).await;
}

#[tokio::test]
async fn a_check_that_is_cut_off_counts_if_and_only_if_it_was_committed() {
    let Some((server, relay, _database)) = relayed().await else { return };
    for is_delivered in [false, true] {
        let session = server.session().await;
        relay.arm(Fault { at: "fetch", is_delivered, stalls: false });
        assert_eq!(status(check(&server.agent, &session, "fetch").await), 503);
        assert_eq!(status(server.agent.get("/readyz").await), 503);
        relay.mend();
        readiness_becomes(&server, 200).await;

        let committed = server.auditor.audit(&[("session_id", &session), ("tool", "fetch")]).await.unwrap().len();
        assert!(is_delivered || committed == 0);
        let sent = check(&server.agent, &session, "send").await.unwrap();
        assert_eq!(sent["decision"], if is_delivered { "deny" } else { "allow" }, "{committed} committed");
    }
    assert_chains_verify(&server).await;
}

#[tokio::test]
async fn an_approval_whose_use_is_cut_off_allows_one_call_at_most() {
    let Some((server, relay, _database)) = relayed().await else { return };
    for (is_delivered, afterwards) in [(false, ["allow", "deny"]), (true, ["deny", "deny"])] {
        let session = server.session().await;
        let ruling = json!({"approval_id": pending_approval(&server, &session).await, "decision": "approve"});
        server.approver.post("/approve", &ruling).await.unwrap();
        relay.arm(Fault { at: "used", is_delivered, stalls: false });
        assert_eq!(status(check(&server.agent, &session, "deploy").await), 503);
        relay.mend();
        readiness_becomes(&server, 200).await;
        for decision in afterwards {
            assert_eq!(check(&server.agent, &session, "deploy").await.unwrap()["decision"], decision);
        }
    }
    assert_chains_verify(&server).await;
}

#[tokio::test]
async fn a_replica_that_stalls_in_a_commit_refuses_and_holds_up_no_other_for_ever() {
    let Some((server, relay, database)) = relayed().await else { return };
    let other = server.setup().on(Store::Url(database.url().into())).start().await;
    let (session, bystander) = (server.session().await, other.session().await);
    let ruling = json!({"approval_id": pending_approval(&server, &session).await, "decision": "approve"});
    server.approver.post("/approve", &ruling).await.unwrap();

    relay.arm(Fault { at: "used", is_delivered: false, stalls: true });
    let meanwhile = async {
        eventually("the stall", async || relay.is_broken().then_some(())).await;
        assert_eq!(status(server.agent.get("/readyz").await), 503);
        eventually("the other replica", async || check(&other.agent, &bystander, "ping").await.ok()).await;
    };
    assert_eq!(status(tokio::join!(check(&server.agent, &session, "deploy"), meanwhile).0), 503);
    relay.mend();
    readiness_becomes(&server, 200).await;
    assert_eq!(check(&other.agent, &session, "deploy").await.unwrap()["decision"], "allow");
    let again = eventually("an answer", async || check(&server.agent, &session, "deploy").await.ok()).await;
    assert_eq!(again["decision"], "deny");
}

/// As after a failover, when the old address neither answers nor refuses.
#[tokio::test]
async fn connections_that_go_silent_under_load_are_all_replaced() {
    let Some((server, relay, _database)) = relayed().await else { return };
    let servers = replicas(server, sized(1, 8)).await;
    let (server, crowd) = (&servers[0], Crowd::across(&servers, 32));
    // First in a read, then in a commit.
    for at in ["unheard-of", "fetch"].into_iter().cycle().take(sized(1, 6)) {
        crowd.is_answered(300).await;
        relay.arm(Fault { at, is_delivered: true, stalls: true });
        let _ = tokio::join!(server.agent.get("/sessions/unheard-of"), crowd.is_refused(1));
        relay.mend();
    }
    crowd.is_answered(300).await;
    let ledger = crowd.stop().await;
    readiness_becomes(server, 200).await;
    eventually("the silent connections to be given up", async || (relay.still_awaited() == 0).then_some(())).await;
    ledger.assert_honoured_by(server).await;
}

#[tokio::test]
async fn an_outage_is_counted_in_full_and_logged_in_brief() {
    let Some((server, relay, _database)) = relayed().await else { return };
    let session = server.session().await;
    relay.arm(Fault { at: "ping", is_delivered: false, stalls: false });
    assert_eq!(status(check(&server.agent, &session, "ping").await), 503);
    let sessions: Vec<_> = (0..199).map(|number| format!("s{number}")).collect();
    for outcome in join_all(sessions.iter().map(|session| check(&server.agent, session, "ping"))).await {
        assert_eq!(status(outcome), 503);
    }
    assert_eq!(metric(&server, r#"sluicegate_faults_total{status="503"}"#).await, 200.0);
    assert!((1..50).contains(&server.logs().lines().count()));
}
