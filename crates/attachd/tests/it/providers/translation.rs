//! What a caller of one API means reaches a provider of another.

use super::*;

async fn ask(server: &Server, settings: Value) -> Value {
    let plain = json!({"model": "mock", "max_tokens": 2000, "messages": [{"role": "user", "content": "Hi"}]});
    server.me().post("/anthropic/v1/messages", merged(plain, settings)).await.json(200)
}

#[tokio::test]
async fn thinking_is_turned_off_or_the_caller_is_told() {
    for (api, place, value, notices) in [
        (ANTHROPIC, "/thinking/type", json!("between_tools"), 0),
        (ANTHROPIC.of("claude-haiku-5-5"), "/thinking/type", json!("disabled"), 0),
        (ANTHROPIC.of("claude-opus-5-5"), "/output_config/effort", json!("low"), 1),
        (RESPONSES, "/reasoning/effort", json!("none"), 0),
        (GEMINI.of("gemini-2.5-flash"), "/generationConfig/thinkingConfig/thinkingBudget", json!(0), 0),
        (GEMINI, "/generationConfig/thinkingConfig/thinkingLevel", json!("MINIMAL"), 1),
        (OLLAMA, "/think", json!(false), 0),
    ] {
        let server = api.server().await;
        let answer = ask(&server, json!({"thinking": {"type": "disabled"}})).await;
        assert_eq!(server.model.last().pointer(place), Some(&value), "{}", api.model);
        assert_eq!((notice_codes(&answer).len(), server.model.requests().len()), (notices, 1), "{}", api.model);
    }
    let server = CHAT.server().await;
    server.model.script([Step::Fail(400, "Unsupported parameter: 'reasoning_effort'.")]);
    assert_eq!(notice_codes(&ask(&server, json!({"thinking": {"type": "between_tools"}})).await), ["setting_ignored"]);
}

#[tokio::test]
async fn haiku_takes_a_forced_call() {
    let server = ANTHROPIC.of("claude-haiku-5-5").server().await;
    let answer = ask(&server, json!({"tools": [{"name": "f"}], "tool_choice": {"type": "any"}})).await;
    assert_eq!((&server.model.last()["tool_choice"]["type"], notice_codes(&answer)), (&json!("any"), vec![]));
}

#[tokio::test]
async fn the_stop_sequence_that_was_reached_is_named() {
    let server = ANTHROPIC.server().await;
    server.model.script([Step::End("One, two", End::Sequence)]);
    let answer = ask(&server, json!({"stop_sequences": ["three"]})).await;
    assert_eq!([&answer["stop_reason"], &answer["stop_sequence"]], ["stop_sequence", "three"]);
}

#[tokio::test]
async fn a_failed_call_is_known_as_one_on_every_wire() {
    let messages = json!([
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "7", "is_error": true}]},
    ]);
    for (api, wanted) in [
        (ANTHROPIC, r#""content":"7","is_error":true"#),
        (BEDROCK, r#"[{"text":"7"}],"status":"error""#),
        (BEDROCK.of("mistral.pixtral-large-2502-v1:0"), "Error: 7"),
        (GEMINI, r#"{"error":"7"}"#),
        (CHAT.of("qwen3"), "Error: 7"),
        (RESPONSES, "Error: 7"),
        (OLLAMA, "Error: 7"),
    ] {
        let server = api.server().await;
        ask(&server, json!({"messages": messages, "tools": [{"name": "f"}]})).await;
        assert_has(server.model.last().to_string(), wanted);
    }
}

#[tokio::test]
async fn a_messages_phase_goes_on() {
    let server = RESPONSES.server().await;
    let said = |phase: &str| json!({"role": "assistant", "phase": phase, "content": "Yes."});
    let asked = json!({"role": "user", "content": "Hi"});
    let input = json!([asked, said("commentary"), said("final_answer"), asked]);
    server.me().post("/v1/responses", json!({"input": input})).await.json(200);
    let sent = server.model.last()["input"].take();
    assert_eq!([&sent[1]["phase"], &sent[2]["phase"]], ["commentary", "final_answer"]);
}
