//! What is sent of the files that do not fit: an outline in their place, and passages at the end.

use std::collections::{BTreeMap, HashMap};

use attachd_core::{BlobRef, Notice, Result};
use attachd_documents::{Passage, Survey, clip, estimate};

use super::{Prompter, budget::Plan, fence, place};
use crate::{attachments::Attachment, request::Content};

/// A fence's two tags, or a passage's place.
const MARKUP_TOKENS: usize = 40;

/// An attachment whose text does not fit.
pub(super) struct TooLong {
    /// Its place among the attachments.
    pub(super) index: usize,
    pub(super) text: BlobRef,
}

/// What one pass over the files found, by the index of each attachment.
#[derive(Default)]
pub(super) struct Excerpts {
    surveys: HashMap<usize, Survey>,
    matches: Vec<(usize, Passage<'static>)>,
}

/// Some of one file's passages, by their numbers.
type Chosen = BTreeMap<usize, Passage<'static>>;

impl Prompter<'_> {
    /// Spends up to `tokens` on the attachments that are too long.
    pub(super) async fn excerpt(
        &mut self,
        attachments: &[Attachment],
        too_long: &[TooLong],
        mut tokens: usize,
        plan: &mut Plan,
    ) -> Result<()> {
        if too_long.iter().any(|file| !self.excerpts.surveys.contains_key(&file.index)) {
            self.excerpts = self.scan(too_long).await?;
        }
        let (advice, reach) = if self.can_read {
            ("Use search_files and read_file for the rest.", "can read the rest with its tools")
        } else {
            ("Say so if the answer may be in the rest.", "the rest was left out")
        };
        let note = format!(
            "This file is too long to show whole: most of it is left out. Excerpts follow the newest message. {advice}"
        );
        let allowance = (self.turn.model.context_tokens / 12).min(1200);
        let floor = tokens / 2;
        for &TooLong { index, .. } in too_long {
            let attachment = &attachments[index];
            let outline = fence(&attachment.blob, &self.excerpts.surveys[&index].outline(allowance));
            plan.shown[index] = if tokens >= floor + estimate(&outline) {
                tokens -= estimate(&outline);
                vec![Content::Text(format!("{}[{note}]\n{outline}", self.heading(attachment)))]
            } else {
                self.note(attachment, &note)
            };
            let message = format!(
                "{} does not fit in the model's context. \
                 The model got the passages that best match your message, and {reach}.",
                attachment.name
            );
            plan.notices.push(Notice::new("file_excerpted", message));
        }
        // A model with tools can fetch more, and what is sent here is never cached.
        let most = if self.can_read { 8000 } else { 32_000 };
        for (index, passages) in self.choose(too_long, tokens.min(most), attachments) {
            let attachment = &attachments[index];
            let text = joined(&passages, self.excerpts.surveys[&index].pages > 1);
            plan.closing.push(format!("Excerpts of {}:\n{}", attachment.alias, fence(&attachment.blob, &text)));
        }
        Ok(())
    }

    async fn scan(&self, too_long: &[TooLong]) -> Result<Excerpts> {
        let texts: Vec<&BlobRef> = too_long.iter().map(|file| &file.text).collect();
        let found = self.turn.documents.search(&texts, &self.question()).await?;
        Ok(Excerpts {
            surveys: too_long.iter().map(|file| file.index).zip(found.surveys).collect(),
            matches: found.matches.into_iter().map(|found| (too_long[found.text].index, found.passage)).collect(),
        })
    }

    /// The best matches, and then passages from all through each file.
    fn choose(&self, too_long: &[TooLong], mut tokens: usize, attachments: &[Attachment]) -> BTreeMap<usize, Chosen> {
        let matches = self.excerpts.matches.iter().map(|(index, passage)| (*index, passage));
        let matches = matches.filter(|(index, _)| too_long.iter().any(|file| file.index == *index));
        let mut samples = Vec::new();
        for &TooLong { index, .. } in too_long {
            samples.extend(self.excerpts.surveys[&index].samples.iter().map(|sample| (index, sample)));
        }
        // The start, the middle, the quarters, and so on.
        samples.sort_by_key(|(_, sample)| sample.number.reverse_bits());

        let mut chosen: BTreeMap<usize, Chosen> = BTreeMap::new();
        for (index, passage) in matches.chain(samples) {
            let frame = if chosen.contains_key(&index) {
                MARKUP_TOKENS / 2
            } else {
                2 * MARKUP_TOKENS + estimate(&attachments[index].alias)
            };
            let mut passage = passage.clone();
            if chosen.is_empty() {
                passage.text = clip(&passage.text, tokens.saturating_sub(frame)).to_owned().into();
            }
            let Some(left) = tokens.checked_sub(frame + estimate(&passage.text)) else { break };
            if chosen.entry(index).or_default().insert(passage.number, passage).is_none() {
                tokens = left;
            }
        }
        chosen
    }
}

/// Passages that follow each other on a page run on. Each other one is under its place.
fn joined(passages: &Chosen, is_paged: bool) -> String {
    let mut text = String::new();
    let mut before: Option<&Passage<'_>> = None;
    for passage in passages.values() {
        if before.is_some_and(|before| before.number + 1 == passage.number && before.page == passage.page) {
            text += passage.fresh();
        } else {
            text += &format!("\n{}\n{}", place(passage, is_paged), passage.text);
        }
        before = Some(passage);
    }
    text.trim_start().to_owned()
}
