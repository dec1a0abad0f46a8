//! The passages of some collections that best match a question, for a caller that is no model of ours.

use std::collections::{HashMap, hash_map::Entry};

use attachd_core::{Notice, Result};
use attachd_search::{Hit, Query};
use attachd_store::{Item, unless_gone};
use futures::{StreamExt, TryStreamExt, stream};

use super::{Listed, Scope};
use crate::{Documents, Indexed, Search};

/// OpenAI's limit.
pub const MAX_RESULTS: usize = 50;
/// At least so many files of a large collection are ranked.
const LEAST_FILES: usize = 12;
const OPENED_AT_ONCE: usize = 8;

pub struct Passage {
    pub item: Item,
    /// Both count from 1, and `line` from the top of the page.
    pub page: usize,
    pub line: usize,
    /// Under its headings, and the header of its table.
    pub text: String,
    /// As a share of the best one's.
    pub score: f32,
}

/// At most `most`, best first, with notices of the files and the services that played no part.
pub async fn search_collections(
    documents: &Documents,
    scopes: &[Scope],
    question: &str,
    most: usize,
) -> Result<(Vec<Passage>, Vec<Notice>)> {
    let query = Query::new([question.to_owned()]);
    let (mut files, mut unread) = (Vec::new(), Vec::new());
    for scope in scopes {
        unread.extend(scope.now().await?.unread());
        files.extend(scope.shortlist(&query, most.max(LEAST_FILES)).await?);
    }
    let opened: Vec<_> = stream::iter(files).map(indexed).buffered(OPENED_AT_ONCE).try_collect().await?;
    let (items, indexed): (Vec<Item>, Vec<Indexed>) = opened.into_iter().flatten().unzip();
    let Search { ranking, mut notices } = documents.of_conversation(None).search(&indexed, query).await?;

    notices.extend(unread);
    let hits: Vec<Hit> = ranking.hits().into_iter().take(most).collect();
    let best = hits.iter().map(|&hit| ranking.of_passage(hit).score).fold(f32::MIN_POSITIVE, f32::max);
    let (mut passages, mut texts) = (Vec::new(), HashMap::new());
    for hit @ Hit { file, passage } in hits {
        let (document, index) = &indexed[file];
        let text = match texts.entry(file) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(document.mapped_text().await?),
        };
        let (own, relevance) = (&index.layout.passages[passage], ranking.of_passage(hit));
        let words = text.passages(&index.layout, passage..passage + 1).await?.concat();
        passages.push(Passage {
            item: items[file].clone(),
            page: own.page,
            line: text.contents.pages.get(own.page - 1).map_or(1, |page| (own.line + 1).saturating_sub(page.line)),
            text: index.layout.lead(own) + words.trim_end(),
            score: if relevance.is_named { 1.0 } else { relevance.score / best },
        });
    }
    Ok((passages, notices))
}

/// Nothing, if it has just been deleted.
async fn indexed(file: Listed) -> Result<Option<(Item, Indexed)>> {
    let document = file.document()?;
    Ok(unless_gone(document.index().await)?.map(|index| (file.item, (document, index))))
}
