//! The map's own form: steps that walk through the Markdown and say what each stretch of it is.
//!
//! A step moves on by `skip` bytes of markup, and then by `length` bytes of content. The form is stored, so a change to
//! it needs a new [`VERSION`](super::VERSION).

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::document::{Bounds, Joins, Kind, Place, Style};

#[derive(Serialize, Deserialize)]
pub(crate) enum Step<'a> {
    /// A block begins, or a table's first row.
    Block {
        skip: u32,
        kind: Cow<'a, Kind>,
        place: Cow<'a, Place>,
        quotes: u8,
        confidence: Option<u8>,
    },
    /// A row begins. It follows its table's `Block`, or the `End` of the row before.
    Row {
        skip: u32,
        is_header: bool,
        place: Cow<'a, Place>,
    },
    /// The block or the row ends.
    End {
        skip: u32,
    },
    /// Between two entries.
    Skip {
        skip: u32,
    },
    /// A cell begins, with some plain content.
    Cell {
        skip: u32,
        length: u32,
    },
    /// Of the cell that has begun.
    Joins(Joins),
    Value(&'a str),
    Plain {
        skip: u32,
        length: u32,
    },
    Span {
        skip: u32,
        length: u32,
        style: Style,
        bounds: Option<Bounds>,
    },
    /// Of the span before it.
    Link(&'a str),
    Picture(usize),
    /// A line break in a cell, which is written `<br>`.
    Break,
}

impl Step<'_> {
    pub(crate) fn write(&self, steps: &mut Vec<u8>) {
        postcard::to_io(self, steps).expect("memory takes all that is written");
    }
}
