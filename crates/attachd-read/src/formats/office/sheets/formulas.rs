//! A sheet's formulas. Those that were filled down or across are given once, with any value that was typed over one.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
};

use attachd_core::document::{Address, Block, Cells, Place, Text};

use super::Grid;
use crate::formats::flow::{one_line, shortened};

/// A run goes on after this many cells that are not of it.
const MAX_GAP: u32 = 3;
const MAX_KEPT: usize = 100_000;
const MAX_LISTED: usize = 200;
const MAX_TYPED: usize = 20;
const FORMULA_BYTES: usize = 400;

/// Cells whose formulas differ only as filling makes them differ.
struct Run {
    cells: Cells,
    /// Its first cell's.
    formula: String,
    shape: u64,
    /// The cells within it that have no formula.
    gaps: Vec<Address>,
}

#[derive(Default)]
pub(crate) struct Formulas {
    /// For each column, from the top.
    runs: BTreeMap<u16, Vec<Run>>,
    count: usize,
    /// The shape of each formula that an xlsx shares among cells, by its number.
    shared: HashMap<u32, u64>,
}

impl Formulas {
    /// Rows must come in their order. `formula` has no `=`.
    pub(crate) fn add(&mut self, place: Address, formula: &str) {
        self.add_shape(place, formula, shape(formula, place));
    }

    /// Only the first cell that has a shared formula spells it out.
    pub(super) fn add_shared(&mut self, place: Address, formula: &str, number: u32) {
        let shape = *self.shared.entry(number).or_insert_with(|| shape(formula, place));
        self.add_shape(place, formula, shape);
    }

    fn add_shape(&mut self, place: Address, formula: &str, shape: u64) {
        let runs = self.runs.entry(place.column).or_default();
        let reaches =
            |run: &&mut Run| run.shape == shape && place.row.saturating_sub(run.cells.last.row) <= MAX_GAP + 1;
        if let Some(run) = runs.last_mut().filter(reaches) {
            run.gaps.extend((run.cells.last.row + 1..place.row).map(|row| Address { row, ..place }));
            run.cells.last = place;
        } else if self.count < MAX_KEPT {
            self.count += 1;
            runs.push(Run { cells: place.into(), formula: shortened(formula, FORMULA_BYTES), shape, gaps: Vec::new() });
        }
    }

    /// A list under a heading of this level, or nothing. `grid` is settled.
    pub(super) fn blocks(self, level: u8, grid: &Grid) -> Vec<Block> {
        let runs = self.across();
        if runs.is_empty() {
            return Vec::new();
        }
        let mut blocks = vec![Block::heading(level, Text::added("Formulas"))];
        blocks.extend(runs.iter().take(MAX_LISTED).map(|run| run.item(grid)));
        if runs.len() > MAX_LISTED {
            let rest = format!("[{} more are not listed. Code can read them.]", runs.len() - MAX_LISTED);
            blocks.push(Block::paragraph(Text::added(&rest)));
        }
        blocks
    }

    /// The runs, joined with their like in the columns beside them, from the top left.
    fn across(self) -> Vec<Run> {
        let mut joined: Vec<Run> = Vec::new();
        // The last run that begins in each row.
        let mut last_in_row: HashMap<u32, usize> = HashMap::new();
        let mut spelled: HashMap<u64, (Address, String)> = HashMap::new();
        for mut run in self.runs.into_values().flatten() {
            let Cells { first, last } = run.cells;
            let reaches = |left: &&mut Run| {
                let is_alike = left.shape == run.shape && left.cells.last.row == last.row;
                is_alike && u32::from(first.column - left.cells.last.column) <= MAX_GAP + 1
            };
            if let Some(left) = last_in_row.get(&first.row).map(|&index| &mut joined[index]).filter(reaches) {
                let columns = left.cells.last.column + 1..first.column;
                left.gaps
                    .extend(columns.flat_map(|column| (first.row..=last.row).map(move |row| Address { row, column })));
                left.gaps.append(&mut run.gaps);
                left.cells.last = last;
                continue;
            }
            let (place, formula) = spelled.entry(run.shape).or_insert_with(|| (first, run.formula.clone()));
            if run.formula.is_empty() {
                run.formula = format!("{formula} (as it stands in {place})");
            }
            last_in_row.insert(first.row, joined.len());
            joined.push(run);
        }
        joined.sort_by_key(|run| run.cells.first);
        joined
    }
}

impl Run {
    fn item(&self, grid: &Grid) -> Block {
        let mut text = Text::added(&format!("{}: ", self.cells));
        text.push_str(&format!("={}", one_line(&self.formula)));
        let mut typed: Vec<String> =
            self.gaps.iter().filter(|&&it| grid.has_figure(it)).take(MAX_TYPED + 1).map(Address::to_string).collect();
        if let Some(further) = typed.get_mut(MAX_TYPED) {
            "others".clone_into(further);
        }
        if !typed.is_empty() {
            text.append(&Text::added(&format!(" [but a value is typed in its place in {}]", typed.join(", "))));
        }
        Block::bullet(text).at(Place::Cells(self.cells))
    }
}

/// The same for two formulas of which one is the other, filled down or across.
fn shape(formula: &str, place: Address) -> u64 {
    let is_of_word = |it: char| it.is_ascii_alphanumeric() || matches!(it, '$' | '_');
    let mut hasher = DefaultHasher::new();
    for piece in formula.split_inclusive(|it| !is_of_word(it)) {
        let word = piece.trim_end_matches(|it| !is_of_word(it));
        let is_reference = word.ends_with(|it: char| it.is_ascii_digit()) && !piece.ends_with(['(', '!', '"', '\'']);
        let Some(address) = is_reference.then(|| Address::parse(word)).flatten() else {
            piece.hash(&mut hasher);
            continue;
        };
        let (is_column_fixed, is_row_fixed) = (word.starts_with('$'), word[1..].contains('$'));
        let column = address.column.wrapping_sub(if is_column_fixed { 0 } else { place.column });
        let row = address.row.wrapping_sub(if is_row_fixed { 0 } else { place.row });
        (is_column_fixed, column, is_row_fixed, row, &piece[word.len()..]).hash(&mut hasher);
    }
    hasher.finish()
}
