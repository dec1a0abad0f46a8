//! What a prompt keeps the same for the provider's cache, and how a tool loop shares the context.

use super::*;
use crate::harness::fixtures::*;

/// A request's text up to its first cache mark.
fn cached_part(body: &Value) -> String {
    let text = body.to_string();
    let marks = ["\"cache_control\"", "\"cachePoint\"", "\"prompt_cache_breakpoint\""];
    text[..marks.iter().find_map(|mark| text.find(mark)).expect("there is no cache mark")].to_owned()
}

#[tokio::test]
async fn second_question_on_a_file_has_the_same_marked_start() {
    for api in [ANTHROPIC, BEDROCK, RESPONSES] {
        let server = api.server().await;
        let mut starts = Vec::new();
        for question in ["Who signed?", "When does it end?"] {
            let content = json!([{"type": "text", "text": question}, inline_file("lease.txt", "Signed by both.")]);
            server.me().complete(content, json!({})).await.json(200);
            assert_has(server.model.last().to_string(), &format!("\"text\":\"{question}\""));
            starts.push(cached_part(&server.model.last()));
        }
        assert_has(&starts[0], "Signed by both.");
        assert_eq!(starts[0], starts[1]);
    }
}

#[tokio::test]
async fn many_files_and_a_tool_loop_stay_within_four_marks() {
    for api in [ANTHROPIC, BEDROCK, RESPONSES] {
        let server = api.server().await;
        let (me, chat) = (server.me(), server.me().chat().await);
        for name in ["a.txt", "b.txt", "c.txt", "d.txt"] {
            server.model.script([Step::Call("read_file", json!({"name": name}))]);
            chat.ask(&[&me.attach(name, name).await, &text("Read it.")]).await;
        }
        assert_eq!(server.model.refusals(), [""; 0]);
    }
}

#[tokio::test]
async fn marks_are_given_up_if_the_provider_refuses_them() {
    let server = ANTHROPIC.server().await;
    server.model.script([Step::Fail(400, "messages.0.content.0.cache_control: Extra inputs are not permitted")]);
    server.me().chat().await.ask(&[&text("Hi")]).await;
    assert_lacks(server.model.last().to_string(), "cache_control");
}

#[tokio::test]
async fn parallel_reads_share_a_small_context_and_a_full_one_is_told_of() {
    let server = Server::with(CHAT.config(json!({"mock": {"context_tokens": 8000}}))).await;
    let (me, chat) = (server.me(), server.me().chat().await);
    let lines: String = (1..=4000).map(|line| format!("Minute number {line} was read and approved.\n")).collect();
    let read = |line: usize| ("read_file", json!({"name": "long.txt", "line": line}));
    server.model.script([Step::Calls([1000, 2000, 3000, 3500].map(read).to_vec())]);
    server.model.script(vec![Step::Calls(vec![read(1)]); 5]);
    let reply = chat.ask(&[&me.attach("long.txt", lines).await, &text("Check four places.")]).await;

    let requests = server.model.requests();
    assert_only_appended(&requests);
    let outputs = conversation(&requests[1]).split_off(3);
    for (output, line) in outputs.iter().zip([1000, 2000, 3000, 3500]) {
        assert_has(text_of(output), &format!("Minute number {} was", line + 10));
    }
    assert_eq!(outputs.len(), 4);
    assert_has(server.model.prompt(), "Your context is full");
    assert_has(reply.notices(), "could not read all that it asked for");
    // No tokenizer takes fewer than three bytes a token for such text.
    assert!(server.model.prompt().len() < 8000 * 3);
}

#[tokio::test]
async fn callers_outputs_that_outgrow_the_context_give_way_with_a_notice() {
    let server = Server::with(ANTHROPIC.config(json!({"mock": {"context_tokens": 4000}}))).await;
    let mut caller = Caller::new(&server, json!("Hi"), "f");
    for output in ["older ", "newer "] {
        server.model.script([Step::Call("f", json!({}))]);
        caller.ask(&output.repeat(1300)).await;
    }
    let completion = server.me().post("/v1/chat/completions", caller.request).await.json(200);
    assert_eq!(notice_codes(&completion), ["context_full"]);
    assert_lacks(server.model.last().to_string(), "older");
    assert_has(server.model.last().to_string(), &"newer ".repeat(1300));
    assert_eq!(server.model.refusals(), [""; 0]);
}

#[tokio::test]
async fn callers_parallel_outputs_that_are_too_long_together_are_each_cut_with_a_notice() {
    let server = Server::with(json!({"mock": {"context_tokens": 8000}})).await;
    server.model.script([Step::Calls(vec![("f", json!({})); 4])]);
    let mut caller = Caller::new(&server, json!("Hi"), "f");
    caller.ask(&"many words ".repeat(1000)).await;
    let completion = server.me().post("/v1/chat/completions", caller.request).await.json(200);
    assert_eq!(notice_codes(&completion), ["context_full"]);
    assert_eq!(server.model.prompt().matches("[The rest of this output is left out").count(), 4);
    assert!(server.model.prompt().matches("many words").count() > 1000);
}

#[tokio::test]
async fn large_image_is_reckoned_at_what_the_newest_models_charge() {
    for (model, is_left_out) in [("claude-haiku-4-5", false), ("claude-opus-4-7", true)] {
        let server = Server::with(ANTHROPIC.of(model).config(json!({"mock": {"context_tokens": 5000}}))).await;
        let part = server.me().attach("big.png", png(1900, 1900)).await;
        let reply = server.me().chat().await.ask(&[&part]).await;
        assert_eq!(reply.notices().contains("big.png was left out"), is_left_out);
    }
}
