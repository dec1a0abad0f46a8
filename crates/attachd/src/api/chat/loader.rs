//! Open WebUI's external document loader.

use attachd_core::{Label, Omission, Outline, document::map::Contents};
use attachd_documents::{Incoming, Sizes};
use attachd_limits::{Allowance, collect};
use axum::{
    Extension, Json,
    body::Body,
    http::{HeaderMap, header},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Problem, attachments::file_name};
use crate::{
    account::Account,
    api::{body, error::ApiResult},
};

/// The text is held as it is read, as pages, and as JSON.
const COPIES: u64 = 4;
/// What a page takes beside its text and the file's name.
const PAGE_BYTES: u64 = 400;

#[derive(Serialize, ToSchema)]
pub(super) struct LoadedPage {
    page_content: String,
    metadata: Metadata,
}

/// Vector stores take neither lists nor nulls here.
#[derive(Serialize, ToSchema)]
struct Metadata {
    source: String,
    /// From 0, as Open WebUI's own loaders count.
    page: usize,
    page_label: String,
    total_pages: usize,
    /// The path of the file within the file that the page is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    member: Option<String>,
}

/// Reads a file, and gives each page's text. Nothing is stored. What was not read is named at the end of the first
/// page.
#[utoipa::path(
    put, path = "/api/process",
    params(("X-Filename" = Option<String>, Header, description = "Percent-encoded, or plain UTF-8")),
    request_body(content = String, content_type = "*/*"),
    responses(
        (status = 200, body = Vec<LoadedPage>),
        (status = 415, body = Problem, description = "Nothing reads this type"),
        (status = 422, body = Problem, description = "The file cannot be read"),
    ),
)]
pub(super) async fn process(
    account: Account,
    Extension(memory): Extension<Allowance>,
    headers: HeaderMap,
    body: Body,
) -> ApiResult<Json<Vec<LoadedPage>>> {
    let label = body::header_text(&headers, header::CONTENT_TYPE).map(str::to_owned);
    let incoming = Incoming { name: file_name(&headers)?, label, body: body::stream(body) };
    let received = account.documents.admit(incoming, &Sizes::LARGEST).await?;
    let extraction = account.documents.read_once(&received).await?;
    let text = account.documents.spool(extraction.text, "file's text", memory.most() / COPIES).await?;
    memory.raise_to(COPIES * text.size).await?;
    let text = collect(text.stream()?).await?;
    let contents = Contents::of(&collect(extraction.map).await?)?;
    let page_bytes = PAGE_BYTES + 3 * received.name.as_str().len() as u64;
    memory.raise_to(COPIES * text.len() as u64 + contents.pages.len() as u64 * page_bytes).await?;
    Ok(Json(pages(&String::from_utf8_lossy(&text), &contents, &extraction.outline, received.name.as_str())))
}

fn pages(text: &str, contents: &Contents, outline: &Outline, name: &str) -> Vec<LoadedPage> {
    let total_pages = contents.pages.len().max(1);
    let page = |page: usize| {
        let bytes = contents.page(page + 1).unwrap_or_default();
        let page_label = match contents.pages.get(page).map(|page| &page.label) {
            Some(Label::Sheet(name)) => name.clone(),
            _ => (page + 1).to_string(),
        };
        let member = outline.members.get(outline.members.partition_point(|member| member.pages.end <= page + 1));
        let member = member.filter(|member| member.pages.contains(&(page + 1))).map(|member| member.path.clone());
        LoadedPage {
            page_content: text.get(bytes.start as usize..bytes.end as usize).unwrap_or_default().to_owned(),
            metadata: Metadata { source: name.to_owned(), page, page_label, total_pages, member },
        }
    };
    let mut pages: Vec<LoadedPage> = (0..total_pages).map(page).collect();
    if !outline.omissions.is_empty() {
        let omitted: Vec<String> = outline.omissions.iter().take(20).map(Omission::to_string).collect();
        pages[0].page_content += &format!("\n[These parts of the file were not read: {}]\n", omitted.join("; "));
    }
    pages
}
