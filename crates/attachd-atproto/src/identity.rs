//! From what a user types to their DID and their PDS.

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_store::Users;
use hickory_resolver::{Resolver, proto::rr::RData};
use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::{Atproto, net::bad_answer};

pub(super) struct Identity {
    pub(super) did: Did,
    /// Only one that leads to the DID, and that the DID's document claims.
    pub(super) handle: Option<String>,
    pub(super) pds: Url,
}

fn is_handle(text: &str) -> bool {
    let is_label =
        |label: &str| (1..=63).contains(&label.len()) && label.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
    let has_named_top =
        text.rsplit_once('.').is_some_and(|(_, top)| top.starts_with(|c: char| c.is_ascii_alphabetic()));
    text.len() <= 253 && has_named_top && text.split('.').all(is_label)
}

fn parse_url(text: &str) -> Result<Url> {
    text.parse().map_err(|_| Error::invalid("That account has no valid address."))
}

/// The first handle that a DID's document claims.
fn claimed_handle(document: &Value) -> Option<String> {
    let aliases = document["alsoKnownAs"].as_array()?;
    let names = aliases.iter().filter_map(|alias| alias.as_str()?.strip_prefix("at://"));
    names.map(str::to_ascii_lowercase).find(|name| is_handle(name))
}

/// The address that a DID's document gives for its PDS.
fn pds_address(document: &Value) -> Option<&str> {
    let services = document["service"].as_array()?;
    let pds = services.iter().find(|service| service["id"].as_str().is_some_and(|id| id.ends_with("#atproto_pds")))?;
    pds["serviceEndpoint"].as_str()
}

impl Atproto {
    /// The account that `typed` names, if the operator lets it sign in.
    pub(super) async fn identify(&self, typed: &str) -> Result<Identity> {
        let typed = typed.trim().trim_start_matches("at://").trim_start_matches('@');
        let lowered = typed.to_ascii_lowercase();
        let handle = is_handle(&lowered).then_some(lowered);
        let did = match &handle {
            Some(handle) => self
                .did_of(handle)
                .await?
                .ok_or_else(|| Error::invalid(format!("No account has the handle {handle}.")))?,
            None => typed.parse().map_err(|_| Error::invalid("Give a handle, such as name.example.com, or a DID."))?,
        };
        let document = self.did_document(&did).await?;
        let handle = match (handle, claimed_handle(&document)) {
            (Some(typed), claimed) if claimed.as_ref() != Some(&typed) => {
                return Err(Error::invalid(format!("The account that {typed} leads to does not claim that handle.")));
            }
            (None, Some(claimed)) if !self.allows(&did, None) && self.allows(&did, Some(&claimed)) => {
                let leads_back = self.did_of(&claimed).await?.as_ref() == Some(&did);
                leads_back.then_some(claimed)
            }
            (typed, _) => typed,
        };
        if !self.allows(&did, handle.as_deref()) {
            return Err(Error::new(ErrorKind::Forbidden, "This account is not among those that may sign in here."));
        }
        let pds = pds_address(&document).ok_or_else(|| Error::invalid("That account has no PDS."))?;
        Ok(Identity { did, handle, pds: parse_url(pds)? })
    }

    /// Where any account is now.
    pub(super) async fn pds_of(&self, did: &Did) -> Result<Url> {
        let document = self.did_document(did).await?;
        parse_url(pds_address(&document).ok_or_else(|| Error::invalid("That account has no PDS."))?)
    }

    /// The DID that a user means by a handle or a DID.
    pub async fn resolve(&self, typed: &str) -> Result<Option<Did>> {
        let lowered = typed.trim_start_matches('@').to_ascii_lowercase();
        if is_handle(&lowered) { self.did_of(&lowered).await } else { Ok(typed.parse().ok()) }
    }

    /// The handle that an account claims, if it leads back to it.
    pub async fn handle_of(&self, did: &Did) -> Option<String> {
        let claimed = claimed_handle(&self.did_document(did).await.ok()?)?;
        (self.did_of(&claimed).await.ok()?.as_ref() == Some(did)).then_some(claimed)
    }

    fn allows(&self, did: &Did, handle: Option<&str>) -> bool {
        let names_handle = |entry: &str, handle: &str| match entry.strip_prefix("*.") {
            Some(domain) => handle.ends_with(&format!(".{domain}")),
            None => entry.trim_start_matches('@') == handle,
        };
        let matches = |entry: &String| {
            entry == "*"
                || entry == did.as_str()
                || handle.is_some_and(|handle| names_handle(&entry.to_ascii_lowercase(), handle))
        };
        self.settings.allow.iter().any(matches)
    }

    /// Whether a user may still be here. The list may have changed since they signed in.
    pub async fn still_allows(&self, did: &Did) -> Result<bool> {
        let is_ours = ["did:plc:", "did:web:"].iter().any(|method| did.as_str().starts_with(method));
        if !is_ours || self.allows(did, None) {
            return Ok(true);
        }
        Ok(self.allows(did, Users::of(&self.store).handle(did).await?.as_deref()))
    }

    async fn did_of(&self, handle: &str) -> Result<Option<Did>> {
        if let Some(service) = &self.settings.handle_resolver_url {
            let url = service.join("/xrpc/com.atproto.identity.resolveHandle").map_err(Error::internal)?;
            let answer: Option<Value> =
                self.net.document(self.net.trusted.get(url).query(&[("handle", handle)])).await?;
            return Ok(answer.and_then(|answer| answer["did"].as_str()?.parse().ok()));
        }
        if let Some(did) = did_in_dns(handle).await {
            return Ok(Some(did));
        }
        let url = parse_url(&format!("https://{handle}/.well-known/atproto-did"))?;
        let Ok(response) = self.net.get_following(url).await else { return Ok(None) };
        let Ok(body) = self.net.body(response, 2048).await else { return Ok(None) };
        Ok(String::from_utf8_lossy(&body).trim().parse().ok())
    }

    async fn did_document(&self, did: &Did) -> Result<Value> {
        let request = match did.as_str().split(':').collect::<Vec<_>>()[..] {
            [_, "plc", _] => {
                self.net.trusted.get(format!("{}/{did}", self.settings.plc_url.as_str().trim_end_matches('/')))
            }
            [_, "web", host] => {
                let host = host.replace("%3A", ":").replace("%3a", ":");
                let scheme = if host.starts_with("localhost:") { "http" } else { "https" };
                self.net.request(Method::GET, parse_url(&format!("{scheme}://{host}/.well-known/did.json"))?)?
            }
            _ => return Err(Error::invalid("Only did:plc and did:web accounts can sign in.")),
        };
        let document: Value =
            self.net.document(request).await?.ok_or_else(|| Error::invalid("No account has that DID."))?;
        if document["id"] != did.as_str() {
            return Err(bad_answer("The DID's document is another's."));
        }
        Ok(document)
    }
}

/// A name with several DIDs has none.
async fn did_in_dns(handle: &str) -> Option<Did> {
    let resolver = Resolver::builder_tokio().ok()?.build().ok()?;
    let found = resolver.txt_lookup(format!("_atproto.{handle}.")).await.ok()?;
    let mut dids = found.answers().iter().filter_map(|record| match &record.data {
        RData::TXT(text) => text.to_string().strip_prefix("did=")?.parse().ok(),
        _ => None,
    });
    let first: Did = dids.next()?;
    dids.all(|other| other == first).then_some(first)
}
