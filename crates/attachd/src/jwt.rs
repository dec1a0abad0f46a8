//! Users whom an app brings: bearer JWTs from the configured issuer.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use attachd_core::{Cid, Error, ErrorKind, Result};
use attachd_store::{Storage, User, Users};
use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation, jwk::Jwk};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{App, clock};

/// A key that the issuer has withdrawn works for at most this long.
const KEY_TIME: Duration = Duration::from_secs(300);
/// Or this long, while the issuer is out of reach.
const OUTAGE_TIME: Duration = Duration::from_secs(86_400);
/// However many tokens name unknown keys, the issuer is asked no more often.
const FETCH_GAP: Duration = Duration::from_secs(1);
const FETCH_TIME: Duration = Duration::from_secs(5);
const CLOCK_SKEW_SECONDS: f64 = 30.0;

/// The `jwt` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Empty turns JWTs off.
    pub(crate) issuer: String,
    pub(crate) audience: String,
    /// Default: the one in the issuer's OpenID configuration.
    pub(crate) jwks_url: Option<Url>,
}

impl Settings {
    /// Whether this token says that it is from the issuer. It may be lying.
    pub(crate) fn is_claimed_by(&self, token: &str) -> bool {
        !self.issuer.is_empty() && piece(token, 1).is_some_and(|claims| claims["iss"] == self.issuer)
    }

    /// For the claims of a token that the issuer has signed.
    fn check(&self, claims: &Value) -> Result<()> {
        // Cognito's access tokens name their client, and no audience.
        let audience = [&claims["aud"], &claims["client_id"]].into_iter().find(|name| !name.is_null());
        let audience = audience.ok_or_else(|| refusal("it has no aud"))?;
        let is_ours = |name: &Value| *name == self.audience;
        let now = clock::seconds(clock::now()) as f64;
        let expiry = claims["exp"].as_f64().ok_or_else(|| refusal("it has no exp"))?;
        let fault = match claims.get("nbf").map(Value::as_f64) {
            _ if claims["iss"] != self.issuer => "it is from another issuer",
            _ if claims.get("sub").is_none() => "it has no sub",
            _ if expiry + CLOCK_SKEW_SECONDS < now => "it has expired",
            Some(start) if start.is_none_or(|start| start > now + CLOCK_SKEW_SECONDS) => "its time has not come",
            _ if is_ours(audience) || audience.as_array().is_some_and(|all| all.iter().any(is_ours)) => return Ok(()),
            _ => "it is for another audience",
        };
        Err(refusal(fault))
    }
}

fn decoded(text: &str) -> Option<Vec<u8>> {
    base64_simd::URL_SAFE_NO_PAD.decode_to_vec(text).ok()
}

/// A token's header or claims, unverified.
fn piece(token: &str, index: usize) -> Option<Value> {
    serde_json::from_slice(&decoded(token.split('.').nth(index)?)?).ok()
}

enum Key {
    Usual(DecodingKey),
    /// A point, uncompressed, for ES512, which `jsonwebtoken` lacks.
    P521(Vec<u8>),
}

impl Key {
    /// A shared secret in a public document is no key.
    fn of(jwk: &Value) -> Option<Self> {
        if jwk["crv"] == "P-521" {
            return Some(Self::P521([vec![4], decoded(jwk["x"].as_str()?)?, decoded(jwk["y"].as_str()?)?].concat()));
        }
        let key = DecodingKey::from_jwk(&Jwk::deserialize(jwk).ok()?).ok()?;
        (key.family() != AlgorithmFamily::Hmac).then_some(Self::Usual(key))
    }

    fn has_signed(&self, token: &str, algorithm: &str) -> bool {
        let verified = || match self {
            Self::P521(point) => {
                let (message, signature) = token.rsplit_once('.').filter(|_| algorithm == "ES512")?;
                let key = UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, point);
                key.verify(message.as_bytes(), &decoded(signature)?).ok()
            }
            Self::Usual(key) => {
                let mut signature_alone = Validation::new(algorithm.parse().ok()?);
                signature_alone.required_spec_claims.clear();
                (signature_alone.validate_exp, signature_alone.validate_aud) = (false, false);
                jsonwebtoken::decode::<Value>(token, key, &signature_alone).ok().map(drop)
            }
        };
        verified().is_some()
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
    keys: Vec<(Option<String>, Key)>,
    fetched_at: Instant,
}

impl KeySet {
    fn named(&self, id: Option<&str>) -> impl Iterator<Item = &Key> {
        self.keys
            .iter()
            .filter(move |(name, _)| id.is_none() || name.is_none() || name.as_deref() == id)
            .map(|(_, key)| key)
    }
}

impl Keys {
    fn known(&self) -> Option<Arc<KeySet>> {
        self.known.lock().clone().filter(|set| set.fetched_at.elapsed() < OUTAGE_TIME)
    }
}

fn refusal(why: &str) -> Error {
    Error::new(ErrorKind::Unauthorized, format!("The token is not valid: {why}."))
}

/// One issuer of tokens.
pub(crate) struct Issuer<'a> {
    pub(crate) app: &'a App,
    pub(crate) settings: &'a Settings,
    pub(crate) keys: &'a Keys,
}

impl App {
    /// The user of a bearer JWT.
    pub(crate) async fn jwt_user(&self, token: &str) -> Result<User> {
        let issuer = Issuer { app: self, settings: &self.config.jwt, keys: &self.jwt_keys };
        issuer.user(&issuer.claims(token).await?, None).await
    }
}

impl Issuer<'_> {
    /// Those of a token that it has signed for us, and that is in date.
    pub(crate) async fn claims(&self, token: &str) -> Result<Value> {
        let (header, claims) = (piece(token, 0).unwrap_or_default(), piece(token, 1).unwrap_or_default());
        let algorithm = header["alg"].as_str().filter(|name| *name == "ES512" || name.parse::<Algorithm>().is_ok());
        let (algorithm, id) = (algorithm.ok_or_else(|| refusal("its header is malformed"))?, header["kid"].as_str());
        if !self.keys_with(id).await?.named(id).any(|key| key.has_signed(token, algorithm)) {
            return Err(refusal("no key of the issuer signed it"));
        }
        self.settings.check(&claims).map(|()| claims)
    }

    /// The user whom these claims are of, who is made on first sight, with this name if there is one.
    pub(crate) async fn user(&self, claims: &Value, name: Option<&str>) -> Result<User> {
        let issuer = &self.settings.issuer;
        let subject =
            claims["sub"].as_str().filter(|it| (1..=255).contains(&it.len()) && !it.contains(char::is_control));
        let subject = subject.ok_or_else(|| refusal("its sub must be one line of 1 to 255 bytes"))?;
        // A subject is often an address, and a DID is kept in the audit record for good.
        let digest = Cid::of(format!("{issuer}\n{subject}").as_bytes());
        let did = format!("did:jwt:{}", hex::encode(&digest.sha256()[..16])).parse()?;
        Users::of(&self.app.store).ensure(&did, name.unwrap_or(&format!("jwt:{subject}")), Storage::Local).await
    }

    /// The issuer's keys, fetched anew if they are old or lack the one called `id`.
    async fn keys_with(&self, id: Option<&str>) -> Result<Arc<KeySet>> {
        let (keys, arrived) = (self.keys, Instant::now());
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
                Ok(set) => *keys.known.lock() = Some(Arc::new(set)),
                Err(error) => tracing::warn!(%error, "the JWT issuer's keys could not be fetched"),
            }
        }
        let unknown = || {
            Error::new(ErrorKind::Unavailable, "The issuer's keys cannot be fetched, so the token cannot be checked.")
                .with_retry_after(FETCH_TIME)
        };
        keys.known().filter(|set| set.fetched_at >= arrived || set.named(id).next().is_some()).ok_or_else(unknown)
    }

    async fn get(&self, url: &str) -> Result<Value> {
        let request = self.app.http()?.get(url).timeout(FETCH_TIME);
        let document = async { request.send().await?.error_for_status()?.json().await };
        document.await.map_err(|error: reqwest::Error| Error::internal(error.without_url()))
    }

    /// Its OpenID configuration.
    pub(crate) async fn described(&self) -> Result<Value> {
        self.get(&format!("{}/.well-known/openid-configuration", self.settings.issuer.trim_end_matches('/'))).await
    }

    async fn fetch_keys(&self) -> Result<KeySet> {
        let document = match &self.settings.jwks_url {
            Some(url) => self.get(url.as_str()).await?,
            None => self.get(self.described().await?["jwks_uri"].as_str().unwrap_or_default()).await?,
        };
        // A key of an unknown kind spoils no other.
        let listed = document["keys"].as_array().ok_or_else(|| Error::internal("The document is no JWKS."))?;
        let signing = listed.iter().filter(|key| key["use"] != "enc");
        let keys = signing.filter_map(|jwk| Some((jwk["kid"].as_str().map(str::to_owned), Key::of(jwk)?)));
        Ok(KeySet { keys: keys.collect(), fetched_at: Instant::now() })
    }
}
