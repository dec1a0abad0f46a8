//! What becomes of each claim of a reply.

use std::{ops::Range, sync::Arc};

use attachd_core::{Check, CheckKind, CheckStatus, CitationStatus, Document, Result, document::map::Contents};
use attachd_limits::Cores;
use attachd_read::View;
use attachd_search::figures::{self, Figure, Sighting};

use super::{Said, Source, citations::Cited, claims::Claim, looking::Claims, places::Places};

/// Of all of a reply's files together. What is not found in so much is unchecked.
const MAX_TEXT_BYTES: u64 = 64 << 20;
/// So many known figures on each side of one may be its operands.
const OPERANDS: usize = 40;
/// A result may be the operand of another that stands before it.
const PASSES: usize = 2;
/// Of a file's words that a citation gives.
const WORDS_BYTES: u64 = 300;

pub(super) struct Judge<'a> {
    pub(super) sources: &'a [Source],
    pub(super) said: Arc<Said>,
    pub(super) cores: &'a Cores,
}

/// What is known of a claim.
#[derive(Clone, Default)]
struct Evidence {
    /// In one of the user's files, by its number.
    found: Option<(usize, Sighting)>,
    is_users: bool,
    is_calculated: bool,
}

impl Judge<'_> {
    /// Each with its bytes in `text`. A citation is not `given` if what it is cited for was not.
    pub(super) async fn checks(
        &self,
        text: &str,
        all: Vec<Claim>,
        cited: &mut [Cited],
    ) -> Result<Vec<(Range<usize>, Check)>> {
        let text = text.to_owned();
        let claims = Arc::new(self.cores.run(move || Claims::new(&text, all)).await?);
        let mut evidence = self.in_conversation(&claims).await?;
        let has_read_all = self.in_files(&claims, cited, &mut evidence).await?;
        let asked = claims.clone();
        let evidence = self.cores.run(move || with_arithmetic(&asked.all, evidence)).await?;
        let mut checks = Vec::new();
        for (claim, evidence) in claims.all.iter().zip(&evidence) {
            if !evidence.is_users || evidence.found.is_some() {
                let own = &cited[claim.citations.clone()];
                checks.push((claim.bytes.clone(), self.check(claim, evidence, own, has_read_all).await?));
            }
        }
        for (index, cited) in cited.iter_mut().enumerate() {
            let own = claims.all.iter().zip(&evidence).filter(|(claim, _)| claim.citations.contains(&index));
            let is_here = |(source, it): &&(usize, Sighting)| {
                cited.source == Some(*source) && cited.places.iter().any(|place| place.contains(&it.bytes.start))
            };
            let here: Vec<&Sighting> =
                own.filter_map(|(_, it)| it.found.as_ref()).filter(is_here).map(|(_, it)| it).collect();
            self.settle(cited, &here).await?;
        }
        Ok(checks)
    }

    /// What the user wrote, and what code printed.
    async fn in_conversation(&self, claims: &Arc<Claims>) -> Result<Vec<Evidence>> {
        let (claims, said) = (claims.clone(), self.said.clone());
        let look = move || {
            let sight = |text: &str| -> Result<Vec<Option<Sighting>>> {
                // All of it counts as cited, so that a rounded figure needs no other tie.
                let all = |_| std::iter::once(0..text.len() as u64).collect();
                Ok(claims.sight(text, &Contents::of(&Document::map_of(""))?, all, &|_| true))
            };
            let each =
                sight(&said.by_user)?.into_iter().zip(sight(&said.by_code)?).map(|(by_user, by_code)| Evidence {
                    found: None,
                    is_users: by_user.is_some_and(|it| it.standing.is_exact),
                    is_calculated: by_code.is_some(),
                });
            Ok(each.collect())
        };
        self.cores.run(look).await?
    }

    /// The files that are cited go first. False if there was too much to read it all.
    async fn in_files(&self, claims: &Arc<Claims>, cited: &[Cited], evidence: &mut [Evidence]) -> Result<bool> {
        let is_cited = |source: usize| cited.iter().any(|it| it.source == Some(source));
        let mut order: Vec<usize> = (0..self.sources.len()).collect();
        order.sort_by_key(|&it| (!is_cited(it), !self.sources[it].receipt.has_anything()));
        let (mut room, mut has_read_all) = (MAX_TEXT_BYTES, true);
        for number in order {
            let source = &self.sources[number];
            if (evidence.is_empty() || !is_cited(number))
                && evidence.iter().all(|it| it.found.as_ref().is_some_and(|(_, it)| it.standing.is_given))
            {
                break;
            }
            let Some(text) = source.text().await else { continue };
            let length = text.contents.length.min(room);
            (room, has_read_all) = (room - length, has_read_all && length == text.contents.length);
            let of_claim = |claim: &Claim| -> Places {
                let own = cited[claim.citations.clone()].iter().filter(|it| it.source == Some(number));
                own.flat_map(|it| it.places.clone()).collect()
            };
            let places: Vec<Places> = claims.all.iter().map(of_claim).collect();
            let (words, contents) = (text.read(0..length).await?, text.contents.clone());
            let (claims, receipt) = (claims.clone(), source.receipt.clone());
            let look = move || {
                let is_given = |bytes: &Range<u64>| receipt.has_bytes(bytes, contents.page_at(bytes.start));
                claims.sight(&words, &contents, |claim| places[claim].clone(), &is_given)
            };
            for (evidence, sighting) in evidence.iter_mut().zip(self.cores.run(look).await?) {
                let best = evidence.found.as_ref().map(|(_, it)| it.standing);
                match sighting.filter(|it| Some(it.standing) > best) {
                    Some(_) if source.is_output => evidence.is_calculated = true,
                    Some(better) => evidence.found = Some((number, better)),
                    None => {}
                }
            }
        }
        Ok(has_read_all)
    }

    async fn check(&self, claim: &Claim, evidence: &Evidence, cited: &[Cited], has_read_all: bool) -> Result<Check> {
        let mut check = Check::default();
        check.kind = if claim.figure.is_some() { CheckKind::Figure } else { CheckKind::Quotation };
        check.cited = !cited.is_empty();
        let standing = evidence.found.as_ref().map(|(_, it)| it.standing);
        check.status = match standing {
            Some(it) if it.is_cited => CheckStatus::Found,
            Some(it) if it.is_exact && it.has_label && !check.cited => CheckStatus::Found,
            _ if evidence.is_calculated => CheckStatus::Calculated,
            Some(_) if check.cited => CheckStatus::Elsewhere,
            Some(_) => CheckStatus::Found,
            None if !has_read_all || self.may_be_in_a_picture(cited).await => CheckStatus::Unchecked,
            None => CheckStatus::NotFound,
        };
        if let Some((number, sighting)) = evidence.found.as_ref().filter(|_| check.status != CheckStatus::Calculated)
            && let Some(text) = self.sources[*number].text().await
        {
            let (receipt, location) = (&self.sources[*number].receipt, text.locate(sighting.bytes.clone()).await?);
            (check.name, check.cid) = (Some(receipt.alias.clone()), Some(receipt.cid));
            (check.page, check.line, check.place) = (Some(location.page), Some(location.line), location.place);
            (check.bounds, check.doubtful) = (location.bounds, location.is_doubtful);
        }
        Ok(check)
    }

    /// One of the cited pages or, without a citation, any.
    async fn may_be_in_a_picture(&self, cited: &[Cited]) -> bool {
        for (number, source) in self.sources.iter().enumerate() {
            let own: Vec<&Cited> = cited.iter().filter(|it| it.source == Some(number)).collect();
            if !cited.is_empty() && own.is_empty() {
                continue;
            }
            let is_cited = |page: usize| {
                own.is_empty()
                    || own.iter().any(|it| it.citation.pages.is_none_or(|run| (run.first..=run.last).contains(&page)))
            };
            let has_pictures = source.receipt.views().any(|view| matches!(view, View::Picture(_)));
            let marks =
                if has_pictures { source.document.outline().await.unwrap_or_default().pictures } else { Vec::new() };
            let shows = |view: View| match view {
                View::Picture(picture) => marks.iter().any(|mark| mark.number == picture && is_cited(mark.page)),
                view => is_cited(view.number()),
            };
            if source.is_image && source.receipt.has_anything() || source.receipt.views().any(shows) {
                return true;
            }
        }
        false
    }

    /// `here` is what was found at the citation's place, of all that it is cited for.
    async fn settle(&self, cited: &mut Cited, here: &[&Sighting]) -> Result<()> {
        if cited.citation.status == CitationStatus::Given
            && !here.is_empty()
            && !here.iter().any(|it| it.standing.is_given)
        {
            cited.citation.status = CitationStatus::NotGiven;
        }
        let Some((source, place)) = cited.source.zip(cited.places.first()) else { return Ok(()) };
        let Some(text) = self.sources[source].text().await else { return Ok(()) };
        let best = here.iter().rev().max_by_key(|it| it.bytes.end - it.bytes.start).map_or(place, |it| &it.bytes);
        let words = &mut cited.citation.words;
        let visit = |entry: &attachd_core::document::map::Entry<'_>| {
            let mut column = 0;
            for piece in
                entry.pieces.iter().filter(|it| it.start + it.span.text.len() as u64 + WORDS_BYTES > best.start)
            {
                let is_apart = std::mem::replace(&mut column, piece.column) != piece.column;
                let from =
                    piece.span.text.ceil_char_boundary(best.start.saturating_sub(piece.start + WORDS_BYTES) as usize);
                words.extend([if is_apart { " " } else { "" }, &piece.span.text[from..]]);
            }
            words.push('\n');
        };
        text.each_entry(best.start..best.end.min(best.start + WORDS_BYTES), visit).await?;
        *words = words[..words.floor_char_boundary(3 * WORDS_BYTES as usize)].trim().to_owned();
        Ok(())
    }
}

/// Marks the figures that follow from those which are known, unless they are where the reply says.
fn with_arithmetic(claims: &[Claim], mut evidence: Vec<Evidence>) -> Vec<Evidence> {
    for _ in 0..PASSES {
        for (index, claim) in claims.iter().enumerate() {
            let own = &evidence[index];
            // A figure that stands in a file under its label is not the result of those that were made from it.
            let is_read = |it: &Sighting| it.standing.is_cited || it.standing.is_exact && it.standing.has_label;
            let is_settled = own.is_calculated || own.found.as_ref().is_some_and(|(_, it)| is_read(it));
            let Some(figure) = claim.figure.as_ref().filter(|_| !is_settled) else { continue };
            let known = |other: usize| {
                let Evidence { found, is_users, is_calculated } = &evidence[other];
                let is_known = found.is_some() || *is_users || *is_calculated;
                claims[other].figure.as_ref().filter(|it| is_known && !is_year(it) && it.value() != figure.value())
            };
            let before: Vec<&Figure> = (0..index).rev().take(4 * OPERANDS).filter_map(known).take(OPERANDS).collect();
            let after: Vec<&Figure> =
                (index + 1..claims.len()).take(4 * OPERANDS).filter_map(known).take(OPERANDS).collect();
            let is_repeat = |other: usize| {
                evidence[other].is_calculated
                    && claims[other].figure.as_ref().is_some_and(|it| figure.is_rounding_of(it))
            };
            let near = index.saturating_sub(OPERANDS)..claims.len().min(index + OPERANDS);
            evidence[index].is_calculated =
                !is_year(figure) && (near.into_iter().any(is_repeat) || figures::follows(figure, &before, &after));
        }
    }
    evidence
}

fn is_year(figure: &Figure) -> bool {
    figure.is_count() && figure.bytes.len() == 4 && (1900.0..2100.0).contains(&figure.value())
}
