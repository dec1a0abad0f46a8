//! Where a presentation's objects are, after all the edits that were saved on top of each other.

use std::collections::HashMap;

use super::super::compound::{Record, records, u32_at};

const SLIDE_ENTRY: u16 = 0x03f3;
const SLIDE_LIST: u16 = 0x0ff0;

/// The document's lists of pages.
#[derive(Clone, Copy)]
pub(super) enum List {
    Slides = 0,
    Masters = 1,
    Notes = 2,
}

pub(super) struct Page<'a> {
    pub(super) id: usize,
    pub(super) record: Record<'a>,
    /// The text of its placeholders, which may be kept in the list.
    pub(super) listed: Vec<Record<'a>>,
}

pub(super) struct Directory<'a> {
    data: &'a [u8],
    offsets: HashMap<usize, usize>,
    /// The id of the document's own object.
    root: usize,
}

impl<'a> Directory<'a> {
    /// Follows the chain of edits from the newest, which is at `edit_at`.
    pub(super) fn read(data: &'a [u8], mut edit_at: usize) -> Option<Self> {
        let body = |at: usize| Some(records(data.get(at..)?).next()?.body);
        let root = u32_at(body(edit_at)?, 16)?;
        let mut offsets = HashMap::new();
        loop {
            let edit = body(edit_at)?;
            let mut numbers = body(u32_at(edit, 12)?)?.chunks_exact(4).filter_map(|number| u32_at(number, 0));
            while let Some(run) = numbers.next() {
                let first_id = run & 0xf_ffff;
                let count = run >> 20;
                for (id, offset) in (first_id..).zip(numbers.by_ref().take(count)) {
                    offsets.entry(id).or_insert(offset);
                }
            }
            let earlier = u32_at(edit, 8)?;
            if earlier == 0 || earlier >= edit_at {
                return Some(Self { data, offsets, root });
            }
            edit_at = earlier;
        }
    }

    pub(super) fn document(&self) -> Option<Record<'a>> {
        self.object(self.root)
    }

    fn object(&self, id: usize) -> Option<Record<'a>> {
        let offset = *self.offsets.get(&id)?;
        records(self.data.get(offset..)?).next()
    }

    /// The pages in one of the document's lists.
    pub(super) fn pages(&self, document: Record<'a>, which: List) -> Vec<Page<'a>> {
        let listed: Vec<Record<'a>> = records(document.body)
            .filter(|list| list.kind == SLIDE_LIST && list.instance == which as u16)
            .flat_map(|list| records(list.body))
            .collect();
        let entries = listed.chunk_by(|_, next| next.kind != SLIDE_ENTRY);
        entries.filter_map(|entry| self.page(entry)).collect()
    }

    /// An entry of a list names an object, and is followed by the text of its placeholders.
    fn page(&self, entry: &[Record<'a>]) -> Option<Page<'a>> {
        let record = self.object(u32_at(entry[0].body, 0)?)?;
        let id = u32_at(entry[0].body, 12)?;
        Some(Page { id, record, listed: entry[1..].to_vec() })
    }
}
