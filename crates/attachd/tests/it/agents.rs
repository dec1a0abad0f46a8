//! Requests in the shapes that Codex and Claude Code send, written from Codex's source and both makers' SDK types.
//! The programs themselves are not run.

use crate::{harness::*, responses::events};

const MESSAGES: &str = "/anthropic/v1/messages?beta=true";

async fn server() -> Server {
    Server::with(json!({"mock": {"tools": true}, "sandbox": {"enabled": false}})).await
}

fn ignored(answer: &Value) -> String {
    answer["attachd"]["notices"].as_array().unwrap().iter().map(|notice| str_of(&notice["message"])).collect()
}

fn of_codex() -> Value {
    let object = json!({"type": "object", "properties": {"cmd": {"type": "string"}}, "additionalProperties": false});
    let function = |name: &str| json!({"type": "function", "name": name, "strict": false, "parameters": object});
    let message = |role: &str, text: &str| {
        let content = json!([{"type": "input_text", "text": text}]);
        json!({"type": "message", "role": role, "content": content})
    };
    json!({
        "model": "mock", "instructions": "You write code.", "stream": true, "store": false,
        "input": [message("developer", "Ask before you write."), message("user", "Mend the test.")],
        "tools": [
            function("exec_command"),
            {
                "type": "custom", "name": "apply_patch", "description": "Edits files.",
                "format": {"type": "grammar", "syntax": "lark", "definition": "start: patch"},
            },
            {"type": "namespace", "name": "mcp__docs__", "description": "The docs.", "tools": [function("find")]},
            {"type": "tool_search", "execution": "client", "description": "Finds tools.", "parameters": object},
            {"type": "web_search", "external_web_access": false},
        ],
        "tool_choice": "auto", "parallel_tool_calls": true, "text": {"verbosity": "low"},
        "reasoning": {"effort": "medium", "summary": "detailed", "context": "auto"},
        "include": ["reasoning.encrypted_content"], "prompt_cache_key": "thread-1",
        "client_metadata": {"x-codex-installation-id": "1"},
    })
}

#[tokio::test]
async fn codex_gets_each_kind_of_call_in_its_own_shape_and_can_answer_it() {
    let (server, mut request) = (server().await, of_codex());
    server.model.script([Step::Calls(vec![
        ("apply_patch", json!({"input": "*** Begin Patch"})),
        ("mcp__docs__find", json!({"cmd": "x"})),
        ("tool_search", json!({"cmd": "mail"})),
    ])]);
    let all = events(&server.me().post("/v1/responses", request.clone()).await);
    let done = all.iter().filter(|event| event["type"] == "response.output_item.done");
    let calls: Vec<Value> = done.map(|event| event["item"].clone()).collect();
    let [patch, find, search] = &calls[..] else { panic!("{calls:?}") };
    assert_eq!([&patch["type"], &patch["input"]], ["custom_tool_call", "*** Begin Patch"]);
    assert_eq!([&find["type"], &find["namespace"], &find["name"]], ["function_call", "mcp__docs__", "find"]);
    assert_eq!([&search["type"], &search["arguments"]["cmd"]], ["tool_search_call", "mail"]);
    let notices = ignored(&all.last().unwrap()["response"]);
    ["web_search", "reasoning.summary"].into_iter().for_each(|name| assert_has(&notices, name));
    assert_has(server.model.last()["tools"].to_string(), "start: patch");

    let found = json!([{"type": "function", "name": "send_mail", "defer_loading": true, "parameters": null}]);
    let answers = [
        json!({"type": "custom_tool_call_output", "call_id": patch["call_id"], "output": "Patched."}),
        json!({"type": "function_call_output", "call_id": find["call_id"], "output": "Found."}),
        json!({"type": "tool_search_output", "call_id": search["call_id"], "execution": "client", "tools": found}),
    ];
    request["input"].as_array_mut().unwrap().extend(calls.iter().cloned().chain(answers));
    assert_eq!(events(&server.me().post("/v1/responses", request).await).last().unwrap()["type"], "response.completed");
    let sent = server.model.last();
    assert_eq!(sent["messages"][2]["tool_calls"][1]["function"]["name"], "mcp__docs__find");
    assert_eq!(sent["tools"][4]["function"]["name"], "send_mail");
    assert_has(server.model.prompt(), "Patched.\nFound.");
    assert_eq!(server.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn truncation_that_is_disabled_refuses_a_history_that_would_be_cut() {
    let server = Server::with(json!({"mock": {"context_tokens": 1000}})).await;
    let input = Vec::from_iter((0..40).map(|_| json!({"role": "user", "content": "word ".repeat(50)})));
    let ask =
        async |truncation| server.me().post("/v1/responses", json!({"input": input, "truncation": truncation})).await;
    assert_eq!(ask("disabled").await.json(400)["error"]["code"], "context_length_exceeded");
    assert!(server.model.requests().is_empty());
    assert_eq!(ask("auto").await.json(200)["attachd"]["notices"][0]["code"], "history_cut");
}

fn of_claude_code() -> Value {
    let cached =
        |text: &str| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral", "ttl": "1h"}});
    let found =
        json!({"type": "search_result", "source": "wiki", "title": "Tides", "content": [cached("High at six.")]});
    json!({
        "model": "mock", "max_tokens": 32_000, "system": [cached("You write code.")], "metadata": {"user_id": "1"},
        "messages": [
            {"role": "user", "content": [found, cached("Mend the test.")]},
            {"role": "system", "content": "The date has changed."},
        ],
        "tools": [{
            "name": "Bash", "description": "Runs a command.", "defer_loading": false,
            "input_schema": {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"},
        }],
        "thinking": {"type": "adaptive", "display": "omitted"}, "output_config": {"effort": "high"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "service_tier": "standard_only",
    })
}

#[tokio::test]
async fn claude_code_is_answered_and_told_what_was_ignored() {
    let server = server().await;
    server.model.script([Step::Call("Bash", json!({"command": "ls"}))]);
    let answer = server.me().post(MESSAGES, of_claude_code()).await.json(200);
    assert_eq!(answer["content"][0]["input"], json!({"command": "ls"}));
    assert_has(ignored(&answer), "context_management");
    assert_has(server.model.prompt(), "You write code.\n\nThe date has changed.");
    assert_has(server.model.prompt(), "Tides (wiki)]\nHigh at six.");
    let counted = server.me().post("/anthropic/v1/messages/count_tokens?beta=true", of_claude_code()).await;
    assert!(counted.json(200)["input_tokens"].as_u64() > Some(20));
}

#[tokio::test]
async fn no_output_is_written_when_none_is_asked_for() {
    let server = server().await;
    let answer = server.me().post(MESSAGES, merged(of_claude_code(), json!({"max_tokens": 0}))).await.json(200);
    assert_eq!((&answer["content"], &answer["stop_reason"]), (&json!([]), &json!("max_tokens")));
    assert!(server.model.requests().is_empty());
}

#[tokio::test]
async fn broken_arguments_run_no_tool() {
    let server = server().await;
    server.model.script(vec![Step::Call("Bash", json!("rm {")); 2]);
    server.me().post(MESSAGES, of_claude_code()).await.refused(502, "no JSON object");
    let all = events(&server.me().post(MESSAGES, merged(of_claude_code(), json!({"stream": true}))).await);
    assert_eq!(all.last().unwrap()["type"], "error");
    assert_lacks(json!(all).to_string(), "tool_use");

    let chat = server.me().chat().await;
    chat.keep(&[&server.me().attach("a.txt", "Fee: 40").await]).await;
    assert_has(crate::tools::call(&server, &chat, "read_file", json!("a.txt")).await, "was not run");
    assert_has(server.model.last().to_string(), "invalid_json");
}
