//! A file's text, for a person who checks an answer against it.

use attachd_core::{
    Error, Label, Member, Result,
    document::{Block, Bounds},
};
use attachd_documents::{AttachedFile, Findings, Phrase, Position};
use axum::{
    Json,
    extract::{Path, Query},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Problem, sharing::viewed};
use crate::{account::Account, api::error::ApiResult, conversations::Conversations};

const PAGE_TOKENS: usize = 12_000;
const MAX_FOUND: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Wanted {
    /// Asks for the text of this page, from 1.
    page: Option<usize>,
    /// The line of that page to begin at, from 1.
    line: Option<usize>,
    /// Asks for 100 of the places that have these words.
    q: Option<String>,
    /// The first of those places that is wanted, from 1.
    from: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(super) enum Reading {
    #[serde(rename_all = "camelCase")]
    Outline {
        mime_type: String,
        /// None for an image with no text.
        page_count: usize,
        /// Of the first 5,000 pages. Empty if all are plain pages.
        #[schema(value_type = Vec<Object>)]
        labels: Vec<Label>,
        /// Whether `pages/{number}` draws its own pages.
        is_drawn: bool,
        #[schema(value_type = Vec<Object>)]
        members: Vec<Member>,
        omissions: Vec<String>,
    },
    #[serde(rename_all = "camelCase")]
    Page {
        text: String,
        /// The same as blocks, each with its `line`. Each row of a table is one.
        #[schema(value_type = Vec<Object>)]
        blocks: Vec<Numbered>,
        /// The numbers of the pictures that it marks.
        pictures: Vec<usize>,
        /// Where a long page goes on.
        next_line: Option<usize>,
    },
    Search {
        /// Of all the places.
        total: usize,
        found: Vec<Line>,
    },
}

#[derive(Serialize)]
pub(super) struct Numbered {
    line: usize,
    #[serde(flatten)]
    block: Block,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Line {
    page: usize,
    line: usize,
    text: String,
    /// Left, top, right and bottom, as fractions of the page.
    #[serde(skip_serializing_if = "Option::is_none")]
    r#box: Option<[f64; 4]>,
}

/// The outline of a file that a message carries, or one page of its text, or the lines that have some words.
#[utoipa::path(
    get, path = "/api/conversations/{skey}/blobs/{cid}/reading",
    params(("skey" = String, Path), ("cid" = String, Path), Wanted),
    responses((status = 200, body = Reading), (status = 404, body = Problem), (status = 422, body = Problem)),
)]
pub(super) async fn reading(
    account: Account,
    Path((skey, cid)): Path<(String, String)>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Response> {
    Ok(respond(&account.conversations(), &skey, &cid, wanted).await?)
}

/// The same, in a shared conversation.
#[utoipa::path(
    get, path = "/api/shared/{ownerDid}/{skey}/blobs/{cid}/reading",
    params(("ownerDid" = String, Path), ("skey" = String, Path), ("cid" = String, Path), Wanted),
    responses((status = 200, body = Reading), (status = 404, body = Problem), (status = 422, body = Problem)),
)]
pub(super) async fn shared_reading(
    account: Account,
    Path((owner, skey, cid)): Path<(String, String, String)>,
    Query(wanted): Query<Wanted>,
) -> ApiResult<Response> {
    viewed(respond(&account.shares().visit(&owner, &skey).await?, &skey, &cid, wanted).await)
}

async fn respond(conversations: &Conversations<'_>, skey: &str, cid: &str, wanted: Wanted) -> Result<Response> {
    respond_with(conversations.open(skey, &cid.parse().map_err(|_| Error::not_found("blob"))?).await?, wanted).await
}

pub(super) async fn respond_with(document: AttachedFile, wanted: Wanted) -> Result<Response> {
    let reading = match wanted {
        Wanted { q: Some(words), from, .. } if !words.trim().is_empty() => {
            let first = from.unwrap_or(1).saturating_sub(1);
            let wanted = first..first.saturating_add(MAX_FOUND);
            let Findings { total, found } = document.find(&Phrase::new(&words)?, 1..usize::MAX, wanted).await?;
            let (text, mut lines) = (document.mapped_text().await?, Vec::new());
            for it in found {
                let bounds = text.locate(it.own_bytes).await?.bounds.map(Bounds::edges);
                lines.push(Line { page: it.page, line: it.line, text: it.text, r#box: bounds });
            }
            Reading::Search { total, found: lines }
        }
        Wanted { page: Some(page), line, .. } => {
            let part = document.page_part(Position { page, line: line.unwrap_or(1) }, PAGE_TOKENS).await?;
            let blocks = part.blocks.into_iter().map(|(line, block)| Numbered { line, block }).collect();
            Reading::Page { text: part.text, blocks, pictures: part.pictures, next_line: part.next_line }
        }
        _ => outline(&document).await?,
    };
    Ok(Json(reading).into_response())
}

async fn outline(document: &AttachedFile) -> Result<Reading> {
    let (page_count, outline) = match document.mapped_text().await {
        Err(_) if document.mime_type().matches("image/") => Default::default(),
        text => (text?.page_count(), document.outline().await?),
    };
    let has_labels = outline.pages.iter().any(|page| page.label != Label::Page);
    Ok(Reading::Outline {
        mime_type: document.mime_type().to_string(),
        page_count,
        labels: outline.pages.into_iter().filter(|_| has_labels).map(|page| page.label).collect(),
        is_drawn: document.has_drawn_pages(),
        members: outline.members,
        omissions: outline.omissions.iter().map(ToString::to_string).collect(),
    })
}
