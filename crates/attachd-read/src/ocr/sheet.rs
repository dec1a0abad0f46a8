//! The words that an engine has found, with their type measured, as the layout stage takes them.

use attachd_core::document::{Block, Bounds, Style};
use image::GrayImage;
use imageproc::geometric_transformations::Projection;
use serde::{Deserialize, Serialize};

use super::{
    Line, Reading, Unread,
    page::{INK, PAPER, Page, corners},
};
use crate::layout::{self, Area, Direction, Drawing, Extent, Face, Layout, Point, Run, median};

/// Layout counts in points. A sheet is scaled so that its usual type has this size.
const USUAL_SIZE: f32 = 10.0;
/// The height of capitals, and of letters such as "x", as shares of their type's size.
const CAPITAL_HEIGHT: f32 = 0.72;
const SMALL_HEIGHT: f32 = 0.5;
/// A size is measured no more finely than this, so one within it of the usual size is that.
const SAME_SIZE: std::ops::Range<f32> = 0.75..1.25;
/// Bold strokes are this much thicker than the page's usual ones.
const BOLD: f32 = 1.3;
/// A figure that is less sharp than this share of the page's usual words is smudged, however sure the engine is.
const SMUDGED: f32 = 0.5;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sheet {
    words: Vec<Word>,
    rules: Vec<Area>,
    /// Its width and height, in points.
    size: Point,
    /// Where its corners are in the original, in fractions of that.
    corners: [Point; 4],
    /// Why there is more on it.
    pub(crate) unread: Option<Unread>,
}

#[derive(Serialize, Deserialize)]
struct Word {
    text: String,
    direction: Direction,
    /// For a reader of its direction.
    x: Extent,
    baseline: f32,
    size: f32,
    is_bold: bool,
    percent_sure: u8,
    is_doubtful: bool,
}

/// A line's type, in pixels.
struct Type {
    baseline: f32,
    size: f32,
    /// The thickness of its upright strokes, as a share of its size.
    weight: f32,
}

impl Sheet {
    pub(super) fn of(page: &Page, Reading { lines, unread }: Reading) -> Self {
        let types: Vec<Type> = lines.iter().map(|line| Type::of(line, page)).collect();
        let by_letter = || lines.iter().zip(&types).flat_map(|(line, it)| std::iter::repeat_n(it, line.letters()));
        let usual_size = median(by_letter().map(|it| it.size)).unwrap_or(USUAL_SIZE);
        let usual_weight = median(by_letter().map(|it| it.weight)).unwrap_or_default();
        let scale = USUAL_SIZE / usual_size;
        let sharp =
            |word: &super::Word, direction, size| size * sharpness(&page.upright(page.within(word.area), direction));
        let of_line = |(line, it): (&Line, &Type)| sharp(&line.words[line.words.len() / 2], line.direction, it.size);
        let least_sharp = SMUDGED * median(lines.iter().zip(&types).map(of_line)).unwrap_or_default();
        let mut words = Vec::new();
        for (Line { direction, words: own, .. }, Type { baseline, size, weight }) in lines.into_iter().zip(types) {
            words.extend(own.into_iter().map(|word| Word {
                is_doubtful: word.is_doubtful
                    || word.text.contains(char::is_numeric) && sharp(&word, direction, size) < least_sharp,
                text: word.text,
                direction,
                x: direction.area(word.area).x.scaled(scale),
                baseline: baseline * scale,
                size: if SAME_SIZE.contains(&(size / usual_size)) { USUAL_SIZE } else { size * scale },
                is_bold: weight * size > BOLD * usual_weight * usual_size.max(size),
                percent_sure: (100.0 * word.confidence) as u8,
            }));
        }
        let in_points = |Area { x, y }: Area| Area { x: x.scaled(scale), y: y.scaled(scale) };
        let whole = in_points(page.area());
        let rules = page.rules.iter().copied().map(in_points).collect();
        Self { words, rules, size: (whole.x.end, whole.y.end), corners: page.corners, unread }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.words.is_empty()
    }

    pub(crate) fn has_doubt(&self) -> bool {
        self.unread.is_some() || self.words.iter().any(|word| word.is_doubtful)
    }

    /// For a picture that is only this part of its page.
    pub(crate) fn at(mut self, part: Bounds) -> Self {
        let [left, top, right, bottom] = part.edges().map(|edge| edge as f32);
        self.corners = self.corners.map(|(x, y)| (left + x * (right - left), top + y * (bottom - top)));
        self
    }

    /// Its words in the order in which they were found, with spaces between them.
    pub(crate) fn words(&self) -> String {
        self.words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn lay_out(&self) -> Layout {
        let runs: Vec<Run<'_>> = self.words.iter().enumerate().map(|(number, word)| word.run(number)).collect();
        let back = Projection::from_control_points(corners(self.size.0, self.size.1), self.corners);
        let shown = |Area { x, y }: Area| {
            let own = [(x.start, y.start), (x.end, y.start), (x.end, y.end), (x.start, y.end)];
            let moved = own.map(|corner| back.map_or(corner, |back| back * corner));
            let Area { x, y } = Area::around(moved.map(|corner| Area::between(corner, corner)));
            Bounds::new([x.start, y.start, x.end, y.end])
        };
        let in_reading_order = |runs: &[&Run<'_>]| {
            let mut runs = runs.to_vec();
            runs.sort_by_key(|run| run.number);
            runs.iter().map(|run| format!("{} ", run.text)).collect()
        };
        layout::of(&Drawing {
            page: Area::between((0.0, 0.0), self.size),
            runs: &runs,
            strokes: &self.rules,
            marks: &[],
            links: &[],
            values: &[],
            shown: &shown,
            in_reading_order: &in_reading_order,
        })
    }

    pub(crate) fn blocks(&self) -> Vec<Block> {
        let mut pieces = self.lay_out().pieces;
        layout::settle(&mut [&mut pieces], &[]);
        self.with_confidence(layout::blocks(&pieces))
    }

    /// Gives each block the mean confidence of the words that it has, if it has any.
    pub(crate) fn with_confidence(&self, mut blocks: Vec<Block>) -> Vec<Block> {
        let Some(back) = Projection::from_control_points(corners(self.size.0, self.size.1), self.corners) else {
            return blocks;
        };
        let middle = |word: &Word| {
            let Area { x, y } = word.area();
            (back * (x.middle(), y.middle()), usize::from(word.percent_sure))
        };
        let middles: Vec<(Point, usize)> = self.words.iter().map(middle).collect();
        for block in &mut blocks {
            let [left, top, right, bottom] =
                block.bounds().map_or([0.0, 0.0, 1.0, 1.0], Bounds::edges).map(|it| it as f32);
            let own = middles.iter().filter(|((x, y), _)| (left..=right).contains(x) && (top..=bottom).contains(y));
            let (count, sum) = own.fold((0, 0_usize), |(count, sum), (_, percent)| (count + 1, sum + percent));
            block.confidence = sum.checked_div(count).map(|mean: usize| mean as u8).or(block.confidence);
        }
        blocks
    }
}

impl Word {
    fn area(&self) -> Area {
        let y = Extent::between(self.baseline - CAPITAL_HEIGHT * self.size, self.baseline);
        self.direction.on_page(Area { x: self.x, y })
    }

    fn run(&self, number: usize) -> Run<'_> {
        let on_page = |x: f32| {
            let point = self.direction.on_page(Area::between((x, self.baseline), (x, self.baseline)));
            (point.x.start, point.y.start)
        };
        Run {
            text: &self.text,
            number,
            start: on_page(self.x.start),
            end: on_page(self.x.end),
            area: self.area(),
            size: self.size,
            direction: Some(self.direction),
            face: Face { is_bold: self.is_bold, ..Face::default() },
            colour: None,
            style: if self.is_doubtful { Style::DOUBTFUL } else { Style::empty() },
            is_recognised: true,
            is_whole_word: true,
            tagged_level: None,
        }
    }
}

impl Type {
    fn of(line: &Line, page: &Page) -> Self {
        let area = page.within(line.area());
        let (pixels, top) = (page.upright(area, line.direction), line.direction.area(area).y.start);
        let rows: Vec<usize> = pixels.rows().map(|row| row.filter(|pixel| pixel[0] < INK).count()).collect();
        let text: String = line.words.iter().map(|word| word.text.as_str()).collect();
        let Some((first, last)) = body(&rows, &text) else {
            let height = (rows.len() as f32).max(1.0);
            return Self { baseline: top + CAPITAL_HEIGHT * height, size: CAPITAL_HEIGHT * height, weight: 0.0 };
        };
        let is_tall = |c: char| !c.is_lowercase() && c.is_alphanumeric() || "bdfhiklt()[]/%$".contains(c);
        let height = (last - first) as f32;
        let size = height / if text.contains(is_tall) { CAPITAL_HEIGHT } else { SMALL_HEIGHT };
        Self { baseline: top + last as f32, size, weight: stroke_width(&pixels) / size }
    }
}

/// The rows from the top of a line's letters to its baseline, given each row's ink. Nothing for signs alone.
fn body(rows: &[usize], text: &str) -> Option<(usize, usize)> {
    /// Tails, and the tops of tall letters, have less than these shares of the fullest row's ink.
    const TAIL_SHARE: f32 = 0.4;
    const TOP_SHARE: f32 = 0.03;
    let (fullest, &most) = rows.iter().enumerate().max_by_key(|(_, ink)| **ink).filter(|(_, ink)| **ink > 0)?;
    let has = |share: f32| move |ink: &&usize| **ink as f32 > share * most as f32;
    // Other lines may reach into its area, beyond an empty row.
    let first = fullest - rows[..fullest].iter().rev().take_while(has(TOP_SHARE)).count();
    let end = fullest + rows[fullest..].iter().take_while(has(TOP_SHARE)).count();
    let has_tails = text.contains(|c| "gjpqyQ,;()[]{}/$_|@".contains(c));
    let tails =
        if has_tails { rows[fullest..end].iter().rev().take_while(|ink| !has(TAIL_SHARE)(ink)).count() } else { 0 };
    text.contains(char::is_alphanumeric).then_some((first, end - tails))
}

/// The mean length of the short runs of ink along the rows.
fn stroke_width(pixels: &GrayImage) -> f32 {
    let longest = pixels.height() as usize / 4;
    let rows = pixels.chunks_exact(pixels.width().max(1) as usize);
    let runs = rows.flat_map(|row| row.split(|&value| value >= INK)).map(<[u8]>::len);
    let (count, sum) =
        runs.filter(|length| (1..=longest).contains(length)).fold((0, 0), |(n, sum), it| (n + 1, sum + it));
    sum as f32 / count.max(1) as f32
}

/// How often the ink changes along the rows, for its amount.
fn sharpness(pixels: &GrayImage) -> f32 {
    let change: u64 = pixels.windows(2).map(|pair| u64::from(pair[0].abs_diff(pair[1]))).sum();
    let ink: u64 = pixels.iter().map(|&value| u64::from(PAPER - value)).sum();
    change as f32 / ink.max(1) as f32
}
