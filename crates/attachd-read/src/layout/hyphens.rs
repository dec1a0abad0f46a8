//! Mends the words that are broken at the ends of lines, by how the rest of their document spells them.

use std::collections::HashMap;

use attachd_core::document::Text;

use super::pieces::Piece;

const HYPHENS: [char; 3] = ['-', '\u{ad}', '\u{2010}'];
/// Before these, a hyphen stands for the end of a word: "pre- and post-war".
const CONJUNCTIONS: [&str; 6] = ["and", "or", "und", "oder", "og", "och"];
/// Shorter halves are words by chance.
const LEAST_HALF: usize = 4;
/// A page may end or begin with so many lines of notes and running heads.
const LINES_BETWEEN: usize = 12;

/// A page's index, and a piece's on it.
type At = (usize, usize);

struct Break {
    above: At,
    below: At,
    head: String,
    tail: String,
}

/// Moves the end of each broken word up to its start.
pub(super) fn mend(pages: &mut [&mut Vec<Piece>]) {
    let breaks = breaks(pages);
    if breaks.is_empty() {
        return;
    }
    let mut counts: HashMap<String, usize> = breaks.iter().flat_map(Break::spellings).map(|it| (it, 0)).collect();
    let mut lower = String::new();
    for word in pages.iter().flat_map(|pieces| pieces.iter()).flat_map(|piece| piece.text.split(' ')) {
        let word = word
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .trim_end_matches(|c: char| !c.is_alphabetic() && c != '-');
        if word.len() >= LEAST_HALF {
            word.clone_into(&mut lower);
            lower.make_ascii_lowercase();
            counts.get_mut(&lower).into_iter().for_each(|count| *count += 1);
        }
    }
    for it in breaks {
        let [joined, hyphenated, head, tail] = it.spellings().map(|spelling| counts[&spelling]);
        // The tail has been counted once where it is broken off.
        let are_words = head > 0 && tail > 1 && it.head.len().min(it.tail.len()) >= LEAST_HALF;
        let is_compound =
            it.head.contains('-') || it.tail.contains('-') || it.head.ends_with(|c: char| !c.is_lowercase());
        it.close(pages, hyphenated > joined || (joined == 0 && (are_words || is_compound)));
    }
}

fn breaks(pages: &[&mut Vec<Piece>]) -> Vec<Break> {
    let mut all = Vec::new();
    for (page, pieces) in pages.iter().enumerate() {
        for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.text.ends_with(HYPHENS)) {
            let head = piece.text.rsplit(' ').next().unwrap_or_default().trim_end_matches(HYPHENS);
            let Some(below) = next_line(pages, (page, index)) else { continue };
            let tail = pages[below.0][below.1].text.split(' ').next().unwrap_or_default();
            let is_code = piece.line().is_some_and(|line| line.is_monospace());
            if head.ends_with(char::is_alphanumeric)
                && tail.starts_with(char::is_alphanumeric)
                && !CONJUNCTIONS.contains(&tail)
                && !is_code
            {
                let word = |it: &str| it.trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
                all.push(Break { above: (page, index), below, head: word(head), tail: word(tail) });
            }
        }
    }
    all
}

/// The next of its block. At the foot of a page, the first line of the same size on the next, if that goes on.
fn next_line(pages: &[&mut Vec<Piece>], (page, index): At) -> Option<At> {
    let (piece, rest) = pages[page][index..].split_first()?;
    if rest.first().is_some_and(|next| !next.starts_block) {
        return Some((page, index + 1));
    }
    let size = |piece: &Piece| piece.line().map(|line| line.main().size.round());
    let is_body = |other: &Piece| !other.in_margin && size(other) == size(piece);
    let next = pages.get(page + 1).filter(|_| !rest.iter().any(is_body))?;
    let first = next.iter().take(LINES_BETWEEN).position(is_body)?;
    next[first].runs_on_from(piece).then_some((page + 1, first))
}

impl Break {
    /// As one word, with its hyphen, and each half.
    fn spellings(&self) -> [String; 4] {
        let Self { head, tail, .. } = self;
        [format!("{head}{tail}"), format!("{head}-{tail}"), head.clone(), tail.clone()]
            .map(|it| it.to_ascii_lowercase())
    }

    fn close(&self, pages: &mut [&mut Vec<Piece>], has_hyphen: bool) {
        let below = &mut pages[self.below.0][self.below.1].text;
        let (tail, rest) = below.split_once(' ').unwrap_or((below, &below[below.len()..]));
        let (mut tail, rest): (Text, Text) = (below.spans_of(tail).collect(), below.spans_of(rest).collect());
        *below = rest;
        // A box on one page says nothing of another.
        if self.above.0 != self.below.0 {
            tail = tail.with_bounds(None);
        }
        let above = &mut pages[self.above.0][self.above.1].text;
        let has_hyphen =
            has_hyphen || self.tail.starts_with(|c: char| !c.is_lowercase()) && self.head.contains(char::is_lowercase);
        if !has_hyphen || above.ends_with('\u{ad}') {
            *above = above.spans_of(above.trim_end_matches(HYPHENS)).collect();
        }
        above.append(&tail);
    }
}
