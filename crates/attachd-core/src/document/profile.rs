//! What a table that is too long to show is like: its columns, what they hold, and its first rows.

use std::collections::HashMap;

use super::{Block, Row, Text, figure};

const FIRST_ROWS: usize = 5;
const COMMON_VALUES: usize = 5;
/// Of a column's different values, no more are counted.
const MAX_COUNTED: usize = 1000;
const MAX_COLUMNS: usize = 200;
const VALUE_BYTES: usize = 60;
const DAY_BYTES: usize = "2000-01-01".len();

/// It takes a table row by row, in bounded memory.
pub struct Profile {
    columns: Vec<Column>,
    width: usize,
    rows: u64,
    first_rows: Vec<Row>,
}

#[derive(Default)]
struct Column {
    name: String,
    numbers: Span<f64>,
    dates: Span<String>,
    texts: u64,
    counts: HashMap<String, u64>,
}

/// How many values of one kind there are, and the least and the greatest.
#[derive(Default)]
struct Span<T> {
    count: u64,
    least: T,
    greatest: T,
}

impl<T: PartialOrd + Clone + std::fmt::Display> Span<T> {
    fn add(&mut self, value: T) {
        if self.count == 0 || value < self.least {
            self.least = value.clone();
        }
        if self.count == 0 || value > self.greatest {
            self.greatest = value;
        }
        self.count += 1;
    }

    fn range(&self) -> Option<String> {
        (self.count > 0).then(|| format!("{} to {}", self.least, self.greatest))
    }
}

fn short(value: &str) -> &str {
    &value[..value.floor_char_boundary(VALUE_BYTES)]
}

impl Profile {
    /// Of a table whose columns have these names.
    pub fn new<'a>(header: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let width = header.len();
        let columns = header.take(MAX_COLUMNS).map(|name| Column { name: short(name).to_owned(), ..Column::default() });
        Self { columns: columns.collect(), width, rows: 0, first_rows: Vec::new() }
    }

    /// Takes a row's exact values.
    pub fn add<'a>(&mut self, values: impl Iterator<Item = &'a str> + Clone) {
        if self.first_rows.len() < FIRST_ROWS {
            let padded = values.clone().map(short).chain(std::iter::repeat(""));
            self.first_rows.push(Row::of(padded.take(self.columns.len())));
        }
        self.rows += 1;
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.add(value.trim()));
    }

    /// The description.
    pub fn blocks(self) -> Vec<Block> {
        let remark = |words: &str| Block::paragraph(Text::added(words));
        let size = format!("[A table of {} rows under its header, and {} columns.", self.rows, self.width);
        let columns = self.columns.iter().map(|column| column.row(self.rows));
        let header = Row::header(self.columns.iter().map(|column| column.name.as_str()));
        vec![
            remark(&format!("{size} It is too long to show, and is described here.]")),
            Block::table([Row::header(["Column", "Type", "Empty", "Values"])].into_iter().chain(columns).collect()),
            remark("[Its first rows:]"),
            Block::table([header].into_iter().chain(self.first_rows).collect()),
        ]
    }
}

impl Column {
    fn add(&mut self, value: &str) {
        let is_day = |day: &[u8]| day[4] == b'-' && day[7] == b'-' && figure::year(value).is_some();
        match figure::value(value) {
            _ if value.is_empty() => return,
            Some(number) => self.numbers.add(number),
            None if value.as_bytes().get(..DAY_BYTES).is_some_and(is_day) => self.dates.add(short(value).to_owned()),
            None => self.texts += 1,
        }
        let has_room = self.counts.len() < MAX_COUNTED;
        match self.counts.get_mut(short(value)) {
            Some(count) => *count += 1,
            None => self.counts.extend(has_room.then(|| (short(value).to_owned(), 1))),
        }
    }

    fn row(&self, rows: u64) -> Row {
        let mut kinds = vec![("number", self.numbers.count), ("date", self.dates.count), ("text", self.texts)];
        kinds.retain(|(_, count)| *count > 0);
        let empty = rows - kinds.iter().map(|(_, count)| count).sum::<u64>();
        let kind = |(name, count): &(&str, u64)| {
            if kinds.len() > 1 { format!("{name} ({count})") } else { (*name).to_owned() }
        };
        let values = [self.numbers.range(), self.dates.range(), self.common()].into_iter().flatten();
        let (kinds, values) = (kinds.iter().map(kind).collect::<Vec<_>>(), values.collect::<Vec<_>>());
        Row::of([self.name.clone(), kinds.join(", "), empty.to_string(), values.join("; ")])
    }

    /// Nothing, for figures that are too many to list.
    fn common(&self) -> Option<String> {
        let different = self.counts.len();
        if different >= MAX_COUNTED {
            return (self.texts > 0).then(|| format!("{MAX_COUNTED} or more different"));
        }
        let mut common: Vec<(&String, &u64)> = self.counts.iter().collect();
        common.sort_by(|a, b| b.1.cmp(a.1).then(a.0.cmp(b.0)));
        let named: Vec<String> =
            common.iter().take(COMMON_VALUES).map(|(it, count)| format!("{it} ({count})")).collect();
        let lead =
            if different > COMMON_VALUES { format!("{different} different, most often ") } else { String::new() };
        (self.texts > 0 || (1..=COMMON_VALUES).contains(&different)).then(|| lead + &named.join(", "))
    }
}
