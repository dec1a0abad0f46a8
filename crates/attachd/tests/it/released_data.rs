//! Data directories that released versions wrote. An archive is never changed: a new format adds another.
//!
//! Each has `data/`, and in `expected.json` its users' tokens and what that version answered.

use crate::harness::*;

#[tokio::test]
async fn format_1_opens_whole() {
    let mut server = Server::prepare(on_disk()).await;
    let archive = std::io::Cursor::new(include_bytes!("../fixtures/format-1.zip"));
    zip::ZipArchive::new(archive).unwrap().extract(server.dir.path()).unwrap();
    let expected: Value =
        serde_json::from_slice(&std::fs::read(server.dir.path().join("expected.json")).unwrap()).unwrap();
    assert_has(server.run(&["sweep", "--older-than", "0s"]).await, "Removed 0 blobs");
    assert_has(server.run(&["verify"]).await, "and 2 messages: all sound");
    assert_eq!(server.run(&["audit"]).await.matches("\"stage\"").count(), 2);

    server.restart();
    let [owner, reader] = ["owner", "reader"].map(|user| Client::new(&server.url, str_of(&expected[user])));
    let chat = Chat { client: owner.clone(), path: format!("/api/conversations/{}", str_of(&expected["skey"])) };
    let messages = chat.messages().await;
    assert_eq!(messages, expected["messages"]);
    assert!(chat.blob(cid_of(&messages[0]["value"]["content"]["parts"][0])).await.body.starts_with(b"%PDF"));
    chat.ask(&[&text("Again?")]).await;
    assert_has(server.model.prompt(), "The ferry leaves at nine.");
    assert_has(server.model.last().to_string(), "data:image/png");

    let file = format!("/v1/files/{}", str_of(&expected["file"]["id"]));
    assert_eq!(owner.get(&file).await.json(200)["filename"], "fares.csv");
    assert_eq!(owner.get(&format!("{file}/content")).await.text(), "route,fare\nnorth,12\n");
    let shared = json!([association(&expected["handle"], &expected["entity"])]);
    assert_eq!(outcomes(&reader.prompt(&reader.session().await, shared).await), ["STAGED"]);
}
