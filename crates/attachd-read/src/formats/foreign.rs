//! The formats that are read by way of LibreOffice.

use attachd_core::{FileName, Input, MediaType, Result, Sink};

use super::{office, pdf};
use crate::libreoffice::{LibreOffice, Source};

/// What a format is converted to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Text,
    Slides,
    Sheets,
    Drawing,
}

pub(crate) struct Foreign {
    pub(crate) mime_type: &'static str,
    pub(crate) name: &'static str,
    pub(crate) extension: &'static str,
    pub(crate) target: Target,
}

const fn text(mime_type: &'static str, name: &'static str, extension: &'static str) -> Foreign {
    Foreign { mime_type, name, extension, target: Target::Text }
}

const fn slides(mime_type: &'static str, name: &'static str, extension: &'static str) -> Foreign {
    Foreign { mime_type, name, extension, target: Target::Slides }
}

const fn sheets(mime_type: &'static str, name: &'static str, extension: &'static str) -> Foreign {
    Foreign { mime_type, name, extension, target: Target::Sheets }
}

const fn drawing(mime_type: &'static str, name: &'static str, extension: &'static str) -> Foreign {
    Foreign { mime_type, name, extension, target: Target::Drawing }
}

pub(crate) const ALL: &[Foreign] = &[
    text("application/vnd.apple.pages", "Apple Pages", "pages"),
    slides("application/vnd.apple.keynote", "Apple Keynote", "key"),
    sheets("application/vnd.apple.numbers", "Apple Numbers", "numbers"),
    text("application/vnd.oasis.opendocument.text-flat-xml", "Flat OpenDocument text", "fodt"),
    slides("application/vnd.oasis.opendocument.presentation-flat-xml", "Flat OpenDocument presentation", "fodp"),
    sheets("application/vnd.oasis.opendocument.spreadsheet-flat-xml", "Flat OpenDocument spreadsheet", "fods"),
    drawing("application/vnd.oasis.opendocument.graphics-flat-xml", "Flat OpenDocument drawing", "fodg"),
    drawing("application/vnd.oasis.opendocument.graphics", "OpenDocument drawing", "odg"),
    text("application/vnd.ms-wordml", "Word XML", "xml"),
    sheets("application/x-excel4", "Excel 4", "xls"),
    drawing("application/vnd.visio", "Visio", "vsd"),
    drawing("application/vnd.ms-visio.drawing.main+xml", "Visio", "vsdx"),
    drawing("application/vnd.ms-publisher", "Publisher", "pub"),
    text("application/vnd.ms-works", "Works", "wps"),
    text("application/x-mswrite", "Windows Write", "wri"),
    text("application/vnd.wordperfect", "WordPerfect", "wpd"),
    text("application/x-abiword", "AbiWord", "abw"),
    text("application/x-fb2+xml", "FictionBook", "fb2"),
    text("application/vnd.sun.xml.writer", "OpenOffice text", "sxw"),
    slides("application/vnd.sun.xml.impress", "OpenOffice presentation", "sxi"),
    sheets("application/vnd.sun.xml.calc", "OpenOffice spreadsheet", "sxc"),
    drawing("application/vnd.sun.xml.draw", "OpenOffice drawing", "sxd"),
    text("application/vnd.stardivision.writer", "StarWriter", "sdw"),
    sheets("application/vnd.stardivision.calc", "StarCalc", "sdc"),
    drawing("image/emf", "EMF", "emf"),
    drawing("image/wmf", "WMF", "wmf"),
];

pub(crate) fn of(mime_type: &MediaType) -> Option<&'static Foreign> {
    ALL.iter().find(|it| it.mime_type == mime_type.as_str())
}

/// The type of a document that is saved as one XML file, from its start in lower case.
pub(crate) fn of_xml(start: &str) -> Option<&'static str> {
    const ROOTS: [(&str, &str); 5] = [
        ("<w:worddocument", "application/vnd.ms-wordml"),
        ("progid=\"word.document\"", "application/vnd.ms-wordml"),
        ("<abiword", "application/x-abiword"),
        ("<fictionbook", "application/x-fb2+xml"),
        ("<visiodocument", "application/vnd.visio"),
    ];
    if !start.starts_with("<?xml") || start.contains("<html") {
        return None;
    }
    let declared = || start.split_once("office:mimetype=\"")?.1.split('"').next();
    let flat =
        || ALL.iter().map(|it| it.mime_type).find(|it| it.strip_suffix("-flat-xml") == Some(declared().unwrap_or("")));
    ROOTS.iter().find(|(root, _)| start.contains(root)).map(|(_, mime_type)| *mime_type).or_else(flat)
}

pub(super) fn read(input: Input<'_>, program: &LibreOffice, scans: &pdf::Scans, sink: &mut Sink<'_>) -> Result<()> {
    let Some(foreign) = of(input.mime_type) else { return Ok(()) };
    let source = Source { bytes: input.bytes, extension: foreign.extension };
    let (extension, mime_type) = match foreign.target {
        Target::Text => ("docx", office::DOCX),
        Target::Slides => ("pptx", office::PPTX),
        Target::Sheets => ("xlsx", office::XLSX),
        Target::Drawing => return pdf::read(&program.convert(source, "pdf")?, scans, sink),
    };
    office::read(Input::new(&program.convert(source, extension)?, &mime_type.parse()?, &FileName::default()), sink)
}
