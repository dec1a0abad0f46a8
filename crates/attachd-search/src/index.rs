//! A text's index: built once, and then asked how well each passage matches some words.

use std::{collections::BTreeSet, sync::Arc};

use attachd_core::{Error, Result, document::map::Contents};
use serde::{Deserialize, Serialize};
use tantivy::{
    IndexReader, ReloadPolicy, Searcher, TantivyDocument,
    directory::RamDirectory,
    schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{
    Layout, Source,
    cutting::cut,
    pack::{Pack, pack, unpack},
    words::{Analyzer, language_of},
};

pub(crate) const BODY: Field = Field::from_field_id(0);
pub(crate) const TITLE: Field = Field::from_field_id(1);
/// About a title page, which says what a file is.
const FRONT_BYTES: usize = 2500;
/// Only where the writer's table starts: it grows as it must.
const WRITER_BYTES: usize = 3 << 20;

#[derive(Serialize, Deserialize)]
struct Facts {
    language: String,
    layout: Layout,
    front: BTreeSet<String>,
}

pub struct Index {
    pub layout: Layout,
    pub(crate) language: String,
    /// The terms of its first words.
    pub(crate) front: BTreeSet<String>,
    pub(crate) searcher: Searcher,
}

/// The index of a reading's text. It has a document for each passage, in their order.
pub fn build(text: &str, contents: &Contents) -> Result<Vec<u8>> {
    let (layout, titles) = cut(text, contents);
    let language = language_of(text);
    let mut analyzer = Analyzer::new(language);

    let directory = RamDirectory::create();
    let builder = tantivy::Index::builder().schema(schema());
    let mut writer = builder.single_segment_index_writer(directory.clone(), WRITER_BYTES).map_err(Error::internal)?;
    for (passage, title) in layout.passages.iter().zip(titles) {
        let mut document = TantivyDocument::new();
        document.add_text(BODY, analyzer.terms(&text[passage.bytes.start as usize..passage.bytes.end as usize]));
        document.add_text(TITLE, analyzer.terms(&title));
        writer.add_document(document).map_err(Error::internal)?;
    }
    let paths = writer.finalize().map_err(Error::internal)?.directory().list_managed_files();
    let front = analyzer.terms(&text[..text.floor_char_boundary(FRONT_BYTES)]);
    let front = front.split_whitespace().map(str::to_owned).collect();
    pack(&directory, paths.into_iter(), Facts { language: language.to_owned(), layout, front })
}

fn schema() -> Schema {
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace");
    let options = TextOptions::default()
        .set_indexing_options(indexing.set_index_option(IndexRecordOption::WithFreqsAndPositions));
    let mut schema = Schema::builder();
    schema.add_text_field("body", options.clone());
    schema.add_text_field("title", options);
    schema.build()
}

impl Index {
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        let (directory, Facts { language, layout, front }) = unpack(source)?;
        Ok(Self { layout, language, front, searcher: searcher_of(directory)? })
    }
}

pub(crate) fn searcher_of(directory: Pack) -> Result<Searcher> {
    let index = tantivy::Index::open(directory).map_err(Error::internal)?;
    let reader: IndexReader =
        index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().map_err(Error::internal)?;
    Ok(reader.searcher())
}
