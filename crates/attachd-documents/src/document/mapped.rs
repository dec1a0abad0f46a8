//! A file's text with its map. Only the parts of them that are wanted are read.

use std::{ops::Range, sync::Arc};

use attachd_core::{
    Blob, BlobRef, ByteStream, Cid, Error, Result,
    document::{
        map::{self, Contents},
        marks,
    },
};
use attachd_limits::collect;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::{AttachedFile, whole};
use crate::{
    Derivation,
    reading::{StoredMap, StoredText},
};

/// A longer line is given in pieces.
const BATCH_BYTES: u64 = 256 << 10;
/// Up to this size, one read of a map is quicker than two.
const WHOLE_MAP_BYTES: u64 = 256 << 10;

pub struct MappedText {
    text: Box<dyn Blob>,
    map: Map,
    pub contents: Arc<Contents>,
}

enum Map {
    Held(Bytes),
    Stored(Box<dyn Blob>),
}

/// A byte of the text, and the line that it is on.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) byte: u64,
    pub(super) line: usize,
}

/// Some lines that follow each other.
pub(super) struct Batch {
    pub(super) start: Cursor,
    pub(super) text: String,
}

/// A line with its line feed, or the part of one that is on a page.
pub(super) struct Line<'a> {
    pub(super) start: Cursor,
    pub(super) page: usize,
    pub(super) text: &'a str,
}

/// Names the map of a file's text, where no reading keeps it.
pub(crate) fn map_of(file: &BlobRef, text: &Cid) -> Derivation {
    Derivation { source: file.cid, kind: format!("map {} {text}", map::VERSION) }
}

impl AttachedFile {
    /// If it has no text, `Unreadable` with the reason.
    pub async fn mapped_text(&self) -> Result<MappedText> {
        let StoredText { text, map } = self.stored_text().await?;
        let map = match map {
            Some(StoredMap::Inline(map)) => Map::Held(BASE64_STANDARD.decode(map).map_err(Error::internal)?.into()),
            Some(StoredMap::Blob(map)) => Map::of(self.open(&map).await?).await?,
            None => {
                Map::of(self.derive(map_of(&self.blob, &text.cid).kind, self.clone().make_map(text.clone())).await?)
                    .await?
            }
        };
        Ok(MappedText { text: self.open(&text).await?, contents: map.contents().await?.into(), map })
    }

    /// The file's own blocks, if reading it again gives the same text. Otherwise those that the Markdown shows.
    async fn make_map(self, text: BlobRef) -> Result<ByteStream> {
        if self.is_worth_reading_again()
            && let Ok(extraction) = self.extractor().extract(&self.original().await?, &|_| {}).await
            && self.home().spool(extraction.text).await?.cid == text.cid
        {
            return Ok(extraction.map);
        }
        self.workers().map(&*self.open(&text).await?).await
    }
}

impl Map {
    async fn of(blob: Box<dyn Blob>) -> Result<Self> {
        Ok(if blob.reference().size <= WHOLE_MAP_BYTES { Self::Held(whole(&*blob).await?) } else { Self::Stored(blob) })
    }

    fn size(&self) -> u64 {
        match self {
            Self::Held(bytes) => bytes.len() as u64,
            Self::Stored(blob) => blob.reference().size,
        }
    }

    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let end = range.end.min(self.size());
        let start = range.start.min(end);
        match self {
            Self::Held(bytes) => Ok(bytes.slice(start as usize..end as usize)),
            Self::Stored(blob) => collect(blob.read(start..end).await?).await,
        }
    }

    async fn contents(&self) -> Result<Contents> {
        let tail = self.read(self.size().saturating_sub(map::TAIL_BYTES)..self.size()).await?;
        Contents::decode(&self.read(Contents::start_in(&tail)?..self.size()).await?)
    }
}

impl MappedText {
    pub fn page_count(&self) -> usize {
        self.contents.pages.len().max(1)
    }

    pub(crate) fn blob(&self) -> &dyn Blob {
        &*self.text
    }

    /// A character that the range ends within is left out.
    pub async fn read(&self, bytes: Range<u64>) -> Result<String> {
        if bytes.is_empty() {
            return Ok(String::new());
        }
        let bytes = collect(self.text.read(bytes).await?).await?;
        Ok(bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned())
    }

    /// The text and the steps that [`map::Window::entries`] takes.
    pub(crate) async fn read_window(&self, window: &map::Window) -> Result<(String, Bytes)> {
        tokio::try_join!(self.read(window.text.clone()), self.map.read(window.steps.clone()))
    }

    /// All of it, as a model is sent it. A text of one page has its number only if it `is_paged`.
    pub async fn shown(&self, is_paged: bool) -> Result<String> {
        let text = self.read(0..self.contents.length).await?;
        if !is_paged && self.page_count() == 1 {
            return Ok(self.contents.shown(&text, 0).into_owned());
        }
        let mut shown = String::with_capacity(text.len());
        for number in 1..=self.page_count() {
            let bytes = self.contents.page(number).unwrap_or_default();
            let page = text.get(bytes.start as usize..bytes.end as usize).unwrap_or_default();
            shown.extend([&marks::page(number), "\n", self.contents.shown(page, bytes.start).trim_end(), "\n"]);
        }
        Ok(shown)
    }

    /// These bytes as a model is sent them, with the mark of each page that begins among them, if there are several.
    pub(super) async fn shown_between(&self, bytes: Range<u64>) -> Result<String> {
        let mut shown = String::new();
        for number in self.contents.page_at(bytes.start)..=self.contents.page_at(bytes.end) {
            let page = self.contents.page(number).unwrap_or_default();
            let own = page.start.max(bytes.start)..page.end.min(bytes.end);
            if own.start == page.start && self.page_count() > 1 {
                shown.extend([&marks::page(number), "\n"]);
            }
            shown += &self.contents.shown(&self.read(own.clone()).await?, own.start);
        }
        Ok(shown)
    }

    /// The next lines before the byte `end`, if there are any. It moves `cursor` past them.
    pub(super) async fn batch(&self, cursor: &mut Cursor, end: u64) -> Result<Option<Batch>> {
        let most = end.min(cursor.byte + BATCH_BYTES);
        let mut text = self.read(cursor.byte..most).await?;
        if let Some(last) = text.rfind('\n').filter(|_| most < end) {
            text.truncate(last + 1);
        }
        let start = *cursor;
        cursor.byte += text.len() as u64;
        cursor.line += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        Ok((!text.is_empty()).then_some(Batch { start, text }))
    }
}

impl Batch {
    pub(super) fn lines<'a>(&'a self, contents: &'a Contents) -> impl Iterator<Item = Line<'a>> {
        let (mut rest, mut cursor) = (self.text.as_str(), self.start);
        let lines = std::iter::from_fn(move || {
            let (start, page) = (cursor, contents.page_at(cursor.byte));
            let line = rest.split_inclusive('\n').next()?;
            let on_page = contents.page(page)?.end.saturating_sub(start.byte) as usize;
            let text = line.get(..on_page.min(line.len()))?;
            // Between two pages stands one byte that is on neither.
            let passed = text.len().max(1);
            rest = rest.get(passed..)?;
            cursor = Cursor { byte: start.byte + passed as u64, line: start.line + usize::from(text.ends_with('\n')) };
            Some(Line { start, page, text })
        });
        lines.filter(|line| !line.text.is_empty())
    }
}

#[cfg(test)]
impl MappedText {
    pub(super) fn of_markdown(text: &str) -> Self {
        let map = attachd_core::Document::map_of(text);
        let text = crate::home::InMemory::blob(attachd_store::Spool::in_memory(text.to_owned().into()));
        Self { text, contents: Contents::of(&map).unwrap().into(), map: Map::Held(map.into()) }
    }
}
