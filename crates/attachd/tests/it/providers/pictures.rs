//! Where pictures stand on each wire, and how many go.

use super::*;
use crate::harness::fixtures::{CHART, pdf};

async fn charts(server: &Server, count: usize) -> Reply {
    let captions: Vec<String> = (1..=count).map(|number| format!("{CHART} {number}: [img] Rain {number}")).collect();
    let file = server.me().attach("a.pdf", pdf(&Vec::from_iter(captions.iter().map(String::as_str)))).await;
    server.me().chat().await.ask(&[&file, &text("What fell?")]).await
}

#[tokio::test]
async fn fewer_are_sent_when_their_number_is_refused() {
    let server = CHAT.of("five-images").server().await;
    assert_has(charts(&server, 8).await.notices(), "a.pdf");
    // The fifth is kept for `view_page`.
    assert_eq!(server.model.last().to_string().matches("data:image/").count(), 4);
    assert_eq!(server.model.requests().len(), 2);

    let server = OLLAMA.of("llama3.2-vision").server().await;
    charts(&server, 3).await;
    assert_eq!(server.model.last()["messages"][1]["images"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn ollama_has_a_mark_after_each_label_and_no_other() {
    let server = OLLAMA.server().await;
    charts(&server, 2).await;
    let prompt = server.model.prompt();
    ["page 1]\n\n[img]", "page 2]\n\n[img]"].into_iter().for_each(|label| assert_has(&prompt, label));
    assert_eq!(prompt.matches("[img]").count(), 2);
}

#[tokio::test]
async fn a_model_that_takes_no_picture_by_a_tools_answer_still_sees_the_page() {
    for (api, picture) in [
        (CHAT.of("mistral-large"), "data:image/"),
        (BEDROCK.of("mistral.pixtral-large-2502-v1:0"), "\"bytes\""),
        (GEMINI.of("gemini-2.5-flash"), "inlineData"),
    ] {
        let server = api.server().await;
        server.model.script([Step::Call("view_page", json!({"name": "a.pdf", "page": 1}))]);
        server.me().chat().await.ask(&[&server.me().attach("a.pdf", pdf(&["Prose."])).await]).await;
        assert_has(conversation(&server.model.requests().pop().unwrap()).last().unwrap().to_string(), picture);
    }
}
