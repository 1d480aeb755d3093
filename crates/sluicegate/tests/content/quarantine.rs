use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};
use sluicegate_client::Error;
use sluicegate_testkit::server;
use sluicegate_testkit::server::eventually;

use crate::fixture::{POLICY, Session, violations};
use crate::provider::{Provider, answer, completion, failure};

const PAGE: &str = "The launch is on Tuesday.";

fn refusal(status: u16, body: Value) -> Response {
    (StatusCode::from_u16(status).unwrap(), body.to_string()).into_response()
}

async fn ask(session: &Session, input: &Value, schema: Value) -> Result<Value, Error> {
    session.try_post("/quarantine", json!({"prompt": "When?", "variable_ids": [input], "schema": schema})).await
}

/// The value behind a reply's one reference.
async fn stored(session: &Session, reply: &Value) -> Value {
    session.written(&reply["items"][0]["content"]).await
}

#[tokio::test]
async fn the_model_gets_the_named_variables_and_its_answer_feeds_the_next_call() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).env("SLUICEGATE_QUARANTINE_API_KEY", "provider-key").start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    session.result("fetch", "Another page.").await;
    session.result("read_notes", "Private plans.").await;

    provider.will([answer("On Tuesday."), answer(r#"{"value": "tuesday"}"#)]);
    let first = ask(&session, &page, Value::Null).await.unwrap();
    assert_eq!(first["items"][0]["label"], json!({"integrity": "untrusted", "confidentiality": "private"}));
    assert_eq!(first["context"]["integrity"], "trusted");
    assert!(!first.to_string().contains("Tuesday"));
    let day = json!({"enum": ["monday", "tuesday"]});
    let second = ask(&session, &first["items"][0]["variable"], day.clone()).await.unwrap();
    assert_eq!(stored(&session, &second).await, "tuesday");

    let requests = provider.requests();
    assert_eq!(requests[0].path, "/v1/chat/completions");
    assert_eq!(requests[0].authorization.as_deref(), Some("Bearer provider-key"));
    assert_eq!(requests[0].body.as_object().unwrap().keys().collect::<Vec<_>>(), ["model", "messages"]);
    let known = [PAGE, "On Tuesday.", "Another", "Private"];
    let sent = |at: usize| known.map(|text| requests[at].body.to_string().contains(text));
    assert_eq!([sent(0), sent(1)], [[true, false, false, false], [false, true, false, false]]);
    assert_eq!(requests[0].api_key.as_deref(), Some("provider-key"));
    let format = &requests[1].body["response_format"]["json_schema"];
    assert_eq!(format["schema"]["properties"]["value"], json!({"type": "string", "enum": day["enum"]}));
    assert_eq!(format["strict"], true);
}

#[tokio::test]
async fn the_models_tools_are_valid_in_strict_mode_and_a_schema_can_be_text() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).start().await;
    for tool in server.agent.get("/tools").await.unwrap()["tools"].as_array().unwrap() {
        let (parameters, properties) = (&tool["parameters"], tool["parameters"]["properties"].as_object().unwrap());
        assert_eq!(parameters["required"], json!(properties.keys().collect::<Vec<_>>()));
        assert_eq!(parameters["additionalProperties"], false);
        assert!(properties.values().all(|value| value.get("items").unwrap_or(value)["type"] == "string"));
    }
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    for (schema, expected) in [(r#"{"type": "integer"}"#, json!(2)), ("", json!("2")), ("null", json!("2"))] {
        provider.will([answer("2")]);
        assert_eq!(stored(&session, &ask(&session, &page, schema.into()).await.unwrap()).await, expected);
    }
    assert_eq!(ask(&session, &page, "a number".into()).await.unwrap_err().status(), Some(422));
}

#[tokio::test]
async fn an_answer_that_the_content_could_have_broken_looks_like_any_other() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    let mut shapes = Vec::new();
    let broken = json!({"error": "The quarantine model gave no usable answer."});
    // As llama.cpp words it.
    let too_long = json!({"error": {"code": 400, "type": "exceed_context_size_error"}});
    for (response, expected) in [
        (answer(r#"{"value": true}"#), &json!(true)),
        (answer(r#"{"value": "maybe"}"#), &broken),
        (answer("Yes."), &broken),
        (answer(" \n"), &broken),
        (completion(json!({"content": null, "refusal": PAGE}), "stop"), &broken),
        (completion(json!({"content": "true"}), "length"), &broken),
        (completion(json!({"content": null, "tool_calls": [{"id": "1"}]}), "tool_calls"), &broken),
        (failure(400, "content_filter", PAGE, ""), &broken),
        (refusal(400, too_long), &broken),
        // As vLLM, Gemini and Anthropic word it.
        (refusal(400, json!({"object": "error", "type": "BadRequestError", "code": 400, "message": PAGE})), &broken),
        (refusal(400, json!([{"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": PAGE}}])), &broken),
        (failure(400, "invalid_request_error", "prompt is too long", ""), &broken),
        (refusal(413, Value::Null), &broken),
        (failure(429, "rate_limit_exceeded", "Request too large for the model", "3600"), &broken),
        (refusal(200, json!({"choices": []})), &broken),
    ] {
        provider.will([response]);
        let reply = ask(&session, &page, json!({"type": "boolean"})).await.unwrap();
        shapes.push(reply.to_string().replace(reply["items"][0]["variable"].as_str().unwrap(), "ID"));
        assert_eq!(&stored(&session, &reply).await, expected);
    }
    shapes.dedup();
    assert_eq!(shapes.len(), 1, "{shapes:?}");
}

#[tokio::test]
async fn a_passing_failure_is_retried() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    provider.will([failure(429, "", "", "0"), failure(500, "", "", ""), answer("On Tuesday.")]);
    let reply = ask(&session, &page, Value::Null).await.unwrap();
    assert_eq!(stored(&session, &reply).await, "On Tuesday.");
    assert_eq!(provider.requests().len(), 3);
}

#[tokio::test]
async fn a_failed_provider_is_a_502_that_quotes_nothing() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    let thrice = |status| (0..3).map(|_| failure(status, "", PAGE, "0")).collect();
    let cases: [(Vec<Response>, &str); 10] = [
        (vec![refusal(400, json!([{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}]))], "status 400"),
        (vec![failure(400, "model_not_found", PAGE, "")], "status 400"),
        (thrice(429), "status 429"),
        (thrice(500), "status 500"),
        (vec![failure(429, "", PAGE, "3600")], "status 429"),
        (vec![failure(503, "", PAGE, "Fri, 01 Jan 2100 00:00:00 GMT")], "status 503"),
        (vec![failure(401, "invalid_api_key", PAGE, "0")], "status 401"),
        (vec![Redirect::temporary("/elsewhere").into_response()], "status 307"),
        (vec![PAGE.into_response()], "not a chat completion"),
        (vec![answer(&PAGE.repeat(200_000))], "over 4 MiB"),
    ];
    for (responses, cause) in cases {
        let attempts = responses.len();
        provider.will(responses);
        let error = ask(&session, &page, Value::Null).await.unwrap_err();
        assert_eq!(error.status(), Some(502));
        assert!(error.to_string().contains(cause) && !error.to_string().contains("Tuesday"), "{error}");
        assert_eq!(provider.requests().len(), attempts, "{cause}");
    }
    assert!(server.logs().contains("status 401") && !server.logs().contains("Tuesday"));
}

#[tokio::test]
async fn a_stalled_provider_times_out() {
    let server = Provider::start().await.behind(POLICY).args(["--quarantine-timeout", "1"]).start().await;
    let session = Session::on(&server).await;
    let error = ask(&session, &session.result("fetch", PAGE).await, Value::Null).await.unwrap_err();
    assert_eq!(error.status(), Some(502));
    assert!(error.to_string().contains("in time"), "{error}");
}

#[tokio::test]
async fn the_session_goes_on_while_the_model_thinks() {
    let provider = Provider::start().await;
    let server = provider.behind(POLICY).args(["--quarantine-timeout", "3600"]).start().await;
    let session = Session::on(&server).await;
    let (page, same) = (session.result("fetch", PAGE).await, session.through(&server));
    let asking = tokio::spawn(async move { ask(&same, &page, Value::Null).await });
    eventually("the request", async || provider.requests().pop()).await;
    assert_eq!(session.check("post", json!({})).await["decision"], "allow");
    assert!(!asking.is_finished());
}

#[tokio::test]
async fn a_refused_call_sends_nothing() {
    let provider = Provider::start().await;
    let server = provider.behind(&format!("{POLICY}quarantine: {{max_allowed_confidentiality: public}}")).start().await;
    let session = Session::on(&server).await;
    let page = session.result("fetch", PAGE).await;
    let unknown = ask(&session, &json!("var_0123456789abcdef"), Value::Null).await.unwrap();
    assert_eq!(violations(&unknown), ["unknown_variable"]);
    let remote = json!({"$ref": format!("{}/openapi.yaml", server.url)});
    assert_eq!(ask(&session, &page, remote).await.unwrap_err().status(), Some(422));
    session.result("read_notes", "Private plans.").await;
    assert_eq!(violations(&ask(&session, &page, Value::Null).await.unwrap()), ["max_allowed_confidentiality"]);
    assert!(provider.requests().is_empty());
}

#[tokio::test]
async fn a_choice_is_shown_only_while_bits_are_left() {
    let provider = Provider::start().await;
    let server = provider.behind(&format!("{POLICY}quarantine: {{max_revealed_bits: 2}}")).start().await;
    for (answers, shown) in [(["true", "false", "true"], [true, true, false]), (["what?", "true", "true"], [false; 3])]
    {
        let session = Session::on(&server).await;
        let page = session.result("fetch", PAGE).await;
        for (text, is_shown) in answers.into_iter().zip(shown) {
            provider.will([answer(text)]);
            let reply = ask(&session, &page, json!({"type": "boolean"})).await.unwrap();
            assert_eq!(reply["items"][0]["content"].as_bool(), text.parse().ok().filter(|_| is_shown));
            assert_eq!(reply["context"]["integrity"], "trusted");
        }
    }
}

#[tokio::test]
async fn without_a_model_there_is_no_tool_and_no_answer() {
    let (with, without) = (Provider::start().await.behind(POLICY).start().await, server!(POLICY).start().await);
    for (server, names) in [(&with, &["inspect_variable", "quarantined_llm"][..]), (&without, &["inspect_variable"])] {
        let offered = server.agent.get("/tools").await.unwrap();
        assert_eq!(
            offered["tools"].as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect::<Vec<_>>(),
            names
        );
        assert_eq!(offered["instructions"].as_str().unwrap().contains("quarantined_llm"), names.len() == 2);
    }
    let session = Session::on(&without).await;
    let page = session.result("fetch", PAGE).await;
    assert_eq!(ask(&session, &page, Value::Null).await.unwrap_err().status(), Some(501));
}
