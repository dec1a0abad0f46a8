//! What becomes of a picture that is inside a document.

use attachd_core::{Omitted, Sink};
use file_format::FileFormat;

use super::flow::{
    one_line,
    symbols::{self, Font},
};
use crate::picture::{dimensions, heif_program, is_heif};

/// An icon or a bullet is no larger than this, and a rule is thinner than that.
const ICON_SIDE: u32 = 130;
const RULE_SIDE: u32 = 24;

/// What stands for the picture in the text. Nothing stands for a decoration.
pub(crate) fn mark(bytes: &[u8], sink: &mut Sink<'_>) -> Option<String> {
    match dimensions(bytes) {
        Some((width, height)) if is_decoration(width, height) => None,
        Some(_) => Some(sink.picture(bytes)),
        None if is_heif(bytes) && heif_program().is_some() => Some(sink.picture(bytes)),
        None => Some(not_shown(&why_undrawable(bytes), sink)),
    }
}

/// A picture's mark with the words that describe it, which stand for one that has no mark.
pub(super) fn described(mark: Option<String>, description: &str) -> String {
    let description = one_line(&symbols::shown(description, Font::Letters));
    match mark {
        Some(mark) if description.is_empty() => mark,
        Some(mark) => format!("{mark} {description}"),
        None if description.is_empty() => description,
        None => format!("[Image: {description}]"),
    }
}

/// What stands for a picture that is not in its file.
pub(super) fn only_linked(sink: &mut Sink<'_>) -> String {
    not_shown("it is only linked to, and links are not followed", sink)
}

pub(super) fn is_decoration(width: u32, height: u32) -> bool {
    width.max(height) <= ICON_SIDE || width.min(height) < RULE_SIDE
}

/// What stands for a picture that cannot be shown, for this reason.
pub(super) fn not_shown(reason: &str, sink: &mut Sink<'_>) -> String {
    sink.omit(Omitted::Other("some pictures".to_owned()), reason);
    format!("[Picture, not shown: {reason}]")
}

fn why_undrawable(bytes: &[u8]) -> String {
    let format = FileFormat::from_bytes(bytes);
    match format.short_name() {
        _ if image::guess_format(bytes).is_ok_and(|format| format.reading_enabled()) => "it is damaged".to_owned(),
        Some(name) if format.media_type().starts_with("image/") => format!("{name} pictures are not drawn"),
        _ => "pictures of its format are not drawn".to_owned(),
    }
}
