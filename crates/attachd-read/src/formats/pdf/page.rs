//! One page, from its content to its pieces in the order of reading.

use attachd_core::document::{Block, Bounds};
use pdfboss_core::{Document, Immediate, ObjRef, Page, StructureTree, block_on, embedded_file::FileSpec};
use pdfboss_output::{ReadingOrder, retain_rulings_on_page, retain_spans_on_page};
use pdfboss_text::{FontCache, Ruling, SkippedTextKind, TextSpan, extract_spans_and_rulings_reporting_cached_with};

use super::{
    annotations::{Annotations, Fields},
    fonts,
    lacks::{self, Lacks},
    marks, runs,
    signs::{self, Sign},
    spans,
    survey::{self, Look},
    ticks, unseen,
};
use crate::{
    layout::{self, Drawing, Piece},
    ocr::{Sheet, Unread},
};

#[derive(Default)]
pub(super) struct LaidOut {
    pub(super) pieces: Vec<Piece>,
    /// What had columns and is no table, and why.
    pub(super) refused: Vec<(Bounds, &'static str)>,
    /// Its index among the pages that can be opened.
    pub(super) index: usize,
    pub(super) object: Option<ObjRef>,
    /// Form values, links and comments.
    pub(super) extras: Vec<Block>,
    /// Annotations that are not read.
    pub(super) unread_notes: Vec<String>,
    pub(super) files: Vec<FileSpec>,
    pub(super) look: Look,
    pub(super) lacks: Lacks,
    /// What OCR has read of it, or why it has not.
    pub(super) sheets: Vec<Sheet>,
    pub(super) unread: Option<Unread>,
    pub(super) is_damaged: bool,
}

impl LaidOut {
    pub(super) fn damaged() -> Self {
        Self { is_damaged: true, ..Self::default() }
    }
}

/// What all the pages of a file share.
pub(super) struct Shared {
    fonts: FontCache,
    fields: Fields,
    /// A tagged file's own structure.
    tags: Option<StructureTree>,
}

/// Each thread has its own handle of the document.
#[derive(Clone, Copy)]
pub(super) struct PageReader<'a> {
    pub(super) document: &'a Document,
    pub(super) shared: &'a Shared,
}

impl Shared {
    pub(super) fn of(document: &Document) -> Self {
        Self { fonts: FontCache::default(), fields: Fields::of(document), tags: document.structure_tree() }
    }

    pub(super) fn reader<'a>(&'a self, document: &'a Document) -> PageReader<'a> {
        PageReader { document, shared: self }
    }
}

/// A page's text as the parser gives it.
struct PageText {
    spans: Vec<TextSpan>,
    rulings: Vec<Ruling>,
    is_damaged: bool,
}

impl PageReader<'_> {
    pub(super) fn read(&self, page: &Page) -> LaidOut {
        self.read_with(page, None)
    }

    /// Once its signs are known.
    pub(super) fn read_again(&self, laid: &mut LaidOut) {
        if let Ok(page) = self.document.page(laid.index) {
            laid.pieces = self.read_with(&page, Some(laid.lacks.signs.clone())).pieces;
        }
    }

    fn text(&self, page: &Page) -> Option<PageText> {
        let (source, layers) = (Immediate(fonts::WithEncodings(self.document)), self.document.oc_state());
        let order = if self.shared.tags.is_some() { ReadingOrder::StructureTree } else { ReadingOrder::Content };
        let extraction = extract_spans_and_rulings_reporting_cached_with(
            source,
            page,
            &self.shared.fonts,
            layers.as_ref(),
            self.shared.tags.as_ref(),
            order,
        );
        let (mut spans, mut rulings, report) = block_on(extraction).ok()?;
        retain_spans_on_page(&mut spans, page);
        retain_rulings_on_page(&mut rulings, page);
        let is_damaged = report.skipped.iter().any(|skipped| skipped.kind == SkippedTextKind::PageContents);
        Some(PageText { spans, rulings, is_damaged })
    }

    fn read_with(&self, page: &Page, known_signs: Option<Vec<Sign>>) -> LaidOut {
        let (document, fields) = (self.document, &self.shared.fields);
        let Some(PageText { mut spans, mut rulings, is_damaged }) = self.text(page) else { return LaidOut::damaged() };
        let painting = marks::of_page(document, page);
        let marks = &painting.marks;
        let letters = spans.iter().map(|span| lacks::letters(&span.text)).sum();
        let is_garbled = lacks::is_garbled(&spans, letters);
        let has_signs = !is_garbled && !spans.iter().any(survey::is_mathematics);
        let mut lacks = Lacks {
            all_text: is_garbled || (!is_damaged && lacks::is_scan(document, page, &spans, marks, letters)),
            outlined_text: lacks::has_outlined_text(marks, letters),
            pictures: lacks::pictures(marks, &spans),
            signs: known_signs.unwrap_or_else(|| if has_signs { signs::find(&spans) } else { Vec::new() }),
        };
        signs::write(&lacks.signs, &mut spans);

        let mut annotations = Annotations::of(document, page, fields, &spans);
        let ticks = ticks::states(marks, &spans);
        let mut look = Look::at(document, page, &spans, is_garbled || !ticks.is_empty());
        annotations.values.extend(ticks);
        rulings.extend(annotations.strikes.iter().cloned());
        let spans = if is_garbled { Vec::new() } else { spans::mend(spans, marks, &mut rulings) };
        let (strokes, own_marks) = runs::strokes_and_marks(&rulings, marks);
        let layout = layout::of(&Drawing {
            page: runs::area(page.crop_box),
            runs: &runs::of(&spans, &unseen::of(&spans, &painting, document, page)),
            strokes: &strokes,
            marks: &own_marks,
            shown: &|area| runs::shown(area, page),
            in_reading_order: &|line| runs::in_reading_order(line, &spans),
            links: &annotations.links,
            values: &annotations.values,
        });
        look.finish(painting.marks, &layout);
        // A figure is shown as a picture. Its labels are not worth OCR's time.
        if look.has_caption {
            (lacks.outlined_text, lacks.pictures) = (false, Vec::new());
        }
        LaidOut {
            extras: annotations.lists(&layout.bare_links),
            pieces: layout.pieces,
            refused: layout.refused,
            index: page.index,
            object: page.object_ref(),
            unread_notes: annotations.unread,
            files: annotations.files,
            look,
            lacks,
            is_damaged,
            ..LaidOut::default()
        }
    }
}
