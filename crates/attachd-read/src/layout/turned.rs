//! Text that is turned on its side within a table's cell, as a narrow column's title often is.

use super::{
    Run,
    geometry::{Area, Direction, Extent},
    phrases::{self, Phrase},
    rules::{Parallels, Rules},
    words,
};

/// A cell's rules are no further from its text than this, in points.
const REACH: f32 = 70.0;
/// A cell's next line comes within so many phrases of its last.
const MAX_LOOKED_AT: usize = 50;

/// Takes from `spans`, which run `own` way, those that `rules` box in. It gives them as phrases for a reader of
/// `main`, whose rules they are.
pub(super) fn take_boxed(runs: &mut Vec<&Run<'_>>, own: Direction, main: Direction, rules: &Rules) -> Vec<Phrase> {
    let is_between = |rules: &Parallels, across: Extent, at: f32| {
        rules.passes(Extent::between(across.start - REACH, across.middle()), at)
            && rules.passes(Extent::between(across.middle(), across.end + REACH), at)
    };
    let is_boxed =
        |Area { x, y }: Area| is_between(&rules.upright, x, y.middle()) && is_between(&rules.level, y, x.middle());
    let boxed: Vec<&Run<'_>> = runs.extract_if(.., |run| is_boxed(main.area(run.area))).collect();
    let turned = phrases::of(&words::of(&boxed, own).0, &Parallels::default(), &[]);
    let upright = |phrase: Phrase| {
        let Area { x, y } = main.area(own.on_page(phrase.area));
        Phrase::new(phrase.text, x, y.middle(), phrase.size)
    };
    let mut cells: Vec<Phrase> = Vec::new();
    for line in turned.into_iter().map(upright) {
        let is_its_cell = |cell: &&mut Phrase| {
            let between = Extent::between(cell.area.x.middle(), line.area.x.middle());
            (-line.size..=0.0).contains(&cell.area.x.overlap(line.area.x))
                && !rules.upright.passes(between, line.baseline)
                && !rules.level.passes(Extent::between(cell.baseline, line.baseline), line.area.x.middle())
        };
        match cells.iter_mut().rev().take(MAX_LOOKED_AT).find(is_its_cell) {
            Some(cell) => cell.absorb(&line, " "),
            None => cells.push(line),
        }
    }
    cells
}
