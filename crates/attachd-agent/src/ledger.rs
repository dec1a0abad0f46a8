//! What the model has been given of each attachment.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use attachd_core::{Cid, Extent, Given, Member, Omission, Omitted, PageRun};
use attachd_documents::Stretch;
use attachd_read::View;
use attachd_search::Layout;

use crate::attachments::Attachment;

/// A reply keeps a record of this many passages of a file. Past that, the nearest are joined.
const MAX_RECORDED: usize = 100;

#[derive(Debug, Clone, Default)]
pub(crate) struct Ledger {
    pub(crate) receipts: Vec<Receipt>,
}

/// What it has been given of one.
#[derive(Debug, Clone)]
pub(crate) struct Receipt {
    pub(crate) alias: String,
    pub(crate) cid: Cid,
    pub(crate) extent: Extent,
    /// Known once its text or its pages have been looked at.
    pub(crate) page_count: Option<usize>,
    pub(crate) members: Arc<[Member]>,
    pages: BTreeSet<usize>,
    /// The bytes of its text, in order and apart from each other.
    passages: Vec<Range<u64>>,
    views: BTreeSet<View>,
    /// Pages of which the text has only a note.
    unread: Vec<PageRun>,
}

impl Ledger {
    pub(crate) fn of(&mut self, attachment: &Attachment) -> &mut Receipt {
        self.open(&attachment.alias, attachment.blob.cid)
    }

    fn open(&mut self, alias: &str, cid: Cid) -> &mut Receipt {
        let place = self.receipts.iter().position(|it| it.alias == alias && it.cid == cid).unwrap_or_else(|| {
            self.receipts.push(Receipt {
                alias: alias.to_owned(),
                cid,
                extent: Extent::None,
                page_count: None,
                members: Arc::default(),
                pages: BTreeSet::new(),
                passages: Vec::new(),
                views: BTreeSet::new(),
                unread: Vec::new(),
            });
            self.receipts.len() - 1
        });
        &mut self.receipts[place]
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        for theirs in &other.receipts {
            let ours = self.open(&theirs.alias, theirs.cid);
            ours.extent = ours.extent.max(theirs.extent);
            ours.page_count = ours.page_count.max(theirs.page_count);
            ours.pages.extend(&theirs.pages);
            ours.add_bytes(theirs.passages.iter().cloned());
            ours.views.extend(&theirs.views);
            if ours.members.is_empty() {
                ours.members = theirs.members.clone();
            }
            if ours.unread.is_empty() {
                ours.unread.clone_from(&theirs.unread);
            }
        }
    }

    /// Adds an earlier reply's record, of the attachments that are known here.
    pub(crate) fn recall(&mut self, given: &Given) {
        // The record may come from the user's own PDS.
        const MAX_PAGES: usize = 20_000;
        if let Some(receipt) = self.receipts.iter_mut().find(|it| it.alias == given.name && it.cid == given.cid) {
            receipt.extent = receipt.extent.max(given.extent);
            receipt.pages.extend(given.pages.iter().flat_map(|run| run.first..=run.last).take(MAX_PAGES));
            receipt.add_bytes(given.passages.iter().take(MAX_RECORDED).map(|&[start, end]| start..end));
            receipt.views.extend(given.page_pictures.iter().copied().map(View::Page));
            receipt.views.extend(given.pictures.iter().copied().map(View::Picture));
        }
    }

    pub(crate) fn record(&self) -> Vec<Given> {
        self.receipts.iter().map(Receipt::record).collect()
    }
}

impl Receipt {
    pub(crate) fn add_pages(&mut self, pages: impl IntoIterator<Item = usize>) {
        self.pages.extend(pages);
        if !self.pages.is_empty() {
            self.extent = self.extent.max(Extent::Part);
        }
    }

    pub(crate) fn add_bytes(&mut self, bytes: impl IntoIterator<Item = Range<u64>>) {
        self.passages.extend(bytes);
        self.passages = joined(std::mem::take(&mut self.passages), 0);
    }

    pub(crate) fn add_stretch(&mut self, stretch: &Stretch) {
        self.add_pages(stretch.pages.clone());
        self.add_bytes([stretch.bytes.clone()]);
    }

    pub(crate) fn add_passages(&mut self, layout: &Layout, passages: &BTreeSet<usize>) {
        self.page_count = self.page_count.max(Some(layout.pages));
        self.add_pages(passages.iter().map(|&passage| layout.passages[passage].page));
        self.add_bytes(passages.iter().map(|&passage| layout.passages[passage].bytes.clone()));
    }

    /// Whether it got any of these bytes, which begin on this page. An older record has only pages.
    pub(crate) fn has_bytes(&self, bytes: &Range<u64>, page: usize) -> bool {
        let next = self.passages.get(self.passages.partition_point(|it| it.end <= bytes.start));
        let has_all_of_page = self.passages.is_empty() || self.extent == Extent::Whole || self.has_picture_of(page);
        next.is_some_and(|it| it.start < bytes.end) || has_all_of_page && self.has_page(page)
    }

    pub(crate) fn has_picture_of(&self, page: usize) -> bool {
        self.views.iter().any(|view| matches!(*view, View::Page(own) | View::Sheet(own, _) if own == page))
    }

    pub(crate) fn views(&self) -> impl Iterator<Item = View> {
        self.views.iter().copied()
    }

    pub(crate) fn add_view(&mut self, view: View) {
        self.views.insert(view);
        if view == View::Whole {
            self.extent = Extent::Whole;
        }
    }

    pub(crate) fn set_omissions(&mut self, omissions: &[Omission]) {
        let pages = omissions.iter().filter_map(|omission| match omission.what {
            Omitted::Pages { first, last } => Some(PageRun::new(first, last)),
            _ => None,
        });
        self.unread = pages.collect();
    }

    pub(crate) fn has_page(&self, page: usize) -> bool {
        let is_read = !self.unread.iter().any(|run| (run.first..=run.last).contains(&page));
        let has_text = is_read && (self.extent == Extent::Whole || self.pages.contains(&page));
        has_text || self.has_picture_of(page)
    }

    pub(crate) fn has_anything(&self) -> bool {
        self.extent != Extent::None || !self.views.is_empty()
    }

    fn record(&self) -> Given {
        let mut given = Given::new(self.alias.clone(), self.cid);
        given.extent = self.extent;
        if self.extent == Extent::Part {
            given.pages = runs(self.pages.iter().copied());
            let mut gaps: Vec<u64> = self.passages.windows(2).map(|pair| pair[1].start - pair[0].end).collect();
            gaps.sort_unstable_by(|a, b| b.cmp(a));
            let bridged = gaps.get(MAX_RECORDED - 1).copied().unwrap_or(0);
            given.passages = joined(self.passages.clone(), bridged).into_iter().map(|it| [it.start, it.end]).collect();
        }
        for &view in &self.views {
            match view {
                View::Page(page) | View::Sheet(page, _) => given.page_pictures.push(page),
                View::Picture(number) => given.pictures.push(number),
                View::Whole => {}
            }
        }
        given
    }
}

/// In order, with those as one that are no more than `gap` apart.
fn joined(mut ranges: Vec<Range<u64>>, gap: u64) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let is_joined = next.start <= kept.end.saturating_add(gap);
        kept.end = if is_joined { kept.end.max(next.end) } else { kept.end };
        is_joined
    });
    ranges
}

/// Rising numbers, as runs.
pub(crate) fn runs(numbers: impl IntoIterator<Item = usize>) -> Vec<PageRun> {
    let mut runs: Vec<PageRun> = Vec::new();
    for number in numbers {
        match runs.last_mut() {
            Some(run) if number <= run.last + 1 => run.last = number,
            _ => runs.push(PageRun::new(number, number)),
        }
    }
    runs
}

/// "page 3", or "pages 3, 5-9 and 40 more".
pub(crate) fn spelled(noun: &str, numbers: &BTreeSet<usize>) -> String {
    const MAX_RUNS: usize = 16;
    let runs = runs(numbers.iter().copied());
    let (named, rest) = runs.split_at(runs.len().min(MAX_RUNS));
    let spell = |run: &PageRun| match run.last - run.first {
        0 => run.first.to_string(),
        _ => format!("{}-{}", run.first, run.last),
    };
    let plural = if numbers.len() == 1 { "" } else { "s" };
    let list = named.iter().map(spell).collect::<Vec<_>>().join(", ");
    match rest.iter().map(|run| run.last - run.first + 1).sum::<usize>() {
        0 => format!("{noun}{plural} {list}"),
        more => format!("{noun}{plural} {list} and {more} more"),
    }
}
