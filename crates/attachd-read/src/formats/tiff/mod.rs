//! TIFF, which scanners and fax machines write: each page is a picture, with the text that OCR reads in it.

mod fax;

use attachd_core::{
    Cause, Cid, Error, Label, Omitted, Result, Sink,
    document::{Block, Kind},
};

use super::images;
use crate::{
    ocr::{self, Ocr, Unread},
    picture,
};

pub(super) const TYPE: &str = "image/tiff";

const MAX_PAGES: usize = 1000;

/// A file's byte order, and the size of its offsets.
struct Shape {
    is_big_endian: bool,
    offset_bytes: usize,
}

impl Shape {
    fn number(&self, bytes: &[u8], at: usize, size: usize) -> Option<usize> {
        let digits = bytes.get(at..)?.get(..size)?.iter();
        let add = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        Some(if self.is_big_endian { digits.fold(0, add) } else { digits.rfold(0, add) })
    }

    /// Where the offset of the next page is, for the page at `page`.
    fn link_after(&self, bytes: &[u8], page: usize) -> Option<usize> {
        let (count_bytes, entry_bytes) = if self.offset_bytes == 8 { (8, 20) } else { (2, 12) };
        self.number(bytes, page, count_bytes)?.checked_mul(entry_bytes)?.checked_add(page + count_bytes)
    }
}

/// The decoder reads a file's first page, so each page in turn is made the first.
pub(super) fn read(bytes: &[u8], ocr: Option<&Ocr>, max_pixels: u64, sink: &mut Sink<'_>) -> Result<()> {
    const BIG_TIFF: u8 = 43;
    let is_big = bytes.get(2..4).is_some_and(|version| version.contains(&BIG_TIFF));
    let shape = Shape { is_big_endian: bytes.starts_with(b"MM"), offset_bytes: if is_big { 8 } else { 4 } };
    let size = shape.offset_bytes;
    let page_at = |link: usize| shape.number(bytes, link, size).filter(|&page| page > 0);
    let links = std::iter::successors(Some(size), |&link| shape.link_after(bytes, page_at(link)?));
    let links: Vec<usize> = links.take_while(|&link| page_at(link).is_some()).take(MAX_PAGES + 1).collect();
    if links.len() > MAX_PAGES {
        sink.omit_for(
            Cause::Limit,
            Omitted::Other("further pages".to_owned()),
            &format!("only the first {MAX_PAGES} are read"),
        );
    }
    let cid = Cid::of(bytes);
    let mut file = bytes.to_vec();
    let mut failure = Error::unreadable("The image is damaged, or is cut off.");
    for (&link, number) in links.iter().take(MAX_PAGES).zip(1..) {
        sink.start_page(Label::Page);
        sink.progress(number - 1, links.len());
        file[size..2 * size].copy_from_slice(&bytes[link..link + size]);
        let page = match page_at(link).and_then(|page| fax::decode(bytes, &shape, page, max_pixels)) {
            Some(page) => picture::copy_of_grey(page),
            None => picture::converted(&file, max_pixels),
        };
        let page = page.map(|page| page.bytes);
        let Ok(page) = page.map_err(|error| failure = error) else {
            sink.omit_for(
                Cause::Damaged,
                Omitted::page(number),
                "it is damaged, or is packed in a way that is not read",
            );
            continue;
        };
        let mark = sink.picture_mark(&page);
        sink.block(&Block::new(Kind::Picture, mark));
        let pixels = || Ok(picture::decode(&page, max_pixels).ok().map(|pixels| ocr::greyed(&pixels)));
        let off = || Err(Unread::new(Cause::NoOcr, "OCR is turned off or not installed"));
        match ocr.map_or_else(off, |ocr| ocr.read(&cid, number - 1, pixels)) {
            Ok(sheet) => images::write(&sheet, &format!("some of page {number}"), sink),
            Err(Unread { cause, reason }) => sink.omit_for(cause, Omitted::page(number), &reason),
        }
    }
    if sink.pictures().is_empty() { Err(failure) } else { Ok(()) }
}
