//! Where a model is and how the server signs in: defaults, headers, Azure and AWS.

use super::*;

async fn start(config: Value, env: &[(&'static str, &str)]) -> Server {
    let mut server = Server::prepare(config).await;
    server.env.extend(env.iter().map(|(name, value)| (*name, value.replace("MODEL_URL", &server.model.url))));
    server.restart();
    server
}

async fn first_request(server: &Server) -> Value {
    server.me().chat().await.ask(&[&text("Hi")]).await;
    server.model.requests().remove(0)
}

#[tokio::test]
async fn keys_alone_give_current_models_and_a_retired_one_names_its_variable() {
    let env = [
        ("OPENAI_API_KEY", "k"),
        ("OPENAI_BASE_URL", "MODEL_URL/v1"),
        ("ANTHROPIC_API_KEY", "k"),
        ("ANTHROPIC_BASE_URL", "MODEL_URL"),
        ("GEMINI_API_KEY", "k"),
        ("GEMINI_BASE_URL", "MODEL_URL"),
    ];
    let server = start(json!({"models": [], "sandbox": {"enabled": false}}), &env).await;
    let listed = server.me().get("/v1/models").await.json(200)["data"].take();
    let ids: Vec<&str> = listed.as_array().unwrap().iter().map(|model| str_of(&model["id"])).collect();
    assert_eq!(ids, ["gpt-6.1-terra", "claude-sonnet-5-6", "gemini-flash-latest"]);
    for id in ids {
        server.me().chat().await.ask_of(id, &[&text("Hi")]).await.completed();
    }
    assert_eq!(server.model.refusals(), [""; 0]);

    server.model.script([Step::Trouble(Trouble::Retired)]);
    let reply = server.me().chat().await.ask_of("gpt-6.1-terra", &[&text("Hi")]).await;
    assert_has(reply.error(), "gpt-6.1-terra may be retired: set OPENAI_MODEL to a current model.");
}

#[tokio::test]
async fn doctor_fails_a_model_whose_last_day_has_passed() {
    let output = Server::prepare(RESPONSES.of("ended").config(json!({}))).await.output(&["doctor"]).await;
    assert_has(String::from_utf8_lossy(&output.stdout), "FAIL  model mock: ended was retired on 2020-01-01.");
}

#[tokio::test]
async fn headers_are_sent_and_the_secret_ones_never_shown() {
    let mock = json!({"headers": {"X-Team": "tax"}, "headers_env": {"X-Gate": "GATE"}});
    for api in [CHAT, RESPONSES, ANTHROPIC, GEMINI, BEDROCK, OLLAMA] {
        let server = start(api.config(json!({"mock": mock})), &[("GATE", "Token open-sesame-4711")]).await;
        let headers = first_request(&server).await["headers"].take();
        assert_eq!([&headers["x-team"], &headers["x-gate"]], ["tax", "Token open-sesame-4711"]);
        server.model.script([Step::Fail(400, "bad gate open-sesame-4711")]);
        assert_lacks(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "sesame");
        assert!(!server.has_written("sesame"));
    }
    let server = start(json!({"mock": mock}), &[]).await;
    let reply = server.me().chat().await.ask_of("mock", &[&text("Hi")]).await;
    assert_eq!(reply.error(), "The model mock has no value for its header X-Gate. Set GATE.");
    assert!(server.model.requests().is_empty());
}

#[tokio::test]
async fn header_that_cannot_be_sent_stops_the_start() {
    let place = Server::prepare(json!({"mock": {"headers": {"X-Team": "a\nb"}}})).await;
    assert_has(String::from_utf8_lossy(&place.output(&["doctor"]).await.stderr), "the header X-Team of mock");
}

#[tokio::test]
async fn azure_gets_its_version_its_key_header_and_the_newer_limit() {
    const ROUTE: &str = "/openai/deployments/prod/chat/completions?api-version=2024-10-21";
    for base in ["/openai/deployments/prod?api-version=2024-10-21", ROUTE] {
        let mock = json!({"base_url": format!("MODEL_URL{base}"), "api_key_env": "MOCK_KEY", "max_output_tokens": 99});
        let request = first_request(&start(json!({"mock": mock}), &[]).await).await;
        assert_eq!([&request["path"], &request["headers"]["api-key"]], [ROUTE, "sk-mock-secret-key"]);
        assert_eq!(request["body"]["max_completion_tokens"], 99);
    }
}

/// The signatures themselves are checked against botocore's, from the recordings.
#[tokio::test]
async fn bedrock_is_signed_with_keys_from_the_environment() {
    let env = [
        ("AWS_ACCESS_KEY_ID", "AKIDSTANDIN"),
        ("AWS_SECRET_ACCESS_KEY", "stand-in-secret"),
        ("AWS_SESSION_TOKEN", "a/session+token="),
        ("AWS_REGION", "eu-west-3"),
    ];
    let arn = BEDROCK.of("arn:aws:bedrock:eu-west-3:123456789012:application-inference-profile/a1b2");
    for api in [BEDROCK, arn] {
        let config = merged(api.config(json!({"mock": {"api_key_env": null}})), on_disk());
        let headers = first_request(&start(config, &env).await).await["headers"].take();
        assert_has(str_of(&headers["authorization"]), "AWS4-HMAC-SHA256 Credential=AKIDSTANDIN/");
        assert_has(str_of(&headers["authorization"]), "/eu-west-3/bedrock/aws4_request");
        assert_eq!(headers["x-amz-security-token"], "a/session+token=");
    }
}

#[tokio::test]
async fn bedrock_is_signed_with_a_profiles_keys_or_a_containers_role() {
    let role = json!({
        "AccessKeyId": "AKIDSTANDIN", "SecretAccessKey": "stand-in-secret", "Token": "of-the-role",
        "Expiration": "2099-01-01T00:00:00Z",
    });
    let role_url = serve(axum::Router::new().fallback(async move || axum::Json(role))).await;
    let by_profile = [("AWS_PROFILE", "work"), ("AWS_CONFIG_FILE", "aws-config")];
    let by_role = [("AWS_CONTAINER_CREDENTIALS_FULL_URI", role_url.as_str()), ("AWS_DEFAULT_REGION", "ap-south-1")];
    for (env, token) in [(by_profile, Value::Null), (by_role, json!("of-the-role"))] {
        let config = merged(BEDROCK.config(json!({"mock": {"api_key_env": null}})), on_disk());
        let mut server = Server::prepare(config).await;
        let profile = "[profile work]\nregion = ap-south-1\n\
                       aws_access_key_id = AKIDSTANDIN\naws_secret_access_key = stand-in-secret\n";
        std::fs::write(server.dir.path().join("aws-config"), profile).unwrap();
        server.env.extend(env.map(|(name, value)| (name, value.to_owned())));
        server.restart();
        let headers = first_request(&server).await["headers"].take();
        assert_has(str_of(&headers["authorization"]), "/ap-south-1/bedrock/aws4_request");
        assert_eq!(headers["x-amz-security-token"], token);
    }
}
