//! Calls of a user's PDS under their session, and what its refusals mean to us.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use reqwest::{Method, RequestBuilder, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Repo,
    credentials::ended,
    dpop::Refusal,
    net::{MAX_JSON_BYTES, bad_answer},
};

/// The outer error is a failure to get an answer. The inner one is the PDS's refusal.
pub(super) type Answer<T> = Result<Result<T, Refusal>>;

impl Repo {
    /// `name` lacks its `com.atproto.`.
    pub(super) async fn call(
        &self,
        method: Method,
        name: &str,
        query: &[(&str, &str)],
        with_body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Answer<Response> {
        let mut credentials = self.credentials().await?;
        let mut tries = 0;
        loop {
            let mut url = credentials.grant.pds.join(&format!("/xrpc/com.atproto.{name}")).map_err(Error::internal)?;
            if !query.is_empty() {
                url.query_pairs_mut().extend_pairs(query);
            }
            let proof = (&credentials.grant.key, Some(credentials.access_token.as_str()));
            match self.atproto.send_proven(proof, (method.clone(), &url), &with_body).await? {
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
    /// Whether the PDS says that the thing is not there, or not this user's. It says so with a 400.
    pub(super) fn is_absence(&self) -> bool {
        let codes = [
            "BlobNotFound",
            "RecordNotFound",
            "SpaceNotFound",
            "RepoNotFound",
            "RepoTakendown",
            "RepoSuspended",
            "RepoDeactivated",
        ];
        self.status < 500 && codes.contains(&self.error.as_str())
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { status, error, message }: Refusal) -> Self {
        let said = format!("Your PDS refused ({status} {error}): {message}");
        match (status, error.as_str()) {
            (413, _) | (_, "PayloadTooLarge" | "BlobTooLarge") => Self::new(ErrorKind::PayloadTooLarge, said),
            (400, "BlobNotFound" | "InvalidMimeType" | "InvalidSize") => Self::invalid(said),
            (400, "SpaceNotFound") => Self::not_found("conversation"),
            (401, _) => ended(),
            (403, _) => Self::new(ErrorKind::Forbidden, said),
            (429, _) => Self::new(ErrorKind::TooManyRequests, said).with_retry_after(Duration::from_secs(30)),
            (504, _) => Self::new(ErrorKind::GatewayTimeout, said),
            (500.., _) => bad_answer(said).with_retry_after(Duration::from_secs(5)),
            _ => bad_answer(said),
        }
    }
}
