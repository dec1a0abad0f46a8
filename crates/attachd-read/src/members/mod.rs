//! A file with the files within it, as one reading: its own pages, a listing, and then each member's pages.

mod listing;

use std::{
    collections::HashMap,
    io::Cursor,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use attachd_core::{Child, Error, FileName, Ingester, Input, Label, MediaType, Member, Method, Omitted, Result, Sink};

use crate::{
    Options, detect,
    formats::{pdf, pictures},
    picture,
    registry::Registry,
};

/// An archive in a mail in an archive is at depth 2.
const MAX_DEPTH: usize = 4;

pub(crate) struct Family<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) options: &'a Options,
    /// Patterns. If there are any, a member of another type is not read.
    pub(crate) member_types: &'a [String],
}

/// What the sink does not keep.
#[derive(Default)]
pub(crate) struct Members {
    pub(crate) all: Vec<Member>,
    /// The pictures that are pages of a PDF, and are drawn only when asked for. By the bytes that stand for them.
    pub(crate) drawn_later: HashMap<Vec<u8>, PdfPage>,
}

pub(crate) struct PdfPage {
    pub(crate) pdf: Arc<Vec<u8>>,
    pub(crate) number: usize,
}

/// A member that has been through its ingester.
struct Entry {
    path: String,
    mime_type: MediaType,
    size: u64,
    /// Or why it is not read.
    pages: std::result::Result<Vec<(Label, String)>, String>,
}

struct Descent<'a, 's> {
    family: &'a Family<'a>,
    sink: &'a mut Sink<'s>,
    began: Instant,
    entries: Vec<Entry>,
    drawn_later: HashMap<Vec<u8>, PdfPage>,
}

impl Family<'_> {
    pub(crate) fn read(&self, ingester: &dyn Ingester, input: Input<'_>, sink: &mut Sink<'_>) -> Result<Members> {
        let began = Instant::now();
        ingester.ingest_into(input, sink)?;
        let children = sink.take_children();
        let (_, has_text) = sink.extent();
        // A scan that has an attachment is still for the next ingester.
        if children.is_empty() || !has_text && *input.mime_type == MediaType::PDF {
            return Ok(Members::default());
        }
        let mut descent = Descent { family: self, sink, began, entries: Vec::new(), drawn_later: HashMap::new() };
        descent.read_all(children, "", 1);
        let Descent { entries, drawn_later, .. } = descent;
        Ok(Members { all: listing::write(entries, sink), drawn_later })
    }
}

impl Descent<'_, '_> {
    fn read_all(&mut self, children: Vec<Child>, folder: &str, depth: usize) {
        let count = children.len();
        for (done, Child { path, bytes }) in children.into_iter().enumerate() {
            if depth == 1 && done % count.div_ceil(100) == 0 {
                self.sink.progress(done, count);
            }
            let name: FileName = path.parse().unwrap_or_default();
            let is_claimed = |mime_type: &MediaType| self.family.registry.claimed_from_outside(mime_type);
            let mime_type =
                detect::detect(&mut Cursor::new(&bytes), &name, None, &is_claimed).unwrap_or(MediaType::BINARY);
            let (path, size, bytes) = (format!("{folder}{path}"), bytes.len() as u64, Arc::new(bytes));
            let mut within = Vec::new();
            let pages = self.read_one(Input::new(&bytes, &mime_type, &name), depth).map(|mut own| {
                within = own.take_children();
                self.sink.adopt(&path, own)
            });
            let mut pages = pages.map_err(|error| as_clause(&error));
            match &mut pages {
                Ok(pages) if mime_type == MediaType::PDF => self.mark_sights(pages, &bytes),
                Ok(_) => {}
                Err(reason) => self.sink.omit(Omitted::Other(path.clone()), reason),
            }
            drop(bytes);
            let folder = format!("{path}/");
            self.entries.push(Entry { path, mime_type, size, pages });
            self.read_all(within, &folder, depth + 1);
        }
    }

    /// Whether less than this share of the job's time has passed, in percent.
    fn is_before(&self, share: u32) -> bool {
        self.began.elapsed() < self.family.options.time * share / 100
    }

    fn read_one(&self, input: Input<'_>, depth: usize) -> Result<Sink<'static>> {
        let Family { registry, member_types, .. } = self.family;
        let mime_type = input.mime_type;
        if depth > MAX_DEPTH {
            return Err(Error::unreadable(format!("It is within more than {MAX_DEPTH} other files.")));
        }
        if !member_types.is_empty() && !member_types.iter().any(|pattern| mime_type.matches(pattern)) {
            return Err(Error::unreadable(format!("Its type, {mime_type}, is not allowed here.")));
        }
        if !self.is_before(66) {
            return Err(Error::unreadable("The time for reading the file ran out before it."));
        }
        if input.bytes.is_empty() {
            return Ok(self.sink.for_child());
        }
        if mime_type.is_image() || registry.converts(mime_type) {
            return self.read_picture(input);
        }
        let mut last = None;
        for ingester in registry.matching(mime_type).filter(|it| it.method() != Method::Ocr || self.is_before(33)) {
            let mut own = self.sink.for_child();
            let read = catch_unwind(AssertUnwindSafe(|| ingester.ingest_into(input, &mut own)));
            read.unwrap_or_else(|_| Err(Error::unreadable("It is damaged.")))?;
            if own.extent().1 || own.has_children() && *mime_type != MediaType::PDF {
                return Ok(own);
            }
            last = Some(own);
        }
        last.ok_or_else(|| match mime_type.matches("audio/") {
            true => Error::unreadable("A recording is transcribed only if it is attached by itself."),
            false => Error::unreadable(format!("Files of type {mime_type} are not read.")),
        })
    }

    /// With the words that OCR finds in it, so that it can be searched for.
    fn read_picture(&self, input: Input<'_>) -> Result<Sink<'static>> {
        picture::check_whole(&mut Cursor::new(input.bytes))?;
        let mut own = self.sink.for_child();
        let Some(mark) = pictures::mark(input.bytes, &mut own) else {
            own.page(Label::Page, "[An icon, not shown]\n");
            return Ok(own);
        };
        let recogniser = self.family.registry.matching(input.mime_type).next().filter(|_| self.is_before(15));
        let words = recogniser.and_then(|it| it.ingest(input).ok()).filter(|words| !words.trim().is_empty());
        let words = words.map(|words| format!("\nIts text, as OCR read it:\n\n{}\n", words.trim())).unwrap_or_default();
        own.page(Label::Page, &format!("{mark}\n{words}"));
        Ok(own)
    }

    /// Marks the pages of a PDF that show more than their text says.
    fn mark_sights(&mut self, pages: &mut Vec<(Label, String)>, pdf: &Arc<Vec<u8>>) {
        let Ok(Ok(survey)) = catch_unwind(|| pdf::survey(pdf)) else { return };
        for sight in survey.sights {
            pages.resize(pages.len().max(sight.page), (Label::Page, String::new()));
            let stand_in = format!("page {} of member {}", sight.page, self.entries.len()).into_bytes();
            pages[sight.page - 1].1 += &format!("\n{} shows this page.\n", self.sink.picture(&stand_in));
            self.drawn_later.insert(stand_in, PdfPage { pdf: pdf.clone(), number: sight.page });
        }
    }
}

/// An error's first sentence, as an omission's reason.
fn as_clause(error: &Error) -> String {
    let message = error.to_string();
    let sentence = message.split(". ").next().unwrap_or_default().trim_end_matches('.');
    match sentence.as_bytes() {
        [b'A'..=b'Z', b'a'..=b'z' | b' ', ..] => sentence[..1].to_lowercase() + &sentence[1..],
        _ => sentence.to_owned(),
    }
}
