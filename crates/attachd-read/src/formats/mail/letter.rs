//! A message as its reader sees it, whatever format it came in.

use attachd_core::{
    Sink,
    document::{Block, Span, Style, Syntax, Text},
};

use crate::formats::{encoded::without_base64, flow};

#[derive(Default)]
pub(super) struct Letter {
    pub(super) headers: Vec<(&'static str, Option<String>)>,
    pub(super) body: Vec<Section>,
    pub(super) attachments: Vec<String>,
}

pub(super) enum Section {
    Formatted(Vec<Block>),
    Plain(String),
    Forwarded(Letter),
}

impl Section {
    pub(super) fn is_blank(&self) -> bool {
        match self {
            Self::Formatted(blocks) => blocks.is_empty(),
            Self::Plain(text) => text.trim().is_empty(),
            Self::Forwarded(_) => false,
        }
    }
}

impl Letter {
    pub(super) fn write(mut self, sink: &mut Sink<'_>) {
        self.headers.push(("Attachments", Some(self.attachments.join(", "))));
        let lines: Vec<Text> = self.headers.iter().filter_map(|(name, value)| header(name, value.as_ref()?)).collect();
        sink.block(&Block::paragraph(Text::joined(&lines, "\n")));
        for section in self.body {
            match section {
                Section::Formatted(blocks) => flow::write(blocks, sink),
                Section::Plain(text) => {
                    let mut text = Text::from(text.replace("\r\n", "\n").trim());
                    without_base64(&mut text, sink);
                    sink.text(&text, Syntax::Plain);
                }
                Section::Forwarded(letter) => {
                    sink.block(&Block::heading(2, Text::added("Forwarded message")));
                    letter.write(sink);
                }
            }
        }
    }
}

/// One line, whatever its value holds, so that no value can pass for another header.
fn header(name: &str, value: &str) -> Option<Text> {
    let value = flow::one_line(value).replace("**", "*\u{a0}*");
    let mut line = Text::from_iter([Span::styled(&format!("{name}:"), Style::BOLD)]);
    line.push_str(&format!(" {value}"));
    (!value.is_empty()).then_some(line)
}
