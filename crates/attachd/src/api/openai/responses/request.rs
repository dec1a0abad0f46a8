//! A request for a response, as a turn.

use attachd_agent::Model;
use attachd_core::Result;
use serde_json::{Map, Value, json};

use super::{Key, callers_tools::CallersTools, file_search::FileSearch, input::Input, settings};
use crate::{
    account::Account,
    api::{
        fields::{self, MAX_ITEMS, flag, list, only, refuse, take},
        json::Conversation,
        settings::Settings,
    },
    clock,
    responses::{Responses, Thread},
    turns::{GivenTurn, OwnTools},
};

/// The fields that a response repeats, and what each is if it was not given.
fn repeated() -> Value {
    json!({
        "instructions": null, "max_output_tokens": null, "metadata": {}, "parallel_tool_calls": true,
        "previous_response_id": null, "reasoning": {"effort": null, "summary": null}, "store": true, "temperature": 1.0,
        "text": {"format": {"type": "text"}}, "tool_choice": "auto", "tools": [], "top_p": 1.0, "truncation": "auto",
    })
}

pub(super) struct Request {
    pub(super) given: GivenTurn,
    pub(super) is_streamed: bool,
    pub(super) setup: Setup,
}

/// What the response is written from, beside the reply.
pub(super) struct Setup {
    /// The response before it has any output.
    pub(super) response: Value,
    pub(super) input_items: Vec<Value>,
    pub(super) thread: Thread,
    /// The caller asked for the code interpreter, and so expects its calls.
    pub(super) shows_code: bool,
    pub(super) file_search: Option<FileSearch>,
    pub(super) callers: CallersTools,
}

impl Request {
    pub(super) async fn parse(account: &Account, key: &Key, conversation: Conversation) -> Result<Self> {
        let Conversation { fields: mut body, files } = conversation;
        body.retain(|_, value| !value.is_null());
        let model = fields::model(account, take(&mut body, ["model"])[0].as_str())?;
        let response = blank_response(key, &model, &body);
        let [input, instructions, previous, tools] =
            take(&mut body, ["input", "instructions", "previous_response_id", "tools"]);
        let [stream, store, background, include] = take(&mut body, ["stream", "store", "background", "include"]);
        take(&mut body, ["metadata", "stream_options"]);
        flag(&store, "store")?;
        if flag(&background, "background")? == Some(true) {
            return Err(refuse("background", "this is not supported."));
        }
        if list(&include, "include", MAX_ITEMS)?.iter().any(|it| it == "message.output_text.logprobs") {
            return Err(refuse("include", "log probabilities are not supported."));
        }
        if !(instructions.is_null() || instructions.is_string()) {
            return Err(refuse("instructions", "must be a string."));
        }
        let Tools { mut callers, interpreter, mut file_search, ignored } =
            Tools::parse(account, &model, &tools).await?;
        callers.add_from_input(&input)?;
        let mut functions = std::mem::take(&mut callers.functions);
        if let Some(search) = &mut file_search {
            search.shows_results =
                include.as_array().is_some_and(|all| all.iter().any(|it| it == "file_search_call.results"));
            // The stores are searched in any case, which is the call that these ask for.
            body.retain(|name, it| name != "tool_choice" || !(it["type"] == "file_search" || it == "required"));
        }
        file_search.take_if(|_| body.get("tool_choice").is_some_and(|choice| choice == "none"));
        let mut options = settings::options(Settings::new(body), &model, &mut functions)?;
        options.ignored.extend(ignored);

        let thread = match previous.as_str() {
            Some(id) => Responses::new(account)
                .thread(id, &model)
                .await
                .map_err(|error| error.with_field("previous_response_id"))?,
            None if previous.is_null() => Thread::default(),
            None => return Err(refuse("previous_response_id", "must be a string.")),
        };
        let mut reader = Input::new(account, key, thread, files);
        reader.add_all(input).await?;
        reader.add_for_code(interpreter.as_deref().unwrap_or_default()).await?;
        let (mut thread, input_items) = reader.finish();
        thread.collections = file_search.iter().flat_map(FileSearch::ids).collect();
        if thread.history.is_empty() {
            return Err(refuse("input", "there must be at least one message of the user's."));
        }
        let sections: Vec<&str> =
            instructions.as_str().into_iter().chain(thread.system.iter().map(String::as_str)).collect();
        let given = GivenTurn {
            model,
            instructions: Some(sections.join("\n\n")).filter(|all| !all.is_empty()),
            history: thread.history.clone(),
            hidden_state: thread.hidden_state.clone(),
            tools: functions,
            options,
            own_tools: if interpreter.is_some() { OwnTools::Asked } else { OwnTools::ForFiles },
            collections: file_search.as_ref().map(FileSearch::collections).unwrap_or_default(),
        };
        let setup = Setup { response, input_items, thread, shows_code: interpreter.is_some(), file_search, callers };
        Ok(Self { given, is_streamed: flag(&stream, "stream")? == Some(true), setup })
    }
}

fn blank_response(key: &Key, model: &Model, body: &Map<String, Value>) -> Value {
    let mut response = json!({
        "id": key.response(), "object": "response", "created_at": clock::seconds(clock::now()), "status": "in_progress",
        "background": false, "error": null, "incomplete_details": null, "model": model.id, "output": [], "usage": null,
    });
    for (name, usual) in repeated().as_object().into_iter().flatten() {
        response[name] = body.get(name).unwrap_or(usual).clone();
    }
    response
}

#[derive(Default)]
struct Tools {
    callers: CallersTools,
    /// See [`attachd_agent::Options::ignored`].
    ignored: Vec<String>,
    /// The ids of its files.
    interpreter: Option<Vec<Value>>,
    file_search: Option<FileSearch>,
}

impl Tools {
    async fn parse(account: &Account, model: &Model, tools: &Value) -> Result<Self> {
        let mut all = Self::default();
        let tools = list(tools, "tools", MAX_ITEMS)?;
        let has_callers = tools.iter().any(CallersTools::is_one);
        for (index, tool) in tools.iter().enumerate() {
            let at = format!("tools[{index}]");
            match tool["type"].as_str() {
                Some("file_search") if all.file_search.is_some() => {
                    return Err(refuse(at, "there may be one file_search, which may name several stores."));
                }
                Some("file_search") => {
                    let tool = tool.as_object().cloned().unwrap_or_default();
                    all.file_search = Some(FileSearch::parse(account, tool, &at).await?);
                }
                _ if model.refuses_tools => {
                    return Err(refuse("tools", format!("the model {} takes no tools.", model.id)));
                }
                _ if CallersTools::is_one(tool) => all.callers.add(tool, None, &at)?,
                // An agent such as Codex offers it unasked, beside its own tools.
                Some("web_search") if has_callers => all.ignored.push("web_search".to_owned()),
                Some("code_interpreter") if !model.tools => {
                    return Err(refuse(at, format!("the model {} runs no code.", model.id)));
                }
                Some("code_interpreter") => {
                    account
                        .app
                        .agent
                        .sandbox_libraries()
                        .await
                        .map_err(|_| refuse(&at, "this server has no sandbox."))?;
                    let at = format!("{at}.container");
                    if !tool["container"].is_string() {
                        only(&tool["container"], &["type", "file_ids", "memory_limit"], &at)?;
                    }
                    let gigabytes = tool["container"]["memory_limit"].as_str().and_then(|it| it.strip_suffix('g'));
                    let megabytes = gigabytes.and_then(|it| it.parse::<u16>().ok()).map(|it| u64::from(it) << 10);
                    if megabytes > Some(account.app.config.sandbox.memory_mb) {
                        all.ignored.push(format!("{at}.memory_limit"));
                    }
                    all.interpreter =
                        Some(list(&tool["container"]["file_ids"], &format!("{at}.file_ids"), MAX_ITEMS)?.to_vec());
                }
                _ => {
                    return Err(refuse(
                        format!("{at}.type"),
                        "only the caller's own tools, file_search and code_interpreter are supported.",
                    ));
                }
            }
        }
        Ok(all)
    }
}
