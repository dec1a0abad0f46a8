//! From what a page draws, and where, to its lines and tables in reading order.
//!
//! Runs become `words`, and words `phrases`. `prose` sets the paragraphs aside, `tables` takes the phrases that are
//! cells, `order` puts all in the order of reading, and `writing` makes Markdown of that.

mod geometry;
mod lines;
mod marking;
mod order;
mod phrases;
mod prose;
mod rules;
mod tables;
mod turned;
mod words;
mod writing;

use std::{cell::LazyCell, collections::BTreeMap};

use pdfboss_core::Rect;
use pdfboss_text::{Ruling, TextSpan};

use self::{
    geometry::{Area, Direction, Extent},
    order::{Item, Unit},
    phrases::{Phrase, is_right_to_left},
    rules::{Parallels, Rules},
    tables::Paint,
};
pub(super) use self::{
    tables::continue_tables,
    writing::{Piece, write},
};
use super::marks::{Kind, Mark};

/// Something that an annotation puts at a place on the page.
pub(super) struct Overlay {
    pub(super) rect: Rect,
    pub(super) text: String,
}

/// All that a page shows.
pub(super) struct Drawing<'a> {
    pub(super) bounds: Rect,
    pub(super) spans: &'a [TextSpan],
    pub(super) rulings: &'a [Ruling],
    /// Its fills and shapes. They cost a second pass over the page, and few pages need them.
    pub(super) marks: &'a dyn Fn() -> Vec<Mark>,
    /// With their addresses.
    pub(super) links: &'a [Overlay],
    /// Those of a form's fields.
    pub(super) values: &'a [Overlay],
}

pub(super) struct Layout {
    pub(super) pieces: Vec<Piece>,
    /// The links that have no words under them.
    pub(super) bare_links: Vec<usize>,
    /// Rows of figures were left as lines, because their columns are in doubt.
    pub(super) has_doubtful_rows: bool,
}

pub(super) fn of(drawing: &Drawing<'_>) -> Layout {
    let mut by_direction: BTreeMap<Direction, Vec<&TextSpan>> = BTreeMap::new();
    let mut slanting = Vec::new();
    for span in
        drawing.spans.iter().filter(|it| [it.x, it.y, it.end_x, it.end_y, it.size].iter().all(|it| it.is_finite()))
    {
        match Direction::of(span) {
            Some(direction) => by_direction.entry(direction).or_default().push(span),
            None => slanting.push(span),
        }
    }
    if by_direction.is_empty() {
        by_direction.insert(Direction::Right, Vec::new());
    }
    // Most of the text comes first, and what runs another way after it.
    let mut groups: Vec<(Direction, Vec<&TextSpan>)> = by_direction.into_iter().collect();
    groups.sort_by_cached_key(|(_, spans)| std::cmp::Reverse(spans.iter().map(|span| span.text.len()).sum::<usize>()));

    let mut layout =
        Layout { pieces: Vec::new(), bare_links: (0..drawing.links.len()).collect(), has_doubtful_rows: false };
    let (main, spans) = groups.remove(0);
    let rules = if groups.is_empty() { Rules::default() } else { Rules::of(drawing.strokes(main)) };
    let boxed = groups.iter_mut().flat_map(|(own, spans)| turned::take_boxed(spans, *own, main, &rules)).collect();
    layout.add(drawing, main, spans, Some(boxed));
    for (direction, spans) in groups {
        layout.add(drawing, direction, spans, None);
    }
    layout.add_slanting(&slanting);
    layout
}

impl Drawing<'_> {
    fn strokes(&self, direction: Direction) -> impl Iterator<Item = Area> {
        let rect = |it: &Ruling| Rect { x0: it.start.x, y0: it.start.y, x1: it.end.x, y1: it.end.y };
        self.rulings.iter().map(move |ruling| direction.area(rect(ruling)))
    }
}

impl Layout {
    /// The text that runs one way. The page's main text also takes its `turned` cells, and the form's values.
    fn add(&mut self, drawing: &Drawing<'_>, direction: Direction, spans: Vec<&TextSpan>, turned: Option<Vec<Phrase>>) {
        let (mixed, spans) = with_right_to_left_lines(spans, direction);
        let (mut words, typed_rules) = words::of(&spans, direction);
        let mut rules = Rules::of(drawing.strokes(direction).chain(typed_rules));
        let paint = LazyCell::new(|| paint((drawing.marks)(), direction));
        marking::hide_white(&mut words, &|| &paint.grounds);
        let mut short = Parallels::default();
        if marking::may_have_short_strike(&words) {
            short = Rules::of(paint.short_strokes.iter().copied()).level;
        }
        if !rules.level.0.is_empty() || !short.0.is_empty() || !drawing.links.is_empty() {
            let order = marking::ByBaseline::new(&words);
            marking::strike(&mut words, &order, &mut rules.level);
            marking::strike(&mut words, &order, &mut short);
            let areas: Vec<Area> = drawing.links.iter().map(|link| direction.area(link.rect)).collect();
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
        phrases.extend(phrases::of_mixed_directions(mixed, &rules.upright));
        let body = writing::body_size(&phrases);
        if let Some(turned) = turned {
            phrases.extend(turned);
            add_values(&mut phrases, drawing.values, direction, body);
        }

        let found = tables::find(phrases, &rules, &|| &*paint);
        self.has_doubtful_rows |= found.has_doubtful_rows;
        // The cells of a table are often smaller than the text around it.
        let body = if found.rest.iter().any(|it| it.is_prose) { writing::body_size(&found.rest) } else { body };
        let items = found.rest.into_iter().map(Item::Phrase).chain(found.tables.into_iter().map(Item::Table));
        self.pieces.extend(writing::pieces(order::read(items.collect(), body), body, direction.area(drawing.bounds).y));
    }

    /// A watermark, or a chart's slanting labels, in the order of drawing.
    fn add_slanting(&mut self, spans: &[&TextSpan]) {
        let follows = |a: &&TextSpan, b: &&TextSpan| (b.x - a.end_x).hypot(b.y - a.end_y) < 0.2 * a.size.abs();
        let texts = spans.chunk_by(follows).map(|run| run.iter().map(|span| span.text.as_str()).collect::<String>());
        let text = texts.collect::<Vec<_>>().join(" ").replace(char::is_control, " ");
        if !text.trim().is_empty() {
            let phrase = Phrase::new(text.trim().to_owned(), Extent::around([]), f32::MAX, 1.0);
            let units = lines::of(vec![phrase]).into_iter().map(Unit::Line).collect();
            self.pieces.extend(writing::pieces(units, 1.0, Extent::around([])));
        }
    }
}

/// The runs on lines that have right-to-left text, and the others.
fn with_right_to_left_lines(spans: Vec<&TextSpan>, direction: Direction) -> (Vec<&TextSpan>, Vec<&TextSpan>) {
    let leftwards = spans.iter().filter(|span| !span.text.is_ascii() && span.text.contains(is_right_to_left));
    let baselines =
        Extent::merged(leftwards.map(|span| Extent::between(span.y, span.y).grown(0.4 * span.size.abs())), 0.0);
    if baselines.is_empty() || direction != Direction::Right {
        return (Vec::new(), spans);
    }
    let is_on_one = |y: f32| baselines.get(baselines.partition_point(|it| it.end < y)).is_some_and(|it| it.has(y));
    spans.into_iter().partition(|span| is_on_one(span.y))
}

/// Sets each value of a form where its field is, on the line of the label that is beside it.
fn add_values(phrases: &mut Vec<Phrase>, values: &[Overlay], direction: Direction, size: f32) {
    const MAX_LABELS: usize = 5000;
    let labels = phrases.len().min(MAX_LABELS);
    for value in values {
        let Area { x, y } = direction.area(value.rect);
        let first_line = Extent { start: y.start, end: y.end.min(y.start + 2.5 * size) };
        let beside =
            phrases[..labels].iter().filter(|it| first_line.has(it.area.y.middle()) && it.area.x.overlap(x) < 2.0);
        let label = beside.max_by(|a, b| a.area.x.overlap(x).total_cmp(&b.area.x.overlap(x)));
        let baseline = label.map_or(first_line.middle() + 0.3 * size, |label| label.baseline);
        let width = x.length().min(0.5 * size * value.text.chars().count() as f32);
        phrases.push(Phrase::new(value.text.clone(), Extent::between(x.start + 2.0, x.start + width), baseline, size));
    }
}

fn paint(marks: Vec<Mark>, direction: Direction) -> Paint {
    let mut paint = Paint::default();
    for Mark { kind, area } in marks {
        let area = direction.area(area);
        let is_short = area.x.length() < marking::SHORT_STROKE && 2.0 * area.y.length() < area.x.length();
        paint.grounds.extend((kind != Kind::Blank).then_some(area));
        match kind {
            Kind::Box { .. } => paint.fills.push(area),
            Kind::Shape { .. } => paint.shapes.push(area),
            Kind::Blank => paint.blanks.push(area),
            Kind::Rule if is_short => paint.short_strokes.push(area),
            Kind::Image { .. } | Kind::Rule | Kind::OddInk => {}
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
                phrases.push(Phrase::new(text[kind].clone(), x, y + 10.0, 10.0));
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
            let written = write(&writing::pieces(units, 10.0, Extent::between(0.0, 800.0)));
            for text in texts {
                prop_assert!(written.contains(&text), "{text} is not in {written}");
            }
        }
    }
}
