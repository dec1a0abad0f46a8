//! A text's index: built once, and then asked how well each passage matches some words.

use std::sync::Arc;

use attachd_core::{Error, Result, document::map::Contents};
use serde::{Deserialize, Serialize};
use tantivy::{
    IndexReader, ReloadPolicy, Searcher, TantivyDocument, Term,
    directory::RamDirectory,
    query::{self, Bm25StatisticsProvider, EnableScoring, PhraseQuery, TermQuery},
    schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};

use crate::{
    Layout, Query, Source,
    cutting::cut,
    pack::{pack, unpack},
    query::Phrase,
    words::{Analyzer, language_of},
};

const BODY: Field = Field::from_field_id(0);
const TITLE: Field = Field::from_field_id(1);
/// What a match counts for, beside a word in the body.
const TITLE_WEIGHT: f32 = 0.6;
const PAIR_WEIGHT: f32 = 0.4;
/// Only where the writer's table starts: it grows as it must.
const WRITER_BYTES: usize = 3 << 20;

#[derive(Serialize, Deserialize)]
struct Facts {
    language: String,
    layout: Layout,
}

pub struct Index {
    pub layout: Layout,
    language: String,
    searcher: Searcher,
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
    pack(&directory, paths.into_iter(), Facts { language: language.to_owned(), layout })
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
        let (directory, Facts { language, layout }) = unpack(source)?;
        let index = tantivy::Index::open(directory).map_err(Error::internal)?;
        let reader: IndexReader =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().map_err(Error::internal)?;
        Ok(Self { layout, language, searcher: reader.searcher() })
    }

    /// Each passage's BM25 score. A word's rarity is taken over `all`, so that the scores of files compare.
    pub(crate) fn scores(&self, query: &Query, all: &[Arc<Index>]) -> tantivy::Result<Vec<f32>> {
        let mut scores = vec![0.0; self.layout.passages.len()];
        let Some(segment) = self.searcher.segment_readers().first().filter(|_| !scores.is_empty()) else {
            return Ok(scores);
        };
        let statistics = Statistics(all);
        let scoring = EnableScoring::enabled_from_statistics_provider(&statistics, &self.searcher);
        for phrase in query.phrases(&mut Analyzer::new(&self.language)) {
            let weight = phrase.weight * if phrase.terms.len() > 1 { PAIR_WEIGHT } else { 1.0 };
            for (field, weight) in [(BODY, weight), (TITLE, weight * TITLE_WEIGHT)] {
                let mut add = |passage: u32, score: f32| scores[passage as usize] += weight * score;
                in_field(&phrase, field).weight(scoring)?.for_each(segment, &mut add)?;
            }
        }
        Ok(scores)
    }
}

fn in_field(phrase: &Phrase, field: Field) -> Box<dyn query::Query> {
    let terms: Vec<Term> = phrase.terms.iter().map(|term| Term::from_field_text(field, term)).collect();
    match &terms[..] {
        [term] => Box::new(TermQuery::new(term.clone(), IndexRecordOption::WithFreqs)),
        _ => Box::new(PhraseQuery::new(terms)),
    }
}

struct Statistics<'a>(&'a [Arc<Index>]);

impl Bm25StatisticsProvider for Statistics<'_> {
    fn total_num_tokens(&self, field: Field) -> tantivy::Result<u64> {
        self.0.iter().map(|index| index.searcher.total_num_tokens(field)).sum()
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        self.0.iter().map(|index| index.searcher.total_num_docs()).sum()
    }

    /// A word is as rare in a title as in the text: most words are in few titles.
    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        let term = Term::from_field_bytes(BODY, term.serialized_value_bytes());
        self.0.iter().map(|index| index.searcher.doc_freq(&term)).sum()
    }
}
