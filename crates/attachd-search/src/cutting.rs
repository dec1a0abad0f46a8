//! Cuts a text into passages where a reader would.

use std::{collections::HashMap, ops::Range};

use attachd_core::document::{
    figure::is_figure,
    map::{self, Contents},
    marks,
};

use crate::{
    Layout, Passage, clip, count_tokens, labels,
    layout::{Heading, Label, Table},
    openings,
    tokens::slices,
};

/// A passage goes on past a heading until it has this many tokens.
const SHORT: usize = 100;
/// It ends with the paragraph in which it reaches this many,
const USUAL: usize = 260;
/// or with the line in which it reaches this many.
const LONG: usize = 420;
/// A table of up to this many tokens stays whole. A longer one is cut, and each part has its header.
const WHOLE_TABLE: usize = 1600;
/// The lines before a table that are its title, or that part its sections, have at most this many.
const TITLE: usize = 90;
/// A clause has at least this many, with its title.
const LEAST_CLAUSE: usize = 28;
/// Its titles stand under all true headings.
const CLAUSE_LEVEL: usize = 6;
const MAX_REFERENCES: usize = 3;
const PIECE_BYTES: usize = 700;
const HEADING_TOKENS: usize = 24;
const HEADER_TOKENS: usize = 300;
const OPENING_BYTES: usize = 600;
const MAX_LABELS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Blank,
    Heading,
    /// Prose that begins a clause or a definition.
    Opening,
    Row,
    Prose,
}

/// A line, or a piece of a long one.
struct Line<'a> {
    text: &'a str,
    start: usize,
    number: usize,
    is_start: bool,
    kind: Kind,
    /// The heading that it is, or the table that it is a row of.
    heading: Option<&'a map::Heading>,
    table: Option<&'a map::Table>,
    tokens: usize,
}

impl Line<'_> {
    /// The level and the words of the heading that it is, or of the clause that it begins.
    fn title(&self) -> Option<(usize, String)> {
        let clause = || openings::clause(self.text).filter(|_| self.kind == Kind::Opening);
        let of_clause = || clause().map(|it| (CLAUSE_LEVEL + it.depth, marks::escaped(it.title).into_owned()));
        self.heading.map(|heading| (usize::from(heading.level), heading.shown())).or_else(of_clause)
    }
}

/// The words that say what a passage is about: its headings, captions and table titles.
pub(crate) type Title = String;

struct Cutter<'a> {
    text: &'a str,
    contents: &'a Contents,
    layout: Layout,
    titles: Vec<Title>,
    heading: Option<usize>,
    /// Where the last table on record begins.
    table_start: Option<u64>,
}

pub(crate) fn cut(text: &str, contents: &Contents) -> (Layout, Vec<Title>) {
    let mut cutter =
        Cutter { text, contents, layout: Layout::default(), titles: Vec::new(), heading: None, table_start: None };
    let written = text.trim_start();
    let opening = slices(written, OPENING_BYTES).next().unwrap_or_default();
    cutter.layout.opening = contents.shown(opening, (text.len() - written.len()) as u64).replace('\u{c}', "\n");
    cutter.layout.lines = contents.lines;
    for page in 1..=contents.pages.len() {
        cutter.layout.pages = page;
        let lines = lines_of(text, contents, page);
        for range in passages_of(&lines) {
            cutter.add(&lines[range]);
        }
    }
    cutter.link_clauses();
    (cutter.layout, cutter.titles)
}

fn lines_of<'a>(text: &'a str, contents: &'a Contents, page: usize) -> Vec<Line<'a>> {
    let bytes = contents.page(page).unwrap_or_default();
    let mut start = bytes.start as usize;
    let own = text.get(start..bytes.end as usize).unwrap_or_default();
    let mut lines = Vec::new();
    for (whole, number) in own.split_inclusive('\n').zip(contents.pages[page - 1].line..) {
        let last = (start + whole.trim_end().len().saturating_sub(1)) as u64;
        let heading = contents.heading_at(last).filter(|it| it.start >= start as u64 && whole.len() <= PIECE_BYTES);
        let table = contents.table_at(last).filter(|table| table.header.start <= last);
        let kind = match whole {
            _ if whole.trim().is_empty() => Kind::Blank,
            _ if heading.is_some() => Kind::Heading,
            _ if table.is_some() || (contents.pages.len() > 1 && ends_in_figures(whole)) => Kind::Row,
            _ if openings::clause(whole).is_some() || openings::begins_definition(whole) => Kind::Opening,
            _ => Kind::Prose,
        };
        let most = if kind == Kind::Row { 4 * PIECE_BYTES } else { PIECE_BYTES };
        for (index, text) in slices(whole, most).enumerate() {
            let tokens = count_tokens(&contents.shown(text, start as u64));
            let kind = if index > 0 && kind == Kind::Opening { Kind::Prose } else { kind };
            lines.push(Line { text, start, number, is_start: index == 0, kind, heading, table, tokens });
            start += text.len();
        }
    }
    without_contents(&mut lines);
    lines
}

/// In a table of contents, one clause's title follows another's with nothing under it.
fn without_contents(lines: &mut [Line<'_>]) {
    let mut under = usize::MAX;
    for line in lines.iter_mut().rev() {
        under = under.saturating_add(line.tokens);
        if line.kind == Kind::Opening {
            let is_bare = std::mem::take(&mut under) < LEAST_CLAUSE && openings::clause(line.text).is_some();
            line.kind = if is_bare { Kind::Prose } else { line.kind };
        }
    }
}

/// A row of a table that was read as lines.
fn ends_in_figures(line: &str) -> bool {
    let words = line.split_whitespace().rev().filter(|word| word.contains(char::is_alphanumeric));
    words.take(2).filter(|word| is_figure(word)).count() == 2
}

fn tokens_of(lines: &[Line<'_>]) -> usize {
    lines.iter().map(|line| line.tokens).sum()
}

/// One page's passages, as ranges of its lines.
fn passages_of(lines: &[Line<'_>]) -> Vec<Range<usize>> {
    let mut starts = Vec::new();
    let mut at = 0;
    while let Some(table) = next_table(lines, at) {
        starts.extend(breaks(lines, at..table.start));
        if tokens_of(&lines[table.clone()]) <= WHOLE_TABLE {
            starts.push(table.start);
        } else {
            starts.extend(breaks(lines, table.clone()));
        }
        at = table.end;
    }
    starts.extend(breaks(lines, at..lines.len()));

    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let mut passages: Vec<Range<usize>> = Vec::new();
    let mut last_tokens = 0;
    for range in starts.iter().zip(ends).map(|(&start, end)| start..end) {
        let tokens = tokens_of(&lines[range.clone()]);
        let is_scrap = tokens < SHORT / 2 && !matches!(lines[range.start].kind, Kind::Heading | Kind::Opening);
        let has_room = last_tokens < LONG || tokens < SHORT / 10;
        match passages.last_mut() {
            Some(last) if last_tokens < SHORT / 2 || (is_scrap && has_room && last_tokens < WHOLE_TABLE) => {
                last.end = range.end;
                last_tokens += tokens;
            }
            _ => {
                passages.push(range);
                last_tokens = tokens;
            }
        }
    }
    passages.retain(|range| lines[range.clone()].iter().any(|line| line.kind != Kind::Blank));
    passages
}

/// The next table, with its title and with the short lines that part its sections.
fn next_table(lines: &[Line<'_>], from: usize) -> Option<Range<usize>> {
    let first = from + lines[from..].iter().position(|line| line.kind == Kind::Row)?;
    let (mut start, mut title) = (first, 0);
    while start > from && title + lines[start - 1].tokens <= TITLE {
        let is_under_heading = lines[start..first].iter().any(|line| line.kind == Kind::Heading);
        if is_under_heading && lines[start - 1].kind == Kind::Prose {
            break;
        }
        start -= 1;
        title += lines[start].tokens;
    }
    let (mut end, mut gap, mut tokens) = (first + 1, 0, title);
    for (index, line) in lines.iter().enumerate().skip(first + 1) {
        tokens += line.tokens;
        if line.kind == Kind::Row {
            (end, gap) = (index + 1, 0);
            continue;
        }
        gap += line.tokens;
        let is_next_title = line.kind != Kind::Blank && labels::of_line(line.text, false).is_some();
        if gap > TITLE / 2 || tokens > WHOLE_TABLE || is_next_title {
            break;
        }
    }
    Some(start..end)
}

/// Where passages begin in a run of lines.
fn breaks(lines: &[Line<'_>], range: Range<usize>) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut tokens = 0;
    let mut last_written = Kind::Blank;
    for index in range.clone() {
        let line = &lines[index];
        let enough = match line.kind {
            _ if index == range.start => 0,
            Kind::Blank => usize::MAX,
            _ if last_written == Kind::Heading => 2 * LONG,
            Kind::Heading | Kind::Opening => SHORT,
            _ if lines[index - 1].kind == Kind::Blank => USUAL,
            _ => LONG,
        };
        if tokens >= enough {
            starts.push(index);
            tokens = 0;
        }
        tokens += line.tokens;
        if line.kind != Kind::Blank {
            last_written = line.kind;
        }
    }
    starts
}

impl Cutter<'_> {
    fn add(&mut self, lines: &[Line<'_>]) {
        let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return };
        let opens_with = lines.iter().find(|line| line.kind != Kind::Blank);
        let level = opens_with.and_then(Line::title).map(|(level, _)| level);
        let mut passage = Passage {
            bytes: first.start as u64..(last.start + last.text.len()) as u64,
            page: self.layout.pages,
            line: first.number,
            tokens: tokens_of(lines),
            lead_tokens: 0,
            heading: level.map_or(self.heading, |level| self.heading_above(level)),
            table: first
                .table
                .filter(|it| self.table_start == Some(it.bytes.start))
                .map(|_| self.layout.tables.len() - 1),
            figures: share_of_figures(lines),
            refers_to: Vec::new(),
        };
        passage.lead_tokens = count_tokens(&self.layout.lead(&passage));

        let inherited = self.heading.filter(|_| level.is_none()).map(|heading| &self.layout.headings[heading].words);
        let mut title: Vec<String> = inherited.cloned().into_iter().collect();
        title.extend(passage.table.map(|table| self.layout.tables[table].header.clone()));
        let first_row = lines.iter().position(|line| line.kind == Kind::Row);
        let title_lines = first_row.filter(|&row| tokens_of(&lines[..row]) <= TITLE).unwrap_or(0);
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| line.is_start) {
            let has_label = self.note(line);
            match line.title() {
                Some((_, words)) if line.kind == Kind::Opening => title.push(words),
                _ if has_label || line.kind == Kind::Heading || index < title_lines => title.push(line.text.to_owned()),
                _ => {}
            }
        }
        title.extend(lines.iter().flat_map(|line| openings::defined_terms(line.text)).map(str::to_owned));
        self.titles.push(title.join("\n"));
        self.layout.passages.push(passage);
    }

    fn link_clauses(&mut self) {
        let Layout { passages, labels, .. } = &mut self.layout;
        let clauses: HashMap<&str, usize> = labels.iter().map(|label| (label.key.as_str(), label.passage)).collect();
        for passage in passages.iter_mut().filter(|_| !clauses.is_empty()) {
            let own = &self.text[passage.bytes.start as usize..passage.bytes.end as usize];
            let referred = labels::referred_to(own).filter_map(|key| clauses.get(key.as_str()).copied());
            passage.refers_to = referred.take(MAX_REFERENCES).collect();
        }
    }

    /// The heading in force that one of this level would stand under.
    fn heading_above(&self, level: usize) -> Option<usize> {
        self.layout.path(self.heading).find(|&heading| self.layout.headings[heading].level < level)
    }

    /// Records the heading, table or label that a line begins. True if it has a label.
    fn note(&mut self, line: &Line<'_>) -> bool {
        if let Some(table) = line.table.filter(|table| self.table_start != Some(table.bytes.start)) {
            self.note_table(table, line.number);
        }

        let title = line.title();
        let is_heading = title.is_some();
        if let Some((level, words)) = title {
            let words = clip(&words, if level == 0 { 4 * HEADING_TOKENS } else { HEADING_TOKENS }).to_owned();
            let parent = self.heading_above(level);
            self.heading = Some(self.layout.headings.len());
            self.layout.headings.push(Heading { words, level, parent, page: self.layout.pages, line: line.number });
        }

        let may_have_label = line.kind != Kind::Row && self.layout.labels.len() < MAX_LABELS;
        let Some(key) = labels::of_line(line.text, is_heading).filter(|_| may_have_label) else { return false };
        let passage = self.layout.passages.len();
        // "Section 4.2" is also called "clause 4.2" or "§4.2".
        let number = key.split_once(' ').map(|(_, number)| labels::of_clause(number));
        let number = number.filter(|it| is_heading && it.contains('.') && *it != key);
        let heading = self.heading.filter(|_| is_heading);
        self.layout.labels.extend(number.into_iter().chain([key]).map(|key| Label { key, passage, heading }));
        true
    }

    fn note_table(&mut self, table: &map::Table, line: usize) {
        let header = self.text.get(table.header.start as usize..table.header.end as usize).unwrap_or_default();
        let header = clip(self.contents.shown(header, table.header.start).trim_end(), HEADER_TOKENS).to_owned();
        self.layout.tables.push(Table { header, line, rows: table.rows.saturating_sub(1), columns: table.columns });
        self.table_start = Some(table.bytes.start);
    }
}

fn share_of_figures(lines: &[Line<'_>]) -> u8 {
    let words = lines.iter().flat_map(|line| line.text.split_whitespace());
    let (mut all, mut figures) = (0usize, 0);
    for word in words.filter(|word| word.contains(char::is_alphanumeric)) {
        all += 1;
        figures += usize::from(is_figure(word));
    }
    (figures * 100 / all.max(1)) as u8
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn cut(text: &str) -> (Layout, Vec<Title>) {
        super::cut(text, &Contents::of(&attachd_core::Document::map_of(text)).unwrap())
    }

    fn texts<'a>(text: &'a str, layout: &Layout) -> Vec<&'a str> {
        layout.passages.iter().map(|it| &text[it.bytes.start as usize..it.bytes.end as usize]).collect()
    }

    fn rows(count: usize) -> String {
        let rows: String = (0..count).map(|row| format!("| Depot {row} | {} |\n", row * 7)).collect();
        format!("| Site | Tonnes |\n| --- | --- |\n{rows}")
    }

    #[test]
    fn a_table_stays_whole_with_its_title() {
        let prose = "The depots were busy all year, and the stock rose. ".repeat(12);
        let table = format!("Table 2. Stock by site\n\n{}", rows(80));
        let text = format!("# Stock\n\n{prose}\n\n{table}\n{prose}\n");
        let (layout, titles) = cut(&text);
        assert_eq!(texts(&text, &layout)[1].trim(), table.trim());
        assert_eq!(layout.lead(&layout.passages[1]), "# Stock\n");
        assert!(titles[1].contains("Stock by site"));
    }

    #[test]
    fn each_part_of_a_long_table_has_its_header() {
        let (layout, _) = cut(&format!("# Stock\n## North\n{}", rows(2000)));
        assert!(layout.passages.iter().all(|passage| passage.tokens < 2 * LONG));
        assert_eq!(layout.lead(&layout.passages[9]), "# Stock\n## North\n| Site | Tonnes |\n");
        assert_eq!(layout.tables[0].rows, 2000);
    }

    #[test]
    fn many_small_tables_make_many_passages() {
        let text: String = (0..900).map(|item| format!("## Item {item}\n\n| a | b |\n\n")).collect();
        assert!(cut(&text).0.passages.iter().all(|passage| passage.tokens < 2 * LONG));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn passages_add_up_to_the_text(text in "((# |\\| |Fig 2|)[a-z語1 .]{0,900}(\n|\n\n|\u{c}|)){0,16}") {
            let (layout, _) = cut(&text);
            let written = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(written(&texts(&text, &layout).concat()), written(&text));
            for passage in &layout.passages {
                let before = &text[..passage.bytes.start as usize];
                prop_assert_eq!(passage.line, before.matches('\n').count() + 1);
                prop_assert_eq!(passage.page, before.matches('\u{c}').count() + 1);
            }
        }
    }
}
