//! The chat specification's acceptance criteria for locally stored users, one test each.

use crate::harness::{fixtures::*, *};

const NO_BLOB: &str = r#"{"error":"NotFound","message":"No such blob."}"#;

#[tokio::test]
async fn uploading_a_png_returns_an_image_part_that_can_be_fetched_once_sent() {
    let server = Server::start().await;
    let (chat, part) = (server.me().chat().await, server.me().attach("dot.png", png(4, 4)).await);
    assert_eq!(part["$type"], "network.sharedcomputer.chat.defs#imagePart");
    chat.keep(&[&part]).await;
    let blob = chat.blob(cid_of(&part)).await;
    assert_eq!((blob.status, &blob.body[..]), (200, &png(4, 4)[..]));
    for (header, value) in [
        ("content-type", "image/png"),
        ("x-content-type-options", "nosniff"),
        ("cache-control", "private, max-age=31536000, immutable"),
        ("vary", "Cookie"),
        ("content-disposition", "inline; filename=\"dot.png\"; filename*=UTF-8''dot.png"),
    ] {
        assert_eq!(blob.header(header), value);
    }
}

#[tokio::test]
async fn blob_route_is_404_for_an_unreferenced_cid_and_for_another_users_conversation() {
    let server = Server::start().await;
    let (chat, part) = (server.me().chat().await, server.me().attach("dot.png", png(4, 4)).await);
    chat.blob(cid_of(&part)).await.refused(404, NO_BLOB);
    chat.keep(&[&part]).await;
    server.me().chat().await.blob(cid_of(&part)).await.refused(404, NO_BLOB);
    let other = server.user("other").await;
    other.attach("dot.png", png(4, 4)).await;
    Chat { client: other, path: chat.path }.blob(cid_of(&part)).await.refused(404, NO_BLOB);
}

#[tokio::test]
async fn blob_route_serves_a_pdf_inline_when_named_and_any_other_file_as_a_download() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let (report, note) = (me.attach("a.pdf", pdf(&["Hi"])).await, me.attach("a.txt", "<script>1</script>").await);
    chat.keep(&[&report, &note]).await;
    let served = chat.blob(&format!("{}?type=application/pdf", cid_of(&report))).await;
    assert_eq!(served.header("content-type"), "application/pdf");
    assert!(served.header("content-disposition").starts_with("inline"));
    for query in ["", "?type=text/html", "?type=image/svg%2Bxml"] {
        let served = chat.blob(&format!("{}{query}", cid_of(&note))).await;
        assert_eq!(served.header("content-type"), "text/plain");
        assert!(served.header("content-disposition").starts_with("attachment"));
    }
}

#[tokio::test]
async fn uploading_a_pdf_returns_a_file_part_with_its_text_as_a_plain_text_blob() {
    let server = Server::start().await;
    let (chat, part) =
        (server.me().chat().await, server.me().attach("a.pdf", pdf(&["First page.", "Second page."])).await);
    assert_eq!((&part["name"], &part["extracted"]["method"]), (&json!("a.pdf"), &json!("text")));
    assert_eq!(part["extracted"]["text"]["mimeType"], "text/plain");
    chat.keep(&[&part]).await;
    let text = chat.blob(str_of(&part["extracted"]["text"]["ref"]["$link"])).await.text();
    assert_eq!(text.split('\u{c}').map(str::trim).collect::<Vec<_>>(), ["First page.", "Second page."]);
}

#[tokio::test]
async fn pdf_without_a_text_layer_fails_saying_so() {
    Server::start().await.me().upload("scan.pdf", "application/pdf", pdf(&[SCAN])).await.refused(422, "no text layer");
}

#[tokio::test]
async fn unsupported_type_is_415() {
    let server = Server::start().await;
    server
        .me()
        .upload("a.rar", "application/vnd.rar", *b"Rar!\x1a\x07\x01\0\0\0\0\0")
        .await
        .refused(415, "application/vnd.rar");
}

#[tokio::test]
async fn a_photo_that_needs_a_missing_program_is_415_and_names_its_package() {
    let mut server = Server::prepare(json!({})).await;
    server.env.push(("PATH", "/nowhere".into()));
    server.restart();
    server.me().upload("photo", "", *b"\0\0\0\x18ftypheic\0\0\0\0mif1heic").await.refused(415, "libheif");
}

#[tokio::test]
async fn files_over_the_size_limits_are_413() {
    let server = Server::start().await;
    let me = server.me();
    me.upload("a.png", "image/png", padded(png(4, 4), 20_000_000)).await.json(201);
    for label in ["image/png", "application/octet-stream"] {
        let answer = me.upload("a.png", label, padded(png(4, 4), 20_000_001)).await;
        answer.refused(413, "PayloadTooLarge");
        answer.refused(413, "the limit is 20000000 bytes");
    }
    let chunks = futures::stream::iter([50_000_000, 1].map(|size| Ok::<_, std::io::Error>(vec![b'a'; size])));
    Answer::of(me.request("POST", "/api/attachments").body(reqwest::Body::wrap_stream(chunks)))
        .await
        .refused(413, "50000000");
}

#[tokio::test]
async fn local_blobs_get_the_cid_that_a_pds_computes() {
    let server = Server::with(on_disk()).await;
    let cid = "bafkreifjjcie6lypi6ny7amxnfftagclbuxndqonfipmb64f2km2devei4";
    assert_eq!(cid_of(&server.me().attach("a.txt", "hello world\n").await), cid);
    let dir = server.dir.path().join("data/blobs").join(str_of(&server.me().get("/api/me").await.json(200)["did"]));
    assert_eq!(std::fs::read_to_string(dir.join(cid)).unwrap(), "hello world\n");
    assert_eq!(
        std::fs::read_to_string(dir.join(format!("{cid}.json"))).unwrap(),
        r#"{"mimeType":"text/plain","size":12}"#
    );
}

#[tokio::test]
async fn highest_priority_ingester_runs() {
    let program = |priority: i32, says: &str| {
        let command = ["echo", says];
        json!({"types": ["application/pdf"], "priority": priority, "method": "ocr", "command": command})
    };
    let server =
        Server::with(json!({"ingest": {"programs": [program(1, "low"), program(9, "high"), program(-1, "last")]}}))
            .await;
    let part = server.me().attach("a.pdf", pdf(&["built in"])).await;
    assert_eq!(part["extracted"]["method"], "ocr");
    assert_eq!(part["extracted"]["text"]["ref"]["$link"], attachd_core::Cid::of(b"high\n").to_string());
}

#[tokio::test]
async fn image_sent_to_a_model_without_vision_fails_before_any_model_call() {
    let server = Server::start().await;
    let reply = server.me().chat().await.ask_of("blind", &[&server.me().attach("dot.png", png(4, 4)).await]).await;
    assert_has(reply.error(), "cannot read images");
    assert!(server.model.requests().is_empty());
}

#[tokio::test]
async fn extracted_text_reaches_the_model_headed_by_the_file_name() {
    let server = Server::start().await;
    server
        .me()
        .chat()
        .await
        .ask(&[&server.me().attach("report.pdf", pdf(&["Sales rose."])).await, &text("Why?")])
        .await;
    let message = text_of(server.model.last()["messages"].as_array().unwrap().last().unwrap());
    assert!(message.starts_with("# report.pdf\n"), "{message}");
    assert_has(message, "Sales rose.");
}

#[tokio::test]
async fn sweep_removes_old_unreferenced_blobs_and_keeps_referenced_ones() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let (sent, unsent) = (me.attach("a.pdf", pdf(&["sent"])).await, me.attach("b.pdf", pdf(&["unsent"])).await);
    chat.keep(&[&sent]).await;
    assert_has(server.run(&["sweep"]).await, "Removed 0 blobs");
    assert_has(server.run(&["sweep", "--older-than", "0s", "--dry-run"]).await, "Would remove 2 blobs");
    assert_has(server.run(&["sweep", "--older-than", "0s"]).await, "Removed 2 blobs");
    chat.send(json!({"parts": [unsent]})).await.refused(400, "You have no blob");
    assert_eq!(chat.blob(cid_of(&sent)).await.body, pdf(&["sent"]));
}
