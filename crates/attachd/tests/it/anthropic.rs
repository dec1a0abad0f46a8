//! `/anthropic`. The real SDK is in `e2e/clients/`.

use crate::{
    harness::{fixtures::*, *},
    responses::events,
};

const MESSAGES: &str = "/anthropic/v1/messages";

fn document() -> Value {
    let source = json!({"type": "base64", "media_type": "application/pdf", "data": base64(pdf(&["Cover", "Fee: 40"]))});
    json!({"type": "document", "title": "a.pdf", "source": source, "citations": {"enabled": true}})
}

fn asking(content: Value) -> Value {
    json!({"model": "mock", "max_tokens": 100, "messages": [{"role": "user", "content": content}]})
}

#[tokio::test]
async fn a_document_is_cited_by_page_whole_and_streamed() {
    let server = Server::start().await;
    server.model.script(vec![Step::Say("Forty [a.pdf, p. 2]"); 2]);
    let whole = server.me().post(MESSAGES, asking(json!([document()]))).await.json(200);
    let citation = &whole["content"][0]["citations"][0];
    assert_eq!([&citation["document_index"], &citation["start_page_number"], &citation["end_page_number"]], [0, 2, 3]);
    let all = events(&server.me().post(MESSAGES, merged(asking(json!([document()])), json!({"stream": true}))).await);
    let mut kinds: Vec<&str> = all.iter().map(|event| str_of(&event["type"])).collect();
    kinds.dedup();
    assert_eq!(
        kinds.join(" "),
        "message_start content_block_start content_block_delta content_block_stop message_delta message_stop"
    );
    assert!(all.iter().any(|event| event["delta"]["citation"] == *citation));
}

#[tokio::test]
async fn a_document_in_a_tools_result_reaches_the_model() {
    let server = Server::with(json!({"mock": {"tools": true}})).await;
    let mut body =
        merged(asking(json!("Fetch it")), json!({"tools": [{"name": "fetch", "input_schema": {"type": "object"}}]}));
    server.model.script([Step::Call("fetch", json!({}))]);
    let first = server.me().post(MESSAGES, body.clone()).await.json(200);
    assert_eq!(first["stop_reason"], "tool_use");
    let call = first["content"].as_array().unwrap().last().unwrap();
    let result = json!([{"type": "tool_result", "tool_use_id": call["id"], "content": [document()]}]);
    let more = [json!({"role": "assistant", "content": first["content"]}), json!({"role": "user", "content": result})];
    body["messages"].as_array_mut().unwrap().extend(more);
    assert_eq!(server.me().post(MESSAGES, body).await.json(200)["stop_reason"], "end_turn");
    assert_has(server.model.prompt(), "Fee: 40");
}

#[tokio::test]
async fn tokens_are_counted_with_the_files_and_without_the_model() {
    let server = Server::start().await;
    let count = async |content| {
        server.me().post(&format!("{MESSAGES}/count_tokens"), asking(content)).await.json(200)["input_tokens"].as_u64()
    };
    let long = json!({"type": "document", "source": {"type": "text", "data": "word ".repeat(3000)}});
    assert!(count(json!("Hi")).await < Some(100));
    assert!((3000..4500).contains(&count(json!([long])).await.unwrap()));
    assert!(server.model.requests().is_empty());
}

#[tokio::test]
async fn errors_are_in_anthropics_envelope_and_files_are_their_users() {
    let server = Server::start().await;
    let keyed =
        |key: &str| reqwest::Client::new().get(format!("{}/anthropic/v1/models", server.url)).header("x-api-key", key);
    assert_eq!(Answer::of(keyed(&server.token)).await.json(200)["data"][0]["id"], "mock");
    assert_eq!(Answer::of(keyed("wrong")).await.json(401)["error"]["type"], "authentication_error");

    let id = server.me().upload("a.txt", "", "Fee: 40").await.json(201)["fileId"].take();
    let by_id = asking(json!([{"type": "document", "source": {"type": "file", "file_id": id}}]));
    server.me().post(MESSAGES, by_id.clone()).await.json(200);
    assert_eq!(server.user("other").await.post(MESSAGES, by_id).await.json(404)["error"]["type"], "not_found_error");
    let remote = asking(json!([{"type": "image", "source": {"type": "url", "url": "http://127.0.0.1:9/a.png"}}]));
    assert_has(
        server.me().post(MESSAGES, remote).await.text(),
        "messages.0.content.0.source: remote URLs are not fetched",
    );
    assert_has(
        server.me().post(MESSAGES, merged(asking(json!("Hi")), json!({"mcp_servers": [1]}))).await.text(),
        "mcp_servers:",
    );
}
