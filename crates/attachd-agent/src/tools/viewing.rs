//! `view_page`.

use attachd_core::{Error, Label, Outline, Page, Result, document::Cells};
use attachd_documents::AttachedFile;
use attachd_read::{Printed, View};

use super::{Effects, FileTools, Outcome, files::context_full, naming::Named};
use crate::{
    ledger::spelled,
    prompt::{Room, labelled, name_of, reason},
};

/// The most of one page's pictures that a call shows.
const MAX_PICTURES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) page: Option<usize>,
    pub(super) picture: Option<usize>,
    pub(super) range: Option<&'a str>,
}

impl FileTools<'_> {
    pub(super) async fn view_page(
        &self,
        named: &Named<'_>,
        wanted: Wanted<'_>,
        effects: &mut Effects,
    ) -> Result<Outcome> {
        let (file, mut room) = (named.file, self.output.room);
        let document = self.document(file)?;
        let views = views_of(named, &document, wanted).await?;
        let drawings = document.draw(&views[..views.len().min(MAX_PICTURES)], self.fit).await?;

        let mut outcome = Outcome::quoting(String::new(), [file]);
        let mut unshown: Vec<View> = views.iter().copied().skip(MAX_PICTURES).collect();
        for (&view, drawn) in views.iter().zip(drawings) {
            let name = name_of(&file.alias, view, 1);
            let content = match drawn {
                Ok(drawn) => labelled(&name, &drawn),
                Err(error) if views.len() == 1 => return Err(error),
                Err(error) => {
                    outcome.output += &format!("{name} could not be drawn. {}\n", reason(&error));
                    continue;
                }
            };
            if room.take(Room::of(&content, self.tariff)) {
                outcome.output += &format!("{name} follows these results. It is shown for this reply only.\n");
                outcome.pictures.extend(content);
                effects.fetched.of(file).add_view(view);
            } else {
                unshown.push(view);
            }
        }
        if outcome.output.is_empty() {
            return Ok(context_full(effects));
        }
        if !unshown.is_empty() {
            let pictures = spelled("picture", &unshown.iter().map(|view| view.number()).collect());
            outcome.output += &format!("There is no room here for {pictures}. Ask for one by its number.");
        }
        Ok(outcome)
    }
}

async fn views_of(named: &Named<'_>, document: &AttachedFile, wanted: Wanted<'_>) -> Result<Vec<View>> {
    if named.member.is_some() {
        let page = Some(named.page(wanted.page.unwrap_or(1))?);
        return pictures_of(&document.outline().await?, Wanted { page, ..wanted });
    }
    if named.file.blob.mime_type.is_image() {
        return Ok(vec![View::Whole]);
    }
    let page = wanted.page.unwrap_or(1);
    match document.printed().filter(|_| wanted.picture.is_none()) {
        Some(Printed::Sheets) => return Ok(vec![sheet(&document.outline().await?, page, wanted.range)?]),
        None if !document.is_pdf() => return pictures_of(&document.outline().await?, wanted),
        _ => {}
    }
    match document.visuals().await?.page_count {
        Some(count) if !(1..=count).contains(&page) => {
            Err(Error::invalid(format!("There is no such page. The file has {count}.")))
        }
        _ => Ok(vec![View::Page(page)]),
    }
}

/// `range` is such as `B2:H40` or `Costs!B2:H40`.
fn sheet(outline: &Outline, page: usize, range: Option<&str>) -> Result<View> {
    let Some(range) = range else { return Ok(View::Sheet(page, None)) };
    let (name, cells) =
        range.rsplit_once('!').map_or((None, range), |(name, cells)| (Some(name.trim_matches('\'')), cells));
    let is_named =
        |it: &Page| matches!(&it.label, Label::Sheet(own) if name.is_some_and(|name| own.eq_ignore_ascii_case(name)));
    let page = if name.is_some() { outline.pages.iter().position(is_named).map(|index| index + 1) } else { Some(page) };
    let cells = Cells::parse(cells).ok_or_else(|| Error::invalid("A range is written as B2:H40."))?;
    Ok(View::Sheet(page.ok_or_else(|| Error::invalid("There is no sheet of that name."))?, Some(cells)))
}

fn pictures_of(outline: &Outline, Wanted { page, picture, .. }: Wanted<'_>) -> Result<Vec<View>> {
    // Where there are no pages, a page can only mean a picture.
    let picture = picture.or(page.filter(|_| outline.pages.len() <= 1));
    let marks = outline.pictures.iter().filter(|mark| match picture {
        Some(number) => mark.number == number,
        None => mark.page == page.unwrap_or(1),
    });
    let mut views: Vec<View> = marks.map(|mark| View::Picture(mark.number)).collect();
    views.sort();
    views.dedup();
    if views.is_empty() {
        let count = outline.pictures.iter().map(|mark| mark.number).max().unwrap_or(0);
        return Err(Error::invalid(format!(
            "There is no picture there. This file's pages are not drawn here. This file has {count} pictures, \
             and read_file has its text."
        )));
    }
    Ok(views)
}
