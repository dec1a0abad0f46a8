//! The indexes of many files as one, by which a question finds the files that it is about.

use std::sync::Arc;

use attachd_core::{Error, Result};
use serde::{Deserialize, Serialize};
use tantivy::{Searcher, directory::RamDirectory};

use crate::{
    Index, Source,
    index::searcher_of,
    pack::{pack, unpack},
};

/// It has a document for each passage of each of its files, in their order.
pub struct Segment {
    pub(crate) files: Vec<Merged>,
    pub(crate) searcher: Searcher,
}

/// One file of a segment.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Merged {
    pub(crate) id: i64,
    pub(crate) passages: u32,
    pub(crate) language: String,
}

impl Segment {
    /// That of one file.
    pub fn of(id: i64, index: &Index) -> Self {
        let file = Merged { id, passages: index.layout.passages.len() as u32, language: index.language.clone() };
        Self { files: vec![file], searcher: index.searcher.clone() }
    }

    /// One that [`Self::merge`] has made.
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        let (directory, files) = unpack(source)?;
        Ok(Self { files, searcher: searcher_of(directory)? })
    }

    pub fn merge(segments: &[Self]) -> Result<Vec<u8>> {
        let indexes: Vec<tantivy::Index> = segments.iter().map(|it| it.searcher.index().clone()).collect();
        let directory = RamDirectory::create();
        let merged = tantivy::indexer::merge_indices(&indexes, directory.clone()).map_err(Error::internal)?;
        let files: Vec<&Merged> = segments.iter().flat_map(|it| &it.files).collect();
        pack(&directory, merged.directory().list_managed_files().into_iter(), files)
    }

    /// Those of its files.
    pub fn ids(&self) -> impl Iterator<Item = i64> {
        self.files.iter().map(|file| file.id)
    }
}
