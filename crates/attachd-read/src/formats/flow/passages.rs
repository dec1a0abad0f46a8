//! The words that comments are on.

use std::collections::HashMap;

use super::Comment;

/// More of a passage is not quoted.
const PASSAGE_BYTES: usize = 400;

#[derive(Default)]
pub(crate) struct Passages {
    /// By the id of their comment.
    words: HashMap<String, String>,
    open: Vec<String>,
}

impl Passages {
    pub(crate) fn open(&mut self, id: &str) {
        self.open.push(id.to_owned());
    }

    pub(crate) fn close(&mut self, id: &str) {
        self.open.retain(|open| open != id);
    }

    /// Adds text to those that have begun and not ended.
    pub(crate) fn extend(&mut self, text: &str) {
        self.open.retain(|id| {
            let passage = self.words.entry(id.clone()).or_default();
            passage.push_str(text);
            passage.len() < PASSAGE_BYTES
        });
    }

    /// The place of a comment.
    pub(crate) fn place(&self, id: &str) -> String {
        self.words.get(id).map(|words| Comment::quoting(words)).unwrap_or_default()
    }
}
