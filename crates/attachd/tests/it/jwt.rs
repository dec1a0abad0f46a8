//! Users whom an app brings.

use std::sync::{Arc, Mutex};

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use axum::{Json, Router, routing::get};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};

use crate::harness::*;

struct Issuer {
    url: String,
    /// The number of the one key that is published.
    key: Arc<Mutex<u8>>,
}

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

impl Issuer {
    async fn start() -> (Self, Server) {
        let published = Arc::new(Mutex::new(1));
        let current = published.clone();
        let keys = async move || {
            let number = *current.lock().unwrap();
            let public = BASE64.encode(key(number).public_key());
            let ours = json!({"kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": public});
            Json(json!({"keys": [{"kty": "future"}, {"kty": "oct", "kid": "shared", "k": "c2VjcmV0"}, ours]}))
        };
        let describe = async |headers: axum::http::HeaderMap| {
            Json(json!({"jwks_uri": format!("http://{}/keys", headers["host"].to_str().unwrap())}))
        };
        let url =
            serve(Router::new().route("/keys", get(keys)).route("/.well-known/openid-configuration", get(describe)))
                .await;
        let server = Server::with(json!({"jwt": {"issuer": url, "audience": "attachd"}})).await;
        (Self { url, key: published }, server)
    }

    fn unsigned(&self, header: Value, claims: Value) -> String {
        let now = jiff::Timestamp::now().as_second();
        let claims = merged(json!({"iss": self.url, "aud": ["attachd"], "sub": "u1", "exp": now + 600}), claims);
        [header, claims].map(|part| BASE64.encode(part.to_string())).join(".")
    }

    fn token(&self, (named, signing): (u8, u8), claims: Value) -> String {
        let unsigned = self.unsigned(json!({"alg": "EdDSA", "kid": named.to_string()}), claims);
        format!("{unsigned}.{}", BASE64.encode(key(signing).sign(unsigned.as_bytes())))
    }
}

#[tokio::test]
async fn a_jwt_makes_its_user_and_opens_every_door() {
    let (issuer, server) = Issuer::start().await;
    let [first, again, second] =
        ["u1", "u1", "u2"].map(|sub| Client::new(&server.url, &issuer.token((1, 1), json!({"sub": sub}))));
    let path = format!("/v1/files/{}", str_of(&first.create_file("a.txt", "mine").await.json(200)["id"]));
    assert_eq!(again.get(&path).await.json(200)["filename"], "a.txt");
    second.get(&path).await.refused(404, "No such file");
    assert_eq!(first.get("/api/me").await.json(200)["name"], "jwt:u1");
    assert_eq!(first.get("/repo/v1/userProfile").await.json(200)["userName"], "jwt:u1");
    assert_eq!(first.hello(json!({})).await.1["type"], "hello_ok");
    assert_has(first.post("/api/session", json!({"token": first.token})).await.header("set-cookie"), &first.token);
    assert_lacks(server.log(), &first.token);
}

#[tokio::test]
async fn a_wrong_jwt_is_refused_with_its_reason() {
    let (issuer, server) = Issuer::start().await;
    let shared = issuer.unsigned(json!({"alg": "HS256", "kid": "shared"}), json!({}));
    let mac =
        aws_lc_rs::hmac::sign(&aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, b"secret"), shared.as_bytes());
    for (token, words) in [
        (issuer.token((1, 1), json!({"exp": 1_000_000})), "expired"),
        (issuer.token((1, 1), json!({"nbf": 99_000_000_000u64})), "has not come"),
        (issuer.token((1, 1), json!({"aud": "other"})), "another audience"),
        (issuer.token((1, 1), json!({"exp": null})), "it has no exp"),
        (issuer.token((1, 1), json!({"aud": null})), "it has no aud"),
        (issuer.token((1, 1), json!({"sub": ""})), "its sub"),
        (issuer.token((1, 1), json!({"iss": "https://other.example"})), "The token is not valid."),
        (issuer.token((1, 2), json!({})), "no key"),
        (issuer.unsigned(json!({"alg": "none"}), json!({})) + ".", "its header is malformed"),
        (format!("{shared}.{}", BASE64.encode(mac)), "no key"),
    ] {
        Client::new(&server.url, &token).get("/api/me").await.refused(401, words);
    }
}

#[tokio::test]
async fn a_new_key_works_at_once_and_retires_the_old() {
    let (issuer, server) = Issuer::start().await;
    let [old, new] = [1, 2].map(|number| Client::new(&server.url, &issuer.token((number, number), json!({}))));
    old.get("/api/me").await.json(200);
    new.get("/api/me").await.refused(401, "no key of the issuer signed it");
    *issuer.key.lock().unwrap() = 2;
    new.get("/api/me").await.json(200);
    old.get("/api/me").await.refused(401, "no key of the issuer signed it");
}

#[tokio::test]
async fn an_issuer_that_is_down_is_503_and_not_a_bad_token() {
    let issuer = Issuer { url: serve(Router::new()).await, key: Arc::default() };
    let server = Server::with(json!({"jwt": {"issuer": issuer.url, "audience": "attachd"}})).await;
    Client::new(&server.url, &issuer.token((1, 1), json!({})))
        .get("/api/me")
        .await
        .refused(503, "keys cannot be fetched");
}

#[tokio::test]
async fn cognitos_access_tokens_and_es512_are_taken() {
    use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair};
    let [pair, other] = [(); 2].map(|()| EcdsaKeyPair::generate(&ECDSA_P521_SHA512_FIXED_SIGNING).unwrap());
    let (x, y) = pair.public_key().as_ref()[1..].split_at(66);
    let keys = json!({"keys": [{"kty": "EC", "crv": "P-521", "x": BASE64.encode(x), "y": BASE64.encode(y)}]});
    let issuer = Issuer { url: serve(Router::new().fallback(async move || Json(keys))).await, key: Arc::default() };
    let jwt = json!({"issuer": issuer.url, "audience": "attachd", "jwks_url": issuer.url});
    let server = Server::with(json!({"jwt": jwt})).await;
    for (signer, client, status) in [(&pair, "attachd", 200), (&pair, "another", 401), (&other, "attachd", 401)] {
        let unsigned = issuer.unsigned(json!({"alg": "ES512"}), json!({"aud": null, "client_id": client}));
        let signature = signer.sign(&aws_lc_rs::rand::SystemRandom::new(), unsigned.as_bytes()).unwrap();
        Client::new(&server.url, &format!("{unsigned}.{}", BASE64.encode(signature))).get("/api/me").await.json(status);
    }
}
