//! `ingest.transcription`, against a stand-in. `e2e/speech/` has a script for a real model.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    body::Bytes,
    extract::Multipart,
    http::{HeaderMap, StatusCode},
    routing::post,
};

use crate::harness::{office::numbers, *};

const MAX_BYTES: usize = 600_000;
const MAX_SECONDS: usize = 1400;
const BYTES_A_SECOND: u32 = 8000;

fn wav(seconds: u32) -> Vec<u8> {
    let length = seconds * BYTES_A_SECOND;
    let format = numbers(&[16, 1 | 1 << 16, BYTES_A_SECOND, BYTES_A_SECOND, 1 | 8 << 16]);
    [
        b"RIFF",
        &numbers(&[length + 36])[..],
        b"WAVEfmt ",
        &format,
        b"data",
        &numbers(&[length]),
        &vec![128; length as usize],
    ]
    .concat()
}

/// Frames of 24 milliseconds.
fn mp3(seconds: usize) -> Vec<u8> {
    [&[0xff, 0xfb, 0x54, 0xc4][..], &[0; 188]].concat().repeat(seconds * 1000 / 24)
}

/// A field of a form, and the name of its file.
async fn fields(mut form: Multipart) -> Vec<(String, Option<String>, Bytes)> {
    let mut all = Vec::new();
    while let Some(field) = form.next_field().await.unwrap() {
        all.push((
            field.name().unwrap().to_owned(),
            field.file_name().map(str::to_owned),
            field.bytes().await.unwrap(),
        ));
    }
    all
}

/// As OpenAI's reference has it: a key, a model, a file that its name and its bytes agree on, and a limit. Only
/// `whisper` gives times. The first request fails. Gives the statuses that it has answered with.
async fn server(model: &str) -> (Server, Arc<Mutex<Vec<u16>>>) {
    server_within(model, MAX_BYTES).await
}

async fn server_within(model: &str, max_bytes: usize) -> (Server, Arc<Mutex<Vec<u16>>>) {
    let statuses = Arc::new(Mutex::new(Vec::new()));
    let seen = statuses.clone();
    let transcribe = async move |headers: HeaderMap, form: Multipart| {
        let fields = fields(form).await;
        let field = |name: &str| fields.iter().find(|(own, ..)| own == name).unwrap();
        let (_, name, file) = field("file");
        let is_sound = match name.as_deref().and_then(|name| name.rsplit('.').next()) {
            Some("wav") => file.starts_with(b"RIFF") && file[40..44] == numbers(&[file.len() as u32 - 44]),
            Some("mp3") => file.starts_with(&[0xff, 0xfb]) && file.len().is_multiple_of(192),
            _ => false,
        };
        let is_timed = field("response_format").2 == "verbose_json";
        let mut seen = seen.lock().unwrap();
        let status = match () {
            () if headers["authorization"] != "Bearer sk-mock-secret-key" => 401,
            () if seen.is_empty() => 503,
            () if file.len() > max_bytes => 413,
            () if file.len() > MAX_SECONDS * BYTES_A_SECOND as usize => 400,
            () if !is_sound || is_timed && field("model").2 != "whisper" => 400,
            () => 200,
        };
        seen.push(status);
        let segments = json!([{"start": 0.0, "text": " Hello."}, {"start": 20.5, "text": " Goodbye."}]);
        let answer = if is_timed {
            json!({"text": "Hello. Goodbye.", "segments": segments})
        } else {
            json!({"text": "Untimed."})
        };
        (StatusCode::from_u16(status).unwrap(), Json(answer))
    };
    let url = serve(Router::new().route("/v1/audio/transcriptions", post(transcribe))).await;
    let service =
        json!({"model": model, "base_url": format!("{url}/v1"), "api_key_env": "MOCK_KEY", "max_bytes": max_bytes});
    (Server::with(json!({"ingest": {"transcription": service}})).await, statuses)
}

#[tokio::test]
async fn a_long_recording_is_split_retried_and_transcribed_once() {
    for (name, file) in [("call.wav", wav(149)), ("call.mp3", mp3(149))] {
        let (server, statuses) = server("whisper").await;
        let chat = server.me().chat().await;
        server.me().attach(name, file.clone()).await;
        server.model.script([Step::Say("At [call.wav, 1:35] or [call.mp3, 1:35].")]);
        let reply = chat.ask(&[&server.me().attach(name, file).await]).await.completed();
        assert_has(server.model.prompt(), "[0:00] Hello.\n[0:20] Goodbye.\n[page 2]\n[1:1");
        assert_has(server.model.prompt(), "Hello.\n[1:35] Goodbye.");
        assert_eq!(*statuses.lock().unwrap(), [503, 200, 200]);
        let usage = server.me().get("/api/usage").await.json(200)["usage"].take();
        let spent = usage.as_array().unwrap().iter().find(|total| total["kind"] == "transcription").unwrap();
        assert_eq!((&spent["model"], &spent["calls"]), (&json!("whisper"), &json!(2)));
        let cited =
            reply.0.last().unwrap()["citations"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        assert_eq!((&cited["pages"]["first"], &cited["status"]), (&json!(2), &json!("given")));
    }
}

#[tokio::test]
async fn a_model_without_times_is_sent_a_minute_at_a_time() {
    for (name, file) in [("call.wav", wav(130)), ("call.mp3", mp3(130))] {
        let (server, statuses) = server("other").await;
        server.me().chat().await.ask(&[&server.me().attach(name, file).await]).await.completed();
        assert_has(server.model.prompt(), "[0:00] Untimed.\n[page 2]\n[1:00] Untimed.\n[page 3]\n[2:00] Untimed.");
        assert_eq!(*statuses.lock().unwrap(), [503, 400, 200, 200, 200]);
    }
}

#[tokio::test]
async fn a_recording_that_is_small_enough_is_still_split_by_its_length() {
    let (server, statuses) = server_within("whisper", 24_000_000).await;
    server.me().chat().await.ask(&[&server.me().attach("call.wav", wav(1500)).await]).await.completed();
    assert_has(server.model.prompt(), "[20:00] Hello.");
    assert_eq!(*statuses.lock().unwrap(), [503, 200, 200]);
}

#[tokio::test]
async fn doctor_tries_the_service_and_an_address_of_azures_keeps_its_query() {
    let transcribe = async |headers: HeaderMap, uri: axum::http::Uri, _: Bytes| {
        let has_key = headers.get("api-key").is_some_and(|key| key == "sk-mock-secret-key");
        let is_right = has_key && uri.query() == Some("api-version=2025-03-01");
        (if is_right { StatusCode::OK } else { StatusCode::NOT_FOUND }, Json(json!({"text": ""})))
    };
    let url = serve(Router::new().route("/openai/deployments/d/audio/transcriptions", post(transcribe))).await;
    for (path, is_found) in [("d", true), ("d/audio/transcriptions", true), ("e", false)] {
        let base_url = format!("{url}/openai/deployments/{path}?api-version=2025-03-01");
        let service = json!({"model": "d", "base_url": base_url, "api_key_env": "MOCK_KEY"});
        let report = Server::prepare(json!({"ingest": {"transcription": service}})).await.run(&["doctor"]).await;
        assert_eq!(report.contains("speech: recordings will be refused"), !is_found, "{report}");
    }
}

#[tokio::test]
async fn without_the_setting_the_refusal_names_it() {
    Server::start().await.me().upload("call.wav", "", wav(1)).await.refused(415, "ingest.transcription");
}

#[tokio::test]
async fn a_service_that_refuses_is_named_and_polling_does_not_call_it_again() {
    let calls = Arc::new(Mutex::new(0));
    let counted = calls.clone();
    let refuse = async move |_: Bytes| {
        *counted.lock().unwrap() += 1;
        StatusCode::UNAUTHORIZED
    };
    let url = serve(Router::new().route("/v1/audio/transcriptions", post(refuse))).await;
    let server =
        Server::with(json!({"ingest": {"transcription": {"model": "tiny", "base_url": format!("{url}/v1")}}})).await;
    let path = format!("/v1/files/{}", str_of(&server.me().create_file("a.wav", wav(2)).await.json(200)["id"]));
    eventually("the failure", async || server.me().get(&path).await.json(200)["status"] == "error").await;
    for _ in 0..5 {
        assert_has(str_of(&server.me().get(&path).await.json(200)["status_details"]), "answered 401");
    }
    assert_eq!(*calls.lock().unwrap(), 1);
}
