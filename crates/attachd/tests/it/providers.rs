//! The conformance suite of the providers, each against a stand-in for its wire.

use crate::harness::{fixtures::*, *};

async fn server_for(provider: &str) -> Server {
    let base_url = if provider == "openai" { "MODEL_URL/v1" } else { "MODEL_URL" };
    Server::with(
        json!({"mock": {"provider": provider, "model": "the-model", "base_url": base_url, "api_key_env": "MOCK_KEY"}}),
    )
    .await
}

async fn conforms(provider: &str) {
    let server = server_for(provider).await;
    let chat = server.me().chat().await;
    let reply = chat.ask(&[&text("What is this?"), &server.me().attach("dot.png", png(2, 2)).await]).await;
    assert_eq!(reply.text(), "Hello there.");
    assert_eq!(chat.messages().await[1]["value"]["usage"], json!({"inputTokens": 11, "outputTokens": 2}));
    insta::assert_json_snapshot!(provider, server.model.requests()[0]);

    server.model.script([Step::Fail(429, "slow down"), Step::Fail(503, "overloaded")]);
    chat.ask(&[&text("Retried")]).await;
    assert_eq!(server.model.requests().len(), 4);

    server.model.script(vec![Step::Fail(500, "on fire"); 4]);
    assert_has(chat.ask_of("mock", &[&text("Bounded")]).await.error(), "failed (HTTP 500). It said: on fire");
    assert_eq!(server.model.requests().len(), 8);

    server.model.script([Step::Fail(401, "Incorrect key sk-mock-secret-key")]);
    let refused = chat.ask_of("mock", &[&text("Not retried")]).await;
    assert_eq!(refused.error(), "The provider of the model mock refused the server's API key (HTTP 401).");
    assert_eq!(server.model.requests().len(), 9);
    assert_lacks(server.log(), "sk-mock");
}

macro_rules! suite {
    ($($provider:ident),*) => {$(
        #[tokio::test]
        async fn $provider() {
            conforms(stringify!($provider)).await;
        }
    )*};
}
suite!(openai, anthropic, gemini, ollama, bedrock);

#[tokio::test]
async fn reply_that_breaks_off_is_an_error_and_is_not_sent_again() {
    let server = Server::start().await;
    server.model.script([Step::BreakOff]);
    let reply = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_has(reply.error(), "broke off");
    assert_eq!((reply.text().as_str(), server.model.requests().len()), ("Hello", 1));
}

#[tokio::test]
async fn error_that_quotes_the_prompt_is_not_passed_on() {
    let server = Server::start().await;
    server.model.script([Step::Fail(400, "bad input: the merger with the other firm closes on Friday")]);
    let part = server.me().attach("a.txt", "the merger with the other firm closes on Friday").await;
    assert_lacks(server.me().chat().await.ask_of("mock", &[&part]).await.error(), "merger");
}

#[tokio::test]
async fn provider_that_is_down_is_named() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server =
        Server::with(json!({"mock": {"base_url": format!("http://{closed}/v1")}, "turns": {"retries": 0}})).await;
    assert_has(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "cannot be reached");
}
