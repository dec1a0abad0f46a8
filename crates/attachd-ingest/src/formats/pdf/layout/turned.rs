//! Text that is turned on its side within a table's cell, as a narrow column's title often is.

use pdfboss_text::TextSpan;

use super::{
    geometry::{Area, Direction, Extent},
    phrases::{self, Phrase},
    rules::{Parallels, Rules},
    words,
};

/// A cell's rules are no further from its text than this, in points.
const REACH: f32 = 70.0;

/// Takes from `spans`, which run `own` way, those that `rules` box in. It gives them as phrases for a reader of
/// `main`, whose rules they are.
pub(super) fn take_boxed(spans: &mut Vec<&TextSpan>, own: Direction, main: Direction, rules: &Rules) -> Vec<Phrase> {
    let is_between = |rules: &Parallels, across: Extent, at: f32| {
        rules.passes(Extent::between(across.start - REACH, across.middle()), at)
            && rules.passes(Extent::between(across.middle(), across.end + REACH), at)
    };
    let is_boxed =
        |Area { x, y }: Area| is_between(&rules.upright, x, y.middle()) && is_between(&rules.level, y, x.middle());
    let boxed: Vec<&TextSpan> = spans.extract_if(.., |span| is_boxed(main.area(span.bbox))).collect();
    let turned = phrases::of(&words::of(&boxed, own).0, &Parallels::default(), &[]);
    let upright = |phrase: Phrase| {
        let Area { x, y } = main.area(own.rect(phrase.area));
        Phrase::new(phrase.text, x, y.middle(), phrase.size)
    };
    turned.into_iter().map(upright).collect()
}
