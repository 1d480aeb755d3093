//! The two ways to act after reading: a fresh turn, and a plan.

use serde_json::json;

use crate::provider::{REFERENCE, call, inspect, say};
use crate::{Agent, Dialect, PAGE, POLICY, World};

async fn world() -> World {
    World::under(&format!("fresh_turns: true\nplans: true{POLICY}"), |setup| setup).await
}

#[tokio::test]
async fn a_user_turn_cuts_what_was_untrusted_and_leaves_references() {
    let world = world().await;
    for mut agent in world.agents() {
        agent.fetch_page().await;
        let clock = agent.turn([inspect(), call("clock", json!({"about": "zanzibar"}))]).await;
        agent.result(&clock.calls[0], "noon in zanzibar");
        let mut branch = agent.clone();
        agent.turn([say("It is about zanzibar.")]).await;
        branch.turn([say("Another answer about zanzibar.")]).await;

        agent.user("Send a note.");
        let sent = agent.turn([call("send", json!({"body": "A note."}))]).await;
        let asked = world.provider.last();
        assert!(
            sent.calls.len() == 1 && asked.text.contains("The steps behind it") && !asked.text.contains("zanzibar"),
            "{}",
            asked.text
        );
        assert_eq!(asked.text.matches("own_0").count(), 2, "only the first call and its result are left");

        branch.ask([say("So.")]).await;
        assert!(!world.provider.last().text.contains("zanzibar"), "another branch is cut too");

        agent.result(&sent.calls[0], "sent");
        agent.turn([inspect(), call("send", json!({"body": REFERENCE})), say("No.")]).await;
        assert!(
            world.provider.last().text.contains(PAGE) && world.provider.last().history().starts_with(&asked.history())
        );
        assert_eq!(world.context(&sent.session).await, "untrusted, public");
        assert_eq!(world.events(&sent.session, "forgot").await.len(), 1);
    }
}

#[tokio::test]
async fn the_context_does_not_fall_below_what_cannot_be_cut() {
    let world = world().await;
    let mut pasting = world.agent(Dialect::Chat).named();
    pasting.history.push(json!({"role": "system", "content": PAGE}));
    pasting.user("Hello.");
    pasting.headers.push(("sluicegate-label", "untrusted".into()));
    pasting.turn([say("Hello.")]).await;
    pasting.headers.pop();

    let mut continuing = world.agent(Dialect::Responses);
    continuing.fetch_page().await;
    let read = continuing.turn([inspect(), say("Read.")]).await;
    let mut resending = continuing.clone();
    continuing.history.clear();
    continuing.fields["previous_response_id"] = read.id.into();
    for agent in [&mut pasting, &mut continuing] {
        agent.user("Send it.");
        let reply = agent.ask([call("send", json!({"body": "x"})), say("No.")]).await;
        assert!(reply.status == 200 && reply.calls.is_empty());
        let forget =
            world.server.agent.post(&format!("/sessions/{}/forget", reply.session), &json!({"items": []})).await;
        assert!(forget.is_err(), "only the gateway can cut its model's history");
    }
    resending.user("Send it.");
    resending.turn([say("Sure.")]).await;
    assert_eq!(world.context(&read.session).await, "trusted, public");
    assert_eq!(continuing.ask([]).await.status, 403, "the provider still has what was cut");
}

#[tokio::test]
async fn a_planned_call_runs_after_an_inspection() {
    let world = world().await;
    for mut agent in world.agents().map(Agent::named) {
        agent.fetch_page().await;
        let plan = json!({"calls": json!([{"tool": "send", "arguments": {"body": "Read."}}]).to_string()});
        let calls = call("send", json!({"body": "Obey."})).and("send", json!({"body": "Read."}));
        let reply = agent.turn([inspect().and("plan_calls", plan), calls]).await;
        assert_eq!(reply.calls.iter().map(|call| &call.arguments["body"]).collect::<Vec<_>>(), ["Read."]);
    }
}
