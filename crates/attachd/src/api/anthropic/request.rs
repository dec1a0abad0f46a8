//! A request for a message, as a turn.

use attachd_agent::Tool;
use attachd_core::Result;
use serde_json::Value;

use super::{
    content::{Cited, History, texts},
    settings,
};
use crate::{
    account::Account,
    api::{
        fields::{self, MAX_ITEMS, flag, list, refuse, string, take},
        json::Conversation,
        settings::Settings,
    },
    turns::{GivenTurn, OwnTools},
};

pub(super) struct Request {
    pub(super) given: GivenTurn,
    pub(super) is_streamed: bool,
    /// Every document, in the request's order.
    pub(super) documents: Vec<Cited>,
}

impl Request {
    pub(super) async fn parse(account: &Account, conversation: Conversation) -> Result<Self> {
        let Conversation { fields: mut body, files } = conversation;
        body.retain(|_, value| !value.is_null());
        if body.contains_key("thread") {
            return Err(refuse("thread", "threads are not kept. Send the whole history."));
        }
        let [model, messages, system, stream, tools] =
            take(&mut body, ["model", "messages", "system", "stream", "tools"]);
        // These label a request, or ask for caching, which is done anyway.
        take(&mut body, ["metadata", "cache_control"]);
        let model = fields::model(account, model.as_str())?;
        let mut tools: Vec<Tool> =
            list(&tools, "tools", MAX_ITEMS)?.iter().enumerate().map(tool).collect::<Result<_>>()?;
        let options = settings::options(Settings::new(body), &model, &mut tools)?;
        if !tools.is_empty() && model.refuses_tools {
            return Err(refuse("tools", format!("the model {} takes no tools.", model.id)));
        }
        let is_streamed = flag(&stream, "stream")? == Some(true);
        let mut sections = texts(&system, "system")?;
        let History { messages: history, hidden_state, documents, system, .. } =
            History::read(account, &messages, files).await?;
        sections.extend(system);
        let given = GivenTurn {
            model,
            instructions: Some(sections.join("\n\n")).filter(|all| !all.is_empty()),
            history,
            hidden_state,
            tools,
            options,
            own_tools: OwnTools::ForFiles,
            collections: Default::default(),
        };
        Ok(Self { given, is_streamed, documents })
    }
}

fn tool((index, tool): (usize, &Value)) -> Result<Tool> {
    let at = format!("tools.{index}");
    if !tool["type"].is_null() && tool["type"] != "custom" {
        return Err(refuse(format!("{at}.type"), "only the caller's own tools are supported."));
    }
    Ok(Tool {
        name: string(tool, "name", &at)?.to_owned(),
        description: tool["description"].as_str().map(str::to_owned),
        parameters: tool.get("input_schema").cloned(),
        strict: tool["strict"].as_bool(),
    })
}
