//! Shares what is left of the window among the files, newest first.

use attachd_core::{BlobRef, ErrorKind, Notice, Part, Result};
use futures::TryStreamExt;

use super::{
    Prompter, cost,
    fence::{fence, with_page_markers},
};
use crate::{Fitted, Model, request::Content, shelf::Item, text::estimate};

/// No real text has more bytes to a token, so a longer file is not even read.
const MAX_BYTES_A_TOKEN: usize = 8;
/// The note that stands in for a file that is not shown.
const NOTE_TOKENS: usize = 56;
const UNLISTED_TOKENS: usize = 24;
/// The request's JSON, system prompt and tools.
const ENVELOPE_BYTES: usize = 8 << 10;
const NO_ROOM: &str = "The request has no room for it.";

/// What has been fetched of an item.
pub(super) enum Loaded {
    Text { blob: BlobRef, fenced: Option<(String, usize)> },
    Image(Fitted),
    Unreadable(String),
}

#[derive(Default)]
pub(super) struct Plan {
    /// For each item, what stands in its place.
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
            (self.tokens, self.bytes) = (self.tokens - tokens, self.bytes - bytes);
        }
        fits
    }
}

/// Roughly the tokens that an item would take whole, without reading it.
pub(super) fn guess(item: &Item, model: &Model) -> usize {
    3 * NOTE_TOKENS
        + if matches!(item.part, Part::Image(_)) {
            model.max_image_tokens
        } else {
            item.part.extracted().map_or(0, |it| it.text.size as usize / 2)
        }
}

impl Prompter<'_> {
    pub(super) async fn plan(&mut self, items: &[Item], tokens: usize, text_bytes: usize) -> Result<Plan> {
        let model = self.turn.model;
        let bytes = (model.max_request_bytes * self.share / 100).saturating_sub(text_bytes + ENVELOPE_BYTES);
        let mut room = Room {
            tokens: tokens.saturating_sub(UNLISTED_TOKENS),
            bytes,
            images: model.max_images,
            is_full_for_images: false,
        };
        let mut plan = Plan { shown: vec![Vec::new(); items.len()], ..Plan::default() };

        // First a heading and a note for each, so that the model at least knows what there is.
        let attached: Vec<usize> = (0..items.len()).rev().filter(|&index| !items[index].is_output).collect();
        let floor = room.tokens / 3;
        let listed = attached.iter().take_while(|&&index| {
            let heading = self.heading(&items[index]);
            room.tokens > floor && room.take(estimate(&heading) + NOTE_TOKENS, heading.len())
        });
        let listed: Vec<usize> = listed.copied().collect();
        if let unlisted @ 1.. = attached.len() - listed.len() {
            plan.closing.push(format!("[{unlisted} older attachments are left out for lack of room.]"));
            plan.notices.push(Notice::new(
                "files_left_out",
                format!("{unlisted} older attachments were left out: the model's context is full."),
            ));
        }

        // A file that is attached again is as new as its newest message, and stays where it first stood.
        let mut order: Vec<usize> = Vec::new();
        for &index in &listed {
            let first = items[index]
                .repeats
                .filter(|first| listed.contains(first) && !matches!(items[index].part, Part::Image(_)));
            if first.is_some() {
                plan.shown[index] = self.note(&items[index], "This file is attached again. See above.");
            }
            order.extend(Some(first.unwrap_or(index)).filter(|index| !order.contains(index)));
        }
        let mut partial = Vec::new();
        for (place, &index) in order.iter().enumerate() {
            // Whatever is cut needs room for its passages.
            let older: usize = order[place + 1..].iter().map(|&index| guess(&items[index], model)).sum();
            let spare = if partial.is_empty() { older.min(tokens / 8).min(2000) } else { (tokens / 3).min(8000) }
                .min(room.tokens);
            room.tokens -= spare;
            match self.show(index, &items[index], &mut room, &mut plan.notices).await? {
                Ok(shown) => plan.shown[index] = shown,
                Err(text) => partial.push((index, text)),
            }
            room.tokens += spare;
        }
        // A model that can read on needs room for what it reads.
        let for_excerpts = if self.can_read { room.tokens / 2 } else { room.tokens };
        self.excerpt(items, &partial, for_excerpts.min(room.bytes / MAX_BYTES_A_TOKEN), &mut plan).await?;
        Ok(plan)
    }

    pub(super) fn note(&self, item: &Item, note: &str) -> Vec<Content> {
        vec![Content::Text(format!("{}[{note}]", self.heading(item)))]
    }

    /// The item whole, or a note on why it cannot be shown. For a text that does not fit, its blob.
    async fn show(
        &mut self,
        index: usize,
        item: &Item,
        room: &mut Room,
        notices: &mut Vec<Notice>,
    ) -> Result<Result<Vec<Content>, BlobRef>> {
        let is_image = matches!(item.part, Part::Image(_));
        let is_new = item.message + 1 == self.turn.history.len();
        let (code, why) = if item.is_withheld {
            ("file_withheld", "The user no longer has access to it.".to_owned())
        } else if is_image && !self.turn.model.vision {
            ("image_left_out", "This model cannot read images.".to_owned())
        } else if is_image && room.images == 0 {
            ("image_left_out", format!("The model takes at most {} images.", self.turn.model.max_images))
        } else if is_image && room.is_full_for_images {
            ("image_left_out", NO_ROOM.to_owned())
        } else {
            self.load(index, item, room.tokens + NOTE_TOKENS).await?;
            match &self.loaded[&index] {
                Loaded::Text { fenced: Some((text, tokens)), .. }
                    if room.take(tokens.saturating_sub(NOTE_TOKENS), text.len() * 9 / 8) =>
                {
                    return Ok(Ok(vec![Content::Text(self.heading(item) + text)]));
                }
                Loaded::Text { blob, .. } => return Ok(Err(blob.clone())),
                Loaded::Image(image)
                    if room.take(cost::of_image(image, self.turn.model), image.bytes.len() * 4 / 3) =>
                {
                    room.images -= 1;
                    return Ok(Ok(self.label(item).into_iter().chain([Content::Image(image.clone())]).collect()));
                }
                Loaded::Image(_) => {
                    room.is_full_for_images = true;
                    ("image_left_out", NO_ROOM.to_owned())
                }
                Loaded::Unreadable(reason) => {
                    notices.extend(
                        is_new.then(|| {
                            Notice::new("file_unreadable", format!("{} could not be read. {reason}", item.name))
                        }),
                    );
                    return Ok(Ok(self.note(
                        item,
                        &format!("This file was attached but could not be read, so there is no text of it. {reason}"),
                    )));
                }
            }
        };
        notices.push(Notice::new(code, format!("{} was left out. {why}", item.name)));
        Ok(Ok(self.note(item, &format!("This attachment is not shown. {why}"))))
    }

    /// What goes before an image. One that came with no name, as in OpenAI's requests, needs nothing.
    fn label(&self, item: &Item) -> Option<Content> {
        let Part::Image(part) = &item.part else { return None };
        (part.name.is_some() || part.alt.is_some()).then(|| {
            Content::Text(self.heading(item) + crate::text::clip(part.alt.as_deref().unwrap_or_default(), NOTE_TOKENS))
        })
    }

    async fn load(&mut self, index: usize, item: &Item, tokens: usize) -> Result<()> {
        if self.loaded.contains_key(&index) {
            return Ok(());
        }
        let (files, model) = (self.turn.files, self.turn.model);
        let loaded = async {
            let Part::File(part) = &item.part else {
                return files.image(&item.blob, model.max_image_side, model.max_image_bytes).await.map(Loaded::Image);
            };
            let blob = files.text(part).await?;
            if blob.size as usize > tokens * MAX_BYTES_A_TOKEN {
                return Ok(Loaded::Text { blob, fenced: None });
            }
            let chunks: Vec<_> = files.read(&blob).await?.try_collect().await?;
            let text = fence(&item.blob, &with_page_markers(&item.blob, &String::from_utf8_lossy(&chunks.concat())));
            let cost = estimate(&text);
            Ok(Loaded::Text { blob, fenced: (cost <= tokens).then_some((text, cost)) })
        };
        let loaded = match loaded.await {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Unreadable | ErrorKind::UnsupportedMediaType | ErrorKind::NotFound
                ) =>
            {
                Loaded::Unreadable(error.to_string())
            }
            other => other?,
        };
        self.loaded.insert(index, loaded);
        Ok(())
    }
}
