use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::{Error, string_type};

const RAW_CODEC: u64 = 0x55;
const SHA2_256: u64 = 0x12;

/// The name of a blob: CIDv1, raw codec, SHA-256, as an atproto PDS computes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cid([u8; 32]);

impl Cid {
    /// The CID of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The CID of the bytes that have this SHA-256 digest.
    pub fn from_sha256(digest: [u8; 32]) -> Self {
        Self(digest)
    }

    /// The SHA-256 digest of the blob.
    pub fn sha256(&self) -> &[u8; 32] {
        &self.0
    }

    fn general(&self) -> cid::Cid {
        let hash = cid::multihash::Multihash::wrap(SHA2_256, &self.0).expect("32 bytes fit a multihash");
        cid::Cid::new_v1(RAW_CODEC, hash)
    }
}

impl FromStr for Cid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::invalid("A blob's CID must be CIDv1, raw, SHA-256, in base32.");
        let general = cid::Cid::from_str(text).map_err(|_| invalid())?;
        let digest: [u8; 32] = general.hash().digest().try_into().map_err(|_| invalid())?;
        let cid = Self(digest);
        // One spelling for each blob: this also rules out other codecs and hashes.
        if cid.to_string() != text {
            return Err(invalid());
        }
        Ok(cid)
    }
}

string_type!(Cid, |cid| cid.general());

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn empty_blob_has_the_cid_that_a_pds_gives_it() {
        assert_eq!(Cid::of(b"").to_string(), "bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_the_canonical_spelling_parses(digest: [u8; 32], prefix in ".{1,8}") {
            let cid = Cid::from_sha256(digest);
            prop_assert_eq!(cid.to_string().parse(), Ok(cid));
            let prefixed = format!("{prefix}/ipfs/{cid}");
            prop_assert!(prefixed.parse::<Cid>().is_err());
        }
    }
}
