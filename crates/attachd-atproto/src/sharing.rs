//! Sharing a space, and reading someone else's. The owner's PDS decides who may.

use std::sync::Arc;

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_store::Sharing;
use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::{
    Session,
    dpop::Key,
    net::{MAX_DOCUMENT_BYTES, bad_answer},
    spaces::{MEMBERS_POLICY, PUBLIC_POLICY, Spaces},
    xrpc::address,
};

/// A viewer's credential for one space. Removing a member does not revoke it, so it must end with its request.
pub(super) struct Pass {
    pub(super) pds: Url,
    pub(super) key: Key,
    pub(super) credential: String,
}

fn text_in(answer: &Value, field: &str) -> Result<String> {
    answer[field].as_str().map(str::to_owned).ok_or_else(|| bad_answer("A PDS's answer is malformed."))
}

pub(super) async fn of(spaces: &Spaces<'_>, space: &str) -> Result<Sharing> {
    let (policy, mut members) = tokio::try_join!(spaces.read_policy(space), spaces.list_members(space))?;
    members.retain(|member| *member != spaces.0.did);
    members.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    Ok(Sharing { is_public: policy == PUBLIC_POLICY, members })
}

/// Access is taken away first, in case a later call fails.
pub(super) async fn set(spaces: &Spaces<'_>, space: &str, wanted: &Sharing) -> Result<()> {
    spaces.set_read_policy(space, if wanted.is_public { PUBLIC_POLICY } else { MEMBERS_POLICY }).await?;
    let present = spaces.list_members(space).await?;
    for member in present.iter().filter(|member| **member != spaces.0.did && !wanted.members.contains(member)) {
        spaces.remove_member(space, member).await?;
    }
    for member in wanted.members.iter().filter(|member| !present.contains(member)) {
        spaces.add_member(space, member).await?;
    }
    Ok(())
}

/// A session that reads the owner's space, if their PDS lets the viewer in.
pub(super) async fn visit(viewer: &Session, owner: &Did, space: &str) -> Result<Session> {
    let absent = || Error::not_found("conversation");
    let pds = match viewer.atproto.pds_of(owner).await {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidRequest | ErrorKind::Forbidden) => Err(absent()),
        found => found,
    }?;
    let delegation: Value = match viewer.query("space.getDelegationToken", &[("space", space)]).await? {
        Err(refusal) if refusal.status == 400 => return Err(absent()),
        answer => answer?,
    };
    let (net, key) = (&viewer.atproto.net, Key::generate()?);
    let url = address(&pds, "space.getSpaceCredential", &[])?;
    let request = net.request(Method::POST, url.clone())?.bearer_auth(text_in(&delegation, "token")?);
    let request = request.header("dpop", key.proof(&Method::POST, &url, None, None)?);
    let response = net.send(request.json(&json!({"space": space}))).await?;
    match response.status().as_u16() {
        200..=299 => {}
        429 | 500.. => return Err(viewer.atproto.refusal(response).await.into()),
        _ => return Err(absent()),
    }
    let credential = text_in(&net.json(response, MAX_DOCUMENT_BYTES).await?, "credential")?;
    let pass = Some(Arc::new(Pass { pds, key, credential }));
    Ok(Session { atproto: viewer.atproto.clone(), did: owner.clone(), pass })
}
