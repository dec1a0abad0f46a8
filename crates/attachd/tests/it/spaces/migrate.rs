use super::*;

#[tokio::test]
async fn a_migration_leaves_nothing_if_it_fails_and_else_keeps_every_cid_and_removes_local_data() {
    let (pds, server) = start(json!({})).await;
    pds.world().lacks_spaces = true;
    let alice = pds.sign_in(&server, "alice.test").await;
    let (chat, file) = (alice.chat().await, alice.attach("a.pdf", fixtures::pdf(&["BMW MARKER"])).await);
    chat.ask(&[&text("MARKER?"), &file, &alice.attach("a.png", fixtures::png(4, 4)).await]).await;
    let before = alice.get(&chat.path).await.json(200);
    let fails = async |words| {
        assert_has(server.fail(&["user", "migrate", "alice.test"]).await, words);
        assert_eq!(alice.get("/api/me").await.json(200)["storage"], "local");
        assert_eq!(chat.blob(cid_of(&file)).await.status, 200);
    };
    fails("must first sign in").await;
    pds.world().lacks_spaces = false;
    pds.sign_in(&server, "alice.test").await;
    for method in ["uploadBlob", "getBlob"] {
        pds.world().fault = Some((method, 500));
        fails("was not moved").await;
        let world = pds.world();
        assert!(world.records.is_empty() && world.spaces.keys().all(|uri| uri.ends_with("/self")), "{method}");
    }
    pds.world().fault = None;
    assert_has(server.run(&["user", "migrate", "alice.test"]).await, "Moved 1 conversations and 3 blobs");
    assert_lacks(server.run(&["audit"]).await, cid_of(&file));

    assert_eq!(alice.get("/api/me").await.json(200)["storage"], "pds");
    assert_eq!(alice.get(&chat.path).await.json(200), before);
    assert!(server.files("blobs").is_empty() && !server.has_written("MARKER"));
    chat.ask(&[&text("Again.")]).await;
    assert_has(server.model.prompt(), "BMW MARKER");
}

#[tokio::test]
async fn a_token_users_chats_move_to_a_named_spaces_user() {
    let (pds, server) = start(json!({})).await;
    let (alice, chat) = (pds.sign_in(&server, "alice.test").await, server.me().chat().await);
    let part = server.me().attach("a.txt", "Some notes.").await;
    chat.keep(&[&part]).await;
    server.run(&["user", "migrate", "me", "--to", "did:plc:alice"]).await;
    server.me().get(&chat.path).await.refused(404, "No such conversation");
    assert_eq!(Chat { client: alice, path: chat.path }.blob(cid_of(&part)).await.text(), "Some notes.");
}

#[tokio::test]
async fn a_file_that_the_pds_refuses_blocks_nothing_and_moves_when_it_can() {
    let (pds, server) = start(json!({})).await;
    let (alice, chat) = (pds.sign_in(&server, "alice.test").await, server.me().chat().await);
    let (small, notes) =
        (server.me().attach("a.pdf", fixtures::pdf(&["Tides"])).await, server.me().attach("b.txt", "Notes").await);
    chat.keep(&[&small, &notes]).await;
    pds.world().fails_on_small_pdfs = true;
    let migrate = async || server.run(&["user", "migrate", "me", "--to", "did:plc:alice"]).await;
    assert_has(migrate().await, "The PDS refused a file of conversation");
    let moved = Chat { client: alice, path: chat.path.clone() };
    assert_has(moved.messages().await.to_string(), "The PDS refused the file a.pdf");
    assert_eq!(moved.blob(cid_of(&notes)).await.text(), "Notes");
    assert_eq!(chat.blob(cid_of(&small)).await.status, 200);

    pds.world().fails_on_small_pdfs = false;
    assert_lacks(migrate().await, "refused");
    assert_eq!((moved.blob(cid_of(&small)).await.status, chat.blob(cid_of(&small)).await.status), (200, 404));
}
