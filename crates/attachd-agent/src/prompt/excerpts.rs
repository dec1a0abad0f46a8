//! What is sent of the texts that do not fit: an overview in their place, and passages after the question.

use std::collections::BTreeSet;

use attachd_core::{ErrorKind, Notice, Result};
use attachd_documents::{Position, Search};
use attachd_search::{Budget, Ranking, clip};

use super::{
    Room,
    budget::Planner,
    fence::fence,
    files::{File, MAX_BYTES_A_TOKEN, Text, reason},
};
use crate::request::Content;

/// The line that names a file's excerpts, and their fence.
const FRAME_TOKENS: usize = 48;
const MAX_OVERVIEW_TOKENS: usize = 1200;
/// A model with tools can fetch more, and passages are never cached. Unless most of its files fit, it gets this many.
const MAX_TOKENS_WITH_TOOLS: usize = 32_000;

/// What the user is told when embeddings were not used.
pub(crate) fn words_only(why: &str) -> Notice {
    Notice::new("search_words_only", format!("The files were searched by words alone. {why}"))
}

impl Planner<'_> {
    /// Ranks the files that have passages or pictures to choose from, unless that is done.
    pub(super) async fn rank(&mut self) {
        if self.ranking.is_some() {
            return;
        }
        let mut searched = Vec::new();
        for file in &mut self.files {
            let has_choice = file.is_too_long() || (matches!(file.text, Text::Placed) && !file.visuals.is_empty());
            if !has_choice {
                continue;
            }
            match file.document.index().await {
                Ok(index) => {
                    file.rank = Some((index.clone(), searched.len()));
                    searched.push((file.document.clone(), index));
                }
                Err(error) => {
                    let name = &self.attachments[file.index].name;
                    let message = format!("{name} could not be searched. {}", reason(&error));
                    self.plan.notices.push(Notice::new("file_not_searched", message));
                }
            }
        }
        match self.prompter.turn.documents.search(&searched, self.prompter.query()).await {
            Ok(Search { ranking, shortfall }) => {
                self.plan.notices.extend(shortfall.as_deref().map(words_only));
                self.ranking = Some(ranking);
            }
            Err(error) => {
                self.files.iter_mut().for_each(|file| file.rank = None);
                self.notice("file_not_searched", format!("The files could not be searched. {}", reason(&error)));
            }
        }
    }

    pub(super) async fn add_excerpts(&mut self) -> Result<()> {
        let too_long: Vec<usize> = (0..self.files.len()).rev().filter(|&it| self.files[it].is_too_long()).collect();
        if too_long.is_empty() {
            return Ok(());
        }
        self.rank().await;
        let floor = self.room_beside_tools().tokens * 3 / 4;
        for &place in too_long.iter().rev() {
            self.introduce(place, floor);
        }

        let room = self.room_for_passages(&too_long);
        let share = room.share(too_long.len());
        let ranks: Vec<usize> = too_long.iter().filter_map(|&it| Some(self.files[it].rank.as_ref()?.1)).collect();
        let unranked = too_long.len() - ranks.len();
        let tokens = room.tokens.saturating_sub(unranked * share.tokens + ranks.len() * FRAME_TOKENS);
        let budget = Budget { tokens, bytes: room.bytes };
        let mut chosen = self.with_ranking(move |ranking| ranking.choose(&ranks, budget)).await?.into_iter();
        // So small a room holds only the start of a passage.
        let is_cramped = chosen.as_slice().iter().all(BTreeSet::is_empty);
        for place in too_long {
            let passages = if self.files[place].rank.is_some() { chosen.next() } else { None };
            let added = match passages {
                Some(passages) if !is_cramped => self.add_passages(place, &passages, usize::MAX).await,
                Some(_) => self.add_best_passage(place, share).await,
                None => self.add_start(place, share).await,
            };
            match added {
                Err(error) if error.kind() == ErrorKind::NotFound => self.replace_as_deleted(self.files[place].index),
                added => added?,
            }
        }
        Ok(())
    }

    /// Nothing, if the files could not be searched.
    async fn with_ranking<T: Send + 'static>(
        &self,
        pick: impl FnOnce(&Ranking) -> Vec<T> + Send + 'static,
    ) -> Result<Vec<T>> {
        let Some(ranking) = self.ranking.clone() else { return Ok(Vec::new()) };
        self.prompter.turn.documents.cores().run(move || pick(&ranking)).await
    }

    fn room_for_passages(&self, too_long: &[usize]) -> Room {
        let room = self.room_beside_tools();
        let ranks = too_long.iter().filter_map(|&place| self.files[place].rank.as_ref());
        let all: usize = ranks.map(|(index, _)| index.layout.tokens()).sum();
        if !self.prompter.can_read || all <= room.tokens * 2 {
            return room;
        }
        room.with_tokens(room.tokens.min(self.room.tokens / 2).min(MAX_TOKENS_WITH_TOOLS))
    }

    /// Says in a file's place that it is not whole, and gives an overview of it if that leaves `floor` tokens.
    fn introduce(&mut self, place: usize, floor: usize) {
        let File { index, ref rank, .. } = self.files[place];
        let attachment = &self.attachments[index];
        let (advice, reach) = if self.prompter.can_read {
            ("Use search_files and read_file for the rest.", "can read the rest with its tools")
        } else {
            ("Say so if the answer may be in the rest.", "the rest was left out")
        };
        let what = if rank.is_some() { "the passages that best match your message" } else { "its start" };
        let allowance = (self.prompter.turn.model.context_tokens / 50).clamp(100, MAX_OVERVIEW_TOKENS);
        let overview = rank.as_ref().map(|(index, _)| fence(&attachment.blob, &index.layout.overview(allowance)));
        let overview = Vec::from_iter(overview.map(Content::Text));
        let need = Room::of(&overview, self.prompter.tariff);
        if self.room_beside_tools().tokens >= floor + need.tokens {
            self.spend_on_files(need);
            self.plan.shown[index].splice(0..0, overview);
        }
        let note = "This file is too long to show whole, so parts are left out. Excerpts follow the newest message.";
        self.note(index, &format!("{note} {advice}"));
        let name = &attachment.name;
        self.loss(
            index,
            "file_excerpted",
            format!("{name} does not fit in the model's context. The model got {what}, and {reach}."),
        );
    }

    async fn add_passages(&mut self, place: usize, passages: &BTreeSet<usize>, most_tokens: usize) -> Result<()> {
        let File { index, ref document, rank: Some((ref stored, _)), .. } = self.files[place] else { return Ok(()) };
        let layout = &stored.layout;
        let receipt = self.plan.ledger.of(&self.attachments[index]);
        receipt.page_count = receipt.page_count.max(Some(layout.pages));
        receipt.add_pages(passages.iter().map(|&passage| layout.passages[passage].page));
        if passages.is_empty() {
            return Ok(());
        }
        let mut text = document.excerpts(stored, std::slice::from_ref(passages)).await?.concat();
        let mut tokens = layout.tokens_of(passages);
        if tokens > most_tokens {
            text = format!("{}\n[…]", clip(&text, most_tokens));
            tokens = most_tokens;
        }
        self.close_with(index, &text, tokens);
        Ok(())
    }

    async fn add_best_passage(&mut self, place: usize, room: Room) -> Result<()> {
        let rank = self.files[place].rank.as_ref().map(|&(_, rank)| rank);
        let best = self.with_ranking(Ranking::hits).await?.into_iter().find(|hit| Some(hit.file) == rank);
        match room.tokens.min(room.bytes / MAX_BYTES_A_TOKEN).saturating_sub(FRAME_TOKENS) {
            0 => Ok(()),
            tokens => self.add_passages(place, &BTreeSet::from([best.map_or(0, |hit| hit.passage)]), tokens).await,
        }
    }

    /// For a file that could not be searched.
    async fn add_start(&mut self, place: usize, room: Room) -> Result<()> {
        let File { index, ref document, .. } = self.files[place];
        let tokens = room.tokens.min(room.bytes / MAX_BYTES_A_TOKEN).saturating_sub(FRAME_TOKENS);
        let stretch = document.page_through(Position::START, usize::MAX, tokens).await?;
        self.plan.ledger.of(&self.attachments[index]).add_pages(stretch.pages);
        self.close_with(index, &format!("{}\n[…]", stretch.text), tokens);
        Ok(())
    }

    fn close_with(&mut self, index: usize, excerpts: &str, tokens: usize) {
        let attachment = &self.attachments[index];
        let text = format!("Excerpts of {}:\n{}", attachment.alias, fence(&attachment.blob, excerpts));
        self.spend_on_files(Room::of_text(tokens + FRAME_TOKENS, text.len()));
        self.plan.closing.push(Content::Text(text));
    }
}
