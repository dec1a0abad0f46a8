//! The files of a collection that a question is put to.

use std::{collections::HashMap, sync::Arc};

use attachd_core::{Error, FileName, Notice, Part, Result};
use attachd_search::{Among, Query};
use attachd_store::{Counts, Item, ItemState};

use super::{Collection, snapshot::Snapshot};
use crate::{AttachedFile, Documents};

/// Up to this many files are all ranked, as those of a message are.
const MAX_RANKED: usize = 32;

/// A collection, or those of its files that pass a test.
#[derive(Clone)]
pub struct Scope {
    pub collection: Collection,
    passes: Arc<dyn Fn(&Item) -> bool + Send + Sync>,
}

/// The files of a scope at one moment.
#[derive(Clone)]
pub struct Selection {
    pub collection: Collection,
    pub counts: Counts,
    snapshot: Arc<Snapshot>,
    /// The places of those that are read.
    ready: Arc<[usize]>,
}

/// A file of a collection that has been read.
#[derive(Clone)]
pub struct Listed {
    pub item: Item,
    /// No other file of the collection has it.
    pub name: FileName,
    pub(crate) documents: Documents,
}

impl Listed {
    pub fn part(&self) -> Part {
        let extracted = self.item.text().map(|text| text.extracted.clone());
        Part::file(self.item.blob.clone(), Some(self.name.clone()), extracted)
    }

    pub fn document(&self) -> Result<AttachedFile> {
        self.documents.of_conversation(None).document(&self.part()).ok_or_else(|| Error::not_found("file"))
    }
}

impl Scope {
    pub fn all_of(collection: Collection) -> Self {
        Self::within(collection, |_| true)
    }

    pub fn within(collection: Collection, passes: impl Fn(&Item) -> bool + Send + Sync + 'static) -> Self {
        Self { collection, passes: Arc::new(passes) }
    }

    pub fn has(&self, item: &Item) -> bool {
        (self.passes)(item)
    }

    /// Each call asks anew whether the user may read the collection, and counts as a use of it.
    pub async fn now(&self) -> Result<Selection> {
        let collection = self.collection.again().await?;
        collection.all.stored.touch(&collection.record).await?;
        let snapshot = collection.snapshot().await?;
        let (mut counts, mut ready) = (Counts::default(), Vec::new());
        for (place, item) in snapshot.items.iter().enumerate().filter(|(_, item)| self.has(item)) {
            counts.bytes += item.blob.size;
            match item.state {
                ItemState::Ready(_) => ready.push(place),
                ItemState::Waiting => counts.waiting += 1,
                ItemState::Failed { .. } => counts.failed += 1,
                ItemState::Cancelled => counts.cancelled += 1,
            }
        }
        counts.ready = ready.len() as u64;
        Ok(Selection { collection, counts, snapshot, ready: ready.into() })
    }

    /// The files to rank for a question: all of a few, and of many the `most` that it is likeliest to be about.
    pub async fn shortlist(&self, query: &Query, most: usize) -> Result<Vec<Listed>> {
        let query = query.clone();
        self.chosen(MAX_RANKED.max(most), move |among| among.shortlist(&query, most)).await
    }

    /// The files to look through for a phrase: all, if they are at most `few`, and otherwise those with its words.
    pub async fn having(&self, phrase: &str, few: usize) -> Result<Vec<Listed>> {
        let phrase = phrase.to_owned();
        self.chosen(few, move |among| among.having(&phrase)).await
    }

    async fn chosen<F>(&self, few: usize, choose: F) -> Result<Vec<Listed>>
    where
        F: Fn(&Among<'_>) -> Result<Vec<i64>> + Clone + Send + 'static,
    {
        let selection = self.now().await?;
        if selection.ready.len() <= few {
            return Ok(selection.all().collect());
        }
        match selection.chosen(choose.clone()).await {
            // A segment may have been replaced while it was read.
            Err(_) => self.now().await?.chosen(choose).await,
            chosen => chosen,
        }
    }
}

impl Selection {
    /// Whether [`Scope::shortlist`] gives them all, whatever the question.
    pub fn is_few(&self) -> bool {
        self.ready.len() <= MAX_RANKED
    }

    /// A notice for each kind of file that has not been read.
    pub fn unread(&self) -> Vec<Notice> {
        let Counts { waiting, failed, cancelled, .. } = self.counts;
        let (all, name) = (self.counts.total(), self.collection.name());
        let kinds = [(waiting, "not read yet"), (failed, "could not be read"), (cancelled, "cancelled")];
        let notice = |(count, why)| {
            Notice::new("collection_incomplete", format!("Left out: {count} of the {all} files of {name} ({why})."))
        };
        kinds.into_iter().filter(|&(count, _)| count > 0).map(notice).collect()
    }

    /// Those that are read, oldest first.
    pub fn all(&self) -> impl Iterator<Item = Listed> {
        self.ready.iter().map(|&place| self.listed(place))
    }

    /// The collection's items, whether they pass or not, and whatever their state.
    pub fn every_item(&self) -> &[Item] {
        &self.snapshot.items
    }

    /// Those that are read, and whose item and name pass a test.
    pub fn matching(&self, passes: impl Fn(&Item, &str) -> bool) -> impl Iterator<Item = Listed> {
        let Snapshot { items, names, .. } = &*self.snapshot;
        self.ready.iter().filter(move |&&it| passes(&items[it], names[it].as_str())).map(|&it| self.listed(it))
    }

    fn listed(&self, place: usize) -> Listed {
        let (item, name) = (self.snapshot.items[place].clone(), self.snapshot.names[place].clone());
        Listed { item, name, documents: self.collection.documents.clone() }
    }

    async fn chosen(self, choose: impl Fn(&Among<'_>) -> Result<Vec<i64>> + Send + 'static) -> Result<Vec<Listed>> {
        let segments = self.collection.segments_of(&self.snapshot, &self.ready).await?;
        let cores = self.collection.documents.cores().clone();
        let choose = move || {
            let items = &self.snapshot.items;
            let places: HashMap<i64, usize> = self.ready.iter().map(|&it| (items[it].id.number(), it)).collect();
            let names = places.iter().map(|(&id, &place)| (id, items[place].path.as_str())).collect();
            let ids = choose(&Among { segments: &segments, names })?;
            Ok(ids.iter().map(|id| self.listed(places[id])).collect())
        };
        cores.run(choose).await?
    }
}
