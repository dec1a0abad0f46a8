//! A workbook's sheets as pages, whatever format they came in.

mod format;
mod grid;
mod layout;
mod style;
mod xls;
mod xlsb;
mod xlsx;
mod xml_2003;

use std::ops::RangeInclusive;

use attachd_core::{Label, Sink};

pub(super) use self::{
    format::{Format, beside_date, beside_number},
    grid::{Area, Grid, Place},
    xls::read as read_xls,
    xlsb::read as read_xlsb,
    xlsx::read as read_xlsx,
    xml_2003::read as read_xml_2003,
};
use crate::formats::flow::{self, Block, Comment, Look, Paragraph, comment_list, one_line};

#[derive(Default)]
pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) is_hidden: bool,
    pub(super) grid: Grid,
    pub(super) merged: Vec<Area>,
    /// Those that its author has declared.
    tables: Vec<Area>,
    pub(super) hidden_rows: Lines,
    pub(super) hidden_columns: Lines,
    pub(super) links: Vec<(Place, String)>,
    /// What lies over the cells: text boxes, charts and pictures.
    pub(super) drawings: Vec<Block>,
    pub(super) comments: Vec<Comment>,
    /// What is printed above and below each page.
    pub(super) margins: Vec<String>,
}

/// Some rows, or some columns.
#[derive(Default)]
pub(super) struct Lines(Vec<RangeInclusive<u32>>);

impl Lines {
    pub(super) fn add(&mut self, lines: RangeInclusive<u32>) {
        match self.0.last_mut() {
            Some(last) if last.end().checked_add(1) == Some(*lines.start()) => *last = *last.start()..=*lines.end(),
            _ => self.0.push(lines),
        }
    }

    fn sort(&mut self) {
        self.0.sort_by_key(|lines| *lines.start());
    }

    /// They must be sorted.
    fn has(&self, line: u32) -> bool {
        self.0[..self.0.partition_point(|lines| *lines.start() <= line)].last().is_some_and(|it| it.contains(&line))
    }
}

impl Sheet {
    /// Adds what lies over the cells at this row, from 0.
    pub(super) fn draw(&mut self, row: Option<u32>, blocks: Vec<Block>) {
        if flow::markdown(&blocks).is_empty() {
            return;
        }
        self.drawings.extend(row.map(|row| Block::Markdown(format!("At row {}:", u64::from(row) + 1))));
        self.drawings.extend(blocks);
    }

    /// Adds a header or a footer, which Excel stores with codes such as `&L` and `&"Arial,Bold"`.
    fn add_margin(&mut self, name: &str, coded: &str) {
        let mut words = String::new();
        let mut chars = coded.chars().peekable();
        while let Some(char) = chars.next() {
            if char != '&' {
                words.push(char);
                continue;
            }
            match chars.next() {
                Some('&') => words.push('&'),
                Some('L' | 'C' | 'R') => words.push(' '),
                Some('"') => while chars.next().is_some_and(|it| it != '"') {},
                Some('K') => drop(chars.nth(5)),
                Some('0'..='9') => while chars.next_if(char::is_ascii_digit).is_some() {},
                _ => {}
            }
        }
        self.add_margin_words(name, &words);
    }

    pub(super) fn add_margin_words(&mut self, name: &str, words: &str) {
        let says_something =
            words.split_whitespace().any(|word| !["page", "of", "/", "-"].contains(&&*word.to_lowercase()));
        let line = format!("{name}: {}", one_line(words));
        if says_something && !self.margins.contains(&line) {
            self.margins.push(line);
        }
    }

    /// Adds its text to `out`.
    fn write(mut self, out: &mut String) {
        self.hidden_rows.sort();
        self.hidden_columns.sort();
        self.grid.settle(&self.links, &self.merged);
        layout::write(&mut self, out);
        let margins = self.margins.iter().map(|line| Paragraph::of(line, &Look::default()).into());
        self.drawings.extend(margins);
        for section in [flow::markdown(&self.drawings), comment_list("### Comments", &self.comments)] {
            if !section.is_empty() {
                out.extend([&section, "\n\n"]);
            }
        }
    }
}

/// Writes each sheet as it is read, and nothing if all are empty.
#[derive(Default)]
pub(super) struct Book {
    has_content: bool,
    waiting: Vec<Page>,
}

struct Page {
    name: String,
    text: String,
}

impl Book {
    pub(super) fn add(&mut self, sheet: Sheet, sink: &mut Sink<'_>) {
        let name = one_line(&sheet.name);
        let mut text = format!("## {name}{}\n\n", if sheet.is_hidden { " (hidden)" } else { "" });
        let heading_length = text.len();
        sheet.write(&mut text);
        if text.len() == heading_length {
            text.push_str("(empty)\n");
        } else {
            text.pop();
            self.has_content = true;
        }
        self.waiting.push(Page { name, text });
        if self.has_content {
            for page in self.waiting.drain(..) {
                sink.page(Label::Sheet(page.name), &page.text);
            }
        }
    }
}
