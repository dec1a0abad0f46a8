//! The way in: tells a file's type, tries the ingesters for it, and draws its pictures.

use std::{io::Cursor, sync::Arc};

use attachd_core::{Document, Error, ErrorKind, FileName, Ingester, Input, MediaType, Progress, Result, Sink};

use crate::{
    Attempt, Drawn, HEIF_ADVICE, Options, ReadSeek, detect,
    drawing::Pictures,
    formats, heif_program,
    libreoffice::LibreOffice,
    limits::check_length,
    members::MemberReader,
    ocr::{Memo, OCR_ADVICE, Ocr},
    picture, read_large_table, refusal,
    registry::Registry,
};

/// Reads files in this process. It is cheap to clone.
///
/// A parser is only as safe as its code, so a server should read strangers' files in a confined process, as attachd
/// does.
#[derive(Clone)]
pub struct Reader {
    pub(crate) options: Arc<Options>,
    ingesters: Vec<Arc<dyn Ingester>>,
    pub(crate) ocr: Option<Ocr>,
    pub(crate) libreoffice: Option<LibreOffice>,
    registry: Arc<Registry>,
    /// For reading a file again, when only its pictures are wanted.
    without_ocr: Arc<Registry>,
    member_types: Vec<String>,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(Options::default(), Vec::new())
    }
}

impl Reader {
    /// `ingesters` are your own. They are tried with the built-in ones, by their priorities.
    pub fn new(options: Options, ingesters: Vec<Arc<dyn Ingester>>) -> Self {
        let ocr = Ocr::find(&options);
        Self {
            without_ocr: Registry::new(&options, None, ingesters.clone()).into(),
            registry: Registry::new(&options, ocr.as_ref(), ingesters.clone()).into(),
            ingesters,
            libreoffice: LibreOffice::find(&options),
            ocr,
            options: options.into(),
            member_types: Vec::new(),
        }
    }

    /// The same, reading only those files within a file whose type is one of these patterns.
    pub fn admitting(&self, member_types: &[String]) -> Self {
        Self { member_types: member_types.to_vec(), ..self.clone() }
    }

    /// The same, with OCR that stops when the memo's time is up, and that reads no page which the memo has.
    pub fn with_memo(&self, memo: Arc<Memo>) -> Self {
        let Some(ocr) = self.ocr.clone().map(|ocr| ocr.with_memo(memo)) else { return self.clone() };
        let registry = Registry::new(&self.options, Some(&ocr), self.ingesters.clone()).into();
        Self { registry, ocr: Some(ocr), ..self.clone() }
    }

    /// Reads a file. Its bytes decide its type, and then its name.
    pub fn read(&self, bytes: &[u8], name: &str) -> Result<Document> {
        let name: FileName = name.parse()?;
        let mime_type = self.detect(&mut Cursor::new(bytes), &name, None)?;
        self.check_readable(&mime_type, bytes.len() as u64)?;
        if self.only_describes(&mime_type, bytes.len() as u64) {
            return read_large_table(bytes);
        }
        for attempt in self.attempts(&mime_type) {
            if let Some(document) = self.attempt(&attempt, Input::new(bytes, &mime_type, &name), &|_| {})? {
                return Ok(document);
            }
        }
        Err(self.no_text(&mime_type))
    }

    /// Whether a file is a table that is too large to read, and is for [`read_large_table`].
    pub fn only_describes(&self, mime_type: &MediaType, size: u64) -> bool {
        formats::delimited::large::is_large_table(mime_type, size) && self.registry.outside_for(mime_type).is_none()
    }

    /// A file's real type: the bytes decide, then the name, then the `label` that its sender gave it.
    pub fn detect(&self, file: &mut dyn ReadSeek, name: &FileName, label: Option<&str>) -> std::io::Result<MediaType> {
        detect::detect(file, name, label, &|mime_type| self.registry.claimed_from_outside(mime_type))
    }

    /// Every type, or pattern of types, that is read as text.
    pub fn types(&self) -> Vec<String> {
        self.registry.types()
    }

    /// Refuses a type that is no picture and that nothing reads.
    pub fn check_type(&self, mime_type: &MediaType) -> Result<()> {
        let is_read = self.registry.matching(mime_type).next().is_some();
        let lacks_decoder = self.converts(mime_type) && mime_type.as_str() != "image/bmp" && heif_program().is_none();
        let message = match () {
            () if lacks_decoder => {
                format!("HEIC and AVIF pictures need the program heif-convert on the server. {HEIF_ADVICE}")
            }
            () if is_read || mime_type.is_image() || self.converts(mime_type) => return Ok(()),
            () => refusal::of(mime_type),
        };
        Err(Error::new(ErrorKind::UnsupportedMediaType, message))
    }

    /// As [`Self::check_type`], and refuses an empty file too.
    pub fn check_readable(&self, mime_type: &MediaType, size: u64) -> Result<()> {
        self.check_type(mime_type)?;
        if size == 0 { Err(Error::unreadable("The file is empty.")) } else { Ok(()) }
    }

    /// Refuses an image that is cut off, or whose header declares too many pixels. It decodes nothing.
    pub fn check_image(&self, mut file: &mut dyn ReadSeek) -> Result<()> {
        picture::check_header(&mut file, self.options.max_pixels)?;
        file.rewind()?;
        picture::check_whole(&mut file)
    }

    /// The ingesters for a type, in their order. With [`Self::attempt`], each can be run in a process of its own.
    pub fn attempts(&self, mime_type: &MediaType) -> Vec<Attempt> {
        self.registry.matching(mime_type).map(Attempt::of).collect()
    }

    /// Runs one ingester. Nothing, if it finds no text, and the next should have the file.
    pub fn attempt(
        &self,
        attempt: &Attempt,
        input: Input<'_>,
        on_progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Option<Document>> {
        let ingester = self.registry.find(attempt, input.mime_type);
        let ingester = ingester.ok_or_else(|| Error::internal("The ingesters have changed since the start."))?;
        let mut sink = Sink::new(on_progress);
        self.member_reader(&self.registry, self.ocr.as_ref()).read(ingester, input, &mut sink)?;
        let has_text = sink.has_text();
        let document = sink.into_document();
        check_length(document.markdown().len())?;
        let tells_of_loss = !document.omissions().is_empty() && !document.markdown().trim_start().is_empty();
        Ok((has_text || tells_of_loss).then_some(document))
    }

    /// The error for a file in which no ingester found text.
    pub fn no_text(&self, mime_type: &MediaType) -> Error {
        let is_picture = mime_type.is_image() || self.converts(mime_type);
        let advice = if self.options.ocr { OCR_ADVICE } else { "The setting ingest.ocr turns it on." };
        let no_ocr = format!("needs OCR, and this server has OCR turned off or not installed. {advice}");
        Error::unreadable(if is_picture && self.registry.matching(mime_type).next().is_none() {
            format!("Reading the text of an image {no_ocr}")
        } else if is_picture {
            "OCR found no text in the image.".to_owned()
        } else if *mime_type != MediaType::PDF {
            "The file has no text.".to_owned()
        } else if self.has_ocr() {
            "This PDF has no text layer, and OCR found no text in it.".to_owned()
        } else {
            format!("This PDF has no text layer. It may be a scan, which {no_ocr}")
        })
    }

    /// Changes whenever what OCR reads in a picture might. Nothing, if there is no engine.
    pub fn ocr_version(&self) -> Option<String> {
        self.ocr.as_ref().map(Ocr::id)
    }

    /// Whether scans can be read.
    pub fn has_ocr(&self) -> bool {
        self.registry.has_ocr()
    }

    /// Whether the reading of this type may mark pictures.
    pub fn holds_pictures(&self, mime_type: &MediaType) -> bool {
        formats::holds_pictures(mime_type)
            || (*mime_type != MediaType::PDF && self.registry.claimed_from_outside(mime_type))
    }

    /// Whether this is a type of picture that models do not take, and that [`Self::convert`] does.
    pub fn converts(&self, mime_type: &MediaType) -> bool {
        self.registry.converts(mime_type)
    }

    /// A picture's copy in JPEG or PNG, upright and without metadata.
    pub fn convert(&self, bytes: &[u8]) -> Result<Drawn> {
        let copy = picture::converted(bytes, self.options.max_pixels)?;
        Ok(Drawn { tiles: vec![copy], flaw: picture::unshown_frames(bytes) })
    }

    /// Reads a file again, for its pictures. They are not kept at first, since most are never asked for.
    pub(crate) fn pictures(&self, input: Input<'_>) -> Result<Pictures> {
        for ingester in self.without_ocr.matching(input.mime_type) {
            let mut sink = Sink::new(&|_| {});
            let drawn_later = self.member_reader(&self.without_ocr, None).read(ingester, input, &mut sink)?;
            if !sink.pictures().is_empty() {
                return Ok(Pictures { sink, drawn_later });
            }
        }
        Err(Error::unreadable("The file has no pictures."))
    }

    fn member_reader<'a>(&'a self, registry: &'a Registry, ocr: Option<&'a Ocr>) -> MemberReader<'a> {
        let has_libreoffice = self.libreoffice.is_some();
        MemberReader { registry, ocr, has_libreoffice, options: &self.options, member_types: &self.member_types }
    }
}
