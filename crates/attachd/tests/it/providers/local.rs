//! What a model can do, by its name behind a gateway or by what its own server tells.

use axum::{Json, Router, routing::get};

use super::*;

/// What `doctor` says of the models, with no setting but a server's address.
async fn found(routes: Vec<(&'static str, Value)>) -> String {
    let add = |router: Router, (path, answer): (&str, Value)| router.route(path, get(async || Json(answer)));
    let url = serve(routes.into_iter().fold(Router::new(), add)).await;
    let mut server = Server::prepare(json!({"models": [], "sandbox": {"enabled": false}})).await;
    server.env.push(("OPENAI_BASE_URL", format!("{url}/v1")));
    server.run(&["doctor"]).await
}

fn listed(model: Value) -> (&'static str, Value) {
    ("/v1/models", json!({"object": "list", "data": [merged(json!({"id": "qwen", "object": "model"}), model)]}))
}

#[tokio::test]
async fn a_local_server_is_asked_for_its_models_and_what_they_take() {
    let vllm = vec![listed(json!({"owned_by": "vllm", "max_model_len": 40_960}))];
    assert_has(found(vllm).await, "model qwen: openai answers; 40960 tokens, vision false, tools false");

    let props = json!({
        "default_generation_settings": {"n_ctx": 4096}, "modalities": {"vision": true, "audio": false},
        "chat_template_caps": {"supports_tools": true},
    });
    let llama_cpp = vec![listed(json!({"owned_by": "llamacpp"})), ("/props", props)];
    assert_has(found(llama_cpp).await, "4096 tokens, vision true, tools true");

    let models = json!({"data": [
        {"id": "nomic", "type": "embeddings", "max_context_length": 2048},
        {
            "id": "qwen", "type": "vlm", "max_context_length": 131_072, "loaded_context_length": 16_000,
            "capabilities": ["tool_use"],
        },
    ]});
    let lm_studio = found(vec![listed(json!({"owned_by": "organization_owner"})), ("/api/v0/models", models)]).await;
    assert_has(&lm_studio, "16000 tokens, vision true, tools true");
    assert_lacks(&lm_studio, "nomic");
}

#[tokio::test]
async fn a_server_that_is_still_loading_is_asked_again() {
    let is_up = std::sync::Arc::new(std::sync::OnceLock::new());
    let seen = is_up.clone();
    let list = async move || match seen.get() {
        Some(()) => Ok(Json(listed(json!({"max_model_len": 40_960})).1)),
        None => Err(axum::http::StatusCode::SERVICE_UNAVAILABLE),
    };
    let url = serve(Router::new().route("/v1/models", get(list))).await;
    let models = json!([{"id": "qwen", "provider": "openai", "base_url": format!("{url}/v1")}]);
    let server = Server::with(json!({"models": models})).await;
    let context = async || server.me().get("/api/models").await.json(200)["models"][0]["contextTokens"].take();
    assert_eq!(context().await, 8192);
    is_up.set(()).unwrap();
    eventually("the second question", async || context().await == 40_960).await;
}

#[tokio::test]
async fn a_known_model_keeps_its_abilities_behind_a_gateway() {
    let models = json!([{"id": "mock", "provider": "openai", "model": "gpt-6.1-terra", "base_url": "MODEL_URL/v1"}]);
    let server = Server::with(json!({"models": models, "sandbox": {"enabled": false}})).await;
    assert_has(server.run(&["doctor"]).await, "128000 tokens, vision true, tools true");
    let ask = async |content: Value| {
        server.me().complete(content, json!({})).await.json(200);
        let request = server.model.requests().pop().unwrap();
        (str_of(&request["path"]).to_owned(), request["body"]["tools"].is_array())
    };
    let file = json!([inline_file("a.txt", "A")]);
    assert_eq!(ask(json!("Hi")).await, ("/v1/chat/completions".to_owned(), false));
    assert_eq!(ask(file.clone()).await, ("/v1/responses".to_owned(), true));
    server.model.script([Step::Fail(404, "Not Found")]);
    assert_eq!(ask(file).await, ("/v1/chat/completions".to_owned(), false));
    assert_eq!(server.model.refusals(), [""; 0]);
}
