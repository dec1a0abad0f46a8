//! PDF.

use attachd_core::{Error, Result};
use pdfboss_core::{Document, map_pages};
use pdfboss_output::{ReadingOrder, extract_text};

const LOCKED: &str = "This PDF is locked with a password. Remove the password, and attach it again.";
const TRUNCATED: &str = "This PDF is truncated: the end of the file is missing. Download or export it again.";

pub(super) fn read(bytes: &[u8]) -> Result<String> {
    let is_whole = bytes[bytes.len().saturating_sub(2048)..].windows(5).any(|window| window == b"%%EOF");
    let document = match Document::load(bytes.to_vec()) {
        Err(pdfboss_core::Error::Encrypted) => return Err(Error::unreadable(LOCKED)),
        Ok(document) if document.is_locked() => return Err(Error::unreadable(LOCKED)),
        _ if !is_whole => return Err(Error::unreadable(TRUNCATED)),
        other => other.map_err(|_| Error::unreadable("This PDF is damaged."))?,
    };
    let pages = map_pages(&document, |document, page| extract_text(document, page, ReadingOrder::Content));
    Ok(pages.into_iter().map(Result::unwrap_or_default).collect::<Vec<_>>().join("\u{c}"))
}
