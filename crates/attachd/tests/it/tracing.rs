//! What a call of a model tells of its origin, and what the log tells of it.

use crate::{harness::*, tools};

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

#[tokio::test]
async fn a_trace_reaches_the_provider_and_each_call_has_a_line_without_content() {
    let server = tools::server().await;
    let parent = format!("00-{TRACE_ID}-00f067aa0ba902b7-01");
    let file = json!({"type": "file", "file": {"filename": "a.txt", "file_data": base64("SECRET")}});
    let ask = async |parent: &str| {
        let request = server.me().request("POST", "/v1/chat/completions").header("traceparent", parent);
        Answer::of(request.json(&json!({"messages": [{"role": "user", "content": [file]}]}))).await.json(200);
        server.model.requests().pop().unwrap()["headers"]["traceparent"].take()
    };
    server.model.script([Step::Calls(vec![("search_files", json!({"query": "SECRET"})), ("SECRET", json!({}))])]);
    assert_eq!(ask(&parent).await, parent);
    assert_eq!(ask("00-SECRET").await, Value::Null);

    let lines: Vec<Value> = server.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let calls = lines.iter().filter(|line| line["span"]["trace_id"] == TRACE_ID && line["outcome"].is_string());
    let calls: Vec<[&str; 3]> =
        calls.map(|line| ["message", "name", "outcome"].map(|key| str_of(&line[key]))).collect();
    let model = ["model call", "mock", "ok"];
    assert_eq!(calls, [model, ["tool call", "search_files", "ok"], ["tool call", "unknown", "failed"], model]);
    assert_lacks(server.log(), "SECRET");
}

#[tokio::test]
async fn a_server_that_is_pointed_at_itself_says_so() {
    let server = Server::with(json!({"mock": {"tools": false}})).await;
    server.me().complete(json!("Hi"), json!({})).await.json(200);
    // The request that it made comes back to it.
    let sent = server.model.requests().pop().unwrap();
    let again = server.me().request("POST", "/v1/chat/completions").header("via", str_of(&sent["headers"]["via"]));
    Answer::of(again.json(&sent["body"])).await.refused(400, "pointed at itself");
    assert_eq!(server.model.requests().len(), 1);
}
