//! The images that a user attached: as they are, or as their text for a model without vision.

use attachd_core::{Error, Extent, Part, Result};
use attachd_read::{Drawn, View};
use attachd_search::clip;

use super::{
    Room,
    budget::{NOTE_TOKENS, Planner},
    fence::fence,
    files::{is_the_files_fault, reason},
};
use crate::{
    Model,
    request::{Content, Image},
};

const NO_ROOM: &str = "The request has no room for it.";
const NO_VISION: &str = "This model cannot read images.";

pub(super) fn needs_vision(model: &Model) -> Error {
    Error::invalid(format!("The model {} cannot read images. Choose one with vision, or remove the image.", model.id))
}

/// A drawing's tiles, each after a label that says what it is.
pub(crate) fn labelled(what: &str, drawn: &Drawn) -> Vec<Content> {
    let count = drawn.tiles.len();
    let flaw = drawn.flaw.as_ref().map(|flaw| format!("; {flaw}")).unwrap_or_default();
    let each = drawn.tiles.iter().zip(1..).flat_map(|(tile, number)| {
        let part = if count > 1 { format!(", tile {number} of {count} in reading order") } else { String::new() };
        [Content::Text(format!("[{what}{part}{flaw}]")), Content::Image(Image(tile.clone()))]
    });
    each.collect()
}

impl Planner<'_> {
    /// Places an image if it fits beside `kept` tokens.
    pub(super) async fn place_image(&mut self, index: usize, kept: usize) -> Result<()> {
        let model = self.prompter.turn.model;
        let room = self.room.with_tokens(self.room.tokens.saturating_sub(kept));
        if !model.vision {
            return self.place_its_text(index, room).await;
        }
        if room.images == 0 {
            self.leave_out(
                index,
                "image_left_out",
                &format!("The model takes at most {} images.", self.prompter.max_images),
            );
        } else if self.is_full_for_images {
            self.leave_out(index, "image_left_out", NO_ROOM);
        } else {
            match self.prompter.turn.document(&self.attachments[index])?.draw_one(View::Whole, model.fit).await {
                Err(error) if is_the_files_fault(&error) => self.tell_unreadable(index, &error),
                Err(error) if !self.is_new(index) => self.leave_out(index, "image_left_out", &reason(&error)),
                drawn => {
                    let mut drawn = drawn?;
                    if let Part::Image(part) = &self.attachments[index].part {
                        drawn.flaw = drawn.flaw.or(part.omission.as_deref().map(|it| clip(it, NOTE_TOKENS).to_owned()));
                    }
                    self.place_tiles(index, &drawn, room);
                }
            }
        }
        Ok(())
    }

    /// As many of an image's tiles as `room` holds.
    fn place_tiles(&mut self, index: usize, drawn: &Drawn, mut room: Room) {
        let attachment = &self.attachments[index];
        let tiles: Vec<Vec<Content>> = match &drawn.tiles[..] {
            [only] if drawn.flaw.is_none() => vec![vec![Content::Image(Image(only.clone()))]],
            _ => labelled(&attachment.alias, drawn).chunks(2).map(<[Content]>::to_vec).collect(),
        };
        let tariff = self.prompter.tariff;
        let count = tiles.iter().take_while(|tile| room.take(Room::of(tile, tariff))).count();
        if count == 0 {
            self.is_full_for_images = true;
            return self.leave_out(index, "image_left_out", NO_ROOM);
        }
        let mut content = tiles[..count].concat();
        self.room.spend(Room::of(&content, tariff));
        self.plan.ledger.of(attachment).extent =
            if count < tiles.len() || drawn.flaw.is_some() { Extent::Part } else { Extent::Whole };
        if count < tiles.len() {
            let lack = format!("only the first {count} of its {} tiles fit in the request", tiles.len());
            content.push(Content::Text(format!("[The rest of this image is not shown: {lack}.]")));
            self.loss(index, "image_left_out", format!("The end of {} was left out: {lack}.", attachment.name));
        }
        if let Some(flaw) = &drawn.flaw {
            self.loss(index, "picture_flawed", format!("The model got only a part of {}: {flaw}.", attachment.name));
        }
        self.plan.shown[index] = self.label(index).into_iter().chain(content).collect();
    }

    /// What goes before an image. One that came with no name, as in OpenAI's requests, needs nothing.
    fn label(&self, index: usize) -> Option<Content> {
        let attachment = &self.attachments[index];
        let Part::Image(part) = &attachment.part else { return None };
        if part.name.is_none() && part.alt.is_none() {
            return None;
        }
        let alt = clip(part.alt.as_deref().unwrap_or_default(), NOTE_TOKENS);
        Some(Content::Text(self.prompter.heading(attachment) + alt))
    }

    /// For a model without vision. The new message's image fails the turn if it has no text.
    async fn place_its_text(&mut self, index: usize, room: Room) -> Result<()> {
        let (turn, attachment) = (self.prompter.turn, &self.attachments[index]);
        let text = match turn.document(attachment)?.recognise(View::Whole).await {
            Ok(text) if !text.is_empty() => text,
            _ if self.is_new(index) => return Err(needs_vision(turn.model)),
            _ => {
                self.leave_out(index, "image_left_out", NO_VISION);
                return Ok(());
            }
        };
        let content = vec![Content::Text(fence(&attachment.blob, &text))];
        let need = Room::of(&content, self.prompter.tariff);
        if !room.holds(need) {
            self.leave_out(index, "image_left_out", &format!("{NO_VISION} The request has no room for its text."));
            return Ok(());
        }
        self.room.spend(need);
        self.plan.shown[index] = content;
        self.note(index, "You cannot see this image. This is its text as OCR read it, which may have mistakes.");
        self.plan.ledger.of(attachment).extent = Extent::Part;
        let message = format!("{NO_VISION} It got only the text that OCR read in {}.", attachment.name);
        self.loss(index, "image_as_text", message);
        Ok(())
    }
}
