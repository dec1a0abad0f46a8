//! What an operator relies on: probes, metrics, logs, draining, removal, `verify`.

use crate::harness::{fixtures::*, *};

#[tokio::test]
async fn probes_are_open_and_metrics_need_their_token() {
    let server = Server::with(json!({"metrics": {"token": "scrape"}})).await;
    let me = server.me();
    me.chat().await.ask(&[&me.attach("a.txt", "12345").await]).await;
    for client in [Client::new(&server.url, ""), me.clone()] {
        for path in ["/healthz", "/readyz"] {
            let answer = client.get(path).await;
            assert_eq!((answer.status, answer.text().as_str()), (200, "ok\n"), "{path}");
        }
        client.get("/metrics").await.refused(401, "Metrics need the token");
    }
    let metrics = Client::new(&server.url, "scrape").get("/metrics").await.text();
    for line in [
        "attachd_request_seconds_count{route=\"/api/conversations/{skey}/messages\",status=\"201\"} 1",
        "attachd_extraction_seconds_count{outcome=\"ok\"} 1",
        "attachd_turn_seconds_count{door=\"chat\",outcome=\"ok\"} 1",
        "attachd_received_bytes_total 5",
    ] {
        assert_has(&metrics, line);
    }
}

#[tokio::test]
async fn log_lines_are_json_with_the_requests_id() {
    let server = Server::start().await;
    let answer = Answer::of(server.me().request("GET", "/metrics?token=hidden").header("x-request-id", "abc-1")).await;
    assert_eq!((answer.status, answer.header("x-request-id")), (401, "abc-1"));
    answer.refused(401, "Metrics need the token");
    eventually("the log line", async || server.log().contains("abc-1")).await;
    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines
            .iter()
            .any(|line| line["span"]["request_id"] == "abc-1" && line["route"] == "/metrics" && line["status"] == 401)
    );
    assert_lacks(server.log(), "hidden");
}

#[tokio::test]
async fn sigterm_lets_an_upload_finish_and_ends_a_stuck_reply_on_record() {
    let script = "touch notes/begun; while [ ! -e go ]; do sleep 0.1; done; cat";
    let programs = json!([{"types": ["text/markdown"], "command": ["sh", "-c", script]}]);
    let mut server = Server::with(json!({"limits": {"drain_seconds": 5}, "ingest": {"programs": programs}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    server.model.script([Step::Hang]);
    chat.begin("mock", &[&text("Hi")]).await;
    let stop = async {
        eventually("the upload's start", async || server.dir.path().join("notes/begun").exists()).await;
        server.terminate();
        eventually("the drain's start", async || server.log().contains("draining")).await;
        std::fs::write(server.dir.path().join("go"), "").unwrap();
    };
    let (part, ()) = tokio::join!(me.attach("a.md", "text"), stop);
    assert!(server.exited().await);
    server.restart();
    let chat = Chat { client: server.me(), path: chat.path };
    let reply = chat.messages().await[1]["value"].take();
    assert_eq!((&reply["status"], &reply["content"]["parts"][0]["text"]), (&json!("error"), &json!("Hello")));
    assert_has(str_of(&reply["error"]), "server stopped");
    chat.keep(&[&part]).await;
}

#[tokio::test]
async fn removing_a_user_leaves_only_audit_records_of_ids() {
    let server = Server::with(on_disk()).await;
    let user = server.user("MARKER").await;
    let (did, chat, part) = (
        user.get("/api/me").await.json(200)["did"].take(),
        user.chat().await,
        user.attach("MARKER.txt", "MARKER 1").await,
    );
    chat.ask(&[&text("MARKER"), &part]).await;
    chat.blob(cid_of(&part)).await;
    user.create_file("MARKER.txt", "MARKER 2").await.json(200);
    user.entity("Project", json!({"name": "MARKER"})).await;
    user.prompt(
        &user.session().await,
        json!([association(&user.handle("MARKER.txt", "MARKER 3").await, &json!("syn1"))]),
    )
    .await;
    let mut socket = user.socket().await;
    let open = socket.reserve("MARKER.pdf", 100).await;
    assert_eq!(socket.ask(chunk(&open, 0, "MARKER 4")).await["type"], "attachment_ack");
    assert!(server.has_written("MARKER"));

    server.run(&["user", "remove", "MARKER"]).await;
    user.get("/api/me").await.refused(401, "The token is not valid.");
    assert!(!server.has_written("MARKER"));
    assert_has(server.run(&["audit", "--user", str_of(&did)]).await, cid_of(&part));
}

#[tokio::test]
async fn verify_names_each_damaged_blob() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    let parts = futures::future::join_all((1..=4).map(|width| me.attach("a.png", png(width, 1)))).await;
    me.chat().await.keep(&parts.iter().collect::<Vec<_>>()).await;
    assert_has(server.run(&["verify"]).await, "and 1 messages: all sound");
    let path =
        |index: usize| server.files("blobs").into_iter().find(|path| path.ends_with(cid_of(&parts[index]))).unwrap();
    std::fs::remove_file(path(0)).unwrap();
    std::fs::write(path(1), [png(2, 1), vec![0]].concat()).unwrap();
    std::fs::write(path(2), &png(3, 1)[..9]).unwrap();
    let output = server.output(&["verify"]).await;
    assert_eq!(output.status.code(), Some(1));
    for fault in [
        format!("{} is missing", cid_of(&parts[0])),
        format!("{} is damaged", cid_of(&parts[1])),
        format!("{} is damaged", cid_of(&parts[2])),
        "3 faults".to_owned(),
    ] {
        assert_has(String::from_utf8_lossy(&output.stdout), &fault);
    }
}
