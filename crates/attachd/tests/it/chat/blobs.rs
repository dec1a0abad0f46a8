use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn ranges_etags_and_head_work() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let part = me.attach("a.txt", "0123456789").await;
    chat.keep(&[&part]).await;
    let path = format!("{}/blobs/{}", chat.path, cid_of(&part));
    for (range, status, body) in [
        ("2-4", 206, "234"),
        ("-3", 206, "789"),
        ("8-99", 206, "89"),
        ("-99", 206, "0123456789"),
        ("x", 200, "0123456789"),
    ] {
        let answer = Answer::of(me.request("GET", &path).header("range", format!("bytes={range}"))).await;
        assert_eq!((answer.status, answer.text().as_str()), (status, body), "{range}");
    }
    let beyond = Answer::of(me.request("GET", &path).header("range", "bytes=10-")).await;
    assert_eq!((beyond.status, beyond.header("content-range")), (416, "bytes */10"));
    let head = Answer::of(me.request("HEAD", &path)).await;
    assert_eq!((head.header("content-length"), head.body.len()), ("10", 0));
    assert_eq!(Answer::of(me.request("GET", &path).header("if-none-match", head.header("etag"))).await.status, 304);
}

#[tokio::test]
async fn message_with_a_foreign_or_misdescribed_blob_is_400() {
    let server = Server::start().await;
    let (chat, part) = (server.me().chat().await, server.me().attach("a.png", png(4, 4)).await);
    for (change, cause) in
        [(json!({"size": 1}), "bytes, not 1."), (json!({"mimeType": "image/gif"}), "is not image/gif")]
    {
        chat.send(json!({"parts": [merged(part.clone(), json!({"image": change}))], "generation": {}}))
            .await
            .refused(400, cause);
    }
    server.user("other").await.chat().await.send(json!({"parts": [part]})).await.refused(400, "You have no blob");
    assert_eq!(chat.messages().await, json!([]));
}

#[tokio::test]
async fn same_bytes_under_two_types_can_both_be_sent() {
    let server = Server::start().await;
    let (plain, markdown) = (server.me().attach("a.txt", "note").await, server.me().attach("a.md", "note").await);
    assert_eq!(markdown["file"]["mimeType"], "text/markdown");
    server.me().chat().await.keep(&[&plain, &markdown]).await;
}

#[tokio::test]
async fn deleting_a_chat_and_sweeping_removes_bytes_text_and_derived_data() {
    let server = Server::with(on_disk()).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    chat.ask(&[&me.attach("a.pdf", pdf(&["text"])).await, &me.attach("a.png", png(3000, 8)).await]).await;
    assert_eq!(server.files("blobs").len(), 8);
    me.call("DELETE", &chat.path, json!({})).await.json(200);
    server.run(&["sweep"]).await;
    assert!(server.files("blobs").is_empty());
}
