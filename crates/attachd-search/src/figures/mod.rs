//! Figures, however they are spelled: where a text has one, and whether it follows from others.

mod arithmetic;
mod matching;
mod scales;

use std::ops::Range;

pub use self::{
    arithmetic::follows,
    matching::{Sighting, Sought, Standing, sight},
};

const GROUP_DIGITS: usize = 3;
/// More are an account's number or the like, which a float does not hold.
const MAX_DIGITS: usize = 15;
/// They group thousands, and are never the decimal mark.
const GROUPERS: [char; 6] = ['\'', '’', '\u{a0}', '\u{202f}', '\u{2009}', '٬'];
/// The zero of each script's digits.
const ZEROS: [char; 5] = ['0', '٠', '۰', '०', '０'];

/// A number in a text, without its sign.
#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    pub bytes: Range<usize>,
    /// `1,234` has two.
    readings: [Option<Reading>; 2],
    /// The power of ten that a word after it stands for, such as 6 for "million".
    scale: Option<scales::Scale>,
    pub is_percent: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Reading {
    /// As it is written, without its scale.
    value: f64,
    /// What its last digit that counts stands for.
    step: f64,
}

impl Reading {
    fn digits(self) -> i32 {
        (self.value / self.step + 0.5).log10().floor().max(0.0) as i32 + 1
    }

    /// Whether a reader would round `value` to it.
    fn holds(self, value: f64) -> bool {
        (value - self.value).abs() <= self.step * (0.5 + 1e-6)
    }
}

impl Figure {
    fn readings(&self) -> impl Iterator<Item = Reading> + use<> {
        self.readings.into_iter().flatten()
    }

    /// As it is written, without its scale.
    pub fn value(&self) -> f64 {
        self.readings[0].map_or(0.0, |reading| reading.value)
    }

    /// The same, in a text in which it has these bytes.
    pub fn at(self, bytes: Range<usize>) -> Self {
        Self { bytes, ..self }
    }

    /// Whether it is a whole number with no scale and no percent sign.
    pub fn is_count(&self) -> bool {
        self.scale.is_none() && !self.is_percent && self.readings().all(|reading| reading.step >= 1.0)
    }

    /// Whether it is the other again, perhaps with fewer digits, in another scale, or in percent.
    pub fn is_rounding_of(&self, other: &Self) -> bool {
        let percent = if self.is_percent && !other.is_percent { 100.0 } else { 1.0 };
        let values = [other.value(), percent * other.value() * other.factor() / self.factor()];
        self.readings[0].is_some_and(|reading| reading.digits() > 1 && values.into_iter().any(|it| reading.holds(it)))
    }

    fn factor(&self) -> f64 {
        self.scale.map_or(1.0, |scale| 10_f64.powi(scale.power))
    }
}

fn digit(letter: char) -> Option<u32> {
    if letter.is_ascii() {
        return letter.to_digit(10);
    }
    ZEROS.iter().find_map(|&zero| u32::from(letter).checked_sub(zero.into()).filter(|&it| it < 10))
}

/// In order. `12 345` is given as one figure, and then as two.
pub fn all(text: &str) -> impl Iterator<Item = Figure> {
    let (mut from, mut waiting) = (0, None);
    std::iter::from_fn(move || {
        while waiting.is_none() {
            let start = from + text[from..].find(|letter| digit(letter).is_some())?;
            let (own, spaced) = (end_of_number(text, start, false), end_of_number(text, start, true));
            from = own;
            waiting = figure(text, start..own);
            if let Some(spaced) = (spaced > own).then(|| figure(text, start..spaced)).flatten() {
                return Some(spaced);
            }
        }
        waiting.take()
    })
}

fn digits_at(text: &str) -> (usize, usize) {
    let digits = text.chars().take_while(|&letter| digit(letter).is_some());
    digits.fold((0, 0), |(count, bytes), letter| (count + 1, bytes + letter.len_utf8()))
}

fn end_of_number(text: &str, start: usize, joins_spaces: bool) -> usize {
    let (mut count, bytes) = digits_at(&text[start..]);
    let (mut end, mut has_mark) = (start + bytes, false);
    while let Some(mark) = text[end..].chars().next().filter(|_| end - start < 4 * MAX_DIGITS) {
        let (next, bytes) = digits_at(&text[end + mark.len_utf8()..]);
        let groups = (GROUPERS.contains(&mark) || joins_spaces && mark == ' ') && !has_mark;
        let is_mark = matches!(mark, ',' | '.' | '٫');
        if !(is_mark && next > 0 || groups && next == GROUP_DIGITS && count <= GROUP_DIGITS) {
            break;
        }
        (end, count, has_mark) = (end + mark.len_utf8() + bytes, next, has_mark || is_mark);
    }
    end
}

fn figure(text: &str, bytes: Range<usize>) -> Option<Figure> {
    let after = text[bytes.end..].trim_start_matches([')', '*', '\\', ' ', '\u{a0}', '\u{202f}']);
    let is_percent = ["%", "％", "٪", "percent", "per cent", "Prozent"].iter().any(|it| after.starts_with(it));
    let mut readings = readings(&text[bytes.clone()]);
    // As in ".25".
    let before = text[..bytes.start].strip_suffix('.').filter(|it| it.ends_with([' ', '$', '(']));
    if before.is_some() {
        readings = self::readings(&format!("0.{}", &text[bytes.clone()]));
    }
    readings[0].map(|_| Figure { readings, scale: scales::at(after), is_percent, bytes })
}

/// Nothing, for what is no number, as `1.2.3` is not.
fn readings(written: &str) -> [Option<Reading>; 2] {
    let (mut whole, mut count) = (0_u64, 0);
    // Each comma and point, with the number of digits before it.
    let mut marks: Vec<(char, usize)> = Vec::new();
    for letter in written.chars() {
        match digit(letter) {
            Some(_) if count == MAX_DIGITS => return [None; 2],
            Some(digit) => (whole, count) = (10 * whole + u64::from(digit), count + 1),
            None if matches!(letter, ',' | '.' | '٫') => marks.push((letter, count)),
            None => {}
        }
    }
    let Some(&(last, before)) = marks.last() else { return [Some(integer(whole)), None] };
    let step = 10_f64.powi(-((count - before) as i32));
    let decimal = Reading { value: whole as f64 * step, step };
    let may_group = count - before == GROUP_DIGITS && marks[0].1 <= GROUP_DIGITS && !written.starts_with('0');
    match marks.iter().filter(|(mark, _)| *mark == last).count() {
        1 if marks.len() > 1 || !may_group => [Some(decimal), None],
        1 if last == ',' => [Some(integer(whole)), Some(decimal)],
        1 => [Some(decimal), Some(integer(whole))],
        same => [(may_group && same == marks.len()).then(|| integer(whole)), None],
    }
}

/// Two zeros or more at its end may be there by rounding.
fn integer(value: u64) -> Reading {
    let zeros = (2..MAX_DIGITS as u32).take_while(|&zeros| value > 0 && value.is_multiple_of(10_u64.pow(zeros))).last();
    Reading { value: value as f64, step: 10_f64.powi(zeros.unwrap_or(0) as i32) }
}
