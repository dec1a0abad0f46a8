//! The order in which a person reads a page: from the top down, and column by column.

use super::{
    geometry::{Area, Extent, median},
    lines::{self, Line},
    phrases::{Phrase, reads_leftwards},
    tables::Table,
};

/// The narrowest gutter, and the blank across all columns that ends them, as shares of the text's size.
const GUTTER: f32 = 0.55;
const BLANK: f32 = 3.0;
const MAX_DEPTH: usize = 10;
/// More gaps than this are a scatter of labels, and no columns.
const MAX_COLUMNS: usize = 40;

pub(super) enum Item {
    Phrase(Phrase),
    Table(Table),
}

pub(super) enum Unit {
    Line(Line),
    Table(Table),
}

impl Item {
    fn area(&self) -> Area {
        match self {
            Self::Phrase(phrase) => phrase.area,
            Self::Table(table) => table.area,
        }
    }

    fn phrase(&self) -> Option<&Phrase> {
        match self {
            Self::Phrase(phrase) => Some(phrase),
            Self::Table(_) => None,
        }
    }
}

struct Reader {
    size: f32,
    reads_leftwards: bool,
    units: Vec<Unit>,
}

pub(super) fn read(items: Vec<Item>, size: f32) -> Vec<Unit> {
    let reads_leftwards = reads_leftwards(items.iter().filter_map(Item::phrase).map(|phrase| phrase.text.as_str()));
    let mut reader = Reader { size, reads_leftwards, units: Vec::new() };
    reader.read(items, 0);
    reader.units
}

impl Reader {
    fn read(&mut self, items: Vec<Item>, depth: usize) {
        if depth >= MAX_DEPTH || items.len() < 2 {
            return self.read_by_lines(items);
        }
        for band in self.bands(items) {
            let Some(gutter) = self.gutter(&band) else {
                self.read_by_lines(band);
                continue;
            };
            let (left, right) = band.into_iter().partition(|item| item.area().x.middle() < gutter);
            for column in if self.reads_leftwards { [right, left] } else { [left, right] } {
                self.read(column, depth + 1);
            }
        }
    }

    fn covered(&self, extents: impl IntoIterator<Item = Extent>) -> Vec<Extent> {
        Extent::merged(extents, GUTTER * self.size)
    }

    /// Cuts across, wherever that does not cut through columns.
    fn bands(&self, mut items: Vec<Item>) -> Vec<Vec<Item>> {
        items.sort_by(|a, b| a.area().y.start.total_cmp(&b.area().y.start));
        let mut strips: Vec<Band> = Vec::new();
        for item in items {
            match strips.last_mut() {
                Some(strip) if item.area().y.start < strip.y.end => strip.y = strip.y.union(item.area().y),
                _ => strips.push(Band { items: Vec::new(), y: item.area().y, covered: Vec::new() }),
            }
            strips.last_mut().into_iter().zip([item]).for_each(|(strip, item)| strip.items.push(item));
        }
        let mut bands: Vec<Band> = Vec::new();
        for mut band in strips {
            band.covered = self.covered(band.items.iter().map(|item| item.area().x));
            // A column may begin above its neighbour, so a band that gains a gutter takes in those before it.
            while let Some(mut above) = bands.pop_if(|above| self.share_a_gutter(above, &band)) {
                above.covered = self.covered(above.covered.iter().chain(&band.covered).copied());
                above.y = above.y.union(band.y);
                above.items.append(&mut band.items);
                band = above;
            }
            bands.push(band);
        }
        bands.into_iter().map(|band| band.items).collect()
    }

    fn share_a_gutter(&self, above: &Band, below: &Band) -> bool {
        let counts = [above, below].map(|band| band.covered.len());
        let blank = below.y.start - above.y.end;
        // Columns that have run for some lines go on past a heading or a figure in one of them.
        let has_run =
            [above, below].iter().any(|band| band.covered.len() > 1 && band.y.length() > 2.0 * BLANK * self.size);
        let most = BLANK
            * if has_run {
                1.7
            } else if counts.contains(&1) {
                0.6
            } else {
                1.0
            };
        if blank > most * self.size || counts == [1, 1] || counts.iter().any(|&count| count > MAX_COLUMNS) {
            return false;
        }
        let both = self.covered(above.covered.iter().chain(&below.covered).copied());
        // The gap must be one that the taller of them already had.
        let taller = if above.y.length() >= below.y.length() { above } else { below };
        let own = Extent::around(if taller.covered.len() > 1 { &taller.covered } else { &both }.iter().copied());
        both.windows(2).any(|pair| own.has(pair[0].end) && own.has(pair[1].start))
    }

    /// Where a band parts into columns that are read one after the other.
    fn gutter(&self, band: &[Item]) -> Option<f32> {
        let covered = self.covered(band.iter().map(|item| item.area().x));
        let mut gaps: Vec<Extent> =
            covered.windows(2).map(|pair| Extent::between(pair[0].end, pair[1].start)).collect();
        gaps.sort_by(|a, b| b.length().total_cmp(&a.length()));
        let parts_columns = |gap: &Extent| {
            let (left, right): (Vec<&Item>, Vec<&Item>) =
                band.iter().partition(|it| it.area().x.middle() < gap.middle());
            are_columns(&Side::of(&left), &Side::of(&right), gap.length() / self.size)
        };
        gaps.into_iter().take(8).find(parts_columns).map(Extent::middle)
    }

    fn read_by_lines(&mut self, items: Vec<Item>) {
        let (mut phrases, mut units) = (Vec::new(), Vec::new());
        for item in items {
            match item {
                Item::Phrase(phrase) => phrases.push(phrase),
                Item::Table(table) => units.push(Unit::Table(table)),
            }
        }
        units.extend(lines::with_formulas_whole(lines::of(phrases)).into_iter().map(Unit::Line));
        let top = |unit: &Unit| match unit {
            Unit::Line(line) => line.baseline,
            Unit::Table(table) => table.area.y.start,
        };
        units.sort_by(|a, b| top(a).total_cmp(&top(b)));
        self.units.extend(units);
    }
}

/// Items that lie within one stretch of the page's height.
struct Band {
    items: Vec<Item>,
    y: Extent,
    /// What they cover from left to right.
    covered: Vec<Extent>,
}

/// What is on one side of a gap.
struct Side {
    /// Rising, and each once.
    baselines: Vec<f32>,
    words: usize,
    has_table: bool,
    /// Its lines that begin with a bullet, or are entries of an index.
    items: usize,
    /// One of its first two lines is much larger than the rest: a figure over its caption, or a card's title.
    has_head: bool,
}

impl Side {
    fn of(items: &[&Item]) -> Self {
        let mut phrases: Vec<&Phrase> = items.iter().filter_map(|item| item.phrase()).collect();
        phrases.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
        let has_table = phrases.len() < items.len();
        let bullets = phrases.iter().filter(|phrase| phrase.is_item() || phrase.is_index_entry()).count();
        let words = phrases.iter().map(|phrase| phrase.word_count()).sum();
        phrases.dedup_by(|next, last| next.baseline - last.baseline < 0.4 * last.size.min(next.size));
        let mut sizes: Vec<f32> = phrases.iter().map(|phrase| phrase.size).collect();
        if sizes.get(1) > sizes.first() {
            sizes.swap(0, 1);
        }
        let has_head = median(sizes.iter().skip(1).copied()).is_some_and(|rest| sizes[0] > 1.25 * rest);
        Self {
            baselines: phrases.iter().map(|phrase| phrase.baseline).collect(),
            words,
            has_table,
            items: bullets,
            has_head,
        }
    }

    fn is_text(&self, least_lines: usize) -> bool {
        self.baselines.len() >= least_lines && 2 * self.words >= 7 * self.baselines.len()
    }

    fn has_line_at(&self, baseline: f32) -> bool {
        let next = self.baselines.partition_point(|&it| it < baseline - 2.5);
        self.baselines.get(next).is_some_and(|&it| it < baseline + 2.5)
    }
}

/// False where the lines of one side belong with the lines beside them, as labels do with their values.
fn are_columns(left: &Side, right: &Side, gap: f32) -> bool {
    let (few, many) = if left.baselines.len() <= right.baselines.len() { (left, right) } else { (right, left) };
    let paired = few.baselines.iter().filter(|&&baseline| many.has_line_at(baseline)).count();
    if gap < 0.85 {
        return many.is_text(5) && few.is_text(5);
    }
    let least_lines = if gap < 2.0 { 3 } else { 2 };
    left.has_table
        || right.has_table
        || (left.items.max(right.items) >= 3 && 2 * few.baselines.len() > many.baselines.len())
        || left.items.min(right.items) >= 3
        || (left.has_head && right.has_head)
        || (many.is_text(least_lines) && few.is_text(if many.is_text(6) { 1 } else { least_lines }))
        || (many.baselines.len() > 1 && 2 * paired < few.baselines.len())
}
