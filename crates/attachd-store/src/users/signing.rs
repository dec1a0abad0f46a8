//! Claims that any node can sign and check, for URLs that carry their own authority.

use std::time::Duration;

use attachd_core::{Error, ErrorKind, Result};
use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    catalog::{Catalog, to_json},
    clock, sql,
};

pub struct Signer {
    db: Catalog,
    key: tokio::sync::OnceCell<hmac::Key>,
}

impl Signer {
    pub(crate) fn new(db: Catalog) -> Self {
        Self { db, key: tokio::sync::OnceCell::new() }
    }

    async fn key(&self) -> Result<&hmac::Key> {
        let load = async || {
            let make = "INSERT INTO secrets VALUES ('urls', $1)
                        ON CONFLICT (name) DO UPDATE SET value = secrets.value RETURNING value";
            let rows: Vec<(String,)> = self.db.returning(sql!(make, hex::encode(rand::random::<[u8; 32]>()))).await?;
            rows.first()
                .map(|(secret,)| hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
                .ok_or_else(|| Error::internal("No signing key."))
        };
        self.key.get_or_try_init(load).await
    }

    /// A URL-safe token that stands for `claims` for `lifetime`. It does not hide them.
    pub async fn sign(&self, claims: &impl Serialize, lifetime: Duration) -> Result<String> {
        let body = BASE64.encode(to_json(&(clock::after(lifetime), claims)));
        Ok(format!("{body}.{}", hex::encode(hmac::sign(self.key().await?, body.as_bytes()))))
    }

    /// The claims of a token from [`Self::sign`].
    pub async fn claims<T: DeserializeOwned>(&self, token: &str) -> Result<T> {
        let key = self.key().await?;
        let claims = token.split_once('.').and_then(|(body, signature)| {
            hmac::verify(key, body.as_bytes(), &hex::decode(signature).ok()?).ok()?;
            let (until, claims): (i64, T) = serde_json::from_slice(&BASE64.decode(body).ok()?).ok()?;
            (clock::now() < until).then_some(claims)
        });
        claims.ok_or_else(|| Error::new(ErrorKind::Forbidden, "This URL has expired, or is not valid."))
    }
}
