//! PowerPoint 97 files, slide by slide. See [MS-PPT].
//!
//! [MS-PPT]: https://learn.microsoft.com/openspecs/office_file_formats/ms-ppt/

use std::{collections::HashMap, io::Cursor};

use anydoc::Format;
use attachd_core::{Result, Sink};

use super::{Compound, convert, slides::Slide, stream, u32_at};
use crate::formats::pictures;

const NOTES_ATOM: u16 = 0x03f1;
const SLIDE_ENTRY: u16 = 0x03f3;
const TEXT_HEADER: u16 = 0x0f9f;
const TEXT_WIDE: u16 = 0x0fa0;
const TEXT_NARROW: u16 = 0x0fa8;
const SLIDE_LIST: u16 = 0x0ff0;
const PICTURE_ENTRY: u16 = 0xf007;
const SHAPE_PROPERTIES: u16 = 0xf00b;
/// The property that gives a picture's place among the entries, from 1.
const PICTURE_PROPERTY: usize = 0x4104;
const MAX_DEPTH: usize = 32;

// The instances of `SLIDE_LIST`.
const OF_SLIDES: u16 = 0;
const OF_NOTES: u16 = 2;

#[derive(Clone, Copy)]
struct Record<'a> {
    is_container: bool,
    instance: u16,
    kind: u16,
    body: &'a [u8],
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let head = u32_at(bytes, 0)?;
        let length = u32_at(bytes, 4)?;
        let (body, rest) = bytes.get(8..)?.split_at_checked(length)?;
        bytes = rest;
        Some(Record { is_container: head & 15 == 15, instance: head as u16 >> 4, kind: (head >> 16) as u16, body })
    })
}

/// The converter does not say where a slide ends, so it serves only for files that this cannot follow.
pub(super) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<String> {
    match slides(bytes, sink) {
        Some(slides) if !slides.is_empty() => Ok(Slide::join(slides)),
        _ => convert(bytes, Format::Ppt, sink),
    }
}

fn slides(bytes: &[u8], sink: &mut Sink<'_>) -> Option<Vec<Slide>> {
    let mut file = Compound::open(Cursor::new(bytes)).ok()?;
    let data = stream(&mut file, "PowerPoint Document")?;
    let user = stream(&mut file, "Current User")?;
    let directory = Directory::read(&data, u32_at(&user, 16)?)?;
    let document = directory.object(directory.root)?;

    let mut notes: HashMap<usize, String> = HashMap::new();
    for page in directory.pages(document, OF_NOTES) {
        if let Some(slide) = slide_of_notes(page.record) {
            notes.insert(slide, page.text);
        }
    }
    let stored = stream(&mut file, "Pictures").unwrap_or_default();
    let entries = within(document, PICTURE_ENTRY, 0);
    let mut slides = Vec::new();
    for mut page in directory.pages(document, OF_SLIDES) {
        for number in within(page.record, SHAPE_PROPERTIES, 0).into_iter().filter_map(picture_of_shape) {
            let picture = entries.get(number.wrapping_sub(1)).and_then(|&entry| picture_bytes(entry, &stored));
            if let Some(mark) = picture.and_then(|bytes| pictures::mark(bytes, sink)) {
                page.text.extend([&mark, "\n\n"]);
            }
        }
        slides.push(Slide { body: page.text, notes: notes.remove(&page.id).unwrap_or_default(), comments: Vec::new() });
    }
    Some(slides)
}

/// The records of one kind, at any depth.
fn within(record: Record<'_>, kind: u16, depth: usize) -> Vec<Record<'_>> {
    if record.kind == kind {
        return vec![record];
    }
    if !record.is_container || depth == MAX_DEPTH {
        return Vec::new();
    }
    records(record.body).flat_map(|inner| within(inner, kind, depth + 1)).collect()
}

fn picture_of_shape(properties: Record<'_>) -> Option<usize> {
    let mut each = properties.body.chunks_exact(6).take(properties.instance.into());
    u32_at(each.find(|property| u32_at(property, 0).is_some_and(|id| id & 0xffff == PICTURE_PROPERTY))?, 2)
}

/// An entry says where in `stored` its picture is. Before the bytes are one or two ids, and a tag.
fn picture_bytes<'a>(entry: Record<'_>, stored: &'a [u8]) -> Option<&'a [u8]> {
    let picture = records(stored.get(u32_at(entry.body, 28)?..)?).next()?;
    picture.body.get(if picture.instance % 2 == 1 { 33 } else { 17 }..)
}

/// The id of the slide that a page of notes belongs to.
fn slide_of_notes(notes: Record<'_>) -> Option<usize> {
    let atom = records(notes.body).find(|record| record.kind == NOTES_ATOM)?;
    u32_at(atom.body, 0)
}

/// A slide, or a slide's notes.
struct Page<'a> {
    id: usize,
    record: Record<'a>,
    text: String,
}

/// Where each object is.
struct Directory<'a> {
    data: &'a [u8],
    offsets: HashMap<usize, usize>,
    /// The id of the document's own object.
    root: usize,
}

impl<'a> Directory<'a> {
    /// Follows the chain of edits from the newest, which is at `edit_at`.
    fn read(data: &'a [u8], mut edit_at: usize) -> Option<Self> {
        let body = |at: usize| Some(records(data.get(at..)?).next()?.body);
        let root = u32_at(body(edit_at)?, 16)?;
        let mut offsets = HashMap::new();
        loop {
            let edit = body(edit_at)?;
            let mut numbers = body(u32_at(edit, 12)?)?.chunks_exact(4).filter_map(|number| u32_at(number, 0));
            while let Some(run) = numbers.next() {
                let first_id = run & 0xf_ffff;
                let count = run >> 20;
                for (id, offset) in (first_id..).zip(numbers.by_ref().take(count)) {
                    offsets.entry(id).or_insert(offset);
                }
            }
            let earlier = u32_at(edit, 8)?;
            if earlier == 0 || earlier >= edit_at {
                return Some(Self { data, offsets, root });
            }
            edit_at = earlier;
        }
    }

    fn object(&self, id: usize) -> Option<Record<'a>> {
        let offset = *self.offsets.get(&id)?;
        records(self.data.get(offset..)?).next()
    }

    /// The pages in one of the document's lists.
    fn pages(&self, document: Record<'_>, instance: u16) -> Vec<Page<'a>> {
        let listed: Vec<Record<'_>> = records(document.body)
            .filter(|list| list.kind == SLIDE_LIST && list.instance == instance)
            .flat_map(|list| records(list.body))
            .collect();
        let entries = listed.chunk_by(|_, next| next.kind != SLIDE_ENTRY);
        entries.filter_map(|entry| self.page(entry)).collect()
    }

    /// An entry of a list names an object, and is followed by the text of its placeholders.
    fn page(&self, entry: &[Record<'_>]) -> Option<Page<'a>> {
        let record = self.object(u32_at(entry[0].body, 0)?)?;
        let id = u32_at(entry[0].body, 12)?;
        let mut text = Text::default();
        for &listed in entry {
            text.gather(listed, 0);
        }
        text.gather(record, 0);
        Some(Page { id, record, text: text.out })
    }
}

#[derive(Default)]
struct Text {
    out: String,
    is_title: bool,
}

impl Text {
    fn gather(&mut self, record: Record<'_>, depth: usize) {
        match record.kind {
            TEXT_HEADER => self.is_title = matches!(u32_at(record.body, 0), Some(0 | 6)),
            TEXT_WIDE => self.push(&encoding_rs::UTF_16LE.decode(record.body).0),
            TEXT_NARROW => self.push(&encoding_rs::mem::decode_latin1(record.body)),
            _ if record.is_container && depth < MAX_DEPTH => {
                for inner in records(record.body) {
                    self.gather(inner, depth + 1);
                }
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        // An asterisk alone stands for the slide's number or the date.
        let lines: Vec<&str> =
            text.split(['\r', '\u{b}']).map(str::trim).filter(|line| !matches!(*line, "" | "*")).collect();
        if lines.is_empty() {
            return;
        }
        let block = if self.is_title { format!("## {}", lines.join(" ")) } else { lines.join("\n") };
        self.out.push_str(&block);
        self.out.push_str("\n\n");
    }
}
