//! From some bytes of a text to their place in the file.

use std::ops::Range;

use attachd_core::{
    Label, Result,
    document::{Bounds, Place, Style, clock, map::Entry},
};

use super::MappedText;

/// Where some words are.
#[derive(Debug, Clone, Default)]
pub struct Location {
    /// From 1, and `line` from the top of the page.
    pub page: usize,
    pub line: usize,
    /// As it would be cited: `§7.2 (b)`, `Costs!H4` or `2:15`.
    pub place: Option<String>,
    pub bounds: Option<Bounds>,
    /// OCR was not sure of them.
    pub is_doubtful: bool,
}

impl MappedText {
    pub async fn locate(&self, bytes: Range<u64>) -> Result<Location> {
        let window = self.contents.window(bytes.clone());
        let (text, steps) = self.read_window(&window).await?;
        let page = self.contents.page_at(bytes.start);
        let mut location = Location { page, line: 1, ..Location::default() };
        let entries = window.entries(&self.contents, &text, &steps).skip_while(|entry| entry.bytes.end <= bytes.start);
        for (index, entry) in
            entries.take_while(|entry| entry.bytes.start < bytes.end && entry.page == page).enumerate()
        {
            let pieces = entry
                .pieces
                .iter()
                .filter(|it| it.start < bytes.end && bytes.start < it.start + it.span.text.len() as u64);
            let boxes = pieces.clone().filter_map(|piece| piece.span.bounds);
            let of_block = if let Place::Bounds(bounds) = entry.place { Some(bounds) } else { None };
            location.bounds =
                location.bounds.into_iter().chain(boxes.reduce(Bounds::union).or(of_block)).reduce(Bounds::union);
            location.is_doubtful |= pieces.clone().any(|piece| piece.span.style.contains(Style::DOUBTFUL));
            if index == 0 {
                let above = text
                    .get((entry.bytes.start - window.text.start) as usize..(bytes.start - window.text.start) as usize);
                let line = entry.line + above.map_or(0, |above| above.matches('\n').count());
                location.line = (line + 1).saturating_sub(self.contents.pages[page - 1].line);
                location.place = self.place_of(&entry, pieces.map(|piece| piece.column).next().unwrap_or(0));
            }
        }
        Ok(location)
    }

    fn place_of(&self, entry: &Entry<'_>, column: usize) -> Option<String> {
        let sheet = match &self.contents.pages.get(entry.page - 1)?.label {
            Label::Sheet(name) => format!("{name}!"),
            _ => String::new(),
        };
        match &entry.place {
            _ if entry.is_row() => entry.row().address(column).map(|cell| format!("{sheet}{cell}")),
            Place::Cells(cells) => Some(format!("{sheet}{cells}")),
            Place::Clause(number) => Some(format!("§{number}")),
            Place::Time(seconds) => Some(clock(*seconds)),
            _ => None,
        }
    }

    /// Gives each block and row of these bytes to `visit`.
    pub async fn each_entry(&self, bytes: Range<u64>, mut visit: impl FnMut(&Entry<'_>)) -> Result<()> {
        const WINDOW_BYTES: u64 = 256 << 10;
        let mut from = bytes.start;
        while from < bytes.end {
            let window = self.contents.window(from..bytes.end.min(from + WINDOW_BYTES));
            let (text, steps) = self.read_window(&window).await?;
            let entries = window.entries(&self.contents, &text, &steps);
            entries.filter(|it| it.bytes.end > bytes.start && it.bytes.start < bytes.end).for_each(|it| visit(&it));
            from = window.text.end.max(from + 1);
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
