//! The tools that read files. They need no turn, so an agent that runs elsewhere can use them too.

use attachd_core::{Error, Notice, Result};
use attachd_documents::{AttachedFile, ConversationDocuments};
use attachd_read::Fit;
use serde_json::json;

use super::{Arguments, Outcome, Output, Own, comparing, reading, tool, viewing};
use crate::{Tool, attachments::Attachment, ledger::Ledger, tariff::Tariff};

const CONTEXT_FULL: &str = "Your context is full, so no more can be read. Answer with what you have, and say so.";

/// For one call.
pub(crate) struct FileTools<'a> {
    pub(crate) documents: &'a ConversationDocuments,
    pub(crate) attachments: &'a [&'a Attachment],
    pub(crate) output: Output,
    /// The size of the pictures that the caller takes, and what they cost it.
    pub(crate) fit: Fit,
    pub(crate) tariff: Tariff,
}

/// What a call has shown the model of each file, and what the user is to be told.
#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) fetched: Ledger,
    pub(crate) notices: Vec<Notice>,
}

/// All but those that need a turn.
pub(crate) fn reading_tools() -> Vec<Tool> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let read = "Read an attached file's text, from a page or a line on. Both count from 1.";
    let search = "Find the passages of the attached files that best match some words.";
    let find = "List and count every place in the attached files that has a phrase.";
    let files = json!({"type": "array", "items": text});
    let compare = "List how two attached files differ, by paragraph, table row and word.";
    let view = "See a page or a slide of an attached file, a range of a sheet such as Costs!B2:H40, \
                what a text marks as [Picture N], or an attached image.";
    vec![
        tool(
            Own::ReadFile,
            read.to_owned(),
            json!({"name": text, "page": number, "line": number, "last_page": number}),
            &["name"],
        ),
        tool(Own::SearchFiles, search.to_owned(), json!({"query": text, "files": files}), &["query"]),
        tool(Own::FindText, find.to_owned(), json!({"text": text, "files": files, "from": number}), &["text"]),
        tool(Own::CompareFiles, compare.to_owned(), json!({"old": text, "new": text, "from": number}), &["old", "new"]),
        tool(
            Own::ViewPage,
            view.to_owned(),
            json!({"name": text, "page": number, "picture": number, "range": text}),
            &["name"],
        ),
    ]
}

impl FileTools<'_> {
    pub(crate) async fn run(&self, arguments: Arguments<'_>, effects: &mut Effects) -> Result<Outcome> {
        let named = async |key| self.named(arguments.text(key)?).await;
        let number = |key| arguments.number(key);
        match Own::named(arguments.tool) {
            Some(Own::ViewPage) => {
                let wanted = viewing::Wanted {
                    page: number("page"),
                    picture: number("picture"),
                    range: arguments.text("range").ok(),
                };
                self.view_page(&named("name").await?, wanted, effects).await
            }
            None | Some(Own::RunPython | Own::ReviewFiles) => Err(Error::invalid("There is no such tool.")),
            Some(_) if !self.output.has_room_for_text() => Ok(context_full(effects)),
            Some(Own::ReadFile) => {
                let (page, line) = (number("page").unwrap_or(1), number("line").unwrap_or(1));
                let from = reading::From { page, line, last_page: number("last_page") };
                self.read_file(&named("name").await?, from, effects).await
            }
            Some(Own::SearchFiles) => {
                self.search_files(arguments.text("query")?, &arguments.names("files"), effects).await
            }
            Some(Own::FindText) => {
                self.find_text(arguments.text("text")?, &arguments.names("files"), number("from").unwrap_or(1), effects)
                    .await
            }
            Some(Own::CompareFiles) => {
                let (old, new) = self.apart(named("old").await?, named("new").await?);
                let pair = comparing::Pair { old: &old, new: &new };
                self.compare_files(pair, number("from").unwrap_or(1), effects).await
            }
        }
    }

    pub(super) fn document(&self, attachment: &Attachment) -> Result<AttachedFile> {
        attachment.open(self.documents)
    }
}

pub(super) fn context_full(effects: &mut Effects) -> Outcome {
    let message = "The model's context is full, so it could not read all that it asked for.";
    effects.notices.push(Notice::new("context_full", message));
    Outcome { failed: true, ..CONTEXT_FULL.to_owned().into() }
}
