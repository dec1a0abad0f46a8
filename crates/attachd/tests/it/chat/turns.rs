use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn stream_is_replayed_from_the_start() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    let rkey = chat.begin("mock", &[&text("Hi")]).await;
    for _ in 0..2 {
        let reply = chat.follow(&rkey).await.completed();
        let mut kinds: Vec<_> = reply.0.iter().map(|event| str_of(&event["type"])).collect();
        kinds.dedup();
        assert_eq!((kinds, reply.text().as_str()), (vec!["part-start", "delta", "part", "status"], "Hello there."));
    }
}

#[tokio::test]
async fn cancel_keeps_what_was_written_and_lets_the_next_reply_begin() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    server.model.script([Step::Hang]);
    let first = chat.begin("mock", &[&text("one")]).await;
    let mut stream =
        server.me().request("GET", &format!("{}/messages/{first}/stream", chat.path)).send().await.unwrap();
    while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap()).contains("Hello") {}
    let second = chat.begin("mock", &[&text("two")]).await;
    assert!(chat.cancel(&first).await);
    assert_eq!(chat.follow(&first).await.status(), "cancelled");
    chat.follow(&second).await.completed();
    assert!(server.model.prompt().ends_with("one\nHello\ntwo"));
    assert!(!chat.cancel(&first).await);
}

#[tokio::test]
async fn turn_times_out() {
    let server = Server::with(json!({"turns": {"timeout_seconds": 1}})).await;
    server.model.script([Step::Hang]);
    assert_has(server.me().chat().await.ask_of("mock", &[&text("Hi")]).await.error(), "limit of 1 seconds");
}

#[tokio::test]
async fn turn_cut_off_by_a_restart_ends_as_an_error_and_its_file_is_still_there() {
    let mut server = Server::start().await;
    let mut chat = server.me().chat().await;
    server.model.script([Step::Hang]);
    let rkey = chat.begin("mock", &[&server.me().attach("a.pdf", pdf(&["The code is 4711."])).await]).await;
    server.model.called(1).await;
    server.restart();
    chat.client = server.me();
    assert_has(chat.follow(&rkey).await.error(), "server stopped");
    chat.ask(&[&text("Again")]).await;
    assert_has(server.model.prompt(), "The code is 4711.");
}

#[tokio::test]
async fn file_part_without_text_becomes_a_note() {
    let server = Server::start().await;
    let part = merged(server.me().attach("a.txt", "secret").await, json!({"extracted": null}));
    server.me().chat().await.ask(&[&part]).await;
    assert_has(server.model.prompt(), "could not be read");
    assert_lacks(server.model.prompt(), "secret");
}

#[tokio::test]
async fn earlier_image_becomes_a_note_for_a_model_without_vision() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    chat.ask(&[&server.me().attach("dot.png", png(4, 4)).await]).await;
    chat.ask_of("blind", &[&text("And now?")]).await.completed();
    assert_has(server.model.prompt(), "dot.png");
    assert_lacks(server.model.last().to_string(), "image_url");
}

#[tokio::test]
async fn with_no_model_preview_shows_what_would_be_sent() {
    let server = Server::with(json!({"models": []})).await;
    assert_eq!(server.me().get("/api/models").await.json(200)["models"][0]["id"], "preview");
    let reply = server.me().chat().await.ask_of("preview", &[&server.me().attach("a.txt", "The note.").await]).await;
    assert_has(reply.text(), "not a language model");
    assert_has(reply.text(), "The note.");
}
