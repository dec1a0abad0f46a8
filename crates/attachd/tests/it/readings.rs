//! A reading has a state, pages and omissions, and they outlast the process that made them.

use attachd_core::{Label, Omitted, Outline, Part};
use attachd_documents::ReadingState;
use attachd_store::{Store, Users};

use crate::{
    conformance::{attach, library, store_options},
    harness::{fixtures::*, *},
};

/// The outline of a file, as a store that is opened again has it.
async fn outline(name: &str, bytes: Vec<u8>) -> Outline {
    let dir = tempfile::tempdir().unwrap();
    let options = store_options(&dir);
    let store = Store::open(&options).await.unwrap();
    let user = Users::of(&store).add("a").await.unwrap();
    let part = attach(&library(&store, None).documents(&user).unwrap(), name, bytes).await.unwrap();
    let Part::File(part) = part else { panic!("{part:?} is no file") };
    store.close().await;

    let documents = library(&Store::open(&options).await.unwrap(), None).documents(&user).unwrap();
    match documents.readings().unwrap().state(&part.file).await.unwrap() {
        ReadingState::Done(reading) => reading.outline.unwrap(),
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn reading_knows_where_each_page_starts() {
    let outline = outline("a.pdf", pdf(&["Tides", "Ferries", "Fares"])).await;
    let pages: Vec<_> = outline.pages.into_iter().map(|page| (page.start, page.label)).collect();
    assert_eq!(pages, [(0, Label::Page), (7, Label::Page), (16, Label::Page)]);
    assert_eq!(outline.omissions, []);
}

#[tokio::test]
async fn reading_knows_what_it_left_out() {
    let mail = "From: a@example.org\r\nSubject: Fares\r\nMIME-Version: 1.0\r\n\
                Content-Type: multipart/mixed; boundary=b\r\n\r\n\
                --b\r\nContent-Type: text/plain\r\n\r\nSee the file.\r\n\
                --b\r\nContent-Type: application/x-unknown\r\n\
                Content-Disposition: attachment; filename=fares.bin\r\n\r\n\0\0\r\n--b--\r\n";
    let omitted: Vec<_> = outline("a.eml", mail.into()).await.omissions.into_iter().map(|it| it.what).collect();
    assert_eq!(omitted, [Omitted::Other("fares.bin".to_owned())]);
}

#[tokio::test]
async fn reading_that_a_crash_cut_off_is_finished_unasked() {
    let script = "echo run >> notes/runs; while [ ! -e go ]; do sleep 0.1; done; cat";
    let program = json!({"types": ["text/markdown"], "priority": 1, "command": ["sh", "-c", script]});
    let mut server = Server::with(merged(on_disk(), json!({"ingest": {"programs": [program]}}))).await;
    let file = reqwest::multipart::Part::text("slow").file_name("a.md");
    let form = reqwest::multipart::Form::new().text("purpose", "user_data").part("file", file);
    let file = Answer::of(server.me().request("POST", "/v1/files").multipart(form)).await.json(200);
    assert_eq!(file["status"], "uploaded");
    // A reading goes on record once it has lasted a second.
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    server.kill();
    std::fs::write(server.dir.path().join("go"), "").unwrap();
    server.restart();
    // A listing begins no reading.
    let status = async || server.me().get("/v1/files").await.json(200)["data"][0]["status"].clone();
    eventually("the reading is done", async || status().await == "processed").await;
}

#[tokio::test]
async fn file_that_an_earlier_version_read_is_read_again_and_its_message_stays() {
    let program = json!({"types": ["application/pdf"], "priority": 1, "command": ["echo", "First reading"]});
    let mut server = Server::with(json!({"ingest": {"programs": [program]}})).await;
    let mut chat = server.me().chat().await;
    chat.keep(&[&server.me().attach("a.pdf", pdf(&["Tides"])).await]).await;
    let stored = chat.messages().await[0].take();
    let config = server.dir.path().join("config.yaml");
    for (before, after, sent) in [(r#""First reading""#, r#""Second reading""#, "Second"), ("echo", "false", "First")] {
        std::fs::write(&config, std::fs::read_to_string(&config).unwrap().replace(before, after)).unwrap();
        server.restart();
        chat.client = server.me();
        chat.ask(&[&text("Again?")]).await.completed();
        assert_has(server.model.prompt(), &format!("{sent} reading"));
        assert_eq!(chat.messages().await[0], stored);
    }
}
