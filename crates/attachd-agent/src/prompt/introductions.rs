//! What the model and the user are told of the files that do not fit. It is short however many they are.

use attachd_core::{Extent, Notice};
use attachd_search::{clip, count_tokens};

use super::{
    Room,
    budget::Planner,
    fence::fence,
    files::{File, Text},
};
use crate::request::Content;

/// More files than this share one list, and have no overviews.
const MAX_INTRODUCED: usize = 3;
const MAX_OVERVIEW_TOKENS: usize = 1200;
/// The list takes at most one part in this many of the context.
const LIST_PARTS: usize = 16;
/// A notice names no more files, and no more notices of one kind are given.
const MAX_NAMED: usize = 3;

impl Planner<'_> {
    /// Whether the files that do not fit are only listed.
    pub(super) fn lists_files(&self) -> bool {
        self.files.iter().filter(|file| file.is_too_long()).count() > MAX_INTRODUCED
    }

    /// Puts a description in the place of each table that does not fit. Code needs no more of it.
    pub(super) async fn describe_tables(&mut self) {
        let too_long: Vec<usize> = (0..self.files.len()).filter(|&it| self.files[it].is_too_long()).collect();
        for (takers, &place) in (1..=too_long.len()).rev().zip(&too_long) {
            let File { index, ref document, .. } = self.files[place];
            let Ok(Some(abridged)) = document.abridged().await else { continue };
            let attachment = &self.attachments[index];
            let content = [Content::Text(fence(&attachment.blob, &abridged))];
            let need = Room::of(&content, self.prompter.tariff);
            if !self.room_beside_tools().share(takers + usize::from(!self.prompter.can_run)).holds(need) {
                continue;
            }
            self.spend_on_files(need);
            self.plan.shown[index].splice(0..0, content);
            self.plan.ledger.of(attachment).extent = Extent::Part;
            let (text, advice, reach) = match self.prompter.can_run {
                true => (
                    Text::Described,
                    "Use run_python on parsed/NAME.table-N.csv for its rows.",
                    "can run code on all of it",
                ),
                false => (Text::Rows, "Rows that match a message follow it. You cannot count or add up the rest.", ""),
            };
            self.files[place].text = text;
            self.note(
                index,
                &format!("A table in this file is too long to show. {}", advice.replace("NAME", &attachment.alias)),
            );
            if self.prompter.can_run {
                let message = format!(
                    "{} does not fit in the model's context. The model got a description, and {reach}.",
                    attachment.name
                );
                self.loss(index, "file_excerpted", message);
            }
        }
    }

    /// Says in the files' places that they are not whole.
    pub(super) fn introduce(&mut self, too_long: &[usize]) {
        let advice = match self.prompter.can_read {
            true => "Use search_files, find_text and read_file for the rest, or review_files to cover all of it.",
            false => "Say so if the answer may be in the rest.",
        };
        let bare: Vec<usize> =
            too_long.iter().copied().filter(|&it| matches!(self.files[it].text, Text::TooLong)).collect();
        if self.lists_files() {
            let message_of = |place: usize| self.attachments[self.files[place].index].message;
            let groups: Vec<&[usize]> = bare.chunk_by(|&a, &b| message_of(a) == message_of(b)).collect();
            let tokens = self.prompter.turn.model.context_tokens / LIST_PARTS / groups.len().max(1).next_power_of_two();
            return groups.into_iter().for_each(|places| self.list_together(places, advice, tokens));
        }
        let floor = self.room_beside_tools().tokens * 3 / 4;
        for &place in bare.iter().rev() {
            let File { index, ref rank, .. } = self.files[place];
            let allowance = (self.prompter.turn.model.context_tokens / 50).clamp(100, MAX_OVERVIEW_TOKENS);
            let overview =
                rank.as_ref().map(|(it, _)| fence(&self.attachments[index].blob, &it.layout.overview(allowance)));
            let overview = Vec::from_iter(overview.map(Content::Text));
            let need = Room::of(&overview, self.prompter.tariff);
            if self.room_beside_tools().tokens >= floor + need.tokens {
                self.spend_on_files(need);
                self.plan.shown[index].splice(0..0, overview);
            }
            let note = "This file is too long to show whole, so parts are left out. Excerpts follow each message.";
            self.note(index, &format!("{note} {advice}"));
        }
    }

    /// One message's files, in the place of the first. The list takes at most `tokens`.
    fn list_together(&mut self, places: &[usize], advice: &str, tokens: usize) {
        let mut names = Vec::new();
        for &place in places {
            let File { index, ref rank, has_omissions, .. } = self.files[place];
            let pages = rank.as_ref().map(|(it, _)| it.layout.pages).filter(|&pages| pages > 1);
            let facts: Vec<String> = pages
                .map(|it| format!("{it} pp."))
                .into_iter()
                .chain(has_omissions.then(|| "parts unread".to_owned()))
                .collect();
            let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
            names.push(format!("{}{facts}", super::as_data(&self.attachments[index].alias)));
            self.take_back(index);
        }
        let all = names.join("\n");
        let list = clip(&all, tokens);
        let list = if list.len() < all.len() {
            format!("{}\n…", list.rsplit_once('\n').unwrap_or_default().0)
        } else {
            all.clone()
        };
        let note = format!(
            "[These {} attached files are too long to show whole. Excerpts of those that bear on a message follow it, \
             with few or none of their pictures. {advice}]\n{list}",
            places.len()
        );
        self.room.spend(Room::of_text(count_tokens(&note), note.len()));
        self.plan.shown[self.files[places[0]].index] = vec![Content::Text(note)];
    }

    /// One notice for all of them.
    pub(super) fn tell_share(&mut self, too_long: &[usize]) {
        let files = || too_long.iter().map(|&place| &self.files[place]);
        let all: usize = files().filter_map(|file| Some(file.rank.as_ref()?.0.layout.tokens())).sum();
        let percent =
            (100 * files().map(|file| file.tokens_given).sum::<usize>()).checked_div(all).map(|it| it.min(99));
        let names: Vec<String> = files().map(|file| self.attachments[file.index].name.to_string()).collect();
        let (verb, them) = if names.len() == 1 { ("does", "it") } else { ("do", "them") };
        let what = match percent {
            Some(0) => format!("the passages that best match your message, under 1% of {them}"),
            Some(percent) => format!("the passages that best match your message, about {percent}% of {them}"),
            None => "its start".to_owned(),
        };
        let reach = if self.prompter.can_read { "can read the rest with its tools" } else { "the rest was left out" };
        let message =
            format!("{} {verb} not fit in the model's context. The model got {what}, and {reach}.", named(&names));
        let mut notice = Notice::new("file_excerpted", message);
        (notice.percent, notice.tokens, notice.files) =
            (percent.map(|it| it as u8), percent.map(|_| all as u64), names);
        self.plan.notices.push(notice);
    }
}

fn named(names: &[String]) -> String {
    match names {
        [only] => only.clone(),
        [first @ .., last] if names.len() <= MAX_NAMED => format!("{} and {last}", first.join(", ")),
        _ => format!("{} files", names.len()),
    }
}

/// With one notice in the place of many of a kind.
pub(super) fn condensed(notices: Vec<Notice>) -> Vec<Notice> {
    let mut kinds: Vec<Vec<Notice>> = Vec::new();
    for notice in notices {
        match kinds.iter_mut().find(|kind| kind[0].code == notice.code) {
            Some(kind) => kind.push(notice),
            None => kinds.push(vec![notice]),
        }
    }
    for kind in kinds.iter_mut().filter(|kind| kind.len() > MAX_NAMED) {
        let others: Vec<Notice> = kind.drain(1..).collect();
        kind[0].message += &format!(" The like holds for {} more files.", others.len());
        kind[0].files.extend(others.into_iter().flat_map(|notice| notice.files));
    }
    kinds.concat()
}
