//! The OpenAI door on the wire. The official SDK drives it in `e2e/`.

use reqwest::multipart::{Form, Part};

use crate::harness::{fixtures::*, *};

impl Client {
    pub(crate) async fn create_file(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Answer {
        let form =
            Form::new().part("file", Part::bytes(bytes.into()).file_name(name.to_owned())).text("purpose", "user_data");
        Answer::of(self.request("POST", "/v1/files").multipart(form)).await
    }

    pub(crate) async fn complete(&self, content: Value, settings: Value) -> Answer {
        self.post(
            "/v1/chat/completions",
            merged(json!({"model": "mock", "messages": [{"role": "user", "content": content}]}), settings),
        )
        .await
    }
}

#[tokio::test]
async fn any_file_is_kept_through_a_sweep_until_it_is_deleted() {
    let server = Server::with(on_disk()).await;
    let me = server.me();
    let file = me.create_file("a.rar", *b"Rar!\x1a\x07\x01\0\0\0\0\0").await.json(200);
    assert_eq!(
        (&file["status"], &file["status_details"]),
        (&json!("error"), &json!("Files of type application/vnd.rar (RAR) are not supported."))
    );
    server.run(&["sweep", "--older-than", "0s"]).await;
    let path = format!("/v1/files/{}", str_of(&file["id"]));
    assert_eq!(me.get(&format!("{path}/content")).await.body.len(), 12);
    me.call("DELETE", &path, json!({})).await.json(200);
    assert!(server.files("blobs").is_empty());
}

#[tokio::test]
async fn upload_does_not_wait_for_a_long_extraction_and_a_turn_does() {
    let script = "echo run >> notes/runs; while [ ! -e go ]; do sleep 0.1; done; cat";
    let server =
        Server::with(json!({"ingest": {"programs": [{"types": ["text/markdown"], "command": ["sh", "-c", script]}]}}))
            .await;
    let file = server.me().create_file("a.md", "slow text").await.json(200);
    assert_eq!(file["status"], "uploaded");
    std::fs::write(server.dir.path().join("go"), "").unwrap();
    let inline = json!({"filename": "a.md", "file_data": format!("data:text/markdown;base64,{}", base64("slow text"))});
    for file in [json!({"file_id": file["id"]}), inline.clone(), inline] {
        server.me().complete(json!([{"type": "file", "file": file}]), json!({})).await.json(200);
        assert_has(server.model.prompt(), "slow text");
    }
    assert_eq!(std::fs::read_to_string(server.dir.path().join("notes/runs")).unwrap(), "run\n");
}

#[tokio::test]
async fn request_without_files_reaches_the_provider_as_it_was_written() {
    let server = Server::with(json!({"mock": {"tools": true}})).await;
    let call = json!({"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{\"a\":1}"}});
    let request = json!({
        "model": "mock", "temperature": 0.5, "frequency_penalty": 1, "tool_choice": "auto",
        "response_format": {"type": "json_object"},
        "tools": [{
            "type": "function",
            "function": {"name": "f", "description": "F", "parameters": {"type": "object"}, "strict": false},
        }],
        "messages": [
            {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "On it.", "tool_calls": [call]},
            {"role": "tool", "content": "7", "tool_call_id": "c1"},
        ],
    });
    server.model.script([Step::Call("f", json!({"a": 2}))]);
    let choice = server.me().post("/v1/chat/completions", request.clone()).await.json(200)["choices"][0].take();
    assert_eq!(
        [&choice["finish_reason"], &choice["message"]["tool_calls"][0]["function"]["arguments"]],
        ["tool_calls", "{\"a\":2}"]
    );
    assert_eq!(
        server.model.last(),
        merged(request, json!({"stream": true, "stream_options": {"include_usage": true}}))
    );
}

#[tokio::test]
async fn what_cannot_be_honoured_is_refused_by_name_with_no_call() {
    let server = Server::with(json!({"mock": {"provider": "anthropic", "tools": false}})).await;
    let me = server.me();
    for (name, value) in [
        ("n", json!(2)),
        ("seed", json!(1)),
        ("logprobs", json!(true)),
        ("tools", json!([{"function": {"name": "f"}}])),
    ] {
        assert_eq!(me.complete(json!("Hi"), json!({name: value})).await.json(400)["error"]["param"], name);
    }
    me.complete(json!([{"type": "image_url", "image_url": {"url": server.model.url}}]), json!({}))
        .await
        .refused(400, "Upload the file");
    me.complete(json!([{"type": "input_audio"}]), json!({})).await.refused(400, "input_audio");
    me.complete(json!([{"type": "file", "file": {"file_id": "file-1"}}]), json!({"stream": true}))
        .await
        .refused(404, "No such file");
    me.complete(json!("Hi"), json!({"model": "other"})).await.refused(404, "model_not_found");
    assert!(server.model.requests().is_empty());
    me.complete(json!("Hi"), json!({"n": 1, "presence_penalty": 0, "seed": null})).await.json(200);
}

#[tokio::test]
async fn file_from_any_door_is_attached_by_any_other() {
    let server = Server::start().await;
    let (me, file) = (server.me(), |door: &str| pdf(&[&format!("From {door}.")]));
    let ids = [
        ("chat", me.upload("a.pdf", "", file("chat")).await.json(201)["fileId"].take()),
        ("gateway", me.socket().await.store("a.pdf", &file("gateway")).await["attachment"]["ref_id"].take()),
        ("synapse", me.handle("a.pdf", file("synapse")).await),
        ("openai", me.create_file("a.pdf", file("openai")).await.json(200)["id"].take()),
    ];
    for (door, id) in ids {
        let before = server.model.requests().len();
        me.chat().await.ask(&[&me.get(&format!("/api/attachments/{}", str_of(&id))).await.json(200)["part"]]).await;
        me.socket().await.turn(json!([{"filename": "a.pdf", "mime": "application/pdf", "ref_id": id}])).await;
        me.prompt(&me.session().await, json!([association(&id, &json!("syn1"))])).await;
        me.complete(json!([{"type": "file", "file": {"file_id": id}}]), json!({})).await.json(200);
        assert_eq!(
            server.model.requests()[before..]
                .iter()
                .filter(|request| request.to_string().contains(&format!("From {door}.")))
                .count(),
            4
        );
    }
}

#[tokio::test]
async fn tool_settings_are_passed_on_only_in_forms_that_providers_take() {
    let server = Server::start().await;
    let me = server.me();
    me.complete(json!("Hi"), json!({"tools": [{"type": "function", "function": {"name": "f"}}]})).await.json(200);
    assert_eq!(server.model.last()["tools"][0]["function"]["description"], "");
    me.complete(json!("Hi"), json!({"tool_choice": "none", "parallel_tool_calls": false})).await.json(200);
    assert_eq!([server.model.last().get("tool_choice"), server.model.last().get("parallel_tool_calls")], [None; 2]);
    me.complete(json!("Hi"), json!({"stream": "yes"})).await.refused(400, "true or false");
    let called = json!([{"role": "assistant", "function_call": {"name": "f"}}]);
    me.complete(json!("Hi"), json!({"messages": called})).await.refused(400, "function_call");
}
