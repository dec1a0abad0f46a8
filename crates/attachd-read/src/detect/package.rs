//! The documents that are a zip or a compound file, and that would otherwise be listed as their inner parts.

use std::io::Read;

use attachd_core::MediaType;
use file_format::FileFormat;
use zip::ZipArchive;

use super::{ReadSeek, known};
use crate::formats::office::DOCX;

const MAX_TYPE_BYTES: u64 = 100;

/// Whether it is a zip, and lacks the part by which a document's package says what it is.
pub(super) fn is_zip_of_files(file: &mut dyn ReadSeek) -> bool {
    const OF_PACKAGES: [&str; 3] = ["[Content_Types].xml", "_rels/.rels", "mimetype"];
    ZipArchive::new(file).is_ok_and(|zip| OF_PACKAGES.iter().all(|name| zip.index_for_name(name).is_none()))
}

/// `format` is what the library takes it for.
pub(super) fn unknown_to_library(file: &mut dyn ReadSeek, format: FileFormat, extension: &str) -> Option<MediaType> {
    match format {
        FileFormat::Zip => in_zip(file, extension),
        FileFormat::CompoundFileBinary => in_compound(file, extension),
        _ => None,
    }
}

fn in_zip(file: &mut dyn ReadSeek, extension: &str) -> Option<MediaType> {
    let mut zip = ZipArchive::new(file).ok()?;
    let has = |names: &[&str]| names.iter().any(|name| zip.index_for_name(name).is_some());
    let is_apples = has(&["Index/Document.iwa", "index.apxl", "buildVersionHistory.plist"]);
    let apples = match extension {
        "numbers" => Some("application/vnd.apple.numbers"),
        "key" | "keynote" => Some("application/vnd.apple.keynote"),
        "pages" => Some("application/vnd.apple.pages"),
        _ if has(&["Index/MasterSlide.iwa", "index.apxl"]) => Some("application/vnd.apple.keynote"),
        _ => is_apples.then_some("application/vnd.apple.pages"),
    };
    let xps = has(&["FixedDocSeq.fdseq", "FixedDocumentSequence.fdseq"]).then_some("application/vnd.ms-xpsdocument");
    apples.or(xps).map(known).or_else(|| {
        let mut declared = String::new();
        zip.by_name("mimetype").ok()?.take(MAX_TYPE_BYTES).read_to_string(&mut declared).ok()?;
        // What a package says of itself must not make it a picture or a text.
        declared.trim().parse().ok().filter(|it: &MediaType| it.as_str().ends_with("+zip"))
    })
}

fn in_compound(file: &mut dyn ReadSeek, extension: &str) -> Option<MediaType> {
    let compound = cfb::CompoundFile::open(file).ok()?;
    if compound.exists("FileHeader") && compound.exists("DocInfo") {
        return Some(known("application/x-hwp"));
    }
    // The Office reader says that it is locked, whichever program it is from.
    let is_named = ["docx", "xlsx", "pptx"].contains(&extension);
    (compound.exists("EncryptedPackage") && !is_named).then(|| known(DOCX))
}
