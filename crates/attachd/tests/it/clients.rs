//! What existing chat products need: a document loader, notices in the text, and CORS.

use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn the_loader_gives_each_page_and_stores_nothing() {
    let server = Server::start().await;
    let request =
        server.me().request("PUT", "/api/process").header("x-filename", "a%20b.pdf").body(pdf(&["One", SCAN]));
    let pages = Answer::of(request).await.json(200);
    assert_has(str_of(&pages[0]["page_content"]), "One\n\n[These parts of the file were not read: page 2");
    assert_eq!(pages[1]["metadata"], json!({"source": "a b.pdf", "page": 1, "page_label": "2", "total_pages": 2}));
    assert_eq!(server.me().get("/v1/files").await.json(200)["data"], json!([]));
}

#[tokio::test]
async fn a_loss_is_told_in_the_text_unless_that_is_turned_off() {
    let asking = |name: &str, pages: &[&str]| {
        let file = json!({"type": "file", "file": {"filename": name, "file_data": base64(pdf(pages))}});
        json!({"messages": [{"role": "user", "content": [file]}]})
    };
    let said = async |server: &Server, request: Value| {
        server.me().post("/v1/chat/completions", request).await.json(200)["choices"][0]["message"]["content"].take()
    };
    let (server, lossy) = (Server::start().await, asking("[a](b).pdf", &["One", SCAN]));
    let noted = said(&server, lossy.clone()).await;
    assert_eq!(noted, "Hello there.\n\n> Note on files: Parts of \\[a\\](b).pdf could not be read.");
    assert_eq!(said(&server, asking("whole.pdf", &["One"])).await, "Hello there.");

    server.model.script([Step::Say("{}"), Step::Call("weather", json!({}))]);
    assert_eq!(said(&server, merged(lossy.clone(), json!({"response_format": {"type": "json_object"}}))).await, "{}");
    let tools = json!({"tools": [{"type": "function", "function": {"name": "weather"}}]});
    assert_eq!(said(&server, merged(lossy.clone(), tools)).await, Value::Null);

    let history = json!([
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": noted},
        {"role": "user", "content": "Go on"},
    ]);
    said(&server, json!({"messages": history})).await;
    assert_lacks(server.model.last().to_string(), "Note on files");

    let silent = Server::with(json!({"clients": {"extras_in_text": false}})).await;
    assert_eq!(said(&silent, lossy).await, "Hello there.");
}

#[tokio::test]
async fn a_listed_origin_may_call_with_a_token_and_never_with_the_cookie() {
    const LISTED: &str = "https://chat.example.com";
    let server = Server::with(json!({"clients": {"origins": [LISTED]}})).await;
    let from = |origin: &str, method: &str| {
        Client::new(&server.url, "").request(method, "/v1/models").header("origin", origin)
    };
    let preflight =
        async |origin| from(origin, "OPTIONS").header("access-control-request-method", "GET").send().await.unwrap();
    let allowed = preflight(LISTED).await;
    assert_eq!(allowed.headers()["access-control-allow-origin"], LISTED);
    assert!(!allowed.headers().contains_key("access-control-allow-credentials"));
    assert!(!preflight("https://other.example.com").await.headers().contains_key("access-control-allow-origin"));

    let with_token = Answer::of(server.me().request("GET", "/v1/models").header("origin", LISTED)).await;
    assert_eq!(with_token.header("access-control-allow-origin"), LISTED);
    let with_cookie = reqwest::Client::new().get(format!("{}/v1/models", server.url)).header("origin", LISTED);
    Answer::of(with_cookie.header("cookie", format!("attachd_session={}", server.token))).await.json(401);
}
