//! No attachment breaks a chat, and nothing is left out in silence.

use crate::{
    harness::{fixtures::*, *},
    images::sent_images,
};

/// `lines` lines of filler, with `fact` two thirds of the way through.
fn document(filler: &str, lines: usize, fact: &str) -> String {
    (0..lines).map(|line| if line == lines * 2 / 3 { format!("{fact}\n") } else { format!("{filler}\n") }).collect()
}

const FILLER: &str = "The committee met and the minutes of the last meeting were read.";

#[tokio::test]
async fn long_file_gives_the_matching_passage_and_both_sides_are_told() {
    for (filler, fact, question) in [
        (FILLER, "The vault opens with the word marigold.", "What word opened the vault?"),
        ("委员会开会并宣读了上次会议的记录。", "保险库的密码是金盏花。", "保险库密码是什么？"),
        ("1029384756,5647382910,1122334455", "marigold,9988776655,1", "Which row has 9988776655?"),
    ] {
        let server = Server::with(json!({"mock": {"context_tokens": 4000}})).await;
        let part = server.me().attach("long.txt", document(filler, 5000, fact)).await;
        assert_has(server.me().chat().await.ask(&[&part, &text(question)]).await.notices(), "long.txt does not fit");
        let prompt = server.model.prompt();
        assert_has(&prompt, fact);
        assert_has(&prompt, "too long to show whole");
        // The reply has an eighth, and an unknown model's tokens are taken as 15% more.
        let tokens = attachd_search::count_tokens(&prompt);
        assert!((2400..3500 * 100 / 115).contains(&tokens), "{tokens}");
    }
}

#[tokio::test]
async fn files_that_fit_only_alone_share_one_budget_newest_first() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    let chat = server.me().chat().await;
    assert_eq!(chat.ask(&[&server.me().attach("old.txt", document(FILLER, 260, "old")).await]).await.notices(), "");
    let new = document(FILLER, 260, "new");
    let notices = chat.ask(&[&server.me().attach("new.txt", new.clone()).await]).await.notices();
    assert_has(&notices, "old.txt");
    assert_lacks(&notices, "new.txt");
    assert_has(server.model.prompt(), &new);
}

#[tokio::test]
async fn long_table_gives_its_header_and_shape() {
    let server = Server::with(json!({"mock": {"context_tokens": 4000}})).await;
    let part = server.me().attach("a.csv", format!("city,sales\n{}", "Oslo,1\n".repeat(9000))).await;
    server.me().chat().await.ask(&[&part, &text("Summarise")]).await;
    assert_has(server.model.prompt(), "9000 rows under its header, and 2 columns");
    assert_has(server.model.prompt(), "| city | text | 0 | Oslo (9000) |");
}

#[tokio::test]
async fn prompts_start_is_the_same_from_turn_to_turn() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let long = me.attach("long.txt", document(FILLER, 5000, "fact")).await;
    chat.ask(&[&me.attach("a.pdf", pdf(&["one", "two"])).await, &me.attach("a.png", png(9, 9)).await, &long]).await;
    assert_has(server.model.prompt(), "[page 1]\none\n[page 2]\ntwo");
    chat.ask(&[&text("Who read the minutes?")]).await;
    let before = server.model.last()["messages"].take();
    chat.ask(&[&text("What is the fact?")]).await;
    assert_eq!(server.model.last()["messages"].as_array().unwrap()[..3], before.as_array().unwrap()[..3]);
}

#[tokio::test]
async fn image_count_holds_over_the_whole_history() {
    let server = Server::with(json!({"mock": {"max_images": 2}})).await;
    let chat = server.me().chat().await;
    for size in 1..=3 {
        let reply = chat.ask(&[&server.me().attach(&format!("{size}.png"), png(size, size)).await]).await;
        assert_eq!(reply.notices().contains("1.png was left out"), size == 3);
    }
    assert_eq!(
        sent_images(&server).iter().map(|image| image::load_from_memory(image).unwrap().width()).collect::<Vec<_>>(),
        [2, 3]
    );
}

#[tokio::test]
async fn old_messages_go_with_a_notice_and_their_files_stay() {
    let server = Server::with(json!({"mock": {"context_tokens": 1500}})).await;
    let chat = server.me().chat().await;
    chat.keep(&[&text("first words"), &server.me().attach("a.txt", "The code is 4711.").await]).await;
    for _ in 0..8 {
        chat.keep(&[&text(&FILLER.repeat(12))]).await;
    }
    assert_has(chat.ask(&[&text("The code?")]).await.notices(), "messages were left out");
    assert_lacks(server.model.prompt(), "first words");
    assert_has(server.model.prompt(), "4711");
}

#[tokio::test]
async fn request_that_the_provider_finds_too_long_is_made_again_smaller() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    server.model.script([Step::Fail(400, "This model's maximum context length is 4000 tokens")]);
    let reply = server.me().chat().await.ask(&[&server.me().attach("a.txt", document(FILLER, 300, "x")).await]).await;
    assert_has(reply.notices(), "a.txt does not fit");
}
