//! MHTML: a page or a document that is saved with its pictures, in the form of a mail.

use attachd_core::{Error, Result, Sink};
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use crate::formats::flow::Block;

pub(crate) fn parse(bytes: &[u8]) -> Result<Message<'_>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    MessageParser::default()
        .parse(bytes)
        .ok_or_else(|| Error::unreadable("The file is not an e-mail: it has no headers."))
}

/// Whether a file that starts so is MHTML.
pub(crate) fn is_saved_page(head: &[u8]) -> bool {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let Some(message) = MessageParser::default().parse_headers(head) else { return false };
    let has_sender =
        message.from().and_then(Address::first).and_then(|it| it.address()).is_some_and(|it| it.contains('@'));
    message.header("MIME-Version").is_some()
        && message.content_type().is_some()
        && message.to().is_none()
        && !has_sender
        && (message.is_content_type("multipart", "related") || message.is_content_type("text", "html"))
}

/// Its first page, and then the others: a workbook's sheets, or a document's headers.
pub(crate) fn read(bytes: &[u8], sink: &mut Sink<'_>) -> Result<Vec<Block>> {
    let message = parse(bytes)?;
    let mut blocks = Vec::new();
    for part in &message.parts {
        if let PartType::Html(html) = &part.body {
            blocks.extend(super::read(html, &|address| enclosed(&message, address), sink)?);
        }
    }
    Ok(blocks)
}

/// The part that an address names, by its id or by where it was saved from.
pub(crate) fn enclosed(message: &Message<'_>, address: &str) -> Option<Vec<u8>> {
    let is_named = |part: &&MessagePart<'_>| match address.strip_prefix("cid:") {
        Some(id) => part.content_id() == Some(id),
        None => part
            .content_location()
            .and_then(|it| it.strip_suffix(address))
            .is_some_and(|folder| folder.is_empty() || folder.ends_with('/') || address.starts_with('/')),
    };
    message.parts.iter().find(is_named).map(|part| part.contents().to_vec())
}
