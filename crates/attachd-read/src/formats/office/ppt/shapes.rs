//! A page's shapes, groups and tables.

use std::collections::HashMap;

use attachd_core::Sink;

use super::{
    super::{
        compound::{GROUP, Record, SHAPE, records, u16_at, u32_at},
        embedded::omit_object,
        slides::{Artwork, Frame, Shape, Slide},
    },
    directory::Page,
    text::{Shared, TEXT_HEADER, Text},
};
use crate::formats::flow::{Block, Cell, Look, Paragraph, Row};

const PLACEHOLDER: u16 = 0x0bc3;
const OBJECT: u16 = 0x0bc1;
const LISTED_TEXT: u16 = 0x0f9e;
const TEXT_BOX: u16 = 0xf00d;
const FRAME_IN_GROUP: u16 = 0xf00f;
const FRAME: u16 = 0xf010;
const CONNECTION: u16 = 0xf012;
const MAX_DEPTH: usize = 32;

pub(super) struct Reader<'a, 's> {
    pub(super) shared: Shared,
    pub(super) pictures: Vec<Record<'a>>,
    pub(super) stored: &'a [u8],
    pub(super) sink: &'a mut Sink<'s>,
}

/// The reading of one page.
struct Progress<'a> {
    /// The records of each text that is kept in the list of pages, until it is read.
    listed: Vec<&'a [Record<'a>]>,
    /// What each shape says, by its id.
    words: HashMap<usize, String>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn slide(&mut self, page: &Page<'a>) -> Slide {
        let mut progress = Progress {
            listed: page.listed.chunk_by(|_, next| next.kind != TEXT_HEADER).collect(),
            words: HashMap::new(),
        };
        let all = page.record.within(GROUP).into_iter().flat_map(|all| records(all.body));
        let mut shapes: Vec<Shape> = all.map(|shape| self.shape(shape, &mut progress, 0)).collect();
        for Text { paragraphs, is_title } in progress.listed.iter().map(|unplaced| self.shared.text(unplaced, false)) {
            shapes.push(Shape::of_paragraphs(paragraphs, None, is_title));
        }
        let rules = page.record.within(CONNECTION);
        let end = |rule: &Record<'_>, at| progress.words.get(&u32_at(rule.body, at)?).filter(|words| !words.is_empty());
        let connections =
            rules.iter().filter_map(|rule| Some(format!("{} → {}", end(rule, 4)?, end(rule, 8)?))).collect();
        Slide { shapes, connections, artwork: artwork(page.record), ..Slide::default() }
    }

    /// The text of a master that is no placeholder.
    pub(super) fn fixed_text(&self, master: &Page<'a>) -> Vec<Shape> {
        let fixed = master
            .record
            .within(SHAPE)
            .into_iter()
            .filter(|it| it.within(PLACEHOLDER).is_empty() && !it.is_hidden_shape());
        let texts = fixed
            .filter_map(|shape| shape.child(TEXT_BOX))
            .map(|it| self.shared.text(&records(it.body).collect::<Vec<_>>(), false));
        texts.map(|text| Shape::of_paragraphs(text.paragraphs, None, false)).collect()
    }

    fn shape(&mut self, source: Record<'a>, progress: &mut Progress<'_>, depth: usize) -> Shape {
        const IS_DELETED: usize = 8;
        const WORD_ART: usize = 0xc0;
        if source.kind == GROUP && depth < MAX_DEPTH {
            return self.group(source, progress, depth);
        }
        let Some((id, _)) = source.shape_head().filter(|(_, flags)| flags & IS_DELETED == 0) else {
            return Shape::default();
        };
        let is_hidden = source.is_hidden_shape();
        let own: Vec<Record<'_>> = source.child(TEXT_BOX).into_iter().flat_map(|it| records(it.body)).collect();
        let listed =
            own.iter().find(|it| it.kind == LISTED_TEXT).and_then(|it| progress.listed.get_mut(u32_at(it.body, 0)?));
        let mut text = self.shared.text(listed.map(std::mem::take).unwrap_or(&own), is_hidden);
        text.paragraphs.push(Paragraph::of(&source.text_property(WORD_ART), &Look::default().hidden_if(is_hidden)));
        let mut shape = Shape::of_paragraphs(text.paragraphs, frame(source), text.is_title);
        progress.words.insert(id, shape.words());
        if !is_hidden {
            let object =
                source.within(OBJECT).first().map(|_| omit_object("a chart, a sheet or another object", self.sink));
            let picture = source.shape_picture(&self.pictures, self.stored, self.sink);
            shape.blocks.extend(object.iter().chain(&picture).filter(|mark| !mark.is_blank()).map(Block::of_mark));
        }
        shape
    }

    /// A group's first shape is the group itself.
    fn group(&mut self, group: Record<'a>, progress: &mut Progress<'_>, depth: usize) -> Shape {
        let mut members = records(group.body);
        let Some(own) = members.next() else { return Shape::default() };
        if is_table(group) {
            let cells = members.map(|cell| self.shape(cell, progress, depth + 1)).collect();
            return Shape { blocks: vec![table(cells)], frame: frame(own), is_title: false };
        }
        let members: Vec<Shape> = members.map(|member| self.shape(member, progress, depth + 1)).collect();
        // Its members' frames are in units of its own.
        Shape { frame: frame(own), ..Shape::of_group(&members, None) }
    }
}

fn artwork(slide: Record<'_>) -> Artwork {
    const BOXES: [u16; 3] = [1, 2, 75];
    const TEXT_BOX_SHAPE: u16 = 202;
    /// It is a group, the ground, or deleted.
    const IS_NO_SHAPE: usize = 0x40d;
    const FILL_FLAGS: usize = 0x1bf;
    const IS_FILLED: usize = 0x10;
    let mut artwork = Artwork::default();
    let groups = slide.within(GROUP);
    let members = groups.iter().flat_map(|all| records(all.body)).filter(|it| !is_table(*it));
    for shape in members.flat_map(|it| it.within(SHAPE)).filter(|it| it.within(PLACEHOLDER).is_empty()) {
        let is_shape = shape.shape_head().is_some_and(|(_, flags)| flags & IS_NO_SHAPE == 0);
        match shape.shape_kind().filter(|_| is_shape && !shape.is_hidden_shape()) {
            None | Some(TEXT_BOX_SHAPE) => {}
            Some(kind) if BOXES.contains(&kind) || shape.child(TEXT_BOX).is_some() => {
                artwork.boxes += usize::from(shape.property(FILL_FLAGS).is_none_or(|flags| flags & IS_FILLED != 0));
            }
            Some(_) => artwork.shapes += 1,
        }
    }
    artwork
}

/// A group's first shape is the group itself.
fn is_table(group: Record<'_>) -> bool {
    const TABLE_FLAGS: usize = 0x39f;
    let own = records(group.body).next().filter(|_| group.kind == GROUP);
    own.and_then(|own| own.property(TABLE_FLAGS)).is_some_and(|flags| flags & 1 == 1)
}

fn frame(shape: Record<'_>) -> Option<Frame> {
    let in_group = shape.child(FRAME_IN_GROUP);
    let stored = in_group.or_else(|| shape.child(FRAME))?.body;
    let edge = |index: usize| match stored.len() {
        8 => u16_at(stored, 2 * index).map(|edge| f64::from(edge as i16)),
        _ => u32_at(stored, 4 * index).map(|edge| f64::from(edge as i32)),
    };
    let (left, top) = if in_group.is_some() { (edge(0)?, edge(1)?) } else { (edge(1)?, edge(0)?) };
    Some(Frame { left, top, width: edge(2)? - left, height: edge(3)? - top })
}

/// A table is a group of boxes, and of the lines between them.
fn table(shapes: Vec<Shape>) -> Block {
    let has_area = |frame: &Frame| frame.width > 0.0 && frame.height > 0.0;
    let mut boxes: Vec<(Frame, Vec<Block>)> =
        shapes.into_iter().filter_map(|it| Some((it.frame.filter(has_area)?, it.blocks))).collect();
    boxes.sort_by(|(a, _), (b, _)| a.top.total_cmp(&b.top).then(a.left.total_cmp(&b.left)));
    let edges = |edge: fn(&Frame) -> f64| {
        let mut edges: Vec<f64> = boxes.iter().map(|(frame, _)| edge(frame)).collect();
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        edges
    };
    let (lefts, tops) = (edges(|frame| frame.left), edges(|frame| frame.top));
    // Edges are rounded, so a box may reach a little into the next.
    let span = |edges: &[f64], start: f64, size: f64| {
        let before = |place: f64| edges.partition_point(|&edge| edge < place);
        before(start + size - 2.0).saturating_sub(before(start)).max(1)
    };
    let cell = |(frame, blocks): &mut (Frame, Vec<Block>)| Cell {
        columns: span(&lefts, frame.left, frame.width),
        rows: span(&tops, frame.top, frame.height),
        ..Cell::of(std::mem::take(blocks))
    };
    Block::Table(
        boxes
            .chunk_by_mut(|(a, _), (b, _)| a.top == b.top)
            .map(|row| Row::of(row.iter_mut().map(cell).collect()))
            .collect(),
    )
}
