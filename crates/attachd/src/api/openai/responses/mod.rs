//! `/v1/responses`

mod callers_tools;
mod file_search;
mod input;
mod output;
mod request;
mod settings;
pub(super) mod stored;

use attachd_core::{Error, Result};
use axum::{
    Json,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};

use self::{output::Writer, request::Request};
use crate::{
    account::Account,
    api::{self, error::ApiResult, events, json::Conversation},
    turns::News,
};

/// What the ids of one response and of its items share, so that an item can be found by its id alone.
#[derive(Clone)]
struct Key(String);

impl Key {
    fn of(id: &str) -> Option<Self> {
        id.split('_').nth(1).map(|key| Self(key.to_owned()))
    }

    fn response(&self) -> String {
        format!("resp_{}", self.0)
    }

    fn container(&self) -> String {
        format!("cntr_{}", self.0)
    }

    fn item(&self, prefix: &str, place: impl std::fmt::Display) -> String {
        format!("{prefix}_{}_{place}", self.0)
    }
}

pub(super) async fn create(account: Account, headers: HeaderMap, body: Conversation) -> ApiResult<Response> {
    let key = Key(api::random_id());
    let Request { given, is_streamed, setup } = Request::parse(&account, &key, body).await?;
    let search = match &setup.file_search {
        Some(file_search) => file_search.call(&account, &given.history).await?,
        None => None,
    };
    let mut news = account.turns().relay(&key.response(), given, api::origin(&account.app, &headers)).await?;
    let mut writer = Writer::new(account, key, setup);
    search.into_iter().for_each(|call| writer.add_search(call));
    if !is_streamed {
        while let Some(item) = news.try_next().await? {
            tell(&mut writer, item).await?;
        }
        return Ok(Json(writer.into_response()).into_response());
    }
    let opening = stream::iter(writer.take_events());
    let rest = stream::unfold((writer, news), async |(mut writer, mut news)| {
        let told: Result<(), Error> = match news.next().await? {
            Ok(item) => tell(&mut writer, item).await,
            Err(error) => Err(error),
        };
        told.unwrap_or_else(|error| writer.fail(&error));
        Some((stream::iter(writer.take_events()), (writer, news)))
    });
    Ok(events::typed(opening.chain(rest.flatten())))
}

async fn tell(writer: &mut Writer, news: News) -> Result<()> {
    match news {
        News::Event(event) => writer.hear(event),
        News::End(ending) => writer.end(*ending).await?,
    }
    Ok(())
}
