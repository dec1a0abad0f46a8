//! Checks a finished reply: its citations against what the model was given, and its figures and quotations against its
//! files. No model is asked, and the reply's text is not changed.

mod brackets;
mod citations;
mod claims;
mod looking;
mod places;
mod spots;
mod verdicts;

use attachd_core::{Extent, Message, Notice, Part, Result, Role};
use attachd_documents::{AttachedFile, MappedText};
use tokio::sync::OnceCell;

use self::{citations::MAX_CITATIONS, verdicts::Judge};
use crate::{Reply, Turn, attachments, is_own_tool, ledger::Receipt, prompt::reason};

const MAX_CHECKS: usize = 1000;

/// A file that a reply may draw on.
struct Source {
    document: AttachedFile,
    /// What the model has been given of it, for this reply or an earlier one.
    receipt: Receipt,
    is_image: bool,
    /// Code made it.
    is_output: bool,
    text: OnceCell<Option<MappedText>>,
}

/// The texts of a conversation that are neither files nor the model's own words.
#[derive(Default)]
struct Said {
    /// By the user, the caller and the caller's tools.
    by_user: String,
    by_code: String,
    /// The code that was run.
    code: String,
}

impl Source {
    async fn text(&self) -> Option<&MappedText> {
        self.text.get_or_init(async || self.document.mapped_text().await.ok()).await.as_ref()
    }
}

impl Said {
    fn in_messages<'a>(messages: impl Iterator<Item = &'a Message>) -> Self {
        let mut said = Self::default();
        for message in messages {
            let mut tools = std::collections::HashMap::new();
            for part in &message.parts {
                let (all, text) = match part {
                    Part::Text(part) if message.role == Role::User => (&mut said.by_user, &part.text),
                    Part::ToolCall(call) => {
                        tools.insert(&call.call_id, call.tool.as_str());
                        if call.tool != "run_python" {
                            continue;
                        }
                        (&mut said.code, &call.input)
                    }
                    Part::ToolResult(result) => match tools.get(&result.call_id) {
                        Some(&"run_python") => (&mut said.by_code, &result.output),
                        Some(tool) if !is_own_tool(tool) => (&mut said.by_user, &result.output),
                        _ => continue,
                    },
                    _ => continue,
                };
                all.extend([text, "\n"]);
            }
        }
        said
    }

    /// Code may name a file, or go through its folder.
    fn has_opened(&self, alias: &str) -> bool {
        let goes_through =
            ["glob(", "listdir(", "scandir(", "iterdir(", "walk("].iter().any(|word| self.code.contains(word));
        goes_through || self.code.contains(alias)
    }
}

/// Gives the reply its citations and its checks.
pub(crate) async fn check(turn: &Turn<'_>, reply: &mut Reply<'_>) {
    if let Err(error) = check_all(turn, reply).await {
        reply.notice(Notice::new("reply_not_checked", format!("The reply could not be checked. {}", reason(&error))));
    }
}

async fn check_all(turn: &Turn<'_>, reply: &mut Reply<'_>) -> Result<()> {
    let message = Message::new(Role::Assistant, reply.parts().to_vec());
    let messages = || turn.history.iter().chain([&message]);
    let attachments = turn.attachments(&message.parts);
    if attachments.is_empty() {
        return Ok(());
    }
    let mut said = Said::in_messages(messages());
    said.by_user.extend(turn.instructions.as_deref());
    let (mut ledger, mut sources) = (reply.all_given(), Vec::new());
    for attachment in attachments::reachable(&attachments) {
        let mut receipt = ledger.of(attachment).clone();
        if attachment.is_output || said.has_opened(&attachment.alias) {
            receipt.extent = Extent::Whole;
        }
        let (is_image, is_output) = (matches!(attachment.part, Part::Image(_)), attachment.is_output);
        sources.push(Source {
            document: turn.document(attachment)?,
            receipt,
            is_image,
            is_output,
            text: OnceCell::new(),
        });
        said.by_user.extend([&attachment.alias, "\n"]);
    }
    let judge = Judge { sources: &sources, said: said.into(), cores: turn.documents.cores() };
    let (mut citations, mut checks) = (Vec::new(), Vec::new());
    for (part, text) in message.parts.iter().enumerate().filter_map(|(index, part)| Some((index, part.as_text()?))) {
        let code = brackets::code(text);
        let mut cited = citations::all(text, &code, &sources).await?;
        // A preview only repeats its prompt.
        let mut claims = if turn.model.is_preview() { Vec::new() } else { claims::all(text, &code, &cited) };
        claims.truncate(MAX_CHECKS.saturating_sub(checks.len()));
        let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
        let chars = |byte: usize| starts.partition_point(|&start| start < byte);
        for (bytes, mut check) in judge.checks(text, claims, &mut cited).await? {
            (check.part, check.start, check.end) = (part, chars(bytes.start), chars(bytes.end));
            checks.push(check);
        }
        for citations::Cited { mut citation, bytes, .. } in cited {
            (citation.part, citation.start, citation.end) = (part, chars(bytes.start), chars(bytes.end));
            citations.push(citation);
        }
    }
    citations.truncate(MAX_CITATIONS);
    reply.set_checked(citations, checks);
    Ok(())
}
