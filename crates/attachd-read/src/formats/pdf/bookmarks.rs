//! A file's own outline, which names its headings.

use std::collections::HashMap;

use pdfboss_core::{Document, destination::DestinationPage, outline::OutlineItem};

use super::page::LaidOut;
use crate::layout::Bookmark;

const MAX_BOOKMARKS: usize = 20_000;

/// In the order of their pages.
pub(super) fn of(document: &Document, pages: &[LaidOut]) -> Vec<Bookmark> {
    let outline = document.outline();
    let mut open: Vec<(u8, &OutlineItem)> = outline.iter().map(|item| (1, item)).collect();
    let places: HashMap<_, usize> =
        pages.iter().enumerate().filter_map(|(place, page)| Some((page.object?, place))).collect();
    let mut all = Vec::new();
    while let Some((level, item)) = open.pop().filter(|_| all.len() < MAX_BOOKMARKS) {
        open.extend(item.children.iter().map(|child| (level.saturating_add(1), child)));
        let page = item.destination.as_ref().and_then(|destination| match destination.page {
            DestinationPage::Object(object) => places.get(&object).copied(),
            DestinationPage::Number(index) => Some(index as usize),
        });
        all.extend(page.map(|page| Bookmark { page, level, title: item.title.clone() }));
    }
    all.sort_by_key(|bookmark| bookmark.page);
    all
}
