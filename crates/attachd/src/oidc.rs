//! Single sign-on: OpenID Connect's code flow, with PKCE.

use std::time::Duration;

use attachd_core::{Cid, Error, ErrorKind, Result};
use attachd_store::{User, Users};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{
    App,
    jwt::{self, Issuer},
};

/// Short, so that someone whom the provider or the list no longer admits is soon signed out.
pub(crate) const SESSION_TIME: Duration = Duration::from_secs(12 * 3600);
const SCOPES: &str = "openid profile email";
const MAX_NAME_BYTES: usize = 128;
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The `oidc` section of the configuration.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Empty turns single sign-on off.
    pub(crate) issuer: String,
    pub(crate) client_id: String,
    /// The variable that has the client's secret. A public client has none.
    client_secret_env: Option<String>,
    /// Addresses, domains as `*@example.com`, and subjects. Empty: everyone whom the provider signs in.
    pub(crate) allow: Vec<String>,
}

/// What the browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
struct Pending {
    state: String,
    nonce: String,
    verifier: String,
}

pub(crate) struct SingleSignOn<'a> {
    app: &'a App,
    /// An ID token is a JWT whose audience is the client.
    tokens: jwt::Settings,
    /// Where the provider sends the browser back to.
    callback: String,
}

impl Settings {
    pub(crate) fn is_on(&self) -> bool {
        !self.issuer.is_empty()
    }

    fn admits(&self, subject: &str, email: Option<&str>) -> bool {
        let has_address = |entry: &String, email: &str| match entry.strip_prefix("*@") {
            Some(domain) => email.rsplit_once('@').is_some_and(|(_, own)| own.eq_ignore_ascii_case(domain)),
            None => entry.eq_ignore_ascii_case(email),
        };
        let is_listed = |entry: &String| entry == subject || email.is_some_and(|email| has_address(entry, email));
        self.allow.is_empty() || self.allow.iter().any(|entry| entry == "*" || is_listed(entry))
    }
}

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    base64_simd::URL_SAFE_NO_PAD.encode_to_string(bytes)
}

fn provider_failed(what: &str) -> Error {
    Error::new(ErrorKind::BadGateway, format!("The sign-in provider {what}."))
}

/// A claim that is fit to be shown as a name.
fn name_in<'a>(claims: &'a Value, key: &str) -> Option<&'a str> {
    let is_fit = |name: &&str| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control);
    claims[key].as_str().map(str::trim).filter(is_fit)
}

impl<'a> SingleSignOn<'a> {
    pub(crate) fn new(app: &'a App, callback: String) -> Result<Self> {
        let Settings { issuer, client_id, .. } = Some(&app.config.oidc)
            .filter(|settings| settings.is_on())
            .ok_or_else(|| Error::new(ErrorKind::NotFound, "This server has single sign-on turned off."))?;
        let tokens = jwt::Settings { issuer: issuer.clone(), audience: client_id.clone(), jwks_url: None };
        Ok(Self { app, tokens, callback })
    }

    fn issuer(&self) -> Issuer<'_> {
        Issuer { app: self.app, settings: &self.tokens, keys: &self.app.oidc_keys }
    }

    async fn described(&self) -> Result<Value> {
        let described = self.issuer().described().await.map_err(|error| {
            tracing::warn!(%error, "the configuration of oidc.issuer could not be fetched");
            provider_failed("is out of reach")
        })?;
        if described["issuer"] != self.tokens.issuer {
            return Err(provider_failed("calls itself otherwise than oidc.issuer does"));
        }
        Ok(described)
    }

    /// Where to send the browser, and what it must bring back in a cookie.
    pub(crate) async fn begin(&self) -> Result<(Url, String)> {
        let [state, nonce, verifier] = [(); 3].map(|()| encoded(rand::random::<[u8; 32]>()));
        let url = self.described().await?["authorization_endpoint"].as_str().and_then(|url| url.parse::<Url>().ok());
        let mut url = url.ok_or_else(|| provider_failed("names no authorization_endpoint"))?;
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.tokens.audience),
            ("redirect_uri", &self.callback),
            ("scope", SCOPES),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &encoded(Cid::of(verifier.as_bytes()).sha256())),
            ("code_challenge_method", "S256"),
        ]);
        Ok((url, encoded(serde_json::to_vec(&Pending { state, nonce, verifier }).map_err(Error::internal)?)))
    }

    /// The user who has signed in. They are the same that a JWT of this issuer gives.
    pub(crate) async fn finish(&self, cookie: &str, state: &str, code: &str) -> Result<User> {
        let pending = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(cookie).ok();
        let pending = pending.and_then(|json| serde_json::from_slice::<Pending>(&json).ok());
        let stale = || Error::invalid("This sign-in was not begun in this browser, or took too long. Try again.");
        let pending = pending.filter(|pending| pending.state == state).ok_or_else(stale)?;

        let described = self.described().await?;
        let tokens = self.redeem(&described, code, &pending.verifier).await?;
        let mut claims = self.issuer().claims(tokens["id_token"].as_str().unwrap_or_default()).await?;
        if claims["nonce"] != pending.nonce || claims.get("azp").is_some_and(|it| *it != self.tokens.audience) {
            return Err(stale());
        }
        if claims["email"].is_null() || claims["name"].is_null() {
            self.add_profile(&mut claims, &described, tokens["access_token"].as_str().unwrap_or_default()).await;
        }
        // Some providers give it as a string, and those that check every address leave it out.
        let is_verified = claims["email_verified"] != false && claims["email_verified"] != "false";
        let email =
            name_in(&claims, "email").filter(|email| is_verified && email.contains('@') && !email.contains(':'));
        if !self.app.config.oidc.admits(claims["sub"].as_str().unwrap_or_default(), email) {
            return Err(Error::new(ErrorKind::Forbidden, "Your account is not among those that may sign in here."));
        }
        let user = self.issuer().user(&claims, email).await?;
        if let Some(name) = name_in(&claims, "name").or(email) {
            Users::of(&self.app.store).set_handle(&user.did, name).await?;
        }
        Ok(user)
    }

    async fn redeem(&self, described: &Value, code: &str, verifier: &str) -> Result<Value> {
        let Settings { client_id, client_secret_env, .. } = &self.app.config.oidc;
        let secret = client_secret_env.as_ref().map(|name| {
            std::env::var(name).map_err(|_| Error::internal(format!("oidc.client_secret_env: {name} is not set.")))
        });
        let secret = secret.transpose()?;
        let mut request = self.app.http()?.post(described["token_endpoint"].as_str().unwrap_or_default());
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &self.callback),
            ("code_verifier", verifier),
        ];
        let methods = described["token_endpoint_auth_methods_supported"].as_array();
        match &secret {
            Some(secret) if methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic")) => {
                let [id, secret] = [client_id, secret].map(|it| utf8_percent_encode(it, UNRESERVED).to_string());
                request = request.basic_auth(id, Some(secret));
            }
            Some(secret) => form.extend([("client_id", client_id.as_str()), ("client_secret", secret)]),
            None => form.push(("client_id", client_id)),
        }
        let answer = request.form(&form).send().await.map_err(|_| provider_failed("is out of reach"))?;
        if !answer.status().is_success() {
            return Err(provider_failed("did not accept the code, or this server's client id and secret"));
        }
        answer.json().await.map_err(|_| provider_failed("gave no tokens"))
    }

    /// Many providers keep the name and the address out of the ID token.
    async fn add_profile(&self, claims: &mut Value, described: &Value, access_token: &str) {
        let fetch = async {
            let request = self.app.http().ok()?.get(described["userinfo_endpoint"].as_str()?);
            request.bearer_auth(access_token).send().await.ok()?.json::<Value>().await.ok()
        };
        let Some(profile) = fetch.await.filter(|profile| profile["sub"] == claims["sub"]) else { return };
        if claims["email"].is_null() {
            (claims["email"], claims["email_verified"]) = (profile["email"].clone(), profile["email_verified"].clone());
        }
        if claims["name"].is_null() {
            claims["name"] = profile["name"].clone();
        }
    }
}
