use crate::harness::*;

#[tokio::test]
async fn list_is_paged_newest_first_with_titles() {
    let server = Server::start().await;
    for title in ["one", "two", "three"] {
        server.me().chat().await.keep(&[&text(title)]).await;
    }
    let first = server.me().get("/api/conversations?limit=2").await.json(200);
    let rest = server.me().get(&format!("/api/conversations?cursor={}", str_of(&first["cursor"]))).await.json(200);
    let titles: Vec<_> = [&first, &rest]
        .iter()
        .flat_map(|page| page["conversations"].as_array().unwrap())
        .map(|it| str_of(&it["title"]))
        .collect();
    assert_eq!((titles, rest.get("cursor")), (vec!["three", "two", "one"], None));
}

#[tokio::test]
async fn records_have_the_lexicons_shape() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    chat.ask(&[&server.me().attach("a.txt", "hello world\n").await, &text("Hi")]).await;
    let mut messages = chat.messages().await;
    assert_eq!(str_of(&messages[1]["rkey"]), format!("{}.r0", str_of(&messages[1]["value"]["parent"])));
    let values = [0, 1].map(|index| merged(messages[index]["value"].take(), json!({"createdAt": "…", "parent": "…"})));
    insta::assert_json_snapshot!(values);
}

#[tokio::test]
async fn parent_chooses_the_branch() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    chat.ask(&[&text("root")]).await;
    let fork = chat.messages().await[1]["rkey"].take();
    chat.ask(&[&text("left")]).await;
    let sent = chat.send(json!({"parts": [text("right")], "parent": fork, "generation": {}})).await.json(201);
    chat.follow(str_of(&sent["replyRkey"])).await.completed();
    assert!(server.model.prompt().ends_with("root\nHello there.\nright"));
}

#[tokio::test]
async fn malformed_requests_get_the_error_envelope() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    for (message, cause) in [
        (json!({}), "missing field `parts`"),
        (json!({"parts": []}), "The message is empty"),
        (json!({"parts": [{"$type": "other"}]}), "parts[0].$type: unknown variant"),
        (json!({"parts": [text(&"a".repeat(500_001))]}), "500,000"),
        (json!({"parts": [text("a")], "parent": "nope"}), "The parent is no message"),
        (json!({"parts": [text("a")], "generation": {"model": {"id": "nope"}}}), "no such model"),
    ] {
        chat.send(message).await.refused(400, cause);
    }
    server.me().get("/api/nothing").await.refused(404, "NotFound");
    let answer = server.me().get("/api/conversations?limit=x").await;
    answer.refused(400, "InvalidRequest");
    answer.refused(400, "limit: invalid digit");
}

#[tokio::test]
async fn openapi_document() {
    insta::assert_json_snapshot!(Server::start().await.me().get("/api/openapi.json").await.json(200));
}
