//! Schemas, as Pydantic and Zod write them.

use super::*;

fn format(schema: &Value) -> Value {
    json!({"response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}}})
}

#[tokio::test]
async fn rules_that_claude_refuses_go_into_descriptions() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
        "$defs": {"Age": {"type": "integer", "minimum": 0, "description": "In years"}},
        "properties": {
            "minimum": {"oneOf": [{"$ref": "#/$defs/Age"}, {"type": "string", "format": "date"}]},
            "tags": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": 3},
        },
    });
    let wanted = json!({
        "type": "object", "additionalProperties": false,
        "$defs": {"Age": {"type": "integer", "description": "In years\n\n{\"minimum\":0}"}},
        "properties": {
            "minimum": {"anyOf": [{"$ref": "#/$defs/Age"}, {"type": "string", "format": "date"}]},
            "tags": {"type": "array", "items": {"type": "string"}, "minItems": 1, "description": "{\"maxItems\":3}"},
        },
    });
    let (anthropic, bedrock) = (ANTHROPIC.server().await, BEDROCK.server().await);
    for server in [&anthropic, &bedrock] {
        assert_eq!(notice_codes(&server.me().complete(json!("Hi"), format(&schema)).await.json(200)), [""; 0]);
    }
    assert_eq!(anthropic.model.last()["output_config"]["format"]["schema"], wanted);
}

#[tokio::test]
async fn a_free_form_object_is_never_closed() {
    let free = [json!({"type": "object"}), json!({"type": "object", "additionalProperties": {"type": "number"}})];
    for schema in free.map(|free| json!({"type": "object", "properties": {"prices": free}})) {
        let strict = json!({"type": "function", "function": {"name": "f", "strict": true, "parameters": schema}});
        let cases = [ANTHROPIC, BEDROCK].map(|api| (api, format(&schema))).into_iter();
        for (api, settings) in cases.chain([ANTHROPIC, RESPONSES, CHAT].map(|api| (api, json!({"tools": [strict]})))) {
            let server = api.server().await;
            assert_eq!(notice_codes(&server.me().complete(json!("Hi"), settings).await.json(200)), ["setting_ignored"]);
            let sent = server.model.last().to_string().replace('\\', "");
            assert_has(&sent, "prices");
            assert_lacks(&sent, "\"additionalProperties\":false");
        }
    }
}
