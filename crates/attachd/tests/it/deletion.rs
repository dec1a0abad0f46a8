//! What is deleted is gone, and what had it goes on. `e2e/production/test_deletion.py` has every door and the sandbox.

use crate::harness::{fixtures::*, *};

const WORD: &str = "xylophonist";

async fn respond(client: &Client, request: Value) -> Value {
    client.post("/v1/responses", request).await.json(200)
}

fn with_file(id: &Value) -> Value {
    json!({"input": [{"role": "user", "content": [{"type": "input_file", "file_id": id}]}]})
}

fn following(response: &Value) -> Value {
    json!({"input": "Go on.", "previous_response_id": response["id"]})
}

async fn delete(client: &Client, path: String) -> Answer {
    let answer = Answer::of(client.request("DELETE", &path)).await;
    assert!(answer.status < 300, "{}", answer.text());
    answer
}

async fn listed(client: &Client) -> Value {
    client.get("/api/files").await.json(200)
}

#[tokio::test]
async fn only_the_outputs_that_came_from_a_deleted_file_go() {
    let server = Server::with(merged(on_disk(), json!({"mock": {"tools": true}}))).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let (secret, other) = (me.attach("a.pdf", pdf(&[WORD])).await, me.attach("b.txt", "The ferry is late.").await);
    let read = |name: &str| ("read_file", json!({"name": name}));
    server.model.script([Step::Calls(vec![read("a.pdf"), read("b.txt")]), Step::Say("I have read [a.pdf, p. 1].")]);
    chat.ask(&[&secret, &other, &text("Read both.")]).await;
    chat.ask_of("preview", &[&text("Again.")]).await.completed();

    let answer = delete(&me, format!("/api/files/{}", cid_of(&secret))).await;
    assert_eq!(answer.header("clear-site-data"), "\"cache\"");
    assert!(!server.has_written(WORD));
    let messages = chat.messages().await;
    let parts = &messages[1]["value"]["content"]["parts"];
    assert_eq!(parts[2]["output"], "[This output came from a file that has been deleted.]");
    assert_has(str_of(&parts[3]["output"]), "The ferry is late.");
    assert_eq!(parts[4]["text"], "I have read [a.pdf, p. 1].");
    chat.ask(&[&text("Well?")]).await;
    assert_has(server.model.last().to_string(), "[The file a.pdf has been deleted.]");
    assert_has(server.run(&["verify"]).await, "all sound");
}

#[tokio::test]
async fn a_reply_that_is_being_written_does_not_bring_a_deleted_file_back() {
    let server = Server::with(merged(on_disk(), json!({"mock": {"tools": true}}))).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let secret = me.attach("a.pdf", pdf(&[WORD])).await;
    server.model.script([Step::Call("read_file", json!({"name": "a.pdf"})), Step::Hang]);
    let rkey = chat.begin("mock", &[&secret, &text("Read it.")]).await;
    server.model.called(2).await;
    assert_has(server.model.last()["messages"][3].to_string(), WORD);
    delete(&me, format!("/api/files/{}", cid_of(&secret))).await;
    chat.cancel(&rkey).await;
    assert_eq!(chat.follow(&rkey).await.status(), "cancelled");
    assert_lacks(chat.messages().await.to_string(), WORD);
    assert!(!server.has_written(WORD));
}

#[tokio::test]
async fn deleting_one_of_two_uploads_takes_it_out_of_its_own_chain_alone() {
    let server = Server::start().await;
    let me = server.me();
    let mut used = Vec::new();
    for _ in 0..2 {
        let id = me.create_file("a.txt", WORD).await.json(200)["id"].take();
        used.push((respond(&me, with_file(&id)).await, id));
    }
    delete(&me, format!("/v1/files/{}", str_of(&used[0].1))).await;
    let next = respond(&me, following(&used[0].0)).await;
    assert_eq!((server.model.prompt().contains(WORD), &next["store"]), (false, &json!(true)));
    respond(&me, following(&next)).await;
    assert_has(server.model.prompt(), "[The file a.txt has been deleted.]");
    respond(&me, following(&used[1].0)).await;
    assert_has(server.model.prompt(), WORD);
}

#[tokio::test]
async fn plain_text_goes_at_once() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    let file = me.create_file("a.txt", WORD).await.json(200);
    respond(&me, merged(with_file(&file["id"]), json!({"store": false}))).await;
    delete(&me, format!("/v1/files/{}", str_of(&file["id"]))).await;
    assert_eq!((server.files("blobs").len(), &listed(&me).await["usedBytes"]), (0, &json!(0)));
}

#[tokio::test]
async fn a_file_is_gone_with_the_conversation_that_had_it() {
    let server = Server::with(on_disk()).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let upload = me.upload("a.pdf", "application/pdf", pdf(&[WORD])).await.json(201);
    chat.ask(&[&upload["part"], &text("A marimbist asks.")]).await;
    delete(&me, chat.path.clone()).await;
    me.get(&format!("/v1/files/{}/content", str_of(&upload["fileId"]))).await.json(404);
    assert!(!server.has_written(WORD) && !server.has_written("marimbist"));
}

#[tokio::test]
async fn an_inline_file_is_listed_and_goes_an_hour_after_its_last_use() {
    let mut server = Server::with(on_disk()).await;
    let me = server.me();
    for (name, word) in [("kept.pdf", WORD), ("deleted.pdf", "marimbist")] {
        let file = json!({"type": "file", "file": {"filename": name, "file_data": base64(pdf(&[word]))}});
        me.post("/v1/chat/completions", json!({"messages": [{"role": "user", "content": [file]}]})).await.json(200);
    }
    let files = listed(&me).await["files"].take();
    let deleted = files.as_array().unwrap().iter().find(|file| file["name"] == "deleted.pdf").unwrap();
    delete(&me, format!("/api/files/{}", str_of(&deleted["cid"]))).await;
    assert!(!server.has_written("marimbist"));

    for (minutes, is_there) in [(55, true), (10, false)] {
        server.kill();
        server.sql(&format!("UPDATE blobs SET touched_at = touched_at - {minutes} * 60000000"));
        server.restart();
        server.run(&["sweep"]).await;
        eventually("the hour's end", async || server.has_written(WORD) == is_there).await;
    }
}

#[tokio::test]
async fn a_chain_outlasts_its_deleted_responses_and_goes_with_the_last() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    let file = json!({"type": "input_file", "filename": "a.pdf", "file_data": base64(pdf(&[WORD]))});
    let first = respond(&me, json!({"input": [{"role": "user", "content": [file]}]})).await;
    let second = respond(&me, following(&first)).await;
    let path = |response: &Value| format!("/v1/responses/{}", str_of(&response["id"]));
    delete(&me, path(&first)).await;
    me.get(&path(&first)).await.json(404);
    me.post("/v1/responses", following(&first)).await.json(404);
    let third = respond(&me, following(&second)).await;
    assert_has(server.model.prompt(), WORD);
    delete(&me, path(&second)).await;
    delete(&me, path(&third)).await;
    assert!(!server.has_written(WORD));
    assert_eq!(listed(&me).await["usedBytes"], 0);
}

#[tokio::test]
async fn a_chain_grows_with_its_length() {
    let server = Server::start().await;
    let (me, mut previous, mut used) = (server.me(), Value::Null, Vec::new());
    for number in 1..=40 {
        let data = base64(format!("Note {number}"));
        let file = json!({"type": "input_file", "filename": format!("{number}.txt"), "file_data": data});
        let request = json!({"input": [{"role": "user", "content": [file]}], "previous_response_id": previous});
        previous = respond(&me, request).await["id"].take();
        if number % 4 == 0 {
            used.push(listed(&me).await["usedBytes"].as_u64().unwrap());
        }
    }
    assert!(used[9] < used[0] * 11, "{used:?}");
}

#[tokio::test]
async fn an_upload_whose_sender_hangs_up_does_not_stay() {
    let slow = json!([{"types": ["application/x-slow"], "command": ["sleep", "20"]}]);
    let server = Server::with(json!({"ingest": {"programs": slow}})).await;
    let me = server.me();
    for prefer in ["respond-async", "wait"] {
        let request = me.request("POST", "/api/attachments").header("content-type", "application/x-slow");
        let sent = request
            .header("prefer", prefer)
            .body(b"\0\x01slow\0\0".to_vec())
            .timeout(std::time::Duration::from_millis(600));
        assert!(sent.send().await.is_err());
        eventually("the upload's end", async || listed(&me).await["usedBytes"] == 0).await;
    }
}

#[tokio::test]
async fn a_converted_photo_is_one_file_and_keeps_its_original() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    let photo = encode(&image::RgbImage::from_pixel(40, 30, image::Rgb([9, 90, 200])), image::ImageFormat::Bmp);
    for drops_the_field in [false, true] {
        let (chat, mut part) = (me.chat().await, me.attach("a.bmp", photo.clone()).await);
        part.as_object_mut().unwrap().retain(|key, _| !(drops_the_field && key == "original"));
        chat.ask(&[&part, &text("What is it?")]).await;
        server.run(&["sweep", "--older-than", "0s"]).await;

        let original = chat.blob(&format!("{}?original=true", cid_of(&part))).await;
        assert_eq!(original.body, photo);
        assert_has(original.header("content-disposition"), "filename=\"a.bmp\"");
        assert_has(
            chat.blob(&format!("{}?name=a.bmp", cid_of(&part))).await.header("content-disposition"),
            "a.bmp.png",
        );
        let files = listed(&me).await["files"].take();
        assert_eq!((files.as_array().unwrap().len(), &files[0]["size"]), (1, &json!(photo.len())));

        let cid = if drops_the_field { str_of(&files[0]["cid"]) } else { cid_of(&part) };
        delete(&me, format!("/api/files/{cid}")).await;
        assert_eq!(server.files("blobs").len(), 0);
        assert_has(chat.messages().await.to_string(), "[The file a.bmp has been deleted.]");
    }
}
