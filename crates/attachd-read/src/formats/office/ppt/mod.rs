//! Presentations of PowerPoint 97 to PowerPoint 2003. See [MS-PPT].
//!
//! [MS-PPT]: https://learn.microsoft.com/openspecs/office_file_formats/ms-ppt/

mod directory;
mod shapes;
mod text;

use std::collections::HashMap;

use attachd_core::{Result, Sink};

use self::{
    directory::{Directory, List, Page},
    shapes::Reader,
    text::{STRING, Shared},
};
use super::{
    Compound,
    compound::{PICTURE_ENTRY, Record, records, u16_at, u32_at, utf16},
    locked,
    slides::{Frame, Shape, Slide},
};
use crate::formats::{
    flow::{Comment, Look, Paragraph},
    xml::damaged,
};

const DOCUMENT_FACTS: u16 = 0x03e9;
const SLIDE_FACTS: u16 = 0x03ef;
const NOTES_FACTS: u16 = 0x03f1;
const SHOW_FACTS: u16 = 0x03f9;
const MARGINS: u16 = 0x0fd9;
const MARGIN_FACTS: u16 = 0x0fda;
const NEWER_RECORDS: u16 = 0x138b;
const COMMENT: u16 = 0x2ee0;

pub(super) fn read(file: &mut Compound<'_>, sink: &mut Sink<'_>) -> Result<Vec<Slide>> {
    const LOCKED: usize = 0xf3d1_c4df;
    let data = file.stream("PowerPoint Document").ok_or_else(damaged)?;
    let user = file.stream("Current User").ok_or_else(damaged)?;
    if u32_at(&user, 12) == Some(LOCKED) {
        return Err(locked());
    }
    let directory = u32_at(&user, 16).and_then(|edit| Directory::read(&data, edit)).ok_or_else(damaged)?;
    let document = directory.document().ok_or_else(damaged)?;
    let stored = file.stream("Pictures").unwrap_or_default();
    let mut reader =
        Reader { shared: Shared::read(document), pictures: document.within(PICTURE_ENTRY), stored: &stored, sink };
    let notes = directory.pages(document, List::Notes).into_iter();
    let mut notes: HashMap<usize, Page<'_>> =
        notes.filter_map(|page| Some((fact(&page, NOTES_FACTS, 0)?, page))).collect();
    let mut masters: HashMap<usize, Page<'_>> =
        directory.pages(document, List::Masters).into_iter().map(|it| (it.id, it)).collect();
    let mut slides = Vec::new();
    for page in directory.pages(document, List::Slides) {
        let mut slide = reader.slide(&page);
        let show_flags = page.record.child(SHOW_FACTS).and_then(|facts| u16_at(facts.body, 10));
        slide.is_hidden = show_flags.is_some_and(|flags| flags & 4 != 0);
        slide.frame = frame(document);
        slide.comments = comments(page.record);
        let own_notes = notes.remove(&page.id).map(|notes| reader.slide(&notes).shapes).unwrap_or_default();
        slide.notes = own_notes.into_iter().flat_map(|shape| shape.blocks).collect();
        // What every slide of a kind shows is read with the first of them.
        if let Some(master) = fact(&page, SLIDE_FACTS, 12).and_then(|id| masters.remove(&id)) {
            slide.shapes.extend(reader.fixed_text(&master));
        }
        let margins = page
            .record
            .child(MARGINS)
            .or_else(|| records(document.body).find(|it| it.kind == MARGINS && it.instance == 3));
        let footer =
            margins.and_then(footer).filter(|footer| slide.shapes.iter().all(|shape| shape.words() != *footer));
        slide
            .shapes
            .extend(footer.map(|it| Shape::of_paragraphs(vec![Paragraph::of(&it, &Look::default())], None, false)));
        slides.push(slide);
    }
    Ok(slides)
}

fn frame(document: Record<'_>) -> Option<Frame> {
    let length = |at| Some(u32_at(document.child(DOCUMENT_FACTS)?.body, at)? as f64);
    Some(Frame { width: length(0)?, height: length(4)?, ..Frame::default() })
}

fn fact(page: &Page<'_>, kind: u16, at: usize) -> Option<usize> {
    u32_at(page.record.child(kind)?.body, at)
}

fn string(parent: Record<'_>, instance: u16) -> Option<String> {
    records(parent.body).find(|it| it.kind == STRING && it.instance == instance).map(|it| utf16(it.body))
}

fn footer(margins: Record<'_>) -> Option<String> {
    const HAS_FOOTER: usize = 0x20;
    let flags = u16_at(margins.child(MARGIN_FACTS)?.body, 2)?;
    string(margins, 2).filter(|_| flags & HAS_FOOTER != 0)
}

fn comments(slide: Record<'_>) -> Vec<Comment> {
    let newer = slide.within(NEWER_RECORDS).into_iter().flat_map(|it| records(it.body));
    let comment = |it| {
        Some(Comment { author: string(it, 0).unwrap_or_default(), place: String::new(), text: string(it, 1)?.into() })
    };
    newer.filter(|record| record.kind == COMMENT).filter_map(comment).collect()
}
