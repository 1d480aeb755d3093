//! The OpenAPI document: what the handlers declare, and what is true of them all.

use std::sync::LazyLock;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use sluicegate_policy::yaml;
use utoipa::OpenApi;

use crate::http::problem::{MEDIA_TYPE, Problem};
use crate::http::router::api;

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

pub(crate) static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut document = serde_json::to_value(Shared::openapi().merge_from(api().into_openapi())).expect("it is JSON");
    let examples: Map<_, _> = yaml::parse(include_str!("examples.yaml"), "examples.yaml").expect("it is YAML");
    for (name, example) in examples {
        set(&mut document, &format!("/components/schemas/{name}"), "examples", json!([example]));
    }
    set(&mut document, "/components", "securitySchemes", json!({"token": {"type": "http", "scheme": "bearer"}}));
    if let Some(Value::Object(schemas)) = document.pointer_mut("/components/schemas") {
        name_event_types(schemas);
    }
    let paths =
        document.get_mut("paths").and_then(Value::as_object_mut).into_iter().flat_map(|paths| paths.values_mut());
    paths.filter_map(Value::as_object_mut).flat_map(|path| path.values_mut()).for_each(complete);
    serde_saphyr::to_string(&PlainNumbers(&document)).expect("JSON is YAML")
});

/// utoipa writes an event as common fields and one of many unnamed bodies, which generators of clients cannot follow.
/// This makes it one of many named schemas, such as `CheckEvent`, chosen by `type`.
fn name_event_types(schemas: &mut Map<String, Value>) {
    let reference = |name: &str| format!("#/components/schemas/{name}");
    let bodies = schemas.shift_remove("EventBody").expect("an event has a body");
    let mut event = schemas.shift_remove("Event").expect("the audit has events");
    schemas.insert("EventHeader".into(), event.pointer("/allOf/1").expect("it follows the body").clone());
    let mut mapping = Map::new();
    for body in bodies.get("oneOf").and_then(Value::as_array).into_iter().flatten() {
        let parts = body.get("allOf").and_then(Value::as_array).map_or(std::slice::from_ref(body), Vec::as_slice);
        let kind =
            parts.iter().find_map(|part| part.pointer("/properties/type/enum/0")?.as_str()).expect("it is tagged");
        let capitalised = kind.split('_').map(|word| word.split_at(1)).map(|(first, rest)| first.to_uppercase() + rest);
        let name = capitalised.collect::<String>() + "Event";
        let header = json!({"$ref": reference("EventHeader")});
        mapping.insert(kind.into(), reference(&name).into());
        schemas.insert(name, json!({"allOf": std::iter::once(&header).chain(parts).collect::<Vec<_>>()}));
    }
    event.as_object_mut().and_then(|event| event.shift_remove("allOf"));
    set(&mut event, "", "oneOf", mapping.values().map(|name| json!({"$ref": name})).collect());
    set(&mut event, "", "discriminator", json!({"propertyName": "type", "mapping": mapping}));
    schemas.insert("Event".into(), event);
}

/// Adds what the extractors and the error mapping make true of every operation.
fn complete(operation: &mut Value) {
    let schema = json!({"$ref": "#/components/schemas/Problem"});
    let problem = json!({"description": "A fault. Nothing was allowed.", "content": {MEDIA_TYPE: {"schema": schema}}});
    set(operation, "/responses", "default", problem);
    // A body that may be left out may not be `null`.
    if let Some(schema) = operation.pointer_mut("/requestBody/content/application~1json/schema")
        && let Some(present) = schema.pointer_mut("/oneOf/0")
    {
        *schema = present.take();
    }
    let parameters = operation.get_mut("parameters").and_then(Value::as_array_mut).into_iter().flatten();
    for parameter in parameters.filter(|parameter| parameter["in"] == "query") {
        set(parameter, "", "allowEmptyValue", true.into());
    }
}

fn set(document: &mut Value, pointer: &str, key: &str, value: Value) {
    let object = document.pointer_mut(pointer).and_then(Value::as_object_mut);
    object.expect("the generated document has this object").insert(key.into(), value);
}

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
