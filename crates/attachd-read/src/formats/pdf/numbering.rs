//! Pages keep their numbers when damage has taken some of them.

use std::collections::{HashMap, HashSet};

use pdfboss_core::{Document, ObjRef, Object};

use super::MAX_PAGES;

const MAX_DEPTH: usize = 64;

/// For each page that the file says it has, its index among those that can be opened.
pub(super) fn slots(document: &Document) -> Vec<Option<usize>> {
    let count = document.flattened_page_count();
    with_losses(document, count).unwrap_or_else(|| (0..count).map(Some).collect())
}

/// `None` unless pages are missing, and the page tree leads to all the others.
fn with_losses(document: &Document, count: usize) -> Option<Vec<Option<usize>>> {
    let catalog = document.resolve(document.xref().trailer.get("Root")?).ok()?;
    let root = catalog.as_dict()?.get("Pages")?;
    let declared = document.resolve(root).ok()?.as_dict()?.get("Count")?.as_int()?;
    if declared <= count as i64 {
        return None;
    }
    let indexes = (0..count).filter_map(|index| Some((document.page(index).ok()?.object_ref()?, index))).collect();
    let mut walker = Walker { document, indexes, seen: HashSet::new(), slots: Vec::new() };
    walker.walk(root, 0);
    (walker.slots.iter().flatten().count() == count).then_some(walker.slots)
}

struct Walker<'a> {
    document: &'a Document,
    indexes: HashMap<ObjRef, usize>,
    seen: HashSet<ObjRef>,
    slots: Vec<Option<usize>>,
}

impl Walker<'_> {
    fn walk(&mut self, node: &Object, depth: usize) {
        let Object::Ref(reference) = node else { return };
        if depth > MAX_DEPTH || self.slots.len() >= MAX_PAGES || !self.seen.insert(*reference) {
            return;
        }
        let node = self.document.resolve(node).ok();
        let entry = |key: &str| self.document.resolve(node.as_ref()?.as_dict()?.get(key)?).ok();
        let (kids, declared) = (entry("Kids"), entry("Count").and_then(|count| count.as_int()));
        let Some(kids) = kids.as_ref().and_then(Object::as_array) else {
            return self.slots.push(self.indexes.get(reference).copied());
        };
        let start = self.slots.len();
        kids.iter().for_each(|kid| self.walk(kid, depth + 1));
        // A lost node may have had many pages, and only its parent's count tells how many.
        let declared = usize::try_from(declared.unwrap_or(0)).unwrap_or(0).min(MAX_PAGES - start.min(MAX_PAGES));
        if let Some(lost) = self.slots[start..].iter().position(Option::is_none) {
            let more = declared.saturating_sub(self.slots.len() - start);
            self.slots.splice(start + lost..start + lost, std::iter::repeat_n(None, more));
        }
    }
}
