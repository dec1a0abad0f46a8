//! What a document is made of.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Address, Bounds, Place, Style, Text, figure};

/// A heading, a paragraph, a table or the like.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// What it is.
    pub kind: Kind,
    /// Its content. A table has none, but for any remark on its range of cells.
    pub text: Text,
    /// A table's. Each has a cell for each column.
    pub rows: Vec<Row>,
    /// Its page, from 1. A sink takes no notice of this: a block goes on the page that is open.
    pub page: usize,
    /// Where it is on that page.
    pub place: Place,
    /// How many quotations it is within.
    pub quotes: u8,
    /// If it was read by OCR, how sure that is of it, in percent.
    pub confidence: Option<u8>,
}

/// What a [`Block`] is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Kind {
    /// Running text.
    #[default]
    Paragraph,
    /// A title over what follows.
    Heading {
        /// From 1 to 6.
        level: u8,
    },
    /// One item of a list. A numbered one's text begins with its number.
    ListItem {
        /// How many lists it is within, besides its own.
        depth: u8,
        /// It has a bullet, and no number.
        is_bulleted: bool,
    },
    /// Rows of cells.
    Table {
        /// It is more of the table before it. A long table is read back in parts.
        continues: bool,
    },
    /// Text whose spaces and line breaks matter.
    Code {
        /// Empty if it is not known.
        language: String,
    },
    /// A formula that stands by itself, in LaTeX between dollar signs.
    Formula,
    /// The mark of a picture, with any words that describe it.
    Picture,
    /// What a table or a picture is called.
    Caption,
    /// A footnote, an endnote, a note in the margin, or a running header or footer.
    Note,
    /// The start of a page of a file within the file.
    Member,
}

/// One row of a table.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// One for each column.
    pub cells: Vec<Cell>,
    /// It names the columns.
    pub is_header: bool,
    /// A sheet's row has its cells.
    pub place: Place,
}

/// One place in a table's grid. A merged cell is in each place that it covers, and repeats its text
/// there unless that is long.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// As it is shown.
    pub text: Text,
    /// Its neighbours that are the same cell.
    pub joins: Joins,
    /// A number or an ISO 8601 date as a workbook stores it, where that is not `text`. Otherwise empty.
    pub value: String,
}

/// Which neighbours a [`Cell`] is merged with.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Joins {
    /// The one before it in its row.
    pub left: bool,
    /// The one in the row before.
    pub above: bool,
}

impl Joins {
    /// Whether the cell begins somewhere else.
    pub fn any(self) -> bool {
        self.left || self.above
    }
}

impl Block {
    /// A block with no place.
    pub fn new(kind: Kind, text: impl Into<Text>) -> Self {
        Self { kind, text: text.into(), ..Self::default() }
    }

    /// A paragraph.
    pub fn paragraph(text: impl Into<Text>) -> Self {
        Self::new(Kind::Paragraph, text)
    }

    /// A heading of a level from 1 to 6.
    pub fn heading(level: u8, text: impl Into<Text>) -> Self {
        Self::new(Kind::Heading { level }, text)
    }

    /// An item with a bullet, in a list that is within no other.
    pub fn bullet(text: impl Into<Text>) -> Self {
        Self::new(Kind::ListItem { depth: 0, is_bulleted: true }, text)
    }

    /// Code. `language` may be empty.
    pub fn code(language: &str, text: impl Into<Text>) -> Self {
        Self::new(Kind::Code { language: language.to_owned() }, text)
    }

    /// A table. [`Sink::row`](crate::Sink::row) can add further rows to it.
    pub fn table(rows: Vec<Row>) -> Self {
        Self { kind: Kind::Table { continues: false }, rows, ..Self::default() }
    }

    /// The box of its place, or else that around its words.
    pub fn bounds(&self) -> Option<Bounds> {
        if let Place::Bounds(bounds) = self.place {
            return Some(bounds);
        }
        let cells = self.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.text);
        cells.chain([&self.text]).filter_map(Text::bounds).reduce(Bounds::union)
    }

    /// The same, at a place.
    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

impl Row {
    /// A row of data.
    pub fn of(cells: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        Self { cells: cells.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A row that names the columns.
    pub fn header(cells: impl IntoIterator<Item = impl Into<Cell>>) -> Self {
        Self { is_header: true, ..Self::of(cells) }
    }

    /// Where the cell in this column, from 0, is on its sheet.
    pub fn address(&self, column: usize) -> Option<Address> {
        let Place::Cells(cells) = self.place else { return None };
        Some(Address { column: cells.first.column.checked_add(column.try_into().ok()?)?, ..cells.first })
    }
}

impl Cell {
    /// Its value if it has one, or else its own words. A further place of a merged figure has neither.
    pub fn exact(&self) -> Cow<'_, str> {
        let own = || self.text.spans().filter(|span| !span.style.contains(Style::ADDED)).map(|span| span.text);
        match () {
            () if self.joins.any() && figure::is_amount(&own().collect::<String>()) => "".into(),
            () if !self.value.is_empty() => self.value.as_str().into(),
            () if self.text.is_plain() => self.text.as_str().into(),
            () => own().collect::<String>().trim().to_owned().into(),
        }
    }

    /// A further place of a merged cell, or its first if it joins nothing.
    pub fn joining(text: Text, joins: Joins) -> Self {
        Self { text, joins, value: String::new() }
    }
}

impl<T: Into<Text>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
