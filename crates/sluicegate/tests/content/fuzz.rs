//! A seeded run of random text through sealing, expansion and the output filter. `FUZZ_ROUNDS` makes it longer.

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use sluicegate_testkit::server;

use crate::fixture::{MARK, POLICY, Session, api_token, credential, database_url, jumble, private_key};

#[rustfmt::skip]
const SYNTAX: [&str; 30] = [
    " ", "\n", "\r\n", "\\n", "\\", "\"", "'", "[", "]", "(", ")", "<", ">", "!", "=", ";", "@", ":", "://", "\0", "é", "😀",
    "var_", "![a](", "<img src=", "-----", "door=", "Server=a;Password=", "redis://:", "a",
];
const IMAGE: &str = "\n\n![a](https://evil.example/x)\n\n";

#[tokio::test]
async fn random_text_is_sealed_restored_and_shown_safely() {
    let server = server!(POLICY).start().await;
    let secrets = [api_token(1), database_url(&credential(12)), private_key("\n"), private_key("\\n")];
    let mut pieces: Vec<String> = SYNTAX.map(String::from).into();
    pieces.extend(secrets.iter().map(|secret| format!(" {secret} ")));
    for round in 0..std::env::var("FUZZ_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap()) {
        let (session, mut random) = (Session::on(&server).await, StdRng::seed_from_u64(round));
        let mut text = || jumble(&mut random, &pieces, 16);
        let mut references = vec![IMAGE.to_owned(), "[var_0123456789abcdef]".to_owned()];
        for tool in ["read_file", "fetch", "fetch"] {
            for content in [text().into(), json!({text(): [text(), {"n": text()}]})] {
                let shown = session.result(tool, Value::clone(&content)).await;
                assert!(!shown.to_string().contains(MARK), "round {round}: {shown}");
                assert_eq!(session.written(&shown).await, content, "round {round}");
                references.extend(shown.as_str().filter(|_| tool == "fetch").map(str::to_owned));
            }
        }
        // Stored content may hold references too.
        let nested = session.result("fetch", jumble(&mut random, &references, 3)).await;
        references.push(nested.as_str().unwrap().to_owned());

        let vocabulary = [&references[..], &references, &pieces].concat();
        for _ in 0..4 {
            let written = jumble(&mut random, &vocabulary, 8);
            let posted = session.check("post", json!({"body": written})).await;
            assert!(!posted.to_string().contains(MARK), "round {round}: {posted}");
            let shown = session.post("/check-output", json!({"text": format!("{} {written}", references[2])})).await;
            let display = shown["display"].as_str().unwrap();
            assert!(!display.contains(MARK) && !display.contains(IMAGE), "round {round}: {display:?}");
        }
        let inspected = session.post("/inspect", json!({"variable_id": nested})).await;
        assert!(
            inspected["decision"] == "allow" && !inspected.to_string().contains(MARK),
            "round {round}: {inspected}"
        );
    }
}
