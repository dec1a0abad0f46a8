use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::{fixtures::*, *};

pub(crate) fn inline(name: &str, mime: &str, bytes: impl AsRef<[u8]>) -> Value {
    json!({"filename": name, "mime": mime, "size": 1, "data": base64(bytes), "ref_id": null})
}

fn message(attachments: Value) -> Value {
    json!({"type": "message", "content": "Look.", "attachments": attachments})
}

#[tokio::test]
async fn policy_is_advertised_and_has_no_attachment_key_when_disabled() {
    let policy_with = async |attachments: Value| {
        Server::with(json!({"gateway": {"attachments": attachments}})).await.me().hello(json!({})).await.1["policy"]
            .take()
    };
    let legacy = json!({"max_payload": 1_048_576, "heartbeat_ms": 30_000});
    let full = json!({
        "max_attachment_bytes": 10_485_760, "max_attachments": 10, "chunk_bytes": 262_144,
        "allowed_attachment_types": ["image/"],
    });
    assert_eq!(policy_with(json!({"allowed_types": ["image/"]})).await, merged(legacy.clone(), full));
    assert_eq!(policy_with(json!({"max_attachments": 0})).await, legacy);
    let place = Server::prepare(json!({"gateway": {"attachments": {"chunk_bytes": 0}}})).await;
    assert_has(place.fail(&["doctor"]).await, "gateway.attachments.chunk_bytes");
}

#[tokio::test]
async fn handshake_refuses_in_its_envelope() {
    let server = Server::start().await;
    for (fields, code, next) in [
        (json!({"agent_id": "nobody"}), "agent_not_found", "check_agent_id"),
        (json!({"protocol_min": 2, "protocol_max": 3}), "protocol_unsupported", "use_older_client"),
        (json!({"protocol": {"min": 0, "max": 0}}), "protocol_unsupported", "upgrade_client"),
    ] {
        let answer = server.me().hello(fields).await.1;
        assert_eq!([&answer["code"], &answer["next"]], [code, next]);
    }
    assert_eq!(server.me().hello(json!({"type": "join", "agent_id": "blind"})).await.1["type"], "joined");
    let early = server.me().connect().await.ask(message(json!([]))).await;
    assert_eq!([&early["type"], &early["message"]], ["error", "Not joined to a session. Send hello first."]);
    let (mut socket, answer) = Client::new(&server.url, "wrong").hello(json!({})).await;
    assert_eq!((&answer["code"], socket.next().await), (&json!("auth_required"), json!({"closed": 4003})));

    let mut request = format!("{}/ws", server.url.replace("http", "ws")).into_client_request().unwrap();
    request.headers_mut().insert("cookie", format!("attachd_session={}", server.token).parse().unwrap());
    request.headers_mut().insert("origin", "http://127.0.0.1:1".parse().unwrap());
    assert_eq!(Socket::open(request).await.next().await["code"], "origin_not_allowed");
}

#[tokio::test]
async fn specs_example_frame_reaches_the_model() {
    let server = Server::start().await;
    let mut socket = server.me().socket().await;
    let ref_id = socket.store("report.pdf", &pdf(&["Tables are here."])).await["attachment"]["ref_id"].take();
    let last = socket
        .turn(json!([
            {"filename": "note.txt", "mime": "text/plain", "size": 12, "data": "SGVsbG8sIHdvcmxkIQ=="},
            {"filename": "report.pdf", "mime": "application/pdf", "size": 4_194_304, "ref_id": ref_id},
            inline("rows.parquet", "application/x-parquet", b"PAR1\0\0\x01\x02"),
        ]))
        .await;
    assert_eq!((&last["content"], &last["outcome"]), (&json!("Hello there."), &json!({"status": "ok"})));
    for wanted in ["Hello, world!", "Tables are here.", "rows.parquet", "there is no text of it"] {
        assert_has(server.model.prompt(), wanted);
    }
}

#[tokio::test]
async fn every_bad_attachment_is_refused_and_the_socket_stays_open() {
    let limits = json!({"max_attachment_bytes": 200, "max_attachments": 2, "allowed_types": ["image/"]});
    let server = Server::with(json!({"gateway": {"attachments": limits}})).await;
    let (mut socket, good) = (server.me().socket().await, inline("a.png", "text/plain", png(1, 1)));
    let stored = async |name: &str, bytes: Vec<u8>| {
        let uploaded = server.me().upload(name, "", bytes).await.json(201);
        json!({"data": null, "ref_id": uploaded["fileId"]})
    };
    for (change, cause) in [
        (json!({"filename": ""}), "filename must be a non-empty string"),
        (json!({"mime": ""}), "mime must be a non-empty string"),
        (json!({"size": -1}), "size must be an integer >= 0"),
        (json!({"ref_id": "att_1"}), "not both"),
        (json!({"data": null}), "exactly one"),
        (json!({"data": "*"}), "data must be base64"),
        (json!("text"), "must be an object"),
        (json!({"data": null, "ref_id": "att_8f2c1a"}), "No such ref_id"),
        (json!({"data": base64(padded(png(1, 1), 201))}), "limit of 200"),
        (json!({"mime": "image/png", "data": base64("text")}), "not allowed"),
        (stored("a.png", padded(png(1, 1), 201)).await, "limit of 200"),
        (stored("a.png", b"text".to_vec()).await, "not allowed"),
    ] {
        socket.refuses(message(json!([merged(good.clone(), change)])), cause).await;
    }
    socket.refuses(message(json!("text")), "must be a list").await;
    socket.refuses(message(json!([good, good, good])), "at most 2").await;
    socket.refuses(message(json!([inline("a", "a", vec![0; 1 << 20])])), "chunked upload").await;
    assert_has(socket.store("a.png", b"text").await.to_string(), "not allowed");
    assert!(server.model.requests().is_empty());
    assert_eq!(socket.turn(json!([good])).await["outcome"]["status"], "ok");
}

#[tokio::test]
async fn upload_survives_refusals_and_a_restart_and_is_fetched_back() {
    let mut server = Server::with(json!({"gateway": {"attachments": {"chunk_bytes": 4}}})).await;
    let mut socket = server.me().socket().await;
    let id = socket.reserve("a.txt", 6).await;
    let sha256 = hex::encode(attachd_core::Cid::of(b"abcdef").sha256());
    let close = json!({"type": "attachment_close", "ref_id": id, "sha256": sha256});
    let ack = socket.ask(merged(chunk(&id, 4, "XX"), json!({"request_id": 7}))).await;
    assert_eq!(ack, json!({"type": "attachment_ack", "ref_id": id, "offset": 4, "request_id": 7}));
    socket.refuses(chunk(&id, 5, "fg"), "run past the file's size of 6 bytes").await;
    socket.refuses(close.clone(), "gaps").await;
    server.restart();
    let mut socket = server.me().socket().await;
    assert_eq!(socket.ask(json!({"type": "attachment_status", "ref_id": id})).await["missing"], json!([[0, 4]]));
    socket.ask(chunk(&id, 0, "abcd")).await;
    socket.refuses(close.clone(), "checksum").await;
    socket.ask(chunk(&id, 4, "ef")).await;
    for _ in 0..2 {
        assert_eq!(
            socket.ask(close.clone()).await["attachment"],
            json!({"filename": "a.txt", "mime": "text/plain", "size": 6, "ref_id": id})
        );
    }
    for (offset, data, eof) in [(0, "abcd", false), (4, "ef", true)] {
        let fetched = socket.ask(json!({"type": "attachment_fetch", "ref_id": id, "offset": offset})).await;
        assert_eq!((&fetched["data"], &fetched["eof"]), (&json!(base64(data)), &json!(eof)));
    }
}

#[tokio::test]
async fn open_uploads_are_limited_and_swept() {
    let server = Server::with(merged(on_disk(), json!({"limits": {"open_uploads": 1}}))).await;
    let mut socket = server.me().socket().await;
    let id = socket.reserve("a", 2).await;
    socket.ask(chunk(&id, 0, "a")).await;
    let reserve = json!({"type": "attachment_reserve", "filename": "b", "mime": "application/pdf", "size": 2});
    let refusal = socket.ask(reserve).await;
    assert_eq!((&refusal["code"], &refusal["ref_id"]), (&json!("rate_limited"), &Value::Null));
    assert_has(str_of(&refusal["message"]), "open uploads, which is the limit");
    assert_eq!(server.files("uploads").len(), 1);
    server.run(&["sweep", "--older-than", "0s"]).await;
    assert!(server.files("uploads").is_empty() && socket.reserve("b", 2).await.is_string());
}

#[tokio::test]
async fn busy_session_queues_pings_refuses_repeats_and_aborts() {
    let server = Server::start().await;
    let mut socket = server.me().socket().await;
    server.model.script([Step::Hang]);
    let first = json!({"type": "message", "content": "one", "request_id": "r1"});
    assert_eq!(socket.ask(first.clone()).await["status"], "accepted");
    assert_eq!(socket.next().await["data"]["content"], "Hello");
    assert_eq!(socket.ask(json!({"type": "ping"})).await, json!({"type": "pong"}));
    assert_eq!(socket.ask(first).await["status"], "duplicate");
    assert_eq!(socket.ask(json!({"type": "message", "content": "two"})).await["type"], "status");
    assert_eq!(socket.next().await["content"], "Message queued.");
    let aborted = socket.ask(json!({"type": "abort", "scope": "session"})).await;
    assert_eq!((&aborted["scope"], &aborted["pending_cancelled"]), (&json!("session"), &json!(1)));
    for content in ["Hello", ""] {
        assert_eq!(socket.until("status", "final").await["content"], content);
    }
    assert_eq!(socket.ask(json!({"type": "message", "content": "stop"})).await["type"], "no_active_turn");
    assert_eq!(socket.ask(json!({"type": "leave"})).await["type"], "left");
}

#[tokio::test]
async fn a_plain_abort_ends_only_the_running_turn() {
    let server = Server::start().await;
    for stop in [json!({"type": "message_abort"}), json!({"type": "message", "content": "/stop"})] {
        let mut socket = server.me().socket().await;
        server.model.script([Step::Hang, Step::Say("Second")]);
        socket.send(json!({"type": "message", "content": "one"})).await;
        socket.until("type", "token_stream").await;
        socket.send(json!({"type": "message", "content": "two"})).await;
        socket.until("content", "Message queued.").await;
        let aborted = socket.ask(stop).await;
        assert_eq!((&aborted["scope"], &aborted["pending_cancelled"]), (&json!("turn"), &json!(0)));
        for content in ["Hello", "Second"] {
            assert_eq!(socket.until("status", "final").await["content"], content);
        }
    }
}

#[tokio::test]
async fn a_reconnect_without_a_cursor_gets_the_reply_that_it_missed() {
    let mut server = Server::start().await;
    let (mut socket, _) = server.me().hello(json!({"session_id": "s"})).await;
    socket.turn(json!([])).await;
    server.model.script([Step::Hang]);
    socket.send(json!({"type": "message", "content": "two", "request_id": "second"})).await;
    socket.until("type", "token_stream").await;
    server.restart();
    let (mut socket, _) = server.me().hello(json!({"session_id": "s"})).await;
    assert_eq!(socket.next().await["event"]["data"]["request_id"], "second");
}

#[tokio::test]
async fn resumed_session_replays_and_ends_the_turn_that_a_restart_cut_off() {
    let mut server = Server::start().await;
    let (mut socket, _) = server.me().hello(json!({"session_id": "s"})).await;
    server.model.script([Step::Hang]);
    socket.send(message(json!([]))).await;
    socket.until("type", "token_stream").await;
    server.restart();
    let (mut socket, welcome) = server.me().hello(json!({"session_id": "s", "since": 1})).await;
    assert_eq!((&welcome["resumed"], &welcome["cursor"]), (&json!(true), &json!(2)));
    assert_eq!(socket.next().await["event"]["data"]["data"]["content"], "Hello");
    let outcome = socket.until("status", "final").await["outcome"].take();
    assert_eq!([&outcome["status"], &outcome["error"]["code"]], ["error", "internal"]);
    assert_has(str_of(&outcome["error"]["message"]), "server stopped");
    assert_eq!(server.user("other").await.hello(json!({"session_id": "s", "since": 0})).await.1["resumed"], false);
}

#[tokio::test]
async fn silent_client_is_pinged_and_then_dropped() {
    let server = Server::with(json!({"gateway": {"heartbeat_ms": 400}})).await;
    let mut socket = server.me().socket().await;
    assert_eq!(
        [socket.next().await, socket.next().await, socket.next().await],
        [json!({"type": "ping"}), json!({"type": "ping"}), json!({"closed": 4002})]
    );
}
