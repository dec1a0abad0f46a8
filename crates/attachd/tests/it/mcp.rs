//! MCP, by both transports. The official Python client is in `e2e/clients/`.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::symlink,
    process::Stdio,
};

use crate::harness::{fixtures::*, *};

fn call(tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

#[tokio::test]
async fn a_folders_files_are_read_as_they_are_now_and_nothing_outside_it() {
    let place = Server::prepare(json!({})).await;
    let (outside, folder) = (place.dir.path(), place.dir.path().join("docs"));
    fs::create_dir_all(folder.join("old")).unwrap();
    fs::write(outside.join("secret.txt"), "SECRET").unwrap();
    fs::write(folder.join("old/fee.txt"), "Fee: 40").unwrap();
    fs::write(folder.join("a.zip"), zip(&[("in/b.txt", "Packed")])).unwrap();
    symlink(outside.join("secret.txt"), folder.join("link.txt")).unwrap();
    symlink(outside, folder.join("up")).unwrap();

    let mut child = place.command(&["mcp", "docs"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = move |message: Value| {
        writeln!(input, "{message}").unwrap();
        if message["id"].is_null() { String::new() } else { output.next().unwrap().unwrap() }
    };
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    ask(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
    ask(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));

    assert_has(ask(call("list_files", json!({}))), "Files: 2.");
    assert_has(ask(call("read_file", json!({"name": "old/fee.txt"}))), "Fee: 40");
    fs::write(folder.join("old/fee.txt"), "Fee: 45").unwrap();
    assert_has(ask(call("search_files", json!({"query": "fee"}))), "Fee: 45");
    assert_has(ask(call("read_file", json!({"name": "a.zip/in/b.txt"}))), "Packed");
    for name in ["link.txt", "up/secret.txt", "../secret.txt", outside.join("secret.txt").to_str().unwrap()] {
        assert_has(ask(call("read_file", json!({"name": name}))), "There is no such file");
    }
    drop(ask);
    assert!(child.wait().unwrap().success());
}

#[tokio::test]
async fn stored_files_are_reached_by_their_user_alone() {
    let server = Server::start().await;
    let id = server.me().upload("a.pdf", "", pdf(&["Fee: 40"])).await.json(201)["fileId"].take();
    let ask = async |client: &Client, message: Value| {
        Answer::of(
            client.request("POST", "/mcp").header("accept", "application/json, text/event-stream").json(&message),
        )
        .await
    };
    assert_has(ask(&server.me(), call("read_file", json!({"name": "a.pdf"}))).await.text(), "Fee: 40");
    assert_has(ask(&server.me(), call("view_page", json!({"name": id, "page": 1}))).await.text(), "image/png");
    let other = server.user("other").await;
    assert_has(ask(&other, call("list_files", json!({}))).await.text(), "Files: 0.");
    assert_has(ask(&other, call("read_file", json!({"name": id}))).await.text(), "There is no such file");
    ask(&Client::new(&server.url, "wrong"), call("list_files", json!({}))).await.json(401);
}
