//! A provider's failure at each door, and providers that are silent or send too much.

use super::*;

fn raw(status: u16, body: impl Into<Vec<u8>>) -> Step {
    Step::Raw { status, headers: Vec::new(), body: body.into() }
}

#[tokio::test]
async fn four_failures_are_four_errors_at_every_door() {
    let server = Server::start().await;
    let me = server.me();
    for (trouble, tries, code, at_gateway, is_retryable) in [
        (Trouble::NoCredit, 1, "insufficient_quota", "billing", false),
        (Trouble::BadKey, 1, "provider_key_refused", "auth", false),
        (Trouble::RateLimit(90), 1, "rate_limit_exceeded", "rate_limit", true),
        (Trouble::TooLong, 3, "context_length_exceeded", "context_overflow", false),
    ] {
        server.model.script(vec![Step::Trouble(trouble); 4 * tries]);
        let chat = me.chat().await;
        assert_eq!(chat.ask_of("mock", &[&text("Hi")]).await.0.pop().unwrap()["errorCode"], code);
        assert_eq!(chat.messages().await[1]["value"]["errorCode"], code);

        let answer = me.complete(json!("Hi"), json!({"stream": true})).await;
        assert_eq!(answer.json(answer.status)["error"]["code"], code);
        assert_eq!(answer.header("retry-after"), if is_retryable { "90" } else { "" });
        assert_eq!(answer.header("x-should-retry") == "false", !is_retryable && answer.status != 400);

        let error = me.socket().await.turn(json!([])).await["outcome"]["error"].take();
        assert_eq!((str_of(&error["code"]), &error["retryable"]), (at_gateway, &json!(is_retryable)));
        assert_eq!(error["retry_after_seconds"], json!(is_retryable.then_some(90)));

        let job = me.poll_until(&me.start_job(&me.session().await, json!([])).await, "FAILED").await;
        assert_eq!(job["errorDetails"], code);
    }
}

#[tokio::test]
async fn openais_callers_get_a_refusal_and_a_filter_in_openais_fields() {
    let server = RESPONSES.server().await;
    server.model.script([Step::End("I cannot.", End::Refused), Step::End("I cannot.", End::Refused)]);
    let completion = server.me().complete(json!("Hi"), json!({})).await.json(200);
    assert_eq!(
        completion["choices"][0]["message"],
        json!({"role": "assistant", "content": null, "refusal": "I cannot."})
    );
    assert_has(server.me().complete(json!("Hi"), json!({"stream": true})).await.text(), r#"{"refusal":"I cannot."}"#);

    server.model.script([Step::End("", End::Filtered), Step::Say("")]);
    let completion = server.me().complete(json!("Hi"), json!({})).await.json(200);
    assert_eq!(completion["choices"][0]["finish_reason"], "content_filter");
    server.me().complete(json!("Hi"), json!({})).await.refused(502, "empty_reply");
}

#[tokio::test]
async fn providers_own_param_and_code_are_passed_on() {
    let server = RESPONSES.server().await;
    let error = json!({"error": {"message": "No.", "param": "reasoning.effort", "code": "unsupported_value"}});
    server.model.script([raw(400, error.to_string())]);
    let error = server.me().complete(json!("Hi"), json!({})).await.json(400)["error"].take();
    assert_eq!([&error["param"], &error["code"]], ["reasoning_effort", "unsupported_value"]);
}

#[tokio::test]
async fn words_about_something_else_are_not_taken_for_a_long_prompt() {
    let server = Server::with(json!({"turns": {"retries": 0}})).await;
    for (step, code) in [
        (Step::Fail(504, "The upstream took too long to respond"), "provider_failed"),
        (Step::Fail(503, "Authentication failed between our own services"), "provider_failed"),
        (Step::Fail(400, "max_tokens exceeds the limit of 4096"), "invalid_request"),
        (Step::Fail(400, "The function name is too long"), "invalid_request"),
    ] {
        server.model.script([step]);
        let answer = server.me().complete(json!("Hi"), json!({})).await;
        assert_eq!(answer.json(answer.status)["error"]["code"], code);
    }
}

#[tokio::test]
async fn retry_after_may_be_a_date() {
    let server = Server::start().await;
    let headers = vec![("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT".to_owned())];
    server.model.script([Step::Raw { status: 429, headers, body: Vec::new() }]);
    let answer = server.me().complete(json!("Hi"), json!({})).await;
    assert_eq!((answer.status, server.model.requests().len()), (429, 1));
    assert!(answer.header("retry-after").parse::<u64>().unwrap() > 86_400);
}

#[tokio::test]
async fn silent_provider_is_reported_as_waiting_and_ends_at_its_limit() {
    let server = Server::with(json!({"turns": {"silence_seconds": 13}})).await;
    let me = server.me();
    server.model.script([Step::Silence, Step::Silence, Step::Silence]);
    let at_chat = async {
        let chat = me.chat().await;
        let reply = chat.ask_of("mock", &[&text("Hi")]).await;
        assert_eq!(reply.0[0]["code"], "provider_waiting");
        assert_has(reply.error(), "it sent nothing for the limit of 13 seconds");
        assert_eq!(chat.messages().await[1]["value"]["notices"], Value::Null);
    };
    let at_gateway = async {
        let mut socket = me.socket().await;
        socket.send(json!({"type": "message", "content": "Hi"})).await;
        assert_has(str_of(&socket.until("type", "status").await["message"]), "Waiting for the model mock");
        assert_eq!(socket.until("status", "final").await["outcome"]["error"]["code"], "transient");
    };
    let at_synapse = async {
        let job = me.start_job(&me.session().await, json!([])).await;
        let status = me.poll_until(&job, "Waiting for the model mock").await;
        assert!(status["progressCurrent"].as_u64().unwrap() < status["progressTotal"].as_u64().unwrap());
    };
    tokio::join!(at_chat, at_gateway, at_synapse);
    assert_eq!(server.model.requests().len(), 3);
}

#[tokio::test]
async fn provider_that_falls_silent_in_mid_reply_keeps_what_it_wrote() {
    let server = Server::with(json!({"turns": {"silence_seconds": 1}})).await;
    server.model.script([Step::Hang]);
    let reply = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_eq!((reply.text().as_str(), &reply.0.last().unwrap()["errorCode"]), ("Hello", &json!("timeout")));
}

#[tokio::test]
async fn what_is_past_a_size_limit_ends_the_turn_in_bounded_memory() {
    let server = Server::with(json!({"turns": {"retries": 0}})).await;
    server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.completed();
    let before = server.peak_kilobytes();
    let function = json!({"name": "f", "arguments": "x".repeat(10_000)});
    let arguments = json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]});
    let calls = |count: u32| {
        let each: Vec<String> = (0..count).map(|index| format!(r#"{{"index":{index}}}"#)).collect();
        format!(r#"{{"choices": [{{"delta": {{"tool_calls": [{}]}}}}]}}"#, each.join(","))
    };
    let thinking = json!({"choices": [{"delta": {"reasoning_content": "x".repeat(10_000)}}]});
    for (step, words) in [
        (raw(200, format!("data: {}", "x".repeat(50_000_000))), "one event of over 16 MiB"),
        (raw(200, format!("data: {arguments}\n\n").repeat(2000)), "over 4 MiB of tool arguments"),
        (raw(200, format!("data: {thinking}\n\n").repeat(2000)), "over 16 MiB of thinking"),
        (raw(200, format!("data: {}", calls(40_000))), "over 2,000 texts and tool calls"),
        (raw(200, format!("data: {}", calls(900_000))), "one event of over 100,000 values"),
        (raw(500, vec![b'x'; 200_000_000]), "failed (HTTP 500)."),
    ] {
        server.model.script([step]);
        assert_has(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), words);
    }
    assert!(server.peak_kilobytes() - before < 130_000, "{} kB more", server.peak_kilobytes() - before);
}

#[tokio::test]
async fn reply_that_breaks_off_is_an_error_and_is_not_sent_again() {
    let server = Server::start().await;
    server.model.script([Step::BreakOff]);
    let reply = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_has(reply.error(), "broke off");
    assert_eq!((reply.text().as_str(), server.model.requests().len()), ("Hello", 1));
}

#[tokio::test]
async fn web_page_in_place_of_a_stream_is_not_asked_for_again() {
    for api in [CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK, OLLAMA] {
        let server = api.server().await;
        server.model.script([raw(200, "<html>\n<body>Sign in to this network</body>\n</html>\n")]);
        assert_has(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "Check its base_url");
        assert_eq!(server.model.requests().len(), 1);
    }
}

#[tokio::test]
async fn error_that_quotes_the_prompt_or_the_key_is_not_passed_on() {
    let server = Server::with(CHAT.config(json!({"mock": {"headers": {"X-Key": "written-out-4711"}}}))).await;
    server.model.script([Step::Fail(400, "bad input: the merger with the other firm closes on Friday")]);
    let part = server.me().attach("a.txt", "the merger with the other firm closes on Friday").await;
    assert_lacks(server.me().chat().await.ask_of("mock", &[&part]).await.error(), "merger");

    for quoted in ["denied: sk-mock-...-key", "denied: ****-key", "denied: written-out-4711"] {
        server.model.script([Step::Fail(403, quoted)]);
        assert_lacks(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "It said");
    }
    server.model.script([Step::Fail(401, "Incorrect key sk-mock-secret-key")]);
    let refused = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_eq!(refused.error(), "The provider of the model mock refused the server's API key (HTTP 401).");
}

#[tokio::test]
async fn provider_that_is_down_is_named() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server =
        Server::with(json!({"mock": {"base_url": format!("http://{closed}/v1")}, "turns": {"retries": 0}})).await;
    assert_has(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "cannot be reached");
}
