use crate::harness::{fixtures::*, *};

fn own(handle: Value) -> Value {
    association(&handle, &json!("syn1"))
}

#[tokio::test]
async fn multipart_checks_md5_resumes_and_gives_a_working_url() {
    let server = Server::start().await;
    let me = server.me();
    let upload = me.start_multipart("a.txt", b"abcdef", 4).await;
    assert_eq!(me.add_part(&upload, 2, b"XX", b"ef").await, "ADD_FAILED");
    assert_eq!(me.add_part(&upload, 2, b"ef", b"ef").await, "ADD_SUCCESS");
    me.complete_multipart(&upload).await.refused(400, "gaps");
    assert_eq!(me.start_multipart("a.txt", b"abcdef", 4).await["partsState"], "01");
    me.add_part(&upload, 1, b"XXXX", b"XXXX").await;
    me.complete_multipart(&upload).await.refused(400, "MD5");
    me.add_part(&upload, 1, b"abcd", b"abcd").await;
    let handle = me.complete_multipart(&upload).await.json(201)["resultFileHandleId"].take();
    assert_eq!(me.start_multipart("a.txt", b"abcdef", 4).await["resultFileHandleId"], handle);
    let batch = me
        .post("/file/v1/fileHandle/batch", json!({"requestedFiles": [own(handle)], "includePreSignedURLs": true}))
        .await
        .json(201);
    let url = str_of(&batch["requestedFiles"][0]["preSignedURL"]);
    assert_eq!(Answer::of(me.http.get(url)).await.text(), "abcdef");
    Answer::of(me.http.get(format!("{url}00")))
        .await
        .refused(403, r#""reason":"This URL has expired, or is not valid.""#);
    Answer::of(me.http.put(url.replace("download", "part"))).await.refused(403, "not valid");
}

#[tokio::test]
async fn part_urls_expire() {
    let server = Server::with(json!({"synapse": {"url_seconds": 0}})).await;
    let url = server.me().part_url(&server.me().start_multipart("a", b"a", 1).await, 1).await;
    Answer::of(server.me().http.put(url).body("a")).await.refused(403, "expired");
}

#[tokio::test]
async fn one_turn_mixes_a_staged_file_with_every_failure_and_holds_at_the_size_limit() {
    let server = Server::start().await;
    let me = server.me();
    let gone = me.handle("gone.txt", "gone").await;
    me.call("DELETE", &format!("/file/v1/fileHandle/{}", str_of(&gone)), json!({})).await;
    let external = me
        .post("/file/v1/externalFileHandle", json!({"fileName": "x.txt", "externalURL": server.model.url}))
        .await
        .json(201)["id"]
        .take();
    let handles = [
        me.handle("a.csv", "x,y\n1,2\n").await,
        gone,
        server.user("other").await.handle("theirs.txt", "private").await,
        json!("999"),
        me.handle("a.png", png(1, 1)).await,
        me.handle("over.pdf", padded(pdf(&["over"]), 104_857_601)).await,
        me.handle("limit.txt", vec![0; 104_857_600]).await,
        external,
    ];
    let response = me.prompt(&me.session().await, handles.map(own).into()).await;
    assert_eq!(
        outcomes(&response),
        [
            "STAGED",
            "NOT_FOUND",
            "UNAUTHORIZED",
            "UNAUTHORIZED",
            "UNSUPPORTED_TYPE",
            "EXCEEDS_SIZE_LIMIT",
            "STAGED",
            "UNKNOWN_ERROR"
        ]
    );
    let added = json!({
        "fileName": "a.csv", "sessionPath": "attachments/a.csv", "contentType": "text/csv", "contentSizeBytes": 8,
    });
    assert_eq!(merged(response["attachmentStatuses"][0].clone(), added), response["attachmentStatuses"][0]);
    assert_has(server.model.prompt(), "| 1 | 2 |");
    assert_has(server.model.prompt(), "file handle 999: UNAUTHORIZED");
    assert_lacks(server.model.prompt(), "theirs");
    let audit = server.run(&["audit", "--user", "me"]).await;
    assert_has(&audit, r#""door":"synapse","action":"stage","subject":"999","object":"syn1","outcome":"UNAUTHORIZED""#);
    assert_eq!(audit.lines().count(), 8);
}

#[tokio::test]
async fn twenty_attachments_are_taken_and_twenty_one_refused() {
    let server = Server::start().await;
    let me = server.me();
    let (session, file) = (me.session().await, own(me.handle("a.txt", "note").await));
    assert_eq!(
        me.start_job(&session, vec![file.clone(); 21].into()).await.json(400)["errorCode"],
        "TOO_MANY_ATTACHMENTS"
    );
    assert!(server.model.requests().is_empty());
    assert_eq!(outcomes(&me.prompt(&session, vec![file; 20].into()).await), ["STAGED"; 20]);
    assert_eq!(me.prompt(&session, Value::Null).await.get("attachmentStatuses"), None);
}

/// The conformance suite of the sources of handles: `home` has the files, and `chat` is where they are attached.
async fn grant_and_revocation_hold(home: &Server, chat: &Server) {
    let (owner, reader) = (home.me(), home.user("reader").await);
    let (handle, unshared) =
        (owner.handle("a.txt", "the shared secret").await, owner.handle("b.txt", "unshared").await);
    let project = owner.entity("Project", json!({})).await;
    let entity = owner.entity("FileEntity", json!({"parentId": project, "dataFileHandleId": handle})).await;
    let wanted =
        json!([association(&handle, &entity), association(&unshared, &entity), association(&handle, &project)]);
    let user = Client::new(&chat.url, &reader.token);
    let (session, before) = (user.session().await, chat.files("blobs").len());

    owner.grant(&project, &reader, &["READ"]).await;
    assert_eq!(outcomes(&user.prompt(&session, wanted.clone()).await), ["UNAUTHORIZED"; 3]);
    owner.grant(&project, &reader, &["READ", "DOWNLOAD"]).await;
    assert_eq!(outcomes(&user.prompt(&session, wanted).await), ["STAGED", "UNAUTHORIZED", "UNAUTHORIZED"]);
    user.prompt(&session, Value::Null).await;
    assert_has(chat.model.prompt(), "the shared secret");
    owner.grant(&project, &reader, &[]).await;
    assert_has(user.prompt(&session, Value::Null).await["notices"].to_string(), "no longer has access");
    assert_lacks(chat.model.prompt(), "the shared secret");

    assert_eq!(
        user.call("DELETE", &format!("/repo/v1/agent/session/{}", str_of(&session)), json!({})).await.status,
        204
    );
    assert_eq!(chat.files("blobs").len(), before, "the staged copy goes with the session");
}

#[tokio::test]
async fn own_handles_conform() {
    let server = Server::start().await;
    grant_and_revocation_hold(&server, &server).await;
}

#[tokio::test]
async fn upstream_handles_conform() {
    let home = Server::start().await;
    let chat = Server::with(json!({"synapse": {"upstream": home.url, "allow": ["*"]}})).await;
    grant_and_revocation_hold(&home, &chat).await;
    Client::new(&chat.url, "wrong")
        .get("/repo/v1/userProfile")
        .await
        .refused(401, r#""reason":"The token is not valid.""#);
}

#[tokio::test]
async fn nobody_can_put_anothers_handle_in_an_entity() {
    let server = Server::start().await;
    let (handle, other) = (server.me().handle("a.txt", "mine").await, server.user("other").await);
    let project = other.entity("Project", json!({})).await;
    let draft = json!({
        "concreteType": format!("{MODEL}.FileEntity"), "name": "a", "parentId": project, "dataFileHandleId": handle,
    });
    other.post("/repo/v1/entity", draft).await.refused(404, "No such file");
}

#[tokio::test]
async fn of_updates_that_race_with_one_etag_only_one_wins() {
    let server = Server::start().await;
    let me = server.me();
    let path = format!("/repo/v1/entity/{}", str_of(&me.entity("Project", json!({})).await));
    let fetched = me.get(&path).await.json(200);
    let updates = (0..16).map(|n| me.call("PUT", &path, merged(fetched.clone(), json!({"name": format!("n{n}")}))));
    let answers = futures::future::join_all(updates).await;
    let (won, lost): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
    assert_eq!(won.len(), 1);
    for answer in lost {
        answer.refused(409, "has changed");
    }
}

#[tokio::test]
async fn text_that_is_declared_as_an_approved_type_is_approved() {
    let server = Server::start().await;
    let me = server.me();
    let mut wanted = Vec::new();
    for (name, bytes) in
        [("notes.md", &b"# Notes"[..]), ("d.tsv", b"a\tb\n1\t2\n"), ("x.xml", b"<?xml version=\"1.0\"?><a/>")]
    {
        let request = json!({
            "fileName": name, "contentType": "text/plain", "contentMD5Hex": md5_hex(bytes),
            "fileSizeBytes": bytes.len(), "partSizeBytes": bytes.len(),
        });
        let upload = me.post("/file/v1/file/multipart", request).await.json(201);
        me.add_part(&upload, 1, bytes, bytes).await;
        wanted.push(association(&me.complete_multipart(&upload).await.json(201)["resultFileHandleId"], &json!("syn1")));
    }
    assert_eq!(outcomes(&me.prompt(&me.session().await, wanted.into()).await), ["STAGED"; 3]);
}

#[tokio::test]
async fn a_running_job_shows_progress_and_a_model_is_a_registered_agent() {
    let server = Server::start().await;
    let me = server.me();
    assert_eq!(me.get("/repo/v1/agent/registration/mock").await.json(200)["agentRegistrationId"], "mock");
    me.get("/repo/v1/agent/registration/other").await.json(404);
    server.model.script([Step::Hang]);
    let started = me.start_job(&me.session().await, Value::Null).await;
    let path = format!("/repo/v1/agent/chat/async/get/{}", str_of(&started.json(201)["token"]));
    let progress = async || me.get(&path).await.json(202)["progressCurrent"].as_u64().unwrap();
    let first = progress().await;
    eventually("progress", async || progress().await > first).await;
}
