//! The tools that read files, lent to an agent that runs elsewhere.

use attachd_core::{Error, Part, Result};
use attachd_documents::ConversationDocuments;
use attachd_read::{Fit, Fitted};
use serde_json::{Value, json};

use crate::{
    Tool,
    attachments::{self, Attachment},
    prompt::{Room, fence, omitted_note, reason},
    request::Content,
    tariff::Tariff,
    tools::{Arguments, Effects, FileTools, Output, reading_tools},
};

/// Within what agents take from one call: 25,000 tokens for Claude Code, and 1 MB for Claude Desktop.
const ROOM: Room = Room { tokens: 20_000, bytes: 950_000, images: 4 };
/// Taken for that of the other agent's model.
const CONTEXT_TOKENS: usize = 200_000;

const OUTLINE: &str = "outline_file";
const OUTLINE_TOKENS: usize = 4000;

/// A file, and the name that the agent calls it by.
pub struct NamedFile {
    pub name: String,
    pub part: Part,
}

pub enum Shown {
    Text(String),
    Image(Fitted),
}

/// Those of a turn that only read, and one that stands for the outline in a prompt.
pub fn lent_tools() -> Vec<Tool> {
    let parameters = json!({"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]});
    let description = "Give a file's number of pages, its headings with their pages, and its first words.".to_owned();
    let outline =
        Tool { name: OUTLINE.to_owned(), description: Some(description), parameters: Some(parameters), strict: None };
    reading_tools().into_iter().chain([outline]).collect()
}

/// Runs one of the [`lent_tools`] on these files.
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
    for attachment in attachments.iter().filter(|_| tool == "read_file" || tool == OUTLINE) {
        notes.extend(omitted_note(attachment, &attachment.open(documents)?.outline().await.unwrap_or_default()));
    }
    if tool == OUTLINE {
        let file = attachments.first().ok_or_else(|| Error::invalid("outline_file needs the string `name`."))?;
        let overview = file.open(documents)?.index().await?.layout.overview(OUTLINE_TOKENS);
        let outline = format!("{}\n{}", file.alias, fence(&file.blob, &overview));
        return Ok([outline].into_iter().chain(notes).map(Shown::Text).collect());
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
