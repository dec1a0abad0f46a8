//! What is sent of the files that do not fit: an outline in their place, and passages at the end.

use std::{
    collections::{BTreeMap, HashMap},
    ops::ControlFlow,
};

use attachd_core::{BlobRef, Notice, Result};

use super::{Prompter, budget::Plan, fence, place};
use crate::{
    request::Content,
    shelf::Item,
    text::{Passage, Search, Survey, clip, estimate, walk},
};

/// A fence's two tags, or a passage's place.
const MARKUP_TOKENS: usize = 40;

/// What one pass over the files found.
#[derive(Default)]
pub(super) struct Excerpts {
    surveys: HashMap<usize, Survey>,
    matches: Vec<(usize, Passage<'static>)>,
}

impl Prompter<'_> {
    /// Spends up to `tokens` on the `partial` items, each given by its index and its text's blob.
    pub(super) async fn excerpt(
        &mut self,
        items: &[Item],
        partial: &[(usize, BlobRef)],
        mut tokens: usize,
        plan: &mut Plan,
    ) -> Result<()> {
        if partial.iter().any(|(index, _)| !self.excerpts.surveys.contains_key(index)) {
            self.excerpts = self.scan(partial).await?;
        }
        let more = if self.can_read {
            "Use search_files and read_file for the rest."
        } else {
            "Say so if the answer may be in the rest."
        };
        let allowance = (self.turn.model.context_tokens / 12).min(1200);
        let floor = tokens / 2;
        for (index, _) in partial {
            let item = &items[*index];
            let note = format!(
                "This file is too long to show whole: most of it is left out. Excerpts follow the newest message. {more}"
            );
            plan.shown[*index] = self.note(item, &note);
            let outline = fence(&item.blob, &self.excerpts.surveys[index].outline(allowance));
            if let Some(left) = tokens.checked_sub(estimate(&outline)).filter(|left| *left >= floor) {
                tokens = left;
                plan.shown[*index] = vec![Content::Text(format!("{}[{note}]\n{outline}", self.heading(item)))];
            }
            let reach =
                if self.can_read { ", and can read the rest with its tools" } else { ", and the rest was left out" };
            let message = format!(
                "{} does not fit in the model's context. The model got the passages that best match your message{reach}.",
                item.name
            );
            plan.notices.push(Notice::new("file_excerpted", message));
        }
        // A model with tools can fetch more, and what is sent here is never cached.
        let chosen = self.choose(partial, tokens.min(if self.can_read { 8000 } else { 32_000 }), items);
        for (index, passages) in chosen {
            let (item, is_paged) = (&items[index], self.excerpts.surveys[&index].pages > 1);
            let mut text = String::new();
            for (number, passage) in &passages {
                match number
                    .checked_sub(1)
                    .and_then(|before| passages.get(&before))
                    .filter(|before| before.page == passage.page)
                {
                    Some(_) => text += passage.fresh(),
                    None => text += &format!("\n{}\n{}", place(passage, is_paged), passage.text),
                }
            }
            plan.closing.push(format!("Excerpts of {}:\n{}", item.handle, fence(&item.blob, text.trim_start())));
        }
        Ok(())
    }

    async fn scan(&self, partial: &[(usize, BlobRef)]) -> Result<Excerpts> {
        let (mut search, mut surveys) = (Search::new(&self.question()), HashMap::new());
        for (index, text) in partial {
            let survey: &mut Survey = surveys.entry(*index).or_default();
            let visit = |passage: &Passage<'_>| {
                survey.add(passage);
                search.offer(*index, passage);
                ControlFlow::Continue(())
            };
            walk(self.turn.files.read(text).await?, visit).await?;
        }
        Ok(Excerpts { surveys, matches: search.ranked() })
    }

    /// The best matches, and then passages from all through each file, by file and number.
    fn choose(
        &self,
        partial: &[(usize, BlobRef)],
        mut tokens: usize,
        items: &[Item],
    ) -> BTreeMap<usize, BTreeMap<usize, Passage<'static>>> {
        let matches = self
            .excerpts
            .matches
            .iter()
            .filter(|(file, _)| partial.iter().any(|(index, _)| index == file))
            .map(|(file, passage)| (*file, passage));
        let mut samples: Vec<_> = partial
            .iter()
            .flat_map(|(index, _)| self.excerpts.surveys[index].samples.iter().map(|sample| (*index, sample)))
            .collect();
        // The start, the middle, the quarters, and so on.
        samples.sort_by_key(|(_, sample)| sample.number.reverse_bits());
        let mut chosen: BTreeMap<usize, BTreeMap<usize, Passage<'static>>> = BTreeMap::new();
        for (file, passage) in matches.chain(samples) {
            let frame = if chosen.contains_key(&file) {
                MARKUP_TOKENS / 2
            } else {
                2 * MARKUP_TOKENS + estimate(&items[file].handle)
            };
            let mut passage = passage.clone();
            if chosen.is_empty() {
                passage.text = clip(&passage.text, tokens.saturating_sub(frame)).to_owned().into();
            }
            let Some(left) = tokens.checked_sub(frame + estimate(&passage.text)) else { break };
            if chosen.entry(file).or_default().insert(passage.number, passage).is_none() {
                tokens = left;
            }
        }
        chosen
    }
}
