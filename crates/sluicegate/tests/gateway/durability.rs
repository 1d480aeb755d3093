//! A conversation outlives a process, needs no routing, and ends with its session.

use serde_json::json;
use sluicegate_testkit::on_both_databases;
use sluicegate_testkit::server::Store;

use crate::provider::{REFERENCE, call, say};
use crate::{DIALECTS, Dialect, PAGE, World};

on_both_databases!(any_replica_continues_a_conversation_even_after_a_crash, an_erased_conversation_is_gone);

async fn any_replica_continues_a_conversation_even_after_a_crash(store: Store) {
    let mut world = World::with(|setup| setup.on(store)).await;
    let replica = world.server.replica().await;
    let mut conversations = Vec::new();
    for mut agent in DIALECTS.map(|dialect| world.agent(dialect)) {
        agent.user("Hello.");
        let session = agent.turn([say("Hello to you.")]).await.session;
        agent.url.clone_from(&replica.url);
        agent.fetch_page().await;
        let mut history = Vec::new();
        for url in [&world.server.url, &replica.url].repeat(8) {
            agent.url.clone_from(url);
            let reply = agent.turn([call("wipe", json!({})), say("It says REFERENCE")]).await;
            assert_eq!((&reply.session, reply.text), (&session, format!("It says {PAGE}")));
            assert!(world.provider.last().history().starts_with(&history));
            history = world.provider.last().history();
            agent.user("Again.");
        }
        let lost = agent.ask([call("send", json!({"body": REFERENCE}))]).await;
        conversations.push((agent, history, lost));
    }
    world.server.kill();
    world.server.restart().await;
    for (mut agent, history, lost) in conversations {
        agent.url.clone_from(&world.server.url);
        let retried = agent.turn([]).await;
        assert_eq!((&retried.calls[0].id, &retried.calls[0].arguments), (&lost.calls[0].id, &json!({"body": PAGE})));
        agent.result(&retried.calls[0], "sent");
        agent.turn([say("Sent.")]).await;
        let asked = world.provider.last();
        assert!(asked.history().starts_with(&history) && !asked.text.contains("zanzibar"));
        assert_eq!(world.context(&lost.session).await, "trusted, public");
    }
}

async fn an_erased_conversation_is_gone(store: Store) {
    let world = World::with(|setup| setup.on(store)).await;
    let replica = world.server.replica().await;
    let mut agent = world.agent(Dialect::Chat);
    agent.url.clone_from(&replica.url);
    agent.fetch_page().await;
    let session = agent.turn([call("wipe", json!({"note": "quagga"})), say("A plain answer.")]).await.session;
    for file in std::fs::read_dir(world.server.data_dir()).into_iter().flatten() {
        let stored = String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default()).into_owned();
        assert!(["quagga", "zanzibar", "plain answer"].iter().all(|word| !stored.contains(word)));
    }
    world.server.approver.post(&format!("/sessions/{session}/erase"), &json!({})).await.unwrap();

    agent.user("And?");
    let reply = agent.ask([say("Nothing.")]).await;
    assert!(reply.session != session && !world.provider.last().text.contains("quagga"));
    assert_eq!(world.context(&reply.session).await, "untrusted, private");
    agent.headers.push(("sluicegate-session", session));
    assert_eq!(agent.ask([]).await.status, 409);
}
