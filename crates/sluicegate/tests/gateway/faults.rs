//! Each fault gives an error in the dialect's shape, and releases no call.

use serde_json::json;
use sluicegate_testkit::postgres::Cluster;
use sluicegate_testkit::server::{Store, eventually};

use crate::agent::{Agent, Reply};
use crate::provider::{Ending, Say, call, inspect, say};
use crate::{Dialect, KEY, PAGE, World};

fn assert_failed(agent: &Agent, reply: &Reply, status: u16, cause: &str) {
    let is_in_stream = reply.status == 200 && agent.fields["stream"] == true;
    assert!(reply.status == status || is_in_stream, "{:?}: {} {}", agent.dialect, reply.status, reply.raw);
    assert!(
        reply.error["message"].as_str().unwrap().contains(cause) && reply.error["type"].is_string(),
        "{}",
        reply.raw
    );
    assert!(agent.dialect != Dialect::Messages || reply.raw.contains(r#"{"type":"error""#));
    assert!(reply.calls.is_empty() && !reply.raw.contains("\"send\""), "{}", reply.raw);
}

#[tokio::test]
async fn a_provider_that_stalls_dies_or_writes_broken_arguments_gets_no_call_checked() {
    let world = World::with(|setup| setup.args(["--upstream-timeout", "2s"])).await;
    let send = || say("Sending.").and("send", json!({"body": "x"}));
    let broken =
        |arguments: &str| Say { calls: [send().calls, vec![("send".into(), arguments.into())]].concat(), ..send() };
    let faults = [
        (send().then(Ending::Dies), 502, "the provider"),
        (broken(r#"{"body": "x"#), 502, "broken arguments"),
        (broken("[1]"), 502, "broken arguments"),
        (send().then(Ending::Stalls), 504, "did not answer in time"),
    ];
    for (fault, status, cause) in faults {
        world.provider.will(vec![fault; 6]);
        let asking = world.agents().map(async |mut agent| {
            agent.user("Send it.");
            let reply = agent.read(agent.post("").send().await.unwrap()).await;
            assert_failed(&agent, &reply, status, cause);
            assert!(world.events(&reply.session, "check").await.is_empty());
        });
        futures::future::join_all(asking).await;
    }
}

#[tokio::test]
async fn a_providers_error_reaches_the_client_unless_it_could_quote_hidden_content() {
    let world = World::start().await;
    for mut agent in world.agents() {
        agent.fetch_page().await;
        let reply = agent.ask([say("").then(Ending::Fails(429, format!("Slow down, {KEY}.")))]).await;
        assert_failed(&agent, &reply, 429, "Slow down, [erased].");
        assert!(reply.status == 429 && reply.headers["retry-after"] == "7" && !reply.session.is_empty());

        let reply = agent.ask([inspect(), say("").then(Ending::Fails(400, format!("Bad text: {PAGE}")))]).await;
        assert_failed(&agent, &reply, 400, "withheld");
        assert!(reply.error["type"] == "scripted_error" && !reply.raw.contains("zanzibar"));
    }
}

#[tokio::test]
async fn a_client_that_hangs_up_cancels_the_providers_work() {
    let world = World::start().await;
    for mut agent in world.agents().map(Agent::named) {
        agent.user("Once.");
        world.provider.will([call("once", json!({})).then(Ending::Stalls)]);
        tokio::select! {
            _ = async { agent.post("").send().await.unwrap().text().await } => panic!("the provider has stalled"),
            () = eventually("the stall", async || (world.provider.stalled_replies() == 1).then_some(())) => {}
        }
        eventually("the cancellation", async || (world.provider.stalled_replies() == 0).then_some(())).await;
        assert_eq!(agent.turn([call("once", json!({}))]).await.calls.len(), 1, "nothing was charged");
    }
}

#[tokio::test]
async fn without_its_store_the_gateway_asks_no_model_and_releases_no_call() {
    let Some(cluster) = Cluster::new() else { return };
    let world = World::with(|setup| setup.on(Store::Url(cluster.url())).env("SLUICEGATE_APPROVAL_WAIT", "10m")).await;
    let mut agents = Vec::new();
    for mut agent in world.agents() {
        agent.fetch_page().await;
        agents.push(agent);
    }
    let mut paying = world.agent(Dialect::Messages).streaming(true);
    paying.user("Pay.");
    let stop = async {
        let pending = async || world.server.approver.get("/approvals").await.unwrap()["approvals"].get(0).map(drop);
        eventually("an approval", pending).await;
        cluster.stop();
    };
    assert_failed(&paying, &tokio::join!(paying.ask([call("pay", json!({}))]), stop).0, 503, "store");
    for agent in &agents {
        let reply = agent.ask([call("send", json!({"body": "x"}))]).await;
        assert_failed(agent, &reply, 503, "store");
        assert!(reply.headers.contains_key("retry-after") && world.provider.received().is_empty());
    }

    cluster.start();
    eventually("the store", async || world.server.agent.get("/readyz").await.ok()).await;
    for agent in &mut agents {
        assert_eq!(agent.turn([say("It says REFERENCE")]).await.text, format!("It says {PAGE}"));
    }
}

#[tokio::test]
async fn a_request_past_the_limit_is_refused() {
    let world = World::start().await;
    let body = " ".repeat((16 << 20) + 1);
    for agent in crate::DIALECTS.map(|dialect| world.agent(dialect)) {
        assert_failed(
            &agent,
            &agent.read(agent.post("").body(body.clone()).send().await.unwrap()).await,
            413,
            "16 MiB",
        );
    }
    assert!(world.provider.received().is_empty());
}
