//! Living with scn-chat, and with a PDS's limits.

use super::*;

/// The record of this collection whose key ends so.
fn record<'a>(world: &'a mut World, collection: &str, end: &str) -> &'a mut Value {
    let is_it = |key: &[String; 4]| key[2] == format!("{NS}.{collection}") && key[3].ends_with(end);
    world.records.iter_mut().find(|(key, _)| is_it(key)).unwrap().1
}

#[tokio::test]
async fn what_scn_chat_writes_is_read_and_kept() {
    let (pds, server) = start(json!({})).await;
    let chat = pds.sign_in(&server, "alice.test").await.chat().await;
    let theirs = json!({"title": "Mine", "titleSource": "user", "systemPrompt": "Answer in Dutch."});
    theirs.as_object().unwrap().iter().for_each(|(key, it)| record(&mut pds.world(), "info", "")[key] = it.clone());
    record(&mut pds.world(), "conversationRef", "")["tags"] = json!(["work"]);

    let generation = json!({"effort": "low", "tools": ["web_search"]});
    let sent = chat.send(json!({"parts": [text("Hi")], "generation": generation})).await.json(201);
    assert!(str_of(&sent["replyRkey"]).ends_with(".r0"));
    assert_eq!(chat.follow(str_of(&sent["replyRkey"])).await.completed().notice_codes(), ["tool_unavailable"]);
    assert_has(server.model.last().to_string(), "Answer in Dutch.");
    assert_eq!(server.model.last()["reasoning_effort"], "low");
    let entry = record(&mut pds.world(), "conversationRef", "").clone();
    assert_eq!((&entry["title"], &entry["tags"]), (&json!("Mine"), &json!(["work"])));
    assert!(str_of(&entry["conversation"]).ends_with(chat.path.rsplit('/').next().unwrap()));

    let reply = json!({
        "$type": format!("{NS}.message"), "role": "assistant", "createdAt": "2026-01-01T00:00:00.000Z",
        "parent": sent["rkey"], "status": "complete", "effort": "high", "model": {"provider": "google", "id": "g"},
        "usage": {"inputTokens": 1, "outputTokens": 2, "reasoningTokens": 1},
        "content": {"$type": format!("{NS}.defs#plainContent"), "parts": [
            {"$type": format!("{NS}.defs#reasoningPart"), "text": "Hm.", "providerData": "{}"},
            {"$type": format!("{NS}.defs#textPart"), "text": "Hallo", "providerData": "{}"},
            {"$type": format!("{NS}.defs#sourcePart"), "url": "https://example.com", "title": "Example"},
        ]},
    });
    *pds.world().last_message() = reply.clone();
    assert_eq!(chat.messages().await[1]["value"], reply);
    chat.ask(&[&text("Go on.")]).await;
    assert_has(server.model.prompt(), "Hallo");
    assert_lacks(server.model.prompt(), "cannot read");

    pds.world().last_message()["content"] = json!({"$type": format!("{NS}.defs#encryptedContent"), "ciphertext": {}});
    let sealed = chat.messages().await[3]["value"].take();
    assert_eq!((&sealed["status"], &sealed["model"]["id"]), (&json!("complete"), &json!("mock")));
    assert_has(sealed.to_string(), "is encrypted");
}

#[tokio::test]
async fn a_listing_and_a_turn_take_few_calls() {
    let (pds, server) = start(json!({})).await;
    pds.world().has_full_pages = true;
    let alice = pds.sign_in(&server, "alice.test").await;
    for number in 0..60 {
        let chat = alice.chat().await;
        if number % 2 == 0 {
            alice.call("DELETE", &chat.path, json!({})).await.json(200);
        }
    }
    let chat = alice.chat().await;
    chat.ask(&[&text("First.")]).await;
    let calls = || std::mem::take(&mut pds.world().calls).len();
    calls();
    let listed = alice.get("/api/conversations").await.json(200)["conversations"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["title"], calls()), (31, &json!("First."), 4));
    server.model.script([Step::Hang]);
    let rkey = chat.begin("mock", &[&text("Second.")]).await;
    chat.stream_until(&rkey, "Hello").await;
    assert_eq!(calls(), 5, "info, two pages and two writes, before the reply ends");
}

#[tokio::test]
async fn a_reply_too_long_for_a_record_is_kept_in_a_blob() {
    let (pds, server) = start(json!({})).await;
    let chat = pds.sign_in(&server, "alice.test").await.chat().await;
    let long: &str = "x".repeat(1_100_000).leak();
    server.model.script([Step::Say(long)]);
    chat.ask(&[&text("Go.")]).await;
    let reply = chat.messages().await[1]["value"].take();
    assert_eq!((&reply["status"], &reply["notices"][0]["code"]), (&json!("complete"), &json!("reply_kept_as_file")));
    assert_eq!(chat.blob(cid_of(&reply["content"]["parts"][1])).await.text(), long);
}

#[tokio::test]
async fn tools_output_that_is_too_long_for_a_record_moves_to_a_blob() {
    let pds = Pds::start().await;
    let settings = json!({"atproto": pds.settings(), "mock": {"context_tokens": 1_000_000, "tools": true}});
    let server = Server::with(merged(on_disk(), settings)).await;
    let alice = pds.sign_in(&server, "alice.test").await;
    let chat = alice.chat().await;
    let log = alice.attach("a.log", "The harbourmaster acknowledged everything.\n".repeat(100_000)).await;
    server.model.script([Step::Calls(vec![("read_file", json!({"name": "a.log"})); 60]), Step::Say("Done.")]);
    chat.ask(&[&log]).await.completed();
    let reply = chat.messages().await[1]["value"].take();
    let parts = reply["content"]["parts"].as_array().unwrap();
    let moved = parts.iter().find(|part| part.get("outputBlob").is_some()).expect("an output in a blob");
    assert_has(str_of(&moved["output"]), "The rest of the output is left out.");
    let whole = chat.blob(str_of(&moved["outputBlob"]["ref"]["$link"])).await.text();
    assert!(whole.len() > str_of(&moved["output"]).len() && whole.contains("harbourmaster"));
}

#[tokio::test]
async fn a_draft_outlasts_the_deletion_of_a_chat_with_the_same_file() {
    let (pds, server) = start(json!({})).await;
    let alice = pds.sign_in(&server, "alice.test").await;
    let old = alice.chat().await;
    old.keep(&[&alice.attach("a.pdf", fixtures::pdf(&["Tides"])).await]).await;
    let again = alice.attach("a.pdf", fixtures::pdf(&["Tides"])).await;
    alice.call("DELETE", &old.path, json!({})).await.json(200);
    alice.chat().await.ask(&[&again]).await;
    assert_has(server.model.prompt(), "Tides");

    pds.world().fails_on_small_pdfs = true;
    alice.upload("b.pdf", "", fixtures::pdf(&["Small"])).await.refused(502, "fails on this file");
}

#[tokio::test]
async fn a_session_of_the_first_release_goes_on_and_its_chats_are_entered_later() {
    let (pds, server) = start(json!({})).await;
    pds.world().grants_old_scope = true;
    let alice = pds.sign_in(&server, "alice.test").await;
    let (chat, gone) = (alice.chat().await, alice.chat().await);
    chat.send(json!({"parts": [text("Old")], "generation": {"attempt": 1}})).await.json(201);
    chat.ask(&[&text("Go on.")]).await;
    alice.call("DELETE", &gone.path, json!({})).await.json(200);
    let sharing = format!("{}/sharing", chat.path);
    alice.call("PUT", &sharing, json!({"mode": "public"})).await.refused(403, "Sign out and in again");

    pds.world().grants_old_scope = false;
    let listed = pds.sign_in(&server, "alice.test").await.get("/api/conversations").await.json(200);
    assert_eq!(listed["conversations"].as_array().unwrap().len(), 1);
    assert_eq!(record(&mut pds.world(), "conversationRef", "")["title"], "Old");
}

#[tokio::test]
async fn the_last_sign_out_revokes_the_session() {
    let (pds, server) = start(json!({})).await;
    let landed = pds.try_sign_in(&server, "alice.test", str::to_owned).await;
    assert_has(landed.header("set-cookie"), "Max-Age=1209600");
    let (first, second) = (landed.header("set-cookie"), pds.sign_in(&server, "alice.test").await);
    let revocations = || pds.world().calls.iter().filter(|path| *path == "/oauth/revoke").count();
    for (cookie, count) in [(first.split(';').next().unwrap(), 0), (&format!("attachd_session={}", second.token), 1)] {
        Answer::of(second.request("DELETE", "/api/session").header("cookie", cookie)).await;
        assert_eq!(revocations(), count);
    }
    assert!(pds.world().access_tokens.is_empty());
}

#[tokio::test]
async fn a_deactivated_or_moved_account_is_told_so_without_a_refresh() {
    let (pds, server) = start(json!({})).await;
    let alice = pds.sign_in(&server, "alice.test").await;
    pds.world().is_deactivated = true;
    alice.get("/api/conversations").await.refused(403, "is deactivated");
    let new_home = Pds::start().await;
    pds.move_account("did:plc:alice", &new_home);
    alice.get("/api/conversations").await.refused(401, "moved to another PDS");
    assert_eq!(pds.world().refreshes, 0);
    pds.sign_in(&server, "alice.test").await.chat().await;
    assert_eq!(new_home.world().spaces.len(), 2);
}
