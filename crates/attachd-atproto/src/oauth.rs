//! Signing in with atproto OAuth: PAR, PKCE and DPoP, as a public client.

use std::time::Duration;

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_store::{SPACE_TYPE, Storage, User, Users, clock};
use reqwest::Method;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{
    Atproto,
    credentials::{Credentials, Tokens},
    dpop::{Key, Refusal, digest, random_text},
    net::{MAX_DOCUMENT_BYTES, bad_answer},
    scope,
};

const SIGN_IN: &str = "sign-in";

/// How this server names itself to a PDS.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    id: String,
    origin: String,
}

impl Client {
    pub const CALLBACK_PATH: &str = "/auth/atproto/callback";
    pub const METADATA_PATH: &str = "/oauth-client-metadata.json";
    /// How long a sign-in may take.
    pub const PATIENCE: Duration = Duration::from_secs(900);
    /// How long a PDS lets a public client's session last.
    pub const SESSION_TIME: Duration = Duration::from_secs(14 * 86_400);

    /// The server at `origin`. Without HTTPS it is the loopback client, whose id holds its metadata.
    pub fn at(origin: &str) -> Self {
        let mut client = Self { id: format!("{origin}{}", Self::METADATA_PATH), origin: origin.to_owned() };
        if !origin.starts_with("https:") {
            let mut query = form_urlencoded::Serializer::new(String::new());
            query.extend_pairs([("redirect_uri", client.redirect_uri()), ("scope", scope::asked())]);
            client.id = format!("http://localhost?{}", query.finish());
        }
        client
    }

    fn redirect_uri(&self) -> String {
        format!("{}{}", self.origin, Self::CALLBACK_PATH)
    }

    pub fn metadata(&self) -> Value {
        json!({
            "client_id": self.id, "client_name": "attachd", "client_uri": self.origin, "application_type": "web",
            "redirect_uris": [self.redirect_uri()], "scope": scope::asked(), "response_types": ["code"],
            "grant_types": ["authorization_code", "refresh_token"], "token_endpoint_auth_method": "none",
            "dpop_bound_access_tokens": true,
        })
    }
}

/// What stays the same from the start of a sign-in to the end of its session.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    pub(super) did: Did,
    pub(super) pds: Url,
    pub(super) token_endpoint: Url,
    pub(super) client: Client,
    pub(super) key: Key,
    /// What the PDS granted. A session from before that was kept has only the right to make conversations.
    #[serde(default)]
    pub(super) scope: String,
}

/// A sign-in under way. The browser that began it carries it, sealed, so any node can end it.
#[derive(Serialize, Deserialize)]
struct Pending {
    grant: Grant,
    handle: Option<String>,
    issuer: String,
    state: String,
    verifier: String,
    until: i64,
}

#[derive(Deserialize)]
struct AuthorizationServer {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    pushed_authorization_request_endpoint: Url,
    revocation_endpoint: Option<Url>,
}

fn refused(refusal: Refusal) -> Error {
    bad_answer(format!("Your PDS refused the sign-in ({} {}). {}", refusal.status, refusal.error, refusal.message))
}

impl Atproto {
    /// Where to send the browser, and what it must bring back for [`Self::finish_sign_in`].
    pub async fn begin_sign_in(&self, handle_or_did: &str, client: Client) -> Result<(Url, String)> {
        let identity = self.identify(handle_or_did).await?;
        let server = self.authorization_server(&identity.pds).await?;
        let grant = Grant {
            did: identity.did,
            pds: identity.pds,
            token_endpoint: server.token_endpoint,
            client,
            key: Key::generate()?,
            scope: String::new(),
        };
        let (state, verifier) = (random_text(), random_text());
        let form = [
            ("response_type", "code"),
            ("redirect_uri", &grant.client.redirect_uri()),
            ("scope", &scope::asked()),
            ("state", &state),
            ("code_challenge", &digest(&verifier)),
            ("code_challenge_method", "S256"),
            ("login_hint", identity.handle.as_deref().unwrap_or(grant.did.as_str())),
        ];
        let pushed: Value =
            self.post_form(&grant, &server.pushed_authorization_request_endpoint, &form).await?.map_err(refused)?;
        let mut url = server.authorization_endpoint;
        url.query_pairs_mut()
            .append_pair("client_id", &grant.client.id)
            .append_pair("request_uri", pushed["request_uri"].as_str().unwrap_or_default());
        let pending = Pending {
            grant,
            handle: identity.handle,
            issuer: server.issuer,
            state,
            verifier,
            until: clock::after(Client::PATIENCE),
        };
        Ok((url, self.seal.close(SIGN_IN, &pending)?))
    }

    async fn authorization_server(&self, pds: &Url) -> Result<AuthorizationServer> {
        let lacking = || bad_answer("This account's PDS does not offer OAuth.");
        let get = |base: &Url, name| {
            self.net.request(Method::GET, base.join(&format!("/.well-known/{name}")).map_err(|_| lacking())?)
        };
        let resource: Value = self.net.document(get(pds, "oauth-protected-resource")?).await?.ok_or_else(lacking)?;
        let issuer: Url =
            resource["authorization_servers"][0].as_str().and_then(|url| url.parse().ok()).ok_or_else(lacking)?;
        let server: AuthorizationServer =
            self.net.document(get(&issuer, "oauth-authorization-server")?).await?.ok_or_else(lacking)?;
        self.net.check(&server.authorization_endpoint)?;
        if server.issuer.parse() != Ok(issuer) {
            return Err(bad_answer("This account's authorization server names another issuer."));
        }
        Ok(server)
    }

    /// Trades the callback's code for a session, and gives its user, who is made on first sight.
    pub async fn finish_sign_in(&self, carried: &str, state: &str, issuer: &str, code: &str) -> Result<User> {
        let pending = self
            .seal
            .open::<Pending>(SIGN_IN, carried)
            .filter(|it| clock::now() < it.until && it.state == state && it.issuer == issuer);
        let Pending { mut grant, handle, verifier, .. } =
            pending.ok_or_else(|| Error::invalid("This sign-in has expired, or was begun in another browser."))?;
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &grant.client.redirect_uri()),
            ("code_verifier", &verifier),
        ];
        let tokens: Tokens = self.post_form(&grant, &grant.token_endpoint, &form).await?.map_err(refused)?;
        if tokens.sub != grant.did {
            return Err(Error::new(ErrorKind::Forbidden, "You signed in to another account than the one you named."));
        }
        grant.scope.clone_from(&tokens.scope);
        let storage = if scope::grants(&grant.scope, &grant.did, SPACE_TYPE) { Storage::Pds } else { Storage::Local };
        let user =
            Users::of(&self.store).ensure(&grant.did, handle.as_deref().unwrap_or(grant.did.as_str()), storage).await?;
        if let Some(handle) = &handle {
            Users::of(&self.store).set_handle(&user.did, handle).await?;
        }
        match (storage, user.storage) {
            // A local user stays local, and keeps the session for a migration.
            (Storage::Pds, _) => self.keep_credentials(&Credentials::new(grant, tokens)).await?,
            (Storage::Local, Storage::Pds) => {
                return Err(Error::new(
                    ErrorKind::Forbidden,
                    "Your conversations are in spaces on your PDS, and it did not grant access to them.",
                ));
            }
            (Storage::Local, Storage::Local) => {}
        }
        Ok(user)
    }

    /// Has the PDS end the session that this token belongs to.
    pub(super) async fn revoke(&self, grant: &Grant, token: &str) -> Result<()> {
        let Some(url) = self.authorization_server(&grant.pds).await?.revocation_endpoint else { return Ok(()) };
        let form = [("token", token), ("client_id", &grant.client.id)];
        self.send_proven((&grant.key, None), (Method::POST, &url), |request| request.form(&form)).await??;
        Ok(())
    }

    pub(super) async fn post_form<T: DeserializeOwned>(
        &self,
        grant: &Grant,
        url: &Url,
        fields: &[(&str, &str)],
    ) -> Result<Result<T, Refusal>> {
        let form = [fields, &[("client_id", &grant.client.id)]].concat();
        match self.send_proven((&grant.key, None), (Method::POST, url), |request| request.form(&form)).await? {
            Ok(response) => self.net.json(response, MAX_DOCUMENT_BYTES).await.map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }
}
