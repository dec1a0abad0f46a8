//! What documents show that their text lacks: pictures of pages, and the pictures within a file.
//!
//! If all fit they stand after their file's text, the same at every turn. If not, those that bear most on the
//! question follow it.

use std::collections::{BTreeMap, BTreeSet};

use attachd_core::Result;
use attachd_documents::Visual;
use attachd_read::{Drawn, View};
use attachd_search::Relevance;
use futures::{StreamExt, stream};

use super::{
    Room,
    budget::Planner,
    cost,
    fence::fence,
    files::{File, reason},
    images::labelled,
};
use crate::{ledger::spelled, model::PageImages, request::Content};

/// Texts that need no more than this share of the room, in percent, stay whole whatever pictures there are.
const WHOLE_TEXT_SHARE: usize = 65;
/// Longer ones keep this share for their passages, and never fewer than these tokens.
const TEXT_SHARE: usize = 35;
const TEXT_TOKENS: usize = 6000;
/// A page whose text has most of it, such as a doubtful table, displaces text only among this many best pages.
const DOUBTFUL_PLACES: usize = 3;
/// The note on the pictures that are not shown.
const NOTE_TOKENS: usize = 100;
/// Room is kept for this many.
const MAX_NOTES: usize = 3;
const MAX_IMAGES_FOR_TOOLS: usize = 4;
/// A model with `view_page` gets no more pictures than this that the question does not name,
const MAX_UNASKED: usize = 6;
/// and of more, only those whose page has this share of the best page's score.
const BEARING_SHARE: f32 = 0.7;
const MAX_RECOGNISED: usize = 12;

/// One of the files' visuals.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its file's place among the planner's.
    file: usize,
    visual: Visual,
    relevance: Relevance,
}

/// Drawings, or why there are none, by file and view.
type Drawings = BTreeMap<(usize, View), Result<Drawn>>;

impl Candidate {
    fn key(&self) -> (usize, View) {
        (self.file, self.visual.view)
    }
}

/// What a label calls a view.
pub(crate) fn name_of(alias: &str, view: View, page: usize) -> String {
    match view {
        View::Whole => alias.to_owned(),
        View::Page(page) => format!("{alias}, page {page}"),
        View::Sheet(sheet, None) => format!("{alias}, the top of sheet {sheet}"),
        View::Sheet(sheet, Some(cells)) => format!("{alias}, sheet {sheet}, {cells}"),
        View::Picture(number) if page > 1 => format!("{alias}, page {page}, Picture {number}"),
        View::Picture(number) => format!("{alias}, Picture {number}"),
    }
}

/// "the pictures of pages 3, 5-7", or "pictures 1-4 (pages 2, 9)".
fn listed(visuals: &[Visual]) -> String {
    let pages: BTreeSet<usize> = visuals.iter().map(|visual| visual.page).collect();
    if visuals.iter().any(|visual| matches!(visual.view, View::Page(_))) {
        return format!("the pictures, charts or layout of {}", spelled("page", &pages));
    }
    let pictures = spelled("picture", &visuals.iter().map(|visual| visual.view.number()).collect());
    if pages.last() > Some(&1) { format!("{pictures} (on {})", spelled("page", &pages)) } else { pictures }
}

impl Planner<'_> {
    fn sends_pictures(&self) -> bool {
        let model = self.prompter.turn.model;
        model.vision && model.page_images == PageImages::Auto
    }

    /// The images that pictures may be, beside those that `view_page` should have.
    fn images_for_pictures(&self) -> usize {
        let most = self.prompter.max_images;
        let for_tools = if self.prompter.can_view { (most / 4).min(MAX_IMAGES_FOR_TOOLS) } else { 0 };
        self.room.images.saturating_sub(for_tools)
    }

    /// The tokens to keep from one message's texts, for their pictures and those of newer files.
    pub(super) fn tokens_for_pictures(&self, files: &[File]) -> usize {
        let all = || files.iter().chain(&self.files);
        let with_visuals = all().filter(|file| !file.visuals.is_empty()).count().min(MAX_NOTES);
        let (artwork, doubtful): (Vec<&Visual>, Vec<&Visual>) =
            all().flat_map(|file| &file.visuals).partition(|it| it.shows.is_lost_in_text());
        let room = self.room_beside_tools().tokens;
        let texts: usize = files.iter().map(File::tokens).sum();
        let wanted = artwork.len() + if texts > room { doubtful.len().min(DOUBTFUL_PLACES) } else { 0 };
        let count = if self.sends_pictures() { wanted.min(self.images_for_pictures()) } else { 0 };
        let for_texts = if texts * 100 <= room * WHOLE_TEXT_SHARE {
            texts
        } else {
            (room * TEXT_SHARE / 100).max(TEXT_TOKENS).min(texts)
        };
        let (usual, spare) = (cost::of_usual_picture(self.prompter.tariff), room.saturating_sub(for_texts));
        (count.min(spare / usual) * usual + with_visuals * NOTE_TOKENS).min(spare)
    }

    /// `kept` is what the pictures may take from the passages of texts that are too long.
    pub(super) async fn add_pictures(&mut self, kept: usize) -> Result<()> {
        let files = self.files.iter().enumerate();
        let mut candidates: Vec<Candidate> = files
            .flat_map(|(file, it)| it.visuals.iter().map(move |&visual| (file, visual)))
            .map(|(file, visual)| Candidate { file, visual, relevance: Relevance::default() })
            .collect();
        if candidates.is_empty() {
            return Ok(());
        }
        if !self.sends_pictures() {
            self.do_without(&candidates).await;
            return Ok(());
        }
        let is_contested = self.files.iter().any(File::is_too_long);
        let free = Room { images: self.images_for_pictures(), ..self.room_beside_tools() };
        let mut room = free.with_tokens(if is_contested { kept.min(free.tokens) } else { free.tokens });
        if is_contested {
            room.bytes = room.bytes.saturating_sub((free.tokens * 5).min(free.bytes / 2));
        }
        let notes = self.files.iter().filter(|file| !file.visuals.is_empty()).count().min(MAX_NOTES) * NOTE_TOKENS;

        let mut drawings = Drawings::new();
        let is_sparing = self.prompter.can_view && (is_contested || candidates.len() > MAX_UNASKED);
        if !is_sparing && self.likely_count(room) >= candidates.len() {
            self.draw(&candidates, &mut drawings).await;
            if self.holds_all(room, &candidates, &drawings) {
                self.show(&candidates, &candidates, &drawings, true);
                return Ok(());
            }
        }
        self.rank().await;
        self.sort(&mut candidates);
        // What the question names may take more from the text.
        let named = candidates.iter().filter(|it| it.relevance.is_named).count();
        let for_named = (named * (cost::of_usual_picture(self.prompter.tariff) + 64) + notes).min(free.tokens / 2);
        room.tokens = room.tokens.max(for_named).saturating_sub(notes);
        let is_wanted = |&(place, it): &(usize, &Candidate)| {
            !is_contested || it.visual.shows.is_lost_in_text() || it.relevance.is_named || place < DOUBTFUL_PLACES
        };
        let mut wanted: Vec<Candidate> = candidates.iter().enumerate().filter(is_wanted).map(|(_, it)| *it).collect();
        if is_sparing {
            self.keep_those_that_bear(&mut wanted);
        }
        let chosen = self.choose(&wanted, room, &mut drawings).await;
        self.show(&candidates, &chosen, &drawings, false);
        Ok(())
    }

    /// A model that can ask for a picture gets only those of the pages that match its question about as well as any.
    /// Where the words tell nothing, that is the first few.
    fn keep_those_that_bear(&self, sorted: &mut Vec<Candidate>) {
        let best = self.ranking.as_ref().map_or(0.0, |ranking| ranking.best_page_score());
        let is_about_all = self.prompter.query(self.prompter.asked.len() - 1).asks_for_summary();
        let has_no_text = |it: &Candidate| self.files[it.file].rank.is_none();
        let mut room = MAX_UNASKED;
        sorted.retain(|it| {
            let bears = (is_about_all || it.relevance.score >= BEARING_SHARE * best) && room > 0;
            room -= usize::from(bears);
            bears || it.relevance.is_named || has_no_text(it)
        });
    }

    /// How many pictures are worth drawing. Some are smaller than a page.
    fn likely_count(&self, room: Room) -> usize {
        room.images.min(room.tokens * 3 / 2 / cost::of_usual_picture(self.prompter.tariff))
    }

    fn holds_all(&self, mut room: Room, candidates: &[Candidate], drawings: &Drawings) -> bool {
        candidates.iter().all(|it| room.take(Room::of(&self.content(it, drawings), self.prompter.tariff)))
    }

    /// Puts the most relevant first. Where the question tells nothing, that is artwork, from the file's start.
    fn sort(&self, candidates: &mut [Candidate]) {
        for candidate in candidates.iter_mut() {
            let Some((ranking, &(_, file))) = self.ranking.as_ref().zip(self.files[candidate.file].rank.as_ref())
            else {
                let pages = self.prompter.query(self.prompter.asked.len() - 1).pages(usize::MAX);
                candidate.relevance.is_named = pages.contains(&candidate.visual.page);
                continue;
            };
            let Visual { page, at, .. } = candidate.visual;
            let has_pages = ranking.layout(file).pages > 1;
            candidate.relevance = match at {
                Some(at) if !has_pages => ranking.of_byte(file, at),
                _ => ranking.of_page(file, page),
            };
        }
        candidates.sort_by(|a, b| a.relevance.best_first(&b.relevance).then(a.visual.shows.cmp(&b.visual.shows)));
    }

    /// The first of `wanted` that fit, drawn a few at a time so that few are drawn in vain.
    async fn choose(&self, mut wanted: &[Candidate], mut room: Room, drawings: &mut Drawings) -> Vec<Candidate> {
        const ROUNDS: usize = 3;
        let usual = cost::of_usual_picture(self.prompter.tariff);
        let mut chosen = Vec::new();
        for _ in 0..ROUNDS {
            let count = room.images.min((room.tokens + usual / 4) / usual).min(wanted.len());
            let (next, rest) = wanted.split_at(count);
            self.draw(next, drawings).await;
            chosen.extend(
                next.iter().filter(|it| room.take(Room::of(&self.content(it, drawings), self.prompter.tariff))),
            );
            wanted = rest;
        }
        chosen
    }

    async fn draw(&self, candidates: &[Candidate], drawings: &mut Drawings) {
        for (place, file) in self.files.iter().enumerate() {
            let missing = candidates.iter().filter(|it| it.file == place && !drawings.contains_key(&it.key()));
            let views: Vec<View> = missing.map(|it| it.visual.view).collect();
            let drawn = file.document.draw(&views, self.prompter.turn.model.fit).await;
            let drawn = drawn.unwrap_or_else(|error| vec![Err(error); views.len()]);
            drawings.extend(views.into_iter().map(|view| (place, view)).zip(drawn));
        }
    }

    fn content(&self, candidate: &Candidate, drawings: &Drawings) -> Vec<Content> {
        let Some(Ok(drawn)) = drawings.get(&candidate.key()) else { return Vec::new() };
        let alias = &self.attachments[self.files[candidate.file].index].alias;
        labelled(&name_of(alias, candidate.visual.view, candidate.visual.page), drawn)
    }

    /// Adds the `chosen` of `all` in their files' order, and tells of the others.
    fn show(&mut self, all: &[Candidate], chosen: &[Candidate], drawings: &Drawings, is_in_place: bool) {
        let why_not =
            if self.prompter.can_view { "Only the likeliest are sent." } else { "The request has no room for them." };
        for place in (0..self.files.len()).rev() {
            let index = self.files[place].index;
            let attachment = &self.attachments[index];
            let mut own: Vec<&Candidate> = all.iter().filter(|it| it.file == place).collect();
            own.sort_by_key(|it| it.visual.view);
            let mut content = Vec::new();
            let (mut left_out, mut flawed) = (Vec::new(), Vec::new());
            let mut failed: BTreeMap<String, Vec<Visual>> = BTreeMap::new();
            for candidate in own {
                match drawings.get(&candidate.key()) {
                    Some(Err(error)) => failed.entry(reason(error)).or_default().push(candidate.visual),
                    Some(Ok(drawn)) if chosen.iter().any(|it| it.key() == candidate.key()) => {
                        content.extend(self.content(candidate, drawings));
                        self.plan.ledger.of(attachment).add_view(candidate.visual.view);
                        flawed.extend(drawn.flaw.as_ref().map(|_| candidate.visual));
                    }
                    _ => left_out.push(candidate.visual),
                }
            }
            if !flawed.is_empty() {
                let message = format!("In {}, {} could be drawn only in part.", attachment.name, listed(&flawed));
                self.loss(index, "picture_flawed", message);
            }
            self.spend_on_files(Room::of(&content, self.prompter.tariff));
            for (why, visuals) in failed {
                content.extend(self.tell(index, &visuals, &format!("Drawing failed. {why}"), false));
            }
            content.extend(self.tell(index, &left_out, why_not, self.prompter.can_view));
            let place = if is_in_place { &mut self.plan.shown[index] } else { &mut self.plan.closing };
            place.extend(content);
        }
    }

    /// Tells the user of visuals that are not sent, and gives the note that tells the model.
    fn tell(&mut self, index: usize, visuals: &[Visual], why: &str, can_view: bool) -> Option<Content> {
        if visuals.is_empty() {
            return None;
        }
        let (attachment, list) = (&self.attachments[index], listed(visuals));
        let (reach, advice) = match can_view {
            true => (" It can ask to see them.", "Call view_page to see one."),
            false => ("", "Say so if the answer may be there."),
        };
        let message = format!("The model was not shown {list} in {}. {why}{reach}", attachment.name);
        // The text has what any other page shows.
        if visuals.iter().any(|visual| visual.shows.is_lost_in_text()) {
            self.loss(index, "pictures_left_out", message);
        } else {
            self.notice("pictures_left_out", message);
        }
        // The list of files says so of them all.
        if self.lists_files() && self.files.iter().any(|file| file.index == index && file.is_too_long()) {
            return None;
        }
        self.afford(format!("[Not shown of {}: {list}. {why} {advice}]", attachment.alias))
    }

    /// For a model that is sent no pictures. One without vision gets the text of those within a file.
    async fn do_without(&mut self, candidates: &[Candidate]) {
        let has_vision = self.prompter.turn.model.vision;
        let why = if has_vision { "Pictures are turned off for this model." } else { "This model cannot read images." };
        let mut recognisable = if has_vision { 0 } else { MAX_RECOGNISED };
        for place in 0..self.files.len() {
            let visuals: Vec<Visual> = candidates.iter().filter(|it| it.file == place).map(|it| it.visual).collect();
            let views = visuals.iter().map(|it| it.view).filter(|view| matches!(view, View::Picture(_)));
            let views: Vec<View> = views.take(recognisable).collect();
            recognisable -= views.len();
            let has_text = self.add_recognised(place, views).await;
            let why = if has_text { format!("{why} OCR's text of some stands in.") } else { why.to_owned() };
            let index = self.files[place].index;
            let note = self.tell(index, &visuals, &why, self.prompter.can_view);
            self.plan.shown[index].extend(note);
        }
    }

    async fn add_recognised(&mut self, place: usize, views: Vec<View>) -> bool {
        let File { index, ref document, .. } = self.files[place];
        let attachment = &self.attachments[index];
        let each = stream::iter(views.clone()).map(|view| document.recognise(view));
        let texts: Vec<Result<String>> = each.buffered(2).collect().await;
        let mut room = self.room_beside_tools().share(3);
        let mut content = Vec::new();
        for (view, text) in views.into_iter().zip(texts) {
            let Some(text) = text.ok().filter(|text| !text.is_empty()) else { continue };
            let label = format!("[The text in Picture {}, as OCR read it]", view.number());
            let entry = [Content::Text(format!("{label}\n{}", fence(&attachment.blob, &text)))];
            if room.take(Room::of(&entry, self.prompter.tariff)) {
                content.extend(entry);
            }
        }
        let has_text = !content.is_empty();
        self.spend_on_files(Room::of(&content, self.prompter.tariff));
        self.plan.shown[index].extend(content);
        has_text
    }
}
