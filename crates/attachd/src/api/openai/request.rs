//! A chat completion request as a turn.

use std::{collections::HashMap, sync::Arc};

use attachd_agent::{Carried, Model, Options, Tool};
use attachd_core::{Error, FileName, Message, Part, Result, Role};
use attachd_store::Spool;
use serde_json::{Map, Value};

use super::{find_model, refuse, settings};
use crate::{account::Account, pipeline::Received};

const MAX_FILES: usize = 500;
/// For messages, tools, and the parts of a message.
const MAX_ITEMS: usize = 20_000;
const MAX_CALLS: usize = 1000;

pub(super) struct Request {
    pub(super) model: Arc<Model>,
    pub(super) is_streamed: bool,
    pub(super) wants_usage: bool,
    pub(super) instructions: Option<String>,
    pub(super) history: Vec<Message>,
    pub(super) carried: HashMap<usize, Carried>,
    pub(super) tools: Vec<Tool>,
    pub(super) options: Options,
}

impl Request {
    pub(super) async fn parse(account: &Account, mut body: Map<String, Value>) -> Result<Self> {
        body.retain(|_, value| !value.is_null());
        let [model, messages, stream, stream_options, tools] =
            ["model", "messages", "stream", "stream_options", "tools"]
                .map(|key| body.shift_remove(key).unwrap_or_default());
        let model = find_model(account, model.as_str())?;
        let mut tools: Vec<Tool> =
            list(&tools, "tools", MAX_ITEMS)?.iter().enumerate().map(tool).collect::<Result<_>>()?;
        let options = settings::options(body, &model, &mut tools)?;
        if !tools.is_empty() && model.refuses_tools {
            return Err(refuse("tools", format!("the model {} takes no tools.", model.id)));
        }
        if !(stream.is_null() || stream.is_boolean()) {
            return Err(refuse("stream", "must be true or false."));
        }
        let mut request = Self {
            model,
            is_streamed: stream == true,
            wants_usage: stream_options["include_usage"] == true,
            instructions: None,
            history: Vec::new(),
            carried: HashMap::new(),
            tools,
            options,
        };
        let messages = list(&messages, "messages", MAX_ITEMS)?;
        if messages
            .iter()
            .filter_map(|message| message["content"].as_array())
            .flatten()
            .filter(|part| part["type"] != "text")
            .count()
            > MAX_FILES
        {
            return Err(refuse("messages", format!("a request may have at most {MAX_FILES} files and images.")));
        }
        // What the system says last, after the model's own words, is what there is to answer.
        let last_spoken = messages.iter().rposition(|message| !is_system(message));
        let reply_at = last_spoken.filter(|&last| messages[last]["role"] == "assistant").unwrap_or(usize::MAX);
        for (index, message) in messages.iter().enumerate() {
            let role = if index > reply_at { Some("user") } else { message["role"].as_str() };
            request.add(account, message, role, &format!("messages[{index}]")).await?;
        }
        if request.history.is_empty() {
            // A provider needs something to answer.
            let alone = request.instructions.take().ok_or_else(|| refuse("messages", "there must be at least one."))?;
            request.history.push(Message::new(Role::User, vec![Part::text(alone)]));
        }
        Ok(request)
    }

    async fn add(&mut self, account: &Account, message: &Value, role: Option<&str>, at: &str) -> Result<()> {
        let mut parts = Vec::new();
        match &message["content"] {
            Value::String(text) => parts.push(Part::text(text)),
            content => {
                for (index, part) in list(content, &format!("{at}.content"), MAX_ITEMS)?.iter().enumerate() {
                    parts.push(
                        content_part(account, part, message["role"] == "user", format!("{at}.content[{index}]"))
                            .await?,
                    );
                }
            }
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let joined = |parts: Vec<Part>| Message::new(Role::User, parts).text();
        match (role, self.history.last_mut()) {
            (Some("system" | "developer"), _) => {
                let earlier = self.instructions.take().map(|earlier| earlier + "\n\n");
                self.instructions = Some(earlier.unwrap_or_default() + &joined(parts));
            }
            (Some("user"), _) => {
                // Only OpenAI has a field for who is speaking.
                parts.splice(..0, message["name"].as_str().map(|name| Part::text(format!("{name}:"))));
                self.history.push(Message::new(Role::User, parts));
            }
            (Some("assistant"), _) => {
                let calls = list(&message["tool_calls"], &format!("{at}.tool_calls"), MAX_CALLS)?.iter();
                if let Some(field) = ["function_call", "audio"].into_iter().find(|field| !message[field].is_null()) {
                    return Err(refuse(format!("{at}.{field}"), "this is not supported."));
                }
                if !calls.clone().all(|call| call["function"]["name"].is_string()) {
                    return Err(refuse(format!("{at}.tool_calls"), "only calls of function tools are supported."));
                }
                parts.extend(message["refusal"].as_str().map(Part::text));
                parts.extend(calls.map(|call| {
                    Part::tool_call(
                        text(&call["id"]),
                        text(&call["function"]["name"]),
                        text(&call["function"]["arguments"]),
                    )
                }));
                if let Some(carried) = carried(account, message).await {
                    self.carried.insert(self.history.len(), carried);
                }
                self.history.push(Message::new(Role::Assistant, parts));
            }
            (Some("tool"), Some(asked))
                if asked
                    .parts
                    .iter()
                    .any(|part| matches!(part, Part::ToolCall(call) if message["tool_call_id"] == call.call_id)) =>
            {
                asked.parts.push(Part::tool_result(text(&message["tool_call_id"]), joined(parts), false));
            }
            (Some("tool"), _) => {
                return Err(refuse(format!("{at}.tool_call_id"), "this answers no call of the message before."));
            }
            _ => return Err(refuse(format!("{at}.role"), "must be system, developer, user, assistant or tool.")),
        }
        Ok(())
    }
}

fn is_system(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}

/// The state that went out with a message's first call.
async fn carried(account: &Account, message: &Value) -> Option<Carried> {
    account.take_back(message["tool_calls"][0]["extra_content"]["attachd"]["state"].as_str()?).await
}

fn list<'a>(value: &'a Value, at: &str, most: usize) -> Result<&'a [Value]> {
    let list = value
        .as_array()
        .map(Vec::as_slice)
        .or(value.is_null().then_some(&[]))
        .ok_or_else(|| refuse(at, "must be a list."))?;
    if list.len() > most { Err(refuse(at, format!("may have at most {most} items."))) } else { Ok(list) }
}

fn tool((index, tool): (usize, &Value)) -> Result<Tool> {
    let function = &tool["function"];
    let name = function["name"]
        .as_str()
        .ok_or_else(|| refuse(format!("tools[{index}]"), "only function tools, with a name, are supported."))?;
    let (description, parameters) =
        (function["description"].as_str().map(str::to_owned), function.get("parameters").cloned());
    Ok(Tool { name: name.to_owned(), description, parameters, strict: function["strict"].as_bool() })
}

async fn content_part(account: &Account, part: &Value, is_users: bool, at: String) -> Result<Part> {
    let name = part["file"]["filename"].as_str().map(str::parse::<FileName>).transpose()?;
    let url = part["image_url"].as_str().or(part["image_url"]["url"].as_str());
    match (part["type"].as_str(), part["file"]["file_id"].as_str(), part["file"]["file_data"].as_str().or(url)) {
        (Some(kind @ ("text" | "refusal")), ..) => {
            part[kind].as_str().map(Part::text).ok_or_else(|| refuse(at, "its text must be a string."))
        }
        (Some("file"), Some(id), None) if is_users => {
            let file = account.file_to_stage(id).await;
            let file = file.map_err(|error| error.with_field(at))?;
            account.part_or_bare(&file.blob, &name.unwrap_or(file.name)).await
        }
        (Some("file"), None, Some(data)) if is_users => {
            let received = inline(account, data, name.unwrap_or_default(), &at).await?;
            account.part_or_bare(&account.store(&received).await?, &received.name).await
        }
        (Some("image_url"), _, Some(data)) if is_users => {
            let received = inline(account, data, FileName::default(), &at).await?;
            let readable = account.check_readable(&received).await;
            readable
                .and_then(|()| {
                    received.mime_type.is_image().then_some(()).ok_or_else(|| Error::invalid("this is no image."))
                })
                .map_err(|error| refuse(at, error))?;
            Ok(Part::image(account.store(&received).await?, None))
        }
        (Some("file" | "image_url"), ..) => {
            Err(refuse(at, "files go in user messages, with one of file_id, file_data and image_url.url."))
        }
        (kind, ..) => Err(refuse(at, format!("parts of type {:.40} are not supported.", kind.unwrap_or("null")))),
    }
}

/// A file in a data URL, or in bare base64.
async fn inline(account: &Account, data: &str, name: FileName, at: &str) -> Result<Received> {
    let (label, encoded) = match data.strip_prefix("data:").and_then(|url| url.split_once(',')) {
        Some((label, encoded)) => (Some(label.to_owned()), encoded),
        None if data.contains("://") => {
            return Err(refuse(
                at,
                "remote URLs are not fetched. Upload the file to /v1/files, or send it as a data URL.",
            ));
        }
        None => (None, data),
    };
    let bytes =
        base64_simd::forgiving_decode_to_vec(encoded.as_bytes()).map_err(|_| refuse(at, "the data must be base64."))?;
    account.identify(Spool::in_memory(bytes.into()), name, label).await
}
