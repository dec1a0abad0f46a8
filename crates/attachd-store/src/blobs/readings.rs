//! The readings that are under way, so that their state is known to every node and after a restart.

use std::{collections::HashMap, time::Duration};

use attachd_core::{BlobRef, Cid, Did, FileName, MediaType, Result};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Owned, Store,
    catalog::{from_json, to_json},
    clock, sql,
};

pub struct OpenReadings {
    pub(crate) owner: Owned,
}

/// A reading that has lost its node.
pub struct OpenReading {
    pub owner: Did,
    pub blob: BlobRef,
    pub name: FileName,
}

impl OpenReadings {
    /// Records how far a reading has got, and that its node is alive.
    pub async fn beat(&self, blob: &BlobRef, name: &FileName, state: &impl Serialize) -> Result<()> {
        let upsert = "INSERT INTO open_readings VALUES ($1, $2, $3, $4, $5, $6)
                      ON CONFLICT (owner, cid, mime) DO UPDATE SET state = $5, beat_at = $6";
        let upsert = sql!(upsert, self.owner.did, blob.cid, blob.mime_type, name, to_json(state), clock::now());
        self.owner.db().run(upsert).await.map(drop)
    }

    /// How far each of the user's is, by its file's CID and type. There are no more than their queue holds.
    pub async fn states<S: DeserializeOwned>(&self) -> Result<HashMap<(Cid, MediaType), S>> {
        let find = sql!("SELECT cid, mime, state FROM open_readings WHERE owner = $1", self.owner.did);
        let parsed =
            |(cid, mime, state): (String, String, String)| Ok(((cid.parse()?, mime.parse()?), from_json(&state)?));
        self.owner.db().all(find).await?.into_iter().map(parsed).collect()
    }

    pub async fn end(&self, blob: &BlobRef) -> Result<()> {
        let delete = "DELETE FROM open_readings WHERE owner = $1 AND cid = $2 AND mime = $3";
        self.owner.db().run(sql!(delete, self.owner.did, blob.cid, blob.mime_type)).await.map(drop)
    }
}

impl OpenReading {
    /// Takes over every user's readings that have had no beat for `silence`.
    pub async fn adopt_silent(store: &Store, silence: Duration) -> Result<Vec<Self>> {
        let adopt = "UPDATE open_readings SET beat_at = $1 WHERE beat_at < $2
                     RETURNING owner, cid, mime, name,
                     (SELECT size FROM blobs
                      WHERE blobs.owner = open_readings.owner AND blobs.cid = open_readings.cid)";
        let rows = store.db.returning(sql!(adopt, clock::now(), clock::ago(silence))).await?;
        rows.into_iter().map(Self::from_row).collect()
    }

    fn from_row((owner, cid, mime, name, size): (String, String, String, String, i64)) -> Result<Self> {
        let blob = BlobRef::new(cid.parse()?, mime.parse()?, size as u64);
        Ok(Self { owner: owner.parse()?, blob, name: name.parse()? })
    }
}
