//! The rows of a table whose cells are not boxed in: which lines are its header, and which go on with a row.

use std::ops::Range;

use attachd_core::document::Text;

use super::{
    super::{
        geometry::{Area, Extent, median},
        lines::{Line, is_figure},
        phrases::Phrase,
        rules::{Parallels, Rule},
    },
    Backdrop, Table, append,
    columns::Columns,
    has_data,
};

const MAX_HEADER_LINES: usize = 10;

/// A line, with its phrases in their columns.
struct Placed<'a> {
    line: &'a Line,
    cells: Vec<Text>,
    /// A rule, or the edge of a fill, runs across the table above it.
    is_ruled_off: bool,
}

impl Placed<'_> {
    fn has_data(&self) -> bool {
        has_data(self.cells.iter().map(Text::as_str))
    }

    fn has_amount(&self) -> bool {
        self.cells[1..].iter().any(|cell| is_amount(cell))
    }

    fn is_label_only(&self) -> bool {
        self.cells[1..].iter().all(|cell| cell.is_empty())
    }
}

/// `None` if figures would land in the wrong cells.
pub(super) fn table(lines: &[Line], columns: Columns, backdrop: Backdrop<'_>) -> Option<Table> {
    let area = Area::around(lines.iter().map(Line::area));
    let borders = borders(area, backdrop);
    let mut placed: Vec<Placed<'_>> = Vec::new();
    let (mut figures, mut clashes) = (0, 0);
    for (number, line) in lines.iter().enumerate() {
        let mut cells = vec![Text::default(); columns.0.len()];
        // A cell that fills its column is as near to the next as two words are.
        let parted = |phrase: &Phrase| {
            let later = columns.0.get(columns.covered_by(phrase.area.x))?.get(1..)?;
            later.iter().find_map(|column| phrase.split_at(column.start))
        };
        for phrase in line.phrases.iter().flat_map(|it| parted(it).map_or_else(|| vec![it.clone()], Vec::from)) {
            let cell = &mut cells[columns.covered_by(phrase.area.x).start];
            let is_value = |text: &str| is_figure(text) && text.starts_with(|c: char| c.is_numeric() || c == '$');
            figures += usize::from(is_value(&phrase.text));
            clashes += usize::from(is_value(cell) && is_value(&phrase.text));
            append(cell, &phrase.text);
        }
        let above = number.checked_sub(1).map(|above| Extent::between(lines[above].baseline, line.area().y.middle()));
        placed.push(Placed { line, cells, is_ruled_off: above.is_some_and(|gap| borders.coverage(gap, area.x) > 0.7) });
    }
    if 5 * clashes > figures.max(5) {
        return None;
    }
    let (header, body) = placed.split_at(header_lines(&placed));
    let mut rows = header_rows(header, &columns, &backdrop.rules.level);
    let header_rows = rows.len();
    let groups = body_rows(body, &columns);
    for group in groups {
        let mut row = vec![Text::default(); columns.0.len()];
        for line in &body[group] {
            row.iter_mut().zip(&line.cells).for_each(|(cell, text)| append(cell, text));
        }
        rows.push(row);
    }
    let mut table = Table {
        area,
        rows,
        columns: columns.0,
        header_rows,
        borrowed_rows: 0,
        is_doubtful: clashes > 0,
        rule: "its gaps line up",
    };
    table.join_signs();
    (table.rows.len() > 1).then_some(table)
}

/// The rules in a table, and the edges of its fills. Fills that adjoin are often the lines of one cell.
fn borders(area: Area, backdrop: Backdrop<'_>) -> Parallels {
    let fills = (backdrop.paint)().fills.iter().filter(|it| area.x.overlap(it.x) > 0.0 && area.y.overlap(it.y) > 0.0);
    let stripes = Extent::merged(fills.filter(|it| it.y.length() < area.y.length()).map(|it| it.y), 0.3);
    let edges = stripes.iter().flat_map(|it| [it.start, it.end]).map(|at| Rule { at, extent: area.x });
    let rules = backdrop.rules.level.0.iter().filter(|rule| area.y.has(rule.at)).copied();
    Parallels::joined(rules.chain(edges).collect())
}

/// How many lines the header has.
fn header_lines(lines: &[Placed<'_>]) -> usize {
    let most = lines.len().min(MAX_HEADER_LINES + 1);
    let is_body =
        |line: &Placed<'_>| line.has_data() && (!line.cells[0].is_empty() || line.cells.iter().any(|it| is_amount(it)));
    let first_data = lines[..most].iter().position(is_body);
    let is_complete = |end: usize| {
        let has_title = |column: usize| lines[..end].iter().any(|line| !line.cells[column].is_empty());
        3 * (1..lines[0].cells.len()).filter(|&column| has_title(column)).count() >= 2 * (lines[0].cells.len() - 1)
    };
    let ruled = (1..most).find(|&end| lines[end].is_ruled_off && is_complete(end));
    let is_ruled_once = lines.iter().filter(|line| line.is_ruled_off).count() * 3 < lines.len();
    // A header's lines have one title over the labels. A second label, with its values, is a row of words.
    let is_row = |line: &Placed<'_>| {
        let is_label = line.cells[0].starts_with(|c: char| !c.is_lowercase() && c != '(');
        let is_dated = line.cells[0].starts_with(char::is_numeric) && !line.is_label_only();
        is_dated || (is_label && 2 * line.cells.iter().filter(|cell| !cell.is_empty()).count() > line.cells.len())
    };
    let second_row = (0..most).filter(|&line| is_row(&lines[line])).nth(1).unwrap_or(most);
    let end = match (first_data, ruled) {
        (Some(data), Some(rule)) if rule <= data || (is_ruled_once && rule <= data + 2 && rule < 4 && data > 0) => rule,
        (Some(data), _) => lines[..data].iter().rposition(|line| !line.is_label_only()).map_or(0, |last| last + 1),
        (None, Some(rule)) => rule,
        (None, None) => 1,
    };
    if ruled == Some(end) && end <= 4 { end } else { end.min(second_row) }
}

/// A figure with a decimal point or grouped thousands, which no column's title is.
fn is_amount(text: &str) -> bool {
    let is_inner_mark = |it: &[u8]| it[0].is_ascii_digit() && matches!(it[1], b'.' | b',') && it[2].is_ascii_digit();
    is_figure(text) && !text.contains(char::is_alphabetic) && text.as_bytes().windows(3).any(is_inner_mark)
}

/// A text of the header, which may have several lines.
struct Title {
    text: Text,
    columns: Range<usize>,
    baseline: f32,
}

/// Each column's titles from the top down, with the last in the last row.
fn header_rows(lines: &[Placed<'_>], columns: &Columns, level: &Parallels) -> Vec<Vec<Text>> {
    let mut titles: Vec<Title> = Vec::new();
    for (number, Placed { line, .. }) in lines.iter().enumerate() {
        let below = lines.get(number + 1).map(|below| below.line);
        let first_of_line = titles.len();
        for phrase in &line.phrases {
            let covered = spanned(phrase, line, below, columns, level);
            let above = titles.iter().rposition(|it| it.columns.start < covered.end && covered.start < it.columns.end);
            let goes_on = |&above: &usize| {
                let Title { columns, baseline, .. } = &titles[above];
                let is_ruled_off =
                    level.passes(Extent::between(*baseline, phrase.area.y.middle()), phrase.area.x.middle());
                *columns == covered && (above >= first_of_line || *baseline == line.baseline || !is_ruled_off)
            };
            match above.filter(goes_on) {
                Some(above) => {
                    append(&mut titles[above].text, &phrase.text);
                    titles[above].baseline = line.baseline;
                }
                None => titles.push(Title { text: phrase.text.clone(), columns: covered, baseline: line.baseline }),
            }
        }
    }
    // Each title's height above the body.
    let mut heights = vec![0; columns.0.len()];
    let mut rows: Vec<Vec<Text>> = Vec::new();
    for title in titles.into_iter().rev() {
        let height = heights[title.columns.clone()].iter().copied().max().unwrap_or(0);
        heights[title.columns.clone()].fill(height + 1);
        rows.resize(rows.len().max(height + 1), vec![Text::default(); columns.0.len()]);
        rows[height][title.columns].fill(title.text);
    }
    rows.reverse();
    rows
}

/// The columns that a title stands over: those of the rule under it, or else as many as it is in the middle of.
fn spanned(phrase: &Phrase, line: &Line, below: Option<&Line>, columns: &Columns, level: &Parallels) -> Range<usize> {
    let own = columns.covered_by(phrase.area.x);
    let Some(below) = below else { return own };
    let others = || line.phrases.iter().filter(|other| !std::ptr::eq(*other, phrase));
    let is_free = |range: &Range<usize>| {
        let x = columns.0[range.start].union(columns.0[range.end - 1]);
        range.start <= own.start
            && own.end <= range.end
            && (range.start > 0 || own.start == 0)
            && others().all(|other| !x.has(other.area.x.middle()))
    };
    let under = Extent::between(phrase.baseline, below.area().y.middle());
    let rule = level.within(under).find(|rule| rule.extent.has(phrase.area.x.middle()));
    if let Some(ruled) = rule.map(|rule| columns.covered_by(rule.extent)).filter(is_free) {
        return ruled;
    }
    if let Some(group) = even_group(&own, line, below, columns) {
        return group;
    }
    let off_centre = |range: &Range<usize>| {
        (columns.0[range.start].union(columns.0[range.end - 1]).middle() - phrase.area.x.middle()).abs()
    };
    let is_inside_one = own.len() == 1
        && columns.0[own.start].grown(0.5 * phrase.size).overlap(phrase.area.x) > 0.9 * phrase.area.x.length();
    if is_inside_one && (rule.is_none() || line.phrases.len() >= below.phrases.len()) {
        return own;
    }
    let starts = own.start.saturating_sub(4)..=own.start;
    let wider = starts.flat_map(|start| (own.end..=columns.0.len().min(own.end + 4)).map(move |end| start..end));
    let is_nearer = |range: &Range<usize>| {
        let distance = |x: Extent, column: usize| (x.middle() - columns.0[column].middle()).abs();
        range.clone().all(|column| {
            others().all(|it| {
                columns.covered_by(it.area.x).start == 0
                    || distance(it.area.x, column) >= distance(phrase.area.x, column)
            })
        })
    };
    let centred = wider.filter(is_free).filter(|range| off_centre(range) < 1.5 * phrase.size && is_nearer(range));
    centred.max_by_key(Range::len).unwrap_or(own)
}

/// Where each of a line's titles stands over as many titles of the next line, the columns of the one that is in `own`.
fn even_group(own: &Range<usize>, line: &Line, below: &Line, columns: &Columns) -> Option<Range<usize>> {
    let places = |line: &Line| -> Vec<Range<usize>> {
        line.phrases.iter().map(|it| columns.covered_by(it.area.x)).filter(|it| it.start > 0).collect()
    };
    let (titles, count) = (places(line), columns.0.len() - 1);
    let width = count
        .checked_div(titles.len())
        .filter(|&width| width > 1 && titles.len() > 1 && width * titles.len() == count)?;
    let group = |number: usize| 1 + number * width..1 + (number + 1) * width;
    let is_even =
        titles.iter().enumerate().all(|(number, it)| group(number).start <= it.start && it.end <= group(number).end);
    // The last title of each group may just be the one that wraps.
    let is_wrapped = titles.iter().enumerate().all(|(number, it)| it.start + 1 == group(number).end);
    titles.iter().position(|it| it == own).filter(|_| is_even && !is_wrapped && places(below).len() >= count).map(group)
}

/// The lines of each row.
fn body_rows(lines: &[Placed<'_>], columns: &Columns) -> Vec<Range<usize>> {
    let bands: Vec<&[Placed<'_>]> = lines.chunk_by(|_, next| !next.is_ruled_off).collect();
    let is_one_row = |band: &[Placed<'_>]| {
        let is_full = |line: &&Placed<'_>| !line.cells[0].is_empty() && line.has_data();
        let is_repeated = |column: usize| {
            band.iter().filter(|it| !it.cells[column].is_empty() && is_figure(&it.cells[column])).count() > 1
        };
        // The lines of one label follow each other.
        let labels = band.chunk_by(|a, b| a.cells[0].is_empty() == b.cells[0].is_empty());
        let starts_label =
            |run: &&[Placed<'_>]| run[0].cells[0].starts_with(char::is_uppercase) && !run[0].is_label_only();
        band.iter().filter(is_full).count() <= 1
            && !(1..columns.0.len()).any(is_repeated)
            && labels.filter(starts_label).count() <= 1
    };
    let is_row_by_row = bands.len() >= 3 && 5 * bands.iter().filter(|band| is_one_row(band)).count() >= 4 * bands.len();
    let steps = lines.windows(2).filter(|pair| pair.iter().all(Placed::has_data));
    let row_step = median(steps.map(|pair| pair[1].line.baseline - pair[0].line.baseline));

    let ends_at_amount = has_amounts_last(lines);

    let mut rows: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for band in bands {
        let is_whole = is_row_by_row && is_one_row(band) && !band[0].cells[0].ends_with(':');
        for number in start..start + band.len() {
            match rows.last_mut().filter(|_| number > start && !(ends_at_amount && lines[number - 1].has_amount())) {
                Some(row)
                    if is_whole
                        || goes_on(&lines[row.clone()], &lines[number..start + band.len()], columns, row_step) =>
                {
                    row.end += 1
                }
                _ => rows.push(number..number + 1),
            }
        }
        start += band.len();
    }
    rows
}

/// Whether each entry has its amounts on its last line, as in a statement that gives a date only once a day.
fn has_amounts_last(lines: &[Placed<'_>]) -> bool {
    let mut days = lines.chunk_by(|_, next| next.cells[0].is_empty());
    let starts_bare = |day: &[Placed<'_>]| day.len() > 1 && !day[0].has_amount() && !day[0].is_label_only();
    // The last entry may go on over the page.
    let is_last = |day: &[Placed<'_>]| day.as_ptr_range().end == lines.as_ptr_range().end;
    days.clone().any(|day| starts_bare(day) && day[day.len() - 1].has_amount())
        && days.all(|day| day.len() == 1 || day[day.len() - 1].has_amount() || is_last(day))
}

/// Whether the first of `next` is more of `row`. `row_step` is the usual step between two rows.
fn goes_on(row: &[Placed<'_>], next: &[Placed<'_>], columns: &Columns, row_step: Option<f32>) -> bool {
    let (last, line) = (&row[row.len() - 1], &next[0]);
    let step = line.line.baseline - last.line.baseline;
    let is_taken = |column: usize| row.iter().any(|it| !it.cells[column].is_empty());
    let has_second_figure =
        (1..line.cells.len()).any(|it| is_taken(it) && !line.cells[it].is_empty() && is_figure(&line.cells[it]));
    if has_second_figure || step > 1.6 * line.line.size {
        return false;
    }
    // Cells that are centred on each other.
    if step < 0.8 * line.line.size {
        return true;
    }
    let label = &line.cells[0];
    if label.is_empty() {
        return !line.has_data() || !row.iter().any(Placed::has_data);
    }
    let is_tight = row_step.is_some_and(|usual| step < 0.88 * usual);
    let runs_on = label.starts_with(|c: char| c.is_lowercase() || c == '(');
    if row.iter().all(Placed::is_label_only) {
        let (above, own) = (&last.line.phrases[0], &line.line.phrases[0]);
        let first_word =
            own.area.x.length() * own.text.find(' ').unwrap_or(own.text.len()) as f32 / own.text.len() as f32;
        let is_full = above.area.x.end + first_word > columns.0[0].end && above.word_count() > 2;
        let ends_open =
            [",", " and", " of", " or", " for", " to", " in", " the", "-"].iter().any(|it| above.text.ends_with(it));
        return !above.text.ends_with(':')
            && above.is_bold == own.is_bold
            && (runs_on || ends_open || is_full || is_tight);
    }
    let starts_next_row =
        next.get(1).is_some_and(|after| !after.is_label_only() && after.cells[0].starts_with(char::is_lowercase));
    let has_data = row.iter().any(Placed::has_data);
    if line.is_label_only() {
        return (runs_on || is_tight) && !label.ends_with(':') && (!starts_next_row || runs_on);
    }
    // In a table of words, a line whose cells all go on with sentences.
    !has_data && !line.has_data() && runs_on && !row[0].cells[0].starts_with(char::is_lowercase)
}
