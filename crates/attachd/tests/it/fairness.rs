//! What one user can take of the workers and the disk.

use std::fs;

use crate::harness::*;

/// A server on which each Markdown file takes a minute, and leaves a line in `notes/runs`.
async fn slow_server(ingest: Value) -> Server {
    let command = ["sh", "-c", "echo run >> notes/runs; sleep 60"];
    let program = json!({"types": ["text/markdown"], "priority": 1, "command": command});
    Server::with(json!({"ingest": merged(json!({"programs": [program]}), ingest)})).await
}

fn runs(server: &Server) -> usize {
    fs::read_to_string(server.dir.path().join("notes/runs")).unwrap_or_default().lines().count()
}

#[tokio::test]
async fn a_small_upload_is_read_while_another_users_slow_files_wait() {
    let server = slow_server(json!({"workers": 4, "queue": 4})).await;
    for number in 0..12 {
        let upload = server.me().request("POST", "/api/attachments").header("x-filename", "a.md");
        tokio::spawn(upload.body(format!("slow {number}")).send());
    }
    eventually("the slow files' start", async || runs(&server) >= 3).await;
    let other = server.user("other").await;
    let read = other.attach("b.txt", "hello world");
    tokio::time::timeout(std::time::Duration::from_secs(40), read).await.expect("it waited for the slow files");
}

#[tokio::test]
async fn a_deleted_file_gives_up_its_place() {
    let server = slow_server(json!({"workers": 1, "queue": 0})).await;
    let me = server.me();
    let file = me.create_file("a.md", "slow").await.json(200);
    eventually("the slow file's start", async || runs(&server) == 1).await;
    me.call("DELETE", &format!("/v1/files/{}", str_of(&file["id"])), json!({})).await.json(200);
    eventually("a free worker", async || me.upload("b.txt", "", "quick").await.status == 201).await;
}

#[tokio::test]
async fn messages_count_to_the_quota_and_can_be_read_and_deleted_past_it() {
    let mut server = Server::with(json!({"storage": {"quota_bytes": 100_000}})).await;
    let chat = server.me().chat().await;
    let long = text(&"word ".repeat(12_000));
    chat.keep(&[&long, &server.me().attach("a.txt", "The needle").await]).await;
    chat.send(json!({"parts": [long]})).await.refused(413, "storage quota");

    let settings = server.dir.path().join("config.yaml");
    fs::write(&settings, fs::read_to_string(&settings).unwrap().replace("_bytes\":100000", "_bytes\":10")).unwrap();
    server.restart();
    let me = server.me();
    me.upload("b.txt", "", "x").await.refused(413, "storage quota");
    assert_has(me.get(&chat.path).await.text(), "a.txt");
    assert!(me.call("DELETE", &chat.path, json!({})).await.status < 300);
}

#[tokio::test]
async fn text_that_a_file_unpacks_to_counts_to_the_quota() {
    let server = Server::with(merged(on_disk(), json!({"storage": {"quota_bytes": 200_000}}))).await;
    let lines: String = (0..60_000).map(|number| format!("The same long line again, {}\n", number % 7)).collect();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, lines.as_bytes()).unwrap();
    server.me().upload("log.txt.gz", "", packed.finish().unwrap()).await.refused(413, "storage quota");
    let kept: u64 = server.files("blobs").iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(kept <= 200_000, "{kept}");
}

#[tokio::test]
async fn open_uploads_count_to_the_quota() {
    let server = Server::with(json!({"storage": {"quota_bytes": 50_000}})).await;
    let mut socket = server.me().socket().await;
    socket.reserve("a.txt", 30_000).await;
    let second = json!({"type": "attachment_reserve", "filename": "b.txt", "mime": "text/plain", "size": 30_000});
    socket.refuses(second, "storage quota").await;
}

#[tokio::test]
async fn deeply_nested_html_is_read_and_stays_small() {
    let server = Server::start().await;
    for (tag, depth) in [("<blockquote>x ", 3000), ("<font>x ", 10_000), ("<ul><li>x ", 3000), ("<table><td>x ", 1000)]
    {
        let part = server.me().attach("deep.html", tag.repeat(depth) + "The end").await;
        assert!(part["extracted"]["text"]["size"].as_u64().unwrap() < 500_000, "{tag}: {part}");
    }
}
