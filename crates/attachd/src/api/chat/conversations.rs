//! Making, listing, reading and deleting conversations.

use attachd_core::{Error, Message, Result};
use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{CLEAR_CACHE, ClearCache, Problem};
use crate::{
    account::Account,
    api::{error::ApiResult, json::JsonBody},
    clock,
    conversations::{self, Conversations, Recency},
    sharing::Person,
};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Conversation {
    skey: String,
    uri: String,
    /// From the first message, until it is renamed.
    title: Option<String>,
    created_at: String,
    /// When it was last added to. Only a listing has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_at: Option<String>,
    /// The message whose branch the owner is on, unless that is the newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    /// With `q`: the message that has the words, if it is not on the owner's branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    found_in: Option<String>,
    /// Present if anyone else may read it. For a conversation on a PDS, ask for its sharing instead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_shared: bool,
}

impl From<conversations::Conversation> for Conversation {
    fn from(conversation: conversations::Conversation) -> Self {
        let conversations::Conversation { skey, uri, title, created_at, head, is_known_as_shared, .. } = conversation;
        Self { skey, uri, title, created_at, updated_at: None, found_in: None, head, is_shared: is_known_as_shared }
    }
}

/// Starts a conversation.
#[utoipa::path(post, path = "/api/conversations", responses((status = 201, body = Conversation)))]
pub(super) async fn create(account: Account) -> ApiResult<(StatusCode, Json<Conversation>)> {
    let made = account.conversations().create().await?;
    Ok((StatusCode::CREATED, Json(made.into())))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Paging {
    /// From 1 to 200. Default: 50.
    limit: Option<usize>,
    /// The `cursor` of the page before.
    cursor: Option<String>,
    /// Only those with all these words in their title, their messages or the names of their files.
    q: Option<String>,
    /// `created`, the default, or `used`.
    order: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Page {
    conversations: Vec<Conversation>,
    /// Present when there are more.
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

/// The user's conversations, newest first.
#[utoipa::path(get, path = "/api/conversations", params(Paging), responses((status = 200, body = Page)))]
pub(super) async fn list(account: Account, Query(paging): Query<Paging>) -> ApiResult<Json<Page>> {
    let limit = paging.limit.unwrap_or(50);
    if !(1..=200).contains(&limit) {
        return Err(Error::invalid("limit must be from 1 to 200.").into());
    }
    let cursor = paging.cursor.as_deref().filter(|cursor| !cursor.is_empty());
    let order = match paging.order.as_deref() {
        None | Some("created") => Recency::Created,
        Some("used") => Recency::Used,
        Some(_) => return Err(Error::invalid("order must be created or used.").into()),
    };
    let page = account.conversations().page(order, cursor, limit, &paging.q.unwrap_or_default()).await?;
    let listed = |(conversation, found_in): (conversations::Conversation, Option<String>)| {
        let updated_at = Some(clock::rfc3339(clock::time_of(&conversation.used)));
        Conversation { updated_at, found_in, ..conversation.into() }
    };
    let conversations = page.conversations.into_iter().map(listed).collect();
    Ok(Json(Page { conversations, cursor: page.cursor }))
}

#[derive(Serialize, ToSchema)]
pub(super) struct Thread {
    #[serde(flatten)]
    conversation: Conversation,
    /// Of a conversation that is shared with the caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<Person>,
    /// Whether there are older messages than `limit` let in.
    #[serde(skip_serializing_if = "Option::is_none", rename = "hasOlder")]
    has_older: Option<bool>,
    messages: Vec<Record>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Record {
    pub(super) rkey: String,
    pub(super) value: Message,
    /// With `branch`: the keys of all its versions, oldest first, if it has others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) versions: Option<Vec<String>>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Window {
    /// Only the newest messages: at most this many, and about 2 MB. Default: all.
    limit: Option<usize>,
    /// With `limit`, only those whose keys sort before this. With `branch`, only those that lead to this message.
    before: Option<String>,
    /// Only the messages of the branch that the owner is on.
    #[serde(default)]
    branch: bool,
}

/// A conversation with all its messages, oldest first.
#[utoipa::path(
    get, path = "/api/conversations/{skey}", params(("skey" = String, Path), Window),
    responses((status = 200, body = Thread), (status = 404, body = Problem)),
)]
pub(super) async fn read(
    account: Account,
    Path(skey): Path<String>,
    Query(window): Query<Window>,
) -> ApiResult<Response> {
    Ok(thread(&account.conversations(), &skey, window, None).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Changes {
    title: Option<String>,
    /// The `rkey` of a message. The owner is then on the newest branch through it, which is what viewers get.
    head: Option<String>,
}

/// Renames a conversation, or chooses its branch.
#[utoipa::path(
    patch, path = "/api/conversations/{skey}", params(("skey" = String, Path)), request_body = Changes,
    responses((status = 200, body = Conversation), (status = 400, body = Problem), (status = 404, body = Problem)),
)]
pub(super) async fn change(
    account: Account,
    Path(skey): Path<String>,
    JsonBody(wanted): JsonBody<Changes, 16_384>,
) -> ApiResult<Json<Conversation>> {
    let conversations = account.conversations();
    if wanted.title.is_none() && wanted.head.is_none() {
        return Err(Error::invalid("Give title, head or both.").into());
    }
    if let Some(title) = &wanted.title {
        conversations.rename(&skey, title).await?;
    }
    if let Some(head) = &wanted.head {
        conversations.choose_branch(&skey, head).await?;
    }
    Ok(Json(conversations.get(&skey).await?.into()))
}

/// A [`Thread`], written a message at a time.
pub(super) async fn thread(
    conversations: &Conversations<'_>,
    skey: &str,
    window: Window,
    owner: Option<Person>,
) -> Result<Response> {
    const CLOSING: &str = "]}";
    let conversation = conversations.get(skey).await?.into();
    let before = window.before.as_deref();
    let some = match window.limit {
        limit if window.branch => Some(conversations.branch(skey, before, limit.unwrap_or(usize::MAX)).await?),
        Some(limit) => Some(conversations.window(skey, before, limit).await?),
        None => None,
    };
    let (records, has_older, versions) = match some {
        Some(some) => (stream::iter(some.records).map(Ok).boxed(), Some(some.has_older), some.versions),
        None => (conversations.stream(skey).await?, None, Default::default()),
    };
    let empty = serde_json::to_string(&Thread { conversation, owner, has_older, messages: Vec::new() })
        .map_err(Error::internal)?;
    let opening = empty.trim_end_matches(CLOSING).to_owned();
    let messages = records.enumerate().map(move |(index, record)| {
        let conversations::Record { rkey, value } = record?;
        let versions = versions.get(&rkey).map(|all| all.to_vec());
        let json = serde_json::to_string(&Record { rkey, value, versions }).map_err(Error::internal)?;
        Ok::<_, Error>(if index == 0 { json } else { format!(",{json}") })
    });
    let pieces = stream::iter([Ok(opening)]).chain(messages).chain(stream::iter([Ok(CLOSING.to_owned())]));
    Ok(([(header::CONTENT_TYPE, "application/json")], Body::from_stream(pieces)).into_response())
}

#[derive(Serialize, ToSchema)]
pub(super) struct Deleted {
    deleted: bool,
}

/// Deletes a conversation, and the files that nothing else holds.
#[utoipa::path(
    delete, path = "/api/conversations/{skey}", params(("skey" = String, Path)),
    responses((status = 200, body = Deleted), (status = 404, body = Problem)),
)]
pub(super) async fn delete(account: Account, Path(skey): Path<String>) -> ApiResult<(ClearCache, Json<Deleted>)> {
    account.deletion().conversation(&skey).await?;
    Ok((CLEAR_CACHE, Json(Deleted { deleted: true })))
}

/// Deletes a message, with its replies if it is the user's, and the files that nothing else holds.
///
/// The messages after it then follow the one before it.
#[utoipa::path(
    delete, path = "/api/conversations/{skey}/messages/{rkey}",
    params(("skey" = String, Path), ("rkey" = String, Path)),
    responses(
        (status = 200, body = Deleted),
        (status = 404, body = Problem),
        (status = 409, body = Problem, description = "A reply is being written"),
    ),
)]
pub(super) async fn delete_message(
    account: Account,
    Path((skey, rkey)): Path<(String, String)>,
) -> ApiResult<(ClearCache, Json<Deleted>)> {
    crate::turns::removal::delete_message(&account, &skey, &rkey).await?;
    Ok((CLEAR_CACHE, Json(Deleted { deleted: true })))
}
