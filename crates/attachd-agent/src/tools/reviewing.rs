//! `review_files`, which a model may call, and which a request may ask for.

use attachd_core::{Error, Message, Result, Role};
use attachd_read::Fit;
use serde_json::json;

use super::{Arguments, Effects, FileTools, Outcome, Output, Own, Toolbox, files::context_full, tokens_of_text};
use crate::{Reply, Tool, attachments, prompt::Room, step::is_blank};

pub(super) fn tool() -> Tool {
    let about = "Have every part of the attached files read for a question, and get what was found. \
        It is slow: use it for a summary, or when the answer must be complete.";
    let properties = json!({"question": {"type": "string"}, "files": {"type": "array", "items": {"type": "string"}}});
    super::tool(Own::ReviewFiles, about.to_owned(), properties, &["question"])
}

impl Toolbox<'_> {
    pub(super) async fn review_files(
        &mut self,
        tools: &FileTools<'_>,
        arguments: Arguments<'_>,
        reply: &mut Reply<'_>,
    ) -> Result<Outcome> {
        if !tools.output.has_room_for_text() {
            let mut effects = Effects::default();
            let outcome = context_full(&mut effects);
            effects.notices.into_iter().for_each(|notice| reply.notice(notice));
            return Ok(outcome);
        }
        let (files, failures) = tools.indexed(&arguments.names("files")).await?;
        if files.is_empty() {
            return Err(Error::invalid("There is no file with text."));
        }
        let findings =
            self.review.run(arguments.text("question")?, &files, tokens_of_text(tools.output.room), reply).await?;
        Ok(Outcome::quoting(failures + &findings, files.iter().map(|(file, _)| *file)))
    }

    /// The findings for the newest question, in at most `tokens`. Nothing, if the files are no longer than that.
    pub(crate) async fn review_all(&mut self, tokens: usize, reply: &mut Reply<'_>) -> Result<Option<String>> {
        let turn = self.turn;
        let mut questions = turn.history.iter().rev().filter(|it| it.role == Role::User).map(Message::text);
        let question = questions.find(|text| !is_blank(text)).unwrap_or_else(|| "What does it say?".to_owned());
        let note = turn.take_for_review(&question, reply).await?;
        let attachments = turn.attachments(&[]);
        let tools = FileTools {
            documents: turn.documents,
            attachments: &attachments::reachable(&attachments),
            output: Output::within(Room::default(), turn.model.context_tokens),
            fit: Fit::USUAL,
            tariff: turn.model.meter.tariff(),
        };
        let (files, failures) = tools.indexed(&[]).await?;
        let is_beyond_prompt = files.iter().any(|(file, _)| file.message >= turn.history.len());
        if files.iter().map(|(_, (_, index))| index.layout.tokens()).sum::<usize>() <= tokens && !is_beyond_prompt {
            return Ok(None);
        }
        let findings = Box::pin(self.review.run(&question, &files, tokens, reply)).await?;
        Ok(Some(format!("Notes on every part of the files, for this message:\n{note}{failures}{findings}")))
    }
}
