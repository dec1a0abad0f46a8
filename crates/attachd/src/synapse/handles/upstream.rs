//! An existing Synapse deployment as the source of users and handles. It is asked with the caller's own token.

use std::time::Duration;

use async_trait::async_trait;
use attachd_core::{ByteStream, Cid, Error, ErrorKind, Result};
use attachd_store::{Storage, Store, User, Users};
use futures::{StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use url::Url;

use super::{Association, Failure, FileHandle, Granted, Handles, Resolved};

/// Whom Synapse takes a request without credentials to be from.
const ANONYMOUS: i64 = 273_950;

#[derive(Clone)]
pub(in crate::synapse) struct Upstream {
    http: reqwest::Client,
    base: String,
    token: String,
    pub(in crate::synapse) owner_id: i64,
    pub(in crate::synapse) user_name: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BatchRequest<'a> {
    requested_files: &'a [&'a Association],
    include_file_handles: bool,
    #[serde(rename = "includePreSignedURLs")]
    include_urls: bool,
    #[serde(rename = "includePreviewPreSignedURLs")]
    include_previews: bool,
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
    file_handle: Option<FileHandle>,
    #[serde(rename = "preSignedURL")]
    url: Option<String>,
    failure_code: Option<Failure>,
}

/// The library's errors hold the URL, which may be signed.
fn no_answer<E>(_: E) -> Error {
    Error::new(ErrorKind::BadGateway, "The upstream Synapse gave no usable answer.")
}

fn bad_token() -> Error {
    Error::new(ErrorKind::Unauthorized, "The token is not valid.")
}

async fn call<T: DeserializeOwned>(request: RequestBuilder, token: &str) -> Result<T> {
    let response = request.bearer_auth(token).timeout(Duration::from_secs(30)).send().await.map_err(no_answer)?;
    match response.status() {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(bad_token()),
        _ => response.error_for_status().map_err(no_answer)?.json().await.map_err(no_answer),
    }
}

impl Upstream {
    pub(in crate::synapse) async fn sign_in(http: reqwest::Client, base: &Url, token: &str) -> Result<Self> {
        let base = base.as_str().trim_end_matches('/').trim_end_matches("/repo/v1").to_owned();
        let Profile { owner_id, user_name } = call(http.get(format!("{base}/repo/v1/userProfile")), token).await?;
        let owner_id = owner_id.parse().map_err(no_answer)?;
        if owner_id == ANONYMOUS {
            return Err(bad_token());
        }
        Ok(Self { http, base, token: token.to_owned(), owner_id, user_name })
    }

    /// The user of this server who holds the caller's sessions.
    pub(in crate::synapse) async fn local_user(&self, store: &Store) -> Result<User> {
        // Another deployment's user 7 is someone else.
        let deployment = hex::encode(&Cid::of(self.base.as_bytes()).sha256()[..8]);
        let did = format!("did:synapse:{deployment}-{}", self.owner_id).parse()?;
        Users::of(store).ensure(&did, &format!("synapse:{}", self.user_name), Storage::Local).await
    }

    async fn batch(&self, wanted: &[&Association]) -> Result<Vec<Found>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let body = BatchRequest {
            requested_files: wanted,
            include_file_handles: true,
            include_urls: true,
            include_previews: false,
        };
        let request = self.http.post(format!("{}/file/v1/fileHandle/batch", self.base)).json(&body);
        let Batch { requested_files } = call(request, &self.token).await?;
        if requested_files.len() == wanted.len() { Ok(requested_files) } else { Err(no_answer(())) }
    }
}

impl From<Found> for Resolved {
    fn from(Found { file_handle, url, failure_code }: Found) -> Self {
        match (failure_code, file_handle) {
            (None, Some(handle)) => Self::Granted(Box::new(Granted { handle, url, file: None })),
            (code, _) => Self::Refused(code.unwrap_or(Failure::UnknownError)),
        }
    }
}

/// Synapse refuses a whole batch for one entry that is not.
fn is_whole(wanted: &Association) -> bool {
    wanted.subject().is_some() && wanted.associate_object_id.is_some() && wanted.associate_object_type.is_some()
}

#[async_trait]
impl Handles for Upstream {
    async fn resolve(&self, wanted: &[Association]) -> Result<Vec<Resolved>> {
        let whole: Vec<&Association> = wanted.iter().filter(|it| is_whole(it)).collect();
        let mut answers = self.batch(&whole).await?.into_iter();
        let resolved = wanted.iter().map(|association| {
            let answer = if is_whole(association) { answers.next() } else { None };
            answer.map_or(Resolved::Refused(Failure::Unauthorized), Resolved::from)
        });
        Ok(resolved.collect())
    }

    /// The URL carries its own authority, so the token stays behind.
    async fn read(&self, granted: &Granted) -> Result<ByteStream> {
        let response = self.http.get(granted.url.as_deref().unwrap_or_default()).send().await.map_err(no_answer)?;
        match response.status() {
            StatusCode::OK => Ok(response.bytes_stream().map_err(no_answer).boxed()),
            StatusCode::NOT_FOUND => Err(Error::not_found("file")),
            other => Err(no_answer(other)),
        }
    }
}
