//! Whether a page's marks are a picture, a chart or a diagram, or only rules, shading and bullets.

use std::collections::{HashMap, HashSet};

use pdfboss_core::Rect;

use super::marks::{Kind, MAX_MARKS, Mark};

/// A letterhead's logo takes less of its page than this.
const IMAGE_SHARE: f32 = 0.02;
const DRAWING_SHARE: f32 = 0.015;
/// Bullets, ticks and the points of a plot are no larger than this, in points.
const DOT_SIDE: f32 = 12.0;

pub(super) struct Artwork<'a> {
    /// Without those that most pages have.
    pub(super) marks: &'a [Mark],
    /// Where its runs of text are.
    pub(super) text: &'a [Rect],
    pub(super) page_area: f32,
    pub(super) has_caption: bool,
}

impl Artwork<'_> {
    pub(super) fn is_there(&self) -> bool {
        let has_figure = self.has_caption && self.share_around(self.marks.iter()) > DRAWING_SHARE;
        has_figure || self.marks.len() >= MAX_MARKS / 2 || self.has_images() || self.has_shapes() || self.has_bars()
    }

    fn has_images(&self) -> bool {
        let images: Vec<&Mark> = self.marks.iter().filter(|mark| matches!(mark.kind, Kind::Image { .. })).collect();
        let share = images.iter().map(|image| size(image.area)).sum::<f32>() / self.page_area;
        // Several different icons are what a manual's page is about.
        let icons = images.iter().filter(|image| image.area.width().min(image.area.height()) > DOT_SIDE);
        share >= IMAGE_SHARE || icons.map(|icon| icon.kind).collect::<HashSet<_>>().len() >= 4
    }

    fn has_shapes(&self) -> bool {
        let mut large = Vec::new();
        let mut dots = Vec::new();
        let mut segments = 0;
        for mark in self.marks {
            let Kind::Shape { curves, slants } = mark.kind else { continue };
            let is_arrowhead = curves == 0 && slants <= 2;
            if mark.area.width().max(mark.area.height()) > DOT_SIDE || is_arrowhead {
                large.push(mark);
                segments += curves + slants;
            } else {
                dots.push(mark);
            }
        }
        // Bullets stand in a few columns, and a plot's points all over.
        let columns: HashSet<i32> = dots.iter().map(|dot| (dot.area.x0 / 4.0) as i32).collect();
        let is_plot = columns.len() >= 8 && self.share_around(dots.into_iter()) > DRAWING_SHARE;
        is_plot || ((large.len() >= 2 || segments >= 3) && self.share_around(large.into_iter()) > DRAWING_SHARE)
    }

    /// Bars are as thick as each other, start from one line, and differ in length. A table's shading does not.
    fn has_bars(&self) -> bool {
        let mut lengths: HashMap<(usize, i32, i32), HashSet<i32>> = HashMap::new();
        for bar in self.boxes().into_iter().filter(|area| !self.is_highlight(*area)) {
            let sides = [
                (bar.y0, bar.width(), bar.height()),
                (bar.y1, bar.width(), bar.height()),
                (bar.x0, bar.height(), bar.width()),
                (bar.x1, bar.height(), bar.width()),
            ];
            for (side, (start, thickness, length)) in sides.into_iter().enumerate() {
                let group = (side, start.round() as i32, (thickness / 1.5).round() as i32);
                lengths.entry(group).or_default().insert((length / 2.0).round() as i32);
            }
        }
        let are_bars = |(&(side, ..), lengths): (&(usize, i32, i32), &HashSet<i32>)| {
            // Rows that are shaded to two widths are common. Columns of two heights are not.
            lengths.len() >= if side < 2 { 2 } else { 3 }
        };
        lengths.iter().any(are_bars)
    }

    /// The filled boxes. Those of one colour that adjoin in a row, or lie within another, count as one.
    fn boxes(&self) -> Vec<Rect> {
        let mut all: Vec<(Kind, Rect)> = self
            .marks
            .iter()
            .filter(|mark| matches!(mark.kind, Kind::Box { .. }))
            .map(|it| (it.kind, it.area))
            .collect();
        all.sort_by_key(|(_, area)| (area.y0.round() as i32, area.y1.round() as i32, area.x0.round() as i32));
        all.dedup_by(|(kind, next), (row_kind, row)| {
            let is_level = (next.y0 - row.y0).abs() < 1.0 && (next.y1 - row.y1).abs() < 1.0;
            let adjoins = kind == row_kind && is_level && next.x0 < row.x1 + 2.0;
            if adjoins {
                *row = row.union(*next);
            }
            adjoins
        });
        all.truncate(2000);
        let is_inside = |&(kind, area): &(Kind, Rect)| {
            let covers = |outer: Rect| outer.intersect(area).is_some_and(|both| size(both) > 0.95 * size(area));
            all.iter().any(|&(outer_kind, outer)| outer_kind == kind && size(outer) > size(area) && covers(outer))
        };
        all.iter().filter(|it| !is_inside(it)).map(|(_, area)| *area).collect()
    }

    /// Whether text takes up much of a box, as it does of a highlight or a shaded cell.
    fn is_highlight(&self, area: Rect) -> bool {
        let covered: f32 = self.text.iter().filter_map(|run| run.intersect(area)).map(size).sum();
        covered > 0.35 * size(area)
    }

    fn share_around<'m>(&self, marks: impl Iterator<Item = &'m Mark>) -> f32 {
        marks.map(|mark| mark.area).reduce(Rect::union).map_or(0.0, size) / self.page_area
    }
}

fn size(area: Rect) -> f32 {
    area.width() * area.height()
}
