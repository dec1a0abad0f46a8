//! The pictures within a file.

use std::collections::HashMap;

use super::Sink;
use crate::{
    Cause, Cid, Omitted,
    document::{Span, Style, Text, marks},
};

const MAX_PICTURES: usize = 1000;
/// A noncharacter, which no text holds. In what [`Sink::picture`] gives, one stands on each side of the number.
const PLACEHOLDER: char = '\u{fdd1}';
const NOT_SHOWN: &str = "[Picture, not shown]";

#[derive(Default)]
pub(super) struct Pictures {
    all: Vec<Vec<u8>>,
    /// Each picture's number, by its bytes.
    numbers: HashMap<Cid, usize>,
    draws_office: bool,
}

impl Pictures {
    /// `text`, with a mark for each placeholder.
    pub(super) fn marked(&self, text: &str) -> Text {
        let mut marked = Text::default();
        for (index, piece) in text.split(PLACEHOLDER).enumerate() {
            match piece.parse::<usize>() {
                Ok(number) if index % 2 == 1 && (1..=self.all.len()).contains(&number) => marked.append(&mark(number)),
                _ => marked.push_str(piece),
            }
        }
        marked
    }

    /// Forgets all but the first `count`.
    pub(super) fn truncate(&mut self, count: usize) {
        self.all.truncate(count);
        self.numbers.retain(|_, number| *number <= count);
    }
}

fn mark(number: usize) -> Text {
    Text::from_iter([Span { picture: Some(number), ..Span::styled(&marks::picture(number), Style::ADDED) }])
}

impl Sink<'_> {
    /// Adds a picture: PNG, JPEG, WebP, GIF or BMP. A model with vision is shown it.
    ///
    /// Put what this returns in a page's text, where the picture stands. It becomes `[Picture N]`.
    pub fn picture(&mut self, bytes: &[u8]) -> String {
        self.number_of(bytes).map_or_else(|| NOT_SHOWN.to_owned(), |it| format!("{PLACEHOLDER}{it}{PLACEHOLDER}"))
    }

    /// As [`Self::picture`], for a block's text.
    pub fn picture_mark(&mut self, bytes: &[u8]) -> Text {
        self.number_of(bytes).map_or_else(|| Text::added(NOT_SHOWN), mark)
    }

    /// Says whether slides and metafiles can be drawn. Where they cannot, a reader names them as omissions.
    pub fn set_draws_office(&mut self, draws_office: bool) {
        self.pictures.draws_office = draws_office;
    }

    /// See [`Self::set_draws_office`].
    pub fn draws_office(&self) -> bool {
        self.pictures.draws_office
    }

    /// The pictures so far, in the order of their numbers.
    pub fn pictures(&self) -> &[Vec<u8>] {
        &self.pictures.all
    }

    fn number_of(&mut self, bytes: &[u8]) -> Option<usize> {
        let (cid, Pictures { all, numbers, .. }) = (Cid::of(bytes), &mut self.pictures);
        if !numbers.contains_key(&cid) && all.len() < MAX_PICTURES {
            all.push(bytes.to_vec());
            numbers.insert(cid, all.len());
        }
        let number = numbers.get(&cid).copied();
        if number.is_none() {
            let reason = format!("only the first {MAX_PICTURES} pictures of a file are kept");
            self.omit_for(Cause::Limit, Omitted::Other("further pictures".to_owned()), &reason);
        }
        number
    }
}
