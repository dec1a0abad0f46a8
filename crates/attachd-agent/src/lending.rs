//! The tools that read files, lent to an agent that runs elsewhere.

use attachd_core::{Error, Part, Result};
use attachd_documents::{ConversationDocuments, Fitted};
use serde_json::Value;

use crate::{
    Model, Options, Reply, Turn,
    attachments::Attachment,
    prompt::{Room, omitted_note},
    request::Content,
    sandbox::Sandboxes,
    step::Call,
    tools::Toolbox,
};

/// Within what desktop agents take from one call.
const ROOM: Room = Room { tokens: 20_000, bytes: 4_000_000, images: 4 };

/// A file, and the name that the agent calls it by.
pub struct Shelved {
    pub name: String,
    pub part: Part,
}

pub enum Shown {
    Text(String),
    Image(Fitted),
}

pub(crate) struct Lender<'a> {
    /// Stands for the other agent's.
    pub(crate) model: &'a Model,
    pub(crate) sandboxes: &'a Sandboxes,
    pub(crate) documents: &'a ConversationDocuments,
}

impl Lender<'_> {
    pub(crate) async fn run(&self, files: Vec<Shelved>, tool: &str, arguments: &Value) -> Result<Vec<Shown>> {
        let turn = Turn {
            model: self.model,
            documents: self.documents,
            history: Vec::new(),
            carried: Default::default(),
            instructions: None,
            options: Options::default(),
            caller_tools: Vec::new(),
            own_tools: true,
            conversation: None,
            withheld: Vec::new(),
            shows_finish: true,
        };
        let attachments: Vec<Attachment> =
            files.into_iter().filter_map(|file| Attachment::named(file.name, file.part)).collect();
        // No prompt has told this agent what a file lacks.
        let mut notes = Vec::new();
        for attachment in attachments.iter().filter(|_| tool == "read_file") {
            notes.extend(omitted_note(attachment, &turn.document(attachment)?.outline().await.unwrap_or_default()));
        }
        let call = Call { name: tool.to_owned(), arguments: arguments.to_string(), ..Call::default() };
        let mut ignore = |_| {};
        let mut reply = Reply::new(&mut ignore);
        let outcome = Toolbox::for_files(&turn, self.sandboxes, attachments).run(&call, ROOM, &mut reply).await;
        if outcome.failed {
            return Err(Error::invalid(outcome.output.trim_start_matches("Error: ")));
        }
        notes.extend(reply.finish().notices.into_iter().map(|notice| format!("[{}]", notice.message)));
        let pictures = outcome.pictures.into_iter().filter_map(|content| match content {
            Content::Text(label) => Some(Shown::Text(label)),
            Content::Image(image) => Some(Shown::Image(image.0)),
            Content::CacheMark => None,
        });
        Ok([outcome.output].into_iter().chain(notes).map(Shown::Text).chain(pictures).collect())
    }
}
