//! Documents of Word 97 to Word 2003. See [MS-DOC].
//!
//! [MS-DOC]: https://learn.microsoft.com/openspecs/office_file_formats/ms-doc/

mod file;
mod formatting;
mod lists;
mod objects;
mod paragraphs;
mod styles;

use std::{collections::HashMap, ops::Range};

use attachd_core::{Cause, Error, Omitted, Result, Sink};

pub(super) use self::lists::{numerals, pattern};
use self::{
    file::{File, Story, Table, Text, entries, strings, take_string},
    formatting::Runs,
    lists::Lists,
    objects::Drawings,
    styles::Styles,
};
use super::{
    Compound,
    compound::{u16_at, u32_at},
    locked,
};
use crate::formats::{
    decode,
    flow::{self, Comment, Document, Look, Paragraph, fields::Fields},
    xml::damaged,
};

struct Reader<'a, 's> {
    file: File<'a>,
    sink: &'a mut Sink<'s>,
    text: Text<'a>,
    character_runs: Runs<'a>,
    paragraph_runs: Runs<'a>,
    styles: Styles<'a>,
    lists: Lists,
    drawings: Drawings<'a>,
    authors: Vec<String>,
    /// The text of each note that is yet to be read, by where its mark is.
    notes: HashMap<usize, Range<usize>>,
    /// How many notes and text boxes the reading is within.
    depth: usize,
    document: Document,
}

pub(super) fn read(compound: &mut Compound<'_>, sink: &mut Sink<'_>) -> Result<Document> {
    const LAST_OF_WORD_95: usize = 105;
    const IS_LOCKED: usize = 0x100;
    const HAS_SECOND_TABLE: usize = 0x200;
    let main = compound.stream("WordDocument").ok_or_else(damaged)?;
    let (version, flags) = u16_at(&main, 2).zip(u16_at(&main, 10)).ok_or_else(damaged)?;
    if flags & IS_LOCKED != 0 {
        return Err(locked());
    }
    if version <= LAST_OF_WORD_95 {
        return read_word_95(&main, flags, sink);
    }
    let tables =
        compound.stream(if flags & HAS_SECOND_TABLE != 0 { "1Table" } else { "0Table" }).ok_or_else(damaged)?;
    let data = compound.stream("Data").unwrap_or_default();
    let file = File { main: &main, tables: &tables, data: &data };
    let notes = |marks, story, texts| {
        let marks = entries(file.table(marks), 2).into_iter().map(|mark| mark.range.start);
        marks.zip(file.parts(story, texts, 0))
    };
    let footnotes = notes(Table::FootnoteMarks, Story::Footnotes, Table::FootnoteTexts);
    let reader = Reader {
        file,
        sink,
        text: Text::read(file).ok_or_else(damaged)?,
        character_runs: Runs::of_characters(file),
        paragraph_runs: Runs::of_paragraphs(file),
        styles: Styles::read(file),
        lists: Lists::read(file).unwrap_or_default(),
        drawings: Drawings::read(file),
        authors: strings(file.table(Table::ChangeAuthors)).into_iter().map(|(name, _)| name).collect(),
        notes: footnotes.chain(notes(Table::EndnoteMarks, Story::Endnotes, Table::EndnoteTexts)).collect(),
        depth: 0,
        document: Document::default(),
    };
    Ok(reader.read())
}

/// The day of a time that Word packs into 32 bits, in ISO 8601.
pub(super) fn day(time: u32) -> String {
    let (year, month, day) = (1900 + (time >> 20 & 0x1ff), time >> 16 & 15, time >> 11 & 31);
    if month == 0 { String::new() } else { format!("{year}-{month:02}-{day:02}") }
}

impl Reader<'_, '_> {
    fn read(mut self) -> Document {
        const SEPARATORS: usize = 6;
        self.document.body = self.story(self.file.story(Story::Body));
        // Each section has six: the even and odd headers and footers, and then those of its first page.
        for (index, range) in
            self.file.parts(Story::Margins, Table::Margins, 0).into_iter().skip(SEPARATORS).enumerate()
        {
            let band = self.story(range);
            if matches!(index % 6, 0 | 1 | 4) { &mut self.document.headers } else { &mut self.document.footers }
                .push(band);
        }
        self.document.comments = self.comments();
        self.document
    }

    fn comments(&mut self) -> Vec<Comment> {
        let file = self.file;
        let mut authors = file.table(Table::CommentAuthors);
        let authors: Vec<String> = std::iter::from_fn(|| take_string(&mut authors)).collect();
        let starts = entries(file.table(Table::PassageStarts), 4);
        let tagged = strings(file.table(Table::PassageTags)).into_iter().zip(starts).filter_map(|((_, tag), start)| {
            let end = u32_at(file.table(Table::PassageEnds), 4 * u16_at(start.data, 0)?)?;
            Some((u32_at(tag, 2)?, start.range.start..end))
        });
        let passages: HashMap<usize, Range<usize>> = tagged.collect();
        let marks = entries(file.table(Table::CommentMarks), 30);
        let comment = |(mark, text): (file::Entry<'_>, Range<usize>)| {
            let passage = u32_at(mark.data, 26).and_then(|tag| self.text.units.get(passages.get(&tag)?.clone()));
            let passage: Vec<u16> = passage.unwrap_or_default().iter().take(1000).copied().collect();
            Comment {
                author: u16_at(mark.data, 20).and_then(|index| authors.get(index)).cloned().unwrap_or_default(),
                place: Comment::quoting(&unformatted(&String::from_utf16_lossy(&passage)).words()),
                text: flow::flat(&self.story(text)),
            }
        };
        marks.into_iter().zip(file.parts(Story::Comments, Table::CommentTexts, 0)).map(comment).collect()
    }
}

/// Text as it is stored, without its fields' instructions.
fn unformatted(text: &str) -> Paragraph {
    let (mut paragraph, mut fields, look) = (Paragraph::default(), Fields::default(), Look::default());
    for char in text.chars() {
        match char {
            '\u{13}' => fields.begin(),
            '\u{14}' => fields.separate(),
            '\u{15}' => fields.end(&mut paragraph, &look),
            '\u{7}' => fields.push("\t", &look, &mut paragraph),
            '\r' => fields.push("\n", &look, &mut paragraph),
            '\u{1e}' => fields.push("-", &look, &mut paragraph),
            _ => fields.push(char.encode_utf8(&mut [0; 4]), &look, &mut paragraph),
        }
    }
    paragraph
}

fn read_word_95(main: &[u8], flags: usize, sink: &mut Sink<'_>) -> Result<Document> {
    const IS_QUICK_SAVE: usize = 4;
    if flags & IS_QUICK_SAVE != 0 {
        return Err(Error::unreadable(
            "The document is a quick save of Word 95 or older. Save it as .docx, and attach it again.",
        ));
    }
    let text =
        u32_at(main, 0x18).zip(u32_at(main, 0x1c)).and_then(|(start, end)| main.get(start..end)).ok_or_else(damaged)?;
    let lost = "its tables' layout, its pictures, and the marks of hidden and deleted text";
    sink.omit_for(
        Cause::Unsupported,
        Omitted::Other(lost.to_owned()),
        "of a file of Word 95 or older, only the words are read",
    );
    Ok(Document {
        body: decode(text).split('\r').map(|line| unformatted(line).into()).collect(),
        ..Document::default()
    })
}
