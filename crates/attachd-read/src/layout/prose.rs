//! Finds the paragraphs of a page, so that prose in columns, or beside a table, is not taken for cells.

use std::ops::Range;

use super::{
    geometry::{Area, Extent},
    lines::{Line, is_figure},
};

/// A line of prose may be stretched so far between its words, as a share of its size.
const STRETCH: f32 = 0.95;
const LEAST_WORDS: usize = 4;
/// A line of so many words is wider than a cell with a figure on each of its lines.
const WIDE_WORDS: usize = 9;
/// No page has more columns of prose than this.
const MAX_OPEN: usize = 32;
/// A paragraph of more lines is no table's cell.
const CELL_LINES: usize = 8;

/// Some phrases in a row on one line.
#[derive(Clone)]
struct Stretch {
    line: usize,
    phrases: Range<usize>,
    x: Extent,
    words: usize,
}

/// Marks the phrases that are prose, and gives the paragraphs' areas.
pub(super) fn mark(lines: &mut [Line]) -> Vec<Area> {
    let mut areas = Vec::new();
    for stack in stacks(lines) {
        if !flows(&stack, lines) || is_cell(&stack, lines) {
            continue;
        }
        let mut area = Vec::new();
        for stretch in &stack {
            for phrase in &mut lines[stretch.line].phrases[stretch.phrases.clone()] {
                phrase.is_prose = true;
                area.push(phrase.area);
            }
        }
        areas.push(Area::around(area));
    }
    areas
}

/// Whether all of a line is long runs of words, however their spaces are stretched.
pub(super) fn is_all_words(line: &Line) -> bool {
    stretches(line, 0).iter().all(|stretch| stretch.words >= LEAST_WORDS)
}

fn stretches(line: &Line, number: usize) -> Vec<Stretch> {
    let mut start = 0;
    let runs = line.phrases.chunk_by(|a, b| {
        let is_word = |text: &str| !is_figure(text);
        let is_near = b.area.x.start - a.area.x.end < STRETCH * a.size && !b.is_drawn_long_after(a);
        is_near && (is_word(&a.text) || is_word(&b.text))
    });
    let each = runs.map(|run| {
        start += run.len();
        Stretch {
            line: number,
            phrases: start - run.len()..start,
            x: Extent::around(run.iter().map(|phrase| phrase.area.x)),
            words: run.iter().map(|phrase| phrase.word_count()).sum(),
        }
    });
    each.collect()
}

/// Stretches one under another, of which each but the last is about as wide as the first.
fn stacks(lines: &[Line]) -> Vec<Vec<Stretch>> {
    let mut all: Vec<Vec<Stretch>> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        open.retain(|&stack| {
            all[stack].last().is_some_and(|it| line.baseline - lines[it.line].baseline < 2.4 * line.size)
        });
        for stretch in stretches(line, number) {
            let size = line.phrases[stretch.phrases.start].size;
            let is_under = |&stack: &usize| {
                all[stack].last().is_some_and(|last| {
                    let is_alike = (lines[last.line].phrases[last.phrases.start].size - size).abs() < 0.1 * size;
                    let is_flush = (-4.5 * size..2.5 * size).contains(&(stretch.x.start - last.x.start));
                    let step = line.baseline - lines[last.line].baseline;
                    let first_step = all[stack]
                        .get(1)
                        .map(|second| lines[second.line].baseline - lines[all[stack][0].line].baseline);
                    let is_even = first_step.is_none_or(|first| (0.78..1.28).contains(&(step / first)));
                    last.line < number && is_even && is_alike && is_flush && stretch.x.length() < 1.35 * last.x.length()
                })
            };
            let is_long = stretch.words >= LEAST_WORDS;
            match open.iter().position(is_under) {
                Some(place) => {
                    let stack = &mut all[open[place]];
                    if !is_long || stack.last().is_some_and(|last| stretch.x.length() < 0.72 * last.x.length()) {
                        open.remove(place);
                    }
                    stack.push(stretch);
                }
                None if is_long && open.len() < MAX_OPEN => {
                    open.push(all.len());
                    all.push(vec![stretch]);
                }
                None => {}
            }
        }
    }
    all
}

/// Whether sentences run on from line to line, as a table's labels do not.
fn flows(stack: &[Stretch], lines: &[Line]) -> bool {
    let start = |stretch: &Stretch| lines[stretch.line].phrases[stretch.phrases.start].text.chars().next();
    let runs_on = stack[1..].iter().filter_map(start).filter(|c| c.is_alphabetic() && !c.is_uppercase()).count();
    let is_flush_right = |pair: &[Stretch]| (pair[0].x.end - pair[1].x.end).abs() < 1.0 && pair[0].words > 6;
    let justified = stack.windows(2).filter(|pair| is_flush_right(pair)).count();
    match stack.len() {
        0 | 1 => false,
        2 => {
            stack[0].words >= 12
                && runs_on == 1
                && stack.iter().all(|it| it.phrases.len() == lines[it.line].phrases.len())
        }
        count => 2 * runs_on.max(justified) >= count - 1,
    }
}

/// A short paragraph with short texts beside some of its lines, such as an item's description beside its price.
fn is_cell(stack: &[Stretch], lines: &[Line]) -> bool {
    let has_short_neighbour = |stretch: &&Stretch| {
        let phrases = &lines[stretch.line].phrases;
        let before = stretch.phrases.start.checked_sub(1).map(|before| &phrases[before]);
        before.into_iter().chain(phrases.get(stretch.phrases.end)).any(|it| it.word_count() < LEAST_WORDS)
    };
    let beside = stack.iter().filter(has_short_neighbour).count();
    let between = stack.last().zip(stack.first()).map_or(0, |(last, first)| last.line - first.line + 1 - stack.len());
    // A column of such cells has a new sentence wherever a row begins.
    let starts_anew = |it: &Stretch| !lines[it.line].phrases[it.phrases.start].text.starts_with(char::is_lowercase);
    let is_column = beside > 1 && stack.iter().all(|it| has_short_neighbour(&it) == starts_anew(it));
    // An entry has its figures beside one of its lines, and not beside those that run on too.
    let runs_on_beside =
        stack.iter().filter(has_short_neighbour).filter(|it| !starts_anew(it) && it.words >= WIDE_WORDS).count();
    if runs_on_beside >= 2 {
        return false;
    }
    is_column || (stack.len() <= CELL_LINES && beside > 0 && 3 * (beside + between) <= 2 * stack.len())
}
