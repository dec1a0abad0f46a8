//! Which passages of a long file reach the model.

use attachd_search::count_tokens;

use crate::harness::{fixtures::*, *};

/// Paragraphs about nothing, each with its own number.
pub(crate) fn filler(paragraphs: std::ops::Range<usize>) -> String {
    let paragraph =
        |number| format!("Entry n{number}n. {}\n\n", "The committee met and the minutes were read. ".repeat(8));
    paragraphs.map(paragraph).collect()
}

/// `fact` in the middle of some 30,000 tokens.
pub(crate) fn around(fact: &str) -> String {
    format!("{}{fact}\n\n{}", filler(0..170), filler(170..400))
}

async fn small() -> Server {
    Server::with(json!({"mock": {"context_tokens": 4000}})).await
}

async fn prompt_for(server: &Server, files: &[(&str, &str)], question: &str) -> String {
    let mut parts = vec![text(question)];
    for (name, content) in files {
        parts.push(server.me().attach(name, *content).await);
    }
    server.me().chat().await.ask(&Vec::from_iter(&parts)).await.completed();
    server.model.prompt()
}

#[tokio::test]
async fn table_goes_whole_under_its_headings_and_gaps_are_marked() {
    let rows: String = (0..60).map(|row| format!("| Depot {row}     | {}     |\n", 1000 + row)).collect();
    let table = format!("Tonnes of gravel held\n\n| Site | Tonnes |\n|------|------|\n{rows}");
    let file =
        format!("# Annual review\n\n{}## Stock\n\n{}{table}\n{}", filler(0..100), filler(100..200), filler(200..400));
    let prompt = prompt_for(&small().await, &[("a.md", &file)], "How much gravel is held?").await;
    let rows: String = (0..60).map(|row| format!("| Depot {row} | {} |\n", 1000 + row)).collect();
    assert_has(&prompt, &format!("Tonnes of gravel held\n\n| Site | Tonnes |\n| --- | --- |\n{rows}"));
    assert_has(&prompt, "]\n# Annual review\n## Stock\n");
    assert_has(&prompt, "[…]\n[line ");
}

#[tokio::test]
async fn file_that_nearly_fits_loses_little_with_or_without_tools() {
    let file = around("The vault opens with the word marigold.");
    for tools in [false, true] {
        let mock = json!({"context_tokens": count_tokens(&file) * 5 / 4, "tools": tools});
        let server = Server::with(json!({"mock": mock, "sandbox": {"enabled": false}})).await;
        let prompt = prompt_for(&server, &[("a.txt", &file)], "What opens the vault?").await;
        assert_has(&prompt, "marigold");
        let entries = prompt.matches("Entry n").count();
        assert!((if tools { 230 } else { 330 }..400).contains(&entries), "{entries}");
    }
}

#[tokio::test]
async fn operator_can_spend_less_on_files() {
    let server = Server::with(json!({"mock": {"max_file_tokens": 2000}})).await;
    let prompt =
        prompt_for(&server, &[("a.txt", &around("The vault opens at noon."))], "When does the vault open?").await;
    assert_has(&prompt, "noon");
    assert!(count_tokens(&prompt) < 2000, "{}", count_tokens(&prompt));
}

#[tokio::test]
async fn named_page_or_section_comes_before_better_matches() {
    let server = small().await;
    let pages: Vec<String> =
        (1..=60).map(|page| "The committee met and voted.\n".repeat(30) + &format!("w{page}w")).collect();
    let pages: Vec<&str> =
        pages.iter().zip(1..).map(|(page, number)| if number == 37 { "Quince jam." } else { page }).collect();
    let chat = server.me().chat().await;
    chat.ask(&[&server.me().attach("a.pdf", pdf(&pages)).await, &text("How did the committee vote on p. 37?")]).await;
    assert_has(server.model.prompt(), "Quince jam.");
    let given = chat.given().await[0].take();
    assert_eq!(given["extent"], "part");
    assert!(
        given["pages"]
            .as_array()
            .unwrap()
            .iter()
            .any(|run| (run["first"].as_u64()..=run["last"].as_u64()).contains(&Some(37)))
    );

    let section = format!("## 4.2 Orchard\n\n{}Medlar.\n\n## 5 Close", "Quince jam is made here.\n\n".repeat(150));
    assert_has(
        prompt_for(&server, &[("a.md", &around(&section))], "What does the committee say in section 4.2?").await,
        "Medlar.",
    );
}

#[tokio::test]
async fn words_match_in_the_files_own_language() {
    let server = small().await;
    for (filler, fact, question) in [
        ("Der Ausschuss hat sich getroffen und die Sitzung war kurz.\n", "Die Verträge enden im Mai.", "Vertrag?"),
        ("Комитет собрался, и это было не так уж долго.\n", "Ключи лежат под ковром.", "Где искать с ключами?"),
        ("委員会が開かれ、議事録が読まれた。\n", "金庫の暗証番号は七三五です。", "暗証番号は何ですか"),
    ] {
        let file = format!("{}{fact}\n{}", filler.repeat(1234), filler.repeat(1900));
        assert_has(prompt_for(&server, &[("a.txt", &file)], question).await, fact);
    }
}

#[tokio::test]
async fn files_share_by_relevance_unless_they_are_compared() {
    let server = small().await;
    let bees = "Bees swarm in May, and the keeper moves the hives.\n\n".repeat(3000);
    let files = [("bees.txt", bees.as_str()), ("minutes.txt", &filler(0..400))];
    let shares = |prompt: String| {
        let (first, second) =
            prompt.split_once("Excerpts of bees").unwrap().1.split_once("Excerpts of min").unwrap_or((&prompt, ""));
        (count_tokens(first), count_tokens(second))
    };
    let (of_bees, of_minutes) = shares(prompt_for(&server, &files, "When do bees swarm?").await);
    assert!(of_bees > 1500 && of_minutes < 400, "{of_bees} {of_minutes}");
    let (of_bees, of_minutes) = shares(prompt_for(&server, &files, "Compare what each says of bees.").await);
    assert!(of_bees.abs_diff(of_minutes) < 500, "{of_bees} {of_minutes}");
}

#[tokio::test]
async fn summary_covers_the_whole_file() {
    let prompt = prompt_for(&small().await, &[("a.txt", &filler(0..400))], "Summarise the minutes.").await;
    for quarter in [0..100, 100..200, 200..300, 300..400] {
        assert!(quarter.clone().any(|number| prompt.contains(&format!("n{number}n"))), "{quarter:?}");
    }
}

#[tokio::test]
async fn follow_up_keeps_its_subject() {
    let server = small().await;
    let chat = server.me().chat().await;
    let file = server.me().attach("a.txt", around("Saffron yield: 41 kg, after 38 kg.")).await;
    chat.ask(&[&file, &text("What was the saffron yield this season?")]).await;
    for question in ["And what was it in the year before that?", "Why?"] {
        chat.ask(&[&text(question)]).await;
        assert_has(server.model.prompt(), "after 38 kg");
    }
}

#[tokio::test]
async fn providers_count_corrects_the_margin() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    let file = around("");
    let chunk = |fields: Value| format!("data: {fields}\n\n");
    let body = chunk(json!({"choices": [{"index": 0, "delta": {"content": "Yes."}, "finish_reason": "stop"}]}))
        + &chunk(json!({"choices": [], "usage": {"prompt_tokens": 11_500, "completion_tokens": 2}}))
        + "data: [DONE]\n\n";
    let headers = vec![("content-type", "text/event-stream".to_owned())];
    server.model.script([Step::Raw { status: 200, headers, body: body.into_bytes() }]);
    let first = count_tokens(&prompt_for(&server, &[("a.txt", &file)], "Who met?").await);
    let second = count_tokens(&prompt_for(&server, &[("a.txt", &file)], "Who met?").await);
    assert!((6000..7000).contains(&(second * 11_500 / first)), "{first} and then {second}");
}

#[tokio::test]
async fn index_is_built_once_outlasts_a_restart_and_is_swept_with_its_file() {
    let mut server = Server::with(merged(on_disk(), json!({"mock": {"context_tokens": 4000}}))).await;
    let file = around("The vault opens at noon.");
    prompt_for(&server, &[("a.txt", &file)], "Who met?").await;
    let stored = server.files("blobs");
    server.restart();
    assert_has(prompt_for(&server, &[("a.txt", &file)], "When does the vault open?").await, "noon");
    assert_eq!(server.files("blobs"), stored);
    for conversation in server.me().get("/api/conversations").await.json(200)["conversations"].as_array().unwrap() {
        server
            .me()
            .call("DELETE", &format!("/api/conversations/{}", str_of(&conversation["skey"])), json!({}))
            .await
            .json(200);
    }
    server.run(&["sweep"]).await;
    assert!(server.files("blobs").is_empty());
}
