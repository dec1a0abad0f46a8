//! Internal to attachd, with no stable API: which parts of a text bear on a question, and what they cost.
//!
//! A worker cuts a text into [`Passage`]s and [`build`]s their [`Index`]. A [`Ranking`] orders the passages of
//! some indexes for a [`Query`], and chooses those that a [`Budget`] holds. Nothing here is async or keeps anything.

mod choosing;
mod cutting;
pub mod figures;
mod files;
mod index;
mod labels;
mod layout;
mod openings;
mod pack;
mod query;
mod ranking;
mod scoring;
mod segment;
mod shortlist;
mod tokens;
mod words;

pub use self::{
    choosing::{Budget, FILE_TOKENS, Want},
    files::Named,
    index::{Index, build},
    layout::{Layout, Passage},
    pack::Source,
    query::{PAGE_SUFFIXES, PAGE_WORDS, Query},
    ranking::{Hit, Ranking, Relevance},
    segment::Segment,
    shortlist::Among,
    tokens::{clip, count_tokens},
};

/// Changes whenever an index of the same text would, or its passages. Collections keep their indexes, so a change
/// of the terms or the schema also needs a migration that drops their segments and sets their items waiting.
pub const INDEX_VERSION: u32 = 4;
