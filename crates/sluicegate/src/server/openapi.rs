//! The OpenAPI document: what the handlers declare, and what is true of them all.

use std::sync::LazyLock;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::problem::{MEDIA_TYPE, Problem};
use super::router::api;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Sluicegate",
        description = "Decides whether an LLM agent's tool call may run. A decision is a 200, whatever it says. \
            Unknown request fields are refused; ignore reply fields and violation types that you do not know."
    ),
    servers((url = "http://127.0.0.1:8585")),
    security(("token" = [])),
    components(schemas(Problem))
)]
struct Shared;

pub(super) static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut document = serde_json::to_value(Shared::openapi().merge_from(api().into_openapi())).expect("it is JSON");
    if let Some(Value::Object(components)) = document.get_mut("components") {
        components.insert("securitySchemes".into(), json!({"token": {"type": "http", "scheme": "bearer"}}));
    }
    let schema = json!({"$ref": "#/components/schemas/Problem"});
    let problem = json!({"description": "A fault. Nothing was allowed.", "content": {MEDIA_TYPE: {"schema": schema}}});
    let paths =
        document.get_mut("paths").and_then(Value::as_object_mut).into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut()) {
        if let Some(Value::Object(responses)) = operation.get_mut("responses") {
            responses.insert("default".into(), problem.clone());
        }
    }
    serde_saphyr::to_string(&PlainNumbers(&document)).expect("JSON is YAML")
});

/// serde_json's exact numbers are private maps to any other format.
struct PlainNumbers<'a>(&'a Value);

impl Serialize for PlainNumbers<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => match number.as_i64() {
                Some(integer) => serializer.serialize_i64(integer),
                None => number.as_f64().serialize(serializer),
            },
            Value::Array(items) => serializer.collect_seq(items.iter().map(PlainNumbers)),
            Value::Object(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, PlainNumbers(value))))
            }
            other => other.serialize(serializer),
        }
    }
}
