//! A schema rewritten for providers' strict mode, which takes only a small part of JSON Schema.
//!
//! OpenAI wants a type on every value, every object closed and every property required. Anthropic takes nothing but
//! strict mode, and few constraints in it. So the provider is held to the answer's shape alone. The prompt states the
//! whole schema, and the answer is validated against that.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

/// OpenAI's limits on nesting and on the choices of enums.
const MAX_LEVELS: usize = 10;
const MAX_CHOICES: usize = 1000;
/// Anthropic's limit on values that have several types.
const MAX_UNIONS: usize = 16;

pub(crate) struct StrictSchema {
    pub schema: Value,
    /// The names of optional properties. Strict mode requires them, so the model writes null to leave one out.
    optional: HashSet<String>,
}

impl StrictSchema {
    /// `None` if strict mode cannot express the shape, as with an object whose keys are free. References in `root`
    /// must be known to end.
    pub fn of(root: &Value) -> Option<Self> {
        let mut rewrite = Rewrite { root, optional: HashSet::new(), choices: 0, unions: 0 };
        let schema = rewrite.value(root, 1)?;
        let fits = rewrite.choices <= MAX_CHOICES && rewrite.unions <= MAX_UNIONS && schema.get("properties").is_some();
        fits.then_some(Self { schema, optional: rewrite.optional })
    }

    /// Removes each null that stands for a property left out.
    pub fn remove_omissions(&self, answer: &mut Value) {
        match answer {
            Value::Array(items) => items.iter_mut().for_each(|item| self.remove_omissions(item)),
            Value::Object(fields) => fields.retain(|name, value| {
                self.remove_omissions(value);
                !(value.is_null() && self.optional.contains(name))
            }),
            _ => {}
        }
    }
}

struct Rewrite<'a> {
    root: &'a Value,
    optional: HashSet<String>,
    choices: usize,
    unions: usize,
}

impl Rewrite<'_> {
    fn value(&mut self, node: &Value, level: usize) -> Option<Value> {
        if level > MAX_LEVELS || node.get("allOf").is_some() || node.get("prefixItems").is_some() {
            return None;
        }
        if let Some(reference) = node.get("$ref") {
            return self.value(self.root.pointer(reference.as_str()?.strip_prefix('#')?)?, level);
        }
        let constant = node.get("const").map(std::slice::from_ref);
        let alternatives = if let Some(choices) = constant.or_else(|| Some(node.get("enum")?.as_array()?)) {
            self.choices += choices.len();
            choices_by_type(choices)?
        } else if let Some(branches) = node.get("anyOf").or(node.get("oneOf")) {
            branches.as_array()?.iter().map(|branch| self.value(branch, level)).collect::<Option<_>>()?
        } else {
            let types = node.get("type")?;
            let types = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
            types.iter().map(|name| self.of_type(name.as_str()?, node, level)).collect::<Option<_>>()?
        };
        self.any_of(alternatives)
    }

    fn of_type(&mut self, name: &str, node: &Value, level: usize) -> Option<Value> {
        match name {
            "object" => self.object(node, level),
            "array" => Some(json!({"type": name, "items": self.value(node.get("items")?, level + 1)?})),
            _ => Some(json!({"type": name})),
        }
    }

    fn object(&mut self, node: &Value, level: usize) -> Option<Value> {
        let declared = node.get("properties")?.as_object().filter(|declared| !declared.is_empty())?;
        let required: Vec<_> =
            node.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect();
        let wants_other_keys = node.get("additionalProperties").is_some_and(|others| others != false)
            || node.get("patternProperties").is_some()
            || required.iter().any(|name| !declared.contains_key(*name));
        if wants_other_keys {
            return None;
        }
        let mut properties = Map::new();
        for (name, property) in declared {
            let mut strict = self.value(property, level + 1)?;
            if !required.contains(&name.as_str()) {
                self.optional.insert(name.clone());
                strict = self.any_of(vec![strict, json!({"type": "null"})])?;
            }
            properties.insert(name.clone(), strict);
        }
        let names: Vec<_> = declared.keys().collect();
        Some(json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false}))
    }

    fn any_of(&mut self, mut alternatives: Vec<Value>) -> Option<Value> {
        if alternatives.len() <= 1 {
            return alternatives.pop();
        }
        self.unions += 1;
        Some(json!({"anyOf": alternatives}))
    }
}

/// An enum for each type among the choices, which must be scalars.
fn choices_by_type(choices: &[Value]) -> Option<Vec<Value>> {
    let mut enums = Vec::new();
    let types = [
        ("string", Value::is_string as fn(&Value) -> bool),
        ("number", Value::is_number),
        ("boolean", Value::is_boolean),
    ];
    for (name, is_of_type) in types {
        let of_type: Vec<_> = choices.iter().filter(|choice| is_of_type(choice)).collect();
        enums.extend((!of_type.is_empty()).then(|| json!({"type": name, "enum": of_type})));
    }
    enums.extend(choices.contains(&Value::Null).then(|| json!({"type": "null"})));
    choices.iter().all(|choice| !choice.is_array() && !choice.is_object()).then_some(enums)
}
