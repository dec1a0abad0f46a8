//! A chat completion request as a turn.

use std::collections::HashMap;

use attachd_agent::Tool;
use attachd_core::{Message, Part, Result, Role};
use serde_json::Value;

use super::{content, refuse, settings};
use crate::{
    account::Account,
    api::{
        fields::{self, MAX_FILES, MAX_ITEMS, flag, list, take},
        inline::Intake,
        json::Conversation,
        settings::Settings,
    },
    turns::{self, GivenTurn, OwnTools, state_tokens},
};

const MAX_CALLS: usize = 1000;

pub(super) struct Request {
    pub(super) given: GivenTurn,
    pub(super) is_streamed: bool,
    pub(super) wants_usage: bool,
}

impl Request {
    pub(super) async fn parse(account: &Account, conversation: Conversation) -> Result<Self> {
        let Conversation { fields: mut body, files } = conversation;
        body.retain(|_, value| !value.is_null());
        let [model, messages, stream, stream_options, tools] =
            take(&mut body, ["model", "messages", "stream", "stream_options", "tools"]);
        let model = fields::model(account, model.as_str())?;
        let mut tools: Vec<Tool> =
            list(&tools, "tools", MAX_ITEMS)?.iter().enumerate().map(tool).collect::<Result<_>>()?;
        let options = settings::options(Settings::new(body), &model, &mut tools)?;
        if !tools.is_empty() && model.refuses_tools {
            return Err(refuse("tools", format!("the model {} takes no tools.", model.id)));
        }
        flag(&stream, "stream")?;
        let mut given = GivenTurn {
            model,
            instructions: None,
            history: Vec::new(),
            hidden_state: HashMap::new(),
            tools,
            options,
            own_tools: OwnTools::ForFiles,
            collections: Default::default(),
        };
        History { account, intake: Intake::new(account, files), given: &mut given }
            .add_all(list(&messages, "messages", MAX_ITEMS)?)
            .await?;
        Ok(Self { given, is_streamed: stream == true, wants_usage: stream_options["include_usage"] == true })
    }
}

/// Puts a request's messages into a turn.
struct History<'a> {
    account: &'a Account,
    intake: Intake<'a>,
    given: &'a mut GivenTurn,
}

impl History<'_> {
    async fn add_all(&mut self, messages: &[Value]) -> Result<()> {
        let parts = messages.iter().filter_map(|message| message["content"].as_array()).flatten();
        if parts.filter(|part| part["type"] != "text").count() > MAX_FILES {
            return Err(refuse("messages", format!("a request may have at most {MAX_FILES} files and images.")));
        }
        // What the system says last, after the model's own words, is what there is to answer.
        let last_spoken = messages.iter().rposition(|message| !is_system(message));
        let reply_at = last_spoken.filter(|&last| messages[last]["role"] == "assistant").unwrap_or(usize::MAX);
        for (index, message) in messages.iter().enumerate() {
            let role = if index > reply_at { Some("user") } else { message["role"].as_str() };
            self.add(message, role, &format!("messages[{index}]")).await?;
        }
        let GivenTurn { history, instructions, .. } = self.given;
        if history.is_empty() {
            // A provider needs something to answer.
            let alone = instructions.take().ok_or_else(|| refuse("messages", "there must be at least one."))?;
            history.push(Message::new(Role::User, vec![Part::text(alone)]));
        }
        Ok(())
    }

    async fn add(&mut self, message: &Value, role: Option<&str>, at: &str) -> Result<()> {
        let mut parts = self.content(message, at).await?;
        match role {
            Some("system" | "developer") => {
                let earlier = self.given.instructions.take().map(|earlier| earlier + "\n\n");
                self.given.instructions = Some(earlier.unwrap_or_default() + &joined(parts));
            }
            Some("user") => {
                // Only OpenAI has a field for who is speaking.
                if let Some(name) = message["name"].as_str() {
                    parts.insert(0, Part::text(format!("{name}:")));
                }
                self.given.history.push(Message::new(Role::User, parts));
            }
            Some("assistant") => self.add_reply(message, parts, at).await?,
            Some("tool") => self.add_result(message, parts, at)?,
            _ => return Err(refuse(format!("{at}.role"), "must be system, developer, user, assistant or tool.")),
        }
        Ok(())
    }

    async fn content(&mut self, message: &Value, at: &str) -> Result<Vec<Part>> {
        if let Some(text) = message["content"].as_str() {
            return Ok(vec![Part::text(text)]);
        }
        let is_users = message["role"] == "user";
        let mut parts = Vec::new();
        for (index, part) in list(&message["content"], &format!("{at}.content"), MAX_ITEMS)?.iter().enumerate() {
            parts.push(content::part(&mut self.intake, part, is_users, &format!("{at}.content[{index}]")).await?);
        }
        Ok(parts)
    }

    async fn add_reply(&mut self, message: &Value, mut parts: Vec<Part>, at: &str) -> Result<()> {
        let calls = list(&message["tool_calls"], &format!("{at}.tool_calls"), MAX_CALLS)?;
        if let Some(field) = ["function_call", "audio"].into_iter().find(|field| !message[field].is_null()) {
            return Err(refuse(format!("{at}.{field}"), "this is not supported."));
        }
        if let Some(refusal) = message["refusal"].as_str() {
            parts.push(Part::text(refusal));
        }
        for call in calls {
            let Some(name) = call["function"]["name"].as_str() else {
                return Err(refuse(format!("{at}.tool_calls"), "only calls of function tools are supported."));
            };
            parts.push(Part::tool_call(text(&call["id"]), name.to_owned(), text(&call["function"]["arguments"])));
        }
        // The state went out with the first call.
        if let Some(token) = message["tool_calls"][0]["extra_content"]["attachd"]["state"].as_str()
            && let Some(hidden_state) = state_tokens::redeem(self.account, token).await
        {
            self.given.hidden_state.insert(self.given.history.len(), hidden_state);
        }
        self.given.history.push(Message::new(Role::Assistant, parts));
        Ok(())
    }

    fn add_result(&mut self, message: &Value, output: Vec<Part>, at: &str) -> Result<()> {
        let added = turns::add_result(&mut self.given.history, &text(&message["tool_call_id"]), output, false);
        added
            .map(drop)
            .ok_or_else(|| refuse(format!("{at}.tool_call_id"), "this answers no call of the message before."))
    }
}

fn is_system(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn joined(parts: Vec<Part>) -> String {
    Message::new(Role::User, parts).text()
}

fn tool((index, tool): (usize, &Value)) -> Result<Tool> {
    let function = &tool["function"];
    let Some(name) = function["name"].as_str() else {
        return Err(refuse(format!("tools[{index}]"), "only function tools, with a name, are supported."));
    };
    Ok(Tool {
        name: name.to_owned(),
        description: function["description"].as_str().map(str::to_owned),
        parameters: function.get("parameters").cloned(),
        strict: function["strict"].as_bool(),
    })
}
