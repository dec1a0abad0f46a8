use super::*;

#[tokio::test]
async fn a_full_chat_leaves_no_byte_on_the_server() {
    let (pds, server) = start(json!({})).await;
    pds.world().new_uris = true;
    let alice = pds.sign_in(&server, "alice.test").await;
    // Large enough that a local user's upload would go to a temporary file.
    let picture = fixtures::padded(fixtures::png(8, 8), 1 << 20);
    let uploaded =
        alice.upload("MARKER.pdf", "application/pdf", fixtures::pdf(&["MARKER in the file"])).await.json(201);
    assert_eq!(uploaded.get("fileId"), None);
    let (file, image, chat) = (&uploaded["part"], alice.attach("a.png", picture.clone()).await, alice.chat().await);
    server.model.script([Step::Call("search_files", json!({"query": "MARKER"})), Step::Say("MARKER in the reply")]);
    assert_eq!(chat.ask(&[&text("MARKER in the question"), file, &image]).await.text(), "MARKER in the reply");
    assert_has(server.model.last().to_string(), "data:image/");
    assert_lacks(server.model.last()["tools"].to_string(), "run_python");

    let fetches = || pds.world().calls.iter().filter(|path| path.ends_with("getBlob")).count();
    let before = fetches();
    chat.ask(&[&text("Again.")]).await;
    assert_has(server.model.prompt(), "MARKER in the file");
    assert_eq!(fetches(), before + 2, "each turn fetches the text and the image anew");

    assert_eq!(chat.blob(cid_of(&image)).await.body, picture);
    let served = chat.blob(&format!("{}?type=application/pdf", cid_of(file))).await;
    assert_eq!(
        (served.header("content-type"), served.header("content-disposition")),
        ("application/pdf", r#"inline; filename="MARKER.pdf"; filename*=UTF-8''MARKER.pdf"#)
    );
    let listed = alice.get("/api/conversations").await.json(200)["conversations"][0].take();
    assert_eq!(listed["title"], "MARKER in the question");
    assert!(str_of(&listed["uri"]).starts_with("at:space/did:plc:alice/"));
    assert_eq!(chat.messages().await.as_array().unwrap().len(), 4);
    assert!(["MARKER", cid_of(file), cid_of(&image)].iter().all(|marker| !server.has_written(marker)));
    assert_eq!([server.files("blobs"), server.files("tmp")].concat(), [] as [std::path::PathBuf; 0]);

    alice.call("DELETE", &chat.path, json!({})).await.json(200);
    let world = pds.world();
    assert_eq!((world.records.len(), world.blobs.len()), (0, 0));
}

#[tokio::test]
async fn the_pdss_refusal_is_404_and_its_failure_is_not() {
    let (pds, server) = start(json!({"timeout_seconds": 2})).await;
    let (alice, bob) = (pds.sign_in(&server, "alice.test").await, pds.sign_in(&server, "bob.test").await);
    let (sent, unsent) =
        (alice.attach("a.png", fixtures::png(1, 1)).await, alice.attach("b.png", fixtures::png(2, 2)).await);
    let (chat, other) = (alice.chat().await, alice.chat().await);
    chat.keep(&[&sent]).await;
    let bobs = Chat { client: bob.clone(), path: chat.path.clone() };
    pds.world().calls.clear();
    for (chat, part) in [(&chat, &unsent), (&other, &sent), (&bobs, &sent)] {
        chat.blob(cid_of(part)).await.refused(404, "No such blob");
    }
    assert_eq!(pds.world().calls, ["/xrpc/com.atproto.space.getBlob"; 3]);
    bob.chat().await.send(json!({"parts": [sent]})).await.refused(400, "BlobNotFound");

    pds.world().fault = Some(("space.", 429));
    assert_eq!(alice.get(&chat.path).await.header("retry-after"), "3000");
    for (fault, status, words) in
        [(500, 502, "Your PDS refused (500"), (404, 502, "Your PDS refused (404"), (0, 504, "took too long to answer")]
    {
        pds.world().fault = Some(("space.", fault));
        chat.blob(cid_of(&sent)).await.refused(status, words);
        alice.get(&chat.path).await.refused(status, words);
    }
    pds.world().fault = None;
    pds.world().blobs.values_mut().for_each(|(_, bytes)| *bytes = "other".into());
    chat.blob(cid_of(&sent)).await.refused(502, "other bytes");
}

#[tokio::test]
async fn limits_of_the_pds_and_of_memory_are_refusals() {
    let (pds, server) = start(json!({"memory_mb": 8})).await;
    let alice = pds.sign_in(&server, "alice.test").await;
    let upload = async |size| alice.upload("a.png", "image/png", fixtures::padded(fixtures::png(1, 1), size)).await;
    upload(5_242_880).await.json(201);
    upload(5_242_881).await.refused(413, "request entity too large");
    upload(9 << 20).await.refused(413, "holds for spaces users");
    alice.get("/v1/files").await.refused(403, "only the chat API");

    pds.world().fault = Some(("uploadBlob", 0));
    pds.world().calls.clear();
    let second = async {
        eventually("the first upload is held", async || !pds.world().calls.is_empty()).await;
        upload(5 << 20).await
    };
    tokio::select! {
        _ = upload(5 << 20) => panic!("the PDS never answers"),
        refused = second => {
            refused.refused(503, "busy with other files");
            assert_eq!(refused.header("retry-after"), "2");
        }
    }
}

#[tokio::test]
async fn extracted_text_stays_plain_whatever_the_pds_takes_it_for() {
    let (pds, server) = start(json!({})).await;
    let alice = pds.sign_in(&server, "alice.test").await;
    let chat = alice.chat().await;
    for start in ["BMW", "GIFT", "MZ", "Plain"] {
        let words = format!("{start} figures");
        for part in [
            alice.attach("a.txt", words.clone()).await,
            alice.attach("a.md", words.clone()).await,
            alice.attach("a.pdf", fixtures::pdf(&[&words])).await,
        ] {
            chat.keep(&[&part]).await;
            let served = chat.blob(str_of(&part["extracted"]["text"]["ref"]["$link"])).await;
            assert_eq!((served.header("content-type"), served.text().trim()), ("text/plain", &*words));
        }
    }
    alice.attach("a.txt", "a,b\n1,2\n").await;
    chat.keep(&[&alice.attach("a.csv", "a,b\n1,2\n").await]).await;
}

#[tokio::test]
async fn another_apps_part_does_not_break_the_chat() {
    let (pds, server) = start(json!({})).await;
    let chat = pds.sign_in(&server, "alice.test").await.chat().await;
    chat.keep(&[&text("First."), &text("Second.")]).await;
    pds.world().last_message()["content"]["parts"][1] = json!({"$type": "com.example#new"});
    chat.ask(&[&text("Go on.")]).await;
    assert_has(server.model.prompt(), "First.\n\n[This part of the message is in a form");
}

#[tokio::test]
async fn reply_left_pending_on_the_pds_holds_up_no_later_turn() {
    let (pds, server) = start(json!({})).await;
    let chat = pds.sign_in(&server, "alice.test").await.chat().await;
    chat.ask(&[&text("First.")]).await;
    pds.world().last_message()["status"] = "pending".into();
    assert_eq!(chat.messages().await[1]["value"]["status"], "pending");
    chat.ask(&[&text("Go on.")]).await;
    assert_has(server.model.prompt(), "Go on.");
}
