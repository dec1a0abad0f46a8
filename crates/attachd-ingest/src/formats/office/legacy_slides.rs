//! PowerPoint 97 files, slide by slide. See [MS-PPT].
//!
//! [MS-PPT]: https://learn.microsoft.com/openspecs/office_file_formats/ms-ppt/

use std::{collections::HashMap, io::Cursor};

use anydoc::Format;
use attachd_core::Result;

use super::{Compound, convert, slides::Slide, stream, u32_at};

const NOTES_ATOM: u16 = 0x03f1;
const SLIDE_ENTRY: u16 = 0x03f3;
const TEXT_HEADER: u16 = 0x0f9f;
const TEXT_WIDE: u16 = 0x0fa0;
const TEXT_NARROW: u16 = 0x0fa8;
const SLIDE_LIST: u16 = 0x0ff0;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
struct Record<'a> {
    is_container: bool,
    instance: u16,
    kind: u16,
    body: &'a [u8],
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (head, (body, rest)) = (u32_at(bytes, 0)?, bytes.get(8..)?.split_at_checked(u32_at(bytes, 4)?)?);
        bytes = rest;
        Some(Record { is_container: head & 15 == 15, instance: head as u16 >> 4, kind: (head >> 16) as u16, body })
    })
}

/// The converter does not say where a slide ends, so it serves only for files that this cannot follow.
pub(super) fn read(bytes: &[u8]) -> Result<String> {
    slides(bytes)
        .filter(|slides| !slides.is_empty())
        .map_or_else(|| convert(bytes, Format::Ppt), |slides| Ok(Slide::join(slides)))
}

fn slides(bytes: &[u8]) -> Option<Vec<Slide>> {
    let mut file = Compound::open(Cursor::new(bytes)).ok()?;
    let (data, user) = (stream(&mut file, "PowerPoint Document")?, stream(&mut file, "Current User")?);
    let (offsets, root) = directory(&data, u32_at(&user, 16)?)?;
    let object = |id: usize| records(data.get(*offsets.get(&id)?..)?).next();
    let document = object(root)?;
    // An entry of a list names an object, and is followed by the text of its placeholders.
    let list = |instance: u16| {
        let all: Vec<Record<'_>> = records(document.body)
            .filter(|it| it.kind == SLIDE_LIST && it.instance == instance)
            .flat_map(|it| records(it.body))
            .collect();
        let entries = all.chunk_by(|_, next| next.kind != SLIDE_ENTRY).filter_map(|entry| {
            let page = object(u32_at(entry[0].body, 0)?)?;
            let mut text = Text::default();
            entry.iter().chain([&page]).for_each(|record| text.gather(*record, 0));
            Some((u32_at(entry[0].body, 12)?, page, text.out))
        });
        entries.collect::<Vec<_>>()
    };
    let owner = |page: Record<'_>| u32_at(records(page.body).find(|record| record.kind == NOTES_ATOM)?.body, 0);
    let mut notes: HashMap<usize, String> =
        list(2).into_iter().filter_map(|(_, page, text)| Some((owner(page)?, text))).collect();
    Some(
        list(0)
            .into_iter()
            .map(|(id, _, body)| Slide { body, notes: notes.remove(&id).unwrap_or_default(), comments: Vec::new() })
            .collect(),
    )
}

/// Where each object is, following the chain of edits from the newest, and the id of the root.
fn directory(data: &[u8], mut edit_at: usize) -> Option<(HashMap<usize, usize>, usize)> {
    let body = |at: usize| Some(records(data.get(at..)?).next()?.body);
    let (root, mut offsets) = (u32_at(body(edit_at)?, 16)?, HashMap::new());
    loop {
        let edit = body(edit_at)?;
        let mut numbers = body(u32_at(edit, 12)?)?.chunks_exact(4).filter_map(|number| u32_at(number, 0));
        while let Some(run) = numbers.next() {
            for (id, offset) in (run & 0xf_ffff..).zip(numbers.by_ref().take(run >> 20)) {
                offsets.entry(id).or_insert(offset);
            }
        }
        match u32_at(edit, 8)? {
            earlier if earlier > 0 && earlier < edit_at => edit_at = earlier,
            _ => return Some((offsets, root)),
        }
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
                records(record.body).for_each(|inner| self.gather(inner, depth + 1))
            }
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        // An asterisk alone stands for the slide's number or the date.
        let lines: Vec<&str> =
            text.split(['\r', '\u{b}']).map(str::trim).filter(|line| !matches!(*line, "" | "*")).collect();
        if !lines.is_empty() {
            self.out += &if self.is_title { format!("## {}\n\n", lines.join(" ")) } else { lines.join("\n") + "\n\n" };
        }
    }
}
