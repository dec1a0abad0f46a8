//! The branch that a conversation's owner is on.

use crate::harness::*;

#[tokio::test]
async fn pages_sends_and_searches_follow_the_chosen_branch() {
    let server = Server::start().await;
    let chat = server.me().chat().await;
    let say = async |words: &str, parent: Value| {
        chat.send(json!({"parts": [text(words)], "parent": parent})).await.json(201)["rkey"].take()
    };
    let page = async |query: &str| server.me().get(&format!("{}?branch=true&{query}", chat.path)).await.json(200);
    let keys = |page: &Value| Vec::from_iter(page["messages"].as_array().unwrap().iter().map(|it| it["rkey"].clone()));
    let root = say("Hello", Value::Null).await;
    let (older, newer) = (say("Ferries", root.clone()).await, say("Cafe\u{301}s", root.clone()).await);
    assert_eq!(keys(&page("").await), [root.clone(), newer.clone()]);

    assert!(server.me().call("PATCH", &chat.path, json!({"head": older})).await.status < 300);
    let last = say("And fares", Value::Null).await;
    let end = page("limit=2").await;
    assert_eq!((keys(&end), &end["hasOlder"]), (vec![older.clone(), last], &json!(true)));
    assert_eq!(end["messages"][0]["versions"], json!([older, newer]));
    assert_eq!(keys(&page(&format!("limit=2&before={}", str_of(&older))).await), [root]);

    let found = async |words: &str| {
        server.me().get(&format!("/api/conversations?q={words}")).await.json(200)["conversations"][0].take()
    };
    assert_eq!(found("caf%C3%A9").await["foundIn"], newer);
    assert_eq!(
        (found("fares").await["title"].take(), found("fares").await["foundIn"].take()),
        (json!("Hello"), Value::Null)
    );
}
