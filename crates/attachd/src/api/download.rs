//! A blob as an HTTP response, with `ETag`, `Range` and `HEAD`.

use attachd_core::{Blob, Error, FileName, MediaType, Result};
use attachd_store::{File, Owned};
use axum::{
    body::Body,
    http::{HeaderMap, Method, StatusCode, header},
    response::Response,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::body::header_text;

const NOT_ATTRIBUTE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// Whether a browser may show this type. Anything else could run as a page of ours.
pub(super) fn is_viewable(mime_type: &MediaType) -> bool {
    mime_type.is_image() || *mime_type == MediaType::PDF
}

pub(super) async fn respond(
    blob: &dyn Blob,
    mime_type: &MediaType,
    method: &Method,
    request: &HeaderMap,
) -> Result<Response> {
    let size = blob.reference().size;
    let etag = format!("\"{}\"", blob.reference().cid);
    let mut response = Response::builder()
        .header(header::CONTENT_TYPE, mime_type.as_str())
        .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
        .header(header::CONTENT_DISPOSITION, disposition(mime_type, blob.name()))
        .header(header::ACCEPT_RANGES, "bytes")
        .header(header::ETAG, &etag);

    let is_ours = |tag: &str| tag.trim() == "*" || tag.trim().trim_start_matches("W/") == etag;
    if header_text(request, header::IF_NONE_MATCH).is_some_and(|tags| tags.split(',').any(is_ours)) {
        return response.status(StatusCode::NOT_MODIFIED).body(Body::empty()).map_err(Error::internal);
    }
    let mut range = 0..size;
    let asked = header_text(request, header::RANGE)
        .filter(|_| header_text(request, header::IF_RANGE).is_none_or(|tag| tag == etag));
    // A malformed range, or several, may be answered with the whole.
    if let Some(asked) = asked
        .and_then(|asked| http_range_header::parse_range_header(asked).ok())
        .filter(|asked| asked.ranges.len() == 1)
    {
        let longer_suffix =
            matches!(asked.ranges[0].start, http_range_header::StartPosition::FromLast(length) if length > size);
        let valid = if longer_suffix {
            Some(0..size)
        } else {
            asked.validate(size).ok().map(|valid| *valid[0].start()..valid[0].end() + 1)
        };
        let Some(valid) = valid.filter(|valid| valid.start < size) else {
            let refusal = Response::builder().status(StatusCode::RANGE_NOT_SATISFIABLE);
            return refusal
                .header(header::CONTENT_RANGE, format!("bytes */{size}"))
                .body(Body::empty())
                .map_err(Error::internal);
        };
        range = valid;
        response = response
            .status(StatusCode::PARTIAL_CONTENT)
            .header(header::CONTENT_RANGE, format!("bytes {}-{}/{size}", range.start, range.end - 1));
    }
    let response = response.header(header::CONTENT_LENGTH, range.end - range.start);
    let body = if method == Method::HEAD { Body::empty() } else { Body::from_stream(blob.read(range).await?) };
    response.body(body).map_err(Error::internal)
}

/// RFC 6266: a plain name for old clients, and the real one beside it.
fn disposition(mime_type: &MediaType, name: Option<&FileName>) -> String {
    let kind = if is_viewable(mime_type) { "inline" } else { "attachment" };
    let Some(name) = name.map(FileName::as_str) else { return kind.to_owned() };
    let plain = name.replace(|c: char| !c.is_ascii() || "\"\\/%;".contains(c), "_");
    format!("{kind}; filename=\"{plain}\"; filename*=UTF-8''{}", utf8_percent_encode(name, NOT_ATTRIBUTE))
}

/// A file under its own name and type.
pub(super) async fn file(owned: &Owned, file: File, method: &Method, request: &HeaderMap) -> Result<Response> {
    let blob = owned.blob(file.blob, Some(file.name));
    respond(&*blob, &blob.reference().mime_type, method, request).await
}
