//! `/v1/chat/completions`

mod wire;

use attachd_agent::{Event, Finish};
use attachd_core::{Error, Message, Part, Result};
use attachd_documents::Keep;
use axum::{
    Json,
    response::{IntoResponse, Response, Sse, sse},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::{Map, Value};

use self::wire::{Ending, Extra, Head, ToolCall};
use super::{Envelope, files, request::Request};
use crate::{
    account::Account,
    api::{body::JsonBody, error::ApiResult},
    app::public_message,
    turns::{Answer, Update},
};

/// A 50 MB file in base64, and the messages around it.
const MAX_REQUEST_BYTES: u64 = 72_000_000;

/// What a client can be told of a reply.
enum News {
    /// Empty when the model has only begun to use a tool.
    Text(String),
    End(Box<Ending>),
}

pub(super) async fn create(
    account: Account,
    JsonBody(body): JsonBody<Map<String, Value>, MAX_REQUEST_BYTES>,
) -> ApiResult<Response> {
    let Request { given, is_streamed, wants_usage } = Request::parse(&account, body).await?;
    let head = Head::new(&given.model.id);
    let callers_tools = given.tools.iter().map(|tool| tool.name.clone()).collect();
    let updates = account.turns().ask(&head.id, given).await?;
    let mut news = news_of(account, updates, callers_tools);
    loop {
        // Until there is something to stream, a failure can still have its own status.
        match news.next().await.ok_or_else(|| Error::internal("A turn vanished."))?? {
            first if is_streamed => {
                return Ok(streamed(head, stream::iter([Ok(first)]).chain(news).boxed(), wants_usage));
            }
            News::Text(_) => {}
            News::End(ending) => return Ok(Json(head.completion(*ending)).into_response()),
        }
    }
}

fn news_of(
    account: Account,
    updates: BoxStream<'static, Update>,
    callers_tools: Vec<String>,
) -> BoxStream<'static, Result<News>> {
    let mut has_text = false;
    let news = updates.flat_map(move |update| match update {
        Update::Event(event) => {
            let sign_of_life = matches!(event, Event::Part { .. }).then(String::new);
            stream::iter(event.into_text(&mut has_text).or(sign_of_life)).map(|text| Ok(News::Text(text))).boxed()
        }
        Update::End(answer) => {
            let account = account.clone();
            let callers_tools = callers_tools.clone();
            let end = async move { Ok(News::End(Box::new(ending(&account, *answer?, &callers_tools).await?))) };
            stream::once(end).boxed()
        }
    });
    news.boxed()
}

fn streamed(head: Head, news: BoxStream<'static, Result<News>>, wants_usage: bool) -> Response {
    let data = |chunk| sse::Event::default().json_data(chunk);
    let opening = data(head.opening());
    let rest = news.flat_map(move |news| {
        stream::iter(match news {
            Ok(News::Text(text)) if text.is_empty() => Vec::new(),
            Ok(News::Text(text)) => vec![data(head.text(text))],
            Ok(News::End(ending)) => {
                let done = sse::Event::default().data("[DONE]");
                head.closing(*ending, wants_usage).into_iter().map(data).chain([Ok(done)]).collect()
            }
            Err(error) => vec![sse::Event::default().json_data(Envelope::of(&error, public_message(&error)))],
        })
    });
    let events = Sse::new(stream::iter([opening]).chain(rest)).keep_alive(sse::KeepAlive::default());
    ([("x-accel-buffering", "no")], events).into_response()
}

async fn ending(account: &Account, Answer { reply, finish }: Answer, callers_tools: &[String]) -> Result<Ending> {
    let keep = Keep { purpose: Some("assistants_output".to_owned()), ..Keep::default() };
    let mut files = Vec::new();
    for file in account.documents.files()?.add_outputs(&reply, Some(keep)).await? {
        files.push(files::describe(account, &file).await?);
    }
    let mut tool_calls = callers_calls(&reply, callers_tools);
    let mut refusal = None;
    let reason = match finish {
        Finish::Stop => "stop",
        Finish::Length => "length",
        Finish::Filtered => "content_filter",
        Finish::Refused(words) => {
            refusal = Some(words);
            "stop"
        }
        Finish::CallerTools(carried) => {
            if let (Some(carried), Some(first)) = (carried, tool_calls.first_mut()) {
                first.carry(account.turns().hand_out(carried).await?);
            }
            "tool_calls"
        }
    };
    Ok(Ending {
        content: reply.text(),
        refusal,
        tool_calls,
        reason,
        usage: reply.usage.map(Into::into),
        extra: Extra { files, notices: reply.notices, citations: reply.citations },
    })
}

fn callers_calls(reply: &Message, callers_tools: &[String]) -> Vec<ToolCall> {
    let calls = reply.parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) if callers_tools.contains(&call.tool) => Some(ToolCall::from(call)),
        _ => None,
    });
    calls.collect()
}
