//! A caller's settings, as each provider is sent them.

use super::*;

/// The completion, and what the provider was sent for it.
async fn send(server: &Server, settings: Value) -> (Value, Value) {
    let completion = server.me().complete(json!("Hi"), settings).await.json(200);
    (completion, server.model.last())
}

#[track_caller]
fn assert_fields(body: &Value, expected: &Value) {
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(body.pointer(pointer).unwrap_or(&Value::Null), value, "{pointer} of {body}");
    }
}

#[tokio::test]
async fn each_provider_gets_its_own_spelling_and_the_operators_cap() {
    let schema = json!({"type": "object", "properties": {"a": {"type": "string"}}});
    let closed = merged(schema.clone(), json!({"additionalProperties": false}));
    let format = json!({"type": "json_schema", "json_schema": {"name": "r", "schema": schema}});
    let settings = json!({
        "max_completion_tokens": 99_999, "reasoning_effort": "high", "parallel_tool_calls": false,
        "tools": [function("f")], "tool_choice": "auto", "response_format": format,
    });
    let chat = json!({
        "/max_tokens": 5000, "/max_completion_tokens": null, "/reasoning_effort": "high",
        "/parallel_tool_calls": false, "/response_format": format,
    });
    let responses = json!({
        "/max_output_tokens": 5000, "/reasoning/effort": "high", "/parallel_tool_calls": false, "/store": false,
        "/text/format": {"type": "json_schema", "name": "r", "schema": schema}, "/tools/0/strict": false,
    });
    let anthropic = json!({
        "/max_tokens": 5000, "/thinking/type": "adaptive", "/output_config/effort": "high",
        "/tool_choice": {"type": "auto", "disable_parallel_tool_use": true}, "/output_config/format/schema": closed,
    });
    let bedrock = json!({
        "/inferenceConfig/maxTokens": 5000, "/outputConfig/effort": "high",
        "/outputConfig/textFormat/structure/jsonSchema/schema": closed.to_string(),
    });
    let gemini = json!({"/generationConfig": {
        "maxOutputTokens": 5000, "responseMimeType": "application/json", "responseJsonSchema": schema,
        "thinkingConfig": {"thinkingLevel": "HIGH"},
    }});
    for (api, expected) in [
        (CHAT, chat),
        (RESPONSES, responses),
        (ANTHROPIC, anthropic),
        (ANTHROPIC.of("claude-haiku-4-5"), json!({"/thinking": {"type": "enabled", "budget_tokens": 2500}})),
        (BEDROCK, bedrock),
        (GEMINI, gemini),
        (GEMINI.of("gemini-2.5-flash"), json!({"/generationConfig/thinkingConfig/thinkingBudget": 24_576})),
        (OLLAMA, json!({"/options/num_predict": 5000, "/think": "high", "/format": schema})),
    ] {
        let server = Server::with(api.config(json!({"mock": {"max_output_tokens": 5000}}))).await;
        let (completion, body) = send(&server, settings.clone()).await;
        assert_fields(&body, &expected);
        assert_eq!((notice_codes(&completion), server.model.requests().len()), (vec![], 1), "{}", api.model);
        assert_has(send(&server, json!({"max_tokens": 1234})).await.1.to_string(), ":1234");
        for no_limit in [-1, 0] {
            assert_has(send(&server, json!({"max_tokens": no_limit})).await.1.to_string(), ":5000");
        }
    }
}

#[tokio::test]
async fn forced_call_is_translated_or_the_caller_is_told() {
    let named = json!({"type": "function", "function": {"name": "g"}});
    let settings = json!({"tools": [function("f"), function("g")], "tool_choice": named});
    for (api, expected, notices) in [
        (CHAT, json!({"/tool_choice": named}), 0),
        (RESPONSES, json!({"/tool_choice": {"type": "function", "name": "g"}}), 0),
        (ANTHROPIC.of("claude-haiku-4-5"), json!({"/tool_choice": {"type": "tool", "name": "g"}}), 0),
        (ANTHROPIC, json!({"/tool_choice": null, "/tools/0/name": "g", "/tools/1": null}), 1),
        (
            BEDROCK.of("amazon.nova-pro-v1:0"),
            json!({"/toolConfig/toolChoice/tool/name": "g", "/inferenceConfig": {}}),
            0,
        ),
        (GEMINI, json!({"/toolConfig/functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["g"]}}), 0),
    ] {
        let server = api.server().await;
        let (completion, body) = send(&server, settings.clone()).await;
        assert_fields(&body, &expected);
        assert_eq!(notice_codes(&completion), vec!["setting_ignored"; notices], "{}", api.model);
        assert_eq!(server.model.refusals(), [""; 0]);
    }
    let refused = OLLAMA.server().await.me().complete(json!("Hi"), settings).await;
    assert_eq!(refused.json(400)["error"]["param"], "tool_choice");
}

#[tokio::test]
async fn allowed_tools_are_all_that_is_offered_and_strict_ones_stay_strict() {
    let server = BEDROCK.server().await;
    let strict = merged(function("g"), json!({"function": {"strict": true}}));
    let choice = json!({"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [function("g")]}});
    let (_, body) = send(&server, json!({"tools": [function("f"), strict], "tool_choice": choice})).await;
    let expected = json!({"/0/toolSpec/name": "g", "/0/toolSpec/strict": true, "/1": null});
    assert_fields(&body["toolConfig"]["tools"], &expected);
}

#[tokio::test]
async fn one_call_at_a_time_holds_where_the_api_has_no_such_setting() {
    let server = GEMINI.server().await;
    let mut caller = Caller::new(&server, json!("Weather?"), "weather");
    caller.request["parallel_tool_calls"] = false.into();
    server
        .model
        .script([Step::Calls(vec![("weather", json!({"city": "Oslo"})), ("weather", json!({"city": "Rome"}))])]);
    assert_eq!(caller.ask("Sleet.").await["tool_calls"].as_array().unwrap().len(), 1);
    caller.ask("").await;
    assert_has(server.model.last().to_string(), "only one call at a time");
}

#[tokio::test]
async fn sampling_that_claude_refuses_is_left_out_with_a_notice() {
    // The last name tells nothing, so it takes two refusals to learn the same.
    for (model, expected, notices, requests) in [
        ("claude-sonnet-5-6", json!({"/temperature": null, "/top_p": null}), 2, 1),
        ("claude-haiku-4-5", json!({"/temperature": 0.2, "/top_p": null}), 1, 1),
        ("our-deployment", json!({"/temperature": null, "/top_p": null}), 2, 3),
    ] {
        let server = ANTHROPIC.of(model).server().await;
        let (completion, body) = send(&server, json!({"temperature": 0.2, "top_p": 0.9})).await;
        assert_fields(&body, &expected);
        assert_eq!(notice_codes(&completion), vec!["setting_ignored"; notices]);
        assert_eq!(server.model.requests().len(), requests);
    }
}

#[tokio::test]
async fn setting_that_only_chat_completions_has_goes_by_that_api() {
    let server = RESPONSES.server().await;
    let path = || server.model.requests().pop().unwrap()["path"].take();
    for (name, value) in [("seed", json!(7)), ("stop", json!("END")), ("logit_bias", json!({"1": 5}))] {
        let (_, body) = send(&server, json!({name: value, "max_tokens": 50})).await;
        assert_eq!((path(), &body[name]), (json!("/v1/chat/completions"), &value));
        assert_eq!(body["max_completion_tokens"], 50);
    }
    let idle = json!({"frequency_penalty": 0, "store": false, "stop": [], "user": "u", "verbosity": "low"});
    assert_fields(&send(&server, idle).await.1, &json!({"/user": "u", "/text/verbosity": "low"}));
    assert_eq!(path(), "/v1/responses");

    // There this model would refuse tools, so attachd's own give way.
    server.me().complete(json!([inline_file("a.txt", "A")]), json!({"stop": "END"})).await.json(200);
    assert_fields(&server.model.last(), &json!({"/stop": "END", "/tools": null}));
    let (completion, _) = send(&server, json!({"seed": 7, "tools": [function("f")]})).await;
    assert_eq!((path(), notice_codes(&completion)), (json!("/v1/responses"), vec!["setting_ignored"]));
    assert_eq!(server.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn limit_goes_by_its_other_name_when_a_deployment_hides_a_reasoning_model() {
    let server = Server::with(CHAT.of("our-gpt-5").config(json!({"mock": {"max_output_tokens": 100}}))).await;
    assert_fields(&send(&server, json!({})).await.1, &json!({"/max_completion_tokens": 100, "/max_tokens": null}));
}

#[tokio::test]
async fn field_that_could_reach_another_model_or_lift_the_cap_is_refused() {
    let server = Server::start().await;
    for name in ["models", "route", "fallbacks", "extra_body", "plugins", "n_predict", "max_new_tokens", "lora"] {
        let error = server.me().complete(json!("Hi"), json!({name: ["other"]})).await.json(400)["error"].take();
        assert_eq!([&error["param"], &error["code"]], [name, "unsupported_parameter"]);
    }
    server.me().complete(json!("Hi"), json!({"max_tokens": "99999"})).await.refused(400, "whole number");
    assert!(server.model.requests().is_empty());
    assert_eq!(send(&server, json!({"top_k": 40})).await.1["top_k"], 40);
}
