//! A request's messages and their blocks, as a history.

use std::collections::HashMap;

use attachd_agent::HiddenState;
use attachd_core::{Cid, FileName, Message, Part, Result, Role};
use serde_json::Value;

use crate::{
    account::Account,
    api::{
        fields::{MAX_ITEMS, list, refuse, string},
        inline::Intake,
        json::InlineFiles,
    },
    turns::{self, state_tokens},
};

/// A document, as a citation names it.
pub(super) struct Cited {
    /// `None` if its citations are not enabled.
    pub(super) cid: Option<Cid>,
    pub(super) title: Option<String>,
}

pub(super) struct History<'a> {
    pub(super) messages: Vec<Message>,
    pub(super) hidden_state: HashMap<usize, HiddenState>,
    pub(super) documents: Vec<Cited>,
    /// The texts of its system messages.
    pub(super) system: Vec<String>,
    account: &'a Account,
    intake: Intake<'a>,
}

fn unsupported(block: &Value, at: &str) -> attachd_core::Error {
    refuse(format!("{at}.type"), format!("{:.40} is not supported here.", block["type"].as_str().unwrap_or("null")))
}

impl<'a> History<'a> {
    pub(super) async fn read(account: &'a Account, messages: &Value, files: InlineFiles) -> Result<Self> {
        let (hidden_state, documents, system) = Default::default();
        let mut history = Self {
            messages: Vec::new(),
            hidden_state,
            documents,
            system,
            account,
            intake: Intake::new(account, files),
        };
        for (index, message) in list(messages, "messages", MAX_ITEMS)?.iter().enumerate() {
            let at = format!("messages.{index}");
            match message["role"].as_str() {
                Some("user") => history.add_question(&message["content"], &format!("{at}.content")).await?,
                Some("assistant") => history.add_reply(&message["content"], &format!("{at}.content")).await?,
                Some("system") => history.system.extend(texts(&message["content"], &format!("{at}.content"))?),
                _ => return Err(refuse(format!("{at}.role"), "must be user, assistant or system.")),
            }
        }
        if history.messages.is_empty() {
            return Err(refuse("messages", "there must be at least one."));
        }
        Ok(history)
    }

    async fn add_question(&mut self, content: &Value, at: &str) -> Result<()> {
        let mut parts = Vec::from_iter(content.as_str().map(Part::text));
        let blocks = if content.is_string() { &[] } else { list(content, at, MAX_ITEMS)? };
        for (index, block) in blocks.iter().enumerate() {
            let at = format!("{at}.{index}");
            if block["type"] != "tool_result" {
                parts.extend(self.block(block, &at).await?);
                continue;
            }
            let output = self.blocks(&block["content"], &format!("{at}.content")).await?;
            let files = turns::add_result(
                &mut self.messages,
                string(block, "tool_use_id", &at)?,
                output,
                block["is_error"] == true,
            );
            parts.extend(
                files.ok_or_else(|| {
                    refuse(format!("{at}.tool_use_id"), "this answers no call of the message before.")
                })?,
            );
        }
        if !parts.is_empty() {
            self.messages.push(Message::new(Role::User, parts));
        }
        Ok(())
    }

    async fn add_reply(&mut self, content: &Value, at: &str) -> Result<()> {
        let mut parts = Vec::from_iter(content.as_str().map(Part::text));
        let blocks = if content.is_string() { &[] } else { list(content, at, MAX_ITEMS)? };
        for (index, block) in blocks.iter().enumerate() {
            let at = format!("{at}.{index}");
            match block["type"].as_str() {
                Some("text") => parts.push(Part::text(string(block, "text", &at)?)),
                Some("tool_use") => {
                    let [id, name] = ["id", "name"].map(|key| string(block, key, &at).map(str::to_owned));
                    parts.push(Part::tool_call(id?, name?, block["input"].to_string()));
                }
                Some("thinking" | "redacted_thinking") => {
                    let hidden_state =
                        state_tokens::redeem(self.account, block["signature"].as_str().unwrap_or_default()).await;
                    self.hidden_state.extend(hidden_state.map(|hidden_state| (self.messages.len(), hidden_state)));
                }
                _ => return Err(unsupported(block, &at)),
            }
        }
        self.messages.push(Message::new(Role::Assistant, parts));
        Ok(())
    }

    async fn blocks(&mut self, content: &Value, at: &str) -> Result<Vec<Part>> {
        if let Some(text) = content.as_str() {
            return Ok(vec![Part::text(text)]);
        }
        let mut parts = Vec::new();
        for (index, block) in list(content, at, MAX_ITEMS)?.iter().enumerate() {
            parts.extend(self.block(block, &format!("{at}.{index}")).await?);
        }
        Ok(parts)
    }

    async fn block(&mut self, block: &Value, at: &str) -> Result<Vec<Part>> {
        let (source, source_at) = (&block["source"], format!("{at}.source"));
        let part = match (block["type"].as_str(), source["type"].as_str()) {
            (Some("text"), _) => Part::text(string(block, "text", at)?),
            (Some("search_result"), _) => {
                let (title, source) = (string(block, "title", at)?, string(block, "source", at)?);
                let found = texts(&block["content"], &format!("{at}.content"))?.join("\n\n");
                Part::text(format!("[Search result: {title} ({source})]\n{found}"))
            }
            // Every tool is offered from the start, deferred or not.
            (Some("tool_reference"), _) => Part::text(format!("[Tool: {}]", string(block, "tool_name", at)?)),
            (Some("image" | "document"), Some("url")) => {
                return Err(refuse(source_at, "remote URLs are not fetched. Upload the file, or send it in base64."));
            }
            (Some("document"), _) => return self.document(block, &source_at).await,
            (Some("image"), Some("file")) => {
                self.intake.by_id(string(source, "file_id", &source_at)?, None, at).await?
            }
            (Some("image"), _) => self.intake.image(string(source, "data", &source_at)?, at).await?,
            (Some("container_upload"), _) => self.intake.by_id(string(block, "file_id", at)?, None, at).await?,
            _ => return Err(unsupported(block, at)),
        };
        Ok(vec![part])
    }

    /// `at` is the place of its source.
    async fn document(&mut self, block: &Value, at: &str) -> Result<Vec<Part>> {
        let (source, title) = (&block["source"], block["title"].as_str());
        let name = title.map(|title| title.replace(['/', '\\'], "_").parse::<FileName>()).transpose()?;
        let extension = if source["media_type"] == "application/pdf" { "pdf" } else { "txt" };
        let or_usual = |name: Option<FileName>| name.map_or_else(|| format!("document.{extension}").parse(), Ok);
        let part = match source["type"].as_str() {
            Some("file") => self.intake.by_id(string(source, "file_id", at)?, name, at).await?,
            Some("base64") => {
                self.intake
                    .file(string(source, "data", at)?, source["media_type"].as_str(), or_usual(name)?, at)
                    .await?
            }
            Some("text") => self.intake.text(string(source, "data", at)?.to_owned(), or_usual(name)?, at).await?,
            Some("content") => {
                // Each block is a page, so that it can be cited.
                let pages = texts(&source["content"], &format!("{at}.content"))?.join("\u{c}");
                self.intake.text(pages, or_usual(name)?, at).await?
            }
            _ => return Err(unsupported(source, at)),
        };
        let cid = part.attachment().map(|(blob, _)| blob.cid).filter(|_| block["citations"]["enabled"] == true);
        self.documents.push(Cited { cid, title: title.map(str::to_owned) });
        Ok([part].into_iter().chain(block["context"].as_str().map(Part::text)).collect())
    }
}

/// Of a string, or of a list of text blocks.
pub(super) fn texts(content: &Value, at: &str) -> Result<Vec<String>> {
    if let Some(text) = content.as_str() {
        return Ok(vec![text.to_owned()]);
    }
    let blocks = list(content, at, MAX_ITEMS)?.iter().enumerate();
    blocks.map(|(index, block)| string(block, "text", &format!("{at}.{index}")).map(str::to_owned)).collect()
}
