//! The built-in ingesters.

pub(crate) mod archive;
mod cards;
mod colour;
mod compound;
mod data;
pub(crate) mod delimited;
mod encoded;
mod fills;
mod flow;
pub(crate) mod foreign;
mod html;
pub(crate) mod images;
mod json;
mod mail;
mod math;
pub(crate) mod metafile;
mod notebook;
pub(crate) mod office;
pub(crate) mod pdf;
pub(crate) mod pictures;
#[cfg(test)]
mod properties;
mod tiff;
pub(crate) mod xml;

use std::sync::Arc;

use attachd_core::{
    Cause, Ingester, Input, Label, MediaType, Method, Result, Sink,
    document::{Syntax, Text},
};

use self::pdf::Scans;
pub(crate) use self::{
    html::saved::is_saved_page,
    mail::is_emlx,
    office::{Package, is_xml_workbook, rtf::is_rtf},
};
use crate::{
    Options,
    libreoffice::LibreOffice,
    ocr::{OCR_ADVICE, Ocr},
    picture::CONVERTED,
    text::{self, decode},
};

const HTML: &str = "text/html";
const MAIL: &str = "message/rfc822";
const OUTLOOK: &str = "application/vnd.ms-outlook";

type Read = Box<dyn Fn(Input<'_>, &mut Sink<'_>) -> Result<()> + Send + Sync>;

struct BuiltIn {
    id: String,
    accepts: Vec<&'static str>,
    priority: i32,
    method: Method,
    /// Raise it when the output changes, so that cached text is made again.
    version: u32,
    read: Read,
}

impl BuiltIn {
    fn new(
        id: &str,
        accepts: &[&'static str],
        read: impl Fn(Input<'_>, &mut Sink<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            id: id.to_owned(),
            accepts: accepts.to_vec(),
            priority: 0,
            method: Method::Text,
            version: 2,
            read: Box::new(read),
        }
    }

    fn at_version(self, version: u32) -> Self {
        Self { version, ..self }
    }
}

impl Ingester for BuiltIn {
    fn id(&self) -> &str {
        &self.id
    }

    fn accepts(&self) -> Vec<String> {
        self.accepts.iter().map(|&name| name.to_owned()).collect()
    }

    fn ingest(&self, input: Input<'_>) -> Result<String> {
        let mut sink = Sink::new(&|_| {});
        self.ingest_into(input, &mut sink)?;
        Ok(sink.finish().0)
    }

    fn ingest_into(&self, input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
        (self.read)(input, sink)
    }

    fn priority(&self) -> i32 {
        self.priority
    }

    fn method(&self) -> Method {
        self.method
    }

    fn version(&self) -> String {
        self.version.to_string()
    }
}

pub(crate) fn built_in(options: &Options, ocr: Option<&Ocr>) -> Vec<Arc<dyn Ingester>> {
    let pdf = |id: &str, scans: Scans| {
        BuiltIn::new(id, &["application/pdf"], move |input, sink| pdf::read(input.bytes, &scans, sink)).at_version(6)
    };
    let mut all = vec![
        BuiltIn::new("text", text::TYPES, read_text).at_version(6),
        BuiltIn::new("csv", delimited::TYPES, delimited::read).at_version(5),
        BuiltIn::new("archive", archive::TYPES, archive::read).at_version(4),
        BuiltIn::new("parquet", &[data::parquet::TYPE], |input, sink| data::parquet::read(input.bytes, sink)),
        BuiltIn::new("sqlite", &[data::sqlite::TYPE], |input, sink| data::sqlite::read(input.bytes, sink)),
        tiffs(ocr.cloned(), options.max_pixels),
        BuiltIn::new("html", &[HTML], read_html).at_version(6),
        BuiltIn::new("mail", &[MAIL], |input, sink| mail::read(input.bytes, sink)).at_version(5),
        BuiltIn::new("outlook", &[OUTLOOK], |input, sink| mail::read_outlook(input.bytes, sink)).at_version(5),
        BuiltIn::new("office", &office::types().collect::<Vec<_>>(), office::read).at_version(5),
    ];
    if let Some(program) = LibreOffice::find(options) {
        // Their texts differ in what they say is drawn.
        let is_changed = |it: &&mut BuiltIn| it.accepts.iter().any(|&name| holds_pictures_of(name));
        all.iter_mut().filter(is_changed).for_each(|it| it.id += "+libreoffice");
        let types: Vec<&str> = foreign::ALL.iter().map(|it| it.mime_type).collect();
        let scans = Scans::Name(Cause::Unsupported, "it is only a picture".to_owned());
        all.push(BuiltIn::new("libreoffice", &types, move |input, sink| foreign::read(input, &program, &scans, sink)));
    }
    match ocr {
        None => {
            let advice = if options.ocr { format!(". {OCR_ADVICE}") } else { String::new() };
            all.push(pdf("pdf", Scans::Name(Cause::NoOcr, format!("OCR is turned off or not installed{advice}"))));
        }
        Some(ocr) => all.extend([
            images(ocr.clone(), options.max_pixels),
            pdf("pdf-unless-scanned", Scans::Decline),
            BuiltIn { priority: -10, method: Method::Ocr, ..pdf(&ocr.id(), Scans::Read(ocr.clone())) },
            // A brochure whose wordless pages are photographs did not come from OCR.
            BuiltIn {
                priority: -20,
                ..pdf("pdf-after-ocr", Scans::Name(Cause::Illegible, "OCR found no text there".to_owned()))
            },
        ]),
    }
    all.into_iter().map(|ingester| Arc::new(ingester) as Arc<dyn Ingester>).collect()
}

/// Keeps a text as it is, but for any base64.
fn write_verbatim(text: String, syntax: Syntax, sink: &mut Sink<'_>) {
    let mut text = Text::from(text);
    encoded::without_base64(&mut text, sink);
    sink.verbatim(Label::Page, &text, syntax);
}

/// Mailboxes, notebooks and cards have the type of the text that they are, so a door that admits that admits them.
fn read_text(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    if mail::is_mailbox(input.bytes) {
        return mail::read_mailbox(input.bytes, sink);
    }
    let text = text::read(input.bytes)?;
    if let Some(notebook) = notebook::Notebook::parse(&text) {
        notebook.write(sink);
    } else if let Some(blocks) = cards::blocks(&text) {
        flow::write(blocks, sink);
    } else {
        let text = if json::is_json(input) { json::with_letters(text) } else { text };
        let syntax = if input.mime_type.as_str() == "text/markdown" { Syntax::Markdown } else { Syntax::Plain };
        write_verbatim(text, syntax, sink);
    }
    Ok(())
}

fn read_html(input: Input<'_>, sink: &mut Sink<'_>) -> Result<()> {
    let blocks = html::read(&text::read(input.bytes)?, &|_| None, sink)?;
    flow::write(flow::finished(&blocks), sink);
    Ok(())
}

fn tiffs(ocr: Option<Ocr>, max_pixels: u64) -> BuiltIn {
    let (id, method) =
        ocr.as_ref().map_or(("tiff".to_owned(), Method::Text), |it| (format!("tiff-{}", it.id()), Method::Ocr));
    let read = move |input: Input<'_>, sink: &mut Sink<'_>| tiff::read(input.bytes, ocr.as_ref(), max_pixels, sink);
    BuiltIn { priority: -10, method, ..BuiltIn::new(&id, &[tiff::TYPE], read) }
}

/// For a model without vision.
fn images(ocr: Ocr, max_pixels: u64) -> BuiltIn {
    let id = format!("image-{}", ocr.id());
    let read = move |input: Input<'_>, sink: &mut Sink<'_>| images::read(input.bytes, &ocr, max_pixels, sink);
    BuiltIn { priority: -10, method: Method::Ocr, ..BuiltIn::new(&id, &[MediaType::IMAGES, CONVERTED].concat(), read) }
}

/// Whether the reading of this type may mark pictures.
pub(crate) fn holds_pictures(mime_type: &MediaType) -> bool {
    holds_pictures_of(mime_type.as_str()) || foreign::of(mime_type).is_some()
}

fn holds_pictures_of(mime_type: &str) -> bool {
    let others = [OUTLOOK, HTML, MAIL, tiff::TYPE].into_iter().chain(archive::TYPES.iter().copied());
    office::types().chain(others).any(|known| known == mime_type)
}

/// Whether this is a binary format that is read here, other than PDF.
pub(crate) fn is_document(mime_type: &MediaType) -> bool {
    office::types().chain([OUTLOOK]).any(|known| known == mime_type.as_str())
}
