//! Why a type of file is not read, by the name that people know it by.

use attachd_core::MediaType;
use file_format::FileFormat;

use crate::{LIBREOFFICE_ADVICE, formats::foreign, recording};

/// Those that the library does not name.
const NAMES: &[(&str, &str)] = &[
    ("application/hwp+zip", "Hangul HWPX"),
    ("application/x-hwp", "Hangul HWP"),
    ("application/vnd.ms-outlook-pst", "an Outlook mailbox"),
    ("application/vnd.ms-xpsdocument", "XPS"),
    ("application/vnd.rar", "RAR"),
];

pub(crate) fn of(mime_type: &MediaType) -> String {
    if let Some(format) = foreign::of(mime_type) {
        return format!("{} files need LibreOffice on the server. {LIBREOFFICE_ADVICE}", format.name);
    }
    if recording::is_recording(mime_type) {
        let setting = "which the setting ingest.transcription names";
        return format!("Recordings ({mime_type}) need a transcription service, {setting}.");
    }
    if let Some(kind) = mime_type.as_str().strip_prefix("image/") {
        let kind = kind.trim_start_matches("x-").to_uppercase();
        return format!("{kind} images ({mime_type}) are not supported. Convert the picture to JPEG or PNG.");
    }
    let own = NAMES.iter().find(|(known, _)| *known == mime_type.as_str()).map(|(_, name)| *name);
    let known = match FileFormat::from_media_type(mime_type.as_str()) {
        [only] if *mime_type != MediaType::BINARY => Some(only.name()),
        _ => None,
    };
    match own.or(known) {
        Some(name) => format!("Files of type {mime_type} ({name}) are not supported."),
        None => format!("Files of this kind are not supported ({mime_type})."),
    }
}
