//! What becomes of a picture that is inside a document.

use attachd_core::{Cause, Omitted, Sink, document::Text};
use file_format::FileFormat;

use super::{
    flow::{
        one_line,
        symbols::{self, Font},
    },
    metafile,
};
use crate::picture::{dimensions, heif_program, is_heif};

/// An icon or a bullet is no larger than this, and a rule is thinner than that.
const ICON_SIDE: u32 = 130;
const RULE_SIDE: u32 = 24;

/// What stands for the picture in the text. Nothing stands for a decoration.
pub(crate) fn mark(bytes: &[u8], sink: &mut Sink<'_>) -> Option<Text> {
    match dimensions(bytes) {
        Some((width, height)) if is_decoration(width, height) => None,
        Some(_) => Some(sink.picture_mark(bytes)),
        None if is_heif(bytes) && heif_program().is_some() => Some(sink.picture_mark(bytes)),
        None if metafile::extension(bytes).is_some() => Some(of_metafile(bytes, sink)),
        None => Some(undrawable(bytes, sink)),
    }
}

/// With its words, which need no drawing.
fn of_metafile(bytes: &[u8], sink: &mut Sink<'_>) -> Text {
    let mut mark = match sink.draws_office() {
        true => sink.picture_mark(bytes),
        false => not_shown(Cause::Unsupported, "EMF and WMF pictures are not drawn without LibreOffice", sink),
    };
    let words = metafile::words(bytes);
    if !words.is_empty() {
        mark.append(&Text::added(" Its text:\n"));
        mark.push_str(&words);
    }
    mark
}

/// A picture's mark with the words that describe it, which stand for one that has no mark.
pub(super) fn described(mark: Option<Text>, description: &str) -> Text {
    let description = one_line(&symbols::shown(description, Font::Letters));
    match mark {
        Some(mark) => Text::joined([&mark, &description.into()], " "),
        None if description.is_empty() => Text::default(),
        None => format!("[Image: {description}]").into(),
    }
}

/// As [`mark`], where something must stand for a decoration too.
pub(super) fn mark_or_icon(bytes: &[u8], sink: &mut Sink<'_>) -> Text {
    mark(bytes, sink).unwrap_or_else(|| Text::added("[An icon]"))
}

/// What stands for a picture that is not in its file.
pub(super) fn only_linked(sink: &mut Sink<'_>) -> Text {
    not_shown(Cause::Linked, "it is only linked to, and links are not followed", sink)
}

pub(super) fn is_decoration(width: u32, height: u32) -> bool {
    width.max(height) <= ICON_SIDE || width.min(height) < RULE_SIDE
}

/// What stands for a picture in one of these formats, such as "SVG".
pub(super) fn not_drawn(formats: &str, sink: &mut Sink<'_>) -> Text {
    not_shown(Cause::Unsupported, &format!("{formats} pictures are not drawn"), sink)
}

fn not_shown(cause: Cause, reason: &str, sink: &mut Sink<'_>) -> Text {
    sink.omit_for(cause, Omitted::Other("some pictures".to_owned()), reason);
    Text::added(&format!("[Picture, not shown: {reason}]"))
}

fn undrawable(bytes: &[u8], sink: &mut Sink<'_>) -> Text {
    let format = FileFormat::from_bytes(bytes);
    let is_decoded = image::guess_format(bytes).is_ok_and(|format| format.reading_enabled());
    match format.short_name() {
        _ if is_decoded => not_shown(Cause::Damaged, "it is damaged", sink),
        Some(name) if format.media_type().starts_with("image/") => not_drawn(name, sink),
        _ => not_shown(Cause::Unsupported, "pictures of its format are not drawn", sink),
    }
}
