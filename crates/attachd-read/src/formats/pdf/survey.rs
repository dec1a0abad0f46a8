//! Which pages show something that their text lacks, and what number each page is printed with.

use std::collections::{HashMap, HashSet};

use attachd_core::Result;
use pdfboss_core::{Document, Object, Page, Rect, map_pages};
use pdfboss_text::{FontCache, TextSpan};
use serde::{Deserialize, Serialize};

use super::{
    artwork::Artwork,
    layout::{self, Drawing, Piece},
    marks::{self, Kind, Mark},
    numbering, open, spans, text_of_page, ticks,
};

/// What is on every page, or on this share of them, is a logo, a rule or a background.
const FURNITURE_SHARE: f32 = 0.25;
const MATH_FONTS: [&str; 7] = ["CMEX", "CMSY", "CMMI", "Math", "MTExtra", "txex", "MSBM"];
const DRAWN_NOTES: [&str; 8] = ["FreeText", "Ink", "Stamp", "Line", "Circle", "Square", "Polygon", "PolyLine"];

/// What a PDF's pages look like.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    pub page_count: usize,
    /// In the order of their pages.
    pub sights: Vec<Sight>,
    /// Where a page's printed number is not its place in the file.
    pub folios: Vec<Folio>,
}

/// A page that shows more than its text says.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Sight {
    pub page: usize,
    pub shows: Shows,
}

/// The first is the most that a model would miss.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shows {
    /// A picture, a chart, a diagram, a scan or handwriting.
    Artwork,
    Formulas,
    /// Rows of figures that were not read as a table, or a table whose structure may be misread.
    Table,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Folio {
    pub page: usize,
    pub printed: usize,
}

/// One page, before it is compared with the others.
#[derive(Default)]
struct Look {
    marks: Vec<Mark>,
    text: Vec<Rect>,
    page_area: f32,
    has_caption: bool,
    /// What it shows, whatever its marks are.
    shows: Option<Shows>,
    /// The numbers that stand alone in its top and bottom margins.
    numbers: Vec<usize>,
    pieces: Vec<Piece>,
}

pub fn survey(bytes: &[u8]) -> Result<Survey> {
    let document = open(bytes)?;
    let fonts = FontCache::default();
    let looks = map_pages(&document, |document, page| Ok(Look::at(document, page, &fonts)));
    let mut looks: Vec<Look> = looks.into_iter().map(Result::unwrap_or_default).collect();
    let look =
        |slot: Option<usize>| slot.and_then(|index| looks.get_mut(index)).map(std::mem::take).unwrap_or_default();
    let mut looks: Vec<Look> = numbering::slots(&document).into_iter().map(look).collect();
    layout::continue_tables(&mut looks.iter_mut().map(|look| &mut look.pieces).collect::<Vec<_>>());
    let furniture = furniture(&looks);
    let mut sights = Vec::new();
    for (look, page) in looks.iter().zip(1..) {
        let own: Vec<Mark> = look.marks.iter().filter(|mark| !furniture.contains(&Key::of(mark))).copied().collect();
        let artwork =
            Artwork { marks: &own, text: &look.text, page_area: look.page_area, has_caption: look.has_caption };
        // A page that has nothing else is its picture, however often that is repeated.
        let is_bare = look.text.is_empty() && look.marks.iter().any(|mark| matches!(mark.kind, Kind::Image { .. }));
        let table = || look.pieces.iter().any(Piece::is_intricate_table).then_some(Shows::Table);
        if let Some(shows) =
            if is_bare || artwork.is_there() { Some(Shows::Artwork) } else { look.shows.or_else(table) }
        {
            sights.push(Sight { page, shows });
        }
    }
    Ok(Survey { page_count: looks.len(), sights, folios: folios(&looks) })
}

impl Look {
    fn at(document: &Document, page: &Page, fonts: &FontCache) -> Self {
        let page_text = text_of_page(document, page, fonts).unwrap_or_default();
        let is_garbled = page_text.is_garbled();
        let mut spans = page_text.spans;
        spans.retain(|span| !span.text.trim().is_empty() || span.text.len() < 3);
        let inked = || spans.iter().filter(|span| !span.text.trim().is_empty());
        let mut look = Self {
            marks: marks::of_page(document, page),
            text: inked().map(|span| span.bbox).collect(),
            page_area: page.crop_box.width() * page.crop_box.height(),
            numbers: inked().filter_map(|span| folio_in(span, page)).collect(),
            ..Self::default()
        };
        let has_formulas = has_formulas(&spans);
        let has_ticks = ticks::are_drawn(&look.marks, &spans);
        let layout::Layout { pieces, has_doubtful_rows, .. } = layout::of(&Drawing {
            bounds: page.crop_box,
            spans: &spans::mend(spans),
            rulings: &page_text.rulings,
            marks: &|| look.marks.clone(),
            links: &[],
            values: &[],
        });
        look.has_caption = pieces.iter().any(|piece| is_caption(&piece.text));
        look.shows = if is_garbled || has_ticks || has_drawn_notes(document, page) {
            Some(Shows::Artwork)
        } else if has_formulas {
            Some(Shows::Formulas)
        } else {
            let has_loose_rows = pieces.iter().filter(|piece| is_loose_row(&piece.text)).count() >= 5;
            (has_doubtful_rows || has_loose_rows).then_some(Shows::Table)
        };
        look.marks.retain(|mark| !matches!(mark.kind, Kind::Blank | Kind::OddInk));
        look.pieces = pieces;
        look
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

fn furniture(looks: &[Look]) -> HashSet<Key> {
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

/// A few symbols in a sentence read well enough. Large operators, or much mathematics, do not.
fn has_formulas(spans: &[TextSpan]) -> bool {
    let mut weight = 0;
    for span in spans.iter().filter(|span| MATH_FONTS.iter().any(|name| span.font_name.contains(name))) {
        let is_large = span.font_name.contains("CMEX") || span.text.contains(['∑', '∏', '∫', '√']);
        weight += if is_large { 50 } else { span.text.chars().count() };
    }
    weight >= 100
}

/// A line that ends in several figures, and is not in a table.
fn is_loose_row(line: &str) -> bool {
    let words = line.split_whitespace().rev().filter(|word| word.contains(char::is_alphanumeric));
    let is_figure =
        |word: &&str| word.chars().filter(|c| c.is_alphabetic()).count() <= 1 && word.contains(char::is_numeric);
    words.take_while(is_figure).count() >= 3
}

fn has_drawn_notes(document: &Document, page: &Page) -> bool {
    let notes = page.dict().get("Annots").and_then(|notes| document.resolve(notes).ok());
    let mut notes = notes.iter().filter_map(Object::as_array).flatten().filter_map(|note| document.resolve(note).ok());
    notes.any(|note| {
        let subtype = note.as_dict().and_then(|note| note.get_name("Subtype"));
        subtype.is_some_and(|subtype| DRAWN_NOTES.contains(&subtype.0.as_str()))
    })
}

fn folio_in(span: &TextSpan, page: &Page) -> Option<usize> {
    let from_edge = (span.y - page.crop_box.y0).min(page.crop_box.y1 - span.y);
    if from_edge > 0.12 * page.crop_box.height() {
        return None;
    }
    let text = span.text.trim_matches(|c: char| !c.is_alphanumeric());
    text.strip_prefix("Page ").unwrap_or(text).split(" of ").next()?.parse().ok().filter(|number| *number < 100_000)
}

/// A number is a page's own if a neighbour has the one before or after. A spread is two pages apart.
fn folios(looks: &[Look]) -> Vec<Folio> {
    let has = |index: usize, number: usize| looks.get(index).is_some_and(|look| look.numbers.contains(&number));
    let mut folios = Vec::new();
    for (index, look) in looks.iter().enumerate() {
        for &printed in look.numbers.iter().take(8) {
            let runs_on =
                |step| has(index + 1, printed + step) || has(index.wrapping_sub(1), printed.wrapping_sub(step));
            if printed != index + 1 && (runs_on(1) || runs_on(2)) {
                folios.push(Folio { page: index + 1, printed });
            }
        }
    }
    folios
}
