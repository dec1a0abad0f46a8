//! Finds the tables that are not boxed in: runs of lines whose gaps line up.

use std::ops::Range;

use super::{
    super::{
        geometry::{Area, Extent},
        lines::{self, Line, is_caption, is_figure},
        phrases::Phrase,
    },
    Backdrop, Found, Refused, Table,
    columns::Columns,
    rows, vetoes,
};

/// Steps between baselines, as shares of the size: the widest within a part of a table, and between two parts.
const ROW_STEP: f32 = 2.7;
const PART_STEP: f32 = 4.2;
/// The most lines of one phrase that stand between two rows.
const MAX_LONE_LINES: usize = 8;
const MAX_PARAGRAPHS: usize = 200;

struct Finder<'a> {
    paragraphs: &'a [Area],
    backdrop: Backdrop<'a>,
    found: &'a mut Found,
}

/// Puts each phrase of `lines` in a table or among the rest. `paragraphs` are the areas of those that are prose.
pub(super) fn take(lines: Vec<Line>, paragraphs: &[Area], backdrop: Backdrop<'_>, found: &mut Found) {
    let (prose, others) = lines.into_iter().flat_map(|line| line.phrases).partition::<Vec<_>, _>(|it| it.is_prose);
    found.rest.extend(prose);
    let paragraphs = &paragraphs[..paragraphs.len().min(MAX_PARAGRAPHS)];
    let paint = || (backdrop.paint)();
    Finder { paragraphs, backdrop: Backdrop { rules: backdrop.rules, paint: &paint }, found }.search(others, 0);
}

/// The table that some lines are known to be.
pub(super) fn table_within(lines: Vec<Line>, backdrop: Backdrop<'_>) -> Option<Table> {
    let columns = Columns::of(&lines);
    let area = Area::around(lines.iter().map(Line::area));
    let is_table = columns.0.len() >= 2 && lines.iter().filter(|line| line.phrases.len() > 1).count() >= 2;
    if !is_table || (backdrop.paint)().has_chart_in(area, lines[0].size) {
        return None;
    }
    rows::table(&lines, columns, backdrop)
}

/// Whether a line has a gap that is more than a stretched space.
fn is_row(line: &Line) -> bool {
    let is_apart = |pair: &[Phrase]| {
        let gap = (pair[1].area.x.start - pair[0].area.x.end) / pair[0].size.min(pair[1].size);
        gap > 1.0 || (is_figure(&pair[0].text) && is_figure(&pair[1].text))
    };
    line.phrases.windows(2).any(is_apart) && !is_caption(&line.text())
}

fn step(above: &Line, below: &Line) -> f32 {
    (below.baseline - above.baseline) / above.size.min(below.size)
}

impl Finder<'_> {
    fn search(&mut self, phrases: Vec<Phrase>, depth: usize) {
        let mut lines = lines::of(phrases);
        for line in lines.iter_mut().filter(|line| !is_row(line)) {
            close_up(line);
        }
        let mut done = 0;
        let runs = self.runs(&lines);
        for (place, run) in runs.iter().enumerate() {
            let limit = runs.get(place + 1).map_or(lines.len(), |next| next.start);
            let wall = self.wall(&lines[run.clone()]).filter(|_| depth < 3);
            let whole = self.with_edges(&lines, run.clone(), done..limit);
            self.leave(&lines[done..whole.start]);
            done = whole.end;
            match wall {
                Some(wall) => {
                    let phrases = lines[whole].iter().flat_map(|line| line.phrases.clone());
                    let (left, right) = phrases.partition(|phrase| phrase.area.x.middle() < wall);
                    self.search(left, depth + 1);
                    self.search(right, depth + 1);
                }
                None => self.judge(&lines[whole]),
            }
        }
        self.leave(&lines[done..]);
    }

    fn leave(&mut self, lines: &[Line]) {
        self.found.rest.extend(lines.iter().flat_map(|line| line.phrases.clone()));
    }

    /// Runs of lines that begin and end with a row.
    fn runs(&self, lines: &[Line]) -> Vec<Range<usize>> {
        let mut parts: Vec<Range<usize>> = Vec::new();
        for (number, line) in lines.iter().enumerate().filter(|(_, line)| is_row(line)) {
            match parts.last_mut() {
                Some(part) if part.end == number && step(&lines[number - 1], line) < ROW_STEP => part.end += 1,
                _ => parts.push(number..number + 1),
            }
        }
        parts.dedup_by(|next, last| {
            let joins = self.are_one(lines, last, next);
            if joins {
                last.end = next.end;
            }
            joins
        });
        parts
    }

    /// Whether two parts have only a table's own lines between them, and columns that agree.
    fn are_one(&self, lines: &[Line], above: &Range<usize>, below: &Range<usize>) -> bool {
        // The nearest rows tell enough, and a long table is not gone through again for each part.
        const SAMPLE: usize = 12;
        let above = above.start.max(above.end.saturating_sub(SAMPLE))..above.end;
        let below = below.start..below.end.min(below.start + SAMPLE);
        let between = &lines[above.end..below.start];
        let x = Extent::around(lines[above.clone()].iter().chain(&lines[below.clone()]).map(Line::x));
        let y = Extent::between(lines[above.end - 1].baseline, lines[below.start].area().y.start);
        let is_close = lines[above.end - 1..=below.start].windows(2).all(|pair| step(&pair[0], &pair[1]) < PART_STEP);
        let is_foreign = |line: &Line| {
            let is_large = line.size > 1.25 * lines[below.start].size.max(lines[above.end - 1].size);
            let text = line.text();
            is_caption(&text)
                || is_large
                || text.starts_with("Source")
                || (line.x().length() > 0.8 * x.length() && text.ends_with(['.', ':']))
        };
        let has_prose = self.paragraphs.iter().any(|it| y.has(it.y.middle()) && it.x.overlap(x) > 0.6 * x.length());
        if between.len() > MAX_LONE_LINES || !is_close || has_prose || between.iter().any(is_foreign) {
            return false;
        }
        let both = Columns::of(&lines[above.start..below.end]).0.len();
        let [upper, lower] = [&above, &below].map(|part| Columns::of(&lines[part.clone()]).0.len());
        let is_short = above.len().min(below.len()) <= 2;
        let agree = both >= upper.max(lower) - usize::from(is_short && upper.max(lower) > 3)
            && both <= upper.max(lower) + 1 + usize::from(is_short);
        agree && both >= 2 && !starts_anew(&lines[above], between, &lines[below])
    }

    /// Where a column of prose parts a run that goes across it.
    fn wall(&self, run: &[Line]) -> Option<f32> {
        let area = Area::around(run.iter().map(Line::area));
        let size = run[0].size;
        let beside = self.paragraphs.iter().filter(|it| it.y.overlap(area.y) > size && it.x.overlap(area.x) > size);
        let mut edges = beside.flat_map(|it| [it.x.start - 0.4 * size, it.x.end + 0.4 * size]);
        let phrases = || run.iter().flat_map(|line| &line.phrases);
        edges
            .find(|&edge| area.x.grown(-size).has(edge) && phrases().all(|phrase| !phrase.area.x.has(edge)))
            .or_else(|| self.gutter(run, area))
            .or_else(|| out_of_step(run))
            .or_else(|| beside_list(run))
    }

    /// Where the page's columns go on through a run: one side was drawn with its column, long before the other.
    fn gutter(&self, run: &[Line], area: Area) -> Option<f32> {
        let size = run[0].size;
        let phrases = || run.iter().flat_map(|line| &line.phrases);
        let columns = self.paragraphs.iter().filter(|it| it.x.overlap(area.x) > size);
        columns.flat_map(|it| [it.x.start - 0.4 * size, it.x.end + 0.4 * size]).find(|&edge| {
            let last_left = phrases().filter(|it| it.area.x.end < edge).max_by_key(|it| it.drawn.end);
            let first_right = phrases().filter(|it| it.area.x.start > edge).min_by_key(|it| it.drawn.start);
            last_left.zip(first_right).is_some_and(|(left, right)| right.is_drawn_long_after(left))
                && phrases().all(|phrase| !phrase.area.x.has(edge))
        })
    }

    /// A run with the lone lines above it that are of its header, and those below that end its last row.
    fn with_edges(&self, lines: &[Line], run: Range<usize>, free: Range<usize>) -> Range<usize> {
        let columns = Columns::of(&lines[run.clone()]);
        let (Some(first), true) = (columns.0.first(), columns.0.len() > 1) else { return run };
        let x = Extent::around(columns.0.iter().copied());
        let size = lines[run.start].size;
        let is_ruled_off = |above: &Line, below: &Line| {
            self.backdrop.rules.level.coverage(Extent::between(above.baseline, below.area().y.middle()), x) > 0.9
        };
        let is_own = |line: &Line| {
            x.grown(2.0 * size).has(line.x().start) && x.grown(2.0 * size).has(line.x().end) && line.size < 1.2 * size
        };
        let mut whole = run.clone();
        while whole.start > free.start && run.start - whole.start < 4 {
            let (line, below) = (&lines[whole.start - 1], &lines[whole.start]);
            let is_over_values = line.x().start > first.end && !line.text().ends_with('.');
            let is_centred = (line.x().middle() - x.middle()).abs() < size && columns.covered_by(line.x()).len() > 1;
            let is_stub = line.x().end < columns.0[1].start
                && step(line, below) < 1.35
                && line.phrases[0].is_bold == below.phrases[0].is_bold
                && (below.phrases[0].text.starts_with(char::is_lowercase) || below.x().start > first.end);
            let is_header = (is_over_values && !is_centred) || is_stub;
            if !is_header
                || !is_own(line)
                || step(line, below) > 2.2
                || is_ruled_off(line, below)
                || is_caption(&line.text())
            {
                break;
            }
            whole.start -= 1;
        }
        while whole.end < free.end && whole.end - run.end < MAX_LONE_LINES {
            let (above, line) = (&lines[whole.end - 1], &lines[whole.end]);
            let covered = columns.covered_by(line.x());
            let runs_on = covered.start > 0 || line.text().starts_with(|c: char| c.is_lowercase() || c == '(');
            if !runs_on || covered.len() > 1 || !is_own(line) || step(above, line) > 1.45 || is_ruled_off(above, line) {
                break;
            }
            whole.end += 1;
        }
        whole
    }

    fn judge(&mut self, lines: &[Line]) {
        /// So many rows of figures that are no table are worth a picture.
        const DOUBTFUL_ROWS: usize = 3;
        let columns = Columns::of(lines);
        let rows: Vec<&Line> = lines.iter().filter(|line| is_row(line)).collect();
        if columns.0.len() < 2 || rows.len() < 2 {
            return self.leave(lines);
        }
        let area = Area::around(lines.iter().map(Line::area));
        let has_figures = |line: &&&Line| line.phrases.iter().filter(|it| is_figure(&it.text)).count() >= 2;
        let (veto, is_doubtful) = match vetoes::first(lines, &rows, &columns, self.backdrop) {
            Some(veto) => (veto, rows.iter().filter(has_figures).count() >= DOUBTFUL_ROWS),
            None => match rows::table(lines, columns, self.backdrop) {
                Some(table) => return self.found.tables.push(table),
                None => ("its figures would stand in the wrong cells", true),
            },
        };
        self.found.has_doubtful_rows |= is_doubtful;
        self.found.refused.push(Refused { area, veto, is_chart: veto == vetoes::CHART });
        self.leave(lines);
    }
}

/// Where words on the two sides of a gap only happen to be nearly level, as a sidebar's are with the text beside it.
fn out_of_step(run: &[Line]) -> Option<f32> {
    let columns = Columns::of(run);
    // Under a table's header, cells of different heights may be centred on each other.
    let titles = &run[0].phrases;
    let is_title = |it: &Phrase| it.is_bold && (it.baseline - titles[0].baseline).abs() < 0.3;
    if titles.len() >= 3 && titles.iter().all(is_title) {
        return None;
    }
    columns.0.windows(2).map(|pair| pair[0].end.midpoint(pair[1].start)).find(|&gap| {
        let pairs = run
            .iter()
            .flat_map(|line| line.phrases.windows(2))
            .filter(|it| it[0].area.x.end < gap && gap < it[1].area.x.start);
        let offsets: Vec<f32> = pairs.clone().map(|pair| pair[1].baseline - pair[0].baseline).collect();
        let distinct = Extent::merged(offsets.iter().map(|&it| Extent::between(it, it)), 0.4).len();
        let uneven = offsets.iter().filter(|offset| offset.abs() > 0.6).count();
        distinct >= 2 && 2 * uneven > offsets.len() && !pairs.into_iter().any(|pair| is_figure(&pair[1].text))
    })
}

/// Where a list goes on beside other text. In a table, a row's label is beside the first item of its list alone.
fn beside_list(run: &[Line]) -> Option<f32> {
    let item = |line: &Line| line.phrases.iter().position(Phrase::is_item);
    let mut later_items = run.windows(2).filter(|pair| item(&pair[0]).is_some()).filter_map(|pair| {
        let (before, after) = pair[1].phrases.split_at(item(&pair[1])?);
        let label = before.last().filter(|it| !it.text.starts_with(char::is_lowercase))?;
        Some(label.area.x.end.midpoint(after[0].area.x.start))
    });
    later_items.nth(1).filter(|&gap| run.iter().flat_map(|line| &line.phrases).all(|it| !it.area.x.has(gap)))
}

/// Joins the phrases of a line that has only stretched spaces.
fn close_up(line: &mut Line) {
    if line.phrases.len() > 2 && line.phrases.iter().all(|phrase| phrase.word_count() <= 2)
        || is_caption(&line.text()) && line.phrases.len() > 2
        || line.phrases.windows(2).any(|pair| pair[1].is_drawn_long_after(&pair[0]))
    {
        return;
    }
    let text = line.text();
    let x = line.x();
    line.phrases.truncate(1);
    (line.phrases[0].text, line.phrases[0].area.x) = (text, x);
}

/// Whether rows of figures are followed, after a break, by the header of another table.
fn starts_anew(above: &[Line], between: &[Line], below: &[Line]) -> bool {
    let has_data = |line: &Line| super::has_data(line.phrases.iter().map(|phrase| phrase.text.as_str()));
    let Some(last) = above.last().filter(|last| has_data(last)) else { return false };
    let is_header = !has_data(&below[0])
        && below[0].phrases.len() + 1 >= last.phrases.len()
        && below[0].phrases.iter().any(|it| it.text.contains(char::is_alphanumeric));
    let has_placeholders = below[0].phrases.iter().any(|it| !it.text.contains(char::is_alphanumeric));
    is_header && !has_placeholders && step(last, between.first().unwrap_or(&below[0])) > 1.9
}
