//! The JSON Schema of a quarantine answer. A model writes it, perhaps under an attacker's influence.

use jsonschema::{PatternOptions, Validator};
use serde_json::{Map, Value, json};

use crate::strict::StrictSchema;

/// Bounds on a schema with its references written out, which keep validation linear in the answer.
const MAX_NODES: usize = 10_000;
const MAX_DEPTH: usize = 48;

/// The one property of the object that stands in for an answer of another type.
const WRAPPER_KEY: &str = "value";

pub struct Schema {
    validator: Validator,
    /// With an object at its root, as providers want.
    for_prompt: Value,
    strict: Option<StrictSchema>,
    is_wrapped: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    #[error("it is not a valid JSON Schema, or a pattern in it needs look-around or back-references")]
    Invalid,
    #[error("a reference must be a JSON pointer into the schema itself, such as #/$defs/item")]
    ForeignReference,
    #[error("it is recursive, over {MAX_DEPTH} levels deep, or has over {MAX_NODES} values")]
    TooComplex,
}

impl Schema {
    pub fn compile(schema: &Value) -> Result<Self, SchemaError> {
        measure(schema, schema, 0, &mut 0)?;
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        let validator = options.should_validate_formats(true).build(schema).map_err(|_| SchemaError::Invalid)?;
        let is_wrapped = schema.get("type").is_none_or(|kind| kind != "object");
        let for_prompt = if is_wrapped { wrap(schema) } else { schema.clone() };
        // Under the wrapper, a reference outside the definitions may lead somewhere new.
        let strict = measure(&for_prompt, &for_prompt, 0, &mut 0).ok().and_then(|()| StrictSchema::of(&for_prompt));
        Ok(Self { validator, for_prompt, strict, is_wrapped })
    }

    pub(super) fn for_prompt(&self) -> &Value {
        &self.for_prompt
    }

    /// The schema for `response_format`, if strict mode can express its shape.
    pub(super) fn for_strict_mode(&self) -> Option<&Value> {
        self.strict.as_ref().map(|strict| &strict.schema)
    }

    /// The value that a model's text holds, if it fits.
    pub(super) fn read(&self, text: &str) -> Option<Value> {
        // An endpoint that ignores `response_format` leaves the model free to fence its answer, or not to wrap it.
        let text = text.trim();
        let fenced = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
        let text = fenced.map_or(text, |inner| inner.trim_start_matches("json"));
        let mut answer = sluicegate_api::json::parse(text.as_bytes()).ok().filter(numbers_are_finite)?;
        self.fitting(&answer).or_else(|| {
            self.strict.as_ref()?.remove_omissions(&mut answer);
            self.fitting(&answer)
        })
    }

    fn fitting(&self, answer: &Value) -> Option<Value> {
        let unwrapped = answer.get(WRAPPER_KEY).filter(|_| self.is_wrapped);
        unwrapped.into_iter().chain([answer]).find(|value| self.validator.is_valid(value)).cloned()
    }
}

fn wrap(schema: &Value) -> Value {
    let mut inner = schema.clone();
    // References start at the root, so what they name moves up to the new one.
    let root_keys = ["$schema", "$defs", "definitions"].into_iter();
    let mut wrapper: Map<_, _> = root_keys.filter_map(|key| inner.as_object_mut()?.shift_remove_entry(key)).collect();
    wrapper.insert("type".into(), "object".into());
    wrapper.insert("properties".into(), json!({WRAPPER_KEY: inner}));
    wrapper.insert("required".into(), json!([WRAPPER_KEY]));
    wrapper.insert("additionalProperties".into(), false.into());
    wrapper.into()
}

/// Counts the values under `node` as a validator meets them: a referenced one at each reference.
fn measure(root: &Value, node: &Value, depth: usize, count: &mut usize) -> Result<(), SchemaError> {
    *count += 1;
    if depth > MAX_DEPTH || *count > MAX_NODES {
        return Err(SchemaError::TooComplex);
    }
    match node {
        Value::Array(items) => items.iter().try_for_each(|item| measure(root, item, depth + 1, count)),
        Value::Object(entries) => entries.iter().try_for_each(|(key, value)| {
            let next = match (key.as_str(), value.as_str()) {
                ("$ref", Some(reference)) => (reference.strip_prefix('#').filter(|pointer| !pointer.contains('%')))
                    .and_then(|pointer| root.pointer(pointer))
                    .ok_or(SchemaError::ForeignReference)?,
                // Each of these makes a reference lead elsewhere than it says.
                ("$dynamicRef" | "$recursiveRef", Some(_)) => return Err(SchemaError::ForeignReference),
                ("$id", Some(_)) if depth > 0 => return Err(SchemaError::ForeignReference),
                ("id", Some(_)) if depth > 0 && is_draft_4(root) => return Err(SchemaError::ForeignReference),
                _ => value,
            };
            measure(root, next, depth + 1, count)
        }),
        scalar => numbers_are_finite(scalar).then_some(()).ok_or(SchemaError::Invalid),
    }
}

fn is_draft_4(schema: &Value) -> bool {
    schema.get("$schema").and_then(Value::as_str).is_some_and(|draft| draft.contains("draft-04"))
}

/// The validator compares numbers as `f64`, which cannot hold `1e999`.
fn numbers_are_finite(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some(),
        Value::Array(items) => items.iter().all(numbers_are_finite),
        Value::Object(entries) => entries.values().all(numbers_are_finite),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(schema: Value, text: &str) -> Option<Value> {
        Schema::compile(&schema).unwrap().read(text)
    }

    #[test]
    fn an_answer_of_any_type_is_unwrapped_and_validated() {
        let kind = json!({"$defs": {"kind": {"enum": ["bug", "idea"]}}, "$ref": "#/$defs/kind"});
        assert_eq!(read(kind.clone(), r#"{"value": "bug"}"#), Some(json!("bug")));
        assert_eq!(read(kind.clone(), "```json\n\"idea\"\n```"), Some(json!("idea")));
        assert_eq!(read(kind.clone(), r#"{"value": "other"}"#), None);
        assert_eq!(read(kind.clone(), "It is a bug."), None);
        assert_eq!(read(json!({"type": "object"}), r#"{"value": {}}"#), Some(json!({"value": {}})));
        assert_eq!(read(json!({"type": "number", "maximum": 5}), "1e999"), None);

        let sent = Schema::compile(Schema::compile(&kind).unwrap().for_prompt()).unwrap();
        assert_eq!(sent.read(r#"{"value": "bug"}"#), Some(json!({"value": "bug"})));
    }

    #[test]
    fn strict_mode_gets_the_shape_and_the_answer_must_fit_the_rest() {
        let schema = Schema::compile(&json!({
            "type": "object", "required": ["days"], "$defs": {"day": {"enum": ["mon", 1]}},
            "properties": {
                "days": {"type": "array", "minItems": 2, "items": {"$ref": "#/$defs/day"}},
                "note": {"type": "string", "maxLength": 3},
            },
        }))
        .unwrap();
        let day = json!({"anyOf": [{"type": "string", "enum": ["mon"]}, {"type": "number", "enum": [1]}]});
        let strict = json!({
            "type": "object", "required": ["days", "note"], "additionalProperties": false,
            "properties": {
                "days": {"type": "array", "items": day},
                "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            },
        });
        assert_eq!(schema.for_strict_mode(), Some(&strict));
        assert_eq!(schema.read(r#"{"days": ["mon", 1], "note": null}"#), Some(json!({"days": ["mon", 1]})));
        assert_eq!(schema.read(r#"{"days": ["mon"], "note": null}"#), None);
    }

    #[test]
    fn a_shape_that_strict_mode_cannot_express_is_not_sent_in_it() {
        for schema in [
            json!({}),
            json!({"type": "object"}),
            json!({"type": "object", "properties": {"a": {"type": "string"}}, "additionalProperties": {}}),
            json!({"type": "array"}),
            json!({"allOf": [{"type": "string"}]}),
            json!({"enum": [[1]]}),
            json!({"enum": (0..1001).collect::<Vec<_>>()}),
            json!({"$ref": "#/properties/value", "properties": {"value": {"type": "string"}}}),
        ] {
            assert_eq!(Schema::compile(&schema).unwrap().for_strict_mode(), None, "{schema}");
        }
    }

    #[test]
    fn a_schema_that_fetches_or_never_ends_is_refused() {
        let doubling = (0..20).map(|level| {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            (level.to_string(), if level == 19 { json!(true) } else { json!({"allOf": [next, next]}) })
        });
        for (schema, error) in [
            (json!({"$ref": "https://example.com/schema.json"}), SchemaError::ForeignReference),
            (json!({"$ref": "#"}), SchemaError::TooComplex),
            (json!({"$defs": doubling.collect::<Map<_, _>>()}), SchemaError::TooComplex),
            (json!({"type": "text"}), SchemaError::Invalid),
            (json!({"pattern": "(a+)+(?=b)"}), SchemaError::Invalid),
            (json!("string"), SchemaError::Invalid),
        ] {
            assert_eq!(Schema::compile(&schema).err(), Some(error), "{schema}");
        }
    }
}
