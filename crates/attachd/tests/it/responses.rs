//! `/v1/responses`. The real clients, and the code interpreter, are in `e2e/clients/`.

use crate::harness::{fixtures::*, *};

/// The data of each event of a stream.
pub(crate) fn events(answer: &Answer) -> Vec<Value> {
    answer.text().lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

fn about_pdf() -> Value {
    let file = json!({"type": "input_file", "filename": "a.pdf", "file_data": base64(pdf(&["Cover", "Fee: 40"]))});
    json!([{"role": "user", "content": [file, {"type": "input_text", "text": "The fee?"}]}])
}

#[tokio::test]
async fn a_stream_has_the_full_sequence_and_citations_as_annotations() {
    let server = Server::start().await;
    server.model.script([Step::Say("Forty [a.pdf, p. 2]")]);
    let all = events(&server.me().post("/v1/responses", json!({"input": about_pdf(), "stream": true})).await);
    let mut kinds: Vec<&str> = all.iter().map(|event| str_of(&event["type"]).trim_start_matches("response.")).collect();
    kinds.dedup();
    let expected = "created in_progress output_item.added content_part.added output_text.delta \
        output_text.annotation.added \
                    output_text.done content_part.done output_item.done completed";
    assert_eq!(kinds.join(" "), expected);
    assert!(all.iter().enumerate().all(|(index, event)| event["sequence_number"] == index));
    let text = &all.last().unwrap()["response"]["output"][0]["content"][0];
    assert_eq!((&text["text"], &text["annotations"][0]["index"]), (&json!("Forty [a.pdf, p. 2]"), &json!(6)));
    let cited = server.me().get(&format!("/v1/files/{}", str_of(&text["annotations"][0]["file_id"]))).await.json(200);
    assert_eq!(cited["filename"], "a.pdf");
}

#[tokio::test]
async fn a_tool_loop_goes_on_by_id_by_reference_and_by_items() {
    let server = Server::with(json!({"mock": {"tools": true}})).await;
    let tools = json!([{"type": "function", "name": "rate", "parameters": {"type": "object", "properties": {}}}]);
    server.model.script([Step::Call("read_file", json!({"name": "a.pdf"})), Step::Call("rate", json!({}))]);
    let first = server.me().post("/v1/responses", json!({"input": about_pdf(), "tools": tools})).await.json(200);
    let output = first["output"].as_array().unwrap();
    assert_eq!(output.iter().map(|item| str_of(&item["type"])).collect::<Vec<_>>(), ["reasoning", "function_call"]);
    let result = json!({"type": "function_call_output", "call_id": output[1]["call_id"], "output": "1.25"});
    let references = output.iter().map(|item| json!({"type": "item_reference", "id": item["id"]}));
    let after =
        |items: Vec<Value>| json!({"input": ([vec![about_pdf()[0].clone()], items, vec![result.clone()]].concat())});
    for body in [
        json!({"previous_response_id": first["id"], "input": [result]}),
        after(references.collect()),
        after(output.clone()),
    ] {
        server.me().post("/v1/responses", merged(body, json!({"tools": tools}))).await.json(200);
        for wanted in ["Fee: 40", "from line 1", "1.25"] {
            assert_has(server.model.last().to_string(), wanted);
        }
    }
}

#[tokio::test]
async fn a_stored_response_is_its_users_and_holds_its_files_until_it_is_deleted() {
    let server = Server::with(on_disk()).await;
    let (me, other) = (server.me(), server.user("other").await);
    let first = me.post("/v1/responses", json!({"input": about_pdf(), "instructions": "Only once."})).await.json(200);
    let (path, next) = (
        format!("/v1/responses/{}", str_of(&first["id"])),
        json!({"previous_response_id": first["id"], "input": "And?"}),
    );
    assert_eq!(me.get(&path).await.json(200), first);
    assert_eq!(me.get(&format!("{path}/input_items")).await.json(200)["data"][0]["content"][0]["filename"], "a.pdf");
    other.get(&path).await.json(404);
    other.call("DELETE", &path, json!({})).await.json(404);
    other.post("/v1/responses", next.clone()).await.json(404);
    other.post("/v1/responses", json!({"input": [{"id": first["output"][0]["id"]}]})).await.json(404);

    server.run(&["sweep", "--older-than", "0s"]).await;
    let second = me.post("/v1/responses", merged(next, json!({"store": false}))).await.json(200);
    assert_has(server.model.prompt(), "Fee: 40");
    assert_lacks(server.model.last().to_string(), "Only once.");
    me.get(&format!("/v1/responses/{}", str_of(&second["id"]))).await.json(404);
    me.call("DELETE", &path, json!({})).await.json(200);
    me.get(&path).await.json(404);
}

#[tokio::test]
async fn a_stored_response_expires_and_counts_to_the_quota() {
    let server = Server::with(json!({"clients": {"response_seconds": 1}, "storage": {"quota_bytes": 5000}})).await;
    let kept = server.me().post("/v1/responses", json!({"input": "Hi"})).await.json(200);
    let path = format!("/v1/responses/{}", str_of(&kept["id"]));
    eventually("its expiry", async || server.me().get(&path).await.text().contains("error\":{")).await;
    let large = server.me().post("/v1/responses", json!({"input": "word ".repeat(2000)})).await.json(200);
    assert_eq!(
        (&large["store"], &large["attachd"]["notices"][0]["code"]),
        (&json!(false), &json!("response_not_stored"))
    );
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_by_name() {
    let server = Server::start().await;
    let remote = json!([{"role": "user", "content": [{"type": "input_file", "file_url": "http://127.0.0.1:9/a.pdf"}]}]);
    for (fields, param) in [
        (json!({"background": true}), "background"),
        (json!({"conversation": "conv_1"}), "conversation"),
        (json!({"tools": [{"type": "web_search"}]}), "tools[0].type"),
        (json!({"max_output_tokens": "many"}), "max_output_tokens"),
        (json!({"input": remote}), "input[0].content[0].file_url"),
        (json!({"input": [{"type": "function_call_output", "call_id": "x", "output": ""}]}), "input[0].call_id"),
    ] {
        assert_eq!(
            server.me().post("/v1/responses", merged(json!({"input": "Hi"}), fields)).await.json(400)["error"]["param"],
            param
        );
    }
    assert!(server.model.requests().is_empty());
}
