//! Finds the citations in a reply, and checks each against what the model was given.

use attachd_core::{Citation, CitationStatus, PageRun, Part};

use crate::{
    ledger::{Ledger, Receipt},
    members,
};

const MAX_CITATIONS: usize = 200;
const MAX_CITATION_BYTES: usize = 600;
const MAX_PAGES_CITED: usize = 5000;
const QUOTES: [char; 5] = ['"', '`', '*', '“', '”'];
/// Longest first.
const PAGE_WORDS: [&str; 8] = ["slides", "slide", "pages", "page", "pp.", "pp", "p.", "p"];

/// `ledger` has every attachment of the conversation.
pub(crate) fn check(parts: &[Part], ledger: &Ledger) -> Vec<Citation> {
    let texts = parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.as_text()?)));
    let mut citations = Vec::new();
    for (part, text) in texts.filter(|_| !ledger.receipts.is_empty()) {
        for Bracketed { start, inside } in bracketed(text) {
            for mut citation in inside.split(';').flat_map(|source| of_source(source.trim(), ledger)) {
                (citation.part, citation.start, citation.end) = (part, start, start + inside.chars().count() + 2);
                citations.push(citation);
            }
        }
    }
    citations.truncate(MAX_CITATIONS);
    citations
}

struct Bracketed<'a> {
    /// Of the opening bracket, in characters.
    start: usize,
    inside: &'a str,
}

/// What stands in square brackets, outside code. A name may have brackets of its own.
fn bracketed(text: &str) -> Vec<Bracketed<'_>> {
    let mut found = Vec::new();
    let mut line_start = 0;
    // The length of the fence that is open.
    let mut fence = None;
    for line in text.split_inclusive('\n') {
        let ticks = line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            Some(open) if ticks >= open => fence = None,
            None => in_line(line, line_start, &mut found),
            Some(_) => {}
        }
        line_start += line.chars().count();
    }
    found
}

fn in_line<'a>(line: &'a str, line_start: usize, found: &mut Vec<Bracketed<'a>>) {
    let mut is_code = false;
    // Where each bracket that is still open is, in bytes and in characters.
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (chars, (at, c)) in line.char_indices().enumerate() {
        match c {
            '`' if open.is_empty() => is_code = !is_code,
            '[' if !is_code => open.push((at, line_start + chars)),
            ']' => {
                let Some((open_at, start)) = open.pop().filter(|it| at - it.0 <= MAX_CITATION_BYTES) else { continue };
                while found.pop_if(|inner| inner.start > start).is_some() {}
                found.push(Bracketed { start, inside: &line[open_at + 1..at] });
            }
            _ => {}
        }
    }
}

/// One for each run of pages that "report.pdf, pp. 3-4, 9" names. None for what is no citation.
fn of_source(source: &str, ledger: &Ledger) -> Vec<Citation> {
    let (name, runs) = name_and_pages(source).or_else(|| name_and_minute(source)).unwrap_or((source, Vec::new()));
    let receipt = named(name, ledger).or_else(|| named(source.split_once(',')?.0, ledger));
    if let Some(citations) = receipt.is_none().then(|| of_member(name, &runs, ledger)).flatten() {
        return citations;
    }
    let cite = |pages: Option<PageRun>| {
        let mut citation = Citation::default();
        citation.name = receipt.map_or(name, |receipt| &receipt.alias).to_owned();
        citation.cid = receipt.map(|receipt| receipt.cid);
        citation.pages = pages;
        citation.status = receipt.map_or(CitationStatus::NoSuchFile, |receipt| status(receipt, pages));
        citation
    };
    if runs.is_empty() && (receipt.is_some() || is_documents_name(name)) {
        return vec![cite(None)];
    }
    runs.into_iter().map(Some).map(cite).collect()
}

/// A member's pages count from its own first.
fn of_member(name: &str, runs: &[PageRun], ledger: &Ledger) -> Option<Vec<Citation>> {
    let name = name.trim().trim_matches(QUOTES);
    let (receipt, member) =
        ledger.receipts.iter().rev().find_map(|it| Some((it, members::named(&it.members, &it.alias, name)?)))?;
    let (first, count) = (member.pages.start, member.pages.len());
    let cite = |own: Option<&PageRun>| {
        let mut citation = Citation::default();
        (citation.name, citation.cid) = (receipt.alias.clone(), Some(receipt.cid));
        citation.member = Some(member.path.clone());
        let run = own.copied().unwrap_or(PageRun::new(1, count.max(1)));
        let is_there = run.first > 0 && run.last <= count;
        citation.pages = is_there.then(|| PageRun::new(first + run.first - 1, first + run.last - 1));
        citation.status = match own {
            Some(_) if is_there => status(receipt, citation.pages),
            Some(_) => CitationStatus::NoSuchPage,
            None if member.pages.clone().any(|page| receipt.has_page(page)) => CitationStatus::Given,
            None => CitationStatus::NotGiven,
        };
        citation
    };
    Some(if runs.is_empty() { vec![cite(None)] } else { runs.iter().map(Some).map(cite).collect() })
}

/// A recording's pages are its minutes, so "call.mp3, 2:15" is on page 3.
fn name_and_minute(source: &str) -> Option<(&str, Vec<PageRun>)> {
    let (name, time) = source.rsplit_once(',')?;
    let (minutes, seconds) = time.trim().trim_start_matches("at ").split(['-', '–']).next()?.trim().rsplit_once(':')?;
    let minutes = minutes
        .split(':')
        .try_fold(0, |sum: usize, part| Some(sum.checked_mul(60)? + usize::from(part.parse::<u16>().ok()?)))?;
    (name.contains('.') && seconds.len() == 2).then(|| (name, vec![PageRun::new(minutes + 1, minutes + 1)]))
}

fn named<'a>(name: &str, ledger: &'a Ledger) -> Option<&'a Receipt> {
    let name = name.trim().trim_matches(QUOTES);
    let name = name.strip_prefix("attachments/").unwrap_or(name);
    let receipts = || ledger.receipts.iter();
    let lower = name.to_lowercase();
    receipts().find(|it| it.alias == name).or_else(|| receipts().find(|it| it.alias.to_lowercase() == lower))
}

/// Without a page, only such a name tells a citation from other bracketed words.
fn is_documents_name(name: &str) -> bool {
    const EXTENSIONS: [&str; 6] = ["pdf", "docx", "pptx", "xlsx", "csv", "txt"];
    name.rsplit_once('.').is_some_and(|(stem, extension)| !stem.is_empty() && EXTENSIONS.contains(&extension))
}

fn name_and_pages(source: &str) -> Option<(&str, Vec<PageRun>)> {
    source.match_indices([',', ' ', ':']).find_map(|(at, _)| {
        let runs = pages(after_page_word(source[at + 1..].trim_start())?);
        (!runs.is_empty() && at > 0).then(|| (source[..at].trim_end(), runs))
    })
}

fn after_page_word(text: &str) -> Option<&str> {
    let word = PAGE_WORDS.iter().find(|word| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word)))?;
    Some(text[word.len()..].trim_start())
}

fn pages(list: &str) -> Vec<PageRun> {
    let run = |item: &str| {
        let item = item.trim();
        let item = after_page_word(item).unwrap_or(item);
        let (first, rest) = leading_number(item)?;
        let second = rest.trim_start().strip_prefix(['-', '–', '—']).and_then(|rest| leading_number(rest.trim_start()));
        let last = second.map_or(first, |(last, _)| last);
        Some(PageRun::new(first.min(last), first.max(last)))
    };
    list.split([',', '&']).flat_map(|item| item.split(" and ")).map_while(run).collect()
}

fn leading_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

fn status(receipt: &Receipt, pages: Option<PageRun>) -> CitationStatus {
    let is_given = match pages {
        Some(run) if run.first == 0 || receipt.page_count.is_some_and(|count| run.last > count) => {
            return CitationStatus::NoSuchPage;
        }
        Some(run) => (run.first..=run.last).take(MAX_PAGES_CITED).all(|page| receipt.has_page(page)),
        None => receipt.has_anything(),
    };
    if is_given { CitationStatus::Given } else { CitationStatus::NotGiven }
}
