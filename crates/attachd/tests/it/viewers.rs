//! Branches: which one a viewer gets, and deleting a message.

use crate::harness::{fixtures::*, *};

struct Edited {
    server: Server,
    chat: Chat,
    viewer: Chat,
    wrong_file: Value,
    /// The key of the message that was edited away.
    first: String,
}

async fn edited() -> Edited {
    let server = Server::with(on_disk()).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let wrong_file = me.attach("payroll.pdf", pdf(&["Salaries"])).await;
    chat.ask(&[&wrong_file, &text("My password is hunter2")]).await;
    let first = str_of(&chat.messages().await[0]["rkey"]).to_owned();
    chat.send(json!({"parts": [text("A harmless question")], "parent": ""})).await.json(201);
    me.call("PUT", &format!("{}/sharing", chat.path), json!({"mode": "public"})).await.json(200);
    let did = me.get("/api/me").await.json(200)["did"].take();
    let path = chat.path.replace("conversations", &format!("shared/{}", str_of(&did)));
    let viewer = Chat { client: server.user("viewer").await, path };
    Edited { server, chat, viewer, wrong_file, first }
}

#[tokio::test]
async fn a_viewer_gets_the_branch_that_the_owner_is_on() {
    let Edited { server: _server, chat, viewer, wrong_file, first } = edited().await;
    let seen = viewer.client.get(&viewer.path).await.json(200);
    assert_eq!((seen["messages"].as_array().unwrap().len(), &seen["title"]), (1, &json!("A harmless question")));
    assert_lacks(seen.to_string(), "hunter2");
    let text_cid = str_of(&wrong_file["extracted"]["text"]["ref"]["$link"]);
    let file = cid_of(&wrong_file);
    for path in [file, text_cid, &format!("{file}/pages/1"), &format!("{file}/reading?page=1")] {
        viewer.blob(path).await.json(404);
    }
    assert_eq!(chat.client.get("/api/conversations").await.json(200)["conversations"][0]["isShared"], true);

    chat.client.call("PATCH", &chat.path, json!({"head": first})).await.json(200);
    assert_eq!(viewer.messages().await.as_array().unwrap().len(), 2);
    assert_eq!(viewer.blob(file).await.status, 200);
    chat.keep(&[&text("On this branch")]).await;
    assert_eq!(viewer.messages().await.as_array().unwrap().len(), 3);
    chat.send(json!({"parts": [text("Anew")], "parent": ""})).await.json(201);
    assert_lacks(viewer.client.get(&viewer.path).await.text(), "hunter2");
    let page =
        viewer.client.request("GET", &format!("{}/blobs/{file}", viewer.path)).header("sec-fetch-dest", "document");
    let page = Answer::of(page).await;
    assert_eq!((page.status, page.header("content-type")), (404, "text/html; charset=utf-8"));
}

#[tokio::test]
async fn a_deleted_message_takes_its_reply_and_its_file_along() {
    let Edited { server, chat, first, .. } = edited().await;
    chat.client.call("DELETE", &format!("{}/messages/{first}", chat.path), json!({})).await.json(200);
    assert_eq!(chat.messages().await.as_array().unwrap().len(), 1);
    assert!(!server.has_written("hunter2") && !server.has_written("Salaries"));
}

#[tokio::test]
async fn later_messages_stay_when_an_earlier_one_is_deleted() {
    let server = Server::with(merged(on_disk(), json!({"mock": {"tools": true}}))).await;
    let chat = server.me().chat().await;
    chat.ask(&[&server.me().attach("a.txt", "Salaries").await, &text("My password is hunter2")]).await;
    server.model.script([Step::Call("read_file", json!({"name": "a.txt"})), Step::Say("Read.")]);
    chat.ask(&[&text("Second")]).await;
    chat.ask_of("preview", &[&text("Third")]).await.completed();
    let first = chat.messages().await[0]["rkey"].take();
    chat.client.call("DELETE", &format!("{}/messages/{}", chat.path, str_of(&first)), json!({})).await.json(200);

    assert_eq!(chat.client.get(&chat.path).await.json(200)["title"], "Second");
    assert!(!server.has_written("hunter2") && !server.has_written("Salaries"));
    chat.ask(&[&text("Fourth")]).await;
    ["Second", "Third", "Fourth"].iter().for_each(|words| assert_has(server.model.prompt(), words));
    assert_has(server.run(&["verify"]).await, "all sound");
}

#[tokio::test]
async fn a_message_without_a_parent_follows_the_eleventh_reply() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    chat.ask(&[&text("Hi")]).await;
    let question = chat.messages().await[0]["rkey"].take();
    for _ in 0..10 {
        let again =
            chat.client.post(&format!("{}/messages/{}/regenerate", chat.path, str_of(&question)), json!({})).await;
        chat.follow(str_of(&again.json(201)["replyRkey"])).await.completed();
    }
    chat.keep(&[&text("Next")]).await;
    assert_eq!(chat.messages().await[12]["value"]["parent"], format!("{}.r10", str_of(&question)));
}
