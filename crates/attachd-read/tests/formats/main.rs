//! What is read of each format.

mod binary;
mod blocks;
mod colours;
mod data;
mod formulas;
mod golden;
mod mail;
mod markup;
mod packed;
mod pdf;
mod sheets;
mod slides;
mod text;
mod word;

use attachd_core::Result;
use attachd_fixtures::{office::*, *};
use attachd_read::{Document, Options, Reader};
use serde_json::json;

/// Without OCR and LibreOffice, so that what is installed makes no difference.
fn try_read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Document> {
    keep_as_seed(name, bytes.as_ref());
    let mut options = Options::default();
    options.ocr = false;
    options.libreoffice = false;
    Reader::new(options, Vec::new()).read(bytes.as_ref(), name)
}

fn document(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    try_read(name, bytes).unwrap()
}

/// Its Markdown, which ends with a line break.
fn extract(name: &str, bytes: impl AsRef<[u8]>) -> String {
    let text = document(name, bytes).markdown().to_owned();
    if text.ends_with('\n') { text } else { text + "\n" }
}

fn omissions(name: &str, bytes: impl AsRef<[u8]>) -> String {
    document(name, bytes).omissions().iter().map(|omission| format!("{omission}\n")).collect()
}

fn refusal(name: &str, bytes: impl AsRef<[u8]>) -> String {
    try_read(name, bytes).expect_err("it was read").to_string()
}
