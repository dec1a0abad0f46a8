//! Servers that speak Chat Completions each in their own way.

use super::*;

fn stream(deltas: &[Value], end: &str) -> Step {
    let events: String =
        deltas.iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}))).collect();
    Step::Raw { status: 200, headers: Vec::new(), body: (events + end).into_bytes() }
}

const DONE: &str = "data: [DONE]\n\n";

#[tokio::test]
async fn whole_reply_is_never_called_broken() {
    let server = Server::start().await;
    let finish = |reason: &str| format!("data: {}", json!({"choices": [{"delta": {}, "finish_reason": reason}]}));
    for end in [
        finish("stop") + "\n\n",
        finish("eos_token"),
        finish("stop") + "\r\n\r\ndata: {\"usage\": {\"prompt_",
        finish("tool_calls"),
        finish("stop") + "\n\ndata: {\"usage\": {\"prompt_tokens\": 3.0, \"completion_tokens\": -1}}\n\n",
        finish("stop") + "\nx-trace: 7\n\n",
        DONE.to_owned(),
        format!(": alive\n\ndata: {{\"choices\": null, \"error\": null}}\n\n{DONE}"),
    ] {
        server.model.script([stream(&[json!({"content": "Whole.", "tool_calls": null})], &end)]);
        assert_eq!(server.me().chat().await.ask(&[&text("Hi")]).await.text(), "Whole.");
    }
    let unstreamed = json!({"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]});
    server.model.script([stream(&[], &format!("{unstreamed:#}"))]);
    assert_eq!(server.me().chat().await.ask(&[&text("Hi")]).await.text(), "Whole.");
}

#[tokio::test]
async fn calls_are_told_apart_with_no_index_or_with_one_for_all() {
    let server = Server::start().await;
    let piece = |call: Value, name: Value, arguments: Value| {
        let function = json!({"function": {"name": name, "arguments": arguments}});
        json!({"tool_calls": [merged(call, function)]})
    };
    for (first, more, second) in [
        (json!({"id": "a"}), json!({}), json!({"id": "b"})),
        (json!({}), json!({}), json!({})),
        (json!({"index": 0}), json!({"index": 0}), json!({"index": 0})),
        (json!({"index": 0, "id": "a"}), json!({"index": 0, "id": ""}), json!({"index": 0, "id": "b"})),
    ] {
        let deltas = [
            piece(first, json!("f"), json!("{\"city\":")),
            piece(more, Value::Null, json!("\"Oslo\"}")),
            piece(second, json!("f"), json!({"city": "Rome"})),
        ];
        server.model.script([stream(&deltas, DONE)]);
        let calls = Caller::new(&server, json!("Hi"), "f").ask("").await["tool_calls"].take();
        let arguments: Vec<&Value> =
            calls.as_array().unwrap().iter().map(|call| &call["function"]["arguments"]).collect();
        assert_eq!(arguments, [r#"{"city":"Oslo"}"#, r#"{"city":"Rome"}"#]);
        assert_ne!(calls[0]["id"], calls[1]["id"]);
    }
}

#[tokio::test]
async fn state_goes_back_under_the_names_by_which_it_came_and_only_for_its_user() {
    let server = Server::start().await;
    let kind = json!({"type": "reasoning.text", "index": 0});
    let detail = |fields| json!({"reasoning_details": [merged(kind.clone(), fields)]});
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let call = json!({"id": "a", "function": {"name": "f", "arguments": ""}, "extra_content": extra});
    let deltas = [
        detail(json!({"text": "Let me "})),
        detail(json!({"text": "see.", "signature": "c2ln"})),
        json!({"reasoning": "Let me see.", "tool_calls": [call]}),
    ];
    let done = || stream(&[json!({"content": "Done."})], DONE);
    server.model.script([stream(&deltas, DONE), done(), done()]);
    let mut caller = Caller::new(&server, json!("Hi"), "f");
    caller.ask("7").await;
    let mut stranger = Caller { client: server.user("eve").await, request: caller.request.clone() };

    caller.ask("").await;
    let sent = server.model.last()["messages"][1].take();
    let whole = detail(json!({"text": "Let me see.", "signature": "c2ln"}));
    assert_eq!((&sent["reasoning_details"], &sent["reasoning"]), (&whole["reasoning_details"], &json!("Let me see.")));
    assert_eq!(sent["tool_calls"][0]["extra_content"], extra);

    stranger.ask("").await;
    assert_lacks(server.model.last().to_string(), "c2ln");
}

#[tokio::test]
async fn operator_may_allow_a_further_setting() {
    let server = Server::with(json!({"mock": {"extra_settings": ["priority"]}})).await;
    server.model.script([stream(&[json!({"content": "Done."})], DONE)]);
    server.me().complete(json!("Hi"), json!({"priority": 3})).await.json(200);
    assert_eq!(server.model.last()["priority"], 3);
}

#[tokio::test]
async fn long_thinking_takes_no_room_from_a_small_models_tool_loop() {
    let server = Server::with(json!({"mock": {"context_tokens": 8192}})).await;
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}});
    server.model.script([stream(&[json!({"reasoning_content": "Hmm. ".repeat(14_000), "tool_calls": [call]})], DONE)]);
    let mut caller = Caller::new(&server, json!("Hi"), "f");
    caller.ask("7").await;
    assert_eq!(caller.ask("").await["content"], "Hello there.");
    assert_eq!(str_of(&server.model.last()["messages"][1]["reasoning_content"]).len(), 70_000);
}

#[tokio::test]
async fn model_that_spoke_beside_its_call_may_end_without_a_word() {
    let server = Server::start().await;
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}});
    server.model.script([stream(&[json!({"content": "Saving it.", "tool_calls": [call]})], DONE), Step::Say("")]);
    let mut caller = Caller::new(&server, json!("Hi"), "f");
    caller.ask("saved").await;
    assert_eq!(
        notice_codes(&server.me().post("/v1/chat/completions", caller.request).await.json(200)),
        ["reply_empty"]
    );
}
