//! Calls of a user's PDS under their session, and what its refusals mean to us.

use std::{sync::Arc, time::Duration};

use attachd_core::{Did, Error, ErrorKind, Result};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::{
    Atproto,
    credentials::ended,
    dpop::Refusal,
    net::{MAX_JSON_BYTES, bad_answer},
    sharing::Pass,
};

/// The outer error is a failure to get an answer. The inner one is the PDS's refusal.
pub(super) type Answer<T> = Result<Result<T, Refusal>>;

pub(super) fn address(pds: &Url, name: &str, query: &[(&str, &str)]) -> Result<Url> {
    let mut url = pds.join(&format!("/xrpc/com.atproto.{name}")).map_err(Error::internal)?;
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    Ok(url)
}

/// The means to call one user's PDS.
#[derive(Clone)]
pub(super) struct Session {
    pub(super) atproto: Arc<Atproto>,
    pub(super) did: Did,
    /// Set where someone else is reading their space.
    pub(super) pass: Option<Arc<Pass>>,
}

impl Session {
    /// `name` lacks its `com.atproto.`.
    pub(super) async fn call(
        &self,
        method: Method,
        name: &str,
        query: &[(&str, &str)],
        with_body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Answer<Response> {
        if let Some(pass) = &self.pass {
            let proof = (&pass.key, Some(pass.credential.as_str()));
            return self.atproto.send_proven(proof, (method, &address(&pass.pds, name, query)?), with_body).await;
        }
        let mut credentials = self.credentials().await?;
        let mut tries = 0;
        loop {
            let url = address(&credentials.grant.pds, name, query)?;
            let proof = (&credentials.grant.key, Some(credentials.access_token.as_str()));
            match self.atproto.send_proven(proof, (method.clone(), &url), &with_body).await? {
                // The PDS that an account has left calls it deactivated.
                Err(refusal) if refusal.is_about_account() => {
                    self.check_home().await?;
                    return Ok(Err(refusal));
                }
                // Another request's refresh kills this token too.
                Err(refusal) if refusal.status == 401 && tries < 5 => {
                    credentials = self.credentials_after(credentials).await?
                }
                answer => return Ok(answer),
            }
            tries += 1;
        }
    }

    pub(super) async fn query<T: DeserializeOwned>(&self, name: &str, query: &[(&str, &str)]) -> Answer<T> {
        let answer = self.call(Method::GET, name, query, |request| request).await?;
        self.parsed(answer).await
    }

    /// The answer of a procedure that has none is null.
    pub(super) async fn procedure(&self, name: &str, input: &Value) -> Answer<Value> {
        match self.call(Method::POST, name, &[], |request| request.json(input)).await? {
            Ok(response) if response.content_length() == Some(0) => Ok(Ok(Value::Null)),
            answer => self.parsed(answer).await,
        }
    }

    pub(super) async fn parsed<T: DeserializeOwned>(&self, answer: Result<Response, Refusal>) -> Answer<T> {
        match answer {
            Ok(response) => self.atproto.net.json(response, MAX_JSON_BYTES).await.map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }
}

impl Refusal {
    fn is_about_account(&self) -> bool {
        matches!(self.error.as_str(), "AccountDeactivated" | "AccountTakedown")
    }

    pub(super) fn lacks_scope(&self) -> bool {
        self.error == "ScopeMissingError"
    }

    /// Whether the PDS says that the thing is not there, or not this user's. It says so with a 400.
    pub(super) fn is_absence(&self) -> bool {
        let codes = [
            "BlobNotFound",
            "RecordNotFound",
            "SpaceNotFound",
            "SpaceDeleted",
            "RepoNotFound",
            "RepoTakendown",
            "RepoSuspended",
            "RepoDeactivated",
        ];
        self.status < 500 && codes.contains(&self.error.as_str())
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { status, error, message, retry_after }: Refusal) -> Self {
        let said = format!("Your PDS refused ({status} {error}): {message}");
        match (status, error.as_str()) {
            (_, "AccountDeactivated") => {
                Self::new(ErrorKind::Forbidden, "Your account is deactivated. Activate it again at your PDS.")
            }
            (_, "AccountTakedown") => Self::new(ErrorKind::Forbidden, "Your PDS has taken your account down."),
            (_, "ScopeMissingError") => Self::new(
                ErrorKind::Forbidden,
                "Your session with your PDS does not allow this. Sign out and in again, to grant it.",
            ),
            (413, _) | (_, "PayloadTooLarge" | "BlobTooLarge") => Self::new(ErrorKind::PayloadTooLarge, said),
            (400, "BlobNotFound") => {
                Self::invalid(format!("A file of this message is not on your PDS. Attach it again. {said}"))
            }
            (400, "InvalidMimeType" | "InvalidSize") => Self::invalid(said),
            (400, "SpaceNotFound" | "SpaceDeleted") => Self::not_found("conversation"),
            (401, _) => ended(),
            (403, _) => Self::new(ErrorKind::Forbidden, said),
            (429, _) => Self::new(ErrorKind::TooManyRequests, said)
                .with_retry_after(retry_after.unwrap_or(Duration::from_secs(30))),
            (504, _) => Self::new(ErrorKind::GatewayTimeout, said),
            (500.., _) => bad_answer(said).with_retry_after(retry_after.unwrap_or(Duration::from_secs(5))),
            _ => bad_answer(said),
        }
    }
}
