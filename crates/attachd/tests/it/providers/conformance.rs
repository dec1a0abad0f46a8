//! The suite that every provider runs.

use std::time::Instant;

use super::*;
use crate::harness::fixtures::*;

macro_rules! suite {
    ($($module:ident: $api:expr),*) => {$(
        mod $module {
            suite!(@tests $api;
                text_and_an_image_are_sent_and_the_reply_is_counted,
                viewed_page_follows_the_calls_answers,
                tool_loop_keeps_its_thinking_and_is_only_appended_to,
                callers_tool_keeps_the_thinking_and_our_tools_work_across_requests,
                caller_who_drops_or_edits_the_state_still_gets_a_reply,
                history_that_another_provider_wrote_is_taken,
                each_refusal_has_its_own_error_and_only_what_can_pass_is_retried,
                each_ending_reaches_the_user_with_its_cause,
                cancel_hangs_up_on_the_provider,
                doctor_and_a_turn_tell_of_a_retired_model);
        }
    )*};
    (@tests $api:expr; $($test:ident),*) => {$(
        #[tokio::test]
        async fn $test() {
            use crate::providers::*;
            super::$test($api).await;
        }
    )*};
}
suite!(chat: CHAT, responses: RESPONSES, anthropic: ANTHROPIC, gemini: GEMINI, bedrock: BEDROCK, ollama: OLLAMA);

/// How many times a request has the model's thinking, in the clear or sealed.
fn thoughts(api: Api, body: &Value) -> usize {
    let sign = match api.name {
        "responses" => "\"encrypted_content\"".to_owned(),
        "gemini" => base64(THOUGHT),
        _ => THOUGHT.to_owned(),
    };
    body.to_string().matches(&sign).count()
}

async fn viewed_page_follows_the_calls_answers(api: Api) {
    let server = api.server().await;
    let view = |page: usize| ("view_page", json!({"name": "a.pdf", "page": page}));
    server.model.script([Step::Calls(vec![view(2), view(1)]), Step::Calls(vec![view(2)]), Step::Say("Seen.")]);
    let reply = server.me().chat().await.ask(&[&server.me().attach("a.pdf", pdf(&["one", "two"])).await]).await;
    assert_eq!((reply.text().as_str(), server.model.refusals()), ("Seen.", vec![]));
    let requests = server.model.requests();
    // How a PNG begins, in base64.
    let images: Vec<usize> = requests.iter().map(|it| it.to_string().matches("iVBORw0KGgo").count()).collect();
    assert_eq!(images, [0, 2, 3]);
    assert_eq!(thoughts(api, &server.model.last()), 2);
    assert_only_appended(&requests);
}

async fn text_and_an_image_are_sent_and_the_reply_is_counted(api: Api) {
    let server = api.server().await;
    let chat = server.me().chat().await;
    let reply = chat.ask(&[&text("What is this?"), &server.me().attach("dot.png", png(2, 2)).await]).await;
    assert_eq!((reply.text().as_str(), reply.notices().as_str()), ("Hello there.", ""));
    let mut usage = chat.messages().await[1]["value"]["usage"].clone();
    let cached = usage.as_object_mut().unwrap().remove("cachedInputTokens");
    assert!(cached.is_none_or(|tokens| tokens == 4), "some of the stand-ins report 4 of the 11 as cached");
    assert_eq!(usage, json!({"inputTokens": 11, "outputTokens": 2}));
    let mut request = server.model.requests().remove(0);
    request["headers"].as_object_mut().unwrap().retain(|_, value| str_of(value).contains("sk-mock"));
    insta::assert_json_snapshot!(api.name, request);
}

async fn tool_loop_keeps_its_thinking_and_is_only_appended_to(api: Api) {
    let server = Server::with(api.config(json!({"mock": {"context_tokens": 16_000}}))).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let long = format!("{}The vault opens with marigold.\n", "The minutes were read.\n".repeat(9000));
    server.model.script([
        Step::Call("search_files", json!({"query": "vault"})),
        Step::Calls(vec![("read_file", json!({"name": "long.txt"})), ("read_file", json!({}))]),
        Step::Say("Marigold."),
    ]);
    let reply = chat.ask(&[&me.attach("long.txt", long).await, &text("Which flower?")]).await;
    assert_eq!((reply.text().as_str(), reply.parts().len()), ("Marigold.", 7));
    assert_only_appended(&server.model.requests());
    assert_eq!(thoughts(api, &server.model.last()), 2);
    assert_has(server.model.last().to_string(), "opens with marigold");
    assert_eq!(server.model.refusals(), [""; 0]);

    // The stored reply has no thinking, and the chat goes on without it.
    assert_lacks(chat.messages().await.to_string(), THOUGHT);
    assert_eq!(chat.ask(&[&text("And then?")]).await.text(), "Hello there.");
}

async fn callers_tool_keeps_the_thinking_and_our_tools_work_across_requests(api: Api) {
    let server = api.server().await;
    let mut caller = Caller::new(&server, json!([inline_file("trip.txt", "Go to Oslo.")]), "web_search");
    server.model.script([
        Step::Call("search_files", json!({"query": "Oslo"})),
        Step::Calls(vec![("read_file", json!({"name": "trip.txt"})), ("web_search", json!({"city": "Oslo"}))]),
        Step::Call("web_search", json!({})),
        Step::Say("Take a coat."),
    ]);
    for arguments in [r#"{"city":"Oslo"}"#, "{}"] {
        let message = caller.ask("Sleet.").await;
        assert_eq!(message["content"], Value::Null);
        assert_eq!(message["tool_calls"].as_array().unwrap().len(), 1);
        assert_eq!(message["tool_calls"][0]["function"], json!({"name": "web_search", "arguments": arguments}));
    }
    assert_eq!(caller.ask("").await["content"], "Take a coat.");
    assert_only_appended(&server.model.requests());
    assert_eq!(thoughts(api, &server.model.last()), 3);
    assert_eq!(server.model.last().to_string().matches("Sleet.").count(), 2);
    // The function has its schema, so it has not become the provider's own tool of that name.
    assert_has(server.model.last().to_string(), r#""properties":{"city":{"type":"string"}}"#);

    caller.messages().push(json!({"role": "user", "content": "Thanks."}));
    assert_eq!(caller.ask("").await["content"], "Hello there.");
    assert_eq!(server.model.refusals(), [""; 0]);
}

async fn caller_who_drops_or_edits_the_state_still_gets_a_reply(api: Api) {
    let server = api.server().await;
    let changes: [fn(&mut Vec<Value>); 4] = [
        |messages| messages[1]["tool_calls"][0]["extra_content"] = Value::Null,
        |messages| messages[1]["tool_calls"][0]["extra_content"]["attachd"]["state"] = "e30.00".into(),
        |messages| messages[1]["tool_calls"][0]["function"]["arguments"] = r#"{"city": "Bergen"}"#.into(),
        |messages| messages[0]["content"] = "What about Bergen?".into(),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut caller = Caller::new(&server, json!("Weather?"), "weather");
        server.model.script([Step::Call("weather", json!({"city": "Oslo"}))]);
        caller.ask("Sleet.").await;
        change(caller.messages());
        assert_eq!(caller.ask("").await["content"], "Hello there.");
        assert_has(server.model.last().to_string(), if index < 2 { "Oslo" } else { "Bergen" });
        assert_has(server.model.last().to_string(), "Sleet.");
    }
}

async fn history_that_another_provider_wrote_is_taken(api: Api) {
    let server = Server::with(if api == CHAT { api.of("llama") } else { api }.config(json!({}))).await;
    let call = |id: &str| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": "[1"}});
    let long_id = "x".repeat(70);
    let messages = json!([
        {"role": "system", "content": " "},
        {"role": "assistant", "content": "Welcome."},
        {"role": "user", "content": ""},
        {"role": "assistant", "content": " \n", "tool_calls": [call("functions.f:0"), call(&long_id), call("same")]},
        {"role": "tool", "tool_call_id": "functions.f:0", "content": ""},
        {"role": "tool", "tool_call_id": "same", "content": "first"},
        {"role": "assistant", "tool_calls": [call("same")]},
        {"role": "tool", "tool_call_id": "same", "content": "second"},
        {"role": "assistant", "content": "Done. "},
        {"role": "system", "content": "Now say it in French."},
    ]);
    let tool = json!({"type": "function", "function": {"name": "f", "description": "", "parameters": {}}});
    for settings in [json!({"tools": [tool]}), json!({"tools": [tool], "tool_choice": "none"}), json!({})] {
        server.me().complete(json!(""), merged(settings, json!({"messages": messages}))).await.json(200);
        let sent = conversation(&server.model.requests().pop().unwrap());
        assert_eq!(sent.last().unwrap()["role"], "user");
        ["first", "second", "in French"].iter().for_each(|words| assert_has(json!(sent).to_string(), words));
    }
    assert_eq!(server.model.refusals(), [""; 0]);
}

async fn each_refusal_has_its_own_error_and_only_what_can_pass_is_retried(api: Api) {
    let server = api.server().await;
    let me = server.me();
    for (step, requests, status, code, words) in [
        (Step::Trouble(Trouble::BadKey), 1, 502, "provider_key_refused", "refused the server's API key (HTTP 40"),
        (Step::Trouble(Trouble::Denied), 1, 502, "provider_access_denied", "denied the server access (HTTP 403)"),
        (Step::Trouble(Trouble::NoCredit), 1, 429, "insufficient_quota", "no credit or quota left"),
        (Step::Trouble(Trouble::RateLimit(0)), 4, 429, "rate_limit_exceeded", "over its rate limit (HTTP 429)"),
        (Step::Trouble(Trouble::RateLimit(90)), 1, 429, "rate_limit_exceeded", "Try again in 90 seconds."),
        // At the whole budget, a half and a quarter.
        (Step::Trouble(Trouble::TooLong), 3, 400, "context_length_exceeded", "too long for the model's context"),
        (Step::Fail(400, "no good"), 1, 400, "invalid_request", "refused the request (HTTP 400). It said: no good"),
        (Step::Fail(500, "on fire"), 4, 502, "provider_failed", "failed (HTTP 500). It said: on fire"),
    ] {
        let before = server.model.requests().len();
        server.model.script(vec![step; requests]);
        let error = me.complete(json!("Hi"), json!({})).await.json(status)["error"].take();
        assert_eq!((str_of(&error["code"]), server.model.requests().len() - before), (code, requests));
        assert_has(str_of(&error["message"]), words);
        assert_lacks(error.to_string(), "sk-mock");
    }
    assert_lacks(server.log(), "sk-mock");

    let began = Instant::now();
    server.model.script([Step::Trouble(Trouble::RateLimit(2)), Step::End("", End::Overloaded)]);
    assert_eq!(me.chat().await.ask(&[&text("Retried")]).await.text(), "Hello there.");
    assert!(began.elapsed().as_secs() >= 2, "the provider's delay was not kept");
}

async fn each_ending_reaches_the_user_with_its_cause(api: Api) {
    let server = Server::with(api.config(json!({"turns": {"retries": 0}}))).await;
    let chat = server.me().chat().await;
    let refusal = if matches!(api.name, "chat" | "responses") { "refusal" } else { "content_filter" };
    let malformed = if api == OLLAMA { "provider_failed" } else { "malformed_reply" };
    let mut endings = vec![
        (Step::Say(""), "error", "empty_reply"),
        (Step::Say(" \n"), "error", "empty_reply"),
        (Step::End("Half", End::Length), "complete", "reply_cut"),
        (Step::End("", End::Length), "error", "empty_reply"),
        (Step::End("", End::Malformed), "error", malformed),
        (Step::End("Half", End::Overloaded), "error", "It said: Overloaded"),
        (Step::BreakOff, "error", "broke off"),
    ];
    if api != OLLAMA {
        endings.extend([
            (Step::End("Half", End::Filtered), "complete", "reply_filtered"),
            (Step::End("", End::Filtered), "error", "content_filter"),
            (Step::End(if refusal == "refusal" { "I cannot." } else { "" }, End::Refused), "error", refusal),
        ]);
    }
    for (number, (step, status, told)) in endings.into_iter().enumerate() {
        server.model.script([step]);
        let reply = chat.ask_of("mock", &[&text("Hi")]).await;
        assert_eq!((reply.status(), server.model.requests().len()), (status, number + 1), "{told}");
        assert_has(json!(reply.0).to_string(), told);
    }
    // None of them has spoiled the chat.
    assert_eq!(chat.ask(&[&text("Hi")]).await.text(), "Hello there.");
}

async fn cancel_hangs_up_on_the_provider(api: Api) {
    let server = api.server().await;
    let chat = server.me().chat().await;
    server.model.script([Step::Hang]);
    let rkey = chat.begin("mock", &[&text("Hi")]).await;
    chat.stream_until(&rkey, "Hello").await;
    assert!(chat.cancel(&rkey).await);
    let reply = chat.follow(&rkey).await;
    assert_eq!((reply.status(), reply.text().as_str()), ("cancelled", "Hello"));
    server.model.hung_up().await;
}

async fn doctor_and_a_turn_tell_of_a_retired_model(api: Api) {
    let doctor = async |api: Api| {
        let output = Server::prepare(api.config(json!({}))).await.output(&["doctor"]).await;
        let report = String::from_utf8(output.stdout).unwrap();
        let line = report.lines().find(|line| line.contains("model mock:")).unwrap().to_owned();
        assert_eq!(output.status.success(), !line.starts_with("FAIL"), "{report}");
        line
    };
    assert_has(doctor(api).await, "ok    model mock");
    assert_has(doctor(api.of("retired")).await, "FAIL  model mock");
    // The other two name no day.
    if api != GEMINI && api != OLLAMA {
        assert_has(doctor(api.of("ending")).await, "will be retired on 2099-03-01: change models[].model.");
    }
    let server = api.of("retired").server().await;
    let reply = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_has(reply.error(), if api == OLLAMA { "ollama pull retired" } else { "may be retired: set models[].model" });
    assert_eq!(server.model.requests().len(), 1);
}
