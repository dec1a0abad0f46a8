//! A file with the files within it, as one reading: its own pages, a listing, and then each member's pages.

mod listing;

use std::{
    collections::HashMap,
    io::Cursor,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use attachd_core::{
    Cause, Child, Error, FileName, Ingester, Input, MediaType, MemberReading, Omitted, PageToSee, Result, Sink,
    document::{Block, Kind, Text},
};

use crate::{
    Options, detect,
    formats::{images, pdf, pictures},
    ocr::Ocr,
    picture, recording, refusal,
    registry::Registry,
};

/// An archive in a mail in an archive is at depth 2.
const MAX_DEPTH: usize = 4;
/// No member is begun once so much of the time for a file has passed.
const LAST_MEMBER_PERCENT: u32 = 66;

pub(crate) struct MemberReader<'a> {
    pub(crate) registry: &'a Registry,
    pub(crate) options: &'a Options,
    pub(crate) ocr: Option<&'a Ocr>,
    pub(crate) has_libreoffice: bool,
    /// Patterns. If there are any, a member of another type is not read.
    pub(crate) member_types: &'a [String],
}

/// The pictures that are a member's pages, and are drawn only when asked for. By the bytes that stand for them.
pub(crate) type DrawnLater = HashMap<Vec<u8>, MemberPage>;

pub(crate) struct MemberPage {
    pub(crate) file: Arc<Vec<u8>>,
    pub(crate) mime_type: MediaType,
    pub(crate) number: usize,
}

/// A member that has been through its ingester.
struct Entry {
    path: String,
    mime_type: MediaType,
    size: u64,
    /// Or why it is not read.
    reading: Result<MemberReading, String>,
    /// The mark of each page that is to be seen, by its number.
    page_pictures: HashMap<usize, Block>,
}

struct Descent<'a, 's> {
    reader: &'a MemberReader<'a>,
    sink: &'a mut Sink<'s>,
    began: Instant,
    entries: Vec<Entry>,
    drawn_later: DrawnLater,
}

impl MemberReader<'_> {
    /// Reads a file with `ingester`, and then the files within it.
    pub(crate) fn read(&self, ingester: &dyn Ingester, input: Input<'_>, sink: &mut Sink<'_>) -> Result<DrawnLater> {
        let began = Instant::now();
        sink.set_draws_office(self.has_libreoffice);
        ingester.ingest_into(input, sink)?;
        let children = sink.take_children();
        // A scan that has an attachment is still for the next ingester.
        if children.is_empty() || sink.page_count() == 0 && *input.mime_type == MediaType::PDF {
            return Ok(DrawnLater::new());
        }
        let mut descent = Descent { reader: self, sink, began, entries: Vec::new(), drawn_later: DrawnLater::new() };
        descent.read_all(children, "", 1);
        let Descent { entries, drawn_later, .. } = descent;
        listing::write(entries, sink);
        Ok(drawn_later)
    }

    /// With the words that OCR finds in it, so that it can be searched for.
    fn read_picture(&self, input: Input<'_>, path: &str, sink: &mut Sink<'_>) -> Result<()> {
        picture::check_whole(&mut Cursor::new(input.bytes))?;
        let Some(mark) = pictures::mark(input.bytes, sink) else {
            sink.block(&Block::paragraph("[An icon, not shown]"));
            return Ok(());
        };
        sink.block(&Block::new(Kind::Picture, mark));
        match (self.registry.outside_for(input.mime_type), self.ocr) {
            (Some(operators), _) => {
                let mut words = Sink::new(&|_| {});
                if operators.ingest_into(input, &mut words).is_ok() {
                    words.into_document().blocks().for_each(|block| sink.block(&block));
                }
            }
            (None, Some(ocr)) => images::read_if_print(input.bytes, path, ocr, self.options.max_pixels, sink),
            (None, None) => {}
        }
        Ok(())
    }
}

impl Descent<'_, '_> {
    fn read_all(&mut self, children: Vec<Child>, folder: &str, depth: usize) {
        let count = children.len();
        for (done, Child { path, bytes, .. }) in children.into_iter().enumerate() {
            if depth == 1 && done % count.div_ceil(100) == 0 {
                self.sink.progress(done, count);
            }
            let name: FileName = path.parse().unwrap_or_default();
            let is_claimed = |mime_type: &MediaType| self.reader.registry.claimed_from_outside(mime_type);
            let mime_type =
                detect::detect(&mut Cursor::new(&bytes), &name, None, &is_claimed).unwrap_or(MediaType::BINARY);
            let (path, size, bytes) = (format!("{folder}{path}"), bytes.len() as u64, Arc::new(bytes));
            let (mut within, mut page_pictures) = (Vec::new(), HashMap::new());
            let mut reading = self.read_one(&path, Input::new(&bytes, &mime_type, &name), depth);
            match &mut reading {
                Ok((reading, pages_to_see)) => {
                    within = std::mem::take(&mut reading.children);
                    page_pictures = self.page_pictures(pages_to_see, &bytes, &mime_type);
                }
                Err(error) => self.sink.omit_for(error.cause(), Omitted::Other(path.clone()), &as_clause(error)),
            }
            drop(bytes);
            let folder = format!("{path}/");
            let reading = reading.map(|(reading, _)| reading).map_err(|error| as_clause(&error));
            self.entries.push(Entry { path, mime_type, size, reading, page_pictures });
            self.read_all(within, &folder, depth + 1);
        }
    }

    /// With the pages that show more than their text says.
    fn read_one(&mut self, path: &str, input: Input<'_>, depth: usize) -> Result<(MemberReading, Vec<PageToSee>)> {
        let MemberReader { registry, member_types, .. } = self.reader;
        let mime_type = input.mime_type;
        let refused = |cause, message: &str| Err(Error::unreadable(message).with_cause(cause));
        if depth > MAX_DEPTH {
            return refused(Cause::Limit, &format!("It is within more than {MAX_DEPTH} other files."));
        }
        if !member_types.is_empty() && !member_types.iter().any(|pattern| mime_type.matches(pattern)) {
            return refused(Cause::NotAllowed, &format!("Its type, {mime_type}, is not allowed here."));
        }
        if self.began.elapsed() >= self.reader.options.time * LAST_MEMBER_PERCENT / 100 {
            return refused(Cause::Limit, "The time for reading the file ran out before it.");
        }
        if input.bytes.is_empty() {
            return Ok((self.sink.read_member(path, |_| Ok(()))?, Vec::new()));
        }
        if mime_type.is_image() || registry.converts(mime_type) {
            return Ok((self.sink.read_member(path, |sink| self.reader.read_picture(input, path, sink))?, Vec::new()));
        }
        let (mut last, mut is_first) = (None, true);
        for ingester in registry.matching(mime_type) {
            let reading = self.sink.read_member(path, |sink| {
                let read = catch_unwind(AssertUnwindSafe(|| ingester.ingest_into(input, sink)));
                read.unwrap_or_else(|_| Err(Error::unreadable("It is damaged.").with_cause(Cause::Damaged)))
            })?;
            if reading.page_count() > 0 || !reading.children.is_empty() && *mime_type != MediaType::PDF {
                last = Some(reading);
                break;
            }
            (last, is_first) = (Some(reading), false);
        }
        match last {
            // Pictures are numbered again without OCR when they are drawn, so what it finds must not add or take any.
            Some(reading) if !is_first && *mime_type == MediaType::PDF => {
                Ok((reading, pdf::survey(input.bytes)?.pages_to_see))
            }
            Some(reading) => {
                let pages = reading.pages_to_see().to_vec();
                Ok((reading, pages))
            }
            None if recording::is_recording(mime_type) => {
                refused(Cause::Unsupported, "A recording is transcribed only if it is attached by itself.")
            }
            None => refused(Cause::Unsupported, &refusal::of(mime_type).replace("not supported", "not read")),
        }
    }

    /// Makes a picture of each page or slide that shows more than its text says.
    fn page_pictures(
        &mut self,
        pages: &[PageToSee],
        file: &Arc<Vec<u8>>,
        mime_type: &MediaType,
    ) -> HashMap<usize, Block> {
        let mut marks = HashMap::new();
        for page in pages.iter().map(|it| it.page) {
            let stand_in = format!("page {page} of member {}", self.entries.len()).into_bytes();
            let mut mark = self.sink.picture_mark(&stand_in);
            mark.append(&Text::added(" shows this page."));
            marks.insert(page, Block::new(Kind::Picture, mark));
            self.drawn_later
                .insert(stand_in, MemberPage { file: file.clone(), mime_type: mime_type.clone(), number: page });
        }
        marks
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
