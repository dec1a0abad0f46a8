//! `/anthropic/v1/messages`

use attachd_agent::{Cause, Finish};
use attachd_core::{Citation, CitationStatus, Error, PageRun, Result, ToolCallPart};
use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{content::Cited, envelope, files, request::Request};
use crate::{
    account::Account,
    api::{self, error::ApiResult, events, json::Conversation},
    app::public_message,
    turns::{Ending, News},
};

pub(super) async fn count_tokens(account: Account, body: Conversation) -> ApiResult<Json<Value>> {
    let request = Request::parse(&account, body).await?;
    Ok(Json(json!({"input_tokens": account.turns().count(request.given).await?})))
}

pub(super) async fn create(account: Account, headers: HeaderMap, body: Conversation) -> ApiResult<Response> {
    let Request { given, is_streamed, documents } = Request::parse(&account, body).await?;
    let id = format!("msg_{}", api::random_id());
    let message = json!({
        "type": "message", "id": id, "role": "assistant", "model": given.model.id, "content": [], "stop_reason": null,
        "stop_sequence": null, "usage": {"input_tokens": 0, "output_tokens": 0},
    });
    let mut news =
        account.turns().relay(&id, given, api::origin(&account.app, &headers)).await?.map(|news| match news? {
            News::End(ending) if ending.calls.iter().any(|call| input(call).is_none()) => {
                Err(Cause::Malformed
                    .error("The model called a tool with arguments that are no JSON object. Try again."))
            }
            news => Ok(news),
        });
    if is_streamed {
        let opening = stream::iter([json!({"type": "message_start", "message": message})]);
        let mut writer = EventWriter { documents, has_text: false, is_writing: false };
        return Ok(events::typed(opening.chain(news.flat_map(move |news| stream::iter(writer.tell(news))))));
    }
    while let Some(item) = news.try_next().await? {
        if let News::End(ending) = item {
            return Ok(Json(whole(message, &ending, &documents)).into_response());
        }
    }
    Err(Error::internal("A turn vanished.").into())
}

fn whole(mut message: Value, ending: &Ending, documents: &[Cited]) -> Value {
    let citations = Some(citations(ending, documents)).filter(|all| !all.is_empty());
    let text = Some(ending.reply.text()).filter(|text| !text.is_empty());
    let text = text.map(|text| json!({"type": "text", "text": text, "citations": citations}));
    let thinking = ending.state.as_ref().map(|state| json!({"type": "thinking", "thinking": "", "signature": state}));
    let calls = ending
        .calls
        .iter()
        .map(|call| json!({"type": "tool_use", "id": call.call_id, "name": call.tool, "input": input(call)}));
    message["content"] = thinking.into_iter().chain(text).chain(calls).collect();
    message["stop_reason"] = stop_reason(&ending.finish).into();
    message["stop_sequence"] = stop_sequence(&ending.finish).into();
    message["usage"] = usage(ending);
    message["attachd"] = extra(ending);
    message
}

/// Clients take only an object.
fn input(call: &ToolCallPart) -> Option<Value> {
    serde_json::from_str(&call.input).ok().filter(Value::is_object)
}

fn stop_sequence(finish: &Finish) -> Option<&str> {
    match finish {
        Finish::AtSequence(sequence) => Some(sequence),
        _ => None,
    }
}

fn stop_reason(finish: &Finish) -> &'static str {
    match finish {
        Finish::Stop => "end_turn",
        Finish::AtSequence(_) => "stop_sequence",
        Finish::Length => "max_tokens",
        Finish::Filtered | Finish::Refused(_) => "refusal",
        Finish::CallerTools(_) => "tool_use",
    }
}

fn usage(ending: &Ending) -> Value {
    let usage = ending.reply.usage.unwrap_or_default();
    json!({"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens})
}

/// What Anthropic's schema has no place for.
fn extra(Ending { reply, files, .. }: &Ending) -> Value {
    json!({
        "files": files.iter().map(files::describe).collect::<Vec<_>>(), "notices": reply.notices,
        "citations": reply.citations, "checks": reply.checks,
    })
}

fn citations(ending: &Ending, documents: &[Cited]) -> Vec<Value> {
    let located = |citation: &Citation| {
        let index = documents.iter().position(|document| document.cid.is_some() && document.cid == citation.cid)?;
        let pages = citation.pages.unwrap_or(PageRun::new(1, 1));
        Some(json!({
            "type": "page_location", "cited_text": citation.words, "document_index": index,
            "document_title": documents[index].title,
            "start_page_number": pages.first, "end_page_number": pages.last + 1, "file_id": null,
        }))
    };
    ending
        .reply
        .citations
        .iter()
        .filter(|citation| citation.status == CitationStatus::Given)
        .filter_map(located)
        .collect()
}

/// All the text is the first block.
struct EventWriter {
    documents: Vec<Cited>,
    has_text: bool,
    is_writing: bool,
}

fn start(index: usize, block: &Value) -> Value {
    json!({"type": "content_block_start", "index": index, "content_block": block})
}

fn delta(index: usize, delta: &Value) -> Value {
    json!({"type": "content_block_delta", "index": index, "delta": delta})
}

fn stop(index: usize) -> Value {
    json!({"type": "content_block_stop", "index": index})
}

impl EventWriter {
    fn tell(&mut self, news: Result<News>) -> Vec<Value> {
        match news {
            Ok(News::Event(event)) => {
                let Some(text) = event.into_text(&mut self.has_text) else { return Vec::new() };
                let is_first = !std::mem::replace(&mut self.is_writing, true);
                let opening = is_first.then(|| start(0, &json!({"type": "text", "text": ""})));
                opening.into_iter().chain([delta(0, &json!({"type": "text_delta", "text": text}))]).collect()
            }
            Ok(News::End(ending)) => self.end(&ending),
            Err(error) => vec![envelope(&error, &public_message(&error))],
        }
    }

    fn end(&self, ending: &Ending) -> Vec<Value> {
        let mut events = Vec::new();
        if self.is_writing {
            let each = citations(ending, &self.documents).into_iter();
            events.extend(each.map(|citation| delta(0, &json!({"type": "citations_delta", "citation": citation}))));
            events.push(stop(0));
        }
        let thinking = ending.state.iter().map(|state| {
            [
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                json!({"type": "signature_delta", "signature": state}),
            ]
        });
        let calls = ending.calls.iter().map(|call| {
            let block = json!({"type": "tool_use", "id": call.call_id, "name": call.tool, "input": {}});
            [block, json!({"type": "input_json_delta", "partial_json": call.input})]
        });
        for ([block, content], index) in thinking.chain(calls).zip(usize::from(self.is_writing)..) {
            events.extend([start(index, &block), delta(index, &content), stop(index)]);
        }
        let ended = json!({"stop_reason": stop_reason(&ending.finish), "stop_sequence": stop_sequence(&ending.finish)});
        events.push(json!({"type": "message_delta", "delta": ended, "usage": usage(ending), "attachd": extra(ending)}));
        events.push(json!({"type": "message_stop"}));
        events
    }
}
