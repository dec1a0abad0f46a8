//! Finding words in a text, as a person does who has it open.

use attachd_core::{Result, document::map::Contents};

use super::{
    AttachedFile,
    mapped::{Cursor, Line},
};

const CHARS_BEFORE: usize = 60;
const CHARS_SHOWN: usize = 200;

/// A line that has the words. Both count from 1, and `line` from the top of `page`.
pub struct Found {
    pub page: usize,
    pub line: usize,
    /// The part of it around the words.
    pub text: String,
}

impl AttachedFile {
    /// The first `most` lines that have these words, in any letter case.
    pub async fn find(&self, words: &str, most: usize) -> Result<Vec<Found>> {
        let text = self.mapped_text().await?;
        let mut cursor = Cursor { byte: 0, line: 1 };
        let mut found = Vec::new();
        while found.len() < most
            && let Some(batch) = text.batch(&mut cursor, text.contents.length).await?
        {
            let (contents, words, room) = (text.contents.clone(), words.trim().to_lowercase(), most - found.len());
            let search = move || -> Vec<Found> {
                batch.lines(&contents).filter_map(|line| Found::on(&line, &words, &contents)).take(room).collect()
            };
            found.extend(self.extractor().cores().run(search).await?);
        }
        Ok(found)
    }
}

impl Found {
    /// `words` are in lower case.
    fn on(line: &Line<'_>, words: &str, contents: &Contents) -> Option<Self> {
        let lowered = line.text.to_lowercase();
        let start = lowered[..lowered.find(words)?].chars().count().saturating_sub(CHARS_BEFORE);
        let text: String = line.text.chars().skip(start).take(CHARS_SHOWN).collect();
        let first_line = contents.pages.get(line.page - 1)?.line;
        Some(Self { page: line.page, line: line.start.line + 1 - first_line, text: text.trim().to_owned() })
    }
}
