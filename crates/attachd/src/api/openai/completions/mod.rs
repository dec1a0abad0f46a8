//! `/v1/chat/completions`

mod wire;

use attachd_agent::Finish;
use attachd_core::{Error, Result};
use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response, Sse, sse},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use self::wire::{Ending, Head, ToolCall};
use super::{Envelope, files, request::Request};
use crate::{
    account::Account,
    api::{self, error::ApiResult, json::Conversation},
    app::public_message,
    turns,
};

/// What a client can be told of a reply.
enum News {
    Text(String),
    End(Box<Ending>),
}

pub(super) async fn create(account: Account, headers: HeaderMap, body: Conversation) -> ApiResult<Response> {
    let Request { given, is_streamed, wants_usage } = Request::parse(&account, body).await?;
    let head = Head::new(&given.model.id);
    let relayed = account.turns().relay(&head.id, given, api::origin(&account.app, &headers)).await?;
    let mut news = news_of(account, relayed);
    if is_streamed {
        return Ok(streamed(head, news, wants_usage));
    }
    while let Some(item) = news.try_next().await? {
        if let News::End(ending) = item {
            return Ok(Json(head.completion(*ending)).into_response());
        }
    }
    Err(Error::internal("A turn vanished.").into())
}

fn news_of(account: Account, relayed: BoxStream<'static, Result<turns::News>>) -> BoxStream<'static, Result<News>> {
    let mut has_text = false;
    let news = relayed.flat_map(move |news| match news {
        Ok(turns::News::Event(event)) => stream::iter(event.into_text(&mut has_text)).map(News::Text).map(Ok).boxed(),
        Ok(turns::News::End(end)) => {
            stream::once(ending(account.clone(), *end)).map_ok(Box::new).map_ok(News::End).boxed()
        }
        Err(error) => stream::iter([Err(error)]).boxed(),
    });
    news.boxed()
}

fn streamed(head: Head, news: BoxStream<'static, Result<News>>, wants_usage: bool) -> Response {
    let data = |chunk| sse::Event::default().json_data(chunk);
    let opening = data(head.opening());
    let rest = news.flat_map(move |news| {
        stream::iter(match news {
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

async fn ending(account: Account, ending: turns::Ending) -> Result<Ending> {
    let extra = files::extra(&account, &ending).await?;
    let turns::Ending { reply, finish, calls, state, .. } = ending;
    let mut tool_calls: Vec<ToolCall> = calls.iter().map(ToolCall::from).collect();
    if let Some((first, state)) = tool_calls.first_mut().zip(state) {
        first.carry(state);
    }
    let (reason, refusal) = match finish {
        Finish::Stop | Finish::AtSequence(_) => ("stop", None),
        Finish::Length => ("length", None),
        Finish::Filtered => ("content_filter", None),
        Finish::Refused(words) => ("stop", Some(words)),
        Finish::CallerTools(_) => ("tool_calls", None),
    };
    Ok(Ending { content: reply.text(), refusal, tool_calls, reason, usage: reply.usage.map(Into::into), extra })
}
