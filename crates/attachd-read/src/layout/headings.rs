//! Which blocks are headings, and of what level. They are judged over the whole document.

use attachd_core::document::Style;

use super::{
    lines::{self, Line},
    pieces::{LARGE, Piece, goes_on, usual_size},
};

const MAX_LEVEL: u8 = 6;
const MAX_LINES: usize = 3;
const MAX_WORDS: usize = 24;
/// A block of more words that ends as a sentence does is one.
const SENTENCE_WORDS: usize = 6;
/// Type this many times the body's size is a title wherever it stands.
const TITLE: f32 = 1.35;
/// A heading is no smaller than this share of the body.
const SMALLEST: f32 = 0.9;
/// A page has a body of its own if its paragraphs have so many letters.
const BODY_LETTERS: usize = 250;
/// A page with so many lines that end in rising numbers is a table of contents.
const CONTENTS_LINES: usize = 4;

/// An entry of the file's own outline.
pub(crate) struct Bookmark {
    /// The index of its page.
    pub(crate) page: usize,
    /// From 1.
    pub(crate) level: u8,
    pub(crate) title: String,
}

/// A block that may be a heading.
struct Candidate<'a> {
    lines: &'a [Piece],
    first: &'a Line,
    text: String,
    /// Its size, as a multiple of the body's.
    scale: f32,
    before: &'a [Piece],
    after: &'a [Piece],
    page: &'a Page<'a>,
}

struct Page<'a> {
    is_bold: bool,
    is_contents: bool,
    bookmarks: &'a [Bookmark],
}

type Rule = (&'static str, fn(&Candidate<'_>) -> bool);

/// Any one of these makes a heading, unless a veto holds.
const SIGNS: &[Rule] = &[
    ("bookmarked", |it| it.bookmark().is_some()),
    ("tagged as a heading", |it| it.first.main().tagged_level.is_some()),
    ("larger than the body", |it| it.scale >= LARGE),
    ("bold", |it| it.is_bold() && !it.page.is_bold && it.first.phrases.len() <= 2 && it.scale > SMALLEST),
    ("numbered, and set apart", |it| it.is_numbered_apart()),
    ("in capitals, over a text", |it| it.is_capitals_over_text()),
];

const VETOES: &[Rule] = &[
    ("a caption", |it| lines::is_caption(&it.text) || it.follows_caption_label()),
    ("an item of a list", |it| it.first.phrases[0].is_item()),
    ("a sentence", |it| it.is_sentence()),
    ("the middle of a sentence", |it| it.is_within_sentence()),
    ("a running header or footer", |it| it.is_running()),
    ("an entry of a table of contents", |it| it.page.is_contents && it.leads_to_page_number()),
    ("a label in a figure", |it| it.lines[0].in_figure && it.scale < TITLE && it.bookmark().is_none()),
    ("set at an angle to its page", |it| it.lines[0].is_aside),
    ("a formula", |it| it.text.contains(['=', '≤', '≥', '∑', '∫'])),
    ("a row of cells", |it| it.first.phrases.len() > 3 && it.scale < TITLE),
    ("hidden", |it| it.lines[0].text.spans().all(|span| span.style.contains(Style::HIDDEN))),
];

/// What headings of one level have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Look {
    half_points: u32,
    is_bold: bool,
    is_capitals: bool,
}

struct Found {
    page: usize,
    lines: std::ops::Range<usize>,
    rule: &'static str,
    /// Nothing, if `rule` is a veto.
    look: Option<Look>,
    stated_level: Option<u8>,
    /// 2 for "3.1".
    depth: usize,
}

/// `bookmarks` are in the order of their pages.
pub(super) fn mark(pages: &mut [&mut Vec<Piece>], bookmarks: &[Bookmark]) {
    let of_document = usual_size(pages.iter().flat_map(|pieces| body_lines(pieces)));
    let mut all = Vec::new();
    for (index, pieces) in pages.iter().enumerate() {
        let has_body = body_lines(pieces).map(|(_, letters)| letters).sum::<usize>() >= BODY_LETTERS;
        let body = if has_body { page_body(pieces) } else { of_document };
        let own = bookmarks.partition_point(|it| it.page < index)..bookmarks.partition_point(|it| it.page <= index);
        all.extend(judge(index, pieces, body, &bookmarks[own]));
    }
    let mut looks: Vec<(Look, usize)> = all.iter().filter_map(|found| Some((found.look?, found.depth))).collect();
    let mut ranks: Vec<Look> = looks.iter().map(|(look, _)| *look).collect();
    ranks.sort_unstable_by(|a, b| b.cmp(a));
    ranks.dedup();
    looks.retain(|(_, depth)| *depth > 0);
    looks.sort_unstable();
    for found in all {
        let level = found.look.map_or(0, |look| {
            let rank = ranks.partition_point(|it| *it > look) + 1;
            // Of those that look alike, "3.1" is under "3".
            let least_depth = looks.get(looks.partition_point(|(it, _)| *it < look)).map_or(0, |(_, depth)| *depth);
            let level = (rank + found.depth.saturating_sub(least_depth)).min(MAX_LEVEL.into());
            found.stated_level.unwrap_or(level as u8).min(MAX_LEVEL)
        });
        for piece in &mut pages[found.page][found.lines] {
            (piece.heading, piece.rule) = (level, Some(found.rule));
        }
    }
}

/// The size and length of each line of a paragraph.
fn body_lines(pieces: &[Piece]) -> impl Iterator<Item = (f32, usize)> {
    let paragraphs = pieces.chunk_by(goes_on).filter(|block| block.len() > 1 && block.iter().any(Piece::ends_sentence));
    paragraphs.flatten().filter_map(|piece| Some((piece.line()?.main().size, piece.text.len())))
}

/// Notes and quotations are smaller than the body, and may be more than half of a page.
fn page_body(pieces: &[Piece]) -> Option<f32> {
    let usual = usual_size(body_lines(pieces))?;
    let larger = || body_lines(pieces).filter(|(size, _)| *size >= LARGE * usual);
    if larger().map(|(_, letters)| letters).sum::<usize>() >= BODY_LETTERS / 2 && larger().count() > MAX_LINES {
        return usual_size(larger());
    }
    Some(usual)
}

fn judge(index: usize, pieces: &[Piece], body: Option<f32>, bookmarks: &[Bookmark]) -> Vec<Found> {
    let is_bold = 2 * pieces.iter().filter_map(Piece::line).filter(|line| line.is_bold()).count() > pieces.len();
    let numbers: Vec<u16> = pieces.iter().filter_map(page_number).collect();
    let is_contents =
        numbers.len() >= CONTENTS_LINES && 2 * numbers.windows(2).filter(|it| it[0] < it[1]).count() > numbers.len();
    let page = Page { is_bold, is_contents, bookmarks };
    let (mut all, mut end) = (Vec::new(), 0);
    for lines in pieces.chunk_by(goes_on) {
        let start = end;
        end += lines.len();
        let Some(first) = lines[0].line().filter(|_| lines.len() <= MAX_LINES) else { continue };
        let text = lines.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>().join(" ");
        let scale = first.main().size / body.unwrap_or(lines[0].body);
        let it = Candidate { lines, first, text, scale, before: &pieces[..start], after: &pieces[end..], page: &page };
        let has_word = it.text.chars().filter(|c| c.is_alphabetic()).nth(1).is_some();
        let holding = |rules: &[Rule]| rules.iter().find(|(_, holds)| holds(&it)).map(|(name, _)| *name);
        let Some(sign) = (has_word && it.words() <= MAX_WORDS).then(|| holding(SIGNS)).flatten() else { continue };
        let veto = holding(VETOES);
        let look = Look {
            half_points: (2.0 * first.main().size).round() as u32,
            is_bold: it.is_bold(),
            is_capitals: it.is_capitals(),
        };
        all.push(Found {
            page: index,
            lines: start..end,
            rule: veto.unwrap_or(sign),
            look: veto.is_none().then_some(look),
            stated_level: first.main().tagged_level.or(it.bookmark().map(|bookmark| bookmark.level)),
            depth: it.number().map_or(0, |number| number.split('.').filter(|part| !part.is_empty()).count()),
        });
    }
    all
}

/// The number at the far end of a line that has words.
fn page_number(piece: &Piece) -> Option<u16> {
    const LAST_PAGE: u16 = 1500;
    let (title, number) = piece.text.rsplit_once(' ')?;
    number
        .parse()
        .ok()
        .filter(|page| *page < LAST_PAGE && piece.sets_apart(number) && title.contains(char::is_alphabetic))
}

impl Candidate<'_> {
    fn words(&self) -> usize {
        self.text.split(' ').count()
    }

    fn is_bold(&self) -> bool {
        self.lines.iter().filter_map(Piece::line).all(Line::is_bold)
    }

    fn is_capitals(&self) -> bool {
        self.text.contains(char::is_uppercase) && !self.text.contains(char::is_lowercase)
    }

    /// A bookmark may lack its heading's number.
    fn bookmark(&self) -> Option<&Bookmark> {
        let letters = |text: &str| -> String {
            text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
        };
        let own = (!self.page.bookmarks.is_empty()).then(|| letters(&self.text))?;
        self.page.bookmarks.iter().find(|bookmark| letters(&bookmark.title) == own)
    }

    /// Such as "3", "3.1", "IV." or "B.", before a capital.
    fn number(&self) -> Option<&str> {
        let (number, _) = self.text.split_once(' ').filter(|(_, rest)| rest.starts_with(char::is_uppercase))?;
        let is_decimal =
            number.trim_end_matches('.').split('.').all(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
        let is_lettered =
            |it: &str| it.len() == 1 && it.contains(char::is_uppercase) || it.chars().all(|c| "IVX".contains(c));
        (is_decimal || number.strip_suffix('.').is_some_and(is_lettered)).then_some(number)
    }

    /// Whether a paragraph begins under it.
    fn is_over_text(&self) -> bool {
        const LEAST_WORDS: usize = 6;
        self.after.first().is_some_and(|next| next.text.split(' ').count() >= LEAST_WORDS && next.marker().is_none())
    }

    fn is_numbered_apart(&self) -> bool {
        let Some(number) = self.number().filter(|_| self.lines.len() == 1 && !self.lines[0].ends_sentence()) else {
            return false;
        };
        let is_section = number.trim_end_matches('.').contains('.') && self.is_over_text();
        self.scale > SMALLEST * SMALLEST && (self.is_capitals() || self.first.main().is_italic || is_section)
    }

    fn is_capitals_over_text(&self) -> bool {
        const LEAST_LETTERS: usize = 6;
        let is_words = self.text.matches(char::is_alphabetic).count() >= LEAST_LETTERS.max(2 * self.text.len() / 3);
        let is_over_small_letters = self.after.first().is_some_and(|next| next.text.contains(char::is_lowercase));
        let is_alone = self.lines.len() == 1 && self.first.phrases.len() == 1 && !self.lines[0].ends_sentence();
        self.is_capitals()
            && is_words
            && is_alone
            && self.scale > SMALLEST
            && is_over_small_letters
            && self.is_over_text()
    }

    /// "Diagram 2", and then its words.
    fn follows_caption_label(&self) -> bool {
        self.before.last().is_some_and(|label| lines::is_caption(&label.text) && label.text.split(' ').count() == 2)
    }

    fn is_sentence(&self) -> bool {
        let is_title = self.scale >= TITLE && self.lines.len() < MAX_LINES && self.words() <= 2 * SENTENCE_WORDS;
        self.text.ends_with(['.', ',', ';']) && self.words() > SENTENCE_WORDS && !is_title
    }

    fn is_within_sentence(&self) -> bool {
        let is_word = |word: &str| word.chars().all(|c| c.is_lowercase() || c.is_ascii_punctuation());
        let is_run_on_from = self.after.first().zip(self.lines.last()).is_some_and(|(next, last)| {
            next.runs_on_from(last) && next.marker().is_none() && self.scale < LARGE && self.words() > SENTENCE_WORDS
        });
        (self.text.split(' ').next().is_some_and(is_word) && self.lines[0].marker().is_none() && self.scale < TITLE)
            || is_run_on_from
    }

    /// It is in two parts, has a page's number, or has nothing under it. A slide's title is in the margin too.
    fn is_running(&self) -> bool {
        const FAR_APART: f32 = 6.0;
        let mut gaps = self.first.phrases.windows(2).map(|pair| pair[1].area.x.start - pair[0].area.x.end);
        let is_in_parts = gaps.any(|gap| gap > FAR_APART * self.first.size);
        let is_at_foot = self.before.iter().filter_map(Piece::line).any(|line| line.baseline < self.first.baseline);
        self.lines[0].in_margin && (is_in_parts || (is_at_foot && self.after.is_empty()) || self.scale < 1.0)
    }

    /// Its number may be on the next line, and a part's title has none, but has entries above or under it.
    fn leads_to_page_number(&self) -> bool {
        let follows_entry = self.before.iter().any(|piece| page_number(piece).is_some());
        let is_before_entry = self.after.iter().take(MAX_LINES).any(|piece| page_number(piece).is_some());
        self.lines.iter().any(|piece| page_number(piece).is_some()) || (follows_entry && is_before_entry)
    }
}
