//! A stand-in for a PDS with spaces, its authorization server and the PLC directory.
//!
//! It answers as the spaces alpha of August 2026 does. `NAME.test` is the handle of `did:plc:NAME`.

mod oauth;
mod repo;
mod sharing;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use bytes::Bytes;

use super::*;

pub(crate) const NS: &str = "network.sharedcomputer.chat";

type Fields = HashMap<String, String>;

#[derive(Default)]
pub(crate) struct World {
    url: String,
    /// The PDS that DID documents name, if not this one.
    pub(crate) endpoint: Option<String>,
    /// As a stable PDS, which leaves `space:` out of what it grants.
    pub(crate) lacks_spaces: bool,
    /// Spells URIs as builds of November 2026 do.
    pub(crate) new_uris: bool,
    /// Methods whose names contain this get this status, or for 0 no answer at all.
    pub(crate) fault: Option<(&'static str, u16)>,
    /// The path of each request.
    pub(crate) calls: Vec<String>,
    pub(crate) refreshes: usize,
    pub(crate) access_tokens: HashMap<String, String>,
    /// Each one's DID, and whether it is spent.
    refresh_tokens: HashMap<String, (String, bool)>,
    pushed: Vec<Fields>,
    pub(crate) spaces: BTreeMap<String, sharing::Space>,
    /// The PDSes of the accounts that are not at this one, by DID.
    pub(crate) elsewhere: HashMap<String, String>,
    /// Grants only what attachd 0.1.0 asked for.
    pub(crate) grants_old_scope: bool,
    /// Gives as many records as are asked for, where otherwise every listing takes several pages.
    pub(crate) has_full_pages: bool,
    /// Answers 500 to a short PDF, as the alpha does.
    pub(crate) fails_on_small_pdfs: bool,
    pub(crate) is_deactivated: bool,
    /// The delegation tokens that have been used.
    delegated: Vec<String>,
    /// Each one's space and key.
    credentials: HashMap<String, (String, String)>,
    /// By DID and CID.
    pub(crate) blobs: HashMap<(String, String), (String, Bytes)>,
    /// By space, author, collection and key.
    pub(crate) records: BTreeMap<[String; 4], Value>,
}

#[derive(Clone)]
pub(crate) struct Pds(Arc<Mutex<World>>);

fn refuse(status: u16, error: &str, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({"error": error, "message": message}))).into_response()
}

fn ok(body: Value) -> Response {
    Json(body).into_response()
}

impl Pds {
    pub(crate) async fn start() -> Self {
        let pds = Self(Arc::default());
        let url = serve(Router::new().fallback(answer).with_state(pds.clone())).await;
        pds.world().url = url;
        pds
    }

    pub(crate) fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    /// The `atproto` section for a server that uses this PDS.
    pub(crate) fn settings(&self) -> Value {
        let url = &self.world().url;
        json!({"enabled": true, "allow": ["*"], "plc_url": url, "handle_resolver_url": url, "allow_loopback": true})
    }

    /// Makes this one's directory name another PDS for an account.
    pub(crate) fn move_account(&self, did: &str, to: &Self) {
        let url = to.world().url.clone();
        self.world().elsewhere.insert(did.to_owned(), url);
    }

    /// The last answer of a sign-in, in which the user consents and `edit` changes the address to go back to.
    pub(crate) async fn try_sign_in(&self, server: &Server, handle: &str, edit: impl Fn(&str) -> String) -> Answer {
        let http = Client::new("", "").http;
        let login =
            Answer::of(http.get(format!("{}/auth/atproto/login", server.url)).query(&[("handle", handle)])).await;
        if login.status != 303 {
            return login;
        }
        let consent = Answer::of(http.get(login.header("location"))).await;
        let cookie = login.header("set-cookie").split(';').next().unwrap();
        Answer::of(http.get(edit(consent.header("location"))).header("cookie", cookie)).await
    }

    pub(crate) async fn sign_in(&self, server: &Server, handle: &str) -> Client {
        let landed = self.try_sign_in(server, handle, str::to_owned).await;
        assert_eq!((landed.status, landed.header("location")), (303, "/"), "{}", landed.text());
        Client::new(&server.url, landed.header("set-cookie").split([';', '=']).nth(1).unwrap())
    }
}

async fn answer(
    State(pds): State<Pds>,
    uri: Uri,
    Query(query): Query<Fields>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let path = uri.path();
    pds.world().calls.push(path.to_owned());
    let fault = pds.world().fault.filter(|(name, _)| path.contains(name));
    match fault {
        Some((_, 0)) => std::future::pending().await,
        Some((_, 429)) => return ([("retry-after", "3000")], refuse(429, "RateLimitExceeded", "")).into_response(),
        Some((_, status)) => return refuse(status, "InternalServerError", "Internal Server Error"),
        // Long enough for refreshes that are not serialised to overlap.
        None if path == "/oauth/token" => tokio::time::sleep(Duration::from_millis(100)).await,
        None => {}
    }
    let mut world = pds.world();
    let url = world.url.clone();
    match path {
        "/xrpc/com.atproto.identity.resolveHandle" => match query["handle"].strip_suffix(".test") {
            Some(name) => ok(json!({"did": format!("did:plc:{}", name.trim_start_matches("fake-"))})),
            None => refuse(400, "InvalidRequest", "Unable to resolve handle"),
        },
        _ if path.starts_with("/did:plc:") => ok(json!({
            "id": path[1..], "alsoKnownAs": [format!("at://{}.test", &path[9..])],
            "service": [{
                "id": "#atproto_pds", "type": "AtprotoPersonalDataServer",
                "serviceEndpoint": world.elsewhere.get(&path[1..]).or(world.endpoint.as_ref()).unwrap_or(&url),
            }],
        })),
        "/.well-known/oauth-protected-resource" => ok(json!({"authorization_servers": [url]})),
        "/.well-known/oauth-authorization-server" => ok(json!({
            "issuer": url, "authorization_endpoint": format!("{url}/oauth/authorize"),
            "token_endpoint": format!("{url}/oauth/token"),
            "pushed_authorization_request_endpoint": format!("{url}/oauth/par"),
            "revocation_endpoint": format!("{url}/oauth/revoke"),
        })),
        "/oauth/authorize" => world.authorize(&query),
        _ => world.proven(path, &query, &headers, body),
    }
}
