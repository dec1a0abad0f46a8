//! Which pages show something that their text lacks, and what number each page is printed with.

use std::collections::{HashMap, HashSet};

use attachd_core::{Shows, document::figure::is_figure};
use pdfboss_core::{Document, Object, Page, Rect};
use pdfboss_text::TextSpan;

use super::{
    artwork::Artwork,
    marks::{Kind, Mark},
};
use crate::layout::Layout;

/// What is on every page, or on this share of them, is a logo, a rule or a background.
const FURNITURE_SHARE: f32 = 0.25;
const MATH_FONTS: [&str; 7] = ["CMEX", "CMSY", "CMMI", "Math", "MTExtra", "txex", "MSBM"];
const DRAWN_NOTES: [&str; 8] = ["FreeText", "Ink", "Stamp", "Line", "Circle", "Square", "Polygon", "PolyLine"];

/// One page, before it is compared with the others.
#[derive(Default)]
pub(super) struct Look {
    marks: Vec<Mark>,
    text: Vec<Rect>,
    page_area: f32,
    pub(super) has_caption: bool,
    /// What it shows, whatever its marks are.
    shows: Option<Shows>,
    /// The numbers that stand alone in its top and bottom margins.
    numbers: Vec<usize>,
}

/// What is known of a page once it is compared with the others.
pub(super) struct Finding {
    pub(super) shows: Option<Shows>,
    pub(super) printed_numbers: Vec<usize>,
}

pub(super) fn findings(looks: &[&Look]) -> Vec<Finding> {
    let furniture = furniture(looks);
    let finding = |(index, look): (usize, &&Look)| {
        let own: Vec<Mark> = look.marks.iter().filter(|mark| !furniture.contains(&Key::of(mark))).copied().collect();
        let artwork =
            Artwork { marks: &own, text: &look.text, page_area: look.page_area, has_caption: look.has_caption };
        // A page that has nothing else is its picture, however often that is repeated.
        let is_bare = look.text.is_empty() && look.marks.iter().any(|mark| matches!(mark.kind, Kind::Image { .. }));
        let shows = if is_bare || artwork.is_there() { Some(Shows::Artwork) } else { look.shows };
        Finding { shows, printed_numbers: printed_numbers(looks, index) }
    };
    looks.iter().enumerate().map(finding).collect()
}

impl Look {
    /// `is_drawn_on` says that it has ticks, or letters that cannot be decoded.
    pub(super) fn at(document: &Document, page: &Page, spans: &[TextSpan], is_drawn_on: bool) -> Self {
        let inked = || spans.iter().filter(|span| !span.text.trim().is_empty());
        let has_artwork = is_drawn_on || has_drawn_notes(document, page);
        Self {
            text: inked().map(|span| span.bbox).collect(),
            page_area: page.crop_box.width() * page.crop_box.height(),
            numbers: inked().filter_map(|span| number_in_margin(span, page)).collect(),
            shows: if has_artwork { Some(Shows::Artwork) } else { has_formulas(spans).then_some(Shows::Formulas) },
            ..Self::default()
        }
    }

    /// Adds what the page paints, and what its layout found.
    pub(super) fn finish(&mut self, marks: Vec<Mark>, layout: &Layout) {
        const LEAST_LOOSE_ROWS: usize = 5;
        self.marks = marks;
        self.marks.retain(|mark| !matches!(mark.kind, Kind::Blank | Kind::OddInk));
        self.has_caption = layout.pieces.iter().any(|piece| is_caption(&piece.text));
        let has_loose_rows = layout.pieces.iter().filter(|piece| is_loose_row(&piece.text)).count() >= LEAST_LOOSE_ROWS;
        self.shows = self.shows.or((layout.has_doubtful_rows || has_loose_rows).then_some(Shows::Table));
    }
}

/// What makes two marks on different pages the same.
#[derive(PartialEq, Eq, Hash)]
struct Key(Kind, [i32; 4]);

impl Key {
    fn of(Mark { kind, area }: &Mark) -> Self {
        Self(*kind, [area.x0, area.y0, area.x1, area.y1].map(|edge| (edge / 2.0).round() as i32))
    }
}

fn furniture(looks: &[&Look]) -> HashSet<Key> {
    let mut pages: HashMap<Key, usize> = HashMap::new();
    for look in looks {
        for key in look.marks.iter().map(Key::of).collect::<HashSet<_>>() {
            *pages.entry(key).or_default() += 1;
        }
    }
    let often = ((looks.len() as f32 * FURNITURE_SHARE) as usize).clamp(3, 12).min(looks.len()).max(2);
    pages.into_iter().filter(|(_, count)| *count >= often).map(|(key, _)| key).collect()
}

/// "Figure 3", in the languages whose word for it is not also one for a table.
fn is_caption(line: &str) -> bool {
    const WORDS: [&str; 10] = ["fig", "chart", "graph", "gráf", "diagram", "abb", "рис", "图", "図", "그림"];
    let Some(number_at) = line.find(|c: char| c.is_ascii_digit()).filter(|at| *at <= 16) else { return false };
    let word = line[..number_at].trim().to_lowercase();
    !word.contains(' ') && WORDS.iter().any(|start| word.starts_with(start))
}

pub(super) fn is_mathematics(span: &TextSpan) -> bool {
    MATH_FONTS.iter().any(|name| span.font_name.contains(name))
}

/// A few symbols in a sentence read well enough. Large operators, or much mathematics, do not.
fn has_formulas(spans: &[TextSpan]) -> bool {
    let mut weight = 0;
    for span in spans.iter().filter(|span| is_mathematics(span)) {
        let is_large = span.font_name.contains("CMEX") || span.text.contains(['∑', '∏', '∫', '√']);
        weight += if is_large { 50 } else { span.text.chars().count() };
    }
    weight >= 100
}

/// A line that ends in several figures, and is not in a table.
fn is_loose_row(line: &str) -> bool {
    let words = line.split_whitespace().rev().filter(|word| word.contains(char::is_alphanumeric));
    words.take_while(|word| is_figure(word)).count() >= 3
}

fn has_drawn_notes(document: &Document, page: &Page) -> bool {
    let notes = page.dict().get("Annots").and_then(|notes| document.resolve(notes).ok());
    let mut notes = notes.iter().filter_map(Object::as_array).flatten().filter_map(|note| document.resolve(note).ok());
    notes.any(|note| {
        let subtype = note.as_dict().and_then(|note| note.get_name("Subtype"));
        subtype.is_some_and(|subtype| DRAWN_NOTES.contains(&subtype.0.as_str()))
    })
}

fn number_in_margin(span: &TextSpan, page: &Page) -> Option<usize> {
    let from_edge = (span.y - page.crop_box.y0).min(page.crop_box.y1 - span.y);
    if from_edge > 0.12 * page.crop_box.height() {
        return None;
    }
    let text = span.text.trim_matches(|c: char| !c.is_alphanumeric());
    text.strip_prefix("Page ").unwrap_or(text).split(" of ").next()?.parse().ok().filter(|number| *number < 100_000)
}

/// A number is a page's own if a neighbour has the one before or after. A spread is two pages apart.
fn printed_numbers(looks: &[&Look], index: usize) -> Vec<usize> {
    const MOST_TRIED: usize = 8;
    let has = |index: usize, number: usize| looks.get(index).is_some_and(|look| look.numbers.contains(&number));
    let runs_on =
        |printed: usize, step| has(index + 1, printed + step) || has(index.wrapping_sub(1), printed.wrapping_sub(step));
    looks[index].numbers.iter().copied().take(MOST_TRIED).filter(|&it| runs_on(it, 1) || runs_on(it, 2)).collect()
}
