//! Between attachd's messages and the records that a PDS takes, or that other apps have written.

use std::{cmp::Reverse, collections::HashSet};

use attachd_core::{BlobStore, Cid, Extracted, MediaType, Message, Method, Notice, Part, Result, Role};
use attachd_limits::once;
use serde_json::{Value, json};

use super::{Blobs, dpop::Refusal};

const FOREIGN: &str = "[This part of the message is in a form that attachd cannot read.]";
const ENCRYPTED: &str = "[This message is encrypted, and attachd cannot read it.]";
/// A PDS takes 1,000,000 bytes, with the call around the record.
const MAX_RECORD_BYTES: usize = 900_000;
const MAX_TEXT_BYTES: usize = 500_000;
/// What stays in the record of a text that goes into a blob.
const KEPT_BYTES: usize = 4000;

/// Bytes that are uploaded twice keep their first type, though the second upload's answer echoes the
/// second. The refusal names both types and not the blob, so this mends only a message with one suspect.
pub(super) fn retyped(message: &Message, refusal: &Refusal) -> Option<Message> {
    let (_, types) = refusal.message.split_once("Expected: ").filter(|_| refusal.error == "InvalidMimeType")?;
    let (stored, given) = types.split_once(", Got: ")?;
    let stored: attachd_core::MediaType = stored.parse().ok()?;
    let mut message = message.clone();
    let mut suspects = HashSet::<Cid>::new();
    for part in &mut message.parts {
        if let Part::File(part) = part
            && part.file.mime_type.as_str() == given
        {
            suspects.insert(part.file.cid);
            part.file.mime_type = stored.clone();
        }
    }
    (suspects.len() == 1).then_some(message)
}

/// A part that is not understood is named, and a field that is not understood is left out.
pub(super) fn message_of(record: &Value) -> Message {
    if let Ok(message) = serde_json::from_value(record.clone()) {
        return message;
    }
    let part = |part: &Value| serde_json::from_value(part.clone()).unwrap_or_else(|_| Part::text(FOREIGN));
    let parts = match record["content"]["parts"].as_array() {
        Some(parts) => parts.iter().map(part).collect(),
        None if record["content"].get("ciphertext").is_some() => vec![Part::text(ENCRYPTED)],
        None => vec![Part::text(FOREIGN)],
    };
    let mut message = Message::default();
    for (field, value) in record.as_object().into_iter().flatten().filter(|(field, _)| *field != "content") {
        let mut trial = json!(message);
        trial[field] = value.clone();
        message = serde_json::from_value(trial).unwrap_or(message);
    }
    message.parts = parts;
    message
}

fn text_bytes(part: &Part) -> usize {
    match part {
        Part::Text(part) => part.text.len(),
        Part::ToolResult(result) => result.output.len(),
        _ => 0,
    }
}

fn start_of(text: &str, rest: &str) -> String {
    format!("{}\n[{rest}]", &text[..text.floor_char_boundary(KEPT_BYTES)])
}

/// A reply that is too long for a record, with its tools' outputs and then its text moved into blobs.
pub(super) async fn within_record(blobs: &Blobs, message: &Message) -> Result<Message> {
    let mut message = message.clone();
    // A record can hold no fractions. A check's page and line lead to its box.
    message.checks.iter_mut().for_each(|check| check.bounds = None);
    let mut order: Vec<usize> = (0..message.parts.len()).filter(|_| message.role == Role::Assistant).collect();
    order.retain(|&index| text_bytes(&message.parts[index]) > KEPT_BYTES);
    order.sort_by_key(|&index| {
        let part = &message.parts[index];
        (part.as_text().is_some(), Reverse(text_bytes(part)))
    });
    for index in order {
        let fits = json!(message).to_string().len() <= MAX_RECORD_BYTES;
        if fits && text_bytes(&message.parts[index]) <= MAX_TEXT_BYTES {
            continue;
        }
        match &mut message.parts[index] {
            Part::ToolResult(result) => {
                result.output_blob = Some(blobs.put(once(result.output.clone()), &MediaType::TEXT).await?);
                result.output = start_of(&result.output, "The rest of the output is left out.");
            }
            Part::Text(part) => {
                let whole = blobs.put(once(part.text.clone()), &MediaType::TEXT).await?;
                part.text = start_of(&part.text, "The whole text is in reply.txt.");
                let text = Extracted::new(whole.clone(), Method::Text);
                message.parts.push(Part::file(whole, "reply.txt".parse().ok(), Some(text)));
                let told = "The reply is too long for a record on your PDS, so its text is kept as reply.txt.";
                message.notices.push(Notice::new("reply_kept_as_file", told));
            }
            _ => {}
        }
    }
    Ok(message)
}
