//! Which bytes of a file's text a cited place is.

use std::ops::Range;

use attachd_core::{
    Label, PageRun, Result,
    document::{Cells, Kind, Place, map::Entry},
};
use attachd_documents::MappedText;

use super::spots::{Spot, first_word, is_clause_word};

/// What a citation may mean. A table of contents names each clause too, so there may be several.
pub(super) type Places = Vec<Range<u64>>;

/// So much of a line has its number.
const OPENING_BYTES: usize = 48;
/// A clause or a caption whose end is not found is taken to be this long.
const MAX_CLAUSE_BYTES: u64 = 40_000;
const MAX_PLACES: usize = 8;

/// The start of a line.
struct Opening {
    byte: u64,
    words: String,
    is_heading: bool,
}

/// A file's text, or a part of it.
pub(super) struct Scope<'a> {
    pub(super) text: &'a MappedText,
    pub(super) bytes: Range<u64>,
}

impl Scope<'_> {
    /// None, if there is no such place.
    pub(super) async fn find(&self, spot: &Spot<'_>) -> Result<Places> {
        let mut places = match *spot {
            Spot::Pages(run) => Vec::from_iter(self.pages(run)),
            Spot::Sheet(name) => Vec::from_iter(self.sheet(name)),
            Spot::Words(words) => self.sheet(words).into_iter().chain(self.under_heading(words)).collect(),
            Spot::Time(second) => Vec::from_iter(self.minute(second)),
            Spot::Lines(run) => self.lines(run).await?,
            Spot::Rows(run) => self.entries(|it| cells_of(it).is_some_and(|it| has_row(run, it))).await?,
            Spot::Cells(sheet, cells) => self.cells(sheet, cells).await?,
            Spot::Paragraph(count) => {
                let is_it = |it: &Entry<'_>| {
                    it.place == Place::Paragraph(count) || it.place == Place::Clause(count.to_string())
                };
                self.entries(is_it).await?
            }
            Spot::Numbered { word, number } => self.numbered(word, number).await?,
        };
        places.truncate(if matches!(spot, Spot::Cells(..)) { usize::MAX } else { MAX_PLACES });
        Ok(places)
    }

    /// They count from its first.
    fn pages(&self, run: PageRun) -> Option<Range<u64>> {
        let contents = &self.text.contents;
        let page = |own: usize| contents.page(contents.page_at(self.bytes.start).checked_add(own.checked_sub(1)?)?);
        Some(page(run.first)?.start..page(run.last)?.end).filter(|it| it.end <= self.bytes.end)
    }

    fn labelled(&self, is_it: impl Fn(&Label) -> bool) -> Option<Range<u64>> {
        let contents = &self.text.contents;
        contents.page(contents.pages.iter().position(|it| self.bytes.contains(&it.start) && is_it(&it.label))? + 1)
    }

    fn sheet(&self, name: &str) -> Option<Range<u64>> {
        let by_number = || self.pages(name.parse().ok().map(|number| PageRun::new(number, number))?);
        self.labelled(|label| matches!(label, Label::Sheet(own) if plain(own) == plain(name))).or_else(by_number)
    }

    fn minute(&self, second: u32) -> Option<Range<u64>> {
        self.labelled(|label| *label == Label::Time(second - second % 60))
    }

    /// Up to the next heading that is not under it. A heading may be cited without its number, or by its start.
    fn under_heading(&self, words: &str) -> Places {
        let (headings, words) = (&self.text.contents.headings, plain(words));
        let bare = plain(first_word(&words).1);
        let is_it = |own: String| words.len() > 2 && (own.ends_with(&words) || own.starts_with(&words) || own == bare);
        let named =
            headings.iter().enumerate().filter(|(_, it)| self.bytes.contains(&it.start) && is_it(plain(&it.words)));
        let end =
            |index: usize| headings[index + 1..].iter().find(|it| it.level <= headings[index].level).map(|it| it.start);
        named.take(MAX_PLACES).map(|(index, heading)| heading.start..end(index).unwrap_or(self.bytes.end)).collect()
    }

    async fn lines(&self, run: PageRun) -> Result<Places> {
        let contents = &self.text.contents;
        let ((from, _), (to, _)) = (contents.before_line(run.first), contents.before_line(run.last.saturating_add(1)));
        let near = Self { text: self.text, bytes: from..contents.window(to..to + 1).text.end };
        let has_line = |it: &Entry<'_>| {
            let last = it.line + it.pieces.iter().map(|piece| piece.span.text.matches('\n').count()).sum::<usize>();
            // The empty line after a block is where an excerpt may begin.
            it.line <= run.last.saturating_add(1) && run.first <= last
        };
        if (1..=contents.lines).contains(&run.first) { near.entries(has_line).await } else { Ok(Vec::new()) }
    }

    /// Those that follow each other are one place.
    async fn entries(&self, is_it: impl Fn(&Entry<'_>) -> bool) -> Result<Places> {
        let (mut places, mut goes_on) = (Places::new(), false);
        let visit = |entry: &Entry<'_>| match (std::mem::replace(&mut goes_on, is_it(entry)), places.last_mut()) {
            _ if !goes_on => {}
            (true, Some(last)) => last.end = entry.bytes.end,
            _ => places.push(entry.bytes.clone()),
        };
        self.text.each_entry(self.bytes.clone(), visit).await?;
        Ok(places)
    }

    async fn cells(&self, sheet: Option<&str>, wanted: Cells) -> Result<Places> {
        const MAX_ROWS: usize = 1000;
        let Some(bytes) = sheet.map_or(Some(self.bytes.clone()), |name| self.sheet(name)) else {
            return Ok(Vec::new());
        };
        let rows = PageRun::new(wanted.first.row as usize + 1, wanted.last.row as usize + 1);
        let mut places = Places::new();
        let visit = |entry: &Entry<'_>| {
            let Some(own) = cells_of(entry).filter(|&it| has_row(rows, it) && places.len() < MAX_ROWS) else { return };
            let columns = usize::from(wanted.first.column)..=usize::from(wanted.last.column);
            let mut pieces =
                entry.pieces.iter().filter(|it| columns.contains(&(usize::from(own.first.column) + it.column)));
            if let Some(first) = pieces.next() {
                let last = pieces.next_back().unwrap_or(first);
                places.push(first.start..last.start + last.span.text.len() as u64);
            }
        };
        self.text.each_entry(bytes, visit).await?;
        Ok(places)
    }

    async fn numbered(&self, word: Option<&str>, number: &str) -> Result<Places> {
        let mut parts = number.split('(').map(|part| part.trim().trim_end_matches(')'));
        let (main, letters) = (parts.next().unwrap_or_default(), parts.collect::<Vec<_>>());
        let openings = self.openings().await?;
        let is_it = |line: &Opening| {
            let Some((own_word, own)) = number_of(&line.words) else { return false };
            let is_kind =
                word.map_or(own_word.is_empty() || is_clause_word(own_word), |word| is_same_word(word, own_word));
            is_kind && own.eq_ignore_ascii_case(main)
        };
        let ends_it = |line: &&Opening| match number_of(&line.words) {
            Some((word, own)) if own.starts_with(char::is_numeric) && (word.is_empty() || is_clause_word(word)) => {
                // Under "Article VI" stands "6.01".
                let is_within = own.strip_prefix(main).is_some_and(|rest| rest.starts_with('.'))
                    || !main.starts_with(char::is_numeric);
                !is_within && (own.contains('.') || !main.contains('.') || line.is_heading)
            }
            _ => line.is_heading,
        };
        let mut places = Places::new();
        for (index, line) in openings.iter().enumerate().filter(|(_, line)| is_it(line)).take(MAX_PLACES) {
            let end = openings[index + 1..].iter().skip(usize::from(line.is_heading)).find(ends_it).map(|it| it.byte);
            let bytes = line.byte..end.unwrap_or(self.bytes.end).min(line.byte + MAX_CLAUSE_BYTES);
            places.extend(
                lettered(&self.text.read(bytes.clone()).await?, &letters)
                    .map(|it| bytes.start + it.start..bytes.start + it.end),
            );
        }
        Ok(places)
    }

    /// The headings, and the lines that begin with a number.
    async fn openings(&self) -> Result<Vec<Opening>> {
        let mut openings = Vec::new();
        let visit = |entry: &Entry<'_>| {
            let (text, is_heading) = (
                if entry.is_row() { row_text(entry) } else { entry.text().to_string() },
                matches!(entry.kind, Kind::Heading { .. }),
            );
            let mut byte = entry.bytes.start;
            for line in text.split_inclusive('\n') {
                let words = line.trim_start();
                let words = &words[..words.floor_char_boundary(OPENING_BYTES)];
                openings.extend((is_heading || number_of(words).is_some()).then(|| Opening {
                    byte,
                    words: words.to_owned(),
                    is_heading,
                }));
                byte += line.len() as u64;
            }
        };
        self.text.each_entry(self.bytes.clone(), visit).await?;
        Ok(openings)
    }
}

fn row_text(row: &Entry<'_>) -> String {
    row.pieces.iter().take(2).flat_map(|piece| [piece.span.text, " "]).collect()
}

/// The word, if any, and the number that a line begins with.
fn number_of(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = first_word(line.trim_start_matches('第'));
    let after = rest.trim_start_matches(|it: char| it.is_ascii_digit() || it.is_ascii_uppercase() || it == '.');
    let number = rest[..rest.len() - after.len()].trim_end_matches('.');
    let is_whole = !after.starts_with(|it: char| it.is_ascii_alphanumeric() || matches!(it, ',' | '%'));
    (is_whole && !number.is_empty()).then_some((word, number))
}

/// So that "Fig." is "Figure".
fn is_same_word(one: &str, other: &str) -> bool {
    let start = |word: &str| word.to_lowercase().chars().take(3).collect::<String>();
    start(one) == start(other)
}

/// The part of a clause from `(b)` up to `(c)`, and so on for each of its `letters`.
fn lettered(clause: &str, letters: &[&str]) -> Option<Range<u64>> {
    let mut bytes = 0..clause.len();
    for letter in letters {
        let find = |letter: &str, from: usize| {
            // "2.05(b)" only refers to it.
            let is_label = |&at: &usize| !clause[..at].ends_with(|it: char| it.is_ascii_digit() || it == ')');
            let mark = format!("({letter})");
            let labels: Vec<usize> =
                clause[from..bytes.end].match_indices(&mark).map(|(at, _)| from + at).filter(is_label).collect();
            let begins_line = |at: &&usize| clause[..**at].trim_end_matches([' ', '*', '-']).ends_with('\n');
            labels.iter().find(begins_line).or(labels.first()).copied()
        };
        let start = find(letter, bytes.start)?;
        let next = if let [only] = letter.as_bytes() { find(&char::from(only + 1).to_string(), start) } else { None };
        bytes = start..next.unwrap_or(bytes.end);
    }
    Some(bytes.start as u64..bytes.end as u64)
}

fn cells_of(entry: &Entry<'_>) -> Option<Cells> {
    match if entry.is_row() { &entry.row_place } else { &entry.place } {
        Place::Cells(cells) => Some(*cells),
        _ => None,
    }
}

fn has_row(rows: PageRun, cells: Cells) -> bool {
    (rows.first..=rows.last).contains(&(cells.first.row as usize + 1))
}

/// In lower case, with one space between its words and no other signs.
fn plain(text: &str) -> String {
    text.split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase()
}
