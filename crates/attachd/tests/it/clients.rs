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
async fn notices_come_in_the_text_only_by_the_setting() {
    let file = json!({"type": "file", "file": {"filename": "[a](b).pdf", "file_data": base64(pdf(&["One", SCAN]))}});
    for (is_on, expected) in
        [(false, "Hello there."), (true, "Hello there.\n\n> Note: Parts of \\[a\\](b).pdf were not read")]
    {
        let server = Server::with(json!({"clients": {"extras_in_text": is_on}})).await;
        let answer = server
            .me()
            .post("/v1/chat/completions", json!({"messages": [{"role": "user", "content": [file]}]}))
            .await
            .json(200);
        let text = str_of(&answer["choices"][0]["message"]["content"]);
        assert!(text.starts_with(expected) && text.contains("Note") == is_on, "{text}");
    }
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
