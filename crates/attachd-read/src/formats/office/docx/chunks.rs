//! A chunk in another format, which Word takes into the body when it opens the file.

use attachd_core::{Cause, Omitted, Result, document::Text};

use super::{
    super::{package::Package, rtf},
    Reader,
};
use crate::formats::{
    decode,
    flow::{Block, Look, Paragraph},
    html,
    xml::{Element, damaged, too_deep},
};

/// Of documents within documents.
const MAX_DEPTH: usize = 3;

impl Reader<'_, '_> {
    pub(super) fn chunk(&mut self, reference: &Element) -> Vec<Block> {
        let path = self.links.named_by(reference, "id").map(|link| link.target.to_lowercase()).unwrap_or_default();
        self.read_chunk(&path).unwrap_or_else(|_| {
            let what = Omitted::Other("a document within this one".to_owned());
            self.sink.omit_for(Cause::Damaged, what, "it is damaged, or nested too deeply");
            vec![Block::of_mark(&Text::added("[A document that stands here was not read.]"))]
        })
    }

    fn read_chunk(&mut self, path: &str) -> Result<Vec<Block>> {
        let bytes = self.package.bytes(path).ok_or_else(damaged)?;
        let document = if bytes.starts_with(b"PK") {
            if self.depth >= MAX_DEPTH {
                return Err(too_deep());
            }
            super::read(&Package::open(&bytes)?, self.sink, self.depth + 1)?
        } else if rtf::is_rtf(&bytes) {
            rtf::read(&bytes, self.sink)?
        } else if html::saved::is_saved_page(&bytes) {
            return html::saved::read(&bytes, self.sink);
        } else if path.ends_with(".txt") {
            return Ok(decode(&bytes).lines().map(|line| Paragraph::of(line, &Look::default()).into()).collect());
        } else {
            return html::read(&decode(&bytes), &|_| None, self.sink);
        };
        Ok(document.finished().into_iter().map(Block::Finished).collect())
    }
}
