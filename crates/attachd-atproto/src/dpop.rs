//! Requests that prove possession of a session's key (RFC 9449).

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_store::clock;
use aws_lc_rs::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use reqwest::{Method, RequestBuilder, Response, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Position, Url};

use super::{Atproto, net::MAX_DOCUMENT_BYTES};

/// A private key, as PKCS #8 in base64.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Key(String);

/// A server's "no", from OAuth or XRPC.
#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) status: u16,
    pub(super) error: String,
    pub(super) message: String,
    pub(super) retry_after: Option<Duration>,
}

pub(super) fn digest(text: &str) -> String {
    BASE64.encode(Sha256::digest(text))
}

pub(super) fn random_text() -> String {
    BASE64.encode(rand::random::<[u8; 32]>())
}

impl Key {
    pub(super) fn generate() -> Result<Self> {
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).map_err(Error::internal)?;
        Ok(Self(BASE64.encode(document.as_ref())))
    }

    pub(super) fn proof(
        &self,
        method: &Method,
        url: &Url,
        nonce: Option<String>,
        token: Option<&str>,
    ) -> Result<String> {
        let document = BASE64.decode(&self.0).map_err(Error::internal)?;
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, &document).map_err(Error::internal)?;
        let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
        let jwk = json!({"kty": "EC", "crv": "P-256", "x": BASE64.encode(x), "y": BASE64.encode(y)});
        let issued = clock::seconds(clock::now());
        let mut claims =
            json!({"jti": random_text(), "htm": method.as_str(), "htu": url[..Position::AfterPath], "iat": issued});
        if let Some(nonce) = nonce {
            claims["nonce"] = nonce.into();
        }
        if let Some(token) = token {
            claims["ath"] = digest(token).into();
        }
        let head = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": jwk});
        let signed = format!("{}.{}", BASE64.encode(head.to_string()), BASE64.encode(claims.to_string()));
        let signature = pair.sign(&SystemRandom::new(), signed.as_bytes()).map_err(Error::internal)?;
        Ok(format!("{signed}.{}", BASE64.encode(signature)))
    }
}

fn nonce_of(response: &Response) -> Option<String> {
    let nonce = response.headers().get("dpop-nonce")?.to_str().ok()?;
    (nonce.len() <= 512).then(|| nonce.to_owned())
}

/// A PDS gives either the seconds to wait, or the time at which its limit resets.
fn wait_in(headers: &header::HeaderMap) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let until_reset = || Some(number("ratelimit-reset")?.saturating_sub(clock::seconds(clock::now()) as u64).max(1));
    number("retry-after").or_else(until_reset).map(Duration::from_secs)
}

impl Atproto {
    /// Sends a request with a proof, and again if the server wants a new nonce in it.
    pub(super) async fn send_proven(
        &self,
        (key, token): (&Key, Option<&str>),
        (method, url): (Method, &Url),
        with_body: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Result<Response, Refusal>> {
        let origin = url.origin().ascii_serialization();
        let mut nonce = self.nonces.get(&origin);
        let mut tries = 0;
        loop {
            let mut request = self.net.request(method.clone(), url.clone())?;
            request = request.header("dpop", key.proof(&method, url, nonce.take(), token)?);
            if let Some(token) = token {
                request = request.header(header::AUTHORIZATION, format!("DPoP {token}"));
            }
            let response = self.net.send(with_body(request)).await?;
            nonce = nonce_of(&response);
            if let Some(nonce) = &nonce {
                self.nonces.insert(origin.clone(), nonce.clone());
            }
            if response.status().is_success() {
                return Ok(Ok(response));
            }
            let refusal = self.refusal(response).await;
            tries += 1;
            if refusal.error != "use_dpop_nonce" || tries == 3 {
                return Ok(Err(refusal));
            }
        }
    }

    pub(super) async fn refusal(&self, response: Response) -> Refusal {
        let status = response.status().as_u16();
        let challenge =
            response.headers().get(header::WWW_AUTHENTICATE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        let challenged = ["use_dpop_nonce", "invalid_token"].into_iter().find(|code| challenge.contains(code));
        let retry_after = wait_in(response.headers());
        let body: Value = self.net.json(response, MAX_DOCUMENT_BYTES).await.unwrap_or_default();
        let clip = |text: Option<&str>| text.unwrap_or_default().chars().take(300).collect();
        let message = clip(body["message"].as_str().or(body["error_description"].as_str()));
        let of_account = body["error"].as_str().filter(|error| error.starts_with("Account"));
        Refusal { status, error: clip(of_account.or(challenged).or(body["error"].as_str())), message, retry_after }
    }
}
