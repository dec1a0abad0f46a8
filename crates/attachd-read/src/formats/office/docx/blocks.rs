//! Paragraphs and tables, and what wraps them.

use std::rc::Rc;

use super::{
    Reader,
    styles::{self, RunStyle},
};
use crate::formats::{
    colour::Colour,
    flow::{Block, Cell, Change, Edit, Look, Paragraph, Role, Row},
    xml::Element,
};

const BODY_LEVEL: usize = 9;

/// The tracked change that an element is, if it is one.
pub(super) fn change(element: &Element) -> Option<Rc<Change>> {
    let edit = match element.name() {
        "ins" | "cellIns" => Edit::Inserted,
        "del" | "cellDel" => Edit::Deleted,
        "moveTo" => Edit::MovedHere,
        "moveFrom" => Edit::MovedAway,
        "rPrChange" => Edit::Formatted,
        _ => return None,
    };
    let text = |name: &str| element.attr(name).unwrap_or_default().to_owned();
    Some(Rc::new(Change { edit, author: text("author"), time: text("date") }))
}

/// The change that some properties record. What was inserted and then deleted is deleted.
fn change_in(properties: Option<&Element>) -> Option<Rc<Change>> {
    let changes = properties?.elements().filter_map(change).filter(|change| change.edit != Edit::Formatted);
    changes.max_by_key(|change| change.removes())
}

pub(super) fn is_properties(element: &Element) -> bool {
    element.name().ends_with("Pr") || matches!(element.name(), "tblGrid" | "tblPrEx")
}

/// The children that have a name, also within content controls and other wrappers.
fn unwrapped<'a>(parent: &'a Element, name: &str, found: &mut Vec<&'a Element>) {
    for child in parent.elements().filter(|child| !is_properties(child)) {
        if child.name() == name {
            found.push(child);
        } else {
            unwrapped(child, name, found);
        }
    }
}

impl Reader<'_, '_> {
    pub(super) fn blocks(&mut self, parent: &Element, look: &Look) -> Vec<Block> {
        let mut blocks = Vec::new();
        self.add_blocks(parent, look, &mut blocks);
        blocks.extend(self.story.unended.take().map(Block::from));
        blocks
    }

    fn add_blocks(&mut self, parent: &Element, look: &Look, blocks: &mut Vec<Block>) {
        for child in parent.elements().filter(|child| !is_properties(child)) {
            match child.name() {
                "p" => self.paragraph(child, look, blocks),
                "tbl" => {
                    blocks.extend(self.story.unended.take().map(Block::from));
                    blocks.push(self.table(child, look));
                }
                "altChunk" => blocks.extend(self.chunk(child)),
                "sdt" if child.switch("sdtPr/showingPlcHdr") == Some(true) && child.find("tbl").is_none() => {
                    self.loose(child, look, blocks);
                }
                _ if child.find("p").or_else(|| child.find("altChunk")).is_some() && child.name() != "r" => {
                    self.add_blocks(child, &look.changed(change(child)), blocks);
                }
                _ => self.loose(child, look, blocks),
            }
        }
    }

    /// What belongs in a paragraph, and stands between them.
    fn loose(&mut self, element: &Element, look: &Look, blocks: &mut Vec<Block>) {
        let mut paragraph = Paragraph::default();
        let mut style = RunStyle::default();
        style.has_ground = !self.story.is_on_bare_paper;
        self.inline(element, style, look, &mut paragraph);
        if !paragraph.is_blank() {
            blocks.push(paragraph.into());
        }
        blocks.append(&mut self.story.floating);
    }

    fn paragraph(&mut self, source: &Element, look: &Look, blocks: &mut Vec<Block>) {
        let properties = source.at("pPr");
        let mut style = self.styles.of_paragraph(properties);
        style.run.has_ground |= !self.story.is_on_bare_paper;
        let mut paragraph = Paragraph::default();
        self.inlines(source, style.run, look, &mut paragraph);
        self.passages.extend(" ");
        if let Some(before) = self.story.unended.take() {
            paragraph.prepend(before);
        }
        let mark = source.at("pPr/rPr");
        let mark = self.styles.of_run(mark, style.run, &look.changed(change_in(mark)));
        if mark.is_removed() && paragraph.shows_something() {
            self.story.unended = Some(paragraph);
        } else {
            let is_there = mark.is_shown() || paragraph.shows_something();
            if let Some((depth, label)) = is_there.then(|| self.lists.next(&style)).flatten() {
                paragraph.role = Role::Item(depth);
                paragraph.label = label;
            }
            if let Some(level) = style.outline_level.filter(|level| *level < BODY_LEVEL) {
                paragraph.role = Role::Heading(level + 1);
            }
            blocks.push(paragraph.into());
        }
        blocks.append(&mut self.story.floating);
    }

    fn table(&mut self, table: &Element, look: &Look) -> Block {
        let mut rows = Vec::new();
        unwrapped(table, "tr", &mut rows);
        let was_on_bare_paper = std::mem::take(&mut self.story.is_on_bare_paper);
        // Any other style may shade its cells.
        let is_unshaded =
            matches!(table.val("tblPr/tblStyle"), None | Some("TableGrid")) && table.at("tblPr/shd").is_none();
        let look = look.on(look.ground.or(was_on_bare_paper.then_some(Colour::WHITE)).filter(|_| is_unshaded));
        let rows = rows.into_iter().map(|row| self.row(row, &look)).collect();
        self.story.is_on_bare_paper = was_on_bare_paper;
        Block::Table(rows)
    }

    fn row(&mut self, source: &Element, look: &Look) -> Row {
        let mut row = Row { cells: Vec::new(), change: change_in(source.at("trPr")) };
        let look = look.changed(row.change.clone()).hidden_if(source.switch("trPr/hidden") == Some(true));
        if let Some(columns) = source.val("trPr/gridBefore").and_then(|it| it.parse().ok()).filter(|&it| it > 0) {
            row.cells.push(Cell { columns, ..Cell::of(Vec::new()) });
        }
        let mut cells = Vec::new();
        unwrapped(source, "tc", &mut cells);
        for cell in cells {
            let goes_on = |merge: &str| cell.at(merge).is_some_and(|it| it.attr("val") != Some("restart"));
            let columns = cell.val("tcPr/gridSpan").and_then(|span| span.parse().ok()).unwrap_or(1);
            let fill = cell.at("tcPr/shd").and_then(styles::fill);
            let blocks = self.blocks(cell, &look.changed(change_in(cell.at("tcPr"))).on(fill.or(look.ground)));
            match row.cells.last_mut() {
                Some(last) if goes_on("tcPr/hMerge") => {
                    last.columns = last.columns.saturating_add(columns);
                    last.blocks.extend(blocks);
                }
                _ => row.cells.push(Cell { columns, fill, continues: goes_on("tcPr/vMerge"), ..Cell::of(blocks) }),
            }
        }
        row
    }
}
