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

use attachd_core::{Error, Input, Label, Result, Sink};

use self::package::Package;
use super::{
    compound::{self, Compound},
    decode,
    xml::damaged,
};

#[derive(Clone, Copy)]
enum Family {
    Text,
    Slides,
    Sheets,
    Book,
}

const KINDS: &[(&str, Family)] = &[
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", Family::Text),
    ("application/vnd.openxmlformats-officedocument.presentationml.presentation", Family::Slides),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", Family::Sheets),
    ("application/msword", Family::Text),
    ("application/vnd.ms-powerpoint", Family::Slides),
    ("application/vnd.ms-excel", Family::Sheets),
    ("application/vnd.oasis.opendocument.text", Family::Text),
    ("application/vnd.oasis.opendocument.presentation", Family::Slides),
    ("application/vnd.oasis.opendocument.spreadsheet", Family::Sheets),
    ("application/rtf", Family::Text),
    ("application/epub+zip", Family::Book),
];

pub(super) fn types() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|(mime_type, _)| *mime_type)
}

pub(super) fn read(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let &(_, family) = KINDS.iter().find(|(known, _)| *known == input.mime_type.as_str()).ok_or_else(damaged)?;
    if rtf::is_rtf(input.bytes) {
        let text = rtf::read(input.bytes, sink)?.markdown();
        sink.page(Label::Page, &text);
        Ok(())
    } else if input.bytes.starts_with(b"PK") {
        read_package(input.bytes, family, sink)
    } else if is_xml_workbook(input.bytes) {
        sheets::read_xml_2003(&decode(input.bytes), sink)
    } else {
        read_compound(input.bytes, family, sink)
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

fn read_package(bytes: &[u8], family: Family, sink: &mut Sink<'_>) -> Result<()> {
    let package = Package::open(bytes)?;
    let is_open_document = package.has("content.xml");
    if is_open_document && odf::is_locked(&package) {
        return Err(locked());
    }
    let document = match (family, is_open_document) {
        (Family::Text, false) => docx::read(&package, sink, 0)?,
        (Family::Text, true) => odf::read_text(&package, sink)?,
        (Family::Book, _) => epub::read(&package, sink)?,
        (Family::Slides, false) => return pptx::read(&package, sink).map(|read| slides::write(&read, sink)),
        (Family::Slides, true) => return odf::read_slides(&package, sink).map(|read| slides::write(&read, sink)),
        (Family::Sheets, false) if package.has("xl/workbook.bin") => return sheets::read_xlsb(&package, sink),
        (Family::Sheets, false) => return sheets::read_xlsx(&package, sink),
        (Family::Sheets, true) => return odf::read_sheets(&package, sink),
    };
    sink.page(Label::Page, &document.markdown());
    Ok(())
}

fn read_compound(bytes: &[u8], family: Family, sink: &mut Sink<'_>) -> Result<()> {
    let mut file = Compound::open(bytes).ok_or_else(damaged)?;
    if file.has("EncryptedPackage") {
        return Err(locked());
    }
    match family {
        Family::Text => {
            let text = doc::read(&mut file, sink)?.markdown();
            sink.page(Label::Page, &text);
            Ok(())
        }
        Family::Slides => ppt::read(&mut file, sink).map(|read| slides::write(&read, sink)),
        Family::Sheets => sheets::read_xls(&mut file, sink),
        Family::Book => Err(damaged()),
    }
}

fn locked() -> Error {
    Error::unreadable("The document is locked with a password. Remove the password, and attach it again.")
}
