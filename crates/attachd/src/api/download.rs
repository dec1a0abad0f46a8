//! A blob as an HTTP response, with `ETag`, `Range` and `HEAD`.

use std::ops::Range;

use attachd_core::{Blob, Error, FileName, MediaType, Result};
use axum::{
    body::Body,
    extract::Path,
    http::{HeaderMap, Method, StatusCode, header},
    response::Response,
};
use http_range_header::{StartPosition, parse_range_header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{body::header_text, error::ApiResult};
use crate::{
    account::Account,
    audit::{self, Action},
};

const NOT_ATTRIBUTE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// Whether a browser may show this type. Anything else could run as a page of ours.
pub(super) fn is_viewable(mime_type: &MediaType) -> bool {
    mime_type.is_image() || *mime_type == MediaType::PDF
}

pub(super) async fn respond(
    blob: &dyn Blob,
    mime_type: &MediaType,
    name: Option<&FileName>,
    method: &Method,
    request: &HeaderMap,
) -> Result<Response> {
    let size = blob.reference().size;
    let etag = format!("\"{}\"", blob.reference().cid);
    let mut response = Response::builder()
        .header(header::CONTENT_TYPE, mime_type.as_str())
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::CONTENT_DISPOSITION, disposition(mime_type, name))
        .header(header::ACCEPT_RANGES, "bytes")
        .header(header::ETAG, &etag);

    let is_ours = |tag: &str| tag.trim() == "*" || tag.trim().trim_start_matches("W/") == etag;
    if header_text(request, header::IF_NONE_MATCH).is_some_and(|tags| tags.split(',').any(is_ours)) {
        return response.status(StatusCode::NOT_MODIFIED).body(Body::empty()).map_err(Error::internal);
    }
    let range = match wanted(request, &etag, size) {
        Wanted::Whole => 0..size,
        Wanted::Part(range) => {
            let content_range = format!("bytes {}-{}/{size}", range.start, range.end - 1);
            response = response.status(StatusCode::PARTIAL_CONTENT).header(header::CONTENT_RANGE, content_range);
            range
        }
        Wanted::Outside => {
            let refusal = Response::builder()
                .status(StatusCode::RANGE_NOT_SATISFIABLE)
                .header(header::CONTENT_RANGE, format!("bytes */{size}"));
            return refusal.body(Body::empty()).map_err(Error::internal);
        }
    };
    let response = response.header(header::CONTENT_LENGTH, range.end - range.start);
    let body = if method == Method::HEAD { Body::empty() } else { Body::from_stream(blob.read(range).await?) };
    response.body(body).map_err(Error::internal)
}

enum Wanted {
    Whole,
    Part(Range<u64>),
    /// A range that has none of the blob's bytes.
    Outside,
}

fn wanted(request: &HeaderMap, etag: &str, size: u64) -> Wanted {
    if header_text(request, header::IF_RANGE).is_some_and(|tag| tag != etag) {
        return Wanted::Whole;
    }
    // A malformed range, or several, may be answered with the whole.
    let Some(Ok(asked)) = header_text(request, header::RANGE).map(parse_range_header) else { return Wanted::Whole };
    let [only] = &asked.ranges[..] else { return Wanted::Whole };
    let range = match (only.start, asked.validate(size)) {
        (StartPosition::FromLast(length), _) if length > size => 0..size,
        (_, Ok(valid)) => *valid[0].start()..valid[0].end() + 1,
        (_, Err(_)) => return Wanted::Outside,
    };
    if range.start < size { Wanted::Part(range) } else { Wanted::Outside }
}

/// RFC 6266: a plain name for old clients, and the real one beside it.
fn disposition(mime_type: &MediaType, name: Option<&FileName>) -> String {
    let kind = if is_viewable(mime_type) { "inline" } else { "attachment" };
    let Some(name) = name.map(FileName::as_str) else { return kind.to_owned() };
    let plain = name.replace(|c: char| !c.is_ascii() || "\"\\/%;".contains(c), "_");
    format!("{kind}; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, NOT_ATTRIBUTE))
}

/// A blob under its own type.
pub(super) async fn as_stored(blob: &dyn Blob, method: &Method, request: &HeaderMap) -> Result<Response> {
    respond(blob, &blob.reference().mime_type, blob.name(), method, request).await
}

/// The route for one of the caller's files, by its id.
pub(super) async fn file(
    account: Account,
    Path(id): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> ApiResult<Response> {
    let files = account.documents.files()?;
    let response = async { as_stored(&*files.open(files.find(&id).await?)?, &method, &headers).await }.await;
    Ok(account.audit().outcome(Action::Download, audit::file_id(&id), None, response).await?)
}
