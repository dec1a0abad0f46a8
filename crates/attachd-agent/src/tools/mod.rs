//! The tools that attachd gives a model. They reach this conversation's files and nothing else.

mod comparing;
mod files;
mod finding;
mod naming;
mod python;
mod reading;
mod reviewing;
mod taking;
mod viewing;

use std::collections::BTreeSet;

use attachd_core::{Cid, Error, Part, Result};
use serde_json::{Value, json};

pub(crate) use self::files::{Effects, FileTools, reading_tools};
pub use self::taking::{MAX_GONE_THROUGH, narrowed_note};
use crate::{
    Reply, Settings, Tool, Turn,
    attachments::{self, Attachment},
    call_log::CallLine,
    prompt::{MAX_BYTES_A_TOKEN, Room, reason},
    request::Content,
    review::Review,
    sandbox::{Lease, Sandboxes},
    step::Call,
};

/// What an output takes beside the file's own text: its heading, its tags, and how to go on.
const FRAME_TOKENS: usize = 80;
/// Less of an output than this is of no use.
const MIN_OUTPUT_TOKENS: usize = 100;
/// One output takes no more than this share of a context, or this many tokens.
const CONTEXT_PARTS: usize = 5;
const MAX_OUTPUT_TOKENS: usize = 8000;

pub(crate) struct Toolbox<'a> {
    turn: &'a Turn<'a>,
    sandboxes: &'a Sandboxes,
    /// This turn's hold on its sandbox, once code has run.
    lease: Option<Lease>,
    pub(crate) offered: Vec<Tool>,
    files_made: usize,
    review: Review<'a>,
}

/// The most that a call may put into the context.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    room: Room,
    /// Of text.
    tokens: usize,
}

impl Output {
    pub(crate) fn within(room: Room, context_tokens: usize) -> Self {
        let room = room.with_tokens(room.tokens.saturating_sub(FRAME_TOKENS));
        let usual = (context_tokens / CONTEXT_PARTS).min(MAX_OUTPUT_TOKENS);
        Self { room, tokens: tokens_of_text(room).max(MIN_OUTPUT_TOKENS).min(usual) }
    }

    fn has_room_for_text(self) -> bool {
        tokens_of_text(self.room) >= MIN_OUTPUT_TOKENS
    }
}

fn tokens_of_text(room: Room) -> usize {
    room.tokens.min(room.bytes / MAX_BYTES_A_TOKEN)
}

/// A call's.
#[derive(Clone, Copy)]
pub(crate) struct Arguments<'a> {
    pub(crate) tool: &'a str,
    pub(crate) input: &'a Value,
}

impl<'a> Arguments<'a> {
    fn text(self, key: &str) -> Result<&'a str> {
        let missing = || Error::invalid(format!("{} needs a JSON object with the string `{key}`.", self.tool));
        self.input[key].as_str().ok_or_else(missing)
    }

    /// Small models give one name without its list.
    fn names(self, key: &str) -> Vec<&'a str> {
        let value = &self.input[key];
        let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        all.iter().filter_map(Value::as_str).filter(|name| !name.is_empty()).collect()
    }

    /// Small models quote their numbers.
    fn number(self, key: &str) -> Option<usize> {
        let value = &self.input[key];
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|number| number as usize)
    }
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
    FindText,
    ReviewFiles,
    CompareFiles,
    ViewPage,
    RunPython,
}

impl Own {
    const ALL: [Self; 7] = [
        Self::ReadFile,
        Self::SearchFiles,
        Self::FindText,
        Self::ReviewFiles,
        Self::CompareFiles,
        Self::ViewPage,
        Self::RunPython,
    ];

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|own| own.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::ReadFile => "read_file",
            Self::SearchFiles => "search_files",
            Self::FindText => "find_text",
            Self::ReviewFiles => "review_files",
            Self::CompareFiles => "compare_files",
            Self::ViewPage => "view_page",
            Self::RunPython => "run_python",
        }
    }
}

pub fn is_own_tool(name: &str) -> bool {
    Own::named(name).is_some()
}

fn tool(own: Own, description: String, properties: Value, required: &[&str]) -> Tool {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Tool { name: own.name().to_owned(), description: Some(description), parameters: Some(parameters), strict: None }
}

impl<'a> Toolbox<'a> {
    pub(crate) async fn new(turn: &'a Turn<'a>, settings: &'a Settings, sandboxes: &'a Sandboxes) -> Self {
        let mut offered = Vec::new();
        // The caller's settings come before attachd's tools.
        let is_ruled_out = turn.caller_tools.is_empty() && turn.model.providers.rules_out_tools(&turn.options);
        if turn.own_tools && turn.model.tools && !is_ruled_out {
            offered = reading_tools();
            offered.retain(|tool| turn.model.vision || tool.name != Own::ViewPage.name());
            offered.push(reviewing::tool());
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
        Self { turn, sandboxes, lease: None, offered, files_made: 0, review: Review::new(turn, settings) }
    }

    /// Runs a call, whose output has `room`. Its failure goes back to the model.
    pub(crate) async fn run(&mut self, call: &Call, room: Room, reply: &mut Reply<'_>) -> Outcome {
        let mut effects = Effects::default();
        // Any other name is the model's own words.
        let mut line = CallLine::of_tool(if is_own_tool(&call.name) { &call.name } else { "unknown" });
        let outcome = match call.parsed() {
            Some(input) => {
                self.outcome(Arguments { tool: &call.name, input: &input.into() }, room, &mut effects, reply).await
            }
            None => Err(Error::invalid("The arguments are no JSON object, so the tool was not run.")),
        };
        line.outcome = if outcome.as_ref().is_ok_and(|outcome| !outcome.failed) { "ok" } else { "failed" };
        reply.fetched.merge(&effects.fetched);
        effects.notices.into_iter().for_each(|notice| reply.notice(notice));
        outcome.unwrap_or_else(|error| Outcome { failed: true, ..format!("Error: {}", reason(&error)).into() })
    }

    async fn outcome(
        &mut self,
        arguments: Arguments<'_>,
        room: Room,
        effects: &mut Effects,
        reply: &mut Reply<'_>,
    ) -> Result<Outcome> {
        if self.offered.iter().all(|tool| tool.name != arguments.tool) {
            return Err(Error::invalid("There is no such tool."));
        }
        let Turn { model, documents, .. } = self.turn;
        let note = Box::pin(self.turn.take_for(arguments, reply)).await?;
        let attachments = self.turn.attachments(reply.parts());
        let attachments = &attachments::reachable(&attachments);
        let output = Output::within(room, model.context_tokens);
        let tools = FileTools { documents, attachments, output, fit: model.fit, tariff: model.meter.tariff() };
        let mut outcome = match Own::named(arguments.tool) {
            Some(Own::RunPython) => self.run_python(attachments, reply.parts(), arguments, output, effects).await,
            Some(Own::ReviewFiles) => Box::pin(self.review_files(&tools, arguments, reply)).await,
            _ => Box::pin(tools.run(arguments, effects)).await,
        }?;
        outcome.output.insert_str(0, &note);
        Ok(outcome)
    }
}
