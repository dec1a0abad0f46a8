//! Encrypts what must outlive a request and stay secret: OAuth sessions, and sign-ins under way.

use attachd_core::{Error, Result};
use attachd_store::{Store, catalog::to_json};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

pub(super) struct Seal(RandomizedNonceKey);

impl Seal {
    pub(super) fn new(store: &Store, secret: &str) -> Result<Self> {
        let secret = match secret {
            "" => store.key_file("atproto.key", hex::encode(rand::random::<[u8; 32]>()).as_bytes())?,
            given => given.into(),
        };
        RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(secret.trim_ascii())).map(Self).map_err(Error::internal)
    }

    /// URL-safe text that opens only with the same `purpose`.
    pub(super) fn close(&self, purpose: &str, value: &impl Serialize) -> Result<String> {
        let mut bytes = to_json(value).into_bytes();
        let nonce = self.0.seal_in_place_append_tag(Aad::from(purpose), &mut bytes).map_err(Error::internal)?;
        Ok(BASE64.encode([&nonce.as_ref()[..], &bytes].concat()))
    }

    pub(super) fn open<T: DeserializeOwned>(&self, purpose: &str, sealed: &str) -> Option<T> {
        let mut bytes = BASE64.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let plain =
            self.0.open_in_place(Nonce::try_assume_unique_for_key(nonce).ok()?, Aad::from(purpose), rest).ok()?;
        serde_json::from_slice(plain).ok()
    }
}
