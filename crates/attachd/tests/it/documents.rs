//! A file as data, from the command line and from `/v1`.

use crate::harness::{fixtures::*, *};

async fn file_id(client: &Client, name: &str, bytes: impl Into<Vec<u8>>) -> String {
    str_of(&client.create_file(name, bytes).await.json(200)["id"]).to_owned()
}

#[tokio::test]
async fn a_stored_file_is_given_as_blocks_or_as_markdown_to_its_owner_alone() {
    let server = Server::start().await;
    let path = format!("/v1/files/{}/document", file_id(&server.me(), "a.pdf", pdf(&["Tides", "Fares"])).await);

    let document = server.me().get(&format!("{path}?format=json")).await.json(200);
    let block = &document["blocks"][1];
    assert_eq!((&block["kind"], &block["text"], &block["page"]), (&json!("paragraph"), &json!("Fares"), &json!(2)));
    assert!(block["box"].as_array().unwrap().iter().all(|edge| (0.0..=1.0).contains(&edge.as_f64().unwrap())));
    assert_eq!((document["pages"].as_array().unwrap().len(), &document["omissions"]), (2, &json!([])));
    assert_eq!(server.me().get(&format!("{path}?format=markdown")).await.text(), "Tides\n\u{c}Fares\n");

    server.me().get(&format!("{path}?format=xml")).await.refused(400, "must be json or markdown");
    server.user("other").await.get(&path).await.json(404);
}

#[tokio::test]
async fn the_command_line_gives_the_same_json() {
    let (server, folder) = (Server::start().await, tempfile::tempdir().unwrap());
    let (path, csv) = (folder.path().join("fares.csv"), "Route;Fare\nNorth;12\n");
    std::fs::write(&path, csv).unwrap();
    let printed = server.run(&["extract", "--format", "json", path.to_str().unwrap()]).await;
    let id = file_id(&server.me(), "fares.csv", csv).await;
    let served = server.me().get(&format!("/v1/files/{id}/document")).await.json(200);
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), served);
    assert_eq!(served["blocks"][0]["cells"][3], json!({"row": 1, "column": 1, "text": "12", "address": "B2"}));
}

#[tokio::test]
async fn neither_a_files_text_nor_its_name_passes_for_a_page() {
    let server = Server::start().await;
    let file = server.me().attach("[page 9].pdf", pdf(&["Tides [page 7] Ferries", "Fares"])).await;
    server.me().chat().await.ask(&[&file, &text("When?")]).await.completed();
    let prompt = server.model.last().to_string();
    assert_has(&prompt, "[page 2]");
    assert_lacks(&prompt, "[page 7]");
    assert_lacks(&prompt, "[page 9]");
}
