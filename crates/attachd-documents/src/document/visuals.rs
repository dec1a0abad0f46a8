//! What a document shows that its text lacks.

use std::collections::HashSet;

use attachd_core::{Error, Outline, PrintedNumber, Result, Shows};
use attachd_read::View;

use super::AttachedFile;

/// Changes whenever a survey of the same PDF might.
const SURVEY_KIND: &str = "survey 2";

#[derive(Debug, Clone, Default)]
pub struct Visuals {
    /// In the file's order, each once.
    pub all: Vec<Visual>,
    /// Known only of a file whose pages can be drawn.
    pub page_count: Option<usize>,
    printed_numbers: Vec<PrintedNumber>,
    pictures: HashSet<usize>,
}

/// A page, a slide, or a picture within a file.
#[derive(Debug, Clone, Copy)]
pub struct Visual {
    pub view: View,
    pub page: usize,
    pub shows: Shows,
    /// The byte of the text at which a picture is marked.
    pub at: Option<u64>,
}

impl Visuals {
    /// `pages` is the outline that says which pages to see, if the file's can be drawn.
    pub(crate) fn of(outline: &Outline, pages: Option<&Outline>) -> Self {
        let to_see = pages.iter().flat_map(|it| &it.pages_to_see);
        let whole = to_see.map(|it| Visual { view: View::Page(it.page), page: it.page, shows: it.shows, at: None });
        let mut all: Vec<Visual> = whole.collect();
        // A slide that is drawn whole shows its pictures.
        let drawn: HashSet<usize> = all.iter().map(|visual| visual.page).collect();
        let mut seen = HashSet::new();
        let marks = outline.pictures.iter().filter(|mark| !drawn.contains(&mark.page) && seen.insert(mark.number));
        all.extend(marks.map(|mark| Visual {
            view: View::Picture(mark.number),
            page: mark.page,
            shows: Shows::Artwork,
            at: Some(mark.at),
        }));
        Self {
            all,
            page_count: pages.map(|it| it.page_count),
            printed_numbers: pages.map(|it| it.printed_numbers.clone()).unwrap_or_default(),
            pictures: outline.pictures.iter().map(|mark| mark.number).collect(),
        }
    }

    /// Refuses a page or a picture that the file does not have.
    pub fn check(&self, view: View) -> Result<()> {
        match view {
            View::Page(page) if !(1..=self.page_count.unwrap_or(0)).contains(&page) => Err(Error::not_found("page")),
            View::Picture(number) if !self.pictures.contains(&number) => Err(Error::not_found("picture")),
            _ => Ok(()),
        }
    }

    /// The pages that a person may mean by `number`: that place in the file, and the page printed with it.
    pub fn pages_called(&self, number: usize) -> impl Iterator<Item = usize> {
        let printed = self.printed_numbers.iter().filter(move |it| it.printed == number);
        [number].into_iter().chain(printed.map(|it| it.page).take(2))
    }
}

impl AttachedFile {
    pub async fn visuals(&self) -> Result<Visuals> {
        if !self.is_pdf() {
            let outline = self.outline().await?;
            return Ok(Visuals::of(&outline, self.has_drawn_pages().then_some(&outline)));
        }
        let outline = self.outline().await.unwrap_or_default();
        let this = self.clone();
        let survey = async move { this.workers().survey(&this.original().await?).await };
        Ok(match outline.is_surveyed {
            true => Visuals::of(&outline, Some(&outline)),
            false => Visuals::of(&outline, Some(&self.derive_json(SURVEY_KIND.to_owned(), survey).await?)),
        })
    }
}
