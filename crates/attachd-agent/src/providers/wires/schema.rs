//! JSON schemas, as providers need them for output that they guarantee.

use serde_json::Value;

/// Keywords whose value maps names to schemas.
const MAPS: &[&str] = &["properties", "$defs", "definitions"];
/// Keywords whose value is a schema, or a list of them.
const NESTED: &[&str] = &["items", "prefixItems", "anyOf", "oneOf", "allOf"];

/// Every object takes no other properties, unless it says otherwise.
pub(super) fn closed(mut schema: Value) -> Value {
    visit(&mut schema, &close);
    schema
}

/// Closed, and with every property required, as OpenAI's strict mode demands.
pub(super) fn strict(schema: Value) -> Value {
    let mut schema = closed(schema);
    visit(&mut schema, &require_all);
    schema
}

fn close(object: &mut Value) {
    if object.get("additionalProperties").is_none() {
        object["additionalProperties"] = false.into();
    }
}

fn require_all(object: &mut Value) {
    let properties = object.get("properties").and_then(Value::as_object);
    let names: Vec<Value> = properties.into_iter().flatten().map(name_of).collect();
    let required = object.get("required").and_then(Value::as_array).map_or(0, Vec::len);
    if required < names.len() {
        object["required"] = names.into();
    }
}

fn name_of((name, _): (&String, &Value)) -> Value {
    name.as_str().into()
}

/// Changes the schema of each object within `schema`. The JSON parser has bounded its depth.
fn visit(schema: &mut Value, change: &dyn Fn(&mut Value)) {
    if let Value::Array(schemas) = schema {
        return schemas.iter_mut().for_each(|schema| visit(schema, change));
    }
    if schema.get("type").is_some_and(|kind| kind == "object") || schema.get("properties").is_some() {
        change(schema);
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match value {
            Value::Object(named) if MAPS.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|schema| visit(schema, change));
            }
            nested if NESTED.contains(&keyword.as_str()) => visit(nested, change),
            _ => {}
        }
    }
}
