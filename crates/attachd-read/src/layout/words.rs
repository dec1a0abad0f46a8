//! From the runs that a page draws to words with places.

use std::{cell::LazyCell, collections::HashMap, sync::LazyLock};

use attachd_core::document::Style;
use pdfboss_encoding::{is_standard_14, standard_14_width, win_ansi_glyph_name};

use super::{
    Run,
    geometry::{Area, Direction, Extent},
    phrases::WORD_GAP,
};

const LEADER_DOTS: usize = 4;
/// So many hyphens or underscores are a typed rule.
const RULE_CHARS: usize = 8;

/// A word, or the part of one that a run has.
#[derive(Debug, Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    pub(super) x: Extent,
    pub(super) baseline: f32,
    pub(super) run: &'a Run<'a>,
    /// A space was drawn before it.
    pub(super) follows_space: bool,
    /// It is close to the word before, but in another cell.
    pub(super) starts_cell: bool,
    pub(super) is_struck: bool,
    /// It was painted over, or has the colour of the paper.
    pub(super) is_hidden: bool,
    /// Which of the page's links it is in.
    pub(super) link: Option<usize>,
    /// How many words the page drew before it.
    pub(super) drawn: usize,
}

impl Word<'_> {
    pub(super) fn size(&self) -> f32 {
        self.run.size.abs().max(1.0)
    }

    pub(super) fn area(&self) -> Area {
        Area {
            x: self.x,
            y: Extent { start: self.baseline - 0.7 * self.size(), end: self.baseline + 0.1 * self.size() },
        }
    }

    pub(super) fn is_doubtful(&self) -> bool {
        self.run.style.contains(Style::DOUBTFUL)
    }

    fn dots(&self) -> Option<usize> {
        self.text.chars().map(|c| matches!(c, '.' | '…' | '·').then_some(if c == '…' { 2 } else { 1 })).sum()
    }

    fn is_typed_rule(&self) -> bool {
        self.text.len() >= RULE_CHARS && self.text.chars().all(|c| matches!(c, '-' | '_' | '=' | '─' | '—'))
    }
}

/// The words of these runs in the order of drawing, without leaders, and the rules that were typed.
pub(super) fn of<'a>(runs: &[&'a Run<'a>], direction: Direction) -> (Vec<Word<'a>>, Vec<Area>) {
    let mut words = Vec::with_capacity(2 * runs.len());
    let mut follows_space = false;
    let breadths = LazyCell::new(|| breadths(runs, direction));
    for (index, run) in runs.iter().enumerate() {
        let x = inked(run, runs.get(index + 1).copied(), direction);
        let breadth = || breadths.get(run.face.name).copied().unwrap_or(1.0);
        add(Placed { run, x, baseline: direction.point(run.start).1, follows_space }, breadth, &mut words);
        follows_space = run.is_whole_word || run.text.ends_with(char::is_whitespace);
    }
    words.iter_mut().enumerate().for_each(|(drawn, word)| word.drawn = drawn);
    // In the standard fonts, viewers show a bullet for each code that is not in use.
    for word in words.iter_mut().filter(|word| word.text == "\u{fffd}" && is_standard_14(word.run.face.name)) {
        word.text = "•";
    }
    let typed = words.extract_if(.., |word| word.is_typed_rule());
    let at_middle =
        |word: Word<'_>| Area { x: word.x, y: Extent::between(word.area().y.middle(), word.area().y.middle()) };
    let rules = typed.map(at_middle).collect();
    mark_cells(&mut words);
    (without_leaders(words), rules)
}

/// A spreadsheet sets a figure at its cell's right edge and a text at the left, so that they are as close as two words.
/// But it draws no space between them, as it does between words, and the texts of a column are flush.
fn mark_cells(words: &mut [Word<'_>]) {
    const LEAST_ROWS: usize = 3;
    let is_candidate = |&index: &usize| {
        let (figure, text) = (&words[index - 1], &words[index]);
        // The words that OCR has laid over a scan are each a run.
        !text.run.is_recognised
            && !text.follows_space
            && !std::ptr::eq(figure.run, text.run)
            && figure.text.ends_with(|c: char| c.is_ascii_digit())
            && (figure.baseline - text.baseline).abs() < 1.0
            && (text.x.start - figure.x.end) / text.size() > WORD_GAP
            && text.run.text.contains(char::is_alphabetic)
    };
    let mut starts: Vec<usize> = (1..words.len()).filter(is_candidate).collect();
    if starts.len() < LEAST_ROWS || !words.iter().any(|word| word.follows_space) {
        return;
    }
    starts.sort_by(|&a, &b| words[a].x.start.total_cmp(&words[b].x.start));
    let is_flush = |&a: &usize, &b: &usize| words[b].x.start - words[a].x.start < 0.1;
    // One text after every figure is its unit.
    let is_column = |column: &&[usize]| {
        column.len() >= LEAST_ROWS && column.iter().any(|&it| words[it].text != words[column[0]].text)
    };
    let cells: Vec<usize> = starts.chunk_by(is_flush).filter(is_column).flatten().copied().collect();
    cells.into_iter().for_each(|index| words[index].starts_cell = true);
}

/// How much wider each font is than the standard one that stands for it. Spacing only adds, so its narrowest run tells.
fn breadths<'a>(runs: &[&'a Run<'a>], direction: Direction) -> HashMap<&'a str, f32> {
    const BROADEST: f32 = 1.4;
    let mut all = HashMap::new();
    for run in runs.iter().filter(|run| run.text.trim().len() >= 3 && !is_standard_14(run.face.name)) {
        let breadth = inked(run, None, direction).length() / natural_width(run).max(0.01);
        let least: &mut f32 = all.entry(run.face.name).or_insert(BROADEST);
        *least = least.min(breadth).max(1.0);
    }
    all
}

fn natural_width(run: &Run<'_>) -> f32 {
    let widths = Widths::of(run);
    run.text.chars().map(|c| widths.of_char(c)).sum::<f32>() * run.size.abs()
}

fn without_leaders(words: Vec<Word<'_>>) -> Vec<Word<'_>> {
    if !words.iter().any(|word| word.text.len() >= LEADER_DOTS && word.dots().is_some() || word.text == ".") {
        return words;
    }
    let runs = words.chunk_by(|a, b| a.dots().is_some() && b.dots().is_some() && (a.baseline - b.baseline).abs() < 1.0);
    let is_leader = |run: &[Word<'_>]| run.iter().map(Word::dots).sum::<Option<usize>>() > Some(LEADER_DOTS);
    runs.filter(|run| !is_leader(run)).flatten().copied().collect()
}

/// A run with its place.
struct Placed<'a> {
    run: &'a Run<'a>,
    x: Extent,
    baseline: f32,
    follows_space: bool,
}

/// A run gives only where it starts and ends, so its words are placed by the usual widths of their letters.
fn add<'a>(
    Placed { run, x, baseline, follows_space }: Placed<'a>,
    breadth: impl Fn() -> f32,
    words: &mut Vec<Word<'a>>,
) {
    let word = |text, x, follows_space| Word {
        text,
        x,
        baseline,
        run,
        follows_space,
        starts_cell: false,
        is_struck: false,
        is_hidden: run.style.contains(Style::HIDDEN),
        link: None,
        drawn: 0,
    };
    let text = run.text;
    let size = run.size.abs();
    let is_spread = text.len() > 1 && x.length() > 1.3 * size * text.len() as f32;
    let is_one_word = run.is_whole_word || !is_spread && !text.contains(char::is_whitespace);
    if is_one_word && !text.contains("....") {
        words.extend((!text.is_empty()).then(|| word(text, x, follows_space)));
        return;
    }

    let widths = Widths::of(run);
    let natural = natural_width(run);
    let spaces = text.matches(char::is_whitespace).count();
    // Spacing that is set between words, or else between letters, makes a run much wider than its letters.
    let is_spaced = x.length() > 1.25 * natural && x.length() > 1.25 * natural * breadth();
    let excess = if is_spaced { x.length() - natural * breadth() } else { 0.0 };
    let scale = (x.length() - excess) / natural.max(0.01) * size;
    let is_by_letter = is_spread && spaces == 0;
    let extra = excess / if is_by_letter { text.chars().count() } else { spaces.max(1) } as f32;
    let scale = if spaces == 0 && !is_by_letter { x.length() / natural.max(0.01) * size } else { scale };

    let (mut pen, mut follows_space) = (x.start, follows_space);
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = if first.is_whitespace() || is_by_letter { first.len_utf8() } else { word_length(rest) };
        let (piece, after) = rest.split_at(length);
        let width = piece.chars().map(|c| widths.of_char(c)).sum::<f32>() * scale;
        if !first.is_whitespace() {
            words.push(word(piece, Extent { start: pen, end: pen + width }, follows_space));
        }
        follows_space = first.is_whitespace();
        pen += width + if follows_space || is_by_letter { extra } else { 0.0 };
        rest = after;
    }
}

/// A run's advance has the spacing after its last letter, which may be far more than the letter.
fn inked(run: &Run<'_>, next: Option<&Run<'_>>, direction: Direction) -> Extent {
    let (start, baseline) = direction.point(run.start);
    let mut x = Extent::between(start, direction.point(run.end).0);
    let size = run.size.abs();
    // The advances of a Type 3 font may be out of scale, and reach past the space that follows.
    let is_before_space = next.is_some_and(|next| next.text == " ");
    if run.is_whole_word || !is_before_space && x.length() <= 1.3 * size * run.text.chars().count() as f32 {
        return x;
    }
    let next = next.map(|next| direction.point(next.start));
    match (next, run.text.parse::<char>()) {
        (Some((next, line)), _) if (line - baseline).abs() < 1.0 && x.grown(-0.15 * size).has(next) => x.end = next,
        (_, Ok(only)) if only.is_ascii() && x.length() > 1.3 * size => {
            x.end = x.start + Widths::of(run).of_char(only) * size
        }
        _ => {}
    }
    x
}

/// A leader is a word of its own.
fn word_length(text: &str) -> usize {
    let word = &text[..text.find(char::is_whitespace).unwrap_or(text.len())];
    match word.find("....") {
        Some(0) => word.len() - word.trim_start_matches('.').len(),
        Some(leader) => leader,
        None => word.len(),
    }
}

/// The widths of ASCII letters in the standard font that is most like a run's, as shares of its size.
struct Widths([f32; 128]);

impl Widths {
    fn of(run: &Run<'_>) -> &'static Self {
        static ALL: LazyLock<[Widths; 3]> =
            LazyLock::new(|| ["Helvetica", "Times-Roman", "Courier"].map(Widths::of_font));
        &ALL[if run.face.is_monospace { 2 } else { usize::from(run.face.has_serifs) }]
    }

    fn of_font(font: &str) -> Self {
        let width = |code: usize| standard_14_width(font, win_ansi_glyph_name(code as u8)?);
        Self(std::array::from_fn(|code| width(code).unwrap_or(500.0) / 1000.0))
    }

    fn of_char(&self, c: char) -> f32 {
        match c {
            '\u{a0}' => self.0[usize::from(b' ')],
            '\u{300}'..='\u{36f}' => 0.0,
            '\u{2e80}'..='\u{d7af}' | '\u{ff00}'..='\u{ff60}' | '—' | '…' => 1.0,
            _ => *self.0.get(c as usize).unwrap_or(&self.0[usize::from(b'n')]),
        }
    }
}
