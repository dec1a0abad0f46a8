//! Sending once, trying again, and keeping the words of a reply that is cut off.

use futures::future::join_all;

use crate::harness::*;

async fn keyed(chat: &Chat, path: &str, key: &str, body: &Value) -> Answer {
    let request = chat.client.request("POST", &format!("{}/{path}", chat.path));
    Answer::of(request.header("idempotency-key", key).json(body)).await
}

#[tokio::test]
async fn a_repeated_send_is_answered_as_the_first_also_after_a_restart() {
    let mut server = Server::start().await;
    let chat = server.me().chat().await;
    let message = json!({"parts": [text("Hi")], "generation": {}});
    let answers = join_all((0..4).map(|_| keyed(&chat, "messages", "one", &message))).await;
    let first = answers[0].json(201);
    assert!(answers.iter().all(|answer| answer.json(201) == first));
    chat.follow(str_of(&first["replyRkey"])).await.completed();
    server.restart();
    let chat = Chat { client: server.me(), path: chat.path };
    assert_eq!(keyed(&chat, "messages", "one", &message).await.json(201), first);
    keyed(&chat, "messages", "one", &json!({"parts": [text("Other")]})).await.refused(409, "another message");
    assert_eq!((chat.messages().await.as_array().unwrap().len(), server.model.requests().len()), (2, 1));
}

#[tokio::test]
async fn a_message_is_answered_again_or_edited_as_a_branch() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    server.model.script([Step::Fail(400, "No"), Step::Say("Second try")]);
    let failed = chat.begin("mock", &[&text("Hi"), &server.me().attach("a.txt", "Tides").await]).await;
    assert_eq!(chat.follow(&failed).await.status(), "error");
    let path = format!("messages/{}/regenerate", failed.trim_end_matches(".r0"));
    let blind = json!({"model": {"id": "blind"}});
    let again = keyed(&chat, &path, "k", &blind).await.json(201);
    assert_eq!(keyed(&chat, &path, "k", &blind).await.json(201), again);
    assert_eq!(chat.follow(str_of(&again["replyRkey"])).await.text(), "Second try");
    assert_eq!(server.model.prompt().matches("Tides").count(), 1);
    keyed(&chat, &format!("messages/{failed}/regenerate"), "l", &json!({})).await.refused(400, "Only a user's");

    let edited = chat.send(json!({"parts": [text("Edited")], "parent": "", "generation": {}})).await.json(201);
    chat.follow(str_of(&edited["replyRkey"])).await.completed();
    assert_lacks(server.model.prompt(), "Tides");
}

#[tokio::test]
async fn the_words_of_a_reply_outlast_a_killed_server() {
    let mut server = Server::start().await;
    let chat = server.me().chat().await;
    server.model.script([Step::Hang]);
    chat.begin("mock", &[&text("Hi")]).await;
    eventually("a checkpoint", async || chat.messages().await.to_string().contains("Hello")).await;
    server.restart();
    let chat = Chat { client: server.me(), path: chat.path };
    eventually("the reply's end", async || chat.messages().await[1]["value"]["status"] == "error").await;
    assert_eq!(chat.messages().await[1]["value"]["content"]["parts"][0]["text"], "Hello");
}

#[tokio::test]
async fn a_page_of_another_user_is_refused() {
    let server = Server::start().await;
    let stale = server.me().request("POST", "/api/conversations").header("x-attachd-user", "did:plc:other");
    Answer::of(stale).await.refused(401, "Someone else is signed in");
}

#[tokio::test]
async fn a_slow_upload_can_be_asked_after_and_taken_back() {
    let command = ["sh", "-c", "while [ ! -e go ]; do sleep 0.1; done; cat"];
    let server =
        Server::with(json!({"ingest": {"programs": [{"types": ["text/markdown"], "command": command}]}})).await;
    let me = server.me();
    let upload = me.request("POST", "/api/attachments").header("x-filename", "a.md").header("prefer", "respond-async");
    let path = format!("/api/attachments/{}", str_of(&Answer::of(upload.body("slow")).await.json(202)["fileId"]));
    let progress = async || me.get(&format!("{path}/progress")).await;
    eventually("the reading", async || progress().await.json(202)["stage"] == "reading").await;
    std::fs::write(server.dir.path().join("go"), "").unwrap();
    eventually("its end", async || progress().await.status == 201).await;
    assert_eq!(me.call("DELETE", &path, json!({})).await.status, 204);
    assert_eq!(me.get("/api/files").await.json(200)["usedBytes"], 0);
}
