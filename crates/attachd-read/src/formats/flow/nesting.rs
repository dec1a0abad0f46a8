//! Builds tables from a flat run of paragraphs and marks, which is how RTF and Word 97 keep them.

use super::{Block, Cell, Row};

const MAX_DEPTH: usize = 32;
/// Edges of cells that are closer than this, in twentieths of a point, are one.
const SAME_EDGE: i32 = 30;

#[derive(Default)]
pub(crate) struct Nesting {
    body: Vec<Block>,
    /// From the outermost in.
    open: Vec<OpenTable>,
}

#[derive(Default)]
struct OpenTable {
    rows: Vec<Vec<(Vec<Block>, CellShape)>>,
    cells: Vec<Vec<Block>>,
    blocks: Vec<Block>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CellShape {
    /// Where its row begins, if it is the first in it.
    pub(crate) indent: i32,
    pub(crate) right_edge: i32,
    pub(crate) joins_left: bool,
    pub(crate) joins_above: bool,
}

impl Nesting {
    /// Adds a block that is within `depth` tables.
    pub(crate) fn push(&mut self, block: Block, depth: usize) {
        match self.table_at(depth) {
            Some(table) => table.blocks.push(block),
            None => self.body.push(block),
        }
    }

    pub(crate) fn end_cell(&mut self, depth: usize) {
        if let Some(table) = self.table_at(depth) {
            table.cells.push(std::mem::take(&mut table.blocks));
        }
    }

    pub(crate) fn end_row(&mut self, depth: usize, shapes: &[CellShape]) {
        if let Some(table) = self.table_at(depth) {
            table.end_row(shapes);
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Block> {
        self.table_at(0);
        self.body
    }

    fn table_at(&mut self, depth: usize) -> Option<&mut OpenTable> {
        let depth = depth.min(MAX_DEPTH);
        while self.open.len() > depth
            && let Some(table) = self.open.pop()
        {
            self.open.last_mut().map_or(&mut self.body, |outer| &mut outer.blocks).push(table.close());
        }
        self.open.resize_with(depth, OpenTable::default);
        self.open.last_mut()
    }
}

impl OpenTable {
    fn end_row(&mut self, shapes: &[CellShape]) {
        let shapes = shapes.iter().copied().chain(std::iter::repeat(CellShape::default()));
        self.rows.push(self.cells.drain(..).zip(shapes).collect());
    }

    fn close(mut self) -> Block {
        if !self.blocks.is_empty() {
            self.cells.push(std::mem::take(&mut self.blocks));
        }
        self.end_row(&[]);
        self.rows.retain(|row| !row.is_empty());
        let mut edges: Vec<i32> = self.rows.iter().flatten().map(|(_, shape)| shape.right_edge).collect();
        edges.sort_unstable();
        edges.dedup_by(|next, last| next.saturating_sub(*last) < SAME_EDGE);
        // Rows that have as many cells have the same columns, however their edges wander.
        let is_even = self.rows.iter().all(|row| row.len() == self.rows[0].len());
        let edges = if is_even { &[] } else { edges.as_slice() };
        Block::Table(self.rows.into_iter().map(|cells| row(cells, edges)).collect())
    }
}

fn row(shaped: Vec<(Vec<Block>, CellShape)>, edges: &[i32]) -> Row {
    let mut cells: Vec<Cell> = Vec::new();
    let indent = shaped.first().map_or(0, |(_, shape)| shape.indent);
    let mut column = edges.partition_point(|&edge| indent > 0 && edge < indent.saturating_add(SAME_EDGE));
    if column > 0 {
        cells.push(Cell { columns: column, ..Cell::of(Vec::new()) });
    }
    for (blocks, shape) in shaped {
        let columns = edges.partition_point(|&edge| edge <= shape.right_edge).saturating_sub(column).max(1);
        column += columns;
        match cells.last_mut() {
            Some(last) if shape.joins_left => {
                last.columns += columns;
                last.blocks.extend(blocks);
            }
            _ => cells.push(Cell { columns, continues: shape.joins_above, ..Cell::of(blocks) }),
        }
    }
    Row::of(cells)
}
