//! `search.embeddings`, against a stand-in that knows one pair of synonyms. `e2e/` has a real model.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};

use crate::{evidence::around, harness::*};

const FACT: &str = "The physician lives on Elm Street.";
const QUESTION: &str = "Where is a doctor found?";

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Well,
    Down,
    Silent,
}

struct Service {
    config: Value,
    batches: Arc<Mutex<Vec<Vec<String>>>>,
}

/// As OpenAI's reference has it: a key, a model, and from 1 to 2,048 inputs of which none is empty.
async fn service(mood: Mood) -> Service {
    let batches = Arc::new(Mutex::new(Vec::new()));
    let seen = batches.clone();
    let embed = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let inputs: Vec<String> = serde_json::from_value(body["input"].clone()).unwrap();
        seen.lock().unwrap().push(inputs.clone());
        match mood {
            Mood::Down => return Err((StatusCode::INTERNAL_SERVER_ERROR, "SECRET")),
            Mood::Silent => std::future::pending().await,
            Mood::Well if !headers.contains_key("authorization") => return Err((StatusCode::UNAUTHORIZED, "")),
            Mood::Well => {}
        }
        if body["model"] != "tiny" || !(1..=2048).contains(&inputs.len()) || inputs.iter().any(String::is_empty) {
            return Err((StatusCode::BAD_REQUEST, ""));
        }
        let vector =
            |text: &str| if text.contains("physician") || text.contains("doctor") { [0.8, 0.6] } else { [0.0, 1.0] };
        let data = inputs.iter().enumerate().rev().map(|(index, it)| json!({"index": index, "embedding": vector(it)}));
        Ok(Json(json!({"object": "list", "data": data.collect::<Vec<_>>()})))
    };
    let url = serve(Router::new().route("/v1/embeddings", post(embed))).await;
    let embeddings = json!({"model": "tiny", "base_url": format!("{url}/v1"), "api_key_env": "MOCK_KEY"});
    Service { config: json!({"mock": {"context_tokens": 3000}, "search": {"embeddings": embeddings}}), batches }
}

#[tokio::test]
async fn meaning_finds_what_words_miss_and_passages_are_embedded_once() {
    let service = service(Mood::Well).await;
    let server = Server::with(service.config).await;
    let chat = server.me().chat().await;
    let reply = chat.ask(&[&server.me().attach("a.txt", around(FACT)).await, &text(QUESTION)]).await;
    assert_eq!(reply.notice_codes(), ["file_excerpted"]);
    assert_has(server.model.prompt(), FACT);
    let batches = std::mem::take(&mut *service.batches.lock().unwrap());
    assert_eq!(batches.iter().map(Vec::len).max(), Some(16));
    chat.ask(&[&text("And?")]).await;
    assert_eq!(*service.batches.lock().unwrap(), [[format!("{QUESTION}\nAnd?")]]);
    assert_has(server.run(&["doctor"]).await, "embeddings: the service answers with vectors of 2");
}

#[tokio::test]
async fn words_serve_with_a_notice_when_the_service_is_down_or_slow() {
    for (mood, why) in [(Mood::Down, "answered 500"), (Mood::Silent, "too slow")] {
        let server = Server::with(service(mood).await.config).await;
        let file = server.me().attach("a.txt", around(FACT)).await;
        let notices =
            server.me().chat().await.ask(&[&file, &text("Who is on Elm Street?")]).await.completed().notices();
        assert_has(&notices, "searched by words alone");
        assert_has(&notices, why);
        assert_lacks(notices + &server.log(), "SECRET");
        assert_has(server.model.prompt(), FACT);
    }
}

#[tokio::test]
async fn spaces_users_text_goes_to_it_only_if_the_operator_says_so_and_leaves_no_trace() {
    for is_allowed in [false, true] {
        let service = service(Mood::Well).await;
        let allowed = json!({"search": {"embeddings": {"for_spaces_users": is_allowed}}});
        let pds = Pds::start().await;
        let config = merged(merged(on_disk(), service.config), json!({"atproto": pds.settings()}));
        let server = Server::with(merged(config, allowed)).await;
        let alice = pds.sign_in(&server, "alice.test").await;
        let file = alice.attach("a.txt", around(FACT)).await;
        alice.chat().await.ask(&[&file, &text("Who is on Elm Street?")]).await.completed();
        assert_has(server.model.prompt(), FACT);
        assert_eq!(service.batches.lock().unwrap().is_empty(), !is_allowed);
        assert!(server.files("blobs").is_empty() && !server.has_written("physician"));
    }
}

#[tokio::test]
async fn each_call_of_the_service_is_recorded_for_its_user() {
    let service = service(Mood::Well).await;
    let server = Server::with(service.config).await;
    server.me().chat().await.ask(&[&server.me().attach("a.txt", around(FACT)).await, &text(QUESTION)]).await;
    let calls = service.batches.lock().unwrap().len();
    let is_all = |total: &Value| total["kind"] == "embedding" && total["model"] == "tiny" && total["calls"] == calls;
    eventually("the record", async || {
        server.me().get("/api/usage").await.json(200)["usage"].as_array().unwrap().iter().any(is_all)
    })
    .await;
}

#[tokio::test]
async fn vectors_are_made_again_when_their_length_changes() {
    let length = Arc::new(Mutex::new(2));
    let current = length.clone();
    let embed = async move |Json(body): Json<Value>| {
        let vector = |text: &Value| {
            let is_near = ["physician", "doctor"].iter().any(|word| str_of(text).contains(word));
            let mut vector = if is_near { vec![0.8, 0.6] } else { vec![0.0, 1.0] };
            vector.resize(*current.lock().unwrap(), 0.0);
            json!({"embedding": vector})
        };
        Json(json!({"data": body["input"].as_array().unwrap().iter().map(vector).collect::<Vec<_>>()}))
    };
    let url = serve(Router::new().route("/embeddings", post(embed))).await;
    let search = json!({"embeddings": {"model": "tiny", "base_url": url}});
    let server = Server::with(json!({"search": search, "mock": {"context_tokens": 4096}})).await;
    let part = server.me().attach("a.txt", around(FACT)).await;
    for now in [2, 3] {
        *length.lock().unwrap() = now;
        assert_lacks(server.me().chat().await.ask(&[&part, &text(QUESTION)]).await.notices(), "words alone");
        assert_has(server.model.prompt(), FACT);
    }
}
