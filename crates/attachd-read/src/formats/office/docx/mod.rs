//! Word's documents. See ECMA-376, part 1, 17.

mod blocks;
mod chunks;
mod drawings;
mod lists;
mod runs;
mod styles;

use std::{collections::HashMap, rc::Rc};

use attachd_core::{Cause, Omitted, Result, Sink};

pub(super) use self::styles::level_by_name;
use self::{lists::Lists, styles::Styles};
use super::package::{Links, Package};
use crate::formats::{
    flow::{Block, Comment, Document, Look, Paragraph, Passages, fields::Fields},
    xml::{Element, damaged},
};

struct Reader<'a, 's> {
    package: &'a Package<'a>,
    sink: &'a mut Sink<'s>,
    styles: Styles,
    lists: Lists,
    /// Those of the part that is being read.
    links: Rc<Links>,
    /// How many documents this one is within.
    depth: usize,
    story: Story,
    /// In their order.
    notes: Vec<MarkedNote>,
    passages: Passages,
}

struct MarkedNote {
    /// The kind of part that has it.
    kind: &'static str,
    id: String,
    /// A note is hidden or deleted with its mark.
    look: Look,
}

/// How far the reading of one stretch of text has got: the body, a note or a text box.
#[derive(Default)]
struct Story {
    fields: Fields,
    /// The text boxes and charts of the current paragraph, which follow it.
    floating: Vec<Block>,
    /// A paragraph whose end was deleted, so that it runs on into the next.
    unended: Option<Paragraph>,
    /// No cell, box, drawing or colour of the page can be behind it, so white letters do not show.
    is_on_bare_paper: bool,
}

/// `depth` is how many documents it is within.
pub(super) fn read(package: &Package<'_>, sink: &mut Sink<'_>, depth: usize) -> Result<Document> {
    let path = package.main("word/document.xml");
    let root = package.part(&path)?;
    let body = root.at("body").ok_or_else(damaged)?;
    let links = Rc::new(package.links(&path));
    let styles = Styles::read(&package.linked_part(&links, "styles", sink));
    let lists = Lists::read(&package.linked_part(&links, "numbering", sink), &styles);
    let mut reader = Reader {
        package,
        sink,
        styles,
        lists,
        links: links.clone(),
        depth,
        story: Story::default(),
        notes: Vec::new(),
        passages: Passages::default(),
    };
    let is_on_bare_paper = depth == 0 && has_bare_paper(package, &root, &links);
    let body_blocks = reader.story_from(Story { is_on_bare_paper, ..Story::default() }, body, &Look::default());
    let has_even_pages = package.linked_part(&links, "settings", reader.sink).switch("evenAndOddHeaders") == Some(true);
    let sections: Vec<&Element> = body.within("sectPr").collect();
    Ok(Document {
        body: body_blocks,
        notes: reader.notes(&links),
        headers: reader.bands(&sections, "headerReference", has_even_pages, &links),
        footers: reader.bands(&sections, "footerReference", has_even_pages, &links),
        comments: reader.comments(&links),
    })
}

/// Whether the pages have no colour, and nothing floats on them.
fn has_bare_paper(package: &Package<'_>, root: &Element, links: &Links) -> bool {
    let has_backdrop = |part: &Element| ["background", "anchor", "pict"].iter().any(|name| part.find(name).is_some());
    let mut bands = links.of_kind("header").chain(links.of_kind("footer"));
    !has_backdrop(root) && bands.all(|path| package.part(path).is_ok_and(|band| !has_backdrop(&band)))
}

impl Reader<'_, '_> {
    fn story(&mut self, parent: &Element, look: &Look) -> Vec<Block> {
        self.story_from(Story::default(), parent, look)
    }

    fn story_from(&mut self, start: Story, parent: &Element, look: &Look) -> Vec<Block> {
        let outer = std::mem::replace(&mut self.story, start);
        let blocks = self.blocks(parent, look);
        if !std::mem::replace(&mut self.story, outer).fields.is_showing() {
            self.sink.omit_for(
                Cause::Damaged,
                Omitted::Other("the text after a field that has no end".to_owned()),
                "the file is damaged",
            );
        }
        blocks
    }

    /// Goes on to another part.
    fn enter(&mut self, path: &str) -> Element {
        self.links = Rc::new(self.package.links(path));
        self.package.lesser_part(path, self.sink)
    }

    fn notes(&mut self, links: &Links) -> Vec<Vec<Block>> {
        let marked = std::mem::take(&mut self.notes);
        let mut notes = vec![Vec::new(); marked.len()];
        for kind in ["footnotes", "endnotes"].into_iter().filter(|kind| marked.iter().any(|note| note.kind == *kind)) {
            let part = self.enter(links.of_kind(kind).next().unwrap_or(&format!("word/{kind}.xml")));
            let by_id: HashMap<&str, &Element> = part.elements().filter_map(|it| Some((it.attr("id")?, it))).collect();
            for (blocks, MarkedNote { id, look, .. }) in
                notes.iter_mut().zip(&marked).filter(|(_, note)| note.kind == kind)
            {
                *blocks = by_id.get(id.as_str()).map(|note| self.story(note, look)).unwrap_or_default();
            }
        }
        notes
    }

    /// The headers or footers that some page shows.
    fn bands(&mut self, sections: &[&Element], reference: &str, has_even: bool, links: &Links) -> Vec<Vec<Block>> {
        let has_first = sections.iter().any(|section| section.switch("titlePg") == Some(true));
        let is_shown = |band: &&Element| match band.attr("type") {
            Some("first") => has_first,
            Some("even") => has_even,
            _ => true,
        };
        let references = sections.iter().flat_map(|section| section.all(reference)).filter(is_shown);
        let mut paths: Vec<&str> =
            references.filter_map(|it| Some(links.named_by(it, "id")?.target.as_str())).collect();
        paths.dedup();
        let read = |path: &str| {
            let band = self.enter(path);
            self.story(&band, &Look::default())
        };
        paths.into_iter().map(read).collect()
    }

    fn comments(&mut self, links: &Links) -> Vec<Comment> {
        let usual = Some("word/comments.xml").filter(|path| self.package.has(path));
        let Some(path) = links.of_kind("comments").next().or(usual) else { return Vec::new() };
        let states = self.package.linked_part(links, "commentsExtended", self.sink);
        let resolved: Vec<&str> =
            states.elements().filter(|it| it.is("done")).filter_map(|it| it.attr("paraId")).collect();
        let part = self.enter(path);
        let comment = |comment: &Element| {
            let is_resolved = comment.all("p").any(|it| it.attr("paraId").is_some_and(|id| resolved.contains(&id)));
            let text = Comment::saying(&self.story(comment, &Look::default()), is_resolved);
            Comment {
                author: comment.attr("author").unwrap_or_default().to_owned(),
                place: self.passages.place(comment.attr("id").unwrap_or_default()),
                text,
            }
        };
        part.all("comment").map(comment).collect()
    }
}
