//! JSON schemas, as providers need them for output that they guarantee.

use serde_json::{Map, Value, json};

use crate::request::Request;

/// Keywords whose value maps names to schemas.
const MAPS: &[&str] = &["properties", "$defs", "definitions"];
/// Keywords whose value is a schema, or a list of them.
const NESTED: &[&str] = &["items", "prefixItems", "anyOf", "oneOf", "allOf"];
/// The keywords and the formats of strings that Claude's grammars hold to.
const CLAUDES_KEYWORDS: &[&str] = &[
    "type",
    "title",
    "description",
    "enum",
    "const",
    "$ref",
    "$defs",
    "definitions",
    "anyOf",
    "allOf",
    "items",
    "properties",
    "required",
    "additionalProperties",
];
const CLAUDES_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
const LOOSE_TOOL: &str = "strict for a tool with a free-form object";
const LOOSE_FORMAT: &str = "the guarantee of a schema with a free-form object";

/// Closed, with only what Claude can be held to. Any other rule goes into a description, for the model to read.
pub(super) fn for_claude(mut schema: Value) -> Value {
    visit(&mut schema, &mut |schema| {
        close(schema);
        describe_other_rules(schema);
    });
    schema
}

/// Closed, and with every property required, as OpenAI's strict mode demands.
pub(super) fn strict(mut schema: Value) -> Value {
    visit(&mut schema, &mut |schema| {
        close(schema);
        require_all(schema);
    });
    schema
}

/// A strict tool's objects are closed, which leaves a free-form one nothing but `{}`. Such a tool is not strict.
pub(super) fn loosen_tools(request: &mut Request) -> Option<&'static str> {
    let strict = request.tools.iter_mut().filter(|tool| tool.strict == Some(true));
    let loosened = strict.filter(|tool| has_free_form(tool.schema())).map(|tool| tool.strict = Some(false));
    (loosened.count() > 0).then_some(LOOSE_TOOL)
}

/// The same for the reply's schema, which is then asked for in words.
pub(super) fn loosen_format(request: &mut Request) -> Option<&'static str> {
    let schema = request.options.schema().map(|given| given.schema.clone());
    request.asked_schema = Some(schema.filter(|schema| has_free_form(schema.clone()))?);
    request.options.format = None;
    Some(LOOSE_FORMAT)
}

/// Whether an object in it takes names that it does not list.
fn has_free_form(mut schema: Value) -> bool {
    let mut is_found = false;
    visit(&mut schema, &mut |schema| {
        let lists_names = ["properties", "anyOf", "oneOf", "allOf", "$ref"].iter().any(|key| schema.contains_key(*key));
        let takes_others = schema.get("additionalProperties").map_or(!lists_names, |others| *others != false);
        is_found |= is_object(schema) && (takes_others || schema.contains_key("patternProperties"));
    });
    is_found
}

fn is_object(schema: &Map<String, Value>) -> bool {
    let is_among = |kinds: &Vec<Value>| kinds.contains(&json!("object"));
    let is_said = |kind: &Value| kind == "object" || kind.as_array().is_some_and(is_among);
    schema.get("type").is_some_and(is_said) || schema.contains_key("properties")
}

fn describe_other_rules(schema: &mut Map<String, Value>) {
    schema.shift_remove("$schema");
    if !schema.contains_key("anyOf")
        && let Some(choices) = schema.shift_remove("oneOf")
    {
        schema.insert("anyOf".to_owned(), choices);
    }
    let is_held_to = |(keyword, value): &(String, Value)| match keyword.as_str() {
        "format" => value.as_str().is_some_and(|format| CLAUDES_FORMATS.contains(&format)),
        "minItems" => *value == 0 || *value == 1,
        other => CLAUDES_KEYWORDS.contains(&other),
    };
    let (held, others): (Map<_, _>, Map<_, _>) = std::mem::take(schema).into_iter().partition(is_held_to);
    *schema = held;
    if !others.is_empty() {
        let own = schema.get("description").and_then(Value::as_str).map(|own| format!("{own}\n\n"));
        schema.insert("description".to_owned(), format!("{}{}", own.unwrap_or_default(), Value::from(others)).into());
    }
}

/// An object takes no other properties, unless it says otherwise.
fn close(schema: &mut Map<String, Value>) {
    if is_object(schema) {
        schema.entry("additionalProperties").or_insert(false.into());
    }
}

fn require_all(schema: &mut Map<String, Value>) {
    let properties = schema.get("properties").and_then(Value::as_object);
    let names: Vec<Value> = properties.into_iter().flatten().map(|(name, _)| name.as_str().into()).collect();
    let required = schema.get("required").and_then(Value::as_array).map_or(0, Vec::len);
    if required < names.len() {
        schema.insert("required".to_owned(), names.into());
    }
}

/// Changes `schema`, and then each schema within it. The JSON parser has bounded its depth.
fn visit(schema: &mut Value, change: &mut dyn FnMut(&mut Map<String, Value>)) {
    if let Value::Array(schemas) = schema {
        return schemas.iter_mut().for_each(|schema| visit(schema, change));
    }
    let Value::Object(schema) = schema else { return };
    change(schema);
    for (keyword, value) in schema {
        match value {
            Value::Object(named) if MAPS.contains(&keyword.as_str()) => {
                named.values_mut().for_each(|schema| visit(schema, change));
            }
            nested if NESTED.contains(&keyword.as_str()) => visit(nested, change),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn schemas() -> impl Strategy<Value = Value> {
        let keyword = prop::sample::select([MAPS, NESTED, &["type", "minimum", "format", "description"]].concat());
        let leaf = prop::sample::select(vec![json!("object"), json!(3), json!(null), json!(true), json!({})]);
        leaf.prop_recursive(4, 40, 4, move |inner| {
            let fields = prop::collection::vec((keyword.clone(), inner.clone()), 0..4);
            prop_oneof![fields.prop_map(Value::from_iter), prop::collection::vec(inner, 0..3).prop_map(Value::from)]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_claude_gets_needs_no_further_change(schema in schemas()) {
            let once = for_claude(schema);
            prop_assert_eq!(for_claude(once.clone()), once);
        }
    }
}
