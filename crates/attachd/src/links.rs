//! Links that download one file, with no token, until they expire.

use std::time::Duration;

use attachd_core::{Did, Result};
use attachd_store::{Door, File};
use serde::{Deserialize, Serialize};

use crate::{App, account::Account, sign_in::SignIn};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Claims {
    linked_by: Did,
    file: String,
}

/// What a link grants.
pub(crate) struct Link {
    pub(crate) owner: Account,
    pub(crate) file_id: String,
}

/// `origin` is where the user reaches this server.
pub(crate) async fn to(file: &File, app: &App, origin: &str) -> Result<String> {
    let claims = Claims { linked_by: file.owner.clone(), file: file.id.to_string() };
    let token = app.store.signer.sign(&claims, Duration::from_secs(app.config.clients.link_seconds)).await?;
    let token = percent_encoding::utf8_percent_encode(&token, percent_encoding::NON_ALPHANUMERIC);
    Ok(format!("{origin}/api/links/{token}"))
}

pub(crate) async fn follow(token: &str, app: &App) -> Result<Link> {
    let Claims { linked_by, file } = app.store.signer.claims(token).await?;
    Ok(Link { owner: SignIn::to(app).on_behalf_of(&linked_by, Door::CHAT).await?, file_id: file })
}
