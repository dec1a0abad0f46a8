//! The files of a collection.

use async_trait::async_trait;
use attachd_agent::{MAX_GONE_THROUGH, NamedFile, SHORTLIST, narrowed_note};
use attachd_core::{Error, Part, Result};
use attachd_documents::{Collection, ConversationDocuments, Listed, Scope};
use attachd_search::Query;

use super::{Entry, Searched, Shelf, Sought};

pub(super) struct CollectionShelf(pub(super) Collection);

/// The files of a scope that a search is to go through, and what the agent must be told of the others. Of `all` that it
/// should have, some are `waiting` to be read, and some were `refused` before they joined it.
pub(super) async fn searched_in(
    scope: &Scope,
    sought: &Sought<'_>,
    all: usize,
    waiting: usize,
    refused: usize,
) -> Result<(Vec<Listed>, String)> {
    let (counts, mut note) = (scope.now().await?.counts, String::new());
    if waiting > 0 {
        let done = all - waiting;
        note += &format!("[Still reading: {done} of {all} files are done. Search again later for the rest.]\n");
    }
    if let failed @ 1.. = (counts.failed + counts.cancelled) as usize + refused {
        note += &format!("[{failed} of {all} files have no text that could be read, and were not searched.]\n");
    }
    if !sought.is_phrase {
        return Ok((scope.shortlist(&Query::new([sought.words.to_owned()]), SHORTLIST).await?, note));
    }
    let mut having = scope.having(sought.words, MAX_GONE_THROUGH).await?;
    note += &narrowed_note(counts.ready as usize, having.len());
    having.truncate(MAX_GONE_THROUGH);
    Ok((having, note))
}

#[async_trait]
impl Shelf for CollectionShelf {
    async fn list(&self) -> Result<Vec<Entry>> {
        let selection = Scope::all_of(self.0.clone()).now().await?;
        let unread = selection.every_item().iter().filter(|item| item.text().is_none());
        let ready = selection.all().map(|file| Entry::of_item(file.name.to_string(), &file.item));
        Ok(ready.chain(unread.map(|item| Entry::of_item(item.path.clone(), item))).collect())
    }

    async fn open(&self, documents: &ConversationDocuments, name: &str) -> Result<Part> {
        let selection = Scope::all_of(self.0.clone()).now().await?;
        let by_path = || selection.matching(|item, _| item.path == name || name.parse() == Ok(item.id)).next();
        let file = selection.matching(|_, own| own == name).next().or_else(by_path);
        Ok(documents.take(&file.ok_or_else(|| Error::not_found("file"))?))
    }

    async fn searched(&self, documents: &ConversationDocuments, sought: &Sought<'_>) -> Result<Searched> {
        let within = sought.within.clone();
        let scope = Scope::within(self.0.clone(), move |item| item.path.to_lowercase().contains(&within));
        let counts = scope.now().await?.counts;
        let (chosen, note) = searched_in(&scope, sought, counts.total() as usize, counts.waiting as usize, 0).await?;
        let named = chosen.iter().map(|file| NamedFile { name: file.name.to_string(), part: documents.take(file) });
        Ok(Searched { files: named.collect(), note })
    }
}
