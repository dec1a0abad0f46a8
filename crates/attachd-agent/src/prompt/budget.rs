//! Shares what is left of the window among the files, newest first.

use attachd_core::{BlobRef, ErrorKind, Notice, Part, Result};
use attachd_documents::{Fit, Fitted, clip, collect, estimate};

use super::{
    Prompter, cost,
    excerpts::TooLong,
    fence::{fence, with_page_markers},
};
use crate::{
    Model,
    attachments::Attachment,
    request::{Content, Image},
};

/// No real text has more bytes to a token, so a longer file is not even read.
const MAX_BYTES_A_TOKEN: usize = 8;
/// The note that stands in for a file that is not shown.
const NOTE_TOKENS: usize = 56;
const UNLISTED_TOKENS: usize = 24;
/// The request's JSON, system prompt and tools.
const ENVELOPE_BYTES: usize = 8 << 10;
const NO_ROOM: &str = "The request has no room for it.";

/// What has been fetched of an attachment.
pub(super) enum Loaded {
    Text { blob: BlobRef, fenced: String, tokens: usize },
    LongText(BlobRef),
    Image(Fitted),
    Unreadable(String),
}

/// What becomes of an attachment.
enum Shown {
    /// It goes whole, or a note says why it cannot go.
    InPlace(Vec<Content>),
    /// Its text, which is this blob, does not fit.
    InExcerpts(BlobRef),
}

#[derive(Default)]
pub(super) struct Plan {
    /// For each attachment, what stands in its place.
    pub(super) shown: Vec<Vec<Content>>,
    /// What goes at the end of the newest message.
    pub(super) closing: Vec<String>,
    pub(super) notices: Vec<Notice>,
}

/// What the request still has room for.
struct Room {
    tokens: usize,
    bytes: usize,
    images: usize,
    /// Once one does not fit, older ones are not even read.
    is_full_for_images: bool,
}

impl Room {
    fn take(&mut self, tokens: usize, bytes: usize) -> bool {
        let fits = tokens <= self.tokens && bytes <= self.bytes;
        if fits {
            self.tokens -= tokens;
            self.bytes -= bytes;
        }
        fits
    }
}

/// Roughly the tokens that an attachment would take whole, without reading it.
pub(super) fn guess(attachment: &Attachment, model: &Model) -> usize {
    let content = match &attachment.part {
        Part::Image(_) => model.max_image_tokens,
        part => part.extracted().map_or(0, |extracted| extracted.text.size as usize / 2),
    };
    3 * NOTE_TOKENS + content
}

impl Prompter<'_> {
    pub(super) async fn plan(&mut self, attachments: &[Attachment], tokens: usize, text_bytes: usize) -> Result<Plan> {
        let model = self.turn.model;
        let mut room = Room {
            tokens: tokens.saturating_sub(UNLISTED_TOKENS),
            bytes: (model.max_request_bytes * self.share / 100).saturating_sub(text_bytes + ENVELOPE_BYTES),
            images: model.max_images,
            is_full_for_images: false,
        };
        let mut plan = Plan { shown: vec![Vec::new(); attachments.len()], ..Plan::default() };
        let listed = self.list(attachments, &mut room, &mut plan);
        let order = self.without_repeats(attachments, &listed, &mut plan);

        let mut too_long = Vec::new();
        for (place, &index) in order.iter().enumerate() {
            // Whatever is cut needs room for its passages.
            let spare = if too_long.is_empty() {
                let older: usize = order[place + 1..].iter().map(|&index| guess(&attachments[index], model)).sum();
                older.min(tokens / 8).min(2000)
            } else {
                (tokens / 3).min(8000)
            };
            let spare = spare.min(room.tokens);
            room.tokens -= spare;
            match self.show(index, &attachments[index], &mut room, &mut plan.notices).await? {
                Shown::InPlace(content) => plan.shown[index] = content,
                Shown::InExcerpts(text) => too_long.push(TooLong { index, text }),
            }
            room.tokens += spare;
        }
        // A model that can read on needs room for what it reads.
        let for_excerpts = if self.can_read { room.tokens / 2 } else { room.tokens };
        self.excerpt(attachments, &too_long, for_excerpts.min(room.bytes / MAX_BYTES_A_TOKEN), &mut plan).await?;
        Ok(plan)
    }

    /// Takes room for a heading and a note for each, newest first, so that the model at least knows what there is.
    fn list(&self, attachments: &[Attachment], room: &mut Room, plan: &mut Plan) -> Vec<usize> {
        let mut listed: Vec<usize> = (0..attachments.len()).rev().filter(|&it| !attachments[it].is_output).collect();
        let floor = room.tokens / 3;
        let has_room = |&&index: &&usize| {
            let heading = self.heading(&attachments[index]);
            room.tokens > floor && room.take(estimate(&heading) + NOTE_TOKENS, heading.len())
        };
        let count = listed.iter().take_while(has_room).count();
        let unlisted = listed.len() - count;
        if unlisted > 0 {
            plan.closing.push(format!("[{unlisted} older attachments are left out for lack of room.]"));
            let message = format!("{unlisted} older attachments were left out: the model's context is full.");
            plan.notices.push(Notice::new("files_left_out", message));
        }
        listed.truncate(count);
        listed
    }

    /// A file that is attached again is as new as its newest message, and stays where it first stood.
    fn without_repeats(&self, attachments: &[Attachment], listed: &[usize], plan: &mut Plan) -> Vec<usize> {
        let mut order = Vec::new();
        for &index in listed {
            let attachment = &attachments[index];
            let original = match attachment.repeats {
                Some(first) if listed.contains(&first) && !matches!(attachment.part, Part::Image(_)) => {
                    plan.shown[index] = self.note(attachment, "This file is attached again. See above.");
                    first
                }
                _ => index,
            };
            if !order.contains(&original) {
                order.push(original);
            }
        }
        order
    }

    pub(super) fn note(&self, attachment: &Attachment, note: &str) -> Vec<Content> {
        vec![Content::Text(format!("{}[{note}]", self.heading(attachment)))]
    }

    async fn show(
        &mut self,
        index: usize,
        attachment: &Attachment,
        room: &mut Room,
        notices: &mut Vec<Notice>,
    ) -> Result<Shown> {
        if attachment.is_withheld {
            return Ok(self.leave_out(attachment, "file_withheld", "The user no longer has access to it.", notices));
        }
        if let Part::Image(_) = attachment.part
            && let Some(why) = self.why_no_image(room)
        {
            return Ok(self.leave_out(attachment, "image_left_out", &why, notices));
        }
        if !self.loaded.contains_key(&index) {
            let loaded = self.load(attachment, room.tokens + NOTE_TOKENS).await?;
            self.loaded.insert(index, loaded);
        }
        Ok(match &self.loaded[&index] {
            Loaded::Text { fenced, tokens, .. }
                if room.take(tokens.saturating_sub(NOTE_TOKENS), fenced.len() * 9 / 8) =>
            {
                Shown::InPlace(vec![Content::Text(self.heading(attachment) + fenced)])
            }
            Loaded::Text { blob, .. } | Loaded::LongText(blob) => Shown::InExcerpts(blob.clone()),
            Loaded::Image(image) if room.take(cost::of_image(image, self.turn.model), image.bytes.len() * 4 / 3) => {
                room.images -= 1;
                Shown::InPlace(
                    self.label(attachment).into_iter().chain([Content::Image(Image(image.clone()))]).collect(),
                )
            }
            Loaded::Image(_) => {
                room.is_full_for_images = true;
                self.leave_out(attachment, "image_left_out", NO_ROOM, notices)
            }
            Loaded::Unreadable(reason) => {
                let is_new = attachment.message + 1 == self.turn.history.len();
                if is_new {
                    let message = format!("{} could not be read. {reason}", attachment.name);
                    notices.push(Notice::new("file_unreadable", message));
                }
                let note = format!("This file was attached but could not be read, so there is no text of it. {reason}");
                Shown::InPlace(self.note(attachment, &note))
            }
        })
    }

    fn why_no_image(&self, room: &Room) -> Option<String> {
        let model = self.turn.model;
        if !model.vision {
            Some("This model cannot read images.".to_owned())
        } else if room.images == 0 {
            Some(format!("The model takes at most {} images.", model.max_images))
        } else {
            room.is_full_for_images.then(|| NO_ROOM.to_owned())
        }
    }

    /// Tells the user and the model why an attachment is not sent.
    fn leave_out(&self, attachment: &Attachment, code: &str, why: &str, notices: &mut Vec<Notice>) -> Shown {
        notices.push(Notice::new(code, format!("{} was left out. {why}", attachment.name)));
        Shown::InPlace(self.note(attachment, &format!("This attachment is not shown. {why}")))
    }

    /// What goes before an image. One that came with no name, as in OpenAI's requests, needs nothing.
    fn label(&self, attachment: &Attachment) -> Option<Content> {
        let Part::Image(part) = &attachment.part else { return None };
        if part.name.is_none() && part.alt.is_none() {
            return None;
        }
        let alt = clip(part.alt.as_deref().unwrap_or_default(), NOTE_TOKENS);
        Some(Content::Text(self.heading(attachment) + alt))
    }

    async fn load(&self, attachment: &Attachment, most_tokens: usize) -> Result<Loaded> {
        use ErrorKind::{NotFound, Unreadable, UnsupportedMediaType};
        match self.fetch(attachment, most_tokens).await {
            Err(error) if matches!(error.kind(), Unreadable | UnsupportedMediaType | NotFound) => {
                Ok(Loaded::Unreadable(error.to_string()))
            }
            other => other,
        }
    }

    async fn fetch(&self, attachment: &Attachment, most_tokens: usize) -> Result<Loaded> {
        let documents = self.turn.documents;
        let Part::File(part) = &attachment.part else {
            let fit = Fit { side: self.turn.model.max_image_side, bytes: self.turn.model.max_image_bytes };
            return documents.picture(&attachment.blob, fit).await.map(Loaded::Image);
        };
        let blob = documents.text(part).await?;
        if blob.size as usize > most_tokens * MAX_BYTES_A_TOKEN {
            return Ok(Loaded::LongText(blob));
        }
        let text = collect(documents.read(&blob).await?).await?;
        let fenced = fence(&attachment.blob, &with_page_markers(&attachment.blob, &String::from_utf8_lossy(&text)));
        let tokens = estimate(&fenced);
        Ok(if tokens <= most_tokens { Loaded::Text { blob, fenced, tokens } } else { Loaded::LongText(blob) })
    }
}
