//! From what a page draws, and where, to its blocks in reading order.
//!
//! Runs become `words`, and words `phrases`. `prose` sets the paragraphs aside, `tables` takes the phrases that are
//! cells, `order` puts all in the order of reading, and `pieces` groups its lines. Over the whole document, [`settle`]
//! finds the headings and mends broken words. `writing` then makes blocks.

mod drawing;
mod geometry;
mod headings;
mod hyphens;
mod lines;
mod marking;
mod order;
mod phrases;
mod pieces;
mod prose;
mod rules;
mod running;
mod slants;
mod tables;
mod turned;
mod words;
mod writing;

use std::{cell::LazyCell, collections::BTreeMap};

use attachd_core::document::Bounds;

pub(crate) use self::{
    drawing::{Drawing, Face, Mark, MarkKind, Overlay, Run},
    geometry::{Area, Direction, Extent, Point, median},
    headings::Bookmark,
    phrases::{is_right_to_left, is_unspaced},
    pieces::Piece,
    writing::{Decided, blocks, decided},
};
use self::{
    order::Item,
    phrases::Phrase,
    rules::{Parallels, Rules},
    tables::{Paint, Refused},
};

pub(crate) struct Layout {
    pub(crate) pieces: Vec<Piece>,
    /// The links that have no words under them.
    pub(crate) bare_links: Vec<usize>,
    /// Rows of figures were left as lines, because their columns are in doubt.
    pub(crate) has_doubtful_rows: bool,
    /// What had columns, and was not taken for a table.
    pub(crate) refused: Vec<(Bounds, &'static str)>,
}

pub(crate) fn of(drawing: &Drawing<'_>) -> Layout {
    let mut by_direction: BTreeMap<Direction, Vec<&Run<'_>>> = BTreeMap::new();
    let mut slanting = Vec::new();
    for run in drawing
        .runs
        .iter()
        .filter(|it| [it.start.0, it.start.1, it.end.0, it.end.1, it.size].iter().all(|it| it.is_finite()))
    {
        match run.direction {
            Some(direction) => by_direction.entry(direction).or_default().push(run),
            None => slanting.push(run),
        }
    }
    if by_direction.is_empty() {
        by_direction.insert(Direction::Right, Vec::new());
    }
    // Most of the text comes first, and what runs another way after it.
    let mut groups: Vec<(Direction, Vec<&Run<'_>>)> = by_direction.into_iter().collect();
    groups.sort_by_cached_key(|(_, runs)| std::cmp::Reverse(runs.iter().map(|run| run.text.len()).sum::<usize>()));

    let mut layout = Layout {
        pieces: Vec::new(),
        bare_links: (0..drawing.links.len()).collect(),
        has_doubtful_rows: false,
        refused: Vec::new(),
    };
    let (main, runs) = groups.remove(0);
    let rules = if groups.is_empty() { Rules::default() } else { Rules::of(drawing.strokes(main)) };
    let boxed = groups.iter_mut().flat_map(|(own, runs)| turned::take_boxed(runs, *own, main, &rules)).collect();
    layout.add(drawing, main, runs, Some(boxed));
    for (direction, runs) in groups {
        layout.add(drawing, direction, runs, None);
    }
    layout.pieces.extend(slants::pieces(&slanting, drawing));
    layout
}

/// What is decided over a whole document, once each of its pages is laid out.
pub(crate) fn settle(pages: &mut [&mut Vec<Piece>], bookmarks: &[Bookmark]) {
    running::drop_repeats(pages);
    tables::continue_tables(pages);
    headings::mark(pages, bookmarks);
    hyphens::mend(pages);
}

impl Drawing<'_> {
    /// Where a phrase is on the page as it is shown.
    fn bounds_of(&self, phrase: &Phrase, direction: Direction) -> Bounds {
        /// Tall letters and tails reach past a phrase's area by this share of its size.
        const OVERHANG: f32 = 0.15;
        (self.shown)(direction.on_page(Area { y: phrase.area.y.grown(OVERHANG * phrase.size), ..phrase.area }))
    }

    fn strokes(&self, direction: Direction) -> impl Iterator<Item = Area> {
        self.strokes.iter().map(move |&stroke| direction.area(stroke))
    }
}

impl Layout {
    /// The text that runs one way. The page's main text also takes its `turned` cells, and the form's values.
    fn add(&mut self, drawing: &Drawing<'_>, direction: Direction, runs: Vec<&Run<'_>>, turned: Option<Vec<Phrase>>) {
        let (mixed, runs) = with_right_to_left_lines(runs, direction);
        let (mut words, typed_rules) = words::of(&runs, direction);
        let mut rules = Rules::of(drawing.strokes(direction).chain(typed_rules));
        let paint = LazyCell::new(|| paint(drawing.marks, direction));
        marking::hide_white(&mut words, &|| &paint.grounds);
        let mut short = Parallels::default();
        if marking::may_have_short_strike(&words) {
            short = Rules::of(paint.short_strokes.iter().copied()).level;
        }
        if !rules.level.0.is_empty() || !short.0.is_empty() || !drawing.links.is_empty() {
            let order = marking::ByBaseline::new(&words);
            marking::strike(&mut words, &order, &mut rules.level);
            marking::strike(&mut words, &order, &mut short);
            let areas: Vec<Area> = drawing.links.iter().map(|link| direction.area(link.area)).collect();
            let placed = marking::link(&mut words, &order, &areas);
            self.bare_links.retain(|link| placed.binary_search(link).is_err());
        }
        let addresses: Vec<&str> = drawing.links.iter().map(|link| link.text.as_str()).collect();
        let mut phrases = phrases::of(&words, &rules.upright, &addresses);
        let overprints = marking::overprints(&phrases);
        if !overprints.is_empty() && !paint.blanks.is_empty() {
            marking::hide(&mut words, &overprints, &paint.blanks);
            phrases = phrases::of(&words, &rules.upright, &addresses);
        }
        phrases.extend(phrases::of_mixed_directions(mixed, &rules.upright, drawing));
        let body = pieces::body_size(&phrases);
        let is_aside = turned.is_none();
        if let Some(turned) = turned {
            phrases.extend(turned);
            add_values(&mut phrases, drawing.values, direction, body);
        }

        for phrase in &mut phrases {
            phrase.text = phrase.text.with_bounds(Some(drawing.bounds_of(phrase, direction)));
        }

        let found = tables::find(phrases, &rules, &|| &*paint);
        self.has_doubtful_rows |= found.has_doubtful_rows;
        let shown = |it: &Refused| ((drawing.shown)(direction.on_page(it.area)), it.veto);
        self.refused.extend(found.refused.iter().map(shown));
        // The cells of a table are often smaller than the text around it.
        let body = if found.rest.iter().any(|it| it.is_prose) { pieces::body_size(&found.rest) } else { body };
        let items = found.rest.into_iter().map(Item::Phrase).chain(found.tables.into_iter().map(Item::Table));
        let mut pieces = pieces::of(order::read(items.collect(), body), body, direction.area(drawing.page).y);
        let charts = found.refused.iter().filter(|it| it.is_chart);
        for piece in &mut pieces {
            let area = piece.line().map(lines::Line::area);
            piece.in_figure = area.is_some_and(|area| charts.clone().any(|chart| chart.area.has_middle_of(area)));
            piece.is_aside = is_aside;
        }
        self.pieces.extend(pieces);
    }
}

/// The runs on lines that have right-to-left text, and the others.
fn with_right_to_left_lines<'a>(runs: Vec<&'a Run<'a>>, direction: Direction) -> (Vec<&'a Run<'a>>, Vec<&'a Run<'a>>) {
    let leftwards = runs.iter().filter(|run| !run.text.is_ascii() && run.text.contains(is_right_to_left));
    let baselines =
        Extent::merged(leftwards.map(|run| Extent::between(run.start.1, run.start.1).grown(0.4 * run.size.abs())), 0.0);
    if baselines.is_empty() || direction != Direction::Right {
        return (Vec::new(), runs);
    }
    let is_on_one = |y: f32| baselines.get(baselines.partition_point(|it| it.end < y)).is_some_and(|it| it.has(y));
    runs.into_iter().partition(|run| is_on_one(run.start.1))
}

/// Sets each value of a form where its field is, on the line of the label that is beside it.
fn add_values(phrases: &mut Vec<Phrase>, values: &[Overlay], direction: Direction, size: f32) {
    const MAX_LABELS: usize = 5000;
    let labels = phrases.len().min(MAX_LABELS);
    for value in values {
        let Area { x, y } = direction.area(value.area);
        let first_line = Extent { start: y.start, end: y.end.min(y.start + 2.5 * size) };
        let beside =
            phrases[..labels].iter().filter(|it| first_line.has(it.area.y.middle()) && it.area.x.overlap(x) < 2.0);
        let label = beside.max_by(|a, b| a.area.x.overlap(x).total_cmp(&b.area.x.overlap(x)));
        let baseline = label.map_or(first_line.middle() + 0.3 * size, |label| label.baseline);
        let width = x.length().min(0.5 * size * value.text.chars().count() as f32);
        phrases.push(Phrase::new(
            value.text.as_str().into(),
            Extent::between(x.start + 2.0, x.start + width),
            baseline,
            size,
        ));
    }
}

fn paint(marks: &[Mark], direction: Direction) -> Paint {
    let mut paint = Paint::default();
    for &Mark { kind, area } in marks {
        let area = direction.area(area);
        let is_short = area.x.length() < marking::SHORT_STROKE && 2.0 * area.y.length() < area.x.length();
        paint.grounds.extend((kind != MarkKind::Blank).then_some(area));
        match kind {
            MarkKind::Fill => paint.fills.push(area),
            MarkKind::Shape => paint.shapes.push(area),
            MarkKind::Blank => paint.blanks.push(area),
            MarkKind::Rule if is_short => paint.short_strokes.push(area),
            MarkKind::Rule | MarkKind::Ground => {}
        }
    }
    paint
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, ..ProptestConfig::default() })]

        #[test]
        fn no_phrase_is_lost_wherever_phrases_and_rules_stand(
            places in prop::collection::vec((0..7u8, 0..14u8, 0..9u8, 0..4usize), 0..70),
            strokes in prop::collection::vec((0..7u8, 0..14u8, 1..14u8, any::<bool>()), 0..24),
        ) {
            let place = |column: u8, row: u8| (f32::from(column) * 70.0, f32::from(row) * 13.0);
            let mut texts = Vec::new();
            let mut phrases = Vec::new();
            for (number, &(column, row, shift, kind)) in places.iter().enumerate() {
                let ((x, y), id) = (place(column, row), 7000 + number);
                let text = [format!("{id}"), format!("Lot{id}"), format!("and so {id} on we go"), format!("({id})")];
                let x = Extent::between(x + f32::from(shift), x + f32::from(shift) + 4.0 * text[kind].len() as f32);
                phrases.push(Phrase::new(text[kind].as_str().into(), x, y + 10.0, 10.0));
                texts.push(id.to_string());
            }
            let rules = Rules::of(strokes.iter().map(|&(column, row, length, is_level)| {
                let (from, to) = (place(column, row), place(column + length, row + length));
                let to = if is_level { (to.0, from.1) } else { (from.0, to.1) };
                Area { x: Extent::between(from.0, to.0), y: Extent::between(from.1, to.1) }
            }));
            let paint = Paint::default();
            let found = tables::find(phrases, &rules, &|| &paint);
            let items = found.rest.into_iter().map(Item::Phrase).chain(found.tables.into_iter().map(Item::Table));
            let units = order::read(items.collect(), 10.0);
            let mut sink = attachd_core::Sink::new(&|_| {});
            blocks(&pieces::of(units, 10.0, Extent::between(0.0, 800.0))).iter().for_each(|it| sink.block(it));
            let written = sink.finish().0;
            for text in texts {
                prop_assert!(written.contains(&text), "{text} is not in {written}");
            }
        }
    }
}
