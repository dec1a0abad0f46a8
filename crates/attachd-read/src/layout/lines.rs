//! Phrases that share a baseline, and what their texts look like.

use attachd_core::document::{Text, figure};

use super::{
    geometry::{Area, Extent},
    phrases::{Phrase, WORD_GAP, join, reads_leftwards},
};

#[derive(Debug, Clone)]
pub(super) struct Line {
    /// From left to right, unless it is a formula. There is at least one.
    pub(super) phrases: Vec<Phrase>,
    pub(super) baseline: f32,
    pub(super) size: f32,
}

/// From the top down. A raised or lowered figure is on its line, and a caption under a large figure is not.
pub(super) fn of(mut phrases: Vec<Phrase>) -> Vec<Line> {
    phrases.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut lines: Vec<Line> = Vec::new();
    for phrase in phrases {
        let reach = |line: &Line| match line.size / phrase.size {
            0.87..1.15 => 0.35 * line.size,
            _ => (0.5 * line.size.max(phrase.size)).min(0.75 * line.size.min(phrase.size)),
        };
        // A heading in the next column may be level with two lines of this one.
        let is_a_line_below = |first: &Phrase| phrase.baseline - first.baseline > phrase.size.max(first.size);
        match lines.last_mut() {
            Some(line) if phrase.baseline - line.baseline <= reach(line) && !is_a_line_below(&line.phrases[0]) => {
                if phrase.size > 1.15 * line.size {
                    (line.baseline, line.size) = (phrase.baseline, phrase.size);
                }
                line.phrases.push(phrase);
            }
            _ => lines.push(Line { baseline: phrase.baseline, size: phrase.size, phrases: vec![phrase] }),
        }
    }
    for line in &mut lines {
        line.phrases.sort_by(|a, b| a.area.x.start.total_cmp(&b.area.x.start));
    }
    lines
}

/// Whether two lines are closer than type is set, as the floors of a formula are.
pub(super) fn is_stacked(above: &Line, below: &Line) -> bool {
    let step = below.baseline - above.baseline;
    step < 0.8 * above.size.max(below.size) && step < 1.1 * above.size.min(below.size)
}

/// Makes one line of a formula's floors. Only the order of drawing tells how that is read.
pub(super) fn with_formulas_whole(lines: Vec<Line>) -> Vec<Line> {
    const MAX_FLOORS: usize = 7;
    if !lines.windows(2).any(|pair| is_stacked(&pair[0], &pair[1])) {
        return lines;
    }
    let mut whole = Vec::with_capacity(lines.len());
    for floors in lines.chunk_by(is_stacked) {
        let mut phrases: Vec<Phrase> = floors.iter().flat_map(|line| line.phrases.clone()).collect();
        phrases.sort_by_key(|phrase| phrase.drawn.start);
        let is_one_stroke = phrases.windows(2).all(|pair| pair[1].drawn.start <= pair[0].drawn.end);
        match floors.iter().max_by_key(|line| line.phrases.iter().map(|it| it.text.len()).sum::<usize>()) {
            Some(main) if (2..=MAX_FLOORS).contains(&floors.len()) && is_one_stroke && phrases[0].drawn.end > 0 => {
                whole.push(Line { phrases, ..*main });
            }
            _ => whole.extend_from_slice(floors),
        }
    }
    whole
}

impl Line {
    /// Its longest phrase.
    pub(super) fn main(&self) -> &Phrase {
        self.phrases.iter().max_by_key(|phrase| phrase.text.len()).unwrap_or(&self.phrases[0])
    }

    pub(super) fn is_bold(&self) -> bool {
        self.phrases.iter().all(|phrase| phrase.is_bold)
    }

    pub(super) fn is_monospace(&self) -> bool {
        self.phrases.iter().all(|phrase| phrase.is_monospace)
    }

    pub(super) fn area(&self) -> Area {
        Area::around(self.phrases.iter().map(|phrase| phrase.area))
    }

    pub(super) fn x(&self) -> Extent {
        self.area().x
    }

    pub(super) fn text(&self) -> Text {
        let mut phrases: Vec<&Phrase> = self.phrases.iter().collect();
        if reads_leftwards(self.phrases.iter().map(|phrase| phrase.text.as_str())) {
            phrases.reverse();
        }
        let mut text = phrases.first().map(|first| first.text.clone()).unwrap_or_default();
        for pair in phrases.windows(2) {
            let touches = pair[0].area.x.overlap(pair[1].area.x).abs() < WORD_GAP * pair[1].size;
            join(&mut text, if touches { "" } else { " " }, &pair[1].text);
        }
        text
    }

    /// Joins to its neighbour each phrase that is no cell by itself: a bullet, a currency sign, a closing bracket.
    pub(super) fn gather(&mut self) {
        self.phrases.dedup_by(|next, last| {
            let gap = (next.area.x.start - last.area.x.end) / last.size.max(next.size);
            // An equation's number ends one column just before a line of the next.
            let is_own = !last.text.starts_with('(') || next.follows(last);
            let joint = match () {
                () if is_currency(&last.text) && is_figure(&next.text) => "",
                () if matches!(next.text.as_str(), ")" | "%" | ")%" | "%)") && gap < 1.5 && is_figure(&last.text) => "",
                () if next.size < 0.8 * last.size && next.text.len() < 6 && gap < 0.6 => " ",
                () if is_marker(&last.text) && is_own && gap < 3.5 && next.text.contains(char::is_alphabetic) => " ",
                () => return false,
            };
            last.absorb(next, joint);
            true
        });
    }
}

fn is_currency(text: &str) -> bool {
    let sign = text.trim_start_matches(['-', '−', '(']).trim_end_matches(['(', ' ']);
    matches!(sign, "$" | "€" | "£" | "¥" | "₹" | "₩" | "US$" | "R$")
}

/// What begins an item of a list: a bullet, "3.", "(a)".
pub(super) fn is_marker(text: &str) -> bool {
    let mut chars = text.chars();
    if let (Some(only), None) = (chars.next(), chars.next()) {
        return matches!(
            only,
            '•' | '·'
                | '▪'
                | '■'
                | '●'
                | '○'
                | '◦'
                | '‣'
                | '➢'
                | '❖'
                | '◆'
                | '⬧'
                | '►'
                | '♦'
                | '*'
                | 'o'
                | '\u{e000}'..='\u{f8ff}'
        );
    }
    let Some(inner) = text.trim_start_matches(['(', '[']).strip_suffix(['.', ')', ']']) else { return false };
    let is_all = |allowed: &str| inner.chars().all(|c| allowed.contains(c));
    (1..=3).contains(&inner.len()) && (inner.len() == 1 || is_all("0123456789") || is_all("ivx"))
}

/// A figure, or what stands in a table for a missing one.
pub(super) fn is_figure(text: &str) -> bool {
    const LONGEST_DASH: usize = 3;
    let is_dash = || text.chars().nth(LONGEST_DASH).is_none() && !text.contains(char::is_alphanumeric);
    figure::is_figure(text) || is_dash() || matches!(text, "n/a" | "N/A" | "n.a." | "NA")
}

pub(super) fn is_year(text: &str) -> bool {
    figure::year(text).is_some()
}

/// "Table 3", "Exhibit B.4:", "Tabelle 2".
pub(super) fn is_caption(text: &str) -> bool {
    const WORDS: &str = "table tabelle tableau tabla tabella tabela exhibit figure figura fig. abbildung abb. chart \
        graph diagram gráfico graphique таблица рис. рисунок";
    let is_known =
        |word: &str| WORDS.split(' ').any(|known| known.chars().eq(word.chars().flat_map(char::to_lowercase)));
    let is_number =
        |number: &str| number.contains(|c: char| c.is_ascii_digit()) || number.chars().all(|c| "IVX.:".contains(c));
    let mut words = text.split_whitespace();
    let Some((word, next)) = words.next().zip(words.next()) else { return false };
    word.strip_suffix(':').map_or_else(|| is_number(next) && is_known(word), is_known)
}
