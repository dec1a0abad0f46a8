//! The limits on what a user says of a collection and of its files. They are OpenAI's, where it has one.

use attachd_core::{Error, FileName, Result};
use attachd_store::{About, Attributes};
use serde_json::Value;

const MAX_NAME_CHARS: usize = 256;
const MAX_DESCRIPTION_CHARS: usize = 4096;
const MAX_IDLE_DAYS: u32 = 365;
const MAX_KEYS: usize = 16;
const MAX_KEY_CHARS: usize = 64;
const MAX_VALUE_CHARS: usize = 512;
const MAX_PATH_BYTES: usize = 1024;

fn rule(holds: bool, field: &str, rule: String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(format!("{field}: {rule}.")).with_field(field)) }
}

pub(super) fn about(about: &About) -> Result<()> {
    let is_one_line = about.name.chars().count() <= MAX_NAME_CHARS && !about.name.contains(char::is_control);
    rule(is_one_line, "name", format!("must be one line of at most {MAX_NAME_CHARS} characters"))?;
    let is_short = about.description.as_ref().is_none_or(|it| it.chars().count() <= MAX_DESCRIPTION_CHARS);
    rule(is_short, "description", format!("may have at most {MAX_DESCRIPTION_CHARS} characters"))?;
    let is_soon = about.idle_days.is_none_or(|days| (1..=MAX_IDLE_DAYS).contains(&days));
    rule(is_soon, "expires_after", format!("must be from 1 to {MAX_IDLE_DAYS} days"))?;
    attributes(&about.metadata, "metadata")
}

pub(super) fn attributes(all: &Attributes, field: &str) -> Result<()> {
    let are_few = all.len() <= MAX_KEYS && all.keys().all(|key| key.chars().count() <= MAX_KEY_CHARS);
    rule(are_few, field, format!("may have at most {MAX_KEYS} keys, of at most {MAX_KEY_CHARS} characters"))?;
    let is_plain = |value: &Value| match value {
        Value::String(text) => text.chars().count() <= MAX_VALUE_CHARS,
        other => other.is_number() || other.is_boolean(),
    };
    let values = format!("each value is a number, a boolean, or a string of at most {MAX_VALUE_CHARS} characters");
    rule(all.values().all(is_plain), field, values)
}

/// With each step as a file's name is shown. It is a label, and names nothing on a disk.
pub(super) fn path(path: &str) -> Result<String> {
    rule(path.len() <= MAX_PATH_BYTES, "path", format!("may have at most {MAX_PATH_BYTES} bytes"))?;
    let steps = path.split(['/', '\\']).filter(|step| !matches!(step.trim(), "" | "." | ".."));
    let steps: Vec<String> = steps.map(|step| Ok(step.parse::<FileName>()?.to_string())).collect::<Result<_>>()?;
    Ok(if steps.is_empty() { FileName::default().to_string() } else { steps.join("/") })
}
