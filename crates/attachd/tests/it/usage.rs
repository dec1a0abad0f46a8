//! Usage, budgets and tokens.

use crate::harness::*;

async fn totals(server: &Server) -> Vec<Value> {
    server.run(&["usage", "--json"]).await.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn counted(usage: Value) -> Step {
    let chunk =
        json!({"choices": [{"index": 0, "delta": {"content": "MARKER"}, "finish_reason": "stop"}], "usage": usage});
    let body = format!("data: {chunk}\n\ndata: [DONE]\n\n").into_bytes();
    Step::Raw { status: 200, headers: vec![("content-type", "text/event-stream".to_owned())], body }
}

#[tokio::test]
async fn calls_are_recorded_by_user_model_and_door_with_their_cost() {
    let price = json!({"input": 2, "cached_input": 0.5, "output": 10});
    let server = Server::with(json!({"mock": {"price": price}, "metrics": {"public": true}})).await;
    let usage =
        json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}});
    server.model.script([counted(usage.clone()), counted(usage)]);
    server.me().complete(json!("Hi"), json!({})).await.json(200);
    let other = server.user("other").await;
    other.chat().await.ask(&[&text("Hi")]).await;

    let line = json!({
        "user": "me", "model": "mock", "door": "openai", "kind": "model", "calls": 1, "input_tokens": 1000,
        "cached_input_tokens": 400, "output_tokens": 100, "cost": 0.0024, "estimated_calls": 0,
    });
    assert_eq!(totals(&server).await, [line.clone(), merged(line, json!({"user": "other", "door": "chat"}))]);
    assert_has(server.run(&["usage", "--since", "1h"]).await, "0.0024");
    assert_eq!(server.run(&["usage", "--json", "--since", "1ms"]).await, "");
    let own = other.get("/api/usage").await.json(200)["usage"].take();
    assert_eq!((own.as_array().unwrap().len(), &own[0]["door"]), (1, &json!("chat")));
    assert_has(
        other.get("/metrics").await.text(),
        r#"attachd_tokens_total{model="mock",door="chat",kind="cached"} 400"#,
    );
    server.run(&["user", "remove", "other"]).await;
    assert_eq!(totals(&server).await.len(), 1);
}

#[tokio::test]
async fn a_write_to_the_cache_costs_a_quarter_more() {
    let server = Server::with(json!({"mock": {"price": {"input": 2}}})).await;
    let details = json!({"cache_write_tokens": 100_000});
    server.model.script([counted(json!({"prompt_tokens": 100_000, "prompt_tokens_details": details}))]);
    server.me().complete(json!("Hi"), json!({})).await.json(200);
    assert_eq!(totals(&server).await[0]["cost"], 0.25);
}

#[tokio::test]
async fn a_cancelled_or_broken_turn_counts_by_our_own_reckoning() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    server.model.script([Step::Hang, Step::BreakOff]);
    let rkey = chat.begin("mock", &[&text(&"word ".repeat(1000))]).await;
    chat.stream_until(&rkey, "Hello").await;
    chat.cancel(&rkey).await;
    assert_eq!(chat.ask_of("mock", &[&text("Again")]).await.status(), "error");
    let total = totals(&server).await.remove(0);
    assert_eq!([&total["calls"], &total["estimated_calls"], &total["output_tokens"]], [2, 2, 2]);
    assert!((2000..3000).contains(&total["input_tokens"].as_u64().unwrap()), "{total}");
}

#[tokio::test]
async fn past_a_budget_every_door_refuses_before_the_provider_is_called() {
    let budgets = json!({"each_user": {"daily_tokens": 1000}, "users": {"free": {}}});
    let server = Server::with(json!({"budgets": budgets})).await;
    let me = server.me();
    server.model.script([counted(json!({"prompt_tokens": 990, "completion_tokens": 10}))]);
    me.complete(json!("Hi"), json!({})).await.json(200);
    let standing = me.get("/api/usage").await.json(200)["budgets"][0].take();
    assert_eq!(standing["used"], 1000.0);
    let resets = format!("1000 tokens a day. It resets at {}", str_of(&standing["resetsAt"]));
    assert!(resets.ends_with("T00:00:00.000Z"));

    let refusal = me.complete(json!("Hi"), json!({"stream": true})).await;
    assert_eq!(refusal.json(429)["error"]["code"], "budget_exceeded");
    assert!((1..=86_400).contains(&refusal.header("retry-after").parse::<u64>().unwrap()));
    let messages = json!({"model": "mock", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]});
    for answer in [
        refusal,
        me.post("/v1/responses", json!({"model": "mock", "input": "Hi"})).await,
        me.post("/anthropic/v1/messages", messages).await,
        me.chat().await.send(json!({"parts": [text("Hi")], "generation": {}})).await,
        me.start_job(&me.session().await, Value::Null).await,
    ] {
        answer.refused(429, &resets);
    }
    assert_has(me.socket().await.ask(json!({"type": "message", "content": "Hi"})).await.to_string(), &resets);
    assert_eq!(server.model.requests().len(), 1);

    let free = server.user("free").await;
    server.model.script([counted(json!({"prompt_tokens": 5000, "completion_tokens": 10}))]);
    for _ in 0..2 {
        free.complete(json!("Hi"), json!({})).await.json(200);
    }
}

#[tokio::test]
async fn a_token_has_a_name_expires_and_is_revoked_alone_with_its_sessions() {
    let server = Server::start().await;
    let make = async |more: &[&str]| {
        Client::new(&server.url, server.run(&[&["user", "token", "me"], more].concat()).await.trim())
    };
    let (laptop, brief) = (make(&["--name", "laptop"]).await, make(&["--expires", "1ms"]).await);
    brief.get("/api/me").await.json(401);
    let line = async || {
        let list = server.run(&["user", "tokens", "me"]).await;
        list.lines().find(|line| line.contains("laptop")).unwrap().split('\t').map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(line().await[3], "-");
    let cookie = laptop.post("/api/session", json!({"token": laptop.token})).await;
    let browser = Client::new(&server.url, cookie.header("set-cookie").split([';', '=']).nth(1).unwrap());
    browser.get("/api/me").await.json(200);
    assert!(line().await[3].ends_with('Z'));

    assert_has(server.fail(&["user", "revoke", "me", "desktop"]).await, "No token has");
    server.run(&["user", "revoke", "me", &line().await[0]]).await;
    assert_eq!([laptop.get("/api/me").await.status, browser.get("/api/me").await.status], [401, 401]);
    server.me().get("/api/me").await.json(200);
}
