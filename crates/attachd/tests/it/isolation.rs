//! Two users, across every route and frame that takes an id.

use reqwest::multipart::{Form, Part};

use crate::harness::*;

/// Paragraphs of a refusal, `STATUS MESSAGE`, and the requests that get it, `METHOD PATH BODY`. An indented line
/// continues the last. Each `$NAME` is an id of the first user's, and each `$OWN_NAME` one of the caller's.
const ROUTES: &str = r#"
404 No such file.
GET /api/attachments/$FILE
GET /v1/files/$FILE
GET /v1/files/$FILE/content
DELETE /v1/files/$FILE
GET /v1/files?after=$FILE
POST /v1/chat/completions {"messages": [{"role": "user", "content": [{"type": "file", "file": {"file_id": "$FILE"}}]}]}
GET /file/v1/fileHandle/$HANDLE
DELETE /file/v1/fileHandle/$HANDLE
POST /repo/v1/entity {"concreteType": "org.sagebionetworks.repo.model.FileEntity", "name": "x",
    "parentId": "$OWN_PROJECT", "dataFileHandleId": "$HANDLE"}

404 No such conversation.
GET /api/conversations/$CHAT
DELETE /api/conversations/$CHAT
POST /api/conversations/$CHAT/messages {"parts": [$PART]}

400 You have no blob ID. Upload the file first.
POST /api/conversations/$OWN_CHAT/messages {"parts": [$PART]}

400 The parent is no message of this conversation.
POST /api/conversations/$OWN_CHAT/messages {"parts": [$TEXT], "parent": "$REPLY"}

404 No such message.
GET /api/conversations/$CHAT/messages/$REPLY/stream
POST /api/conversations/$CHAT/messages/$REPLY/cancel

404 No such blob.
GET /api/conversations/$CHAT/blobs/$CID
GET /api/conversations/$OWN_CHAT/blobs/$CID

404 No such upload.
POST /v1/uploads/$UPLOAD/parts FORM
POST /v1/uploads/$UPLOAD/complete {"part_ids": ["$PIECE"]}
POST /v1/uploads/$UPLOAD/cancel
POST /file/v1/file/multipart/$MULTIPART/presigned/url/batch {"partNumbers": [1]}
PUT /file/v1/file/multipart/$MULTIPART/add/1?partMD5Hex=9dd4e461268c8034f5c8564e155c67a6
PUT /file/v1/file/multipart/$MULTIPART/complete

400 A listed part is not of this upload.
POST /v1/uploads/$OWN_UPLOAD/complete {"part_ids": ["$PIECE"]}

404 No such entity.
GET /file/v1/entity/$PROJECT/uploadDestination
POST /repo/v1/entity {"concreteType": "org.sagebionetworks.repo.model.Folder", "name": "x", "parentId": "$PROJECT"}
POST /repo/v1/entity/child {"parentId": "$PROJECT", "entityName": "a.txt"}
GET /repo/v1/entity/$ENTITY
PUT /repo/v1/entity/$ENTITY {"concreteType": "org.sagebionetworks.repo.model.FileEntity", "name": "x",
    "dataFileHandleId": "$OWN_HANDLE"}
DELETE /repo/v1/entity/$ENTITY
POST /repo/v1/entity/$ENTITY/bundle2 {"includeEntity": true, "includeFileHandles": true}
POST /repo/v1/entity/$ENTITY/version/1/bundle2 {"includeEntity": true}
GET /repo/v1/entity/$ENTITY/benefactor
GET /repo/v1/entity/$ENTITY/permissions
GET /repo/v1/entity/$PROJECT/acl
POST /repo/v1/entity/$ENTITY/acl {"resourceAccess": []}
PUT /repo/v1/entity/$PROJECT/acl {"resourceAccess": []}
DELETE /repo/v1/entity/$ENTITY/acl

404 No such session.
GET /repo/v1/agent/session/$SESSION
PUT /repo/v1/agent/session/$SESSION {"agentAccessLevel": "PUBLICLY_ACCESSIBLE"}
DELETE /repo/v1/agent/session/$SESSION
POST /repo/v1/agent/chat/async/start {"sessionId": "$SESSION", "chatText": "Hi"}

404 No such job.
GET /repo/v1/agent/chat/async/get/$JOB
POST /repo/v1/agent/chat/trace/$JOB

400 No such upload.
WS {"type": "attachment_chunk", "ref_id": "$RESERVED", "offset": 0, "data": "eA=="}
WS {"type": "attachment_status", "ref_id": "$RESERVED"}
WS {"type": "attachment_close", "ref_id": "$RESERVED"}
WS {"type": "attachment_status", "ref_id": "$FILE"}

400 No such ref_id.
WS {"type": "attachment_fetch", "ref_id": "$FILE", "offset": 0}
WS {"type": "message", "content": "Hi",
    "attachments": [{"filename": "a", "mime": "text/plain", "size": 1, "ref_id": "$FILE"}]}
"#;

type Ids = Vec<(&'static str, String)>;

/// Each request of [`ROUTES`], with the status and the message of its refusal.
fn routes() -> Vec<(String, u16, String)> {
    let mut routes = Vec::new();
    for paragraph in ROUTES.trim().replace("\n    ", " ").split("\n\n") {
        let (refusal, requests) = paragraph.split_once('\n').unwrap();
        let (status, message) = refusal.split_once(' ').unwrap();
        for request in requests.lines() {
            routes.push((request.to_owned(), status.parse::<u16>().unwrap(), message.to_owned()));
        }
    }
    routes
}

fn form() -> Form {
    Form::new().part("data", Part::bytes(&b"x"[..]))
}

/// One of everything, with `secret` in each file.
async fn belongings(user: &Client, secret: &str) -> Ids {
    let (chat, part) = (user.chat().await, user.attach("a.txt", secret).await);
    let reply = chat.begin("mock", &[&part]).await;
    chat.follow(&reply).await;
    let plan = json!({"filename": "a.txt", "purpose": "user_data", "bytes": 1});
    let upload = user.post("/v1/uploads", plan).await.json(200)["id"].take();
    let piece =
        Answer::of(user.request("POST", &format!("/v1/uploads/{}/parts", str_of(&upload))).multipart(form())).await;
    let (project, handle, session) =
        (user.entity("Project", json!({})).await, user.handle("a.txt", secret).await, user.session().await);
    let ids = [
        ("FILE", user.create_file("a.txt", secret).await.json(200)["id"].take()),
        ("CHAT", chat.path.rsplit('/').next().into()),
        ("PART", part.to_string().into()),
        ("TEXT", text("Hi").to_string().into()),
        ("CID", cid_of(&part).into()),
        ("REPLY", reply.into()),
        ("UPLOAD", upload),
        ("PIECE", piece.json(200)["id"].take()),
        ("MULTIPART", user.start_multipart("b.txt", b"x", 1).await["uploadId"].take()),
        (
            "ENTITY",
            user.entity("FileEntity", json!({"name": "a.txt", "parentId": project, "dataFileHandleId": handle})).await,
        ),
        ("PROJECT", project),
        ("HANDLE", handle),
        ("JOB", user.start_job(&session, json!([])).await.json(201)["token"].take()),
        ("SESSION", session),
        ("RESERVED", user.socket().await.reserve("a.pdf", 1).await),
    ];
    ids.map(|(name, id)| (name, str_of(&id).to_owned())).into()
}

fn fill(line: &str, prefix: &str, ids: &Ids) -> String {
    ids.iter().fold(line.to_owned(), |line, (name, id)| line.replace(&format!("{prefix}{name}"), id))
}

/// The status, and the answer without the ids in it.
async fn ask(user: &Client, line: &str, ids: &Ids) -> (u16, String) {
    let line = fill(line, "$", ids);
    let (method, rest) = line.split_once(' ').unwrap();
    let (status, answer) = if method == "WS" {
        let frame = user.socket().await.ask(serde_json::from_str(rest).unwrap()).await;
        (if frame["type"] == "hello_error" { 400 } else { 200 }, frame.to_string())
    } else {
        let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
        let request = user.request(method, path);
        let answer =
            Answer::of(if body == "FORM" { request.multipart(form()) } else { request.body(body.to_owned()) }).await;
        (answer.status, answer.text())
    };
    (status, ids.iter().fold(answer, |answer, (_, id)| answer.replace(id, "ID")))
}

#[tokio::test]
async fn another_users_id_is_answered_just_as_one_that_does_not_exist() {
    let server = Server::start().await;
    let (owner, caller) = (server.me(), server.user("caller").await);
    let (theirs, own) = (belongings(&owner, "SECRET").await, belongings(&caller, "plain").await);
    let gone = belongings(&server.user("gone").await, "absent").await;
    server.model.called(6).await;
    server.run(&["user", "remove", "gone"]).await;

    for (line, status, message) in routes() {
        let line = fill(&line, "$OWN_", &own);
        let answer = ask(&caller, &line, &theirs).await;
        assert_eq!((answer.0, answer.1.contains(&message)), (status, true), "{line}: {answer:?}");
        assert_eq!(answer, ask(&caller, &line, &gone).await, "{line}");
    }
    let wanted =
        r#"[{"fileHandleId": "$HANDLE", "associateObjectId": "$ENTITY", "associateObjectType": "FileEntity"}]"#;
    let wanted: Value = serde_json::from_str(&fill(wanted, "$", &theirs)).unwrap();
    let batch =
        caller.post("/file/v1/fileHandle/batch", json!({"requestedFiles": wanted, "includePreSignedURLs": true})).await;
    assert_eq!(batch.json(201)["requestedFiles"][0]["failureCode"], "UNAUTHORIZED");
    assert_eq!(outcomes(&caller.prompt(&caller.session().await, wanted).await), ["UNAUTHORIZED"]);
    assert_lacks(json!(server.model.requests()[6..]).to_string(), "SECRET");
    let session_id = owner.hello(json!({})).await.1["session_id"].take();
    assert_eq!(caller.hello(json!({"session_id": session_id})).await.1["resumed"], false);

    // The refusals above are for whose the ids are, and changed nothing.
    let job = fill("/repo/v1/agent/chat/async/get/$JOB", "$", &theirs);
    eventually("the job's end", async || owner.get(&job).await.status != 202).await;
    for line in ROUTES.trim().lines().filter(|line| line.starts_with("GET")) {
        let answer = ask(&owner, &fill(line, "$OWN_", &theirs), &theirs).await;
        assert_eq!(answer.0, if line.ends_with("$JOB") { 201 } else { 200 }, "{line}: {answer:?}");
    }
}
