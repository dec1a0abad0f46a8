//! Changes some parts of a workbook, and keeps every other byte of it.

use std::{
    collections::HashMap,
    io::{Cursor, Write},
};

use attachd_core::{Error, Result};
use quick_xml::{
    Reader, Writer,
    events::{BytesStart, Event},
};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::formats::{Package, xml::damaged};

/// What becomes of an element.
pub(super) enum Edit {
    Keep,
    /// It goes, with its children, and this XML stands in its place.
    Replace(String),
    /// It gets this tag, and this XML before its children.
    Open(BytesStart<'static>, String),
    /// This XML stands after it.
    Follow(String),
}

/// The name and the part of each sheet of an xlsx, in order.
pub(super) fn sheets(package: &Package<'_>) -> Result<Vec<(String, String)>> {
    let path = workbook(package);
    let (root, links) = (package.part(&path)?, package.links(&path));
    let entries = root.at("sheets").into_iter().flat_map(|it| it.all("sheet"));
    Ok(entries.filter_map(|it| Some((it.attr("name")?.to_owned(), links.named_by(it, "id")?.target.clone()))).collect())
}

pub(super) fn workbook(package: &Package<'_>) -> String {
    package.main("xl/workbook.xml")
}

/// A part's XML, with `edit` asked about each element.
pub(super) fn edited(
    package: &Package<'_>,
    path: &str,
    mut edit: impl FnMut(&BytesStart<'_>) -> Edit,
) -> Result<Vec<u8>> {
    let xml = package.bytes(path).ok_or_else(damaged)?;
    let (mut reader, mut writer) = (Reader::from_reader(&xml[..]), Writer::new(Vec::new()));
    reader.config_mut().expand_empty_elements = true;
    let mut following = None;
    loop {
        match reader.read_event().map_err(|_| damaged())? {
            Event::Eof => return Ok(writer.into_inner()),
            Event::Start(tag) => match edit(&tag) {
                Edit::Keep => writer.write_event(Event::Start(tag))?,
                Edit::Replace(other) => {
                    reader.read_to_end(tag.name()).map_err(|_| damaged())?;
                    writer.get_mut().extend(other.bytes());
                }
                Edit::Open(other, first) => {
                    writer.write_event(Event::Start(other))?;
                    writer.get_mut().extend(first.bytes());
                }
                Edit::Follow(next) => {
                    following = Some((tag.to_end().into_owned(), next));
                    writer.write_event(Event::Start(tag))?;
                }
            },
            Event::End(tag) => {
                let next = following.take_if(|(end, _)| *end == tag).map(|(_, next)| next);
                writer.write_event(Event::End(tag))?;
                writer.get_mut().extend(next.unwrap_or_default().bytes());
            }
            other => writer.write_event(other)?,
        }
    }
}

/// The tag with one attribute changed.
pub(super) fn with_attribute(tag: &BytesStart<'_>, name: &str, value: &str) -> BytesStart<'static> {
    let mut changed = tag.to_owned();
    changed.clear_attributes().extend_attributes(tag.attributes().flatten().filter(|it| it.key.0 != name));
    changed.push_attribute((name, value));
    changed
}

/// The package with these parts in the place of its own.
pub(super) fn with_parts(package: &[u8], parts: &HashMap<String, Vec<u8>>) -> Result<Vec<u8>> {
    let mut source = ZipArchive::new(Cursor::new(package)).map_err(|_| damaged())?;
    let mut target = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..source.len() {
        let entry = source.by_index_raw(index).map_err(|_| damaged())?;
        match parts.get_key_value(&*String::from_utf8_lossy(entry.name_raw())) {
            Some((path, xml)) => {
                target.start_file(path.as_str(), SimpleFileOptions::default()).map_err(Error::internal)?;
                target.write_all(xml)?;
            }
            None => target.raw_copy_file(entry).map_err(Error::internal)?,
        }
    }
    Ok(target.finish().map_err(Error::internal)?.into_inner())
}
