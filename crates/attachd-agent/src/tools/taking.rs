//! Which files of the turn's collections a call needs.

use attachd_core::{Notice, Part, Result};
use attachd_search::Query;
use serde_json::Value;

use super::{Arguments, Own};
use crate::{Reply, Turn, collections::SHORTLIST};

/// One call goes through no more files of a collection.
pub const MAX_GONE_THROUGH: usize = 200;

impl Turn<'_> {
    /// Lets a call reach the files that it is about. Gives what the model must be told of those that it will not.
    pub(super) async fn take_for(&self, arguments: Arguments<'_>, reply: &mut Reply<'_>) -> Result<String> {
        let names: Vec<&str> = ["name", "old", "new", "files"].iter().flat_map(|key| arguments.names(key)).collect();
        let mut note = String::new();
        for scope in &self.collections.scopes {
            let selection = scope.now().await?;
            match Own::named(arguments.tool) {
                Some(Own::RunPython) => {
                    let code = self.code(reply.parts());
                    self.take(selection.matching(|_, name| code.contains(name)));
                }
                _ if !names.is_empty() => {
                    self.take(selection.matching(|_, own| names.iter().any(|name| is_named(own, name))));
                }
                Some(Own::SearchFiles) => {
                    self.take(scope.shortlist(&Query::new([arguments.text("query")?.to_owned()]), SHORTLIST).await?);
                }
                Some(Own::FindText) => {
                    let having = scope.having(arguments.text("text")?, MAX_GONE_THROUGH).await?;
                    note += &narrowed_note(selection.counts.ready as usize, having.len());
                    self.take(having.into_iter().take(MAX_GONE_THROUGH));
                }
                Some(Own::ReviewFiles) => return self.take_for_review(arguments.text("question")?, reply).await,
                _ => {}
            }
        }
        Ok(note)
    }

    /// As [`Self::take_for`]. The user is told too.
    pub(super) async fn take_for_review(&self, question: &str, reply: &mut Reply<'_>) -> Result<String> {
        let mut note = String::new();
        for scope in &self.collections.scopes {
            let files = scope.shortlist(&Query::new([question.to_owned()]), MAX_GONE_THROUGH).await?;
            let (all, name) = (scope.now().await?.counts.ready as usize, scope.collection.name());
            if files.len() < all {
                let covers = format!("covers only the {} of its {all} files that best match", files.len());
                note += &format!("[The review of the collection {covers}. Say so.]\n");
                reply.notice(Notice::new("collection_searched", format!("The review of {name} {covers}.")));
            }
            self.take(files);
        }
        Ok(note)
    }

    /// All that the model has run, or is about to.
    pub(super) fn code(&self, reply: &[Part]) -> String {
        let code = |part: &Part| match part {
            Part::ToolCall(call) if call.tool == Own::RunPython.name() => {
                Some(serde_json::from_str::<Value>(&call.input).ok()?["code"].as_str()?.to_owned() + "\n")
            }
            _ => None,
        };
        self.history.iter().flat_map(|message| &message.parts).chain(reply).filter_map(code).collect()
    }
}

/// A model may name a file by its path in the sandbox, or a file within it.
fn is_named(own: &str, name: &str) -> bool {
    let name = name.strip_prefix("attachments/").unwrap_or(name);
    name.eq_ignore_ascii_case(own) || name.strip_prefix(own).is_some_and(|rest| rest.starts_with(['/', ':', '!']))
}

/// For a model that has looked for a phrase in a collection of `all` files, of which some are `having` its words.
pub fn narrowed_note(all: usize, having: usize) -> String {
    match having {
        _ if all <= MAX_GONE_THROUGH => String::new(),
        ..=MAX_GONE_THROUGH => {
            format!("[Of {all} files, the {having} that have these as whole words were searched.]\n")
        }
        _ => format!(
            "[{having} of {all} files have these words. Only {MAX_GONE_THROUGH} of them were searched, so the count \
             is too low.]\n"
        ),
    }
}
