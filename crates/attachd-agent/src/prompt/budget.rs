//! Shares what is left of the window among the attachments.
//!
//! First each gets a heading. Then images and whole texts go in, from the newest message back. Then the pictures
//! of documents, and last the passages of the texts that did not fit.

use std::{collections::BTreeMap, sync::Arc};

use attachd_core::{Notice, Part, Result};
use attachd_search::{Ranking, count_tokens};

use super::{Prompter, Room, cost, files::File, introductions::condensed};
use crate::{attachments::Attachment, ledger::Ledger, request::Content, tariff::Tariff};

/// The note that stands in for a file that is not shown.
pub(super) const NOTE_TOKENS: usize = 48;
/// With less of the context for each file, no room is kept for their headings. Each pays for its own if it is shown.
const CROWDED_TOKENS: usize = 600;
/// The notes that stand for those which there is no room for.
const UNLISTED_TOKENS: usize = 44;
const UNNOTED: &str = "[Parts or pictures of some files are not shown. There is no room to list them.]";
/// The request's JSON, and its settings.
const ENVELOPE_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct Plan {
    /// For each attachment, what stands in its place.
    pub(super) shown: Vec<Vec<Content>>,
    /// For each question, by its message, the passages that follow it.
    pub(super) excerpts: BTreeMap<usize, Vec<Content>>,
    /// What goes at the end of the newest message, for this turn alone.
    pub(super) closing: Vec<Content>,
    pub(super) notices: Vec<Notice>,
    pub(super) ledger: Ledger,
    /// What earlier questions got, and this prompt no longer has.
    pub(super) earlier: Ledger,
    /// What all this takes.
    pub(super) tokens: usize,
}

/// The tokens that a plan may take.
pub(super) struct PlanLimits {
    pub(super) tokens: usize,
    /// The part of them that tools should have, unless a whole text needs it.
    pub(super) for_tools: usize,
    /// The bytes of all else in the request.
    pub(super) text_bytes: usize,
    /// The first message that is sent, and the tokens of each.
    pub(super) first_message: usize,
    pub(super) message_tokens: Vec<usize>,
}

/// A plan under way.
pub(super) struct Planner<'a> {
    pub(super) prompter: &'a Prompter<'a>,
    pub(super) attachments: &'a [Attachment],
    pub(super) plan: Plan,
    pub(super) room: Room,
    /// What is left of `models[].max_file_tokens`.
    file_tokens: usize,
    pub(super) limits: &'a PlanLimits,
    /// For each attachment, the tokens that are kept for its heading and a note.
    pub(super) reserved: Vec<usize>,
    /// Newest first.
    pub(super) files: Vec<File>,
    /// Of the files that have a `rank`, once something needs it.
    pub(super) ranking: Option<Arc<Ranking>>,
    /// Once an image does not fit, older ones are not even read.
    pub(super) is_full_for_images: bool,
    has_dropped_a_note: bool,
}

/// Roughly the tokens that an attachment would take whole, without reading it.
pub(super) fn guess(attachment: &Attachment, tariff: Tariff) -> usize {
    let content = match &attachment.part {
        Part::Image(_) => cost::of_usual_picture(tariff),
        part => part.extracted().map_or(0, |extracted| extracted.text.size as usize / 2),
    };
    let may_have_pictures = attachment.part.extracted().is_some() && !attachment.blob.mime_type.matches("text/");
    3 * NOTE_TOKENS + content + if may_have_pictures { 4 * cost::of_usual_picture(tariff) } else { 0 }
}

impl Prompter<'_> {
    pub(super) async fn plan(&self, attachments: &[Attachment], limits: &PlanLimits) -> Result<Plan> {
        let model = self.turn.model;
        let room = Room {
            tokens: limits.tokens.saturating_sub(UNLISTED_TOKENS),
            bytes: (model.max_request_bytes * self.share / 100).saturating_sub(limits.text_bytes + ENVELOPE_BYTES),
            images: self.max_images,
        };
        let most_tokens = model.max_file_tokens.into_iter().chain(self.turn.collections.most_tokens).min();
        let mut planner = Planner {
            prompter: self,
            attachments,
            plan: Plan { shown: vec![Vec::new(); attachments.len()], ..Plan::default() },
            room,
            file_tokens: most_tokens.map_or(usize::MAX, |most| self.tariff.ours(most)),
            limits,
            reserved: vec![0; attachments.len()],
            files: Vec::new(),
            ranking: None,
            is_full_for_images: false,
            has_dropped_a_note: false,
        };
        let listed = planner.list();
        let order = planner.without_repeats(&listed);
        let for_pictures = planner.place_whole(&order).await?;
        planner.files.sort_by_key(|file| std::cmp::Reverse(file.index));
        planner.describe_tables().await;
        planner.add_pictures(for_pictures).await?;
        planner.add_excerpts().await?;
        planner.plan.closing.extend(planner.has_dropped_a_note.then(|| Content::Text(UNNOTED.to_owned())));
        let notices = condensed(std::mem::take(&mut planner.plan.notices));
        Ok(Plan { tokens: limits.tokens.saturating_sub(planner.room.tokens), notices, ..planner.plan })
    }
}

/// An attachment, and the newest message that has it.
#[derive(Clone, Copy)]
struct Listed {
    index: usize,
    message: usize,
}

impl Planner<'_> {
    /// Takes room for a heading and a note for each, newest first, so that the model at least knows what there is.
    fn list(&mut self) -> Vec<usize> {
        let attachments = self.attachments;
        let mut listed: Vec<usize> = (0..attachments.len()).rev().filter(|&it| !attachments[it].is_output).collect();
        let floor = self.room.tokens / 3;
        let is_file = |index: usize| matches!(attachments[index].part, Part::File(_));
        let files = listed.iter().filter(|&&index| is_file(index)).count();
        let is_crowded = files * CROWDED_TOKENS > self.prompter.turn.model.context_tokens;
        let has_room = |&&index: &&usize| {
            if is_crowded && is_file(index) {
                return true;
            }
            let heading = self.prompter.heading(&attachments[index]);
            self.reserved[index] = count_tokens(&heading) + NOTE_TOKENS;
            self.room.tokens > floor && self.room.take(Room::of_text(self.reserved[index], heading.len()))
        };
        let count = listed.iter().take_while(has_room).count();
        let unlisted = listed.len() - count;
        if unlisted > 0 {
            self.plan
                .closing
                .push(Content::Text(format!("[{unlisted} older attachments are left out for lack of room.]")));
            let message = format!("{unlisted} older attachments were left out: the model's context is full.");
            let names = listed[count..].iter().map(|&index| &attachments[index].name);
            self.plan.notices.push(names.fold(Notice::new("files_left_out", message), Notice::of_loss_in));
        }
        listed.truncate(count);
        for &index in listed.iter().rev() {
            self.plan.ledger.of(&attachments[index]);
        }
        listed
    }

    /// A file that is attached again is as new as its newest message, and stays where it first stood.
    fn without_repeats(&mut self, listed: &[usize]) -> Vec<Listed> {
        let mut order: Vec<Listed> = Vec::new();
        for &index in listed {
            let attachment = &self.attachments[index];
            let original = match attachment.repeats {
                Some(first) if listed.contains(&first) && !matches!(attachment.part, Part::Image(_)) => {
                    self.note(index, "This file is attached again. See above.");
                    first
                }
                _ => index,
            };
            if order.iter().all(|it| it.index != original) {
                order.push(Listed { index: original, message: attachment.message });
            }
        }
        order
    }

    /// Places the images, and the texts that fit. Gives the tokens that it has kept for documents' pictures.
    async fn place_whole(&mut self, order: &[Listed]) -> Result<usize> {
        let all = self.room.tokens;
        let mut for_pictures = 0;
        let mut for_excerpts = 0;
        let mut older = order;
        for message in order.chunk_by(|a, b| a.message == b.message) {
            older = &older[message.len()..];
            let wanted = |it: &Listed| guess(&self.attachments[it.index], self.prompter.tariff);
            let for_older = older.iter().map(wanted).sum::<usize>().min(all / 8);
            let (images, files) = self.open(message).await?;

            let for_texts = files.iter().map(File::tokens).sum::<usize>().min(all / 4);
            for index in images {
                self.place_image(index, for_excerpts.max(for_older) + for_texts).await?;
            }
            if files.is_empty() {
                continue;
            }
            for_pictures = self.tokens_for_pictures(&files).max(for_pictures);
            let is_any_too_long = self.place_texts(files, for_excerpts.max(for_older) + for_pictures);
            if is_any_too_long && for_excerpts == 0 {
                for_excerpts = self.room_for_files().tokens.saturating_sub(for_pictures) * 2 / 3;
            }
        }
        Ok(for_pictures)
    }

    /// One message's images, and its files.
    async fn open(&mut self, message: &[Listed]) -> Result<(Vec<usize>, Vec<File>)> {
        let (mut images, mut files) = (Vec::new(), Vec::new());
        let size_of = |index: usize| self.attachments[index].part.extracted().map_or(0, |it| it.text.size);
        let mut sizes: Vec<u64> = message.iter().map(|it| size_of(it.index)).collect();
        sizes.sort_unstable();
        // Those that are no shorter will want as much room.
        let takers = |size: u64| (sizes.len() - sizes.partition_point(|&other| other < size)).max(1);
        for (index, takers) in message.iter().map(|it| (it.index, takers(size_of(it.index)))).collect::<Vec<_>>() {
            match self.attachments[index].part {
                _ if self.attachments[index].is_withheld => {
                    self.leave_out(index, "file_withheld", "The user no longer has access to it.");
                }
                Part::Image(_) => images.push(index),
                _ => files.push(self.open_file(index, takers).await?),
            }
        }
        Ok((images, files))
    }

    pub(super) fn room_for_files(&self) -> Room {
        self.room.with_tokens(self.room.tokens.min(self.file_tokens))
    }

    pub(super) fn spend_on_files(&mut self, spent: Room) {
        self.room.spend(spent);
        self.file_tokens = self.file_tokens.saturating_sub(spent.tokens);
    }

    /// The room for files, less what tools should have.
    pub(super) fn room_beside_tools(&self) -> Room {
        self.room.with_tokens(self.room.tokens.saturating_sub(self.limits.for_tools).min(self.file_tokens))
    }

    /// Puts a note under an attachment's heading, in its place.
    pub(super) fn note(&mut self, index: usize, note: &str) {
        let heading = self.prompter.heading(&self.attachments[index]);
        let note = format!("{heading}[{note}]");
        let note = if self.reserved[index] > 0 { Some(Content::Text(note)) } else { self.afford(note) };
        self.plan.shown[index].splice(0..0, note);
    }

    /// Takes out all that stands in an attachment's place, and frees its room.
    pub(super) fn take_back(&mut self, index: usize) {
        let shown = Room::of(&std::mem::take(&mut self.plan.shown[index]), self.prompter.tariff);
        self.room.tokens += shown.tokens + std::mem::take(&mut self.reserved[index]);
    }

    /// Takes the room for a note on what a file lacks. Where there is none, one line speaks for all such notes.
    pub(super) fn afford(&mut self, note: String) -> Option<Content> {
        let fits = self.room.take(Room::of_text(count_tokens(&note), note.len()));
        self.has_dropped_a_note |= !fits;
        fits.then_some(Content::Text(note))
    }

    pub(super) fn notice(&mut self, code: &str, message: String) {
        self.plan.notices.push(Notice::new(code, message));
    }

    /// Tells the user that the model did not get something of an attachment.
    pub(super) fn loss(&mut self, index: usize, code: &str, message: String) {
        self.plan.notices.push(Notice::new(code, message).of_loss_in(&self.attachments[index].name));
    }

    /// Tells the user and the model why an attachment is not sent.
    pub(super) fn leave_out(&mut self, index: usize, code: &str, why: &str) {
        self.loss(index, code, format!("{} was left out. {why}", self.attachments[index].name));
        self.note(index, &format!("This attachment is not shown. {why}"));
    }

    /// Whether it is in the message that is being answered.
    pub(super) fn is_new(&self, index: usize) -> bool {
        self.attachments[index].message + 1 == self.prompter.asked.len()
    }
}
