//! A request's input items, as messages.

use std::collections::HashMap;

use attachd_core::{FileName, Message, Part, Result, Role};
use serde_json::{Value, json};

use super::{Key, callers_tools};
use crate::{
    account::Account,
    api::{
        fields::{MAX_ITEMS, list, refuse, string},
        inline::{Intake, remote},
        json::InlineFiles,
    },
    responses::{Responses, Thread},
    turns::{self, state_tokens},
};

pub(super) struct Input<'a> {
    account: &'a Account,
    key: &'a Key,
    intake: Intake<'a>,
    thread: Thread,
    /// As they are listed later.
    items: Vec<Value>,
    /// The reply that further items are part of. One from an earlier response takes only the results of its calls.
    open_reply: Option<usize>,
    /// The files in tools' outputs, which follow all the results as the user's.
    from_tools: Vec<Part>,
    /// The output of each response that an item refers to.
    referred: HashMap<String, Value>,
}

impl<'a> Input<'a> {
    pub(super) fn new(account: &'a Account, key: &'a Key, thread: Thread, files: InlineFiles) -> Self {
        let intake = Intake::new(account, files);
        Self {
            account,
            key,
            intake,
            thread,
            items: Vec::new(),
            open_reply: None,
            from_tools: Vec::new(),
            referred: HashMap::new(),
        }
    }

    pub(super) async fn add_all(&mut self, input: Value) -> Result<()> {
        let input = if input.is_string() { json!([{"role": "user", "content": input}]) } else { input };
        for (index, item) in list(&input, "input", MAX_ITEMS)?.iter().enumerate() {
            let at = format!("input[{index}]");
            let is_reference = item["type"] == "item_reference" || item["type"].is_null() && item["role"].is_null();
            let referred = if is_reference { Some(self.referred(string(item, "id", &at)?, &at).await?) } else { None };
            let item = referred.as_ref().unwrap_or(item);
            self.add(item, &at).await?;
            self.items.push(as_listed(item, self.key.item("in", index)));
        }
        self.end_results();
        Ok(())
    }

    /// Adds the files of the code interpreter to the newest question.
    pub(super) async fn add_for_code(&mut self, ids: &[Value]) -> Result<()> {
        for id in ids {
            let part = self.by_id(id.as_str().unwrap_or_default(), None, "tools").await?;
            let is_there = self.thread.history.iter().any(|message| message.parts.contains(&part));
            let question = self.thread.history.iter_mut().rfind(|message| message.role == Role::User);
            question.filter(|_| !is_there).into_iter().for_each(|question| question.parts.push(part.clone()));
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> (Thread, Vec<Value>) {
        self.thread.uses = self.intake.uses;
        (self.thread, self.items)
    }

    async fn referred(&mut self, id: &str, at: &str) -> Result<Value> {
        let missing = || attachd_core::Error::not_found("item").with_field(at);
        let response = Key::of(id).ok_or_else(missing)?.response();
        if !self.referred.contains_key(&response) {
            let mut stored = Responses::new(self.account).get(&response).await.map_err(|_| missing())?;
            self.referred.insert(response.clone(), stored["output"].take());
        }
        self.referred[&response]
            .as_array()
            .into_iter()
            .flatten()
            .find(|item| item["id"] == id)
            .cloned()
            .ok_or_else(missing)
    }

    async fn add(&mut self, item: &Value, at: &str) -> Result<()> {
        let kind = item["type"].as_str().unwrap_or("message");
        if !kind.ends_with("_output") {
            self.end_results();
        }
        match kind {
            "message" => self.add_message(item, at).await?,
            "tool_search_call" | "tool_search_output" if item["execution"] == "server" => {}
            "function_call" | "custom_tool_call" | "tool_search_call" => {
                let (name, arguments) = callers_tools::called(item, at)?;
                let call = Part::tool_call(string(item, "call_id", at)?.to_owned(), name, arguments);
                self.reply().parts.push(call);
            }
            "function_call_output" | "custom_tool_call_output" => self.add_result(item, at).await?,
            "tool_search_output" => {
                let output = "Any tools that were found are now among yours.";
                self.add_result(&json!({"call_id": item["call_id"], "output": output}), at).await?;
            }
            // They are among the request's tools.
            "additional_tools" => {}
            "reasoning" => {
                let state = match (item["encrypted_content"].as_str(), item["id"].as_str()) {
                    (None, Some(id)) => self.referred(id, at).await.unwrap_or_default()["encrypted_content"].take(),
                    (state, _) => state.into(),
                };
                if let Some(hidden_state) = state_tokens::redeem(self.account, state.as_str().unwrap_or_default()).await
                {
                    self.reply();
                    self.thread.hidden_state.insert(self.thread.history.len() - 1, hidden_state);
                }
            }
            // What the model made of it is in its messages.
            "code_interpreter_call" | "file_search_call" | "web_search_call" => {}
            other => return Err(refuse(format!("{at}.type"), format!("items of type {other:.40} are not supported."))),
        }
        Ok(())
    }

    fn reply(&mut self) -> &mut Message {
        let history = &mut self.thread.history;
        let index = *self.open_reply.get_or_insert_with(|| {
            history.push(Message::new(Role::Assistant, Vec::new()));
            history.len() - 1
        });
        &mut history[index]
    }

    fn ask(&mut self, parts: Vec<Part>) {
        self.open_reply = None;
        self.thread.history.push(Message::new(Role::User, parts));
    }

    fn end_results(&mut self) {
        if !self.from_tools.is_empty() {
            let parts = std::mem::take(&mut self.from_tools);
            self.ask(parts);
        }
    }

    async fn add_message(&mut self, item: &Value, at: &str) -> Result<()> {
        let role = item["role"].as_str();
        let parts = self.content(&item["content"], &format!("{at}.content")).await?;
        if role != Some("user") && parts.iter().any(|part| part.attachment().is_some()) {
            return Err(refuse(format!("{at}.content"), "files go in user messages, and in the outputs of tools."));
        }
        match role {
            Some("user") => self.ask(parts),
            Some("assistant") => {
                self.reply().parts.extend(parts.into_iter().map(|part| in_phase(part, &item["phase"])))
            }
            Some("system" | "developer") => self.thread.system.push(Message::new(Role::User, parts).text()),
            _ => return Err(refuse(format!("{at}.role"), "must be system, developer, user or assistant.")),
        }
        Ok(())
    }

    async fn add_result(&mut self, item: &Value, at: &str) -> Result<()> {
        let id = string(item, "call_id", at)?;
        let parts = self.content(&item["output"], &format!("{at}.output")).await?;
        self.open_reply = None;
        let files = turns::add_result(&mut self.thread.history, id, parts, false);
        self.from_tools
            .extend(files.ok_or_else(|| refuse(format!("{at}.call_id"), "this answers no call before it."))?);
        Ok(())
    }

    async fn content(&mut self, content: &Value, at: &str) -> Result<Vec<Part>> {
        if let Some(text) = content.as_str() {
            return Ok(vec![Part::text(text)]);
        }
        let mut parts = Vec::new();
        for (index, part) in list(content, at, MAX_ITEMS)?.iter().enumerate() {
            parts.push(self.part(part, &format!("{at}[{index}]")).await?);
        }
        Ok(parts)
    }

    async fn part(&mut self, part: &Value, at: &str) -> Result<Part> {
        let name = part["filename"].as_str().map(str::parse::<FileName>).transpose()?;
        match (part["type"].as_str().unwrap_or("null"), part["file_id"].as_str()) {
            ("input_text" | "output_text" | "text", _) => string(part, "text", at).map(Part::text),
            ("refusal", _) => string(part, "refusal", at).map(Part::text),
            ("input_file", _) if !part["file_url"].is_null() => Err(remote(&format!("{at}.file_url"))),
            ("input_file" | "input_image", Some(id)) => self.by_id(id, name, at).await,
            ("input_file", None) => {
                self.intake.file(string(part, "file_data", at)?, None, name.unwrap_or_default(), at).await
            }
            ("input_image", None) => self.intake.image(string(part, "image_url", at)?, at).await,
            (other, _) => Err(refuse(format!("{at}.type"), format!("parts of type {other:.40} are not supported."))),
        }
    }

    async fn by_id(&mut self, id: &str, name: Option<FileName>, at: &str) -> Result<Part> {
        let part = self.intake.by_id(id, name, at).await?;
        self.thread.file_ids.extend(part.original().map(|(blob, _)| (blob.cid, id.to_owned())));
        Ok(part)
    }
}

fn in_phase(mut part: Part, phase: &Value) -> Part {
    if let (Part::Text(text), true) = (&mut part, phase.is_string()) {
        text.provider_data = Some(json!({"phase": phase}).to_string());
    }
    part
}

/// With an id, in its full form, and without the bytes of inline files or what the server's tools read in files.
fn as_listed(item: &Value, id: String) -> Value {
    let text_kind = if item["role"] == "assistant" { "output_text" } else { "input_text" };
    let without_data = |part: &Value| {
        let fields = part
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !matches!(key.as_str(), "file_data" | "image_url"));
        let mut listed = Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect());
        if part["type"] == "output_text" && part["annotations"].is_null() {
            listed["annotations"] = json!([]);
        }
        listed
    };
    let mut listed = json!({"id": id, "type": "message", "status": "completed"});
    let is_listed =
        |key: &str, value: &Value| !value.is_null() && !matches!(key, "encrypted_content" | "outputs" | "results");
    for (key, value) in item.as_object().into_iter().flatten().filter(|(key, value)| is_listed(key, value)) {
        listed[key] = match (key.as_str(), value) {
            ("content", Value::String(text)) => json!([without_data(&json!({"type": text_kind, "text": text}))]),
            ("content" | "output", Value::Array(parts)) => parts.iter().map(without_data).collect(),
            _ => value.clone(),
        };
    }
    listed
}
