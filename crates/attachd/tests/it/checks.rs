//! A reply's figures and quotations are looked for in its files.

use crate::harness::{
    fixtures::{office::*, *},
    *,
};

const ACCOUNTS: [&str; 2] = ["The outlook is good for the year ahead.", "In millions\nRevenue 66,608\nCosts 41,200"];

/// The last event of a reply that says this about a file.
async fn ending(name: &str, bytes: Vec<u8>, reply: &'static str) -> Value {
    let server = Server::start().await;
    let (file, chat) = (server.me().attach(name, bytes).await, server.me().chat().await);
    server.model.script([Step::Say(reply)]);
    let answer = chat.ask(&[&file, &text("We have 7,310 boats. What does it say?")]).await;
    assert_eq!(answer.text(), reply);
    let ending = answer.0.last().unwrap().clone();
    assert_eq!(chat.messages().await[1]["value"]["checks"], ending["checks"]);
    ending
}

fn verdicts(ending: &Value, reply: &str) -> Vec<String> {
    let letters: Vec<char> = reply.chars().collect();
    let at = |number: &Value| number.as_u64().unwrap() as usize;
    let told = |it: &Value| {
        format!("{} {}", String::from_iter(&letters[at(&it["start"])..at(&it["end"])]), str_of(&it["status"]))
    };
    ending["checks"].as_array().unwrap().iter().map(told).collect()
}

fn statuses(ending: &Value) -> Vec<&str> {
    ending["citations"].as_array().unwrap().iter().map(|it| str_of(&it["status"])).collect()
}

#[tokio::test]
async fn a_figure_is_found_calculated_or_not_found() {
    const REPLY: &str = "Süß: revenue was $66.6 billion, or 66,608 million, and costs 41,200 million [a.pdf, p. 2]. \
        That leaves 25,408 million.\n\nIt has 34,957 staff [a.pdf, p. 2].\n\nCosts were 41,200 [a.pdf, p. 1].\n\n\
        You have 7,310 boats, and `x = 991`.";
    let ending = ending("a.pdf", pdf(&ACCOUNTS), REPLY).await;
    let wanted =
        ["66.6 found", "66,608 found", "41,200 found", "25,408 calculated", "34,957 not_found", "41,200 elsewhere"];
    assert_eq!(verdicts(&ending, REPLY), wanted);
    let revenue = &ending["checks"][1];
    assert_eq!((&revenue["name"], &revenue["page"]), (&json!("a.pdf"), &json!(2)));
    assert_eq!(revenue["box"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn wrong_arithmetic_and_a_changed_word_are_not_found() {
    const REPLY: &str = "66,608 less 41,200 is 25,804 [a.pdf, p. 2].\n\n\
        It says “the outlook is good … ahead”, not \"the outlook is poor\" [a.pdf, p. 1].";
    let wanted = [
        "66,608 found",
        "41,200 found",
        "25,804 not_found",
        "the outlook is good … ahead found",
        "the outlook is poor not_found",
    ];
    assert_eq!(verdicts(&ending("a.pdf", pdf(&ACCOUNTS), REPLY).await, REPLY), wanted);
}

#[tokio::test]
async fn a_page_is_understood_in_any_language() {
    let reply = "So [a.pdf, S. 2], [a.pdf, 第2页], [a.pdf, pg. 1], [a.pdf, S. 9] and [a.pdf, somewhere].";
    let ending = ending("a.pdf", pdf(&ACCOUNTS), reply).await;
    assert_eq!(statuses(&ending), ["given", "given", "given", "no_such_page", "not_understood"]);
}

#[tokio::test]
async fn a_workbook_is_cited_by_sheet_and_cell() {
    const REPLY: &str = "Rope is 1,250 [a.xlsx, Q1!B2].\n\nTar is 1,250 [a.xlsx, Q1!B3].\n\n\
        See [a.xlsx, sheet Q1], [a.xlsx, sheet Q7] and [a.xlsx, Q1!B90].";
    let ending = ending("a.xlsx", xlsx(&rows("Item,Cost\nRope,1250\nTar,310"), &[]), REPLY).await;
    assert_eq!(verdicts(&ending, REPLY), ["1,250 found", "1,250 elsewhere"]);
    assert_eq!(ending["checks"][1]["place"], "Q1!B2");
    assert_eq!(statuses(&ending), ["given", "given", "given", "no_such_place", "no_such_place"]);
}

#[tokio::test]
async fn a_contract_is_cited_by_clause() {
    const REPLY: &str = "Notice is 45 days [a.docx, §2.05].\n\nIt is 45 days [a.docx, §2.04], or so [a.docx, §9.1].";
    let clauses = ["2.04 Rent is due monthly.", "2.05 Notice takes 45 days."];
    let body = clauses.map(|words| format!("<w:p>{}</w:p>", run("", words))).concat();
    let ending = ending("a.docx", docx(&body, &[]), REPLY).await;
    assert_eq!(verdicts(&ending, REPLY), ["45 found", "45 elsewhere"]);
    assert_eq!(statuses(&ending), ["given", "given", "no_such_place"]);
}

#[tokio::test]
async fn a_client_that_shows_only_text_gets_a_closing_line() {
    let server = Server::start().await;
    let data = format!("data:application/pdf;base64,{}", base64(pdf(&ACCOUNTS)));
    let file = json!({"type": "file", "file": {"filename": "a.pdf", "file_data": data}});
    let content = json!([file, {"type": "text", "text": "Costs?"}]);
    let request = json!({"model": "mock", "messages": [{"role": "user", "content": content}]});
    for (reply, is_told) in [("41,200 [a.pdf, p. 2].", false), ("14,200 [a.pdf, p. 2].", true)] {
        server.model.script([Step::Say(reply)]);
        let answer = server.me().post("/v1/chat/completions", request.clone()).await.json(200);
        let said = str_of(&answer["choices"][0]["message"]["content"]);
        assert_eq!(said.contains("not found in the files: 14,200"), is_told, "{said}");
        assert_eq!(answer["attachd"]["checks"][0]["status"], if is_told { "not_found" } else { "found" });
    }
}

#[tokio::test]
async fn anthropics_citation_has_the_files_words() {
    let server = Server::start().await;
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": base64(pdf(&ACCOUNTS))});
    let document = json!({"type": "document", "title": "a.pdf", "source": source, "citations": {"enabled": true}});
    let messages = json!([{"role": "user", "content": [document, json!({"type": "text", "text": "Costs?"})]}]);
    server.model.script([Step::Say("41,200 [a.pdf, p. 2].")]);
    let request = json!({"model": "mock", "max_tokens": 100, "messages": messages});
    let answer = server.me().post("/anthropic/v1/messages", request).await.json(200);
    assert_has(str_of(&answer["content"][0]["citations"][0]["cited_text"]), "Costs 41,200");
}
