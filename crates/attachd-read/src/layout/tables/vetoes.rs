//! Why lines whose gaps line up are still no table.

use super::{
    super::{
        geometry::Area,
        lines::{self, Line, is_figure},
        phrases::Phrase,
        prose::is_all_words,
    },
    Backdrop, charts,
    columns::Columns,
};

pub(super) const CHART: &str = "it is a chart's labels";
/// A ruled table has two rules of this share of its width, within so many lines of it.
const RULE_SHARE: f32 = 0.9;
const RULE_REACH: f32 = 1.5;
/// A phrase of so many words is prose, and one of so many is more than a value.
const PROSE_WORDS: usize = 5;
const VALUE_WORDS: usize = 8;
/// The sizes of two rows of one table, as shares of each other. A long table may have others among them.
const ROW_SIZES: std::ops::Range<f32> = 0.55..1.8;
const LONG_ROWS: usize = 5;
/// A justified column that is narrower than this many times its size is stretched into what looks like cells.
const NARROW: f32 = 25.0;
/// The share of the cells that line up, in a ruled table and in another.
const RULED_ALIGNMENT: f32 = 0.4;
const ALIGNMENT: f32 = 0.6;
/// The least share of a table's places that are filled.
const LEAST_FILLED: f32 = 0.4;

/// It has at least two rows and two columns.
struct Candidate<'a> {
    lines: &'a [Line],
    /// The lines that have gaps.
    rows: &'a [&'a Line],
    columns: &'a Columns,
    area: Area,
    is_ruled: bool,
    backdrop: Backdrop<'a>,
}

type Veto = (&'static str, fn(&Candidate<'_>) -> bool);

const VETOES: &[Veto] = &[
    (CHART, |it| charts::has_axis(it.lines) || (it.backdrop.paint)().has_chart_in(it.area, it.lines[0].size)),
    ("it is prose in columns", |it| !it.is_ruled && it.is_prose_in_columns()),
    ("its rows differ in size", |it| it.rows.len() < LONG_ROWS && it.has_sizes_mixed()),
    ("it is a justified text", |it| !it.is_ruled && it.is_stretched()),
    ("it is code", |it| !it.is_ruled && it.is_code()),
    ("it is a formula", |it| !it.is_ruled && it.is_formula()),
    ("it has too few cells", |it| !it.is_form() && !it.has_enough()),
    ("its cells do not line up", |it| !it.is_form() && !it.is_aligned()),
    ("it is a table of contents", |it| is_contents(it.rows) && !is_rota(it.rows, it.columns)),
    ("it is numbered clauses", |it| !it.is_ruled && it.is_clauses()),
    ("it is an index", |it| !it.is_form() && is_index(it.rows)),
];

/// The first that holds.
pub(super) fn first(lines: &[Line], rows: &[&Line], columns: &Columns, backdrop: Backdrop<'_>) -> Option<&'static str> {
    let area = Area::around(lines.iter().map(Line::area));
    let near = backdrop.rules.level.within(area.y.grown(RULE_REACH * lines[0].size));
    let is_ruled = near.filter(|it| it.extent.overlap(area.x) > RULE_SHARE * area.x.length()).count() >= 2;
    let paint = || (backdrop.paint)();
    let candidate =
        Candidate { lines, rows, columns, area, is_ruled, backdrop: Backdrop { rules: backdrop.rules, paint: &paint } };
    VETOES.iter().find(|(_, holds)| holds(&candidate)).map(|(name, _)| *name)
}

impl Candidate<'_> {
    /// All the cells but each row's first.
    fn values(&self) -> impl Iterator<Item = &Phrase> {
        self.rows.iter().flat_map(|line| &line.phrases[1..])
    }

    fn figures(&self) -> usize {
        self.values().filter(|it| is_figure(&it.text)).count()
    }

    fn most_rows(&self, holds: impl Fn(&Line) -> bool) -> bool {
        2 * self.rows.iter().filter(|line| holds(line)).count() > self.rows.len()
    }

    fn is_prose_in_columns(&self) -> bool {
        let least = self.columns.0.len().min(3);
        self.most_rows(|line| {
            is_all_words(line) || line.phrases.iter().filter(|it| it.word_count() >= PROSE_WORDS).count() >= least
        })
    }

    fn has_sizes_mixed(&self) -> bool {
        self.rows.windows(2).any(|pair| !ROW_SIZES.contains(&(pair[0].size / pair[1].size)))
    }

    fn is_stretched(&self) -> bool {
        let running_on = self.values().filter(|it| it.text.starts_with(char::is_lowercase)).count();
        let is_small = self.area.x.length() < NARROW * self.lines[0].size || self.rows.len() <= 3;
        is_small && self.figures() == 0 && 3 * running_on > 2 * self.values().count()
    }

    fn is_code(&self) -> bool {
        self.most_rows(|line| {
            line.phrases[1..].iter().any(|it| ["= ", "# ", "//"].iter().any(|start| it.text.starts_with(start)))
        })
    }

    /// Fractions, limits or a matrix around a relation, or relations with their numbers.
    fn is_formula(&self) -> bool {
        let has_relation =
            |line: &Line| line.phrases.iter().any(|phrase| phrase.text.contains(['=', '∈', '→', '⇒', '≤', '≥']));
        let is_number = |it: &Phrase| it.text.starts_with('(') && it.text.ends_with(')') && !it.text.contains(' ');
        let stacked = self.lines.windows(2).filter(|pair| lines::is_stacked(&pair[0], &pair[1])).count();
        (3 * stacked >= self.lines.len() && self.lines.iter().any(has_relation))
            || self.most_rows(|line| has_relation(line) && line.phrases.last().is_some_and(is_number))
    }

    /// Numbers such as `2.1`, each before a sentence.
    fn is_clauses(&self) -> bool {
        let is_number = |text: &str| {
            text.contains('.') && text.split('.').all(|it| it.len() <= 2 && it.bytes().all(|it| it.is_ascii_digit()))
        };
        let is_clause =
            |line: &Line| is_number(&line.phrases[0].text) && line.phrases[1].text.ends_with(['.', ';', ':']);
        self.columns.0.len() == 2
            && self.figures() == 0
            && 3 * self.rows.iter().filter(|it| is_clause(it)).count() >= self.rows.len()
    }

    fn is_form(&self) -> bool {
        self.rows.len() == 2 && self.columns.0.len() >= 3 && stands_under(self.rows[1], self.rows[0])
    }

    fn has_enough(&self) -> bool {
        let Self { lines, rows, columns, is_ruled, .. } = *self;
        let count = columns.0.len();
        if rows.len() == 2 {
            return count >= 3
                && (is_ruled || self.figures() >= 2)
                && rows.iter().all(|it| it.phrases.len() + 1 >= count);
        }
        if count == 2 {
            let has_values =
                2 * self.figures() >= self.values().count() || self.values().all(|it| it.word_count() < VALUE_WORDS);
            return is_ruled || (has_values && 2 * rows.len() > lines.len());
        }
        let filled = rows.iter().map(|line| line.phrases.len()).sum::<usize>();
        is_ruled || filled as f32 >= LEAST_FILLED * (rows.len() * count) as f32 || is_rota(rows, columns)
    }

    fn is_aligned(&self) -> bool {
        self.columns.alignment(self.lines) >= if self.is_ruled { RULED_ALIGNMENT } else { ALIGNMENT }
    }
}

/// A title over every column, and under them rows that each have a label and an entry or two.
fn is_rota(rows: &[&Line], columns: &Columns) -> bool {
    let has_label = |line: &&Line| columns.covered_by(line.phrases[0].area.x) == (0..1);
    let has_short_entries = |line: &&Line| line.phrases[1..].iter().all(|entry| entry.word_count() <= 2);
    let titles = rows[0].phrases.len();
    titles >= 4 && titles + 1 >= columns.0.len() && rows[1..].iter().all(|row| has_label(row) && has_short_entries(row))
}

/// Whether values stand flush under labels that are well apart, as on a form.
fn stands_under(values: &Line, labels: &Line) -> bool {
    let is_flush = |value: &Phrase| {
        labels.phrases.iter().any(|it| (it.area.x.start - value.area.x.start).abs() < 0.5 * value.size)
    };
    let are_apart = labels.phrases.windows(2).all(|pair| pair[1].area.x.start - pair[0].area.x.end > 2.0 * labels.size);
    are_apart && values.phrases.iter().all(is_flush)
}

/// Terms, each with the numbers of its pages.
fn is_index(rows: &[&Line]) -> bool {
    let phrases = || rows.iter().flat_map(|line| &line.phrases);
    2 * phrases().filter(|phrase| phrase.is_index_entry()).count() > phrases().count()
}

/// Titles, each with a page's number that is no less than the one before.
fn is_contents(rows: &[&Line]) -> bool {
    let page = |line: &&Line| line.phrases.last().filter(|_| line.phrases.len() <= 3)?.text.parse::<u16>().ok();
    let pages: Vec<u16> = rows.iter().filter_map(page).collect();
    let has_one_figure = rows.iter().all(|line| line.phrases[1..].iter().filter(|it| is_figure(&it.text)).count() <= 1);
    pages.len() >= 6 && 5 * pages.len() >= 4 * rows.len() && pages.is_sorted() && has_one_figure
}
