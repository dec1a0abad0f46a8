//! Finds the citations in a reply, and checks each against its file and against what the model was given.

use std::ops::Range;

use attachd_core::{Citation, CitationStatus, Member, PageRun, Result};

use super::{
    Source,
    brackets::{self, Bracketed},
    places::{Places, Scope},
    spots::{self, QUOTES, Spot},
};
use crate::members;

pub(super) const MAX_CITATIONS: usize = 1000;
const MAX_PAGES_CITED: usize = 5000;
const SEPARATORS: [char; 7] = [',', '，', ':', '：', ' ', '#', '|'];
/// Without a page, only such a name tells a citation from other bracketed words.
const EXTENSIONS: [&str; 6] = ["pdf", "docx", "pptx", "xlsx", "csv", "txt"];

/// A citation, with what it means.
pub(super) struct Cited {
    pub(super) citation: Citation,
    /// Those of its brackets, in the reply's text.
    pub(super) bytes: Range<usize>,
    pub(super) source: Option<usize>,
    pub(super) places: Places,
}

/// A file that a citation names, and what follows the name.
struct Named<'a> {
    source: usize,
    member: Option<&'a Member>,
    rest: &'a str,
}

/// Those of one text of a reply, in order.
pub(super) async fn all(text: &str, code: &[Range<usize>], sources: &[Source]) -> Result<Vec<Cited>> {
    let mut all: Vec<Cited> = Vec::new();
    for Bracketed { bytes, inside, is_round } in brackets::all(text, code) {
        let is_inner = all.last().is_some_and(|last| last.bytes.end > bytes.start);
        let is_address = is_round && text[..bytes.start].ends_with(']');
        if is_inner || is_address || all.len() >= MAX_CITATIONS {
            continue;
        }
        let is_link = text[bytes.end..].starts_with('(');
        let mut last: Option<Named<'_>> = None;
        for item in items(inside, sources) {
            // "a.pdf, p. 3; p. 9"
            let goes_on =
                last.take().filter(|_| !matches!(spots::parse(item).first(), Some((_, Spot::Words(_))) | None));
            last = named(item, sources).or(goes_on.map(|last| Named { rest: item, ..last }));
            let found = match &last {
                Some(named) if is_link && named.rest.is_empty() => Vec::new(),
                Some(named) => of_file(named, &sources[named.source]).await?,
                None if is_round || is_link => Vec::new(),
                None => of_no_file(item),
            };
            let source = last.as_ref().map(|named| named.source);
            all.extend(found.into_iter().map(|(citation, places)| Cited {
                citation,
                bytes: bytes.clone(),
                source,
                places,
            }));
        }
    }
    Ok(all)
}

/// What semicolons part, but for those in a file's name.
fn items<'a>(mut inside: &'a str, sources: &[Source]) -> Vec<&'a str> {
    let mut items = Vec::new();
    loop {
        inside = inside.trim_start();
        let names = sources.iter().map(|it| &it.receipt.alias).filter(|name| inside.starts_with(name.as_str()));
        let name_end = names.map(String::len).max().unwrap_or(0);
        let Some((own, rest)) = inside[name_end..].split_once([';', '；']) else {
            items.push(inside.trim_end());
            return items;
        };
        items.push(inside[..name_end + own.len()].trim_end());
        inside = rest;
    }
}

/// Each way to part an item into a name and the rest, from the longest name.
fn partings(item: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = [item.len()].into_iter().chain(item.rmatch_indices(SEPARATORS).map(|(at, _)| at));
    ends.map(|end| (item[..end].trim().trim_matches(QUOTES), item[end..].trim_start_matches(SEPARATORS)))
}

fn named<'a>(item: &'a str, sources: &'a [Source]) -> Option<Named<'a>> {
    // As in "Source: a.pdf".
    let bare = item.split_once(": ").map(|(_, rest)| rest);
    [item].into_iter().chain(bare).flat_map(partings).find_map(|(name, rest)| {
        let own = name.strip_prefix("attachments/").unwrap_or(name);
        let (aliases, lower) = (|| sources.iter().map(|it| &it.receipt.alias), own.to_lowercase());
        let file = aliases().position(|it| it == own).or_else(|| aliases().position(|it| it.to_lowercase() == lower));
        let within = |(source, it): (usize, &'a Source)| {
            let member = members::named(&it.receipt.members, &it.receipt.alias, name)?;
            Some(Named { source, member: Some(member), rest })
        };
        file.map(|source| Named { source, member: None, rest })
            .or_else(|| sources.iter().enumerate().rev().find_map(within))
    })
}

fn of_no_file(item: &str) -> Vec<(Citation, Places)> {
    let cite = |name: &str, pages: Option<PageRun>| {
        let mut citation = Citation::default();
        (citation.name, citation.pages) = (name.trim_end_matches(SEPARATORS).to_owned(), pages);
        (citation, Places::new())
    };
    let is_file =
        |name: &str| name.rsplit_once('.').is_some_and(|(stem, it)| !stem.is_empty() && EXTENSIONS.contains(&it));
    let pages = |rest: &str| -> Vec<PageRun> {
        spots::parse(rest)
            .into_iter()
            .map_while(|(_, it)| if let Spot::Pages(run) = it { Some(run) } else { None })
            .collect()
    };
    let has_pages = |rest: &str| rest.starts_with(char::is_alphabetic) && !pages(rest).is_empty();
    let found = partings(item).filter(|&(name, rest)| !name.is_empty() && (is_file(name) || has_pages(rest))).last();
    match found.map(|(name, rest)| (name, pages(rest))) {
        Some((name, runs)) if runs.is_empty() => vec![cite(name, None)],
        Some((name, runs)) => runs.into_iter().map(|run| cite(name, Some(run))).collect(),
        None => Vec::new(),
    }
}

/// One for each place.
async fn of_file(named: &Named<'_>, source: &Source) -> Result<Vec<(Citation, Places)>> {
    let file = File { source, member: named.member };
    let spots = spots::parse(named.rest);
    // A heading may have a comma.
    if spots.len() > 1
        && let whole @ (_, places) = &file.of_spot(named.rest, &Spot::Words(named.rest), None).await?
        && !places.is_empty()
        && matches!(spots[0].1, Spot::Words(_))
    {
        return Ok(vec![whole.clone()]);
    }
    let mut found: Vec<(Citation, Places)> = Vec::new();
    let mut outer: Option<Range<u64>> = None;
    for (words, spot) in &spots {
        let narrows = matches!(spot, Spot::Cells(None, _) | Spot::Rows(_) | Spot::Paragraph(_));
        let within = outer.clone().filter(|_| narrows);
        let (citation, places) = file.of_spot(words, spot, within.clone()).await?;
        found.pop_if(|(_, last)| last.first() == within.as_ref() && within.is_some());
        if matches!(spot, Spot::Sheet(_) | Spot::Words(_)) {
            outer = places.first().cloned();
        }
        // After a page, a model often adds what it calls a table there.
        let is_remark = !found.is_empty() && matches!(spot, Spot::Words(_) | Spot::Numbered { word: Some(_), .. });
        found.extend((!is_remark || !places.is_empty()).then_some((citation, places)));
    }
    Ok(if found.is_empty() { vec![file.of_all().await] } else { found })
}

/// An attachment, or a file within it.
struct File<'a> {
    source: &'a Source,
    member: Option<&'a Member>,
}

impl File<'_> {
    fn citation(&self, pages: Option<PageRun>, status: CitationStatus) -> Citation {
        let mut citation = Citation::default();
        (citation.name, citation.cid) = (self.source.receipt.alias.clone(), Some(self.source.receipt.cid));
        (citation.member, citation.pages, citation.status) = (self.member.map(|it| it.path.clone()), pages, status);
        citation
    }

    /// Nothing, if it has no text.
    async fn scope(&self) -> Option<Scope<'_>> {
        let text = self.source.text().await?;
        let Some(member) = self.member else { return Some(Scope { text, bytes: 0..text.contents.length }) };
        let (first, last) = (member.pages.clone().next()?, member.pages.clone().last()?);
        Some(Scope { text, bytes: text.contents.page(first)?.start..text.contents.page(last)?.end })
    }

    async fn of_all(&self) -> (Citation, Places) {
        let receipt = &self.source.receipt;
        let pages =
            self.member.filter(|it| !it.pages.is_empty()).map(|it| PageRun::new(it.pages.start, it.pages.end - 1));
        let is_given =
            self.member.map_or(receipt.has_anything(), |it| it.pages.clone().any(|page| receipt.has_page(page)));
        (self.citation(pages, given_if(is_given)), Vec::from_iter(self.scope().await.map(|it| it.bytes)))
    }

    async fn of_spot(&self, words: &str, spot: &Spot<'_>, within: Option<Range<u64>>) -> Result<(Citation, Places)> {
        let scope = self.scope().await;
        if let Spot::Pages(run) = *spot {
            return self.of_pages(run, scope).await;
        }
        let scope = scope.map(|it| Scope { bytes: within.unwrap_or(it.bytes), ..it });
        let mut places = if let Some(scope) = &scope { scope.find(spot).await? } else { Places::new() };
        let missing = match spot {
            Spot::Time(_) => CitationStatus::NoSuchPage,
            Spot::Words(_) => CitationStatus::NotUnderstood,
            _ => CitationStatus::NoSuchPlace,
        };
        let mut citation = self.citation(None, missing);
        citation.place = Some(words.to_owned());
        // A table of contents has a clause's title, and no more of it.
        let longest = places.iter().map(|it| it.end - it.start).max().unwrap_or(0);
        places
            .retain(|it| !matches!(spot, Spot::Numbered { .. } | Spot::Words(_)) || 3 * (it.end - it.start) >= longest);
        if let Some((Scope { text, .. }, first)) = scope.zip(places.first()) {
            let page = |byte: u64| text.contents.page_at(byte);
            let given = places.iter().find(|it| self.source.receipt.has_bytes(it, page(it.start)));
            let place = given.unwrap_or(first);
            citation.status = given_if(given.is_some());
            citation.pages = Some(PageRun::new(page(place.start), page(place.end.saturating_sub(2).max(place.start))));
            citation.line = Some(text.locate(place.start..place.start + 2).await?.line);
        }
        Ok((citation, places))
    }

    /// A number is a page's place in the file. Failing that, it is the number that a page is printed with.
    async fn of_pages(&self, own: PageRun, scope: Option<Scope<'_>>) -> Result<(Citation, Places)> {
        let receipt = &self.source.receipt;
        let (before, count) = match self.member {
            Some(member) => (member.pages.start.saturating_sub(1), member.pages.len()),
            None => (0, scope.as_ref().map(|it| it.text.page_count()).max(receipt.page_count).unwrap_or(usize::MAX)),
        };
        let exists = own.first > 0 && (own.last <= count || receipt.has_picture_of(own.last));
        let mut runs = Vec::from_iter(exists.then(|| PageRun::new(before + own.first, before + own.last)));
        if self.member.is_none() && self.source.document.is_pdf() {
            let visuals = self.source.document.visuals().await.unwrap_or_default();
            let printed = visuals.pages_called(own.first).skip(1);
            runs.extend(
                printed
                    .map(|first| PageRun::new(first, first.saturating_add(own.last - own.first)))
                    .filter(|it| it.last <= count),
            );
        }
        let is_given = |run: &&PageRun| (run.first..=run.last).take(MAX_PAGES_CITED).all(|page| receipt.has_page(page));
        let citation = match (runs.iter().find(is_given), runs.first()) {
            (Some(&run), _) => self.citation(Some(run), CitationStatus::Given),
            (None, Some(&run)) => self.citation(Some(run), CitationStatus::NotGiven),
            (None, None) => self.citation(self.member.is_none().then_some(own), CitationStatus::NoSuchPage),
        };
        let contents = scope.as_ref().map(|it| &it.text.contents);
        let bytes = |run: &PageRun| Some(contents?.page(run.first)?.start..contents?.page(run.last)?.end);
        Ok((citation, runs.iter().filter_map(bytes).collect()))
    }
}

fn given_if(is_given: bool) -> CitationStatus {
    if is_given { CitationStatus::Given } else { CitationStatus::NotGiven }
}
