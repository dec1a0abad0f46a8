//! A workbook's sheets as pages, whatever format they came in.

mod content;
mod format;
mod formulas;
mod grid;
mod layout;
mod palette;
mod style;
mod writing;
mod xls;
mod xlsb;
mod xlsx;
mod xml_2003;

use std::ops::RangeInclusive;

use attachd_core::{
    Label, Sink,
    document::{self, Address, Cells, Text},
};

pub(super) use self::{
    content::Content, format::Format, grid::Grid, xls::read as read_xls, xlsb::read as read_xlsb,
    xlsx::read as read_xlsx, xml_2003::read as read_xml_2003,
};
use crate::formats::flow::{self, Block, Comment, comment_list, one_line};

#[derive(Default)]
pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) is_hidden: bool,
    pub(super) grid: Grid,
    pub(super) formulas: formulas::Formulas,
    pub(super) merged: Vec<Cells>,
    /// Those that its author has declared.
    tables: Vec<Cells>,
    pub(super) hidden_rows: Lines,
    pub(super) hidden_columns: Lines,
    pub(super) links: Vec<(Address, String)>,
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
        if flow::finished(&blocks).is_empty() {
            return;
        }
        self.drawings.extend(row.map(|row| Block::of_mark(&Text::added(&format!("At row {}:", u64::from(row) + 1)))));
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

    fn is_empty(&self) -> bool {
        self.grid.cells.is_empty() && self.drawings.is_empty() && self.margins.is_empty() && self.comments.is_empty()
    }

    fn write(mut self, sink: &mut Sink<'_>) {
        const NAME_LEVEL: u8 = 2;
        let name = one_line(&self.name);
        let remark = Text::added(if self.is_hidden { "(hidden)" } else { "" });
        sink.start_page(Label::Sheet(name.clone()));
        sink.block(&document::Block::heading(NAME_LEVEL, Text::joined(&[name.into(), remark], " ")));
        if self.is_empty() {
            return sink.block(&document::Block::paragraph(Text::added("(empty)")));
        }
        self.hidden_rows.sort();
        self.hidden_columns.sort();
        self.grid.settle(&self.links, &self.merged);
        let formulas = std::mem::take(&mut self.formulas).blocks(NAME_LEVEL + 1, &self.grid);
        layout::write(&mut self, sink);
        let mut blocks = flow::finished(&self.drawings);
        blocks.extend(self.margins.into_iter().map(|line| document::Block::new(document::Kind::Note, line)));
        blocks.extend(formulas);
        blocks.extend(comment_list(NAME_LEVEL + 1, &self.comments));
        flow::write(blocks, sink);
    }
}

/// Writes each sheet as it is read, and nothing if all are empty.
#[derive(Default)]
pub(super) struct Book {
    has_content: bool,
    waiting: Vec<Sheet>,
}

impl Book {
    pub(super) fn add(&mut self, sheet: Sheet, sink: &mut Sink<'_>) {
        self.has_content |= !sheet.is_empty();
        self.waiting.push(sheet);
        if self.has_content {
            self.waiting.drain(..).for_each(|sheet| sheet.write(sink));
        }
    }
}
