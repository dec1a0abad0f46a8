//! The parts of a message's content. Files and images are stored as they are met.

use attachd_core::{FileName, Part, Result};
use attachd_documents::{Received, Spool};
use serde_json::Value;

use super::refuse;
use crate::account::Account;

const MISPLACED: &str = "files go in user messages, with one of file_id, file_data and image_url.url.";

/// `at` is the part's place in the request.
pub(super) async fn part(account: &Account, part: &Value, is_users: bool, at: &str) -> Result<Part> {
    match part["type"].as_str() {
        Some(kind @ ("text" | "refusal")) => {
            part[kind].as_str().map(Part::text).ok_or_else(|| refuse(at, "its text must be a string."))
        }
        Some("file" | "image_url") if !is_users => Err(refuse(at, MISPLACED)),
        Some("file") => file(account, part, at).await,
        Some("image_url") => image(account, data_of(part).ok_or_else(|| refuse(at, MISPLACED))?, at).await,
        kind => Err(refuse(at, format!("parts of type {:.40} are not supported.", kind.unwrap_or("null")))),
    }
}

fn data_of(part: &Value) -> Option<&str> {
    [&part["file"]["file_data"], &part["image_url"], &part["image_url"]["url"]].into_iter().find_map(Value::as_str)
}

async fn file(account: &Account, part: &Value, at: &str) -> Result<Part> {
    let readings = account.documents.readings()?;
    let name = part["file"]["filename"].as_str().map(str::parse::<FileName>).transpose()?;
    match (part["file"]["file_id"].as_str(), data_of(part)) {
        (Some(id), None) => {
            let file = account.audit().file_to_stage(id).await.map_err(|error| error.with_field(at))?;
            readings.part_or_bare(&file.blob, &name.unwrap_or(file.name)).await
        }
        (None, Some(data)) => {
            let received = inline(account, data, name.unwrap_or_default(), at).await?;
            let blob = account.documents.files()?.store(&received).await?;
            readings.part_or_bare(&blob, &received.name).await
        }
        _ => Err(refuse(at, MISPLACED)),
    }
}

async fn image(account: &Account, data: &str, at: &str) -> Result<Part> {
    let received = inline(account, data, FileName::default(), at).await?;
    account.documents.check_image(&received).await.map_err(|error| refuse(at, error))?;
    let blob = account.documents.files()?.store(&received).await?;
    if blob.mime_type.is_image() {
        return Ok(Part::image(blob, None));
    }
    account.documents.readings()?.part(&blob, &received.name).await.map_err(|error| refuse(at, error))
}

/// A file in a data URL, or in bare base64.
async fn inline(account: &Account, data: &str, name: FileName, at: &str) -> Result<Received> {
    let (label, encoded) = match data.strip_prefix("data:").and_then(|url| url.split_once(',')) {
        Some((label, encoded)) => (Some(label.to_owned()), encoded),
        None if data.contains("://") => {
            return Err(refuse(
                at,
                "remote URLs are not fetched. Upload the file to /v1/files, or send it as a data URL.",
            ));
        }
        None => (None, data),
    };
    let bytes =
        base64_simd::forgiving_decode_to_vec(encoded.as_bytes()).map_err(|_| refuse(at, "the data must be base64."))?;
    account.documents.identify(Spool::in_memory(bytes.into()), name, label).await
}
