//! A presentation's slides as pages, whatever format they came in.

mod order;

use attachd_core::{
    Cause, Label, Omitted, Shows, Sink,
    document::{self, Text},
};

pub(super) use self::order::{Frame, Shape};
use crate::formats::flow::{self, Block, Comment, comment_list};

/// Under the slide's number and its title.
const SECTION_LEVEL: u8 = 3;

#[derive(Default)]
pub(super) struct Slide {
    /// Its own size, if that is known.
    pub(super) frame: Option<Frame>,
    pub(super) shapes: Vec<Shape>,
    /// What its connectors join, as "A → B".
    pub(super) connections: Vec<String>,
    pub(super) artwork: Artwork,
    pub(super) notes: Vec<Block>,
    pub(super) comments: Vec<Comment>,
    pub(super) is_hidden: bool,
}

/// What a slide draws, apart from its template.
#[derive(Default)]
pub(super) struct Artwork {
    /// Rectangles. All its pictures count as one more, since they are sent anyway.
    pub(super) boxes: usize,
    /// Lines, arrows, ovals and the like.
    pub(super) shapes: usize,
    pub(super) is_diagram: bool,
}

impl Artwork {
    /// A rule under the title, or a panel or two, is ornament. More than that places and joins the words.
    fn shows_more_than_text(&self) -> bool {
        const ORNAMENT: usize = 2;
        self.is_diagram || self.boxes + 2 * self.shapes > ORNAMENT
    }
}

/// One end of a connector.
pub(super) struct End<'a> {
    /// Those of the shape that it touches.
    pub(super) words: &'a str,
    pub(super) has_arrow: bool,
}

pub(super) fn connection(start: &End<'_>, end: &End<'_>) -> String {
    match (start.has_arrow, end.has_arrow) {
        (false, true) => format!("{} → {}", start.words, end.words),
        (true, false) => format!("{} → {}", end.words, start.words),
        (true, true) => format!("{} ↔ {}", start.words, end.words),
        (false, false) => format!("{} — {}", start.words, end.words),
    }
}

impl Slide {
    fn blocks(&self) -> Vec<document::Block> {
        let headed = |heading: &str, blocks: Vec<document::Block>| {
            let heading = (!blocks.is_empty()).then(|| document::Block::heading(SECTION_LEVEL, Text::added(heading)));
            heading.into_iter().chain(blocks)
        };
        let connections = self.connections.iter().map(|connection| document::Block::bullet(connection.as_str()));
        let mut blocks = flow::finished(&order::read(&self.shapes, self.frame));
        blocks.extend(headed("Connectors", connections.collect()));
        blocks.extend(headed("Speaker notes", flow::finished(&self.notes)));
        blocks.extend(comment_list(SECTION_LEVEL, &self.comments));
        blocks
    }
}

pub(super) fn write(slides: &[Slide], sink: &mut Sink<'_>) {
    for (slide, number) in slides.iter().zip(1..) {
        let is_to_see = slide.artwork.shows_more_than_text();
        if is_to_see && !sink.draws_office() {
            let reason = "a diagram's words are read, but its lines and shapes are not drawn without LibreOffice";
            sink.omit_for(Cause::Unsupported, Omitted::page(number), reason);
        }
        let heading = format!("Slide {number}{}", if slide.is_hidden { " (hidden)" } else { "" });
        sink.start_page(Label::Slide);
        if is_to_see && sink.draws_office() {
            sink.page_shows(Some(Shows::Artwork));
        }
        sink.block(&document::Block::heading(1, Text::added(&heading)));
        flow::write(slide.blocks(), sink);
    }
}
