//! Data directories that released versions wrote. An archive is never changed: a new format adds another.
//!
//! Each has `data/`, and in `expected.json` its users' tokens and what that version answered.

use crate::harness::*;

/// A server that is not started, and what the release answered.
async fn unpacked(archive: &[u8], config: Value) -> (Server, Value) {
    let server = Server::prepare(merged(on_disk(), config)).await;
    zip::ZipArchive::new(std::io::Cursor::new(archive)).unwrap().extract(server.dir.path()).unwrap();
    let expected = serde_json::from_slice(&std::fs::read(server.dir.path().join("expected.json")).unwrap()).unwrap();
    (server, expected)
}

#[tokio::test]
async fn format_1_opens_whole() {
    let (mut server, expected) = unpacked(include_bytes!("../fixtures/format-1.zip"), json!({})).await;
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

#[tokio::test]
async fn format_2_opens_whole_and_its_files_can_be_deleted() {
    let for_ever = json!({"clients": {"response_seconds": 100 * 365 * 86_400_u64}});
    let (mut server, expected) = unpacked(include_bytes!("../fixtures/format-2.zip"), for_ever).await;
    server.run(&["sweep", "--older-than", "0s"]).await;
    assert_has(server.run(&["verify"]).await, "all sound");
    server.restart();
    let owner = Client::new(&server.url, str_of(&expected["owner"]));
    let chat = Chat { client: owner.clone(), path: format!("/api/conversations/{}", str_of(&expected["skey"])) };
    let messages = chat.messages().await;
    assert_eq!(messages, expected["messages"]);
    let parts = &messages[0]["value"]["content"]["parts"];
    assert_eq!(base64(chat.blob(&format!("{}?original=true", cid_of(&parts[1]))).await.body), expected["photo"]);
    let files = owner.get("/api/files").await.json(200)["files"].take();
    assert_eq!(
        files.as_array().unwrap().iter().map(|file| &file["name"]).collect::<Vec<_>>(),
        ["quay.bmp", "plan.pdf", "file.txt"]
    );
    let responses = expected["responses"].as_array().unwrap();
    for response in responses {
        assert_eq!(owner.get(&format!("/v1/responses/{}", str_of(&response["id"]))).await.json(200), *response);
    }
    let read = owner.get(&format!("/v1/files/{}/document", str_of(&expected["file"]))).await.json(200);
    assert_eq!(read["blocks"][0]["page"], 1);
    let go_on = json!({"input": "Go on.", "previous_response_id": responses[3]["id"]});
    owner.post("/v1/responses", go_on.clone()).await.json(200);
    assert_has(server.model.prompt(), "The marimbist has the key.");

    owner.call("DELETE", &format!("/v1/files/{}", str_of(&expected["file"])), json!({})).await.json(200);
    assert_eq!(owner.call("DELETE", &format!("/api/files/{}", cid_of(&parts[0])), json!({})).await.status, 204);
    assert!(!server.has_written("marimbist") && !server.has_written("xylophonist"));
    owner.post("/v1/responses", go_on).await.json(200);
    assert_has(server.model.last().to_string(), "Fog until noon.");
}
