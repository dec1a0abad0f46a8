//! Users whom an app brings: bearer JWTs from the configured issuer.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use attachd_core::{Cid, Error, ErrorKind, Result};
use attachd_store::{Storage, User, Users};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, errors::ErrorKind as Flaw, jwk::Jwk};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::App;

/// A key that the issuer has withdrawn works for at most this long.
const KEY_TIME: Duration = Duration::from_secs(300);
/// Or this long, while the issuer is out of reach.
const OUTAGE_TIME: Duration = Duration::from_secs(86_400);
/// However many tokens name unknown keys, the issuer is asked no more often.
const FETCH_GAP: Duration = Duration::from_secs(1);
const FETCH_TIME: Duration = Duration::from_secs(5);
const CLOCK_SKEW_SECONDS: u64 = 30;

/// The `jwt` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Empty turns JWTs off.
    pub(crate) issuer: String,
    pub(crate) audience: String,
    /// Default: the one in the issuer's OpenID configuration.
    jwks_url: Option<Url>,
}

impl Settings {
    /// Whether this token says that it is from the issuer. It may be lying.
    pub(crate) fn is_claimed_by(&self, token: &str) -> bool {
        !self.issuer.is_empty()
            && jsonwebtoken::dangerous::insecure_decode_claims::<Value>(token)
                .is_ok_and(|claims| claims["iss"] == self.issuer)
    }
}

/// The issuer's public keys.
#[derive(Default)]
pub(crate) struct Keys {
    known: Mutex<Option<Arc<KeySet>>>,
    /// When the last fetch began. Its lock is held for the whole of a fetch.
    asked_at: tokio::sync::Mutex<Option<Instant>>,
}

struct KeySet {
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Instant,
}

impl KeySet {
    fn named(&self, id: Option<&str>) -> impl Iterator<Item = &DecodingKey> {
        self.keys
            .iter()
            .filter(move |(name, _)| id.is_none() || name.is_none() || name.as_deref() == id)
            .map(|(_, key)| key)
    }
}

impl Keys {
    fn known(&self) -> Option<Arc<KeySet>> {
        self.known
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .filter(|set| set.fetched_at.elapsed() < OUTAGE_TIME)
    }
}

fn refusal(why: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("The token is not valid: {why}."))
}

impl App {
    /// The user of a JWT, who is made on first sight.
    pub(crate) async fn jwt_user(&self, token: &str) -> Result<User> {
        let Settings { issuer, audience, .. } = &self.config.jwt;
        let header = jsonwebtoken::decode_header(token).map_err(|_| refusal("its header is malformed"))?;
        let mut rules = Validation::new(header.alg);
        rules.set_issuer(&[issuer]);
        rules.set_audience(&[audience]);
        rules.set_required_spec_claims(&["iss", "aud", "exp", "sub"]);
        rules.leeway = CLOCK_SKEW_SECONDS;
        rules.validate_nbf = true;
        let mut outcome = Err(refusal("no key of the issuer signed it"));
        for key in self.keys_with(header.kid.as_deref()).await?.named(header.kid.as_deref()) {
            outcome = match jsonwebtoken::decode::<Value>(token, key, &rules).map_err(|error| error.into_kind()) {
                Ok(decoded) => Ok(decoded.claims),
                Err(Flaw::ExpiredSignature) => Err(refusal("it has expired")),
                Err(Flaw::ImmatureSignature) => Err(refusal("its time has not come")),
                Err(Flaw::InvalidAudience) => Err(refusal("it is for another audience")),
                Err(Flaw::MissingRequiredClaim(claim)) => Err(refusal(&format!("it has no {claim}"))),
                Err(_) => continue,
            };
        }
        let claims = outcome?;
        let subject =
            claims["sub"].as_str().filter(|it| (1..=255).contains(&it.len()) && !it.contains(char::is_control));
        let subject = subject.ok_or_else(|| refusal("its sub must be one line of 1 to 255 bytes"))?;
        // A subject is often an address, and a DID is kept in the audit record for good.
        let digest = Cid::of(format!("{issuer}\n{subject}").as_bytes());
        let did = format!("did:jwt:{}", hex::encode(&digest.sha256()[..16])).parse()?;
        Users::of(&self.store).ensure(&did, &format!("jwt:{subject}"), Storage::Local).await
    }

    /// The issuer's keys, fetched anew if they are old or lack the one called `id`.
    async fn keys_with(&self, id: Option<&str>) -> Result<Arc<KeySet>> {
        let (keys, arrived) = (&self.jwt_keys, Instant::now());
        let (mut asked_at, has_key) = match keys.known().filter(|set| set.named(id).next().is_some()) {
            Some(set) if set.fetched_at.elapsed() < KEY_TIME => return Ok(set),
            // One request pays for the renewal, and the others go on with the keys that they have.
            Some(set) => match keys.asked_at.try_lock() {
                Ok(asked_at) if asked_at.is_none_or(|at| at.elapsed() > 6 * FETCH_TIME) => (asked_at, true),
                _ => return Ok(set),
            },
            None => (keys.asked_at.lock().await, false),
        };
        if has_key || asked_at.is_none_or(|at| at < arrived) {
            tokio::time::sleep(asked_at.map_or(Duration::ZERO, |at| FETCH_GAP.saturating_sub(at.elapsed()))).await;
            *asked_at = Some(Instant::now());
            match self.fetch_keys().await {
                Ok(set) => *keys.known.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(set)),
                Err(error) => tracing::warn!(%error, "the JWT issuer's keys could not be fetched"),
            }
        }
        let unknown = || {
            Error::new(ErrorKind::Unavailable, "The issuer's keys cannot be fetched, so the token cannot be checked.")
                .with_retry_after(FETCH_TIME)
        };
        keys.known().filter(|set| set.fetched_at >= arrived || set.named(id).next().is_some()).ok_or_else(unknown)
    }

    async fn fetch_keys(&self) -> Result<KeySet> {
        let http = self.http()?;
        let get = async |url: &str| {
            let document =
                async { http.get(url).timeout(FETCH_TIME).send().await?.error_for_status()?.json::<Value>().await };
            document.await.map_err(|error| Error::internal(error.without_url()))
        };
        let Settings { issuer, jwks_url, .. } = &self.config.jwt;
        let document = match jwks_url {
            Some(url) => get(url.as_str()).await?,
            None => {
                let described =
                    get(&format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'))).await?;
                get(described["jwks_uri"].as_str().unwrap_or_default()).await?
            }
        };
        // A key of an unknown kind spoils no other. A shared secret in a public document is no key.
        let listed = document["keys"].as_array().ok_or_else(|| Error::internal("The document is no JWKS."))?;
        let signing = listed.iter().filter(|key| key["use"] != "enc").flat_map(Jwk::deserialize);
        let keys = signing.filter_map(|jwk| Some((jwk.common.key_id.clone(), DecodingKey::from_jwk(&jwk).ok()?)));
        Ok(KeySet {
            keys: keys.filter(|(_, key)| key.family() != AlgorithmFamily::Hmac).collect(),
            fetched_at: Instant::now(),
        })
    }
}
