//! From a stored file to the part that a message carries.

use attachd_core::{
    BlobRef, ByteStream, Error, ErrorKind, Extracted, FileName, FilePart, MediaType, Method, Part, Result,
};
use attachd_store::{Derived, Spool, once};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::intake::Received;
use crate::{App, account::Account, metrics};

/// The lexicon's cap on a part's `extracted.text`.
const MAX_PART_TEXT_BYTES: u64 = 20_000_000;
const CUT_LINE: &str = "\n\n[The extracted text ends here, at the limit of 20,000,000 bytes. The file goes on.]\n";

#[derive(Serialize, Deserialize)]
struct Text {
    whole: BlobRef,
    /// What a part refers to, if `whole` is over the cap.
    capped: Option<BlobRef>,
    method: Method,
}

impl Derived for Text {
    fn blobs(&self) -> Vec<&BlobRef> {
        [&self.whole].into_iter().chain(&self.capped).collect()
    }
}

impl Account {
    /// The part for a stored file. One that cannot be read is an error.
    pub(crate) async fn part(&self, blob: &BlobRef, name: &FileName) -> Result<Part> {
        if blob.mime_type.is_image() {
            return Ok(Part::image(blob.clone(), Some(name.clone())));
        }
        let text = self.text(blob, name).await?;
        Ok(Part::file(
            blob.clone(),
            Some(name.clone()),
            Some(Extracted::new(text.capped.unwrap_or(text.whole), text.method)),
        ))
    }

    /// The part for a stored file, without text if it has none. The turn tells the model why.
    pub(crate) async fn part_or_bare(&self, blob: &BlobRef, name: &FileName) -> Result<Part> {
        match self.part(blob, name).await {
            Err(error) if matches!(error.kind(), ErrorKind::Unreadable | ErrorKind::UnsupportedMediaType) => {
                Ok(Part::file(blob.clone(), Some(name.clone()), None))
            }
            other => other,
        }
    }

    /// [`Self::part_or_bare`] for each of a message's files, a few at a time.
    pub(crate) async fn parts_or_bare(&self, files: Vec<(BlobRef, FileName)>) -> Result<Vec<Part>> {
        stream::iter(files)
            .map(|(blob, name)| async move { self.part_or_bare(&blob, &name).await })
            .buffered(2)
            .try_collect()
            .await
    }

    /// The blob with all of a part's text, or the reason that there is none.
    pub(super) async fn whole_text(&self, part: &FilePart) -> Result<BlobRef> {
        match &part.extracted {
            Some(extracted) if !may_be_capped(&extracted.text) => Ok(extracted.text.clone()),
            Some(_) => Ok(self.text(&part.file, &part.name.clone().unwrap_or_default()).await?.whole),
            None => {
                let reason = self.reading_status(&part.file).await?.and_then(Result::err);
                Err(reason.unwrap_or_else(|| Error::unreadable("No text was extracted from it.")))
            }
        }
    }

    /// Whether a file could be read, if that is known yet.
    pub(crate) async fn reading_status(&self, blob: &BlobRef) -> Result<Option<Result<()>>> {
        Ok(match self.app.ingest.check_type(&blob.mime_type) {
            Err(error) => Some(Err(Error::unreadable(error))),
            Ok(()) if blob.mime_type.is_image() => Some(Ok(())),
            Ok(()) => {
                self.recorded::<Text>(&blob.cid, &self.text_kind(blob)).await?.map(|(outcome, _)| outcome.map(drop))
            }
        })
    }

    fn text_kind(&self, blob: &BlobRef) -> String {
        format!("text {}", self.app.ingest.version(&blob.mime_type))
    }

    async fn text(&self, blob: &BlobRef, name: &FileName) -> Result<Text> {
        self.app.ingest.check_type(&blob.mime_type)?;
        let (account, source, name) = (self.clone(), blob.clone(), name.clone());
        let extract = async move {
            let owned = account.local()?;
            let (method, body) =
                account.app.read_text(&|| owned.read(&source).boxed(), source.size, &source.mime_type, &name).await?;
            account.keep_text(owned.spool(body).await?, method).await
        };
        self.derive(blob.cid, self.text_kind(blob), extract).await
    }

    /// Reads a file while it is being `stored`, so that [`Self::part`] finds that done.
    pub(super) async fn read_ahead(
        &self,
        received: &Received,
        stored: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Result<()> {
        let blob = received.blob();
        let kind = self.text_kind(&blob);
        if blob.mime_type.is_image() || self.recorded::<Text>(&blob.cid, &kind).await?.is_some() {
            return Ok(());
        }
        let (account, Received { name, mime_type, spool }) = (self.clone(), received.clone());
        let extract = async move {
            let read = async {
                let source = || std::future::ready(spool.stream()).boxed();
                let (method, body) = account.app.read_text(&source, spool.size, &mime_type, &name).await?;
                Ok::<_, Error>((account.local()?.spool(body).await?, method))
            };
            let (stored, read) = tokio::join!(stored, read);
            let (text, method) = stored.and(read)?;
            account.keep_text(text, method).await
        };
        self.derive(blob.cid, kind, extract).await.map(drop)
    }

    async fn keep_text(&self, spool: Spool, method: Method) -> Result<Text> {
        let owned = self.local()?;
        let whole = owned.write_derived(spool.clone(), &MediaType::TEXT).await?;
        let capped = match cap(&spool).await? {
            Some(body) => Some(owned.write_derived(owned.spool(body).await?, &MediaType::TEXT).await?),
            None => None,
        };
        Ok(Text { whole, capped, method })
    }
}

impl App {
    /// Has a worker read a file, and counts that.
    pub(super) async fn read_text(
        &self,
        source: attachd_ingest::Source<'_>,
        size: u64,
        mime_type: &MediaType,
        name: &FileName,
    ) -> Result<(Method, ByteStream)> {
        let began = std::time::Instant::now();
        let read = self.ingest.text(source, size, mime_type, name).await;
        self.metrics.extractions.observe(vec![("outcome", metrics::outcome(&read))], began.elapsed());
        read
    }
}

fn may_be_capped(text: &BlobRef) -> bool {
    text.size + 4 > MAX_PART_TEXT_BYTES
}

/// The start of a text that is over the cap, ending with a line that says so.
pub(super) async fn cap(text: &Spool) -> Result<Option<ByteStream>> {
    if text.size <= MAX_PART_TEXT_BYTES {
        return Ok(None);
    }
    let room = MAX_PART_TEXT_BYTES - CUT_LINE.len() as u64;
    let mut left = text
        .inspect(move |file| {
            // Back up to the start of a character.
            let mut around = [0; 4];
            file.seek(std::io::SeekFrom::Start(room - 3))?;
            file.read_exact(&mut around)?;
            Ok(room - around.iter().rev().take_while(|&&byte| byte & 0xc0 == 0x80).count() as u64)
        })
        .await? as usize;
    let start = text.stream()?.scan((), move |(), chunk| {
        let wanted = left > 0;
        let chunk = chunk.map(|chunk| chunk.slice(..left.min(chunk.len())));
        left -= chunk.as_ref().map_or(0, |chunk| chunk.len());
        std::future::ready(wanted.then_some(chunk))
    });
    Ok(Some(start.chain(once(CUT_LINE)).boxed()))
}
