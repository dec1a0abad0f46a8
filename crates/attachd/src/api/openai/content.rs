//! The parts of a message's content.

use attachd_core::{FileName, Part, Result};
use serde_json::Value;

use super::refuse;
use crate::api::inline::Intake;

const MISPLACED: &str = "files go in user messages, with one of file_id, file_data and image_url.url.";

/// `at` is the part's place in the request.
pub(super) async fn part(intake: &mut Intake<'_>, part: &Value, is_users: bool, at: &str) -> Result<Part> {
    match part["type"].as_str() {
        Some(kind @ ("text" | "refusal")) => {
            part[kind].as_str().map(Part::text).ok_or_else(|| refuse(at, "its text must be a string."))
        }
        Some("file" | "image_url") if !is_users => Err(refuse(at, MISPLACED)),
        Some("file") => file(intake, part, at).await,
        Some("image_url") => intake.image(data_of(part).ok_or_else(|| refuse(at, MISPLACED))?, at).await,
        kind => Err(refuse(at, format!("parts of type {:.40} are not supported.", kind.unwrap_or("null")))),
    }
}

fn data_of(part: &Value) -> Option<&str> {
    [&part["file"]["file_data"], &part["image_url"], &part["image_url"]["url"]].into_iter().find_map(Value::as_str)
}

async fn file(intake: &mut Intake<'_>, part: &Value, at: &str) -> Result<Part> {
    let name = part["file"]["filename"].as_str().map(str::parse::<FileName>).transpose()?;
    match (part["file"]["file_id"].as_str(), data_of(part)) {
        (Some(id), None) => intake.by_id(id, name, at).await,
        (None, Some(data)) => intake.file(data, None, name.unwrap_or_default(), at).await,
        _ => Err(refuse(at, MISPLACED)),
    }
}
