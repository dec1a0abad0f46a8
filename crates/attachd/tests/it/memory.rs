//! What one user, or someone who is not signed in, can take of the server's memory.

use futures::StreamExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::{fixtures::*, *};

fn inline(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    let file_data = format!("data:application/octet-stream;base64,{}", base64(bytes));
    json!([{"type": "file", "file": {"filename": name, "file_data": file_data}}])
}

fn many_values() -> Value {
    json!({"anyOf": vec![json!({"a": 1}); 330_000]})
}

async fn small_server() -> Server {
    Server::with(json!({"limits": {"memory_mb": 32, "stall_timeout_seconds": 120}})).await
}

/// A connection that has sent these bytes, and stays open.
async fn stalled(server: &Server, sent: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(&server.url["http://".len()..]).await.unwrap();
    stream.write_all(sent.as_ref()).await.unwrap();
    stream
}

#[tokio::test]
async fn a_schema_past_the_limit_of_values_is_refused_and_never_built() {
    let server = Server::start().await;
    server.me().complete(json!("Hi"), json!({})).await.json(200);
    let before = server.peak_kilobytes();
    let format = json!({"type": "json_schema", "json_schema": {"name": "a", "schema": many_values()}});
    for settings in [json!({"response_format": format}), json!({"guided_json": many_values()})] {
        server.me().complete(json!("Hi"), settings).await.refused(413, "fewer or smaller items");
    }
    assert!(server.peak_kilobytes() - before < 50_000);
}

#[tokio::test]
async fn a_large_schema_of_a_tool_is_passed_on_at_each_door() {
    let server = Server::with(json!({"mock": {"context_tokens": 1_000_000}})).await;
    let schema = json!({"type": "object", "properties": {"a": {"enum": Vec::from_iter(0..30_000)}}});
    let messages = json!([{"role": "user", "content": "Hi"}]);
    let function = json!({"name": "f", "parameters": schema});
    let requests = [
        ("/v1/chat/completions", json!({"messages": messages, "tools": [{"type": "function", "function": function}]})),
        ("/v1/responses", json!({"input": "Hi", "tools": [{"type": "function", "name": "f", "parameters": schema}]})),
        (
            "/anthropic/v1/messages",
            json!({"messages": messages, "max_tokens": 50, "tools": [{"name": "f", "input_schema": schema}]}),
        ),
    ];
    for (path, request) in requests {
        server.me().post(path, merged(request, json!({"model": "mock"}))).await.json(200);
        assert!(server.model.last()["tools"][0]["function"]["parameters"] == schema, "{path}");
    }
}

#[tokio::test]
async fn json_that_must_be_built_is_refused_first_if_it_has_too_many_values() {
    let server = Server::start().await;
    let before = server.peak_kilobytes();
    let messages = json!([{"role": "user", "content": "Hi", "parameters": many_values()}]);
    server.me().complete(json!("Hi"), json!({"messages": messages})).await.refused(413, "fewer or smaller items");
    server.me().post("/mcp", many_values()).await.refused(413, "fewer or smaller items");
    assert!(server.peak_kilobytes() - before < 50_000);
}

#[tokio::test]
async fn values_cannot_be_hidden_in_a_string_that_the_parser_would_expand() {
    let server = Server::start().await;
    for key in ["$serde_json::private::RawValue", r"\u0024serde_json::private::Raw\u0056alue"] {
        let body = format!(r#"{{"model": "mock", "messages": {{ "{key}": "[0,0,0]"}}}}"#);
        let answer = server.me().request("POST", "/v1/chat/completions").body(body).send().await.unwrap();
        assert_eq!(answer.status(), 400);
        assert_has(answer.text().await.unwrap(), "may not have the key");
    }
}

#[tokio::test]
async fn an_inline_file_goes_to_disk_and_is_not_charged_as_json() {
    let server = Server::with(json!({"limits": {"memory_mb": 32}})).await;
    let picture = padded(png(4, 4), 18 << 20);
    server.me().complete(inline("a.png", picture), json!({})).await.json(200);
    assert_has(server.model.last().to_string(), "data:image/");
}

#[tokio::test]
async fn a_user_whose_memory_is_in_use_is_told_to_wait_and_others_go_on() {
    let server = Server::with(json!({"limits": {"memory_mb": 32}, "mock": {"context_tokens": 2_000_000}})).await;
    let long = || json!({"model": "mock", "messages": [{"role": "user", "content": "word ".repeat(600_000)}]});
    server.model.script([Step::Silence]);
    tokio::spawn(server.me().request("POST", "/v1/chat/completions").json(&long()).send());
    eventually("the first turn", async || !server.model.requests().is_empty()).await;
    let refusal = server.me().post("/v1/chat/completions", long()).await;
    refusal.refused(503, "memory is in use");
    assert_eq!(refusal.header("retry-after"), "2");
    server.user("other").await.complete(json!("Hi"), json!({})).await.json(200);
}

#[tokio::test]
async fn large_bodies_that_arrive_together_do_not_each_hold_a_part_and_wait_for_the_rest() {
    let server = small_server().await;
    let (me, padding) = (server.me(), " ".repeat(2_500_000));
    let body = format!(r#"{{"model": "mock",{padding}"messages": [{{"role": "user", "content": "Hi"}}]}}"#);
    me.complete(json!("Hi"), json!({})).await.json(200);
    let send = |_| me.request("POST", "/v1/chat/completions").body(body.clone()).send();
    for answer in futures::future::join_all((0..3).map(send)).await {
        assert_eq!(answer.unwrap().status(), 200);
    }
}

#[tokio::test]
async fn a_users_stalled_uploads_hold_up_only_their_own() {
    let server = small_server().await;
    let token = &server.token;
    let head = format!("POST /api/attachments HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {token}\r\n");
    let mut open = Vec::new();
    for _ in 0..8 {
        open.push(stalled(&server, format!("{head}content-length: 9000000\r\n\r\nx")).await);
    }
    eventually("a refusal", async || server.me().upload("a.txt", "", "mine").await.status == 503).await;
    server.user("other").await.attach("b.txt", "theirs").await;
    drop(open);
    server.me().attach("a.txt", "mine").await;
}

#[tokio::test]
async fn strangers_who_stall_their_bodies_keep_nobody_from_signing_in() {
    let server = small_server().await;
    let padding = "x".repeat(200_000);
    let head = format!(
        "POST /api/session HTTP/1.1\r\nhost: a\r\npadding: {padding}\r\ntransfer-encoding: chunked\r\n\r\n1\r\n{{\r\n"
    );
    let mut open = Vec::new();
    for _ in 0..200 {
        open.push(stalled(&server, &head).await);
    }
    // Which are closed depends on the order in which the server reads their heads.
    let reads = open.iter_mut().map(async |socket| socket.read(&mut [0]).await.unwrap_or(0));
    let closed = reads.collect::<futures::stream::FuturesUnordered<_>>().take(40).collect::<Vec<_>>();
    let closed = tokio::time::timeout(std::time::Duration::from_secs(60), closed).await;
    assert_eq!(closed.expect("too few were closed"), [0; 40]);
    let stranger = Client::new(&server.url, "");
    assert_eq!(stranger.get("/assets/vendor/temml.js").await.status, 200);
    assert!(stranger.post("/api/session", json!({"token": server.token})).await.status < 300);
}

#[tokio::test]
async fn a_users_upload_is_not_closed_to_make_room_for_strangers() {
    let server = small_server().await;
    let token = &server.token;
    let head = format!("POST /api/attachments?name=a.txt HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {token}\r\n");
    let mut upload = stalled(&server, format!("{head}expect: 100-continue\r\ncontent-length: 2\r\n\r\n")).await;
    upload.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
    let mut open = Vec::new();
    for _ in 0..200 {
        open.push(stalled(&server, format!("GET / HTTP/1.1\r\npadding: {}", "x".repeat(200_000))).await);
    }
    assert_eq!(open[0].read(&mut [0]).await.unwrap_or(0), 0);
    upload.write_all(b"Hi").await.unwrap();
    let mut status = [0; 11];
    upload.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 20");
}

#[tokio::test]
async fn a_users_sockets_are_bounded_and_another_gets_one() {
    let server = small_server().await;
    let upgrade = format!(
        "GET /ws?token={} HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
         sec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\npadding: {}\r\n\r\n",
        server.token,
        "x".repeat(200_000),
    );
    let (mut open, mut status) = (Vec::new(), [0; 12]);
    while &status != b"HTTP/1.1 503" {
        assert!(open.len() < 60);
        let mut stream = stalled(&server, &upgrade).await;
        stream.read_exact(&mut status).await.unwrap();
        open.push(stream);
    }
    assert!(open.len() > 40);
    assert_eq!(server.user("other").await.hello(json!({})).await.1["type"], "hello_ok");
}

#[tokio::test]
async fn unfinished_headers_are_bounded_by_closing_the_oldest() {
    let server = Server::with(json!({"limits": {"header_timeout_seconds": 600}})).await;
    let head = format!("GET / HTTP/1.1\r\npadding: {}", "x".repeat(200_000));
    let mut open = Vec::new();
    for _ in 0..200 {
        open.push(stalled(&server, &head).await);
    }
    let closed = tokio::time::timeout(std::time::Duration::from_secs(60), open[0].read(&mut [0])).await;
    assert_eq!(closed.expect("the oldest is still open").unwrap_or(0), 0);
    server.me().get("/api/me").await.json(200);
}

#[tokio::test]
async fn a_form_without_its_boundary_is_not_held_whole() {
    let server = Server::start().await;
    let request = server.me().request("POST", "/v1/files").header("content-type", "multipart/form-data; boundary=a");
    let answer = request.body(vec![b'x'; 8 << 20]).send().await.unwrap();
    assert_eq!(answer.status(), 400);
    assert_has(answer.text().await.unwrap(), "Check its boundary");
}
