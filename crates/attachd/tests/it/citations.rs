//! A reply's citations are checked against what its model was given.

use crate::harness::{fixtures::*, *};

fn summary(citations: &Value) -> Vec<String> {
    let each = citations.as_array().unwrap().iter();
    each.map(|it| {
        format!("{} {} {} {}", str_of(&it["name"]), it["pages"]["first"], it["pages"]["last"], str_of(&it["status"]))
    })
    .collect()
}

#[tokio::test]
async fn each_citation_is_resolved_and_the_text_is_unchanged() {
    const REPLY: &str = "Süß [Long [v2].pdf, p. 37] [long [v2].pdf, pp. 22–23, 61; note.txt] [other.pdf, p. 1] \
                         [1] [a link](https://example.org) `[note.txt, p. 9]`\n```\n[note.txt, p. 9]\n```";
    let server = Server::with(json!({"mock": {"context_tokens": 3000}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let page = "The committee met and voted.\n".repeat(45);
    let pages: Vec<&str> = (1..=60).map(|number| if number == 37 { "Quince jam." } else { &page }).collect();
    let (long, note) = (me.attach("Long [v2].pdf", pdf(&pages)).await, me.attach("note.txt", "Hello").await);
    server.model.script([Step::Say(REPLY)]);
    let reply = chat.ask(&[&long, &note, &text("Which jam?")]).await;
    assert_eq!(reply.text(), REPLY);
    let citations = &reply.0.last().unwrap()["citations"];
    assert_eq!(
        summary(citations),
        [
            "Long [v2].pdf 37 37 given",
            "Long [v2].pdf 22 23 not_given",
            "Long [v2].pdf 61 61 no_such_page",
            "note.txt null null given",
            "other.pdf 1 1 no_such_file"
        ]
    );
    assert_eq!(
        [&citations[0]["start"], &citations[0]["end"], &citations[0]["cid"]],
        [&json!(4), &json!(26), &json!(cid_of(&long))]
    );
    assert_eq!(&chat.messages().await[1]["value"]["citations"], citations);
}

#[tokio::test]
async fn page_that_a_tool_read_is_given_in_that_reply_and_later_ones() {
    let mock = json!({"context_tokens": 4000, "tools": true});
    let server = Server::with(json!({"mock": mock, "sandbox": {"enabled": false}})).await;
    let chat = server.me().chat().await;
    let page = "The committee met and voted.\n".repeat(45);
    let file = server.me().attach("a.pdf", pdf(&[page.as_str(); 60])).await;
    let cite = Step::Say("So [a.pdf, p. 22].");
    server.model.script([
        cite.clone(),
        Step::Call("read_file", json!({"name": "a.pdf", "page": 22})),
        cite.clone(),
        cite,
    ]);
    for (part, status) in [(&file, "not_given"), (&text("Check."), "given"), (&text("Again."), "given")] {
        assert_eq!(chat.ask(&[part]).await.0.last().unwrap()["citations"][0]["status"], status);
    }
}

#[tokio::test]
async fn page_that_was_not_read_is_not_given_and_loose_spellings_keep_their_page() {
    let server = Server::start().await;
    server.model.script([Step::Say("In [0, 1) [a.pdf, p. 2 (Table 1)] and [a.pdf, page 9.]")]);
    let file = server.me().attach("a.pdf", pdf(&["Typed.", SCAN])).await;
    let reply = server.me().chat().await.ask_of("blind", &[&file]).await;
    assert_eq!(summary(&reply.0.last().unwrap()["citations"]), ["a.pdf 2 2 not_given", "a.pdf 9 9 no_such_page"]);
}

#[tokio::test]
async fn openai_door_carries_them() {
    let server = Server::start().await;
    server.model.script([Step::Say("So [a.txt, p. 2].")]);
    let content = json!([{"type": "file", "file": {"filename": "a.txt", "file_data": "aGk="}}]);
    let body = json!({"model": "mock", "messages": [{"role": "user", "content": content}]});
    let completion = server.me().post("/v1/chat/completions", body).await.json(200);
    assert_eq!(summary(&completion["attachd"]["citations"]), ["a.txt 2 2 no_such_page"]);
}
