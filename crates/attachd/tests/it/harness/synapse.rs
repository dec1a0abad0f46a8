//! A user of the Synapse door.

use md5::{Digest, Md5};

use super::*;

pub(crate) const MODEL: &str = "org.sagebionetworks.repo.model";

pub(crate) fn md5_hex(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

pub(crate) fn association(handle: &Value, object: &Value) -> Value {
    json!({"fileHandleId": handle, "associateObjectId": object, "associateObjectType": "FileEntity"})
}

/// Each attachment's failure code, or `STAGED`.
pub(crate) fn outcomes(response: &Value) -> Vec<&str> {
    response["attachmentStatuses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|status| str_of(status.get("failureCode").unwrap_or(&status["status"])))
        .collect()
}

impl Client {
    pub(crate) async fn start_multipart(&self, name: &str, bytes: &[u8], part_size: usize) -> Value {
        let request = json!({
            "fileName": name, "contentMD5Hex": md5_hex(bytes), "fileSizeBytes": bytes.len(), "partSizeBytes": part_size,
        });
        self.post("/file/v1/file/multipart", request).await.json(201)
    }

    pub(crate) async fn part_url(&self, upload: &Value, number: usize) -> String {
        let urls = self
            .post(
                &format!("/file/v1/file/multipart/{}/presigned/url/batch", str_of(&upload["uploadId"])),
                json!({"partNumbers": [number]}),
            )
            .await;
        str_of(&urls.json(201)["partPresignedUrls"][0]["uploadPresignedUrl"]).to_owned()
    }

    /// Puts a part, adds it with the MD5 of `claimed`, and gives its state.
    pub(crate) async fn add_part(&self, upload: &Value, number: usize, bytes: &[u8], claimed: &[u8]) -> Value {
        assert_eq!(
            Answer::of(self.http.put(self.part_url(upload, number).await).body(bytes.to_vec())).await.status,
            200
        );
        let path = format!(
            "/file/v1/file/multipart/{}/add/{number}?partMD5Hex={}",
            str_of(&upload["uploadId"]),
            md5_hex(claimed)
        );
        self.call("PUT", &path, json!({})).await.json(201)["addPartState"].take()
    }

    pub(crate) async fn complete_multipart(&self, upload: &Value) -> Answer {
        self.call("PUT", &format!("/file/v1/file/multipart/{}/complete", str_of(&upload["uploadId"])), json!({})).await
    }

    /// The id of a new handle.
    pub(crate) async fn handle(&self, name: &str, bytes: impl AsRef<[u8]>) -> Value {
        let bytes = bytes.as_ref();
        let upload = self.start_multipart(name, bytes, bytes.len()).await;
        self.add_part(&upload, 1, bytes, bytes).await;
        self.complete_multipart(&upload).await.json(201)["resultFileHandleId"].take()
    }

    pub(crate) async fn entity(&self, kind: &str, fields: Value) -> Value {
        let draft = json!({"concreteType": format!("{MODEL}.{kind}"), "name": rand::random::<u64>().to_string()});
        self.post("/repo/v1/entity", merged(draft, fields)).await.json(201)["id"].take()
    }

    pub(crate) async fn grant(&self, entity: &Value, to: &Client, access: &[&str]) {
        let principal = to.get("/repo/v1/userProfile").await.json(200)["ownerId"].take();
        let list = json!({"resourceAccess": [{"principalId": principal, "accessType": access}]});
        self.call("PUT", &format!("/repo/v1/entity/{}/acl", str_of(entity)), list).await.json(200);
    }

    pub(crate) async fn session(&self) -> Value {
        self.post("/repo/v1/agent/session", json!({"agentRegistrationId": null})).await.json(201)["sessionId"].take()
    }

    pub(crate) async fn start_job(&self, session: &Value, attachments: Value) -> Answer {
        self.post(
            "/repo/v1/agent/chat/async/start",
            json!({"sessionId": session, "chatText": "Look.", "attachments": attachments}),
        )
        .await
    }

    pub(crate) async fn prompt(&self, session: &Value, attachments: Value) -> Value {
        let path = format!(
            "/repo/v1/agent/chat/async/get/{}",
            str_of(&self.start_job(session, attachments).await.json(201)["token"])
        );
        for _ in 0..2400 {
            match self.get(&path).await {
                answer if answer.status == 202 => tokio::time::sleep(Duration::from_millis(50)).await,
                answer => return answer.json(201),
            }
        }
        panic!("the job never ended");
    }

    /// Polls a job that has `started` until its status has these words, and gives that status.
    pub(crate) async fn poll_until(&self, started: &Answer, words: &str) -> Value {
        let path = format!("/repo/v1/agent/chat/async/get/{}", str_of(&started.json(201)["token"]));
        let mut status = String::new();
        eventually(words, async || {
            status = self.get(&path).await.text();
            status.contains(words)
        })
        .await;
        serde_json::from_str(&status).unwrap()
    }
}
