//! A presentation's slides as pages, whatever format they came in.

mod order;

use attachd_core::{Label, Omitted, Sink};

pub(super) use self::order::{Frame, Shape};
use crate::formats::flow::{self, Block, Comment, comment_list};

/// This many connectors and hand-drawn shapes make a diagram.
const DIAGRAM_SHAPES: usize = 3;

#[derive(Default)]
pub(super) struct Slide {
    pub(super) shapes: Vec<Shape>,
    /// What its connectors join, as "A → B".
    pub(super) connections: Vec<String>,
    /// How many connectors and hand-drawn shapes it has.
    pub(super) lines: usize,
    pub(super) notes: Vec<Block>,
    pub(super) comments: Vec<Comment>,
    pub(super) is_hidden: bool,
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
    fn sections(&self) -> Vec<String> {
        let headed = |heading: &str, text: String| if text.is_empty() { text } else { format!("{heading}\n\n{text}") };
        let connections: Vec<String> = self.connections.iter().map(|connection| format!("- {connection}")).collect();
        let mut sections = vec![
            flow::markdown(&order::read(&self.shapes)),
            headed("### Connectors", connections.join("\n")),
            headed("### Speaker notes", flow::markdown(&self.notes)),
            comment_list("### Comments", &self.comments),
        ];
        sections.retain(|section| !section.is_empty());
        sections
    }
}

/// Writes nothing if no slide has anything.
pub(super) fn write(slides: &[Slide], sink: &mut Sink<'_>) {
    let pages: Vec<Vec<String>> = slides.iter().map(Slide::sections).collect();
    if pages.iter().all(Vec::is_empty) {
        return;
    }
    for ((slide, mut sections), number) in slides.iter().zip(pages).zip(1..) {
        if slide.lines >= DIAGRAM_SHAPES {
            sink.omit(Omitted::page(number), "a diagram's words are read, but its lines and shapes are not drawn");
        }
        sections.insert(0, format!("# Slide {number}{}", if slide.is_hidden { " (hidden)" } else { "" }));
        sink.page(Label::Slide, &(sections.join("\n\n") + "\n"));
    }
}
