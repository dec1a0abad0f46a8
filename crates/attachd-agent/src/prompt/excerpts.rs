//! What is sent of the texts that do not fit: a word in their place, and passages after each question.

use std::collections::BTreeSet;

use attachd_core::{ErrorKind, Notice, Result};
use attachd_documents::{Indexed, Position, Search};
use attachd_search::{FILE_TOKENS, Want, clip};

use super::{
    Room,
    budget::Planner,
    fence::fence,
    files::{File, MAX_BYTES_A_TOKEN, reason},
    rounds::Round,
};
use crate::request::Content;

impl Planner<'_> {
    /// The files that have been indexed, from the oldest. That is their order in every ranking.
    pub(super) fn ranked(&self) -> impl Iterator<Item = &File> {
        self.files.iter().rev().filter(|file| file.rank.is_some())
    }

    /// Those that had been attached by this message.
    pub(super) fn ranked_by(&self, message: usize) -> impl Iterator<Item = &File> {
        self.ranked().take_while(move |file| self.attachments[file.index].message <= message)
    }

    /// For the question in this message.
    pub(super) async fn search(&self, message: usize) -> Result<Search> {
        let indexed = |file: &File| Some((file.document.clone(), file.rank.as_ref()?.0.clone()));
        let files: Vec<Indexed> = self.ranked_by(message).filter_map(indexed).collect();
        self.prompter.turn.documents.search(&files, self.prompter.query(message)).await
    }

    /// Ranks the files that have passages or pictures to choose from, unless that is done.
    pub(super) async fn rank(&mut self) {
        if self.ranking.is_some() {
            return;
        }
        let mut count = 0;
        for file in self.files.iter_mut().rev().filter(|file| file.has_choice()) {
            match file.document.index().await {
                Ok(index) => {
                    file.rank = Some((index, count));
                    count += 1;
                }
                Err(error) => {
                    let name = &self.attachments[file.index].name;
                    let message = format!("{name} could not be searched. {}", reason(&error));
                    self.plan.notices.push(Notice::new("file_not_searched", message));
                }
            }
        }
        match self.search(self.prompter.asked.len() - 1).await {
            Ok(Search { ranking, notices }) => {
                self.plan.notices.extend(notices);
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
        self.introduce(&too_long);
        let share = self.room_beside_tools().share(too_long.len());
        for &place in too_long.iter().filter(|&&place| self.files[place].rank.is_none()).collect::<Vec<_>>() {
            let added = self.add_start(place, share.share(2)).await;
            self.unless_deleted(place, added)?;
        }
        if self.ranked().any(File::is_too_long) {
            self.add_rounds().await?;
        }
        self.tell_share(&too_long);
        Ok(())
    }

    async fn add_rounds(&mut self) -> Result<()> {
        let places: Vec<usize> = (0..self.files.len()).rev().filter(|&it| self.files[it].rank.is_some()).collect();
        let (kept, gone) = self.rounds(self.room_beside_tools()).await?;
        for (&place, passages) in gone.iter().flat_map(|round| places.iter().zip(&round.passages)) {
            let File { index, ref rank, .. } = self.files[place];
            rank.iter()
                .for_each(|(it, _)| self.plan.earlier.of(&self.attachments[index]).add_passages(&it.layout, passages));
        }
        for Round { message, passages, .. } in kept.iter().map(AsRef::as_ref) {
            for (&place, passages) in places.iter().zip(passages) {
                let added = self.add_passages(*message, place, passages, usize::MAX).await;
                self.unless_deleted(place, added)?;
            }
        }
        // So small a room holds only the start of a passage.
        let is_cramped = self.plan.excerpts.is_empty();
        let best = self.ranking.iter().filter(|_| is_cramped).flat_map(|ranking| ranking.hits());
        let mut wanted = best.map(|hit| (places[hit.file], hit.passage)).chain(places.iter().map(|&place| (place, 0)));
        if let Some((place, passage)) = wanted.find(|&(place, _)| is_cramped && self.files[place].want() == Want::All) {
            let (newest, tokens) = (self.prompter.asked.len() - 1, tokens_of_text(self.room_beside_tools()));
            let passages = BTreeSet::from_iter((tokens > 0).then_some(passage));
            let added = self.add_passages(newest, place, &passages, tokens).await;
            self.unless_deleted(place, added)?;
        }
        Ok(())
    }

    fn unless_deleted(&mut self, place: usize, added: Result<()>) -> Result<()> {
        match added {
            Err(error) if error.kind() == ErrorKind::NotFound => self.replace_as_deleted(self.files[place].index),
            added => added?,
        }
        Ok(())
    }

    async fn add_passages(
        &mut self,
        message: usize,
        place: usize,
        passages: &BTreeSet<usize>,
        most: usize,
    ) -> Result<()> {
        let File { index, ref document, rank: Some((ref stored, _)), .. } = self.files[place] else { return Ok(()) };
        self.plan.ledger.of(&self.attachments[index]).add_passages(&stored.layout, passages);
        if passages.is_empty() {
            return Ok(());
        }
        let text = document.excerpts(stored, std::slice::from_ref(passages)).await?.concat();
        let tokens = stored.layout.tokens_of(passages);
        let text = if tokens > most { format!("{}\n[…]", clip(&text, most)) } else { text };
        self.files[place].tokens_given += tokens.min(most);
        self.add_after(message, index, &text, tokens.min(most));
        Ok(())
    }

    /// For a file that could not be searched.
    async fn add_start(&mut self, place: usize, room: Room) -> Result<()> {
        let File { index, ref document, .. } = self.files[place];
        let stretch = document.page_through(Position::START, usize::MAX, tokens_of_text(room)).await?;
        self.plan.ledger.of(&self.attachments[index]).add_stretch(&stretch);
        self.add_after(self.prompter.asked.len() - 1, index, &format!("{}\n[…]", stretch.text), tokens_of_text(room));
        Ok(())
    }

    fn add_after(&mut self, message: usize, index: usize, excerpts: &str, tokens: usize) {
        let attachment = &self.attachments[index];
        let text = format!("Excerpts of {}:\n{}", attachment.alias, fence(&attachment.blob, excerpts));
        self.spend_on_files(Room::of_text(tokens + FILE_TOKENS, text.len()));
        self.plan.excerpts.entry(message).or_default().push(Content::Text(text));
    }
}

fn tokens_of_text(room: Room) -> usize {
    room.tokens.min(room.bytes / MAX_BYTES_A_TOKEN).saturating_sub(FILE_TOKENS)
}
