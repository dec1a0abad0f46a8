//! Words that stand together on a line. A table's cell has one or more, and so has a line of prose.

use std::ops::Range;

use attachd_core::document::{Span, Style, Text};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use super::{
    Drawing, Run,
    geometry::{Area, Extent},
    lines::{self, Line},
    rules::Parallels,
    words::Word,
};

/// Gaps, as shares of the font's size: one that parts words, and one that may part columns.
pub(super) const WORD_GAP: f32 = 0.14;
const PHRASE_GAP: f32 = 0.5;
const UNSPACED_GAP: f32 = 0.45;
const FIGURE_GAP: f32 = 0.36;
const MONOSPACE_GAP: f32 = 0.9;
const WORDS_BETWEEN_COLUMNS: usize = 25;

#[derive(Debug, Clone)]
pub(super) struct Phrase {
    pub(super) text: Text,
    pub(super) area: Area,
    pub(super) baseline: f32,
    pub(super) size: f32,
    pub(super) is_bold: bool,
    pub(super) is_italic: bool,
    pub(super) is_monospace: bool,
    pub(super) tagged_level: Option<u8>,
    /// Its widest space, and the byte of its text at which that is.
    pub(super) widest_space: Option<(Extent, usize)>,
    /// It is a line of a paragraph.
    pub(super) is_prose: bool,
    /// Where its words come in the order of drawing.
    pub(super) drawn: Range<usize>,
}

impl Phrase {
    pub(super) fn new(text: Text, x: Extent, baseline: f32, size: f32) -> Self {
        let y = Extent { start: baseline - 0.7 * size, end: baseline + 0.1 * size };
        Self {
            text,
            area: Area { x, y },
            baseline,
            size,
            is_bold: false,
            is_italic: false,
            is_monospace: false,
            tagged_level: None,
            widest_space: None,
            is_prose: false,
            drawn: 0..0,
        }
    }

    /// Takes in the one to its right.
    pub(super) fn absorb(&mut self, next: &Self, joint: &str) {
        if self.text.len() < next.text.len() {
            (self.baseline, self.size, self.is_bold, self.area.y) =
                (next.baseline, next.size, next.is_bold, next.area.y);
            (self.is_italic, self.is_monospace) = (next.is_italic, next.is_monospace);
        }
        self.widest_space = None;
        join(&mut self.text, joint, &next.text);
        self.area.x = self.area.x.union(next.area.x);
        self.drawn = self.drawn.start.min(next.drawn.start)..self.drawn.end.max(next.drawn.end);
    }

    /// Its two parts, if its widest space ends at `start` and so begins another cell.
    pub(super) fn split_at(&self, start: f32) -> Option<[Self; 2]> {
        const FLUSH: f32 = 0.12;
        const LEAST_SPACE: f32 = 0.3;
        let is_there = |(space, _): &(Extent, usize)| {
            (space.end - start).abs() < FLUSH * self.size && space.length() > LEAST_SPACE * self.size
        };
        let (space, at) = self.widest_space.filter(is_there)?;
        let part = |text: &str, x: Extent| Self {
            text: self.text.spans_of(text).collect(),
            area: Area { x, ..self.area },
            widest_space: None,
            ..self.clone()
        };
        let (left, right) = (self.text.get(..at)?, self.text.get(at + 1..)?);
        Some([
            part(left, Extent { end: space.start, ..self.area.x }),
            part(right, Extent { start: space.end, ..self.area.x }),
        ])
    }

    /// Whether it was drawn straight after `before`.
    pub(super) fn follows(&self, before: &Self) -> bool {
        self.drawn.start == before.drawn.end
    }

    /// Whether the page drew much else between the two, as it does between the lines of two columns.
    pub(super) fn is_drawn_long_after(&self, before: &Self) -> bool {
        self.drawn.start > before.drawn.end + WORDS_BETWEEN_COLUMNS
    }

    /// Whether it begins with a bullet.
    pub(super) fn is_item(&self) -> bool {
        self.text.split_once(' ').is_some_and(|(first, _)| !first.is_ascii() && lines::is_marker(first))
    }

    /// Such as "tides, 12" or "tides, 12–14". A date's year is longer than a page's number.
    pub(super) fn is_index_entry(&self) -> bool {
        let is_page = |page: &str| page.len() <= 3 && page.parse::<u16>().is_ok();
        let Some((term, pages)) = self.text.rsplit_once(", ") else { return false };
        term.starts_with(char::is_alphabetic) && pages.split(['–', '-']).all(is_page)
    }

    /// An unspaced script has a word for about two characters.
    pub(super) fn word_count(&self) -> usize {
        let unspaced = if self.text.is_ascii() { 0 } else { self.text.chars().filter(|&c| c >= '\u{2e80}').count() };
        self.text.bytes().filter(|&byte| byte == b' ').count() + 1 + unspaced / 2
    }
}

/// Adds `next` to `text`. A strike or a link that both have at the joint goes on across it.
pub(super) fn join(text: &mut Text, joint: &str, next: &Text) {
    let last = text.spans_in(text.floor_char_boundary(text.len().saturating_sub(1))..text.len()).next();
    let (last, first) = (last.unwrap_or_default(), next.spans().next().unwrap_or_default());
    let (style, link) = (last.style & first.style, first.link.filter(|_| first.link == last.link));
    text.push(Span { link, ..Span::styled(joint, style) });
    text.append(next);
}

/// Whether it is of Chinese or Japanese, which have no spaces.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff60}')
}

pub(crate) fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Whether most of the letters of these texts are written from right to left.
pub(super) fn reads_leftwards<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> bool {
    let leftwards: usize =
        texts.clone().filter(|it| !it.is_ascii()).map(|it| it.matches(is_right_to_left).count()).sum();
    leftwards > 0 && 2 * leftwards > texts.map(|text| text.matches(char::is_alphabetic).count()).sum()
}

/// `words` are in the order of drawing. `addresses` are those of the page's links.
pub(super) fn of(words: &[Word<'_>], upright: &Parallels, addresses: &[&str]) -> Vec<Phrase> {
    let mut phrases = Vec::new();
    let mut chain: Vec<Word<'_>> = Vec::new();
    // The chain's largest word, whose line it is.
    let mut main = 0;
    for &word in words {
        if let Some(last) = chain.last() {
            if is_drawn_again(last, &word) {
                continue;
            }
            if !goes_on(&chain[main], last, &word, upright) {
                phrases.push(written(&chain, &chain[main], addresses));
                chain.clear();
                main = 0;
            } else if word.size() > 1.1 * chain[main].size() {
                main = chain.len();
            }
        }
        chain.push(word);
    }
    phrases.extend(chain.get(main).map(|main| written(&chain, main, addresses)));
    phrases.retain(|phrase| !phrase.text.is_empty());
    lines::of(phrases).into_iter().flat_map(|line| unstretched(mended(line), upright)).collect()
}

/// Text is made bold by drawing it twice.
fn is_drawn_again(last: &Word<'_>, word: &Word<'_>) -> bool {
    let reach = (0.4 * last.x.length()).min(0.15 * last.size());
    last.text == word.text && (word.x.start - last.x.start).abs() < reach && (word.baseline - last.baseline).abs() < 1.0
}

fn goes_on(main: &Word<'_>, last: &Word<'_>, word: &Word<'_>, upright: &Parallels) -> bool {
    let (smaller, larger) = (main.size().min(word.size()), main.size().max(word.size()));
    let gap = word.x.start - last.x.end;
    if (word.baseline - main.baseline).abs() > (0.5 * larger).min(0.8 * smaller) || word.x.end < last.x.start {
        return false;
    }
    if word.starts_cell || word.is_hidden != last.is_hidden {
        return false;
    }
    if gap < WORD_GAP * larger {
        return gap > -0.7 * larger;
    }
    let is_digit = |c: char| c.is_ascii_digit();
    let most = match (last.text.ends_with(is_digit), word.text.starts_with(is_digit)) {
        _ if gap < FIGURE_GAP * smaller => PHRASE_GAP,
        (true, true) if !word.run.face.is_monospace || last.text.contains(['.', ',']) => FIGURE_GAP,
        _ if word.run.face.is_monospace => MONOSPACE_GAP,
        _ => PHRASE_GAP,
    };
    let between = Extent::between(last.x.end, word.x.start);
    gap < most * larger.min(1.5 * smaller) && !upright.passes(between, word.area().y.middle())
}

fn written(chain: &[Word<'_>], main: &Word<'_>, addresses: &[&str]) -> Phrase {
    let is_parted = |before: &Word<'_>, word: &Word<'_>| {
        let gap = (word.x.start - before.x.end) / before.size().max(word.size());
        // A vowel sign is drawn back over its letter, whose end then seems to be there.
        let least = if before.text.ends_with(is_combining_mark) && !before.text.starts_with(is_latin) {
            PHRASE_GAP
        } else if before.text.ends_with(is_unspaced) && word.text.starts_with(is_unspaced) {
            UNSPACED_GAP
        } else {
            WORD_GAP
        };
        gap >= least || are_two_numbers(before, word) || (word.follows_space && gap > -WORD_GAP)
    };
    let mut text = Text::default();
    let mut before = None;
    let mut widest_space: Option<(Extent, usize)> = None;
    for alike in chain.chunk_by(|a, b| (a.is_struck, a.link, a.is_doubtful()) == (b.is_struck, b.link, b.is_doubtful()))
    {
        let mut words = String::new();
        for word in alike {
            if let Some(before) = before.replace(word).filter(|before| is_parted(before, word)) {
                let space = Extent { start: before.x.end, end: word.x.start };
                if widest_space.is_none_or(|(widest, _)| space.length() > widest.length()) {
                    widest_space = Some((space, text.len() + words.len()));
                }
                words.push(' ');
            }
            push_folded(&mut words, word.text);
        }
        let words = negated(words);
        let link = alike[0].link.map(|link| addresses[link]).filter(|it| !spells_out(words.trim_start(), it));
        let mut style = Style::empty();
        style.set(Style::STRUCK, alike[0].is_struck);
        style.set(Style::DOUBTFUL, alike[0].is_doubtful());
        style.set(Style::HIDDEN, main.is_hidden);
        text.push(Span { link, ..Span::styled(&words, style) });
    }
    let mut phrase = Phrase::new(text, Extent::around(chain.iter().map(|word| word.x)), main.baseline, main.size());
    phrase.drawn = chain[0].drawn..chain[chain.len() - 1].drawn + 1;
    phrase.widest_space = widest_space;
    phrase.tagged_level = main.run.tagged_level;
    phrase.is_italic = main.run.face.is_italic && chain[chain.len() - 1].run.face.is_italic;
    phrase.is_monospace = chain.iter().all(|word| word.run.face.is_monospace);
    phrase.is_bold = chain.iter().all(|word| word.run.face.is_bold || !word.text.contains(char::is_alphanumeric))
        && main.run.face.is_bold;
    phrase
}

/// A raised or lowered figure, and the one that goes on with the line.
fn are_two_numbers(script: &Word<'_>, word: &Word<'_>) -> bool {
    script.size() < 0.85 * word.size()
        && (script.baseline - word.baseline).abs() > 0.05 * word.size()
        && script.text.ends_with(|c: char| c.is_ascii_digit())
        && word.text.starts_with(|c: char| c.is_ascii_digit())
}

fn is_latin(c: char) -> bool {
    c < '\u{590}'
}

/// TeX draws ≠ as a stroke, and then the sign under it.
fn negated(mut text: String) -> String {
    const STROKE: char = '\u{338}';
    if text.is_ascii() || !text.contains(STROKE) {
        return text;
    }
    for sign in ['=', '∈', '≡', '⊂', '⊆', '<', '>', '≤', '≥', '∼', '≅', '∃', '∣'] {
        text = text.replace(&format!("{STROKE}{sign}"), &[sign, STROKE].into_iter().nfc().collect::<String>());
    }
    text
}

fn spells_out(text: &str, address: &str) -> bool {
    let bare =
        ["https://", "http://", "mailto:", "www."].iter().fold(address, |it, start| it.trim_start_matches(start));
    // A printed address that is broken over lines needs its link only once.
    let is_its_end = text.len() > 8 && address.contains(text.trim_end_matches('.')) && !address.starts_with(text);
    is_its_end || text.contains(bare.trim_end_matches('/'))
}

/// Folds ligatures and Arabic presentation forms.
fn push_folded(text: &mut String, word: &str) {
    if word.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.push_str(word);
    }
    for c in word.chars() {
        match c {
            '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' | '\u{2f00}'..='\u{2fdf}' => text.extend(c.nfkc()),
            // Word's bullets, in the Symbol and Wingdings fonts.
            '\u{f0b7}' | '\u{f0a7}' => text.push('•'),
            _ if c.is_control() => {}
            _ => text.push(c),
        }
    }
}

/// A line's phrases, with those joined that touch but were drawn apart, and those dropped that were drawn twice.
fn mended(Line { mut phrases, .. }: Line) -> Vec<Phrase> {
    phrases.dedup_by(|next, last| {
        let size = last.size.min(next.size);
        if *next.text == *last.text
            && next.area.x.start - last.area.x.start < (0.4 * last.area.x.length()).min(0.2 * size)
        {
            return true;
        }
        let touches = (-0.3 * size..WORD_GAP * size).contains(&(next.area.x.start - last.area.x.end));
        if touches {
            last.absorb(next, "");
        }
        touches
    });
    phrases
}

/// Joins the words of a justified line that is stretched wide. Its spaces are all alike, as those between cells are
/// not.
fn unstretched(phrases: Vec<Phrase>, upright: &Parallels) -> Vec<Phrase> {
    const WIDEST: f32 = 5.0;
    if phrases.len() < 3 {
        return phrases;
    }
    let space_after = |index: usize| {
        let (word, next) = (&phrases[index], phrases.get(index + 1)?);
        let space = Extent::between(word.area.x.end, next.area.x.start);
        let is_space = next.follows(word)
            && space.length() < WIDEST * word.size
            && !upright.passes(space, word.area.y.middle())
            && word.word_count().max(next.word_count()) == 1;
        is_space.then_some(space.length() / word.size)
    };
    let spaces: Vec<Option<f32>> = (0..phrases.len()).map(space_after).collect();
    let mut joins_next = Vec::with_capacity(phrases.len());
    for alike in spaces.chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| (a - b).abs() < 0.03)) {
        let words = || phrases[joins_next.len()..].iter().take(alike.len() + 1).map(|phrase| phrase.text.as_str());
        let is_sentence = alike.len() >= 2
            && words().any(|word| word.starts_with(char::is_lowercase))
            && 3 * words().filter(|word| lines::is_figure(word)).count() <= alike.len();
        joins_next.extend(std::iter::repeat_n(is_sentence, alike.len()));
    }
    let mut joined: Vec<Phrase> = Vec::with_capacity(phrases.len());
    for (index, phrase) in phrases.into_iter().enumerate() {
        match joined.last_mut() {
            Some(last) if joins_next[index - 1] => last.absorb(&phrase, " "),
            _ => joined.push(phrase),
        }
    }
    joined
}

/// The phrases of lines that have right-to-left text.
pub(super) fn of_mixed_directions(runs: Vec<&Run<'_>>, upright: &Parallels, drawing: &Drawing<'_>) -> Vec<Phrase> {
    let x = |run: &Run<'_>| Extent::between(run.start.0, run.end.0);
    // A run with a vowel mark may start well above or below its line.
    let mut baseline = f32::NAN;
    let on_its_line = |run: &&Run<'_>| {
        let is_vowel = run.text.contains(is_combining_mark) && run.text.chars().count() <= 3;
        if !(is_vowel && (run.start.1 - baseline).abs() < run.size) {
            baseline = run.start.1;
        }
        baseline
    };
    let mut runs: Vec<(f32, &Run<'_>)> = runs.iter().map(on_its_line).zip(runs.iter().copied()).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut phrases = Vec::new();
    for line in runs.chunk_by_mut(|a, b| b.0 - a.0 < 0.4 * a.1.size.max(b.1.size)) {
        line.sort_by(|a, b| x(a.1).start.total_cmp(&x(b.1).start));
        let mut end = f32::MIN;
        let mut groups: Vec<Vec<&Run<'_>>> = Vec::new();
        for &(_, run) in line.iter() {
            let gap = Extent { start: end, end: x(run).start };
            match groups.last_mut() {
                Some(group) if gap.length() < 0.8 * run.size && !upright.passes(gap, run.area.y.middle()) => {
                    group.push(run)
                }
                _ => groups.push(vec![run]),
            }
            end = end.max(x(run).end);
        }
        for group in groups {
            let mut text = String::new();
            let ordered = (drawing.in_reading_order)(&group);
            push_folded(&mut text, &ordered.split_whitespace().collect::<Vec<_>>().join(" "));
            let Some(main) = group.iter().max_by_key(|run| run.text.len()).filter(|_| !text.is_empty()) else {
                continue;
            };
            let across = Extent::around(group.iter().map(|run| x(run)));
            phrases.push(Phrase::new(Text::styled(&text, main.style), across, main.start.1, main.size.abs().max(1.0)));
        }
    }
    phrases
}
