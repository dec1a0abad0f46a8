//! The tools that read files, lent to an agent that runs elsewhere.

use attachd_core::{Error, Part, Result};
use attachd_documents::ConversationDocuments;
use attachd_read::{Fit, Fitted};
use serde_json::Value;

use crate::{
    attachments::{self, Attachment},
    prompt::{Room, omitted_note, reason},
    request::Content,
    tariff::Tariff,
    tools::{Arguments, Effects, FileTools, Output},
};

/// Within what desktop agents take from one call.
const ROOM: Room = Room { tokens: 20_000, bytes: 4_000_000, images: 4 };
/// Taken for that of the other agent's model.
const CONTEXT_TOKENS: usize = 200_000;

/// A file, and the name that the agent calls it by.
pub struct NamedFile {
    pub name: String,
    pub part: Part,
}

pub enum Shown {
    Text(String),
    Image(Fitted),
}

/// Runs one of the [`crate::reading_tools`] on these files.
pub async fn use_tool(
    documents: &ConversationDocuments,
    files: Vec<NamedFile>,
    tool: &str,
    input: &Value,
) -> Result<Vec<Shown>> {
    let attachments: Vec<Attachment> =
        files.into_iter().filter_map(|file| Attachment::named(file.name, file.part)).collect();
    // No prompt has told this agent what a file lacks.
    let mut notes = Vec::new();
    for attachment in attachments.iter().filter(|_| tool == "read_file") {
        notes.extend(omitted_note(attachment, &attachment.open(documents)?.outline().await.unwrap_or_default()));
    }
    let tools = FileTools {
        documents,
        attachments: &attachments::reachable(&attachments),
        output: Output::within(ROOM, CONTEXT_TOKENS),
        fit: Fit::USUAL,
        tariff: Tariff::of_unknown_model(),
    };
    let mut effects = Effects::default();
    let outcome = tools.run(Arguments { tool, input }, &mut effects).await.map_err(|it| Error::invalid(reason(&it)))?;
    if outcome.failed {
        return Err(Error::invalid(outcome.output));
    }
    notes.extend(effects.notices.into_iter().map(|notice| format!("[{}]", notice.message)));
    let pictures = outcome.pictures.into_iter().filter_map(|content| match content {
        Content::Text(label) => Some(Shown::Text(label)),
        Content::Image(image) => Some(Shown::Image(image.0)),
        Content::CacheMark => None,
    });
    Ok([outcome.output].into_iter().chain(notes).map(Shown::Text).chain(pictures).collect())
}
