//! What reading a file yields.

use std::io::SeekFrom;

use attachd_core::{BlobRef, ByteStream, Error, Extracted, Method, Outline, Result};
use attachd_limits::once;
use attachd_store::{Derived, Spool};
use attachd_worker::Stage;
use futures::StreamExt;
use serde::{Deserialize, Serialize};

/// The lexicon's cap on a part's `extracted.text`.
const MAX_PART_TEXT_BYTES: u64 = 20_000_000;
const CUT_LINE: &str = "\n\n[The extracted text ends here, at the limit of 20,000,000 bytes. The file goes on.]\n";
const MAX_CHARACTER_BYTES: u64 = 4;

/// It is stored as JSON, so a new field needs a default.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// All the text.
    #[serde(rename = "whole")]
    pub text: BlobRef,
    /// What a part refers to, if the text is over the cap.
    pub(crate) capped: Option<BlobRef>,
    /// `None` in a reading of an earlier version.
    #[serde(default)]
    pub(crate) map: Option<StoredMap>,
    pub method: Method,
    /// `None` in a reading that version 0.1.0 made.
    #[serde(default)]
    pub outline: Option<Outline>,
    /// When it is to be made again, if OCR failed on some of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) until: Option<i64>,
    /// Of a long scan, the text that a part refers to if it was made before the reading ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) early: Option<BlobRef>,
}

/// Where the map of a text is kept.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredMap {
    /// In base64. A small one is not worth a blob's write.
    Inline(String),
    Blob(BlobRef),
}

/// A file's text, as its user's home has it.
#[derive(Clone)]
pub struct StoredText {
    pub(crate) text: BlobRef,
    pub(crate) map: Option<StoredMap>,
}

impl From<Reading> for StoredText {
    fn from(Reading { text, map, .. }: Reading) -> Self {
        Self { text, map }
    }
}

impl StoredText {
    pub(crate) fn without_map(text: &BlobRef) -> Self {
        Self { text: text.clone(), map: None }
    }
}

impl Reading {
    /// Whether a part's `extracted.text` came from it.
    pub(crate) fn gave(&self, text: &BlobRef) -> bool {
        self.early.iter().chain([self.capped.as_ref().unwrap_or(&self.text)]).any(|own| own.cid == text.cid)
    }

    /// What a message's part says of it.
    pub(crate) fn into_extracted(self) -> Extracted {
        Extracted::new(self.capped.unwrap_or(self.text), self.method)
    }
}

impl Derived for Reading {
    fn blobs(&self) -> Vec<&BlobRef> {
        let map = if let Some(StoredMap::Blob(blob)) = &self.map { Some(blob) } else { None };
        [&self.text].into_iter().chain(&self.capped).chain(&self.early).chain(map).collect()
    }

    fn until(&self) -> Option<i64> {
        self.until
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ReadingState {
    /// The file is an image, which a model is sent as it is.
    NotNeeded,
    /// Nobody has asked for it, or somebody did only a moment ago.
    Unread,
    UnderWay(Stage),
    Done(Box<Reading>),
    /// If the cause may pass, the file is read again when it is next needed after `until`.
    Failed {
        error: Error,
        until: Option<i64>,
    },
}

pub(crate) fn no_text() -> Error {
    Error::unreadable("No text was extracted from it.")
}

/// The start of a text that is over the cap, ending with a line that says so.
pub(crate) async fn cap(text: &Spool) -> Result<Option<ByteStream>> {
    if text.size <= MAX_PART_TEXT_BYTES {
        return Ok(None);
    }
    let end = start_of_character(text, MAX_PART_TEXT_BYTES - CUT_LINE.len() as u64).await?;
    Ok(Some(text.read(0..end)?.chain(once(CUT_LINE)).boxed()))
}

/// Where the character begins that the byte `at` is of.
async fn start_of_character(text: &Spool, at: u64) -> Result<u64> {
    text.inspect(move |file| {
        let mut up_to = [0; MAX_CHARACTER_BYTES as usize];
        file.seek(SeekFrom::Start(at + 1 - MAX_CHARACTER_BYTES))?;
        file.read_exact(&mut up_to)?;
        let continuing = up_to.iter().rev().take_while(|&&byte| byte & 0xc0 == 0x80).count();
        Ok(at - continuing as u64)
    })
    .await
}
