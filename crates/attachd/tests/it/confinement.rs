//! A parser that has been taken over reaches nothing, and none outlives the server.

use std::{fs, net::TcpListener};

use crate::harness::*;

/// A server whose Markdown ingester is this script.
async fn server_with(script: &str, ingest: Value) -> Server {
    let program = json!({"types": ["text/markdown"], "priority": 1, "command": ["bash", "-c", script]});
    Server::with(merged(on_disk(), json!({"ingest": merged(json!({"programs": [program]}), ingest)}))).await
}

/// What the model is sent of a file that the ingester has read.
async fn output_of(server: &Server) -> String {
    let me = server.me();
    me.chat().await.ask(&[&me.attach("a.md", "any").await]).await.completed();
    server.model.last().to_string()
}

#[tokio::test]
async fn an_ingester_cannot_read_the_data_write_elsewhere_or_connect() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let script = format!(
        r#"try() {{ if (eval "$2") >/dev/null 2>&1; then echo "$1 worked."; else echo "$1 failed."; fi; }}
        try catalog 'head -c 1 data/catalog.db'
        try listing 'ls data'
        try settings 'cat config.yaml'
        try writing 'echo x > escaped'
        try tcp 'exec 3<>/dev/tcp/127.0.0.1/{port}'
        try udp 'exec 3<>/dev/udp/127.0.0.1/{port}'
        try environment 'cat /proc/$(cat notes/server)/environ'
        try mode 'chmod 000 data/catalog.db'
        try owner 'chown "$(id -u)" data/catalog.db'
        try times 'touch -c data/catalog.db'
        try length 'truncate -s 0 data/catalog.db'
        try scratch 'echo x > "$TMPDIR/own"'
        try notes 'echo x > notes/own'"#
    );
    let server = server_with(&script, json!({})).await;
    fs::write(server.dir.path().join("notes/server"), server.pid().to_string()).unwrap();
    assert!(server.dir.path().join("data/catalog.db").is_file());
    let output = output_of(&server).await;
    for attempt in
        ["catalog", "listing", "settings", "writing", "tcp", "udp", "environment", "mode", "owner", "times", "length"]
    {
        assert_has(&output, &format!("{attempt} failed."));
    }
    assert_has(&output, "scratch worked.");
    assert_has(&output, "notes worked.");
    assert!(listener.accept().is_err() && !server.dir.path().join("escaped").exists());
}

#[tokio::test]
async fn the_operator_can_give_ingesters_the_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = format!("exec 3<>/dev/tcp/127.0.0.1/{} && echo connected", listener.local_addr().unwrap().port());
    assert_has(output_of(&server_with(&script, json!({"network": true})).await).await, "connected");
}

#[tokio::test]
async fn a_program_ends_with_a_server_that_is_killed() {
    let mut server = server_with("echo $$ > notes/new; mv notes/new notes/pid; exec sleep 100", json!({})).await;
    tokio::spawn(server.me().request("POST", "/api/attachments").header("x-filename", "a.md").body("slow").send());
    let noted = server.dir.path().join("notes/pid");
    eventually("the program's start", async || noted.exists()).await;
    let command = format!("/proc/{}/cmdline", fs::read_to_string(noted).unwrap().trim());
    let is_running = || fs::read(&command).is_ok_and(|line| !line.is_empty());
    assert!(is_running());
    server.kill();
    eventually("the program's end", async || !is_running()).await;
}
