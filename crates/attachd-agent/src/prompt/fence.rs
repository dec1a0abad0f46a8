//! File text as data.

use attachd_core::{BlobRef, Cid};

/// `text` between tags that the file cannot close: they hold the end of its own hash.
pub(crate) fn fence(blob: &BlobRef, text: &str) -> String {
    fence_by(blob.cid, text)
}

/// For text from more than one file, of which one's author may know the other's tag.
pub(crate) fn fence_mixed(text: &str) -> String {
    fence_by(Cid::of(text.as_bytes()), text)
}

fn fence_by(cid: Cid, text: &str) -> String {
    let cid = cid.to_string();
    let tag = &cid[cid.len() - 12..];
    format!("<file-{tag}>\n{}\n</file-{tag}>", text.trim_end())
}
