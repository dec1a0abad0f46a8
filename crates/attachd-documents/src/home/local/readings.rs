//! The readings of stored files: made once, kept, and begun again if their node dies.

use std::time::Duration;

use attachd_core::{
    Blob, BlobRef, Cause, Cid, Error, ErrorKind, FileName, FilePart, MediaType, Method, Outline, Part, Result,
};
use attachd_limits::collect;
use attachd_store::{File, Owned, Spool, clock};
use attachd_worker::{Extraction, OnStage, Stage};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use tokio::sync::watch;

use super::{
    Derivations,
    derivations::{Outcome, Stored},
};
use crate::{
    Extractor, Reading, ReadingState, Received,
    extractor::READING,
    reading::{StoredMap, StoredText, cap, no_text},
};

/// How often a reading's stage is written. Most readings end before the first time, and cost no write.
const BEAT: Duration = Duration::from_secs(1);
const RETRY_TIME: Duration = Duration::from_secs(600);
const INLINE_MAP_BYTES: u64 = 16 << 10;
/// Changes whenever the copy of the same picture might.
const CONVERSION: &str = "conversion 2";

#[derive(Clone)]
pub struct Readings {
    pub(super) owned: Owned,
    pub(super) extractor: Extractor,
    pub(super) derivations: Derivations,
}

impl Readings {
    /// A file's reading, made now if need be. Of a scan that takes long, it is the pages so far.
    pub async fn get(&self, blob: &BlobRef, name: &FileName) -> Result<Reading> {
        self.whole_or_so_far(blob, self.whole(blob, name).boxed()).await
    }

    /// All of a file's reading, however long that takes. It goes on even if the caller hangs up.
    pub(crate) async fn whole(&self, blob: &BlobRef, name: &FileName) -> Result<Reading> {
        self.extractor.check_type(&blob.mime_type)?;
        let readings = self.clone();
        let file = self.owned.blobs().open(blob.clone(), Some(name.clone()));
        self.derive(blob, async move { readings.read(&*file, async { Ok(()) }.boxed().shared()).await }).await
    }

    /// Starts reading a file if nobody has. The reading goes on without the caller.
    pub fn begin(&self, file: &File) -> tokio::task::JoinHandle<()> {
        let (readings, File { blob, name, .. }) = (self.clone(), file.clone());
        tokio::spawn(async move { drop(readings.part(&blob, &name).await) })
    }

    /// The part for a stored file. One that cannot be read is an error.
    pub async fn part(&self, blob: &BlobRef, name: &FileName) -> Result<Part> {
        if blob.mime_type.is_image() {
            return Ok(Part::image(blob.clone(), Some(name.clone())));
        }
        if self.extractor.is_picture(&blob.mime_type) {
            let Stored { blob: copy, flaw } = self.converted(blob).await?;
            return Ok(Part::converted_image(copy, blob.clone(), flaw, Some(name.clone())));
        }
        self.text_part(blob, name).await
    }

    /// A picture's copy in a type that a message can carry.
    async fn converted(&self, blob: &BlobRef) -> Result<Stored> {
        self.extractor.check_type(&blob.mime_type)?;
        let Self { owned, extractor, .. } = self.clone();
        let file = owned.blobs().open(blob.clone(), None);
        let make = async move {
            let (copy, flaw) = extractor.workers().convert(&*file).await?;
            let blob =
                owned.derived().write(&file.reference().cid, Spool::in_memory(copy.bytes), &copy.mime_type).await?;
            Ok(Stored { blob, flaw })
        };
        self.derivations.get(&self.owned, blob.cid, CONVERSION.to_owned(), make).await
    }

    /// The part that has a file's text, which for an image is what OCR reads in it.
    pub async fn text_part(&self, blob: &BlobRef, name: &FileName) -> Result<Part> {
        let reading = self.get(blob, name).await?;
        Ok(Part::file(blob.clone(), Some(name.clone()), Some(reading.into_extracted())))
    }

    /// The part for a stored file, without text if it has none. The turn tells the model why.
    pub async fn part_or_bare(&self, blob: &BlobRef, name: &FileName) -> Result<Part> {
        match self.part(blob, name).await {
            Err(error) if matches!(error.kind(), ErrorKind::Unreadable | ErrorKind::UnsupportedMediaType) => {
                Ok(Part::file(blob.clone(), Some(name.clone()), None))
            }
            other => other,
        }
    }

    /// [`Self::part_or_bare`] for each of a message's files, a few at a time.
    pub(crate) async fn parts_or_bare(&self, files: Vec<(BlobRef, FileName)>) -> Result<Vec<Part>> {
        let parts = stream::iter(files).map(|(blob, name)| async move { self.part_or_bare(&blob, &name).await });
        parts.buffered(2).try_collect().await
    }

    /// Takes up a reading whose node has died. How it ends is on record for whoever asks.
    pub(crate) async fn resume(&self, blob: &BlobRef, name: &FileName) {
        let _ = self.whole(blob, name).await;
        self.close(blob).await;
    }

    /// All of a part's text, or the reason that there is none.
    /// What an earlier version read is read again.
    pub(super) async fn whole_text(&self, part: &FilePart) -> Result<StoredText> {
        let Some(extracted) = &part.extracted else {
            return match self.state(&part.file).await? {
                ReadingState::Failed { error, .. } => Err(error),
                _ => Err(no_text()),
            };
        };
        // A part may also have a text that its client made, which is theirs to choose.
        let Some(then) = self.reading_behind(&part.file, &extracted.text).await? else {
            let is_there = self.owned.blobs().has(&extracted.text.cid).await?;
            return if is_there { Ok(StoredText::without_map(&extracted.text)) } else { Err(Error::not_found("file")) };
        };
        Ok(match self.get(&part.file, &part.name.clone().unwrap_or_default()).await {
            // Scans that were read stay read, though OCR is now off.
            Ok(now) if now.method == Method::Ocr || then.method != Method::Ocr => now.into(),
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(error),
            _ => then.into(),
        })
    }

    /// The reading, of this version or an earlier one, that gave a part its `text`.
    async fn reading_behind(&self, file: &BlobRef, text: &BlobRef) -> Result<Option<Reading>> {
        let recorded = self.owned.derived().all::<Outcome<Reading>>(&[file.cid], READING).await?;
        match recorded.into_iter().filter_map(|it| it.outcome.into_result().ok()).find(|it| it.gave(text)) {
            None => Ok(self.so_far(file).await?.reading().filter(|reading| reading.gave(text)).cloned()),
            found => Ok(found),
        }
    }

    /// Reads a file while it is being `stored`, so that [`Self::get`] finds that done.
    pub(super) async fn read_ahead(
        &self,
        received: &Received,
        stored: impl Future<Output = Result<()>> + Clone + Send + Sync + 'static,
    ) -> Result<()> {
        if !received.is_to_be_read(&self.extractor) || self.recorded(&received.blob).await?.is_some() {
            return Ok(());
        }
        let readings = self.clone();
        let file = received.clone();
        let make = async move {
            let (stored, reading) = tokio::join!(stored.clone(), readings.read(&file, stored));
            stored.and(reading)
        };
        self.whole_or_so_far(&received.blob, self.derive(&received.blob, make).boxed()).await.map(drop)
    }

    async fn recorded(&self, blob: &BlobRef) -> Result<Option<Outcome<Reading>>> {
        self.owned.derived().get(&blob.cid, &self.extractor.kind_of_reading(&blob.mime_type)).await
    }

    async fn derive(
        &self,
        blob: &BlobRef,
        make: impl Future<Output = Result<Reading>> + Send + 'static,
    ) -> Result<Reading> {
        self.derivations.get(&self.owned, blob.cid, self.extractor.kind_of_reading(&blob.mime_type), make).await
    }

    /// Has a worker read a file, and keeps its stage on record meanwhile. It stops if the file is deleted, once
    /// it has been `stored`.
    async fn read(&self, file: &dyn Blob, stored: impl Future<Output = Result<()>> + Clone) -> Result<Reading> {
        let stage = watch::Sender::new(Stage::Queued);
        let (done, mut is_done) = tokio::sync::oneshot::channel::<()>();
        let read = async {
            let _ends_the_beat = done;
            // Each stretch begins anew, but the file's progress does not.
            let on_stage = |now: Stage| {
                stage.send_if_modified(|stage| now.is_past(*stage) && std::mem::replace(stage, now) != now);
            };
            Box::pin(self.read_stretches(file, stored.clone(), &on_stage)).await
        };
        let beat = async {
            let name = file.name().cloned().unwrap_or_default();
            let mut is_open = false;
            while tokio::time::timeout(BEAT, &mut is_done).await.is_err() {
                let now = *stage.borrow();
                // Without this the reading is only not resumed.
                is_open |= self.owned.open_readings().beat(file.reference(), &name, &now).await.is_ok();
            }
            if is_open {
                self.close(file.reference()).await;
            }
        };
        let deleted = async {
            let _ = stored.clone().await;
            tokio::time::sleep(BEAT).await;
            while self.owned.blobs().has(&file.reference().cid).await != Ok(false) {
                tokio::time::sleep(BEAT).await;
            }
        };
        tokio::select! {
            (reading, ()) = async { tokio::join!(read, beat) } => reading,
            () = deleted => Err(Error::not_found("file")),
        }
    }

    async fn read_stretches(
        &self,
        file: &dyn Blob,
        stored: impl Future<Output = Result<()>> + Clone,
        on_stage: OnStage<'_>,
    ) -> Result<Reading> {
        let blob = file.reference();
        let mut so_far = self.so_far(blob).await?;
        let mut notes = self.notes(&so_far).await;
        loop {
            let Extraction { method, outline, text, map, more } =
                self.extractor.extract_more(file, &notes, on_stage).await?;
            let (text, map) = (self.owned.blobs().spool(text).await?, self.owned.blobs().spool(map).await?);
            stored.clone().await?;
            let reading = self.keep(blob.cid, text, map, method, outline).await?;
            let Some(more) = more else {
                let early = so_far.early_text();
                self.end_stretches(blob, so_far).await?;
                return Ok(Reading { early, ..reading });
            };
            self.save_stretch(blob, &mut so_far, &more, reading).await?;
            notes += &more;
        }
    }

    async fn close(&self, blob: &BlobRef) {
        if let Err(error) = self.owned.open_readings().end(blob).await {
            tracing::warn!(%error, "an ended reading is still on record as open");
        }
    }

    async fn keep(&self, source: Cid, text: Spool, map: Spool, method: Method, outline: Outline) -> Result<Reading> {
        let derived = self.owned.derived();
        let whole = derived.write(&source, text.clone(), &MediaType::TEXT).await?;
        let capped = match cap(&text).await? {
            Some(body) => Some(derived.write(&source, self.owned.blobs().spool(body).await?, &MediaType::TEXT).await?),
            None => None,
        };
        let map = match map.size {
            ..=INLINE_MAP_BYTES => StoredMap::Inline(BASE64_STANDARD.encode(collect(map.stream()?).await?)),
            _ => StoredMap::Blob(derived.write(&source, map, &MediaType::BINARY).await?),
        };
        let may_do_better = outline.omissions.iter().any(|omission| omission.cause == Cause::OcrFailed);
        let until = may_do_better.then(|| clock::after(RETRY_TIME));
        Ok(Reading { text: whole, capped, map: Some(map), method, outline: Some(outline), until, early: None })
    }
}
