//! An existing Synapse deployment as the source of users and handles. It is asked with the caller's own token.

use std::time::Duration;

use async_trait::async_trait;
use attachd_core::{ByteStream, Cid, Error, ErrorKind, Result};
use attachd_store::{Storage, User};
use futures::{StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::Url;

use super::handles::{Association, Failure, Handles, Resolved};
use crate::App;

pub(super) struct Upstream {
    http: reqwest::Client,
    base: String,
    token: String,
    pub(super) owner_id: i64,
    pub(super) user_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Profile {
    owner_id: String,
    user_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    requested_files: Vec<Found>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    file_handle: Option<Value>,
    #[serde(rename = "preSignedURL")]
    url: Option<String>,
    failure_code: Option<Failure>,
}

/// The library's errors hold the URL, which may be signed.
fn no_answer<E>(_: E) -> Error {
    Error::new(ErrorKind::BadGateway, "The upstream Synapse gave no usable answer.")
}

async fn call<T: DeserializeOwned>(request: RequestBuilder, token: &str) -> Result<T> {
    let response = request.bearer_auth(token).timeout(Duration::from_secs(30)).send().await.map_err(no_answer)?;
    match response.status() {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            Err(Error::new(ErrorKind::Unauthorized, "The token is not valid."))
        }
        _ => response.error_for_status().map_err(no_answer)?.json().await.map_err(no_answer),
    }
}

impl Upstream {
    pub(super) async fn sign_in(app: &App, base: &Url, token: &str) -> Result<(Self, User)> {
        /// Whom Synapse takes a request without credentials to be from.
        const ANONYMOUS: i64 = 273_950;
        let base = base.as_str().trim_end_matches('/').trim_end_matches("/repo/v1").to_owned();
        let http = app.http()?.clone();
        let Profile { owner_id, user_name } = call(http.get(format!("{base}/repo/v1/userProfile")), token).await?;
        let owner_id = Some(owner_id.parse().map_err(no_answer)?).filter(|id| *id != ANONYMOUS);
        let owner_id: i64 = owner_id.ok_or_else(|| Error::new(ErrorKind::Unauthorized, "The token is not valid."))?;
        // Another deployment's user 7 is someone else.
        let did = format!("did:synapse:{}-{owner_id}", hex::encode(&Cid::of(base.as_bytes()).sha256()[..8])).parse()?;
        let user = app.store.ensure_user(&did, &format!("synapse:{user_name}"), Storage::Local).await?;
        Ok((Self { http, base, token: token.to_owned(), owner_id, user_name }, user))
    }

    async fn batch(&self, wanted: &[Association]) -> Result<Vec<Result<Resolved, Failure>>> {
        let body = json!({"requestedFiles": wanted, "includeFileHandles": true, "includePreSignedURLs": true, "includePreviewPreSignedURLs": false});
        let batch: Batch =
            call(self.http.post(format!("{}/file/v1/fileHandle/batch", self.base)).json(&body), &self.token).await?;
        let resolved = batch.requested_files.into_iter().map(|found| match (found.failure_code, found.file_handle) {
            (None, Some(handle)) => Ok(Resolved { handle, url: found.url, file: None }),
            (code, _) => Err(code.unwrap_or(Failure::UnknownError)),
        });
        Some(resolved.collect::<Vec<_>>()).filter(|all| all.len() == wanted.len()).ok_or_else(|| no_answer(()))
    }
}

#[async_trait]
impl Handles for &Upstream {
    async fn resolve(&self, wanted: &[Association]) -> Result<Vec<Result<Resolved, Failure>>> {
        // Synapse refuses a whole batch for one malformed entry.
        let is_whole = |it: &Association| {
            it.ids().0.is_some() && it.associate_object_id.is_some() && it.associate_object_type.is_some()
        };
        let whole: Vec<Association> = wanted.iter().filter(|it| is_whole(it)).cloned().collect();
        let mut found = if whole.is_empty() { Vec::new() } else { self.batch(&whole).await? }.into_iter();
        Ok(wanted
            .iter()
            .map(|it| is_whole(it).then(|| found.next()).flatten().unwrap_or(Err(Failure::Unauthorized)))
            .collect())
    }

    /// The URL carries its own authority, so the token stays behind.
    async fn read(&self, resolved: &Resolved) -> Result<ByteStream> {
        let response = self.http.get(resolved.url.as_deref().unwrap_or_default()).send().await.map_err(no_answer)?;
        match response.status() {
            StatusCode::OK => Ok(response.bytes_stream().map_err(no_answer).boxed()),
            StatusCode::NOT_FOUND => Err(Error::not_found("file")),
            other => Err(no_answer(other)),
        }
    }
}
