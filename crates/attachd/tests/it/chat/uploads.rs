use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::harness::{fixtures::*, *};

/// A connection that has announced an upload of `length` bytes.
async fn announce(server: &Server, length: usize) -> TcpStream {
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "POST /api/attachments HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\nContent-Length: {length}\r\n\r\n",
        server.token
    );
    socket.write_all(head.as_bytes()).await.unwrap();
    socket
}

async fn status_line(mut socket: TcpStream) -> String {
    let mut line = [0; 12];
    socket.read_exact(&mut line).await.unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

#[tokio::test]
async fn content_length_over_the_limit_is_refused_before_the_body() {
    let server = Server::start().await;
    assert_eq!(status_line(announce(&server, 50_000_001).await).await, "HTTP/1.1 413");
}

#[tokio::test]
async fn stalled_body_is_408() {
    let server = Server::with(json!({"limits": {"stall_timeout_seconds": 1}})).await;
    assert_eq!(status_line(announce(&server, 10).await).await, "HTTP/1.1 408");
}

#[tokio::test]
async fn dropped_connection_or_killed_server_leaves_no_blob_and_no_temp_file() {
    let mut server = Server::with(on_disk()).await;
    for is_killed in [false, true] {
        let mut socket = announce(&server, 5_000_000).await;
        socket.write_all(&vec![b'a'; 2_000_000]).await.unwrap();
        eventually("a temp file", async || !server.files("tmp").is_empty()).await;
        if is_killed {
            server.restart();
        }
        drop(socket);
        eventually("no temp file", async || server.files("tmp").is_empty()).await;
        assert!(server.files("blobs").is_empty());
    }
}

#[tokio::test]
async fn each_unreadable_file_has_its_cause_named() {
    let server = Server::start().await;
    let whole = pdf(&["one", "two"]);
    for (bytes, cause) in
        [(locked_pdf(), "password"), (whole[..whole.len() / 2].to_vec(), "truncated"), (Vec::new(), "empty")]
    {
        server.me().upload("a.pdf", "application/pdf", bytes).await.refused(422, cause);
    }
    server.me().upload("a.txt", "text/plain", " \n").await.refused(422, "no text");
}

#[tokio::test]
async fn names_survive_upload_and_download() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    for sent in ["résumé \"v2\".pdf", "r%C3%A9sum%C3%A9%20%22v2%22.pdf"] {
        let part = server.me().attach(sent, pdf(&[sent])).await;
        assert_eq!(part["name"], "résumé \"v2\".pdf");
        chat.keep(&[&part]).await;
        assert_has(
            chat.blob(cid_of(&part)).await.header("content-disposition"),
            "filename*=UTF-8''r%C3%A9sum%C3%A9%20%22v2%22.pdf",
        );
    }
}

#[tokio::test]
async fn part_is_found_again_by_any_spelling_of_its_id() {
    let server = Server::start().await;
    let uploaded = server.me().upload("a.txt", "text/plain", "note").await.json(201);
    let hex = str_of(&uploaded["fileId"]).strip_prefix("att_").unwrap();
    for id in [format!("att_{hex}"), format!("file-{hex}"), i64::from_str_radix(hex, 16).unwrap().to_string()] {
        assert_eq!(server.me().get(&format!("/api/attachments/{id}")).await.json(200), uploaded);
    }
}

#[tokio::test]
async fn text_over_the_cap_says_where_it_ends() {
    let server = Server::start().await;
    let (chat, part) = (server.me().chat().await, server.me().attach("big.txt", "é€ line\n".repeat(1_900_000)).await);
    chat.keep(&[&part]).await;
    let text = chat.blob(str_of(&part["extracted"]["text"]["ref"]["$link"])).await.body;
    assert!((19_999_990..=20_000_000).contains(&text.len()));
    assert!(str::from_utf8(&text).unwrap().ends_with("The file goes on.]\n"));
}
