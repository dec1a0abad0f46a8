//! The files of Office 97: a little file system, whose streams hold numbers and records.

use std::io::{Cursor, Read};

use attachd_core::{Sink, document::Text};

use crate::formats::pictures;

const MAX_DEPTH: usize = 32;

pub(crate) struct Compound<'a>(cfb::CompoundFile<Cursor<&'a [u8]>>);

impl<'a> Compound<'a> {
    pub(crate) fn open(bytes: &'a [u8]) -> Option<Self> {
        cfb::CompoundFile::open(Cursor::new(bytes)).ok().map(Self)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.0.exists(path)
    }

    /// The names of what is in a folder.
    pub(crate) fn names(&self, folder: &str) -> Vec<String> {
        self.0.read_storage(format!("/{folder}")).into_iter().flatten().map(|entry| entry.name().to_owned()).collect()
    }

    pub(crate) fn stream(&mut self, path: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.open_stream(path).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

pub(super) fn u16_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_le_bytes(*bytes.get(at..)?.first_chunk()?).into())
}

pub(super) fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

pub(super) fn utf16(bytes: &[u8]) -> String {
    encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0.into_owned()
}

/// A record of PowerPoint's, or of the drawings that all three programs share. See [MS-ODRAW].
///
/// [MS-ODRAW]: https://learn.microsoft.com/openspecs/office_file_formats/ms-odraw/
#[derive(Clone, Copy)]
pub(super) struct Record<'a> {
    pub(super) is_container: bool,
    pub(super) instance: u16,
    pub(super) kind: u16,
    pub(super) body: &'a [u8],
}

pub(super) const GROUP: u16 = 0xf003;
pub(super) const SHAPE: u16 = 0xf004;
pub(super) const PICTURE_ENTRY: u16 = 0xf007;
/// The property that gives a picture's place among the entries, from 1.
const PICTURE_PROPERTY: usize = 0x104;
const DESCRIPTION_PROPERTY: usize = 0x381;

struct Property<'a> {
    id: usize,
    number: usize,
    bytes: &'a [u8],
}

pub(super) fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let head = u32_at(bytes, 0)?;
        let length = u32_at(bytes, 4)?;
        let (body, rest) = bytes.get(8..)?.split_at_checked(length)?;
        bytes = rest;
        Some(Record { is_container: head & 15 == 15, instance: head as u16 >> 4, kind: (head >> 16) as u16, body })
    })
}

impl<'a> Record<'a> {
    pub(super) fn child(self, kind: u16) -> Option<Self> {
        records(self.body).find(|record| record.kind == kind)
    }

    /// The records of one kind, at any depth.
    pub(super) fn within(self, kind: u16) -> Vec<Self> {
        let mut found = Vec::new();
        self.gather(kind, 0, &mut found);
        found
    }

    fn gather(self, kind: u16, depth: usize, found: &mut Vec<Self>) {
        if self.kind == kind {
            found.push(self);
        } else if self.is_container && depth < MAX_DEPTH {
            records(self.body).for_each(|inner| inner.gather(kind, depth + 1, found));
        }
    }

    /// A shape's properties. A long value comes after all the entries, which give only its length.
    fn properties(self) -> impl Iterator<Item = Property<'a>> {
        const TABLES: [u16; 3] = [0xf00b, 0xf121, 0xf122];
        const IS_LONG: usize = 0x8000;
        records(self.body).filter(|table| TABLES.contains(&table.kind)).flat_map(|table| {
            let (entries, mut rest) = table.body.split_at_checked(usize::from(table.instance) * 6).unwrap_or_default();
            entries.chunks_exact(6).filter_map(move |entry| {
                let (id, number) = (u16_at(entry, 0)?, u32_at(entry, 2)?);
                let bytes = if id & IS_LONG == 0 { &[] } else { rest.split_off(..number)? };
                Some(Property { id: id & 0x3fff, number, bytes })
            })
        })
    }

    pub(super) fn property(self, id: usize) -> Option<usize> {
        self.properties().find(|property| property.id == id).map(|property| property.number)
    }

    pub(super) fn text_property(self, id: usize) -> String {
        let found = self.properties().find(|property| property.id == id);
        found.map(|property| utf16(property.bytes).trim_end_matches('\0').to_owned()).unwrap_or_default()
    }

    pub(super) fn is_hidden_shape(self) -> bool {
        const GROUP_FLAGS: usize = 0x3bf;
        const SET_AND_HIDDEN: usize = 0x2_0002;
        self.property(GROUP_FLAGS).is_some_and(|flags| flags & SET_AND_HIDDEN == SET_AND_HIDDEN)
    }

    /// What stands for a shape's picture, with its description.
    pub(super) fn shape_picture(self, entries: &[Self], stored: &'a [u8], sink: &mut Sink<'_>) -> Option<Text> {
        let entry = entries.get(self.property(PICTURE_PROPERTY)?.checked_sub(1)?)?;
        Some(self.with_picture(*entry, stored, sink))
    }

    pub(super) fn with_picture(self, entry: Self, stored: &'a [u8], sink: &mut Sink<'_>) -> Text {
        pictures::described(entry.picture_mark(stored, sink), &self.text_property(DESCRIPTION_PROPERTY))
    }

    /// The number of a shape's form, such as 1 for a rectangle.
    pub(super) fn shape_kind(self) -> Option<u16> {
        Some(self.child(0xf00a)?.instance)
    }

    /// A shape's id, and its flags.
    pub(super) fn shape_head(self) -> Option<(usize, usize)> {
        let head = self.child(0xf00a)?.body;
        Some((u32_at(head, 0)?, u32_at(head, 4)?))
    }

    /// Before it are one or two ids, and a header whose last byte but one says whether it is packed.
    fn metafile(self) -> Option<Vec<u8>> {
        const HEADER_BYTES: usize = 34;
        const MAX_BYTES: u64 = 64 << 20;
        let (header, stored) =
            self.body.get(if self.instance % 2 == 1 { 32 } else { 16 }..)?.split_at_checked(HEADER_BYTES)?;
        if header[HEADER_BYTES - 2] != 0 {
            return Some(stored.to_vec());
        }
        let mut bytes = Vec::new();
        flate2::read::ZlibDecoder::new(stored).take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// The mark for a picture's entry, which holds the picture or says where in `stored` it is.
    fn picture_mark(self, stored: &'a [u8], sink: &mut Sink<'_>) -> Option<Text> {
        const DRAWINGS: std::ops::RangeInclusive<u16> = 0xf01a..=0xf01c;
        let own = self.body.get(36 + usize::from(*self.body.get(33)?)..).filter(|rest| !rest.is_empty());
        let picture = records(own.or_else(|| stored.get(u32_at(self.body, 28)?..))?).next()?;
        if DRAWINGS.contains(&picture.kind) {
            return pictures::mark(&picture.metafile().unwrap_or_default(), sink);
        }
        // Before the bytes are one or two ids, and a tag.
        pictures::mark(picture.body.get(if picture.instance % 2 == 1 { 33 } else { 17 }..)?, sink)
    }
}
