//! Word, PowerPoint and Excel with their legacy and OpenDocument forms, RTF and EPUB.

mod doc;
mod docx;
mod drawing;
mod embedded;
mod epub;
mod odf;
mod package;
mod ppt;
mod pptx;
pub(super) mod rtf;
mod sheets;
mod slides;

use attachd_core::{Error, Input, MediaType, Result, Sink};

pub(crate) use self::package::Package;
use super::{
    compound::{self, Compound},
    decode, flow,
    xml::damaged,
};

pub(crate) const DOCX: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
pub(crate) const PPTX: &str = "application/vnd.openxmlformats-officedocument.presentationml.presentation";
pub(crate) const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Genre {
    Text,
    Slides,
    Sheets,
    Book,
}

const KINDS: &[(&str, Genre)] = &[
    (DOCX, Genre::Text),
    (PPTX, Genre::Slides),
    (XLSX, Genre::Sheets),
    ("application/msword", Genre::Text),
    ("application/vnd.ms-powerpoint", Genre::Slides),
    ("application/vnd.ms-excel", Genre::Sheets),
    ("application/vnd.oasis.opendocument.text", Genre::Text),
    ("application/vnd.oasis.opendocument.presentation", Genre::Slides),
    ("application/vnd.oasis.opendocument.spreadsheet", Genre::Sheets),
    ("application/vnd.oasis.opendocument.text-template", Genre::Text),
    ("application/vnd.oasis.opendocument.presentation-template", Genre::Slides),
    ("application/vnd.oasis.opendocument.spreadsheet-template", Genre::Sheets),
    ("application/rtf", Genre::Text),
    ("application/epub+zip", Genre::Book),
];

pub(super) fn types() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|(mime_type, _)| *mime_type)
}

pub(crate) fn genre(mime_type: &MediaType) -> Option<Genre> {
    KINDS.iter().find(|(known, _)| *known == mime_type.as_str()).map(|(_, genre)| *genre)
}

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let genre = genre(input.mime_type).ok_or_else(damaged)?;
    if rtf::is_rtf(input.bytes) {
        rtf::read(input.bytes, sink).map(|read| flow::write(read.finished(), sink))
    } else if input.bytes.starts_with(b"PK") {
        read_package(input.bytes, genre, sink)
    } else if is_xml_workbook(input.bytes) {
        sheets::read_xml_2003(&decode(input.bytes), sink)
    } else {
        read_compound(input.bytes, genre, sink)
    }
}

/// Whether a file that starts so is a workbook in the XML of Excel 2003.
pub(crate) fn is_xml_workbook(head: &[u8]) -> bool {
    let start = decode(&head[..head.len().min(1024)]);
    start.trim_start().starts_with('<')
        && start.contains("Workbook")
        && start.contains("microsoft-com:office:spreadsheet")
        && !start.contains("<html")
}

fn read_package(bytes: &[u8], genre: Genre, sink: &mut Sink<'_>) -> Result<()> {
    let package = Package::open(bytes)?;
    let is_open_document = package.has("content.xml");
    if is_open_document && odf::is_locked(&package) {
        return Err(locked());
    }
    let document = match (genre, is_open_document) {
        (Genre::Text, false) => docx::read(&package, sink, 0)?,
        (Genre::Text, true) => odf::read_text(&package, sink)?,
        (Genre::Book, _) => epub::read(&package, sink)?,
        (Genre::Slides, false) => return pptx::read(&package, sink).map(|read| slides::write(&read, sink)),
        (Genre::Slides, true) => return odf::read_slides(&package, sink).map(|read| slides::write(&read, sink)),
        (Genre::Sheets, false) if package.has("xl/workbook.bin") => return sheets::read_xlsb(&package, sink),
        (Genre::Sheets, false) => return sheets::read_xlsx(&package, sink),
        (Genre::Sheets, true) => return odf::read_sheets(&package, sink),
    };
    flow::write(document.finished(), sink);
    Ok(())
}

fn read_compound(bytes: &[u8], genre: Genre, sink: &mut Sink<'_>) -> Result<()> {
    let mut file = Compound::open(bytes).ok_or_else(damaged)?;
    if file.has("EncryptedPackage") {
        return Err(locked());
    }
    match genre {
        Genre::Slides if file.has("PersistentStorage Directory") => {
            let message = "PowerPoint 95 files are not supported. Save it in a newer format.";
            Err(Error::unreadable(message).with_cause(attachd_core::Cause::Unsupported))
        }
        Genre::Text => doc::read(&mut file, sink).map(|read| flow::write(read.finished(), sink)),
        Genre::Slides => ppt::read(&mut file, sink).map(|read| slides::write(&read, sink)),
        Genre::Sheets => sheets::read_xls(&mut file, sink),
        Genre::Book => Err(damaged()),
    }
}

fn locked() -> Error {
    Error::unreadable("The document is locked with a password. Remove the password, and attach it again.")
        .with_cause(attachd_core::Cause::Locked)
}
