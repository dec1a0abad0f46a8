//! The Synapse door: `/repo/v1` and `/file/v1`.

mod acl;
mod chat;
mod entities;
mod files;
mod handles;
mod multipart;
mod profile;
mod sessions;
mod staging;
mod upstream;

use std::time::Duration;

use attachd_core::{AttachmentPolicy, Error, ErrorKind};
use attachd_store::Door;
use axum::{
    Json, Router,
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
    routing::{get, post, put},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use self::{
    handles::{Handles, OwnHandles},
    upstream::Upstream,
};
use super::{auth, body::header_text, error::ApiError};
use crate::{App, account::Account};

/// The `synapse` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    allowed_types: Vec<String>,
    /// An existing deployment, whose users may sign in here and attach their files from there.
    upstream: Option<Url>,
    session_idle_seconds: u64,
    /// How long a signed URL works.
    url_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let allowed_types = ["text/plain", "application/pdf", "text/csv", "application/json"].map(str::to_owned).into();
        Self { allowed_types, upstream: None, session_idle_seconds: 86_400, url_seconds: 900 }
    }
}

impl Settings {
    fn policy(&self) -> AttachmentPolicy {
        let mut policy = AttachmentPolicy::default();
        (policy.max_attachments, policy.max_attachment_bytes) = (20, 104_857_600);
        policy.allowed_types.clone_from(&self.allowed_types);
        policy
    }

    fn session_idle(&self) -> Duration {
        Duration::from_secs(self.session_idle_seconds)
    }
}

fn concrete(name: &str) -> String {
    format!("org.sagebionetworks.repo.model.{name}")
}

type Created = (StatusCode, Json<Value>);

fn created(body: Value) -> Created {
    (StatusCode::CREATED, Json(body))
}

pub(super) fn envelope(failure: &ApiError, reason: String) -> Value {
    let mut body = json!({"concreteType": concrete("ErrorResponse"), "reason": reason});
    if let Some(code) = failure.error.code() {
        body["errorCode"] = code.into();
    }
    body
}

/// A user of this server, or of the upstream deployment.
struct Caller {
    account: Account,
    upstream: Option<Upstream>,
    /// Where the caller reaches this server.
    origin: String,
}

impl FromRequestParts<App> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        let origin =
            app.config.public_url.as_ref().map(|url| url.origin().ascii_serialization()).unwrap_or_else(|| {
                let scheme = header_text(&parts.headers, "x-forwarded-proto")
                    .filter(|scheme| *scheme == "https")
                    .unwrap_or("http");
                format!("{scheme}://{}", header_text(&parts.headers, header::HOST).unwrap_or(&app.config.listen))
            });
        // A token of ours is never sent on.
        let refusal = match Account::from_request_parts(parts, app).await {
            Ok(account) => return Ok(Self { account, upstream: None, origin }),
            Err(refusal) => refusal,
        };
        match app.config.synapse.upstream.as_ref().zip(auth::bearer(&parts.headers)) {
            Some((base, token))
                if refusal.error.kind() == ErrorKind::Unauthorized
                    && !app.config.jwt.is_claimed_by(token)
                    && app.store.authenticate(token).await?.is_none() =>
            {
                let (upstream, user) = Upstream::sign_in(app, base, token).await?;
                let account = auth::admit(app, user, Door::Synapse)?;
                account.count_request()?;
                Ok(Self { account, upstream: Some(upstream), origin })
            }
            _ => Err(refusal),
        }
    }
}

impl Caller {
    fn handles(&self) -> Box<dyn Handles + '_> {
        match &self.upstream {
            Some(upstream) => Box::new(upstream),
            None => Box::new(OwnHandles(self)),
        }
    }

    fn settings(&self) -> &Settings {
        &self.account.app.config.synapse
    }

    /// The caller's id, as Synapse numbers its users.
    fn number(&self) -> i64 {
        self.upstream.as_ref().map_or(self.account.user.number, |upstream| upstream.owner_id)
    }

    async fn signed_url(&self, path: &str, claims: &impl Serialize) -> Result<String, Error> {
        let token = self.account.app.store.sign(claims, Duration::from_secs(self.settings().url_seconds)).await?;
        // The client reads S3's two parameters to know when to ask for a new URL.
        let (date, seconds) = (jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), self.settings().url_seconds);
        Ok(format!("{}/file/v1/signed/{path}?X-Amz-Date={date}&X-Amz-Expires={seconds}&signature={token}", self.origin))
    }
}

#[derive(Deserialize)]
struct Signed {
    #[serde(default)]
    signature: String,
}

impl App {
    /// The account that a signed URL acts for.
    async fn signer(&self, did: &attachd_core::Did) -> Result<Account, Error> {
        self.account(self.store.user(did.as_str()).await?.ok_or_else(|| Error::not_found("user"))?, Door::Synapse)
    }
}

pub(super) fn routes() -> Router<App> {
    // The client probes each base once, and takes 401 for an answer.
    let probe = get(async |_: Caller| Json(json!({})));
    let repo = Router::new()
        .route("/", probe.clone())
        .route("/userProfile", get(profile::own))
        .route("/userProfile/", get(profile::own))
        .route("/userProfile/{id}", get(profile::by_id))
        .route("/userGroupHeaders", get(profile::by_name))
        .route("/user/{id}/team", get(async |_: Caller| Json(json!({"results": []}))))
        .route("/user/{id}/bundle", get(profile::bundle))
        .route("/entity/{id}/version/{version}/bundle2", post(entities::bundle_of_version))
        .route("/entity", post(entities::create))
        .route("/entity/child", post(entities::child))
        .route("/entity/{id}", get(entities::read).put(entities::update).delete(entities::delete))
        .route("/entity/{id}/bundle2", post(entities::bundle))
        .route("/entity/{id}/benefactor", get(acl::benefactor))
        .route("/entity/{id}/permissions", get(acl::permissions))
        .route("/entity/{id}/acl", get(acl::read).post(acl::create).put(acl::replace).delete(acl::delete))
        .route("/agent/session", post(sessions::start))
        .route("/agent/session/{id}", get(sessions::read).put(sessions::update).delete(sessions::end))
        .route("/agent/chat/async/start", post(chat::start))
        .route("/agent/chat/async/get/{token}", get(chat::poll))
        .route("/agent/chat/trace/{token}", post(chat::trace));
    let file = Router::new()
        .route("/", probe.clone())
        .route("/entity/{id}/uploadDestination", get(entities::upload_destination))
        .route("/file/multipart", post(multipart::start))
        .route("/file/multipart/{id}/presigned/url/batch", post(multipart::part_urls))
        .route("/file/multipart/{id}/add/{number}", put(multipart::add))
        .route("/file/multipart/{id}/complete", put(multipart::complete))
        .route("/signed/part", put(multipart::put_part))
        .route("/signed/download", get(files::download))
        .route("/fileHandle/batch", post(files::batch))
        .route("/fileHandle/{id}", get(files::read).delete(files::delete))
        .route("/externalFileHandle", post(files::create_external))
        .route("/externalFileHandle/proxy", post(files::create_external));
    Router::new().nest("/repo/v1", repo).nest("/file/v1", file).route("/auth/v1", probe)
}
