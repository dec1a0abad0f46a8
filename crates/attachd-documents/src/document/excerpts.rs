//! Some of a document's passages as one text, in their order, with each gap marked.

use std::{collections::BTreeSet, ops::Range};

use attachd_core::{
    Result,
    document::marks::{self, GAP},
};
use attachd_search::{Index, Layout};
use futures::{StreamExt, TryStreamExt, stream};

use super::{AttachedFile, MappedText};

const READS_AT_ONCE: usize = 16;

impl AttachedFile {
    /// A text for each set of passages. Only those are read. After a gap the text goes on under its place, headings
    /// and table header.
    pub async fn excerpts(&self, index: &Index, sets: &[BTreeSet<usize>]) -> Result<Vec<String>> {
        let layout = &index.layout;
        let text = self.mapped_text().await?;
        let is_paged = layout.pages > 1 || self.is_pdf();
        let mut excerpts = Vec::new();
        for passages in sets {
            let each = stream::iter(runs(passages)).map(|run| written(&text, layout, run, is_paged));
            let excerpt: String = each.buffered(READS_AT_ONCE).try_collect().await?;
            let goes_on = passages.last().is_some_and(|last| last + 1 < layout.passages.len());
            excerpts.push(if goes_on { excerpt + GAP + "\n" } else { excerpt });
        }
        Ok(excerpts)
    }
}

impl MappedText {
    /// The text of each of a run of passages, as a model is sent it.
    pub(crate) async fn passages(&self, layout: &Layout, run: Range<usize>) -> Result<Vec<String>> {
        let passages = &layout.passages[run];
        let (Some(first), Some(last)) = (passages.first(), passages.last()) else { return Ok(Vec::new()) };
        let text = self.read(first.bytes.start..last.bytes.end).await?;
        let texts = passages.iter().map(|passage| {
            let [start, end] = [passage.bytes.start, passage.bytes.end].map(|at| (at - first.bytes.start) as usize);
            self.contents.shown(text.get(start..end).unwrap_or_default(), passage.bytes.start).into_owned()
        });
        Ok(texts.collect())
    }
}

fn runs(passages: &BTreeSet<usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for &passage in passages {
        match runs.last_mut() {
            Some(run) if run.end == passage => run.end += 1,
            _ => runs.push(passage..passage + 1),
        }
    }
    runs
}

async fn written(text: &MappedText, layout: &Layout, run: Range<usize>, is_paged: bool) -> Result<String> {
    let first = &layout.passages[run.start];
    let mut out = if run.start > 0 { format!("{GAP}\n") } else { String::new() };
    if is_paged {
        out += &format!("{} ", marks::page(first.page));
    }
    // A clause's whole number, and a row's, are not in their own text.
    let place = text.locate(first.bytes.start..first.bytes.start + 2).await?.place.filter(|_| run.start > 0);
    out += &format!("{}\n{}", marks::line(first.line, place.as_deref()), layout.lead(first));
    let mut page = first.page;
    for (passage, text) in layout.passages[run.clone()].iter().zip(text.passages(layout, run).await?) {
        if passage.page != page {
            out.truncate(out.trim_end().len());
            out += &format!("\n{}\n", marks::page(passage.page));
            page = passage.page;
        }
        out += &text;
    }
    out.truncate(out.trim_end().len());
    Ok(out + "\n")
}
