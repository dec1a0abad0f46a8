//! An existing Synapse deployment as the source of users and handles. It is asked with the caller's own token.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use attachd_core::{ByteStream, Cid, Error, ErrorKind, Result};
use attachd_outbound::{Again, asked_wait, retrying};
use attachd_store::{Storage, Store, User, Users};
use futures::{StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, StatusCode};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::sync::Semaphore;
use url::Url;

use super::{Association, Failure, FileHandle, Granted, Handles, Resolved, Urls};

/// Whom Synapse takes a request without credentials to be from.
const ANONYMOUS: i64 = 273_950;
/// Synapse allows a user three, and they may be using it themselves.
const CALLS_AT_ONCE: usize = 2;
const RETRIES: u32 = 5;
/// What a caller is told to wait, if Synapse is busy and does not say.
const BUSY_TIME: Duration = Duration::from_secs(16);
/// How long a token is taken for its user's without asking. Access to files is asked for each time.
const PROFILE_TIME: Duration = Duration::from_secs(30);

/// The upstream users who have just been here, by their tokens' hashes.
pub(crate) struct SignedIn(moka::sync::Cache<Cid, Upstream>);

impl Default for SignedIn {
    fn default() -> Self {
        Self(moka::sync::Cache::builder().max_capacity(10_000).time_to_live(PROFILE_TIME).build())
    }
}

impl SignedIn {
    pub(in crate::synapse) async fn find(&self, http: &reqwest::Client, base: &Url, token: &str) -> Result<Upstream> {
        let key = Cid::of(token.as_bytes());
        if let Some(known) = self.0.get(&key) {
            return Ok(known);
        }
        let upstream = Upstream::sign_in(http.clone(), base, token).await?;
        Ok(self.0.get_with(key, || upstream))
    }
}

#[derive(Clone)]
pub(in crate::synapse) struct Upstream {
    http: reqwest::Client,
    base: String,
    token: String,
    calls: Arc<Semaphore>,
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

#[derive(Default, Deserialize)]
struct Refusal {
    reason: String,
}

/// Tries again while Synapse is throttling, or is down for a moment.
async fn call<T: DeserializeOwned>(request: RequestBuilder, token: &str) -> Result<T> {
    let request = request.bearer_auth(token).timeout(Duration::from_secs(30));
    let attempt = || async {
        let is_final = |error| (error, Again::No);
        let request = request.try_clone().ok_or(()).map_err(no_answer).map_err(is_final)?;
        let response = request.send().await.map_err(no_answer).map_err(is_final)?;
        if response.status().is_success() {
            return response.json().await.map_err(no_answer).map_err(is_final);
        }
        let (status, asked) = (response.status().as_u16(), asked_wait(response.headers()));
        let again = if matches!(status, 429 | 502..=504) { Again::after(asked) } else { Again::No };
        let Refusal { reason } = response.json().await.unwrap_or_default();
        Err((refused(status, &reason.replace(token, "…"), asked.unwrap_or(BUSY_TIME)), again))
    };
    retrying(RETRIES, attempt, |(_, again)| *again).await.map_err(|(error, _)| error)
}

fn refused(status: u16, reason: &str, wait: Duration) -> Error {
    let said = format!("The upstream Synapse says: {}", reason.chars().take(300).collect::<String>());
    match status {
        401 if !reason.to_lowercase().contains("terms of") => bad_token(),
        // Terms that are not signed, or a token without the scope.
        401 | 403 => Error::new(ErrorKind::Forbidden, said),
        400 | 404 => Error::invalid(said),
        429 | 503 => Error::new(ErrorKind::Unavailable, "The upstream Synapse is busy.").with_retry_after(wait),
        _ => no_answer(()),
    }
}

impl Upstream {
    async fn sign_in(http: reqwest::Client, base: &Url, token: &str) -> Result<Self> {
        let base = base.as_str().trim_end_matches('/').trim_end_matches("/repo/v1").to_owned();
        let Profile { owner_id, user_name } = call(http.get(format!("{base}/repo/v1/userProfile")), token).await?;
        let owner_id = owner_id.parse().map_err(no_answer)?;
        if owner_id == ANONYMOUS {
            return Err(bad_token());
        }
        Ok(Self {
            http,
            base,
            token: token.to_owned(),
            calls: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            owner_id,
            user_name,
        })
    }

    /// The user of this server who holds the caller's sessions.
    pub(in crate::synapse) async fn local_user(&self, store: &Store) -> Result<User> {
        // Another deployment's user 7 is someone else.
        let deployment = hex::encode(&Cid::of(self.base.as_bytes()).sha256()[..8]);
        let did = format!("did:synapse:{deployment}-{}", self.owner_id).parse()?;
        Users::of(store).ensure(&did, &format!("synapse:{}", self.user_name), Storage::Local).await
    }

    async fn batch(&self, wanted: &[&Association], urls: Urls) -> Result<Vec<Found>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let body = BatchRequest {
            requested_files: wanted,
            include_file_handles: true,
            include_urls: urls == Urls::Wanted,
            include_previews: false,
        };
        let request = self.http.post(format!("{}/file/v1/fileHandle/batch", self.base)).json(&body);
        let _place = self.calls.acquire().await.map_err(Error::internal)?;
        let Batch { requested_files } = call(request, &self.token).await?;
        if requested_files.len() == wanted.len() { Ok(requested_files) } else { Err(no_answer(())) }
    }

    /// Synapse refuses a whole batch for one entry that it cannot parse, so then each is asked for alone.
    async fn each(&self, wanted: &[&Association], urls: Urls) -> Result<Vec<Option<Found>>> {
        let unless_malformed = |answer: Result<Vec<Found>>| match answer {
            Err(error) if error.kind() == ErrorKind::InvalidRequest => Ok(None),
            answer => answer.map(Some),
        };
        if let Some(all) = unless_malformed(self.batch(wanted, urls).await)? {
            return Ok(all.into_iter().map(Some).collect());
        }
        let mut all = Vec::new();
        for one in wanted.chunks(1) {
            all.push(unless_malformed(self.batch(one, urls).await)?.and_then(|mut found| found.pop()));
        }
        Ok(all)
    }
}

impl Found {
    fn resolved(self, association: &Association) -> Resolved {
        let (url, association) = (self.url, association.clone());
        match (self.failure_code, self.file_handle) {
            (None, Some(handle)) => Resolved::Granted(Box::new(Granted { handle, url, file: None, association })),
            (code, _) => Resolved::Refused(code.unwrap_or(Failure::UnknownError)),
        }
    }
}

/// Whether it is worth asking about.
fn is_whole(wanted: &Association) -> bool {
    wanted.subject().is_some() && wanted.associate_object_id.is_some() && wanted.associate_object_type.is_some()
}

#[async_trait]
impl Handles for Upstream {
    async fn resolve(&self, wanted: &[Association], urls: Urls) -> Result<Vec<Resolved>> {
        let whole: Vec<&Association> = wanted.iter().filter(|it| is_whole(it)).collect();
        let mut answers = self.each(&whole, urls).await?.into_iter();
        let resolved = wanted.iter().map(|association| {
            let answer = if is_whole(association) { answers.next().flatten() } else { None };
            answer.map_or(Resolved::Refused(Failure::Unauthorized), |found| found.resolved(association))
        });
        Ok(resolved.collect())
    }

    /// The URL is asked for just as it is needed. It carries its own authority, so the token stays behind.
    async fn read(&self, granted: &Granted) -> Result<ByteStream> {
        let found = self.batch(&[&granted.association], Urls::Wanted).await?.pop();
        let gone = || Error::new(ErrorKind::Forbidden, "You are no longer authorized to download this file.");
        let response =
            self.http.get(found.and_then(|found| found.url).ok_or_else(gone)?).send().await.map_err(no_answer)?;
        match response.status() {
            StatusCode::OK => Ok(response.bytes_stream().map_err(no_answer).boxed()),
            StatusCode::NOT_FOUND => Err(Error::not_found("file")),
            other => Err(no_answer(other)),
        }
    }
}
