//! Many files, many turns, and questions about all of a file.

use attachd_search::count_tokens;

use crate::{
    evidence::{around, filler},
    harness::{fixtures::*, *},
    tools::{self, call},
};

const PORTS: [&str; 12] =
    ["Oban", "Wick", "Leith", "Troon", "Largs", "Nairn", "Banff", "Buckie", "Portree", "Mallaig", "Tarbert", "Girvan"];

/// A chat with a long report on each port.
async fn reports(server: &Server) -> Chat {
    let (chat, mut parts) = (server.me().chat().await, Vec::new());
    for (port, tonnes) in PORTS.into_iter().zip(7001..) {
        let report = format!("{}Herring landed: {tonnes} tonnes.\n\n{}", filler(0..20), filler(20..40));
        parts.push(server.me().attach(&format!("{port}.txt"), report).await);
    }
    chat.keep(&Vec::from_iter(&parts)).await;
    chat
}

#[tokio::test]
async fn the_file_that_is_named_is_chosen_and_the_user_gets_one_notice() {
    let server = Server::with(json!({"mock": {"context_tokens": 4000}})).await;
    let reply = reports(&server).await.ask(&[&text("How much herring did Mallaig land?")]).await.completed();
    assert_has(server.model.prompt(), "7010 tonnes");
    assert_eq!(reply.notice_codes().len(), 1, "{}", reply.notices());
}

#[tokio::test]
async fn a_question_about_each_file_gets_the_best_of_each() {
    let server = Server::with(json!({"mock": {"context_tokens": 16_000}})).await;
    reports(&server).await.ask(&[&text("How much herring was landed at each port?")]).await.completed();
    let prompt = server.model.prompt();
    (7001..).take(PORTS.len()).for_each(|tonnes| assert_has(&prompt, &format!("{tonnes} tonnes")));
}

#[tokio::test]
async fn a_later_turn_only_adds_and_a_follow_up_keeps_its_evidence() {
    let server = Server::with(json!({"mock": {"context_tokens": 24_000}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let file = around("The vault opens with marigold.") + &filler(400..500) + "The ferry leaves at dawn.";
    chat.ask(&[&me.attach("a.txt", file).await, &text("What opens the vault?")]).await.completed();
    for question in ["When does the ferry leave?", "Put that in a table."] {
        let before = server.model.prompt();
        chat.ask(&[&text(question)]).await.completed();
        assert!(server.model.prompt().starts_with(&before), "{question}");
        assert_has(server.model.prompt(), "leaves at dawn");
    }
    assert_has(server.model.prompt(), "marigold");
}

#[tokio::test]
async fn find_text_counts_every_place_whatever_its_case_quotes_and_line_ends() {
    let server = tools::server().await;
    let chat = server.me().chat().await;
    let file = "The TENANT’S\nfault is one.\n\n".to_owned() + &"It is the tenant's fault.\n\n".repeat(69);
    chat.keep(&[&server.me().attach("a.txt", file).await]).await;
    let first = call(&server, &chat, "find_text", json!({"text": "tenant's fault"})).await;
    assert_has(&first, "Places that have it: 70.");
    assert_lacks(&first, "70. Page");
    assert_has(call(&server, &chat, "find_text", json!({"text": "tenant's fault", "from": 66})).await, "70. Page 1");
}

#[tokio::test]
async fn read_file_can_end_at_a_page_and_search_files_can_name_files() {
    let server = tools::server().await;
    let (me, chat) = (server.me(), server.me().chat().await);
    chat.keep(&[
        &me.attach("a.pdf", pdf(&["red quince", "ripe fig", "plum"])).await,
        &me.attach("b.txt", "green quince").await,
    ])
    .await;
    let read = call(&server, &chat, "read_file", json!({"name": "a.pdf", "last_page": 2})).await;
    assert!(read.contains("ripe fig") && !read.contains("plum"), "{read}");
    let found = call(&server, &chat, "search_files", json!({"query": "quince", "files": ["b.txt"]})).await;
    assert!(found.contains("green quince") && !found.contains("red quince"), "{found}");
}

#[tokio::test]
async fn a_review_reads_every_part_or_says_what_share_it_read() {
    let file = filler(0..200);
    for (calls, is_whole) in [(100, true), (2, false)] {
        let mock = json!({"tools": true, "context_tokens": 4000});
        let server =
            Server::with(json!({"mock": mock, "sandbox": {"enabled": false}, "turns": {"review_calls": calls}})).await;
        let (part, chat) = (server.me().attach("a.txt", file.as_str()).await, server.me().chat().await);
        server.model.script([Step::Call("review_files", json!({"question": "Who met?"}))]);
        let reply = chat.ask(&[&part, &text("Summarise")]).await.completed();
        let reviewed = reply.0.iter().find(|event| event["code"] == "files_reviewed").unwrap();
        assert_eq!(reviewed["percent"] == 100, is_whole, "{reviewed}");
        assert!(reply.notice_codes().contains(&json!("review_progress")));
        let sent = json!(server.model.requests()).to_string();
        assert_eq!((0..200).all(|number| sent.contains(&format!("Entry n{number}n"))), is_whole);
    }
}

#[tokio::test]
async fn a_large_table_is_described_with_the_rows_that_match() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    let rows: String =
        (1..=20_000).map(|id| format!("{id},{}\n", if id == 12_345 { "Tromsø" } else { "Oslo" })).collect();
    let file = server.me().attach("a.csv", format!("id,city\n{rows}")).await;
    server.me().chat().await.ask(&[&file, &text("Which id has Tromsø?")]).await.completed();
    let prompt = server.model.prompt();
    for wanted in ["20000 rows", "1 to 20000", "Oslo (19999)", "| 12345 | Tromsø |"] {
        assert_has(&prompt, wanted);
    }
    assert!(count_tokens(&prompt) < 4000);
}
