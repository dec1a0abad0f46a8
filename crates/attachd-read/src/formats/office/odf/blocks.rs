//! Paragraphs, lists and tables, and what wraps them.

use super::{Reader, lists::Spot};
use crate::formats::{
    flow::{Block, Cell, Look, Paragraph, Role, Row},
    xml::Element,
};

/// How often a cell or a row of a table in a text may be repeated.
const MAX_REPEATS: usize = 256;

impl Reader<'_, '_> {
    pub(super) fn blocks(&mut self, parent: &Element, look: &Look) -> Vec<Block> {
        let outer = std::mem::take(&mut self.floating);
        let mut blocks = Vec::new();
        parent.elements().for_each(|child| self.block(child, look, &mut blocks));
        self.floating = outer;
        blocks
    }

    fn block(&mut self, element: &Element, look: &Look, blocks: &mut Vec<Block>) {
        match element.name() {
            "p" => blocks.push(self.paragraph(element, look).into()),
            "h" => blocks.push(self.heading(element, look).into()),
            "list" | "numbered-paragraph" => self.list(element, None, look, blocks),
            "table" => {
                let mut rows = Vec::new();
                self.rows(element, look, &mut rows);
                blocks.push(Block::Table(rows));
            }
            "tracked-changes" => self.note_changes(element),
            "forms" => self.note_controls(element),
            "title" | "desc" | "binary-data" | "enhanced-geometry" => {}
            // The patterns that an index is made from.
            name if name.ends_with("-source") || name.ends_with("-decls") => {}
            name if super::frames::is_shape(name) || element.find("p").or_else(|| element.find("h")).is_none() => {
                let mut paragraph = Paragraph::default();
                self.inline(element, look, &mut paragraph);
                blocks.push(paragraph.into());
            }
            _ => {
                let look = look.hidden_if(element.attr("display") == Some("none") || element.is("is-hidden"));
                element.elements().for_each(|child| self.block(child, &look, blocks));
            }
        }
        blocks.append(&mut self.floating);
    }

    pub(super) fn paragraph(&mut self, source: &Element, look: &Look) -> Paragraph {
        let style = source.attr("style-name");
        let is_hidden = source.all("hidden-paragraph").any(|field| field.is("is-hidden"));
        let look = self.styles.look("paragraph", style, look).hidden_if(is_hidden);
        let mut paragraph = Paragraph::default();
        self.inlines(source, &look, &mut paragraph);
        self.passages.extend(" ");
        if self.styles.chain("paragraph", style).any(|style| style.attr("name") == Some("Title")) {
            paragraph.role = Role::Heading(1);
        }
        paragraph
    }

    fn heading(&mut self, source: &Element, look: &Look) -> Paragraph {
        let mut heading = self.paragraph(source, look);
        let level = source.number("outline-level").unwrap_or(1);
        heading.role = Role::Heading(level);
        let is_unnumbered = source.is("is-list-header") || self.list_style(source) == Some("");
        if !is_unnumbered && heading.shows_something() {
            let spot = self.lists.of_heading(level);
            let label = self.lists.next(&spot, source.number("start-value"), &self.styles);
            heading.label = if label == "-" { String::new() } else { label };
        }
        heading
    }

    fn list_style(&self, paragraph: &Element) -> Option<&str> {
        self.styles.chain("paragraph", paragraph.attr("style-name")).find_map(|style| style.attr("list-style-name"))
    }

    fn list(&mut self, list: &Element, outer: Option<&Spot>, look: &Look, blocks: &mut Vec<Block>) {
        let spot = self.lists.enter(list, outer);
        let items: Vec<&Element> = if list.name() == "list" { list.elements().collect() } else { vec![list] };
        for item in items {
            let mut is_counted = item.name() == "list-header";
            for child in item.elements() {
                match child.name() {
                    "list" => self.list(child, Some(&spot), look, blocks),
                    "p" | "h" => {
                        let mut paragraph = self.paragraph(child, look);
                        if !is_counted && (paragraph.is_blank() || paragraph.shows_something()) {
                            let style = spot.style.clone().or_else(|| self.list_style(child).map(str::to_owned));
                            paragraph.label =
                                self.lists.next(&spot.in_style(style), item.number("start-value"), &self.styles);
                        }
                        is_counted = true;
                        paragraph.role = match child.name() {
                            "h" => Role::Heading(child.number("outline-level").unwrap_or(1)),
                            _ if item.name() == "list-header" => Role::Body,
                            _ => Role::Item(spot.depth),
                        };
                        blocks.push(paragraph.into());
                        blocks.append(&mut self.floating);
                    }
                    _ => self.block(child, look, blocks),
                }
            }
        }
    }

    pub(super) fn rows(&mut self, parent: &Element, look: &Look, rows: &mut Vec<Row>) {
        let count = |element: &Element, name| element.number::<usize>(name).unwrap_or(1).clamp(1, MAX_REPEATS);
        for source in parent.elements() {
            if source.name() != "table-row" {
                self.rows(source, look, rows);
                continue;
            }
            let look = look.hidden_if(source.attr("visibility").is_some_and(|it| it != "visible"));
            let mut cells = Vec::new();
            for cell in source.all("table-cell") {
                let (columns, rows) = (count(cell, "number-columns-spanned"), count(cell, "number-rows-spanned"));
                let fill = self.styles.fill("table-cell", cell.attr("style-name"));
                let read = Cell { columns, rows, fill, ..Cell::of(self.blocks(cell, &look.on(fill))) };
                let room = MAX_REPEATS.saturating_sub(cells.len()).max(1);
                let repeats = if cell.find("table").is_some() { 1 } else { count(cell, "number-columns-repeated") };
                cells.extend(std::iter::repeat_n(read, repeats.min(room)));
            }
            let room = if source.find("table").is_some() { 1 } else { MAX_REPEATS.saturating_sub(rows.len()).max(1) };
            rows.extend(std::iter::repeat_n(Row::of(cells), count(source, "number-rows-repeated").min(room)));
        }
    }
}
