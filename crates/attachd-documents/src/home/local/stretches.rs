//! A long scan is read in stretches, each of which is saved. So it goes on after a restart, and a turn that comes early
//! has the pages so far.

use std::time::Duration;

use attachd_core::{BlobRef, MediaType, Result};
use attachd_limits::collect;
use attachd_store::{Derived, Spool, clock};
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::Readings;
use crate::Reading;

/// For so long, whoever wants a reading waits for all of it.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SoFar {
    /// OCR's notes of each stretch.
    notes: Vec<BlobRef>,
    /// The newest reading first. The one before it stays for the turns that have begun with it.
    readings: Vec<Reading>,
    /// When the first stretch ended.
    began_at: i64,
}

impl Derived for SoFar {
    fn blobs(&self) -> Vec<&BlobRef> {
        self.notes.iter().chain(self.readings.iter().flat_map(Reading::blobs)).collect()
    }
}

impl SoFar {
    pub(super) fn reading(&self) -> Option<&Reading> {
        self.readings.first()
    }

    /// The text that parts refer to until the reading ends.
    pub(super) fn early_text(&self) -> Option<BlobRef> {
        self.reading()?.early.clone()
    }
}

impl Readings {
    fn kind_so_far(&self, blob: &BlobRef) -> String {
        format!("stretches {}", self.extractor.kind_of_reading(&blob.mime_type))
    }

    pub(super) async fn so_far(&self, blob: &BlobRef) -> Result<SoFar> {
        Ok(self.owned.derived().get(&blob.cid, &self.kind_so_far(blob)).await?.unwrap_or_default())
    }

    /// The pages of any that are lost are read again.
    pub(super) async fn notes(&self, so_far: &SoFar) -> String {
        let mut all = String::new();
        for blob in &so_far.notes {
            let bytes = async { collect(self.owned.blobs().read(blob).await?).await };
            all += &String::from_utf8_lossy(&bytes.await.unwrap_or_default());
        }
        all
    }

    pub(super) async fn save_stretch(
        &self,
        blob: &BlobRef,
        so_far: &mut SoFar,
        notes: &str,
        reading: Reading,
    ) -> Result<()> {
        let (derived, notes) = (self.owned.derived(), Spool::in_memory(notes.to_owned().into()));
        if so_far.notes.is_empty() {
            so_far.began_at = clock::now();
        }
        so_far.notes.push(derived.write(&blob.cid, notes, &MediaType::TEXT).await?);
        // The newest text stands for the file, until it has been handed out.
        let is_handed_out = so_far.reading().is_some() && so_far.began_at <= clock::ago(PATIENCE);
        let own = reading.capped.as_ref().unwrap_or(&reading.text).clone();
        let early = so_far.early_text().filter(|_| is_handed_out).or(Some(own));
        so_far.readings.truncate(1);
        so_far.readings.insert(0, Reading { early, ..reading });
        derived.set(&blob.cid, &self.kind_so_far(blob), so_far).await
    }

    /// Lets go of the notes, once the whole reading is made.
    pub(super) async fn end_stretches(&self, blob: &BlobRef, mut so_far: SoFar) -> Result<()> {
        if so_far.notes.is_empty() {
            return Ok(());
        }
        so_far.notes.clear();
        so_far.readings.truncate(1);
        self.owned.derived().set(&blob.cid, &self.kind_so_far(blob), &so_far).await
    }

    /// The `whole` reading. If that is a long scan's and takes long, the pages so far.
    pub(super) async fn whole_or_so_far(
        &self,
        blob: &BlobRef,
        whole: BoxFuture<'_, Result<Reading>>,
    ) -> Result<Reading> {
        let early = async {
            loop {
                tokio::time::sleep(POLL).await;
                let SoFar { notes, mut readings, began_at } = self.so_far(blob).await?;
                if !notes.is_empty() && began_at <= clock::ago(PATIENCE) {
                    let reading = readings.swap_remove(0);
                    return Ok(Reading { capped: reading.early.clone(), ..reading });
                }
            }
        };
        tokio::select! {
            biased;
            reading = whole => reading,
            reading = early => reading,
        }
    }
}
