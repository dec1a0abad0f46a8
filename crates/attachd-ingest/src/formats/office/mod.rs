//! Word, PowerPoint and Excel with their legacy and OpenDocument forms, RTF and EPUB.

mod legacy_slides;
mod legacy_word;
mod package;
mod raised;
mod sheets;
mod slides;
mod word;

use std::io::{Cursor, Read};

use anydoc::{ConvertError, Format};
use attachd_core::{Error, Input, Result};

use self::package::Package;

const KINDS: &[(&str, Format)] = &[
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", Format::Docx),
    ("application/vnd.openxmlformats-officedocument.presentationml.presentation", Format::Pptx),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", Format::Excel),
    ("application/msword", Format::Doc),
    ("application/vnd.ms-powerpoint", Format::Ppt),
    ("application/vnd.ms-excel", Format::Excel),
    ("application/vnd.oasis.opendocument.text", Format::Odt),
    ("application/vnd.oasis.opendocument.presentation", Format::Odp),
    ("application/vnd.oasis.opendocument.spreadsheet", Format::Ods),
    ("application/rtf", Format::Rtf),
    ("application/epub+zip", Format::Epub),
];

type Compound<'a> = cfb::CompoundFile<Cursor<&'a [u8]>>;

pub(super) fn types() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|(mime_type, _)| *mime_type)
}

pub(super) fn read(input: Input<'_>) -> Result<String> {
    let bytes = input.bytes;
    let (_, format) = KINDS.iter().find(|(known, _)| *known == input.mime_type.as_str()).ok_or_else(damaged)?;
    if Compound::open(Cursor::new(bytes)).is_ok_and(|file| file.exists("EncryptedPackage")) {
        return Err(locked());
    }
    let mut package = bytes.starts_with(b"PK").then(|| Package::open(bytes)).transpose()?;
    match (*format, package.as_mut()) {
        (Format::Excel | Format::Ods, package) => sheets::read(bytes, package),
        (Format::Pptx, Some(package)) => slides::read_pptx(package),
        (Format::Odp, Some(package)) => slides::read_odp(package),
        (Format::Ppt, _) => legacy_slides::read(bytes),
        (Format::Docx, Some(package)) => {
            let mut marked = |name: &str| Some((name.to_owned(), raised::marked(&package.text(name)?)?));
            let parts = Vec::from_iter(["word/document.xml", "word/footnotes.xml"].into_iter().filter_map(&mut marked));
            let copy = (!parts.is_empty()).then(|| package.with(&parts)).transpose()?;
            Ok(word::margins_of_docx(package).around(&convert(copy.as_deref().unwrap_or(bytes), Format::Docx)?))
        }
        (Format::Odt, Some(package)) => {
            let body = word::without_annotations(package.text("content.xml").ok_or_else(damaged)?);
            let body = convert(&package.with(&[("content.xml".to_owned(), body)])?, Format::Odt)?;
            Ok(word::margins_of_odt(package).around(&body))
        }
        (Format::Doc, _) => Ok(legacy_word::margins(bytes).unwrap_or_default().around(&convert(bytes, Format::Doc)?)),
        (format, _) => convert(bytes, format),
    }
}

fn convert(bytes: &[u8], format: Format) -> Result<String> {
    // The library's own messages may quote the file.
    anydoc::to_markdown_bytes(bytes, format).map_err(|error| match error {
        ConvertError::Encrypted => locked(),
        ConvertError::ResourceLimit { limit, .. } => {
            Error::unreadable(format!("The document expands past the limit {limit}."))
        }
        _ => damaged(),
    })
}

fn locked() -> Error {
    Error::unreadable("The document is locked with a password. Remove the password, and attach it again.")
}

fn damaged() -> Error {
    Error::unreadable("The document is damaged or truncated, or is not what its name says.")
}

/// One stream of a compound file.
pub(super) fn stream(file: &mut Compound<'_>, path: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.open_stream(path).ok()?.read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn u32_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
