//! The tools that attachd gives a model. They reach this conversation's files and nothing else.

mod comparing;
mod naming;
mod python;
mod reading;
mod viewing;

use std::{collections::BTreeSet, sync::Arc};

use attachd_core::{Cid, Error, Message, Notice, Part, Result, Role};
use serde_json::{Value, json};

use crate::{
    Reply, Tool, Turn,
    attachments::{self, Attachment},
    prompt::{MAX_BYTES_A_TOKEN, Room, reason},
    request::Content,
    sandbox::{Lease, Sandboxes},
    step::Call,
};

/// What an output takes beside the file's own text: its heading, its tags, and how to go on.
const FRAME_TOKENS: usize = 80;
/// Less of an output than this is of no use.
const MIN_OUTPUT_TOKENS: usize = 100;
const CONTEXT_FULL: &str = "Your context is full, so no more can be read. Answer with what you have, and say so.";

pub(crate) struct Toolbox<'a> {
    turn: &'a Turn<'a>,
    sandboxes: &'a Sandboxes,
    /// This turn's hold on its sandbox, once code has run.
    lease: Option<Lease>,
    pub(crate) offered: Vec<Tool>,
    /// What the tools reach, if that is not the turn's own files.
    files: Option<Arc<[Attachment]>>,
    files_made: usize,
    /// The most that the current call may put into the context.
    output_tokens: usize,
}

/// What a call gave.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) output: String,
    pub(crate) failed: bool,
    /// The attachments that the output came from.
    pub(crate) sources: Vec<Cid>,
    pub(crate) files: Vec<Part>,
    /// For the model to see, with their labels.
    pub(crate) pictures: Vec<Content>,
}

impl From<String> for Outcome {
    fn from(output: String) -> Self {
        Self { output, ..Self::default() }
    }
}

impl Outcome {
    /// An output that came from these files.
    fn quoting<'a>(output: String, files: impl IntoIterator<Item = &'a Attachment>) -> Self {
        let sources: BTreeSet<Cid> = files.into_iter().map(|file| file.blob.cid).collect();
        Self { output, sources: sources.into_iter().collect(), ..Self::default() }
    }
}

#[derive(Clone, Copy)]
enum Own {
    ReadFile,
    SearchFiles,
    CompareFiles,
    ViewPage,
    RunPython,
}

impl Own {
    const ALL: [Self; 5] = [Self::ReadFile, Self::SearchFiles, Self::CompareFiles, Self::ViewPage, Self::RunPython];

    fn name(self) -> &'static str {
        match self {
            Self::ReadFile => "read_file",
            Self::SearchFiles => "search_files",
            Self::CompareFiles => "compare_files",
            Self::ViewPage => "view_page",
            Self::RunPython => "run_python",
        }
    }
}

pub fn is_own_tool(name: &str) -> bool {
    Own::ALL.iter().any(|own| own.name() == name)
}

fn tool(own: Own, description: String, properties: Value, required: &[&str]) -> Tool {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Tool {
        name: own.name().to_owned(),
        description: Some(description),
        parameters: Some(parameters.into()),
        strict: None,
    }
}

/// All but the one that runs code.
pub fn reading_tools() -> Vec<Tool> {
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let read = "Read an attached file's text, from a page or a line on. Both count from 1.";
    let search = "Find the passages of the attached files that best match some words.";
    let compare = "List how two attached files differ, by paragraph, table row and word.";
    let view = "See a page of an attached PDF, the pictures on a slide or page of another file, \
                the one that its text marks as [Picture N], or an attached image.";
    vec![
        tool(Own::ReadFile, read.to_owned(), json!({"name": text, "page": number, "line": number}), &["name"]),
        tool(Own::SearchFiles, search.to_owned(), json!({"query": text}), &["query"]),
        tool(Own::CompareFiles, compare.to_owned(), json!({"old": text, "new": text, "from": number}), &["old", "new"]),
        tool(Own::ViewPage, view.to_owned(), json!({"name": text, "page": number, "picture": number}), &["name"]),
    ]
}

impl<'a> Toolbox<'a> {
    pub(crate) fn for_files(turn: &'a Turn<'a>, sandboxes: &'a Sandboxes, files: Vec<Attachment>) -> Self {
        Self {
            turn,
            sandboxes,
            lease: None,
            offered: reading_tools(),
            files: Some(files.into()),
            files_made: 0,
            output_tokens: 0,
        }
    }

    pub(crate) async fn new(turn: &'a Turn<'a>, sandboxes: &'a Sandboxes) -> Self {
        let mut offered = Vec::new();
        // The caller's settings come before attachd's tools.
        let is_ruled_out = turn.caller_tools.is_empty() && turn.model.rules_out_tools(&turn.options);
        if turn.own_tools && turn.model.tools && !is_ruled_out {
            offered = reading_tools();
            offered.retain(|tool| turn.model.vision || tool.name != Own::ViewPage.name());
            if turn.documents.may_stage()
                && let Ok(libraries) = sandboxes.libraries().await
            {
                offered.push(tool(
                    Own::RunPython,
                    python::description(libraries),
                    json!({"code": {"type": "string"}}),
                    &["code"],
                ));
            }
        }
        offered.retain(|ours| turn.caller_tools.iter().all(|theirs| theirs.name != ours.name));
        Self { turn, sandboxes, lease: None, offered, files: None, files_made: 0, output_tokens: 0 }
    }

    /// Runs a call, whose output has `room`. Its failure goes back to the model.
    pub(crate) async fn run(&mut self, call: &Call, room: Room, reply: &mut Reply<'_>) -> Outcome {
        let room = room.with_tokens(room.tokens.saturating_sub(FRAME_TOKENS));
        let for_text = room.tokens.min(room.bytes / MAX_BYTES_A_TOKEN);
        let usual = (self.turn.model.context_tokens / 5).min(8000);
        self.output_tokens = for_text.max(MIN_OUTPUT_TOKENS).min(usual);
        let is_offered = self.offered.iter().any(|tool| tool.name == call.name);
        let outcome = match Own::ALL.into_iter().find(|own| is_offered && own.name() == call.name) {
            None => Err(Error::invalid("There is no such tool.")),
            // Code is run for the files that it makes too.
            Some(Own::ReadFile | Own::SearchFiles | Own::CompareFiles) if for_text < MIN_OUTPUT_TOKENS => {
                Ok(context_full(reply))
            }
            Some(own) => self.dispatch(own, call, room, reply).await,
        };
        outcome.unwrap_or_else(|error| Outcome { failed: true, ..format!("Error: {}", reason(&error)).into() })
    }

    async fn dispatch(&mut self, own: Own, call: &Call, room: Room, reply: &mut Reply<'_>) -> Result<Outcome> {
        let so_far = Message::new(Role::Assistant, reply.parts().to_vec());
        let messages: Vec<&Message> = self.turn.history.iter().chain([&so_far]).collect();
        let attachments =
            self.files.clone().unwrap_or_else(|| attachments::of(messages.iter().copied(), &self.turn.withheld).into());
        let attachments = attachments::reachable(&attachments);
        let input = call.input();
        let text = |key: &str| {
            input[key]
                .as_str()
                .ok_or_else(|| Error::invalid(format!("{} needs a JSON object with the string `{key}`.", call.name)))
        };
        // Small models quote their numbers.
        let number =
            |key: &str| input[key].as_f64().or_else(|| input[key].as_str()?.parse().ok()).map(|number| number as usize);
        match own {
            Own::ReadFile => {
                let from = reading::From { page: number("page").unwrap_or(1), line: number("line").unwrap_or(1) };
                self.read_file(&self.named(&attachments, text("name")?).await?, from, reply).await
            }
            Own::SearchFiles => self.search_files(&attachments, text("query")?, reply).await,
            Own::CompareFiles => {
                let old = &self.named(&attachments, text("old")?).await?;
                let new = &self.named(&attachments, text("new")?).await?;
                self.compare_files(comparing::Pair { old, new }, number("from").unwrap_or(1), reply).await
            }
            Own::ViewPage => {
                let wanted = viewing::Wanted { page: number("page"), picture: number("picture") };
                self.view_page(&self.named(&attachments, text("name")?).await?, wanted, room, reply).await
            }
            Own::RunPython => self.run_python(&attachments, &messages, text("code")?, reply).await,
        }
    }
}

fn context_full(reply: &mut Reply<'_>) -> Outcome {
    let message = "The model's context is full, so it could not read all that it asked for.";
    reply.notice(Notice::new("context_full", message));
    Outcome { failed: true, ..CONTEXT_FULL.to_owned().into() }
}
