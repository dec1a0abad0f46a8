//! A file's text: whole where it fits, and with what could not be read.

use std::sync::Arc;

use attachd_core::{Error, ErrorKind, Extent, Omission, Outline, Result};
use attachd_documents::{AttachedFile, Visual};
use attachd_search::{Index, Want, clip, count_tokens};

use super::{
    Room,
    budget::{NOTE_TOKENS, Planner},
    fence::fence,
};
use crate::{attachments::Attachment, request::Content};

/// No real text has more bytes to a token, so a longer file is not even read.
pub(crate) const MAX_BYTES_A_TOKEN: usize = 8;
const OMISSIONS_TOKENS: usize = 200;
const ABOUT_OCR: &str =
    "was read by OCR, and may have mistakes. [?] follows what was read with doubt: say so if you use it.";

/// An attachment that is no image.
pub(super) struct File {
    /// Its place among the attachments.
    pub(super) index: usize,
    pub(super) document: AttachedFile,
    pub(super) text: Text,
    pub(super) visuals: Vec<Visual>,
    /// Its index and its place in the ranking, once it has been searched.
    pub(super) rank: Option<(Arc<Index>, usize)>,
    pub(super) has_omissions: bool,
    /// Those of its excerpts.
    pub(super) tokens_given: usize,
}

pub(super) enum Text {
    /// It is read, and may fit.
    Read {
        fenced: String,
        tokens: usize,
        pages: usize,
    },
    Placed,
    TooLong,
    /// Its tables are described, for code to read.
    Described,
    /// They are described, and the rows that match are given.
    Rows,
    Unreadable,
}

impl File {
    /// What its text needs, as far as that is known.
    pub(super) fn tokens(&self) -> usize {
        match self.text {
            Text::Read { tokens, .. } => tokens,
            Text::TooLong => u32::MAX as usize,
            Text::Placed | Text::Described | Text::Rows | Text::Unreadable => 0,
        }
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.want() != Want::Nothing
    }

    /// Which of its passages may be chosen.
    pub(super) fn want(&self) -> Want {
        match self.text {
            Text::TooLong => Want::All,
            Text::Rows => Want::Matches,
            _ => Want::Nothing,
        }
    }

    /// Whether it has passages or pictures to choose from.
    pub(super) fn has_choice(&self) -> bool {
        self.is_too_long() || (matches!(self.text, Text::Placed) && !self.visuals.is_empty())
    }
}

/// Whether an error is about the file, so that the turn goes on without it.
pub(super) fn is_the_files_fault(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unreadable | ErrorKind::UnsupportedMediaType | ErrorKind::NotFound)
}

/// Why something that a turn can do without was not made, as a sentence for the user and the model.
pub(crate) fn reason(error: &Error) -> String {
    if error.kind() != ErrorKind::Internal {
        return error.to_string();
    }
    tracing::error!(%error, "a turn goes on without something");
    "The server hit an internal error.".to_owned()
}

impl Planner<'_> {
    /// At least `takers` files, with this one, will share the room.
    pub(super) async fn open_file(&mut self, index: usize, takers: usize) -> Result<File> {
        let document = self.prompter.turn.document(&self.attachments[index])?;
        let text = match self.read(index, &document, takers).await {
            Err(_) if self.prompter.can_run && document.is_only_for_code() => {
                self.note(index, "This file is not text. Open it with run_python.");
                Text::Unreadable
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.replace_as_deleted(index);
                Text::Unreadable
            }
            Err(error) if is_the_files_fault(&error) => {
                self.tell_unreadable(index, &error);
                Text::Unreadable
            }
            text => text?,
        };
        let is_read = !matches!(text, Text::Unreadable);
        let mut omitted = Vec::new();
        if is_read {
            match document.outline().await {
                Ok(outline) => {
                    self.plan.ledger.of(&self.attachments[index]).set_omissions(&outline.omissions);
                    omitted.extend(outline.omissions.iter().map(Omission::to_string));
                    let note = ocr_note(&self.attachments[index], &outline).and_then(|note| self.afford(note));
                    self.plan.shown[index].extend(note);
                    self.plan.ledger.of(&self.attachments[index]).members = outline.members.into();
                }
                Err(error) => omitted.push(format!("its pictures, if it has any ({})", reason(&error))),
            }
        }
        let mut visuals = Vec::new();
        match document.visuals().await {
            Ok(found) => {
                self.plan.ledger.of(&self.attachments[index]).page_count = found.page_count;
                visuals = found.all;
            }
            Err(error) if is_read && document.is_pdf() => {
                omitted.push(format!("its pictures, if it has any ({})", reason(&error)));
            }
            Err(_) => {}
        }
        self.tell_omitted(index, &omitted);
        Ok(File { index, document, text, visuals, rank: None, has_omissions: !omitted.is_empty(), tokens_given: 0 })
    }

    async fn read(&self, index: usize, document: &AttachedFile, takers: usize) -> Result<Text> {
        let blob = document.text().await?;
        if blob.size as usize > (self.room_for_files().tokens / takers + NOTE_TOKENS) * MAX_BYTES_A_TOKEN {
            return Ok(Text::TooLong);
        }
        let text = document.mapped_text().await?;
        let (pages, text) = (text.page_count(), text.shown(document.is_pdf()).await?);
        let file = self.attachments[index].blob.clone();
        let count = move || {
            let fenced = fence(&file, &text);
            Text::Read { tokens: count_tokens(&fenced), fenced, pages }
        };
        self.prompter.turn.documents.cores().run(count).await
    }

    /// For a file that is deleted while its turn is planned.
    pub(super) fn replace_as_deleted(&mut self, index: usize) {
        self.plan.shown[index].clear();
        self.leave_out(index, "file_unreadable", "It is no longer stored.");
    }

    pub(super) fn tell_unreadable(&mut self, index: usize, reason: &Error) {
        if self.is_new(index) {
            self.loss(
                index,
                "file_unreadable",
                format!("{} could not be read. {reason}", self.attachments[index].name),
            );
        }
        self.note(index, &format!("This file was attached but could not be read, so there is no text of it. {reason}"));
    }

    fn tell_omitted(&mut self, index: usize, omitted: &[String]) {
        if omitted.is_empty() {
            return;
        }
        let list = listed(omitted, OMISSIONS_TOKENS.min(self.room.tokens / 8).max(16));
        let attachment = &self.attachments[index];
        let note = self.afford(note_of(attachment, &list));
        self.plan.shown[index].extend(note);
        if self.is_new(index) {
            self.loss(index, "file_incomplete", format!("Parts of {} were not read: {list}.", attachment.name));
        }
    }

    /// Places the texts of one message that fit beside `kept` tokens. When not all do, each that is within an even
    /// share goes whole, and the others share the rest by their relevance. True if there are such others.
    pub(super) fn place_texts(&mut self, mut files: Vec<File>, kept: usize) -> bool {
        files.sort_by_key(File::tokens);
        for (takers, file) in (1..=files.len()).rev().zip(&mut files) {
            let Text::Read { fenced, tokens, pages } = &file.text else { continue };
            let heading = self.prompter.heading(&self.attachments[file.index]);
            let tokens = (tokens + count_tokens(&heading)).saturating_sub(self.reserved[file.index]);
            let need = Room::of_text(tokens, fenced.len());
            let room = self.room_for_files();
            file.text = if room.with_tokens(room.tokens.saturating_sub(kept)).share(takers).holds(need) {
                let attachment = &self.attachments[file.index];
                self.spend_on_files(need);
                self.plan.shown[file.index].insert(0, Content::Text(heading + fenced));
                let receipt = self.plan.ledger.of(attachment);
                receipt.extent = Extent::Whole;
                receipt.page_count = receipt.page_count.max(Some(*pages));
                Text::Placed
            } else {
                Text::TooLong
            };
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.index));
        let is_any_too_long = files.iter().any(File::is_too_long);
        self.files.extend(files);
        is_any_too_long
    }
}

/// For an agent that is given no prompt of ours.
pub(crate) fn omitted_note(attachment: &Attachment, outline: &Outline) -> Option<String> {
    let all: Vec<String> = outline.omissions.iter().map(Omission::to_string).collect();
    let omitted = (!all.is_empty()).then(|| note_of(attachment, &listed(&all, OMISSIONS_TOKENS)));
    ocr_note(attachment, outline).into_iter().chain(omitted).reduce(|first, second| format!("{first}\n{second}"))
}

fn ocr_note(attachment: &Attachment, outline: &Outline) -> Option<String> {
    outline.has_ocr.then(|| format!("[Some or all of {} {ABOUT_OCR}]", attachment.alias))
}

fn listed(omitted: &[String], tokens: usize) -> String {
    let all = omitted.join("; ");
    let start = clip(&all, tokens);
    if start.len() < all.len() { format!("{start}… ({} in all)", omitted.len()) } else { all.clone() }
}

/// A file can name its own parts, so the list is data too.
fn note_of(attachment: &Attachment, list: &str) -> String {
    format!("[These parts of {} were not read:]\n{}", attachment.alias, fence(&attachment.blob, list))
}
