//! OpenDocument's texts, presentations and spreadsheets. See OpenDocument 1.3, part 3.

mod blocks;
mod chart;
mod frames;
mod inlines;
mod lists;
mod sheets;
mod slides;
mod styles;

use std::{collections::HashMap, rc::Rc};

use attachd_core::{Result, Sink};

use self::{lists::Lists, styles::Styles};
pub(super) use self::{sheets::read as read_sheets, slides::read as read_slides};
use super::package::Package;
use crate::formats::{
    colour::Colour,
    flow::{Block, Change, Document, Edit, Look, Passages},
    xml::{Element, damaged},
};

struct Reader<'a, 's> {
    package: &'a Package<'a>,
    sink: &'a mut Sink<'s>,
    styles: Styles,
    lists: Lists,
    /// Its notes and comments so far. Until the end, a comment's place is the name of its passage.
    document: Document,
    passages: Passages,
    /// The tracked changes by their ids, and the one that the text is in.
    regions: HashMap<String, Region>,
    change: Option<Rc<Change>>,
    /// The forms' controls, by their ids.
    controls: HashMap<String, Element>,
    /// The text boxes and charts of the current paragraph, which follow it.
    floating: Vec<Block>,
}

struct Region {
    change: Rc<Change>,
    /// What was deleted.
    content: Element,
}

pub(super) fn is_locked(package: &Package<'_>) -> bool {
    package.part("META-INF/manifest.xml").is_ok_and(|manifest| manifest.find("encryption-data").is_some())
}

pub(super) fn read_text(package: &Package<'_>, sink: &mut Sink<'_>) -> Result<Document> {
    let content = package.part("content.xml")?;
    let shared = package.lesser_part("styles.xml", sink);
    let mut reader = Reader::new(package, &shared, sink);
    reader.styles.add_all(&content);
    let text = content.at("body/text").ok_or_else(damaged)?;
    let paper = has_bare_paper(text, &shared).then_some(Colour::WHITE);
    let body = reader.blocks(text, &Look::default().on(paper));
    let [headers, footers] = ["header", "footer"].map(|kind| {
        let pages = shared.within("master-page").filter(|page| reader.styles.is_page_used(page));
        let bands: Vec<&Element> = pages.flat_map(|page| bands(page, kind)).collect();
        bands.into_iter().map(|band| reader.blocks(band, &Look::default())).collect()
    });
    let mut document = Document { body, headers, footers, ..reader.document };
    for comment in &mut document.comments {
        comment.place = reader.passages.place(&comment.place);
    }
    Ok(document)
}

/// Whether the pages have no colour, and nothing floats on them.
fn has_bare_paper(text: &Element, shared: &Element) -> bool {
    let floats =
        |part: &Element| ["frame", "custom-shape", "rect", "section"].iter().any(|name| part.find(name).is_some());
    let is_coloured =
        |page: &Element| page.attr("background-color").and_then(Colour::hex).is_some_and(|it| it != Colour::WHITE);
    !floats(text) && !floats(shared) && !shared.within("page-layout-properties").any(is_coloured)
}

/// The headers, or the footers, that a kind of page shows.
fn bands<'a>(page: &'a Element, kind: &str) -> impl Iterator<Item = &'a Element> {
    page.elements().filter(move |band| band.name().starts_with(kind) && band.flag("display") != Some(false))
}

impl<'a, 's> Reader<'a, 's> {
    fn new(package: &'a Package<'a>, shared: &Element, sink: &'a mut Sink<'s>) -> Self {
        let mut styles = Styles::default();
        styles.add_all(shared);
        Self {
            package,
            sink,
            styles,
            lists: Lists::default(),
            document: Document::default(),
            passages: Passages::default(),
            regions: HashMap::new(),
            change: None,
            controls: HashMap::new(),
            floating: Vec::new(),
        }
    }

    fn note_changes(&mut self, list: &Element) {
        for region in list.all("changed-region") {
            let Some(content) = region.elements().max_by_key(|it| it.name() == "deletion") else { continue };
            let edit = match content.name() {
                "insertion" => Edit::Inserted,
                "deletion" => Edit::Deleted,
                _ => Edit::Formatted,
            };
            let fact = |path| content.at(path).map(Element::text).unwrap_or_default();
            let change = Rc::new(Change { edit, author: fact("change-info/creator"), time: fact("change-info/date") });
            self.regions
                .insert(region.attr("id").unwrap_or_default().to_owned(), Region { change, content: content.clone() });
        }
    }

    fn note_controls(&mut self, forms: &Element) {
        for control in forms.elements() {
            match (control.name(), control.attr("id")) {
                ("form", _) => self.note_controls(control),
                (_, Some(id)) => drop(self.controls.insert(id.to_owned(), control.clone())),
                _ => {}
            }
        }
    }
}
