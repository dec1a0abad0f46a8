//! The note that ends a reply's text, for a product that shows nothing else: what the model did not get of the files,
//! what it cites that they do not have, and the files that its code made.

use attachd_core::{CheckKind, CheckStatus, Message, Notice, Part, Result, Role};
use attachd_store::File;

use crate::{App, links};

const START: &str = "> Note on files: ";
/// In each sentence. More are only counted.
const MAX_NAMES: usize = 5;

/// What a notice's loss comes to, for the user.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loss {
    Unread,
    LeftOut,
    PartlyRead,
    PartlyGiven,
    NotReturned,
}

impl Loss {
    /// Worst first.
    const ALL: [Self; 5] = [Self::Unread, Self::LeftOut, Self::PartlyRead, Self::PartlyGiven, Self::NotReturned];

    fn of(notice: &Notice) -> Self {
        match notice.code.as_str() {
            "file_unreadable" => Self::Unread,
            "files_left_out" | "file_withheld" => Self::LeftOut,
            "file_incomplete" => Self::PartlyRead,
            "output_left_out" => Self::NotReturned,
            _ => Self::PartlyGiven,
        }
    }

    fn sentence(self, names: &str) -> String {
        match self {
            Self::Unread => format!("{names} could not be read."),
            Self::LeftOut => format!("The model did not get {names}."),
            Self::PartlyRead => format!("Parts of {names} could not be read."),
            Self::PartlyGiven => format!("The model did not get all of {names}."),
            Self::NotReturned => format!("{names} could not be returned."),
        }
    }
}

/// One line of Markdown, unless there is nothing to tell. Links lead to `origin`.
pub(super) async fn of(
    app: &App,
    reply: &Message,
    notices: &[Notice],
    made: &[File],
    origin: &str,
) -> Result<Option<String>> {
    let mut sentences: Vec<String> = Loss::ALL.into_iter().filter_map(|loss| told(loss, notices)).collect();
    sentences.extend(not_found(reply));
    let mut links = Vec::new();
    for file in made {
        links.push(format!("[{}]({})", as_text(file.name.as_str()), links::to(file, app, origin).await?));
    }
    if !links.is_empty() {
        sentences.push(format!("Download {}.", links.join(", ")));
    }
    Ok((!sentences.is_empty()).then(|| format!("{START}{}", sentences.join(" "))))
}

/// Takes the note off a reply that has come back in a history. It is not the model's, who would learn to write one.
pub(super) fn remove(message: &mut Message) {
    for part in message.parts.iter_mut().filter(|_| message.role == Role::Assistant) {
        let Part::Text(part) = part else { continue };
        let text = part.text.trim_end();
        let last_line = text.rfind('\n').map_or(0, |end| end + 1);
        if text[last_line..].starts_with(START) {
            part.text.truncate(text[..last_line].trim_end().len());
        }
    }
}

/// Only what the reply cites a file for. Any other figure may be the model's own knowledge.
fn not_found(reply: &Message) -> Option<String> {
    const SHOWN_CHARS: usize = 60;
    let mut all: Vec<String> = Vec::new();
    for check in reply.checks.iter().filter(|check| check.cited && check.status == CheckStatus::NotFound) {
        let words = reply.words_of(check);
        let start: String = words.chars().take(SHOWN_CHARS).collect();
        let shown = as_text(&if start == words { words } else { format!("{start}…") });
        let shown = if check.kind == CheckKind::Quotation { format!("“{shown}”") } else { shown };
        all.extend((!all.contains(&shown)).then_some(shown));
    }
    let more = all.len().saturating_sub(MAX_NAMES);
    all.truncate(MAX_NAMES);
    all.extend((more > 0).then(|| format!("and {more} more")));
    (!all.is_empty()).then(|| format!("Cited, but not found in the files: {}.", all.join("; ")))
}

fn told(loss: Loss, notices: &[Notice]) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    let files = notices.iter().filter(|notice| Loss::of(notice) == loss).flat_map(|notice| &notice.files);
    let mut names: Vec<String> = files.filter(|name| seen.insert(*name)).map(|name| as_text(name)).collect();
    if names.len() > MAX_NAMES {
        let more = names.drain(MAX_NAMES - 1..).count();
        names.push(format!("{more} more files"));
    }
    let last = names.pop()?;
    Some(loss.sentence(&if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }))
}

/// A file's name must not become a link or a picture of its own.
fn as_text(words: &str) -> String {
    let escaped = |char: char| if "\\[]<>`".contains(char) { format!("\\{char}") } else { char.to_string() };
    words.replace('\n', " ").chars().map(escaped).collect()
}
