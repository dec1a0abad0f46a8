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
    /// Known only of a PDF.
    pub page_count: Option<usize>,
    printed_numbers: Vec<PrintedNumber>,
}

/// A page of a PDF, or a picture in another file.
#[derive(Debug, Clone, Copy)]
pub struct Visual {
    pub view: View,
    pub page: usize,
    pub shows: Shows,
    /// The byte of the text at which a picture is marked.
    pub at: Option<u64>,
}

impl Visuals {
    /// `survey` is an outline that is surveyed.
    pub(crate) fn of_pdf(survey: &Outline) -> Self {
        let all = survey.pages_to_see.iter().map(|it| Visual {
            view: View::Page(it.page),
            page: it.page,
            shows: it.shows,
            at: None,
        });
        Self {
            all: all.collect(),
            page_count: Some(survey.page_count),
            printed_numbers: survey.printed_numbers.clone(),
        }
    }

    pub(crate) fn of_outline(outline: &Outline) -> Self {
        let mut seen = HashSet::new();
        let firsts = outline.pictures.iter().filter(|mark| seen.insert(mark.number));
        let all = firsts.map(|mark| Visual {
            view: View::Picture(mark.number),
            page: mark.page,
            shows: Shows::Artwork,
            at: Some(mark.at),
        });
        Self { all: all.collect(), ..Self::default() }
    }

    /// Refuses a page or a picture that the file does not have.
    pub fn check(&self, view: View) -> Result<()> {
        match view {
            View::Page(page) if !(1..=self.page_count.unwrap_or(0)).contains(&page) => Err(Error::not_found("page")),
            View::Picture(_) if self.all.iter().all(|visual| visual.view != view) => Err(Error::not_found("picture")),
            _ => Ok(()),
        }
    }

    /// The pages that a person may mean by `number`: that place in the file, and the page printed with it.
    pub(crate) fn pages_called(&self, number: usize) -> impl Iterator<Item = usize> {
        let printed = self.printed_numbers.iter().filter(move |it| it.printed == number);
        [number].into_iter().chain(printed.map(|it| it.page).take(2))
    }
}

impl AttachedFile {
    pub async fn visuals(&self) -> Result<Visuals> {
        if !self.is_pdf() {
            return Ok(Visuals::of_outline(&self.outline().await?));
        }
        let outline = self.outline().await.unwrap_or_default();
        let this = self.clone();
        let survey = async move { this.workers().survey(&this.original().await?).await };
        let mut visuals = match outline.is_surveyed {
            true => Visuals::of_pdf(&outline),
            false => Visuals::of_pdf(&self.derive_json(SURVEY_KIND.to_owned(), survey).await?),
        };
        // Those of the files that are attached to it.
        visuals.all.extend(Visuals::of_outline(&outline).all);
        Ok(visuals)
    }
}
