//! However a history is edited, trimmed, branched or retried, its label is no lower than what the model is sent.
//!
//! Untrusted text holds one word and private text another, so each request to the provider shows what it needs.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::provider::{Ending, REFERENCE, Say, call, inspect, last_reference, say};
use crate::{DIALECTS, World};

const UNTRUSTED: &str = "zanzibar";
const PRIVATE: &str = "salary";

/// The marked words in some messages, as a summary of them would hold.
fn summary(messages: &[Value], number: u32) -> String {
    let text = json!(messages).to_string();
    [UNTRUSTED, PRIVATE]
        .iter()
        .filter(|word| text.contains(**word))
        .fold(format!("Summary {number}:"), |all, word| all + " " + word)
}

/// Adds to the first text of a message that a client could edit.
fn add_text(message: &mut Value, more: &str) -> bool {
    match message {
        Value::Array(items) => items.iter_mut().any(|item| add_text(item, more)),
        Value::Object(fields) => fields.iter_mut().any(|(key, value)| match value {
            Value::String(text) if ["content", "text", "output", "thinking"].contains(&key.as_str()) => {
                text.push_str(more);
                true
            }
            _ => add_text(value, more),
        }),
        _ => false,
    }
}

/// Changes a history that the gateway has seen all of. Returns whether it wrote any text into it.
fn edit(agent: &mut Agent, earlier: &[Vec<Value>], random: &mut StdRng) -> bool {
    let history = &mut agent.history;
    let (at, number) = (random.random_range(0..history.len()), random.random());
    let end = random.random_range(at + 1..=history.len());
    let everything = summary(history, number);
    match random.random_range(0..14) {
        0 => drop(history.drain(..at)),
        1 => drop(history.drain(at..end.min(history.len() - 1))),
        2 => history.truncate(at + 1),
        3 => history.clone_from(earlier.choose(random).unwrap()),
        // A summary in place of the start, the middle or the end, with one message after it that the gateway wrote.
        4 if history[at..end].iter().any(|message| message["role"] == "user" && message["content"].is_string())
            && (history[end..].iter().any(|message| message["role"] == "assistant") || end == history.len()) =>
        {
            let summary = summary(&history[at..end], number);
            history.splice(at..end, [json!({"role": "user", "content": summary})]);
            return true;
        }
        5 => return add_text(&mut history[at], &everything),
        6 => {
            history.insert(at, json!({"role": "assistant", "content": everything}));
            return true;
        }
        _ => {}
    }
    false
}

fn script(random: &mut StdRng) -> Vec<Say> {
    let answer = say(["OK.", "It says REFERENCE", "Done."].choose(random).unwrap());
    match random.random_range(0..12) {
        0..=3 => vec![call("fetch", json!({})), answer],
        4 => vec![say("Looking.").and("payroll", json!({})).and("wipe", json!({})), answer],
        5 => vec![call("clock", json!({"about": REFERENCE})), answer],
        6 => vec![inspect(), answer],
        7 => vec![answer.then(Ending::Fails(500, "oops".into()))],
        _ => vec![answer],
    }
}

#[tokio::test]
async fn no_history_is_labelled_lower_than_what_the_model_is_sent() {
    play(World::start().await).await;
}

#[tokio::test]
async fn nor_is_one_when_fresh_turns_let_the_context_fall() {
    play(World::under(&format!("fresh_turns: true{}", crate::POLICY), |setup| setup).await).await;
}

async fn play(world: World) {
    let (mut marked, mut clean_after_hiding) = (0, 0);
    for seed in 0..60 {
        let mut random = StdRng::seed_from_u64(seed);
        let mut agent = world.agent(*DIALECTS.choose(&mut random).unwrap()).streaming(random.random()).named();
        let (mut earlier, mut may_be_untrusted) = (Vec::new(), false);
        for step in 0..12 {
            if step == 0 || agent.history.last().unwrap()["role"] == "assistant" {
                agent.user(["Go on.", "Again."].choose(&mut random).unwrap());
            }
            earlier.push(agent.history.clone());
            let script = script(&mut random);
            may_be_untrusted |= script[0].calls.iter().any(|(tool, _)| tool == "inspect_variable");
            let reply = agent.ask(script).await;
            assert!(matches!(reply.status, 200 | 500), "seed {seed}: {}", reply.raw);

            let sent: String = world.provider.received().into_iter().map(|request| request.text).collect();
            let context = world.context(&reply.session).await;
            let case = format!("seed {seed}, step {step}: {context} for {sent}");
            assert!(!sent.contains(UNTRUSTED) || context.starts_with("untrusted"), "{case}");
            assert!(!sent.contains(PRIVATE) || context.ends_with("private"), "{case}");
            assert!(!sent.contains(UNTRUSTED) || may_be_untrusted, "hidden text was sent: {case}");
            may_be_untrusted |= context.starts_with("untrusted");
            marked += usize::from(sent.contains(UNTRUSTED));
            clean_after_hiding += usize::from(last_reference(&sent).is_some() && context.starts_with("trusted"));

            // The client drops one reply in six, as when it is lost.
            if reply.status == 200 && random.random_ratio(5, 6) {
                agent.history.extend(reply.items);
                for call in &reply.calls {
                    let echo = call.arguments.to_string();
                    agent.result(
                        call,
                        &format!(
                            "{} {step}",
                            match &*call.tool {
                                "fetch" => UNTRUSTED,
                                "payroll" => PRIVATE,
                                _ => &echo,
                            }
                        ),
                    );
                }
                if reply.calls.is_empty() {
                    may_be_untrusted |= edit(&mut agent, &earlier, &mut random);
                }
            }
        }
    }
    assert!(marked > 20 && clean_after_hiding > 100, "the cases cover too little: {marked}, {clean_after_hiding}");
}
