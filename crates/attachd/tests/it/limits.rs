//! Quota, rate, turns and timeouts, each refused in its door's envelope.

use futures::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn quota_holds_under_concurrent_uploads_and_frees_with_a_deletion() {
    let server = Server::with(json!({"storage": {"quota_bytes": 50_000}})).await;
    let me = server.me();
    let answers = join_all((1..=16).map(|width| me.create_file("a.png", padded(png(width, 1), 10_000)))).await;
    let (taken, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
    assert_eq!(taken.len(), 5);
    for answer in refused {
        assert_eq!(answer.json(413)["error"]["code"], "storage_quota_exceeded");
    }
    assert_eq!(me.upload("a.txt", "text/plain", "x").await.json(413)["error"], "QuotaExceeded");
    let reserve = json!({"type": "attachment_reserve", "filename": "a", "mime": "text/plain", "size": 1});
    me.socket().await.refuses(reserve, "storage quota").await;
    let start = json!({"fileName": "a", "contentMD5Hex": md5_hex(b"x"), "fileSizeBytes": 1, "partSizeBytes": 1});
    assert_has(str_of(&me.post("/file/v1/file/multipart", start).await.json(413)["reason"]), "storage quota");
    server.user("other").await.attach("a.txt", "x").await;
    me.call("DELETE", &format!("/v1/files/{}", str_of(&taken[0].json(200)["id"])), json!({})).await.json(200);
    me.attach("a.txt", "x").await;
}

#[tokio::test]
async fn request_rate_is_limited_for_each_user() {
    let server = Server::with(json!({"limits": {"requests_per_minute": 2}})).await;
    let (me, mut socket) = (server.me(), server.me().socket().await);
    me.get("/api/me").await.json(200);
    let refusal = me.get("/api/me").await;
    assert_eq!(refusal.json(429)["error"], "TooManyRequests");
    // One request is earned every 30 seconds, less the time that has passed.
    assert!((1..=30).contains(&refusal.header("retry-after").parse::<u64>().unwrap()));
    assert_eq!(me.get("/v1/models").await.json(429)["error"]["code"], "rate_limit_exceeded");
    assert_has(str_of(&me.get("/repo/v1/userProfile").await.json(429)["reason"]), "2 requests a minute");
    for frame in [socket.ask(json!({"type": "message", "content": "Hi"})).await, me.hello(json!({})).await.1] {
        assert_eq!(frame["code"], "rate_limited");
        assert_has(str_of(&frame["message"]), "2 requests a minute");
    }
    server.user("other").await.get("/api/me").await.json(200);
}

#[tokio::test]
async fn concurrent_turns_are_counted_across_doors() {
    let server = Server::with(json!({"limits": {"concurrent_turns": 1}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    server.model.script([Step::Hang]);
    let running = chat.begin("mock", &[&text("Hi")]).await;
    server.model.called(1).await;
    me.chat().await.send(json!({"parts": [text("Hi")], "generation": {}})).await.refused(429, "under way");
    let refusal = me.complete(json!("Hi"), json!({})).await;
    refusal.refused(429, "under way");
    assert_eq!(refusal.json(429)["error"]["type"], "rate_limit_error");
    assert_has(str_of(&me.start_job(&me.session().await, json!([])).await.json(429)["reason"]), "under way");
    let frame = me.socket().await.ask(json!({"type": "message", "content": "Hi"})).await;
    assert_eq!(frame["code"], "rate_limited");
    assert_has(str_of(&frame["message"]), "under way");
    chat.cancel(&running).await;
    chat.follow(&running).await;
    me.complete(json!("Hi"), json!({})).await.json(200);
}

#[tokio::test]
async fn slow_headers_and_stalled_bodies_are_cut_off() {
    let server = Server::with(json!({"limits": {"header_timeout_seconds": 1, "stall_timeout_seconds": 1}})).await;
    let head = format!(
        "POST /api/attachments HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}\r\ncontent-length: 900000\r\n",
        server.token
    );
    let answer_to = async |sent: String| {
        let (mut stream, mut answer) =
            (tokio::net::TcpStream::connect(&server.url["http://".len()..]).await.unwrap(), String::new());
        stream.write_all(sent.as_bytes()).await.unwrap();
        tokio::time::timeout(std::time::Duration::from_secs(30), stream.read_to_string(&mut answer))
            .await
            .unwrap()
            .unwrap();
        answer
    };
    assert_eq!(answer_to(head.clone()).await, "");
    let stalled = answer_to(format!("{head}\r\n{}", "x".repeat(600_000))).await;
    assert_has(&stalled, "HTTP/1.1 408");
    assert_has(&stalled, "body stalled");
    eventually("the spool's removal", async || server.files("tmp").is_empty()).await;
}

#[tokio::test]
async fn json_is_limited_by_its_values_and_not_by_its_text() {
    let server = Server::start().await;
    let me = server.me();
    me.complete(json!("Hi"), json!({"stop": vec![0; 1_000_001]})).await.refused(413, "at most 1000000 values");
    me.complete(json!("Hi"), json!({"user": "\",[".repeat(600_000)})).await.json(200);
    let messages = vec![json!({"role": "system", "content": "a"}); 20_001];
    me.complete(json!("Hi"), json!({"messages": messages})).await.refused(400, "at most 20000 items");
    me.socket().await.refuses(json!({"type": "message", "content": vec![0; 20_001]}), "at most 20000 values").await;
}

#[tokio::test]
async fn chat_checks_the_size_of_a_part_that_it_did_not_make() {
    let server = Server::start().await;
    let mut part = server.me().attach("a.png", png(1, 1)).await;
    part["image"]["size"] = 20_000_001.into();
    server.me().chat().await.send(json!({"parts": [part]})).await.refused(413, "20 MB");
}

#[tokio::test]
async fn pages_past_the_limit_are_joined_and_that_is_told() {
    let server = Server::start().await;
    let request =
        server.me().request("PUT", "/api/process").header("x-filename", "a.txt").body("a\u{c}".repeat(200_000) + "end");
    let pages = Answer::of(request).await.json(200);
    assert_eq!(pages.as_array().unwrap().len(), 50_000);
    assert_has(str_of(&pages[0]["page_content"]), "at most 50000 pages");
    assert!(str_of(&pages[49_999]["page_content"]).ends_with("a\na\nend"));
}
