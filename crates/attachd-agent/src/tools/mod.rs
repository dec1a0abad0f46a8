//! The tools that attachd gives a model. They reach this conversation's files and nothing else.

mod python;
mod reading;

use attachd_core::{Error, Message, Notice, Part, Result, Role};
use attachd_documents::Position;
use serde_json::{Value, json};

use crate::{
    Reply, Tool, Turn, attachments,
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
    files_made: usize,
    /// The most that the current call may put into the context.
    output_tokens: usize,
}

/// What a call gave.
#[derive(Default)]
pub(crate) struct Outcome {
    pub(crate) output: String,
    pub(crate) failed: bool,
    pub(crate) files: Vec<Part>,
}

fn tool(name: &str, description: String, properties: Value, required: &str) -> Tool {
    let parameters = json!({"type": "object", "properties": properties, "required": [required]});
    Tool { name: name.to_owned(), description: Some(description), parameters: Some(parameters), strict: None }
}

impl<'a> Toolbox<'a> {
    pub(crate) async fn new(turn: &'a Turn<'a>, sandboxes: &'a Sandboxes) -> Self {
        let mut offered = Vec::new();
        // The caller's settings come before attachd's tools.
        let is_ruled_out = turn.caller_tools.is_empty() && turn.model.rules_out_tools(&turn.options);
        if turn.own_tools && turn.model.tools && !is_ruled_out {
            let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
            let read = "Read an attached file's text, from a page or a line on. Both count from 1.";
            offered.push(tool(
                "read_file",
                read.to_owned(),
                json!({"name": text, "page": number, "line": number}),
                "name",
            ));
            let search = "Find the passages of the attached files that best match some words.";
            offered.push(tool("search_files", search.to_owned(), json!({"query": text}), "query"));
            if turn.documents.may_stage()
                && let Ok(libraries) = sandboxes.libraries().await
            {
                offered.push(tool("run_python", python::description(libraries), json!({"code": text}), "code"));
            }
        }
        offered.retain(|ours| turn.caller_tools.iter().all(|theirs| theirs.name != ours.name));
        Self { turn, sandboxes, lease: None, offered, files_made: 0, output_tokens: 0 }
    }

    /// Runs a call, whose output has `room` tokens of the context. Its failure goes back to the model.
    pub(crate) async fn run(&mut self, call: &Call, room: usize, reply: &mut Reply<'_>) -> Outcome {
        let room = room.saturating_sub(FRAME_TOKENS);
        let usual = (self.turn.model.context_tokens / 5).min(8000);
        self.output_tokens = room.max(MIN_OUTPUT_TOKENS).min(usual);
        // Code is run for the files that it makes too.
        if room < MIN_OUTPUT_TOKENS && matches!(call.name.as_str(), "read_file" | "search_files") {
            let message = "The model's context is full, so it could not read all that it asked for.";
            reply.notice(Notice::new("context_full", message));
            return Outcome { output: CONTEXT_FULL.to_owned(), failed: true, files: Vec::new() };
        }
        self.dispatch(call, reply).await.unwrap_or_else(|error| Outcome {
            output: format!("Error: {}", for_model(&error)),
            failed: true,
            files: Vec::new(),
        })
    }

    async fn dispatch(&mut self, call: &Call, reply: &mut Reply<'_>) -> Result<Outcome> {
        let so_far = Message::new(Role::Assistant, reply.parts().to_vec());
        let messages: Vec<&Message> = self.turn.history.iter().chain([&so_far]).collect();
        let attachments = attachments::of(messages.iter().copied(), &self.turn.withheld);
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
        let from = Position { page: number("page").unwrap_or(1), line: number("line").unwrap_or(1) };
        let output = match self.offered.iter().find(|tool| tool.name == call.name).map(|_| call.name.as_str()) {
            Some("read_file") => self.read_file(&attachments, text("name")?, from).await?,
            Some("search_files") => self.search_files(&attachments, text("query")?).await?,
            Some(_) => return self.run_python(&attachments, &messages, text("code")?, reply).await,
            None => return Err(Error::invalid("There is no such tool.")),
        };
        Ok(Outcome { output, ..Outcome::default() })
    }
}

/// The server's own faults go to the log, and not into the conversation.
fn for_model(error: &attachd_core::Error) -> String {
    if error.kind() != attachd_core::ErrorKind::Internal {
        return error.to_string();
    }
    tracing::error!(%error, "a tool failed");
    "the tool failed.".to_owned()
}
