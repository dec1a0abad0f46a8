//! Synapse's rules, and the queries of its tables: entities, access lists, file handles and agent sessions.
//!
//! A [`Caller`] hands out one small type for each. The routes are in `api/synapse`.

mod access;
mod entities;
mod handles;
mod jobs;
mod multipart;
mod sessions;
mod signing;
mod staging;

use std::time::Duration;

use attachd_core::{AttachmentPolicy, Error, ErrorKind, Result};
use attachd_store::{Door, Store, User, Users};
use serde::{Deserialize, Serialize};
use url::Url;

use self::handles::{Handles, Upstream};
pub(crate) use self::{
    access::{Access, Grant, Reached},
    entities::{Document, Draft, Entities, EntityId},
    handles::{Association, Failure, FileHandle, MAX_BATCH, OwnHandles, Resolved, SignedIn},
    jobs::{Job, Jobs, Output, Question},
    multipart::{Multipart, PartSlot, Progress},
    sessions::{Level, Session, Sessions},
    signing::Download,
    staging::AttachmentStatus,
};
use crate::{App, account::Account, sign_in::SignIn};

pub(crate) const DOOR: Door = Door::named("synapse");

/// The `synapse` section of the configuration.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) allowed_types: Vec<String>,
    /// An existing deployment, whose users may sign in here and attach their files from there.
    upstream: Option<Url>,
    /// The names and ids of those of its users who may. `*` allows all.
    allow: Vec<Allowed>,
    session_idle_seconds: u64,
    /// How long a signed URL works.
    url_seconds: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Allowed {
    Id(i64),
    Name(String),
}

impl Default for Settings {
    fn default() -> Self {
        let allowed_types = ["text/plain", "application/pdf", "text/csv", "application/json"].map(str::to_owned).into();
        Self { allowed_types, upstream: None, allow: Vec::new(), session_idle_seconds: 86_400, url_seconds: 900 }
    }
}

impl Settings {
    pub(crate) fn lacks_list(&self) -> bool {
        self.upstream.is_some() && self.allow.is_empty()
    }

    pub(crate) fn admits_strangers(&self) -> bool {
        self.upstream.is_some() && self.allow.iter().any(|entry| matches!(entry, Allowed::Name(name) if name == "*"))
    }

    fn allows(&self, user: &Upstream) -> bool {
        let is_theirs = |entry: &Allowed| match entry {
            Allowed::Id(id) => *id == user.owner_id,
            Allowed::Name(name) => {
                name.parse().map_or(name.eq_ignore_ascii_case(&user.user_name), |id: i64| id == user.owner_id)
            }
        };
        self.admits_strangers() || self.allow.iter().any(is_theirs)
    }

    fn policy(&self) -> AttachmentPolicy {
        let mut policy = AttachmentPolicy::default();
        policy.max_attachments = 20;
        policy.max_attachment_bytes = 104_857_600;
        policy.allowed_types.clone_from(&self.allowed_types);
        policy
    }

    fn session_idle(&self) -> Duration {
        Duration::from_secs(self.session_idle_seconds)
    }
}

/// A `concreteType`, by the end of its name.
pub(crate) fn concrete(name: &str) -> String {
    format!("org.sagebionetworks.repo.model.{name}")
}

/// A user of this server, or of the upstream deployment.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) account: Account,
    upstream: Option<Upstream>,
    /// Where the caller reaches this server.
    origin: String,
}

impl Caller {
    pub(crate) fn local(account: Account, origin: String) -> Self {
        Self { account, upstream: None, origin }
    }

    /// `None` if there is no upstream deployment, or if the token is ours, which is never sent on.
    pub(crate) async fn of_upstream(app: &App, token: &str, origin: String) -> Result<Option<Self>> {
        let Some(base) = &app.config.synapse.upstream else { return Ok(None) };
        if SignIn::to(app).knows(token).await? {
            return Ok(None);
        }
        let upstream = app.upstream_users.find(app.http()?, base, token).await?;
        if !app.config.synapse.allows(&upstream) {
            return Err(Error::new(ErrorKind::Forbidden, "This account is not among those that may sign in here."));
        }
        let account = SignIn::to(app).as_user(upstream.local_user(&app.store).await?, DOOR)?;
        account.count_request()?;
        Ok(Some(Self { account, upstream: Some(upstream), origin }))
    }

    /// The caller's id, as Synapse numbers its users.
    pub(crate) fn number(&self) -> i64 {
        self.upstream.as_ref().map_or(self.account.user.number, |upstream| upstream.owner_id)
    }

    pub(crate) fn name(&self) -> &str {
        self.upstream.as_ref().map_or(&self.account.user.name, |upstream| &upstream.user_name)
    }

    pub(crate) async fn user_numbered(&self, number: i64) -> Result<User> {
        Users::of(self.store()).numbered(number).await?.ok_or_else(|| Error::not_found("user"))
    }

    /// Only a whole name matches, so that the users cannot be listed.
    pub(crate) async fn user_named(&self, name: &str) -> Result<Option<User>> {
        Users::of(self.store()).find(name).await
    }

    /// The id of the model that an agent's registration names.
    pub(crate) fn registered_model(&self, id: &str) -> Result<String> {
        Ok(self.account.app.agent.model(Some(id)).map_err(|_| Error::not_found("agent"))?.id.clone())
    }

    pub(crate) fn entities(&self) -> Entities<'_> {
        Entities { caller: self }
    }

    pub(crate) fn own_handles(&self) -> OwnHandles<'_> {
        OwnHandles { caller: self }
    }

    pub(crate) fn multipart(&self) -> Result<Multipart<'_>> {
        Ok(Multipart { caller: self, uploads: self.account.uploads()? })
    }

    pub(crate) fn sessions(&self) -> Result<Sessions<'_>> {
        Sessions::of(self)
    }

    pub(crate) fn jobs(&self) -> Jobs<'_> {
        Jobs { caller: self }
    }

    /// Where the caller's attachments come from.
    fn handles(&self) -> Box<dyn Handles + '_> {
        match &self.upstream {
            Some(upstream) => Box::new(upstream.clone()),
            None => Box::new(self.own_handles()),
        }
    }

    fn settings(&self) -> &Settings {
        &self.account.app.config.synapse
    }

    fn store(&self) -> &Store {
        &self.account.app.store
    }
}
