//! The words of one line.

use std::ops::Range;

use attachd_core::{Error, Result};
use image::GrayImage;
use rten::Model;
use rten_tensor::prelude::*;

use super::run;
use crate::{
    layout::{Area, Direction, Extent},
    ocr::{
        Legibility, Line, Word,
        page::{INK, Page, resized},
    },
};

/// The network takes lines of this height, and gives a letter or a blank for each step along them.
const HEIGHT: u32 = 48;
const STEP: u32 = 8;
/// Its time grows with a line's width, so a line is narrowed until the height of its ink is this many columns. One that
/// is then crowded or unsure is read again at that.
const NARROW: f32 = 26.0;
const WIDE: f32 = 38.0;
/// With fewer steps to a letter, the network drops some and is still sure of the rest.
const LEAST_STEPS: f32 = 1.35;
const MAX_WIDTH: u32 = 4000;
/// The mean likelihoods of the letters of a line that is sound, and of one that is not noise.
const SOUND: f32 = 0.9;
const POOR: f32 = 0.65;
/// A narrowed line is read again unless its letters are this likely.
const SURE: f32 = 0.96;
/// A figure is in doubt if one of its signs is less likely than this, and another word if less than that.
const SURE_FIGURE: f32 = 0.85;
const SURE_WORD: f32 = 0.4;
/// A gap of this share of a line's height parts two words, though the network has read no space there.
const WIDE_GAP: f32 = 0.55;

pub(super) struct Recogniser {
    network: Model,
    /// What each of its classes stands for. The first is the blank.
    letters: Vec<String>,
}

struct Letter<'a> {
    text: &'a str,
    /// The column of the line's picture at about its middle.
    at: usize,
    likelihood: f32,
}

impl Recogniser {
    pub(super) fn new(network: Model) -> Result<Self> {
        let listed = network.metadata().get("character").ok_or_else(|| Error::internal("The model has no letters."))?;
        let letters = [""].into_iter().chain(listed.lines()).chain([" "]).map(str::to_owned).collect();
        Ok(Self { network, letters })
    }

    /// Nothing, if the area has no letters.
    pub(super) fn read(&self, page: &Page, area: Area, direction: Direction) -> Result<Option<Line>> {
        let area = page.within(area);
        let picture = page.upright(area, direction);
        if picture.iter().all(|&value| value >= INK) {
            return Ok(None);
        }
        let heights = picture.width() as f32 / ink_height(&picture);
        let mut letters = self.letters(&picture, NARROW * heights)?;
        let is_crowded = NARROW * heights / (STEP as f32) < LEAST_STEPS * letters.len() as f32;
        if is_crowded || mean_likelihood(&letters) < SURE || letters.iter().any(is_doubtful_digit) {
            letters = self.letters(&picture, WIDE * heights)?;
        }
        // By itself, a dash looks like the Chinese for "one".
        if let [only @ Letter { text: "一", .. }] = &mut letters[..] {
            only.text = "-";
        }
        let own = direction.area(area);
        let word = |(letters, columns): (&[Letter<'_>], Range<usize>)| {
            let text: String = letters.iter().map(|letter| letter.text).collect();
            // The comma or stop after a word is often unsure, and changes nothing.
            let end = letters
                .iter()
                .rposition(|it| !matches!(it.text, "." | "," | ":" | ";"))
                .map_or(letters.len(), |it| it + 1);
            let confidence = letters[..end].iter().map(|letter| letter.likelihood).fold(1.0, f32::min);
            let least = if text.contains(char::is_numeric) { SURE_FIGURE } else { SURE_WORD };
            let x = Extent::between(columns.start as f32, columns.end as f32).moved(own.x.start);
            Word { text, area: direction.on_page(Area { x, y: own.y }), confidence, is_doubtful: confidence < least }
        };
        let words: Vec<Word> = words(&letters, &picture).into_iter().map(word).collect();
        let legibility = match mean_likelihood(&letters) {
            SOUND.. => Legibility::Sound,
            POOR.. => Legibility::Poor,
            _ => Legibility::Noise,
        };
        Ok((!words.is_empty()).then_some(Line { direction, words, legibility }))
    }

    fn letters(&self, picture: &GrayImage, width: f32) -> Result<Vec<Letter<'_>>> {
        let width = (width as u32).clamp(HEIGHT / 2, MAX_WIDTH).next_multiple_of(STEP);
        let likelihoods = run(&self.network, &resized(picture, width, HEIGHT))?;
        let steps = likelihoods.to_slice();
        let steps = steps.chunks_exact(self.letters.len());
        let columns_a_step = picture.width() as f32 / steps.len() as f32;
        let likeliest = |step: &[f32]| {
            let most = step.iter().copied().fold(0.0, |a, b| if b > a { b } else { a });
            (step.iter().position(|&it| it == most).unwrap_or_default(), most)
        };
        let classes: Vec<(usize, (usize, f32))> = steps.map(likeliest).enumerate().collect();
        // A letter may last for several steps. One that is written twice has a blank between.
        let held = classes.chunk_by(|(_, a), (_, b)| a.0 == b.0).filter(|steps| steps[0].1.0 != 0);
        let letters = held.map(|steps| Letter {
            text: &self.letters[steps[0].1.0],
            at: ((steps[0].0 as f32 + steps.len() as f32 / 2.0) * columns_a_step) as usize,
            likelihood: steps.iter().map(|(_, (_, likelihood))| *likelihood).fold(0.0, f32::max),
        });
        Ok(letters.collect())
    }
}

/// The height of the longest run of rows that have ink, and no less than half of all: a dash has a line's.
fn ink_height(picture: &GrayImage) -> f32 {
    let inked: Vec<bool> = picture.rows().map(|mut row| row.any(|pixel| pixel[0] < INK)).collect();
    let longest = inked.split(|has_ink| !has_ink).map(<[bool]>::len).max().unwrap_or_default();
    longest.clamp(inked.len() / 2, inked.len() * 4 / 5).max(1) as f32
}

fn mean_likelihood(letters: &[Letter<'_>]) -> f32 {
    let inked = || letters.iter().filter(|letter| letter.text != " ");
    inked().map(|letter| letter.likelihood).sum::<f32>() / inked().count().max(1) as f32
}

fn is_doubtful_digit(letter: &Letter<'_>) -> bool {
    letter.likelihood < SURE_FIGURE && letter.text.contains(char::is_numeric)
}

/// Each word's letters, and the columns of its ink.
fn words<'a, 'b>(letters: &'a [Letter<'b>], picture: &GrayImage) -> Vec<(&'a [Letter<'b>], Range<usize>)> {
    // The lines above and below may reach into the outer rows.
    let rows = picture.height() / 6..picture.height() - picture.height() / 8;
    let inked: Vec<bool> =
        (0..picture.width()).map(|x| rows.clone().any(|y| picture.get_pixel(x, y)[0] < INK)).collect();
    let is_near = |a: &Letter<'_>, b: &Letter<'_>| {
        (widest_gap(&inked, a.at..b.at).len() as f32) < WIDE_GAP * picture.height() as f32
    };
    let spaced = letters.split(|letter| letter.text == " ");
    let words: Vec<&[Letter<'_>]> = spaced.flat_map(|word| word.chunk_by(is_near)).collect();
    let gaps = words.windows(2).map(|pair| widest_gap(&inked, pair[0][pair[0].len() - 1].at..pair[1][0].at));
    let cuts: Vec<usize> =
        [0].into_iter().chain(gaps.map(|gap| gap.start.midpoint(gap.end))).chain([inked.len()]).collect();
    let trimmed = |ends: &[usize]| {
        let mut own = (ends[0]..ends[1]).filter(|&column| inked[column]);
        own.next().map_or(ends[0]..ends[1], |first| first..own.next_back().unwrap_or(first) + 1)
    };
    words.into_iter().zip(cuts.windows(2).map(trimmed)).collect()
}

/// The longest run of blank columns within `columns`. If there is none, an empty one at their middle.
fn widest_gap(inked: &[bool], columns: Range<usize>) -> Range<usize> {
    let middle = columns.start.midpoint(columns.end);
    let (mut widest, mut start) = (middle..middle, columns.start);
    for column in columns.filter(|&column| column < inked.len()) {
        if inked[column] {
            start = column + 1;
        } else if column + 1 - start > widest.len() {
            widest = start..column + 1;
        }
    }
    widest
}
