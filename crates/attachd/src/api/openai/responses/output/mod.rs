//! A response as it is written, and the events that tell of it.

mod annotations;

use std::{collections::HashMap, mem::take};

use attachd_agent::{Event, Finish};
use attachd_core::{Cid, Error, Notice, Part, Result, ToolCallPart, ToolResultPart};
use serde_json::{Value, json};

use super::{
    super::{Envelope, files, vector_stores::search},
    Key,
    file_search::Call,
    request::Setup,
};
use crate::{
    account::Account,
    app::public_message,
    responses::{Quote, Responses, Shown},
    turns::Ending,
};

pub(super) struct Writer {
    account: Account,
    key: Key,
    setup: Setup,
    output: Vec<Value>,
    /// The text of the last item, while that is a message that goes on.
    text: Option<String>,
    /// Where each text part of the reply begins.
    starts: HashMap<usize, Start>,
    /// The item of each run of code that has not ended, by the id of its call.
    running: HashMap<String, usize>,
    /// Where the output repeats files.
    quotes: Vec<Quote>,
    events: Vec<Value>,
    event_count: usize,
}

struct Start {
    item: usize,
    /// In characters.
    offset: usize,
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
}

impl Writer {
    pub(super) fn new(account: Account, key: Key, setup: Setup) -> Self {
        let (output, events, starts, running, quotes) = Default::default();
        let mut writer =
            Self { account, key, setup, output, text: None, starts, running, quotes, events, event_count: 0 };
        for kind in ["response.created", "response.in_progress"] {
            writer.emit(kind, json!({"response": writer.setup.response}));
        }
        writer
    }

    pub(super) fn take_events(&mut self) -> Vec<Value> {
        take(&mut self.events)
    }

    pub(super) fn into_response(self) -> Value {
        self.setup.response
    }

    fn emit(&mut self, kind: &str, mut event: Value) {
        event["type"] = kind.into();
        event["sequence_number"] = self.event_count.into();
        self.event_count += 1;
        self.events.push(event);
    }

    fn emit_for(&mut self, item: usize, kind: &str, mut event: Value) {
        event["item_id"] = self.output[item]["id"].clone();
        event["output_index"] = item.into();
        self.emit(&format!("response.{kind}"), event);
    }

    fn open(&mut self, prefix: &str, mut item: Value) -> usize {
        self.end_text();
        let index = self.output.len();
        item["id"] = self.key.item(prefix, index).into();
        self.emit("response.output_item.added", json!({"output_index": index, "item": item}));
        self.output.push(item);
        index
    }

    fn close(&mut self, item: usize, status: &str) {
        self.output[item]["status"] = status.into();
        self.emit("response.output_item.done", json!({"output_index": item, "item": self.output[item]}));
    }

    fn open_message(&mut self, part: &Value) -> usize {
        let item =
            self.open("msg", json!({"type": "message", "role": "assistant", "status": "in_progress", "content": []}));
        self.emit_for(item, "content_part.added", json!({"content_index": 0, "part": part}));
        self.output[item]["content"] = json!([part]);
        item
    }

    fn close_message(&mut self, item: usize) {
        self.emit_for(item, "content_part.done", json!({"content_index": 0, "part": self.output[item]["content"][0]}));
        self.close(item, "completed");
    }

    fn write(&mut self, delta: &str) {
        if self.text.is_none() {
            self.open_message(&text_part(""));
        }
        self.text.get_or_insert_default().push_str(delta);
        if !delta.is_empty() {
            self.emit_for(
                self.output.len() - 1,
                "output_text.delta",
                json!({"content_index": 0, "delta": delta, "logprobs": []}),
            );
        }
    }

    fn end_text(&mut self) {
        let Some(text) = self.text.take() else { return };
        let item = self.output.len() - 1;
        self.emit_for(item, "output_text.done", json!({"content_index": 0, "text": text, "logprobs": []}));
        self.output[item]["content"][0]["text"] = text.into();
        self.close_message(item);
    }

    pub(super) fn hear(&mut self, event: Event) {
        match event {
            Event::PartStart { index, .. } => {
                self.write(if self.text.is_some() { "\n\n" } else { "" });
                let offset = self.text.as_ref().map_or(0, |text| text.chars().count());
                self.starts.insert(index, Start { item: self.output.len() - 1, offset });
            }
            Event::Delta { text, .. } => self.write(&text),
            Event::Part { part, .. } => match *part {
                Part::ToolCall(call) if self.setup.shows_code && call.tool == "run_python" => self.begin_code(call),
                Part::ToolResult(result) => self.end_code(result),
                _ => {}
            },
            _ => {}
        }
    }

    pub(super) fn add_search(&mut self, Call { query, results }: Call) {
        let item = json!({"type": "file_search_call", "status": "in_progress", "queries": [], "results": null});
        let item = self.open("fs", item);
        for stage in ["in_progress", "searching", "completed"] {
            self.emit_for(item, &format!("file_search_call.{stage}"), json!({}));
        }
        self.output[item]["queries"] = json!([query]);
        if let Some(passages) = results {
            let mut results = Vec::new();
            for passage in passages {
                let mut result = search::result(&passage);
                result["text"] = passage.text.into();
                for field in ["text", "filename"] {
                    self.quote(item, &format!("results/{}/{field}", results.len()), Some(vec![passage.item.blob.cid]));
                }
                results.push(result);
            }
            self.output[item]["results"] = results.into();
        }
        self.close(item, "completed");
    }

    fn begin_code(&mut self, call: ToolCallPart) {
        let code = serde_json::from_str::<Value>(&call.input).unwrap_or_default()["code"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let container = self.key.container();
        let item = json!({
            "type": "code_interpreter_call", "status": "in_progress", "container_id": container, "code": "",
            "outputs": [],
        });
        let item = self.open("ci", item);
        self.emit_for(item, "code_interpreter_call.in_progress", json!({}));
        self.emit_for(item, "code_interpreter_call_code.delta", json!({"delta": code}));
        self.emit_for(item, "code_interpreter_call_code.done", json!({"code": code}));
        self.emit_for(item, "code_interpreter_call.interpreting", json!({}));
        self.output[item]["code"] = code.into();
        self.running.insert(call.call_id, item);
    }

    fn end_code(&mut self, result: ToolResultPart) {
        let Some(item) = self.running.remove(&result.call_id) else { return };
        self.output[item]["outputs"] = json!([{"type": "logs", "logs": result.output}]);
        self.quote(item, "outputs/0/logs", result.sources);
        self.emit_for(item, "code_interpreter_call.completed", json!({}));
        self.close(item, "completed");
    }

    fn quote(&mut self, item: usize, place: &str, sources: Option<Vec<Cid>>) {
        self.quotes.push(Quote { at: format!("/output/{item}/{place}"), sources });
    }

    fn add_refusal(&mut self, words: &str) {
        let item = self.open_message(&json!({"type": "refusal", "refusal": ""}));
        self.emit_for(item, "refusal.delta", json!({"content_index": 0, "delta": words}));
        self.emit_for(item, "refusal.done", json!({"content_index": 0, "refusal": words}));
        self.output[item]["content"][0]["refusal"] = words.into();
        self.close_message(item);
    }

    fn add_call(&mut self, call: &ToolCallPart) {
        let mut item = self.setup.callers.item(call);
        item["status"] = "in_progress".into();
        let (prefix, field, events) = match item["type"].as_str() {
            Some("function_call") => ("fc", "arguments", "function_call_arguments"),
            Some("custom_tool_call") => ("ctc", "input", "custom_tool_call_input"),
            _ => {
                let item = self.open("tsc", item);
                return self.close(item, "completed");
            }
        };
        let (whole, name) = (std::mem::replace(&mut item[field], "".into()), item["name"].clone());
        let item = self.open(prefix, item);
        self.emit_for(item, &format!("{events}.delta"), json!({"delta": whole}));
        self.emit_for(item, &format!("{events}.done"), json!({"name": name, field: whole}));
        self.output[item][field] = whole;
        self.close(item, "completed");
    }

    pub(super) async fn end(&mut self, ending: Ending) -> Result<()> {
        self.annotate_citations(&ending.reply).await?;
        self.annotate_files(&ending.files);
        self.end_text();
        if let Some(item) = self.output.iter().position(|it| it["type"] == "message" && ending.reply.is_preview()) {
            self.quote(item, "content/0/text", None);
        }
        if let Finish::Refused(words) = &ending.finish {
            self.add_refusal(words);
        }
        if let (Some(state), Finish::CallerTools(Some(hidden_state))) = (&ending.state, &ending.finish) {
            let item = self.open("rs", json!({"type": "reasoning", "summary": [], "encrypted_content": state}));
            self.quote(item, "encrypted_content", Some(hidden_state.sources().collect()));
            self.close(item, "completed");
        }
        ending.calls.iter().for_each(|call| self.add_call(call));

        let usage = ending.reply.usage.unwrap_or_default();
        let stopped_by = match ending.finish {
            Finish::Length => Some("max_output_tokens"),
            Finish::Filtered => Some("content_filter"),
            _ => None,
        };
        let status = if stopped_by.is_some() { "incomplete" } else { "completed" };
        let response = &mut self.setup.response;
        response["status"] = status.into();
        response["incomplete_details"] = stopped_by.map(|reason| json!({"reason": reason})).into();
        response["output"] = take(&mut self.output).into();
        response["usage"] = json!({
            "input_tokens": usage.input_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_input_tokens.unwrap_or(0),
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "output_tokens": usage.output_tokens, "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input_tokens.saturating_add(usage.output_tokens),
        });
        response["attachd"] = json!(files::extra(&self.account, &ending).await?);
        if response["store"] == true {
            self.store(ending).await;
        }
        self.emit(&format!("response.{status}"), json!({"response": self.setup.response}));
        Ok(())
    }

    /// A reply that has been paid for is still given if it cannot be kept.
    async fn store(&mut self, ending: Ending) {
        let Setup { response, input_items, thread, .. } = &mut self.setup;
        thread.add_reply(ending);
        let shown = Shown { response: response.clone(), quotes: take(&mut self.quotes) };
        let responses = Responses::new(&self.account);
        if let Err(error) = responses.put(&self.key.response(), take(thread), shown, take(input_items)).await {
            let notice =
                Notice::new("response_not_stored", format!("The response was not stored. {}", public_message(&error)));
            response["store"] = false.into();
            response["attachd"]["notices"].as_array_mut().into_iter().for_each(|notices| notices.push(json!(notice)));
        }
    }

    pub(super) fn fail(&mut self, error: &Error) {
        self.end_text();
        let details = Envelope::of(error, public_message(error)).error;
        let code = details.code.as_deref().unwrap_or("server_error");
        let response = &mut self.setup.response;
        response["status"] = "failed".into();
        response["output"] = take(&mut self.output).into();
        response["error"] = json!({"code": code, "message": details.message});
        // The SDKs raise for an event that has `error`, and for nothing else.
        self.emit("error", json!({"code": code, "message": details.message, "param": details.param, "error": details}));
        self.emit("response.failed", json!({"response": self.setup.response}));
    }
}
