//! Renaming and finding chats, reading a file beside one, and freeing space.

use crate::harness::{fixtures::*, *};

async fn titles(me: &Client, query: &str) -> Vec<Value> {
    let listed = me.get(&format!("/api/conversations?{query}")).await.json(200);
    listed["conversations"].as_array().unwrap().iter().map(|it| it["title"].clone()).collect()
}

#[tokio::test]
async fn chats_are_renamed_found_and_listed_by_use() {
    let server = Server::start().await;
    let me = server.me();
    let (old, new) = (me.chat().await, me.chat().await);
    me.call("PATCH", &old.path, json!({"title": " Ferries "})).await.json(200);
    me.call("PATCH", &old.path, json!({"title": " "})).await.refused(400, "1 to 300");
    server.user("other").await.call("PATCH", &old.path, json!({"title": "Theirs"})).await.json(404);
    new.keep(&[&text("Tides"), &text("100% sure")]).await;
    old.keep(&[&text("In TROMSØ"), &me.attach("Fares.csv", "a,b\n1,2\n").await]).await;
    assert_eq!(titles(&me, "").await, ["Tides", "Ferries"]);
    assert_eq!(titles(&me, "order=used").await, ["Ferries", "Tides"]);
    let cursor = me.get("/api/conversations?order=used&limit=1").await.json(200)["cursor"].take();
    assert_eq!(titles(&me, &format!("order=used&cursor={}", str_of(&cursor))).await, ["Tides"]);
    for (words, found) in
        [("ferr", "Ferries"), ("tromsø", "Ferries"), ("fares.csv ferries", "Ferries"), ("%25", "Tides")]
    {
        assert_eq!(titles(&me, &format!("q={words}")).await, [found]);
    }
    assert!(titles(&me, "q=textPart").await.is_empty());
}

#[tokio::test]
async fn a_long_chat_is_read_from_its_end() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    for words in ["one", "two", "three"] {
        chat.keep(&[&text(words)]).await;
    }
    let all = chat.messages().await;
    let end = server.me().get(&format!("{}?limit=2", chat.path)).await.json(200);
    assert_eq!((&end["messages"], &end["hasOlder"]), (&json!([all[1], all[2]]), &json!(true)));
    let start = server.me().get(&format!("{}?limit=2&before={}", chat.path, str_of(&all[1]["rkey"]))).await.json(200);
    assert_eq!((&start["messages"], &start["hasOlder"]), (&json!([all[0]]), &json!(false)));
}

#[tokio::test]
async fn a_file_is_paged_through_and_searched() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    let uploaded = server.me().upload("a.pdf", "", pdf(&["Tides", "High water at six", SCAN])).await.json(201);
    assert_has(uploaded["omissions"].to_string(), "page 3");
    chat.keep(&[&uploaded["part"]]).await;
    let reading = async |query: &str| chat.blob(&format!("{}/reading?{query}", cid_of(&uploaded["part"]))).await;
    assert_eq!(reading("").await.json(200)["pageCount"], 3);
    assert_eq!(str_of(&reading("page=2").await.json(200)["text"]).trim(), "High water at six");
    let block = reading("page=2").await.json(200)["blocks"][0].take();
    assert_eq!((&block["line"], &block["text"]), (&json!(1), &json!("High water at six")));
    assert_eq!(
        reading("q=WATER").await.json(200)["found"],
        json!([{"page": 2, "line": 1, "text": "High water at six", "box": [0.1176, 0.0957, 0.2626, 0.1124]}])
    );
    reading("page=4").await.json(404);
}

#[tokio::test]
async fn the_same_bytes_download_under_each_of_their_names() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let part = me.attach("a.txt", "same").await;
    chat.keep(&[&part, &me.attach("b.txt", "same").await]).await;
    for (asked, served) in [("a.txt", "a.txt"), ("b.txt", "b.txt"), ("c.exe", "a.txt")] {
        assert_has(chat.blob(&format!("{}?name={asked}", cid_of(&part))).await.header("content-disposition"), served);
    }
}

#[tokio::test]
async fn deleting_a_file_frees_its_space_and_leaves_a_note() {
    let server = Server::start().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let big = me.attach("big.pdf", padded(pdf(&["Secret tides"]), 100_000)).await;
    chat.ask(&[&text("Look"), &big, &me.attach("small.txt", "Ferries").await]).await;
    let files = me.get("/api/files").await.json(200);
    assert_eq!(
        (&files["files"][0]["name"], &files["files"][0]["chats"][0]["title"]),
        (&json!("big.pdf"), &json!("Look"))
    );
    assert_eq!(files["files"].as_array().unwrap().len(), 2);

    let path = format!("/api/files/{}", cid_of(&big));
    server.user("other").await.call("DELETE", &path, json!({})).await.json(404);
    assert_eq!(me.call("DELETE", &path, json!({})).await.status, 204);
    assert!(me.get("/api/files").await.json(200)["usedBytes"].as_u64().unwrap() < 10_000);
    chat.ask(&[&text("Again")]).await;
    assert_has(server.model.prompt(), "The file big.pdf has been deleted");
    assert_has(server.model.prompt(), "Ferries");
    assert_lacks(server.model.prompt(), "Secret tides");
    assert_has(server.run(&["verify"]).await, "all sound");
}
