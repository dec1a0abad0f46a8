//! Word, PowerPoint and Excel with their legacy and OpenDocument forms, RTF and EPUB.

mod legacy_slides;
mod legacy_word;
mod package;
mod placing;
mod raised;
mod sheet_pictures;
mod sheets;
mod slides;
mod word;

use std::io::{Cursor, Read};

use anydoc::{ConvertError, Format};
use attachd_core::{Error, Input, Label, Result, Sink};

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

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let bytes = input.bytes;
    let (_, format) = KINDS.iter().find(|(known, _)| *known == input.mime_type.as_str()).ok_or_else(damaged)?;
    if Compound::open(Cursor::new(bytes)).is_ok_and(|file| file.exists("EncryptedPackage")) {
        return Err(locked());
    }
    let mut package = bytes.starts_with(b"PK").then(|| Package::open(bytes)).transpose()?;
    let (label, text) = match (*format, package.as_mut()) {
        (Format::Excel | Format::Ods, package) => return sheets::read(bytes, package, sink),
        (Format::Pptx, Some(package)) => (Label::Slide, slides::read_pptx(package, sink)?),
        (Format::Odp, Some(package)) => (Label::Slide, slides::read_odp(package, sink)?),
        (Format::Ppt, _) => (Label::Slide, legacy_slides::read(bytes, sink)?),
        (Format::Docx, Some(package)) => (Label::Page, read_docx(bytes, package, sink)?),
        (Format::Odt, Some(package)) => (Label::Page, read_odt(package, sink)?),
        (Format::Doc, _) => (Label::Page, read_doc(bytes, sink)?),
        (format, _) => (Label::Page, convert(bytes, format, sink)?),
    };
    sink.page(label, &text);
    Ok(())
}

fn read_docx(bytes: &[u8], package: &mut Package<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let mut changed = Vec::new();
    for name in ["word/document.xml", "word/footnotes.xml"] {
        if let Some(marked) = package.text(name).and_then(|xml| raised::marked(&xml)) {
            changed.push((name.to_owned(), marked));
        }
    }
    let body = if changed.is_empty() {
        convert(bytes, Format::Docx, sink)?
    } else {
        convert(&package.with(&changed)?, Format::Docx, sink)?
    };
    Ok(word::margins_of_docx(package).around(&body))
}

fn read_odt(package: &mut Package<'_>, sink: &mut Sink<'_>) -> Result<String> {
    let content = word::without_annotations(package.text("content.xml").ok_or_else(damaged)?);
    let body = convert(&package.with(&[("content.xml".to_owned(), content)])?, Format::Odt, sink)?;
    Ok(word::margins_of_odt(package).around(&body))
}

fn read_doc(bytes: &[u8], sink: &mut Sink<'_>) -> Result<String> {
    Ok(legacy_word::margins(bytes).unwrap_or_default().around(&convert(bytes, Format::Doc, sink)?))
}

fn convert(bytes: &[u8], format: Format, sink: &mut Sink<'_>) -> Result<String> {
    let (markdown, document) = rayon::join(
        || anydoc::to_markdown_bytes(bytes, format),
        || may_have_pictures(bytes).then(|| anydoc::to_document(bytes, format)),
    );
    let markdown = markdown.map_err(refusal)?;
    Ok(match document {
        Some(document) => placing::with_marks(&markdown, &document.map_err(refusal)?, slides::MARKER, sink),
        None => markdown,
    })
}

/// Finding them takes a second parse, which a zip of nothing but XML is spared.
fn may_have_pictures(bytes: &[u8]) -> bool {
    Package::open(bytes).map_or(true, |package| package.has_media())
}

/// The library's own messages may quote the file.
fn refusal(error: ConvertError) -> Error {
    match error {
        ConvertError::Encrypted => locked(),
        ConvertError::ResourceLimit { limit, .. } => {
            Error::unreadable(format!("The document expands past the limit {limit}."))
        }
        _ => damaged(),
    }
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
