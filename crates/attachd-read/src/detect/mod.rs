//! A file's real type.

mod package;

use std::io::{self, Read, Seek};

use attachd_core::{FileName, MediaType};
use file_format::FileFormat;

use crate::{
    formats,
    text::{decode, is_text},
};

const HEAD_BYTES: u64 = 8192;
/// Labels that say nothing of the file. The second is what curl sends unless it is told otherwise.
const EMPTY_LABELS: &[&str] = &["application/octet-stream", "application/x-www-form-urlencoded"];

/// Files that may be mostly text, such as an archive that is not compressed, and that begin as no text does.
const SIGNATURES: &[&[u8]] = &[
    b"PK\x03\x04",
    b"\x89PNG\r\n",
    b"\xff\xd8\xff",
    b"\xd0\xcf\x11\xe0",
    b"\x1f\x8b\x08",
    b"SQLite format 3\0",
    b"PAR1\x15",
];

/// A file that can be read at any place.
pub trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// A kind of text that has a type of its own.
struct TextKind {
    mime_type: &'static str,
    extensions: &'static [&'static str],
    other_labels: &'static [&'static str],
}

/// All other text, source code included, is `text/plain`.
const TEXT_KINDS: &[TextKind] = &[
    TextKind { mime_type: "text/plain", extensions: &["txt", "text", "log"], other_labels: &[] },
    TextKind {
        mime_type: "text/csv",
        extensions: &["csv"],
        other_labels: &["application/csv", "text/x-csv", "text/comma-separated-values"],
    },
    TextKind { mime_type: "text/tab-separated-values", extensions: &["tsv", "tab"], other_labels: &["text/tsv"] },
    TextKind { mime_type: "text/markdown", extensions: &["md", "markdown"], other_labels: &["text/x-markdown"] },
    TextKind {
        mime_type: "text/html",
        extensions: &["html", "htm", "xhtml"],
        other_labels: &["application/xhtml+xml"],
    },
    TextKind { mime_type: "application/json", extensions: &["json", "ipynb", "geojson"], other_labels: &["text/json"] },
    TextKind { mime_type: "application/xml", extensions: &["xml"], other_labels: &["text/xml"] },
    TextKind {
        mime_type: "application/yaml",
        extensions: &["yaml", "yml"],
        other_labels: &["text/yaml", "text/x-yaml", "application/x-yaml"],
    },
    TextKind { mime_type: "image/svg+xml", extensions: &["svg"], other_labels: &[] },
    TextKind { mime_type: "message/rfc822", extensions: &["eml", "mht", "mhtml"], other_labels: &[] },
];

/// Whether it must be opened to tell its type. It is left at its start.
pub fn is_container(file: &mut dyn ReadSeek) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(4).read_to_end(&mut start)?;
    file.rewind()?;
    Ok([b"PK\x03\x04", b"\xd0\xcf\x11\xe0"].iter().any(|signature| start == *signature))
}

pub(crate) fn detect(
    file: &mut dyn ReadSeek,
    name: &FileName,
    label: Option<&str>,
    is_claimed: &dyn Fn(&MediaType) -> bool,
) -> io::Result<MediaType> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    let extension = name.extension().unwrap_or_default();
    let hints = hints_of(&extension, label);
    let claimed = hints.iter().find(|hint| is_claimed(hint) && !has_signature(hint)).cloned();

    if is_pdf(&head, hints.contains(&MediaType::PDF)) {
        return Ok(MediaType::PDF);
    }
    if formats::is_rtf(&head) {
        return Ok(known("application/rtf"));
    }
    if formats::archive::is_tar(&head) {
        return Ok(known("application/x-tar"));
    }
    if let Some(mime_type) = by_signature(&head, &extension) {
        return Ok(claimed.unwrap_or_else(|| known(mime_type)));
    }
    if let Some(recording) = recording(&head, &extension) {
        return Ok(claimed.unwrap_or_else(|| known(recording)));
    }
    if is_text(&head) && !SIGNATURES.iter().any(|signature| head.starts_with(signature)) && !is_bitmap(&head) {
        return Ok(claimed.unwrap_or_else(|| known(kind_of_text(&head, &extension, &hints))));
    }
    file.rewind()?;
    let mut format = FileFormat::from_reader(&mut *file).unwrap_or_else(|_| FileFormat::from_bytes(&head));
    // The library goes by any one name in a zip, such as a folder `word`.
    if extension == "zip" && head.starts_with(b"PK") && format != FileFormat::Zip && package::is_zip_of_files(file) {
        format = FileFormat::Zip;
    }
    if let Some(mime_type) = package::unknown_to_library(file, format, &extension) {
        return Ok(claimed.unwrap_or(mime_type));
    }
    let document = hints.iter().find(|hint| formats::is_document(hint)).cloned();
    Ok(match format {
        FileFormat::AnimatedPortableNetworkGraphics => known("image/png"),
        FileFormat::PersonalStorageTable => known("application/vnd.ms-outlook-pst"),
        FileFormat::Mpeg4Part14 => known("video/mp4"),
        FileFormat::ExtensibleBinaryMetaLanguage => known("video/matroska"),
        FileFormat::ApacheParquet => known("application/vnd.apache.parquet"),
        FileFormat::Sqlite3 => claimed.unwrap_or_else(|| known("application/vnd.sqlite3")),
        // A damaged or locked document shows only its container. Its ingester can say what is wrong.
        FileFormat::Zip | FileFormat::CompoundFileBinary => {
            claimed.or(document).unwrap_or_else(|| known(format.media_type()))
        }
        _ if known(format.media_type()) != MediaType::BINARY => known(format.media_type()),
        // Every real image has a signature.
        _ => claimed.or(hints.into_iter().find(|hint| !hint.matches("image/"))).unwrap_or(MediaType::BINARY),
    })
}

/// One of the types that this crate spells out itself.
fn known(mime_type: &str) -> MediaType {
    mime_type.parse().unwrap_or(MediaType::BINARY)
}

/// The formats that may pass for text, or that the library does not know.
fn by_signature(head: &[u8], extension: &str) -> Option<&'static str> {
    /// How the identifiers of PKCS #7's kinds of content begin.
    const PKCS_7: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
    Some(match head {
        [0x78, 0x9f, 0x3e, 0x22, ..] => "application/vnd.ms-tnef",
        [0x30, 0x80..=0x84, rest @ ..] if find(rest, PKCS_7).is_some_and(|at| at <= 4) => "application/pkcs7-mime",
        [b'M', b'I', ..] if extension == "p7m" => "application/pkcs7-mime",
        [0x09, 0x00 | 0x02 | 0x04, 4 | 6, 0, _, _, 0x10, 0, ..] => "application/x-excel4",
        [b'8', b'B', b'P', b'S', 0, ..] => "image/vnd.adobe.photoshop",
        [0x1a, 0x45, 0xdf, 0xa3, ..] if find(head, b"V_VP").or_else(|| find(head, b"V_AV1")).is_some() => "video/webm",
        _ if formats::is_emlx(head) => "message/rfc822",
        _ => match formats::metafile::extension(head)? {
            "emf" => "image/emf",
            _ => "image/wmf",
        },
    })
}

/// A light one has no bytes that text lacks, but for the zeros in its header.
fn is_bitmap(head: &[u8]) -> bool {
    matches!(head, [b'B', b'M', _, _, _, _, 0, 0, 0, 0, _, _, _, _, 12 | 40 | 52 | 56 | 108 | 124, 0, 0, 0, ..])
}

/// By one name for each type, where several are in use.
fn recording(head: &[u8], extension: &str) -> Option<&'static str> {
    let has = |needle: &[u8]| find(head, needle).is_some();
    Some(match head {
        [b'I', b'D', b'3', 2..=4, 0, ..] if extension != "flac" => "audio/mpeg",
        [b'f', b'L', b'a', b'C', 0 | 0x80, ..] => "audio/flac",
        [b'O', b'g', b'g', b'S', 0, ..] if !has(b"theora") => "audio/ogg",
        [0x1a, 0x45, 0xdf, 0xa3, ..] if has(b"webm") && !has(b"V_VP") && !has(b"V_AV1") && !has(b"V_MPEG") => {
            "audio/webm"
        }
        _ if head.starts_with(b"RIFF") && head.get(8..12) == Some(b"WAVE") => "audio/wav",
        [0, _, _, _, b'f', b't', b'y', b'p', brand @ ..]
            if brand.starts_with(b"M4A") || extension == "m4a" && !has(b"pict") =>
        {
            "audio/mp4"
        }
        _ if crate::recording::is_mp3(head) => "audio/mpeg",
        _ => return None,
    })
}

/// What the name, and then the label, say that the file is.
fn hints_of(extension: &str, label: Option<&str>) -> Vec<MediaType> {
    let by_name = mime_guess::from_ext(extension).first_raw().map(known);
    let by_label = label.and_then(|label| label.parse::<MediaType>().ok());
    by_name.into_iter().chain(by_label).filter(|hint| !EMPTY_LABELS.contains(&hint.as_str())).collect()
}

fn has_signature(mime_type: &MediaType) -> bool {
    *mime_type == MediaType::PDF || mime_type.is_image() || formats::is_document(mime_type)
}

fn find(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    bytes.windows(needle.len()).position(|window| window == needle)
}

/// Readers allow junk before the header. A note that starts "%PDF-" is still a note.
fn is_pdf(head: &[u8], is_called_one: bool) -> bool {
    match find(&head[..head.len().min(1024)], b"%PDF-") {
        None => false,
        Some(_) if is_called_one => true,
        Some(at) => head[..at].trim_ascii().is_empty() && (find(head, b" obj").is_some() || !is_text(head)),
    }
}

fn kind_of_text(head: &[u8], extension: &str, hints: &[MediaType]) -> &'static str {
    let start = decode(head).trim_start().to_ascii_lowercase();
    if let Some(document) = formats::foreign::of_xml(&start) {
        return document;
    }
    if formats::is_xml_workbook(head) && extension == "xml" {
        return "application/vnd.ms-excel";
    }
    if let Some(kind) = TEXT_KINDS.iter().find(|kind| kind.extensions.contains(&extension)) {
        return kind.mime_type;
    }
    let is_labelled = |name: &str| hints.iter().any(|hint| hint.as_str() == name);
    for kind in TEXT_KINDS {
        if is_labelled(kind.mime_type) || kind.other_labels.iter().any(|other| is_labelled(other)) {
            return kind.mime_type;
        }
    }
    // Many programs export HTML or CSV under an Office name, and Windows labels CSV as Excel.
    let is_excel = is_labelled("application/vnd.ms-excel");
    let is_source = !extension.is_empty() && !hints.iter().any(has_signature);
    if is_source {
        "text/plain"
    } else if formats::is_saved_page(head) {
        "message/rfc822"
    } else if formats::is_xml_workbook(head) {
        "application/vnd.ms-excel"
    } else if is_html(&start) {
        "text/html"
    } else if start.starts_with("<?xml") {
        "application/xml"
    } else if is_excel {
        "text/csv"
    } else {
        "text/plain"
    }
}

/// An export may begin with a comment, or have no `html` element at all.
fn is_html(start: &str) -> bool {
    let is_xml = start.starts_with("<?xml");
    let tags: &[&str] = if is_xml { &["<html"] } else { &["<!doctype html", "<html", "<body", "<table", "<meta "] };
    start.starts_with('<') && tags.iter().any(|tag| start.contains(tag))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn type_of(bytes: &[u8], name: &str, label: &str) -> String {
        detect(&mut io::Cursor::new(bytes), &name.parse().unwrap(), Some(label), &|_| false).unwrap().to_string()
    }

    #[test]
    fn bytes_decide_then_the_name_then_the_label() {
        let jpeg = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0";
        let heic = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic";
        for (bytes, name, label, expected) in [
            (&jpeg[..], "a.png", "image/png", "image/jpeg"),
            (jpeg, "a.heic", "image/heic", "image/jpeg"),
            (heic, "photo", "", "image/heic"),
            (b"a,b\n1,2\n", "a.CSV", "application/vnd.ms-excel", "text/csv"),
            (b"a,b\n1,2\n", "export", "application/vnd.ms-excel", "text/csv"),
            (b"a,b\n1,2\n", "export", "Text/CSV; charset=utf-8", "text/csv"),
            (b"<table><tr><td>1", "report.xls", "", "text/html"),
            (b"key: value\n", "a.yml", "application/octet-stream", "application/yaml"),
            (b"let a = 1;\n", "a.ts", "video/mp2t", "text/plain"),
            (b"BMW sales rose.", "a", "", "text/plain"),
            (b"MZ is a country code.", "a", "", "text/plain"),
            (b"GIF89a is a format.", "a", "", "text/plain"),
            (b"%PDF-1.7 is a header.", "a.txt", "", "text/plain"),
            (b"<html><script></script>", "a.png", "image/png", "text/html"),
            (b"\x01\x00\x07\x09\x00\x00\x00\x55", "a.png", "image/png", "application/octet-stream"),
        ] {
            assert_eq!(type_of(bytes, name, label), expected, "{name} as {label}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn prose_is_text_whatever_it_starts_with(text in "[A-Za-z0-9][ -~]{0,80}") {
            prop_assert_eq!(type_of(text.as_bytes(), "a", "image/png"), "text/plain");
        }
    }
}
