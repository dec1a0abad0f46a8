//! The order in which a person reads a slide's shapes.

use attachd_core::document::{Bounds, figure};

use crate::formats::flow::{self, Block, Cell, Paragraph, Role, Row};

/// Shapes may overlap by this share of their size and still stand apart, since text seldom fills its box.
const SLACK: f64 = 0.12;
const MAX_DEPTH: usize = 16;

/// In any unit, with `top` growing downwards.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Frame {
    pub(crate) left: f64,
    pub(crate) top: f64,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Shape {
    pub(crate) blocks: Vec<Block>,
    /// One that has none is read last.
    pub(crate) frame: Option<Frame>,
    pub(crate) is_title: bool,
}

impl Shape {
    pub(crate) fn of_paragraphs(paragraphs: Vec<Paragraph>, frame: Option<Frame>, is_title: bool) -> Self {
        let mut blocks = Vec::new();
        for mut paragraph in paragraphs.into_iter().filter(|paragraph| !paragraph.is_blank()) {
            if is_title {
                paragraph.role = Role::Heading(2);
                paragraph.label.clear();
            }
            blocks.push(paragraph.into());
        }
        Self { blocks, frame, is_title }
    }

    /// Shapes that are grouped are read together. `slide` is in the units of their frames.
    pub(crate) fn of_group(members: &[Self], slide: Option<Frame>) -> Self {
        let frames = members.iter().filter(|it| !it.blocks.is_empty()).filter_map(|member| member.frame);
        Self { blocks: read(members, slide), frame: frames.reduce(Frame::union), is_title: false }
    }

    pub(crate) fn words(&self) -> String {
        flow::one_line(flow::flat(&self.blocks).as_str())
    }
}

impl Frame {
    /// `blocks`, with their box on a slide if its size is known.
    fn place(self, blocks: Vec<Block>, slide: Option<Self>) -> Vec<Block> {
        let Some(Self { width, height, .. }) = slide else { return blocks };
        let (right, bottom) = (self.left + self.width, self.top + self.height);
        let edges = [self.left / width, self.top / height, right / width, bottom / height];
        vec![Block::Placed(Bounds::new(edges.map(|edge| edge as f32)), blocks)]
    }

    fn union(self, other: Self) -> Self {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        let right = (self.left + self.width).max(other.left + other.width);
        let bottom = (self.top + self.height).max(other.top + other.height);
        Self { left, top, width: right - left, height: bottom - top }
    }
}

#[derive(Clone, Copy)]
struct Placed<'a> {
    shape: &'a Shape,
    frame: Frame,
}

#[derive(Clone, Copy)]
enum Axis {
    Across,
    Down,
}

impl Placed<'_> {
    fn extent(self, axis: Axis) -> (f64, f64) {
        let (start, length) = match axis {
            Axis::Across => (self.frame.left, self.frame.width),
            Axis::Down => (self.frame.top, self.frame.height),
        };
        let slack = SLACK * length.min(2.0 * self.frame.width.min(self.frame.height));
        (start + slack, start + length - slack)
    }
}

pub(super) fn read(shapes: &[Shape], slide: Option<Frame>) -> Vec<Block> {
    let (titles, others): (Vec<&Shape>, Vec<&Shape>) =
        shapes.iter().filter(|shape| !shape.blocks.is_empty()).partition(|shape| shape.is_title);
    let mut ordered: Vec<Shape> = titles.into_iter().cloned().collect();
    let placed = others.iter().filter_map(|&shape| Some(Placed { shape, frame: shape.frame? })).collect();
    arrange(placed, 0, &mut ordered);
    ordered.extend(others.into_iter().filter(|shape| shape.frame.is_none()).cloned());
    let blocks = |shape: Shape| match shape.frame {
        Some(frame) => frame.place(shape.blocks, slide),
        None => shape.blocks,
    };
    ordered.into_iter().flat_map(blocks).collect()
}

/// The groups that clear gaps part, in their order.
fn parted<'a>(shapes: &[Placed<'a>], axis: Axis) -> Vec<Vec<Placed<'a>>> {
    let mut shapes = shapes.to_vec();
    shapes.sort_by(|a, b| a.extent(axis).0.total_cmp(&b.extent(axis).0));
    let mut groups: Vec<Vec<Placed<'a>>> = Vec::new();
    let mut end = f64::MIN;
    for shape in shapes {
        match groups.last_mut() {
            Some(group) if shape.extent(axis).0 < end => group.push(shape),
            _ => groups.push(vec![shape]),
        }
        end = end.max(shape.extent(axis).1);
    }
    groups
}

fn around(shapes: &[Placed<'_>]) -> Frame {
    shapes.iter().map(|it| it.frame).reduce(Frame::union).unwrap_or_default()
}

fn arrange(mut shapes: Vec<Placed<'_>>, depth: usize, ordered: &mut Vec<Shape>) {
    let (rows, columns) = (parted(&shapes, Axis::Down), parted(&shapes, Axis::Across));
    if let Some(table) = grid_with_blanks(&rows, &columns) {
        return ordered.push(Shape { blocks: vec![table], frame: Some(around(&shapes)), is_title: false });
    }
    let parts = match (rows.len() > 1, columns.len() > 1) {
        _ if depth >= MAX_DEPTH => Vec::new(),
        (true, true) if are_records(&rows, &columns) => rows,
        (true, true) => tiers(rows).unwrap_or(columns),
        (false, true) => columns,
        (true, false) => bands(rows),
        (false, false) => without_largest(&shapes),
    };
    if parts.len() > 1 {
        return parts.into_iter().for_each(|part| arrange(part, depth + 1, ordered));
    }
    shapes.sort_by(|a, b| a.frame.top.total_cmp(&b.frame.top).then(a.frame.left.total_cmp(&b.frame.left)));
    ordered.extend(shapes.iter().map(|it| it.shape.clone()));
}

/// Short texts that stand as a table's cells do, of which some are missing. Read in a row, the rest would shift.
fn grid_with_blanks(rows: &[Vec<Placed<'_>>], columns: &[Vec<Placed<'_>>]) -> Option<Block> {
    const MAX_SIDE: usize = 40;
    let sides = 3..=MAX_SIDE;
    // The corner may be empty.
    let has_labels = || rows[0].len() + 1 >= columns.len() && columns[0].len() + 1 >= rows.len();
    let has_blanks = || rows[1..].iter().any(|row| row.len() < columns.len());
    if !(sides.contains(&rows.len()) && sides.contains(&columns.len()) && has_labels() && has_blanks()) {
        return None;
    }
    let cell = |row: &[Placed<'_>], column: &[Placed<'_>]| {
        let mut shared = row.iter().filter(|it| column.iter().any(|other| std::ptr::eq(it.shape, other.shape)));
        match (shared.next(), shared.next()) {
            (None, _) => Some(Cell::of(Vec::new())),
            (Some(only), None) if matches!(only.shape.blocks[..], [Block::Paragraph(_)]) => {
                Some(Cell::of(only.shape.blocks.clone()))
            }
            _ => None,
        }
    };
    let row =
        |row: &Vec<Placed<'_>>| columns.iter().map(|column| cell(row, column)).collect::<Option<_>>().map(Row::of);
    rows.iter().map(row).collect::<Option<_>>().map(Block::Table)
}

/// Whether each row is a label and its values, and not a line of each of some columns.
fn are_records(rows: &[Vec<Placed<'_>>], columns: &[Vec<Placed<'_>>]) -> bool {
    let is_grid = 3 * rows.iter().filter(|row| row.len() > 1).count() > 2 * rows.len();
    if !is_grid || columns[0].len() < 2 {
        return false;
    }
    let (first, second) = (around(&columns[0]).width, around(&columns[1]).width);
    let is_figure = |it: &Placed<'_>| figure::is_figure(&it.shape.words());
    let has_labels =
        columns[0].iter().all(|it| it.shape.words().ends_with(':')) && !columns[1][0].shape.words().ends_with(':');
    let has_figures =
        columns[1].len() > 1 && columns[1][1..].iter().all(is_figure) && !columns[0][1..].iter().any(is_figure);
    has_labels
        || has_figures
        || (first < 0.6 * second && columns[0].iter().all(|it| it.shape.blocks.len() <= 2))
        || (rows.len() > 2 && second < 0.6 * first)
}

/// Rows of cards, each of a heading and its text, are parted by wider gaps than those within a card.
fn tiers(rows: Vec<Vec<Placed<'_>>>) -> Option<Vec<Vec<Placed<'_>>>> {
    let frames: Vec<Frame> = rows.iter().map(|row| around(row)).collect();
    let gaps: Vec<f64> = frames.windows(2).map(|pair| pair[1].top - pair[0].top - pair[0].height).collect();
    let widest = gaps.iter().copied().fold(0.0, f64::max);
    let mut tiers: Vec<Vec<Vec<Placed<'_>>>> = vec![Vec::new()];
    for (row, gap) in rows.into_iter().zip([0.0].into_iter().chain(gaps)) {
        if gap > 0.7 * widest {
            tiers.push(Vec::new());
        }
        tiers.last_mut()?.push(row);
    }
    let are_cards = tiers.len() > 1 && tiers.iter().all(|tier| tier.len() > 1 && tier.len() == tiers[0].len());
    are_cards.then(|| tiers.iter().map(|tier| tier.concat()).collect())
}

/// Rows stay together for as long as a gutter runs through them.
fn bands(rows: Vec<Vec<Placed<'_>>>) -> Vec<Vec<Placed<'_>>> {
    let mut bands: Vec<Vec<Placed<'_>>> = Vec::new();
    for row in rows {
        match bands.last_mut() {
            Some(band) if has_gutter(band, &row) => band.extend(row),
            _ => bands.push(row),
        }
    }
    bands
}

fn has_gutter(above: &[Placed<'_>], below: &[Placed<'_>]) -> bool {
    const MOST: usize = 500;
    let columns = |shapes: &[Placed<'_>]| parted(shapes, Axis::Across).len();
    let own = if above.len() < MOST { columns(above) } else { 0 };
    own > 1 && columns(&[above, below].concat()) >= own.min(columns(below).max(2))
}

/// A picture or a panel behind the rest hides the gaps between them.
fn without_largest<'a>(shapes: &[Placed<'a>]) -> Vec<Vec<Placed<'a>>> {
    let area = |it: &Placed<'_>| it.frame.width * it.frame.height;
    let mut rest = shapes.to_vec();
    let Some(largest) = (0..rest.len()).max_by(|&a, &b| area(&rest[a]).total_cmp(&area(&rest[b]))) else {
        return Vec::new();
    };
    let behind = rest.remove(largest);
    match rest.len() {
        0 | 1 => Vec::new(),
        _ if behind.frame.top <= around(&rest).top => vec![vec![behind], rest],
        _ => vec![rest, vec![behind]],
    }
}
