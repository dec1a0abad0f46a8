//! Other programs' objects. One that is a file is read as a member.

use attachd_core::{Cause, Omitted, Sink, document::Text};

use super::{Compound, compound::u32_at};
use crate::formats::{decode, flow::one_line};

/// What stands for an object that is not read.
pub(super) fn omit_object(kind: &str, sink: &mut Sink<'_>) -> Text {
    let kind = one_line(kind);
    let object = Omitted::Other(format!("an embedded object ({kind})"));
    sink.omit_for(Cause::Unsupported, object, "objects of other programs are not read");
    format!("[Embedded object, not read: {kind}]").into()
}

/// What stands for the object that is stored at `path`.
pub(super) fn object(path: &str, stored: Option<Vec<u8>>, kind: &str, sink: &mut Sink<'_>) -> Text {
    match stored.and_then(|bytes| file(path.rsplit('/').next()?, bytes)) {
        Some((name, bytes)) => format!("[Embedded file: {}]", sink.child(&name, bytes)).into(),
        None => omit_object(kind, sink),
    }
}

/// The name and the bytes of the file that an object wraps, or is.
fn file(name: &str, bytes: Vec<u8>) -> Option<(String, Vec<u8>)> {
    let Some(mut object) = Compound::open(&bytes) else { return Some((name.to_owned(), bytes)) };
    let stem = name.trim_end_matches(".bin");
    if let Some(packaged) = object.stream("\u{1}Ole10Native") {
        return unpackaged(&packaged);
    }
    if let Some(content) = object.stream("Package").or_else(|| object.stream("CONTENTS")) {
        return Some((if content.starts_with(b"%PDF") { format!("{stem}.pdf") } else { stem.to_owned() }, content));
    }
    let kinds = [("Workbook", "xls"), ("WordDocument", "doc"), ("PowerPoint Document", "ppt")];
    let (_, extension) = kinds.into_iter().find(|(stream, _)| object.has(stream))?;
    drop(object);
    Some((format!("{}.{extension}", stem.trim_end_matches(&format!(".{extension}"))), bytes))
}

/// A file that was dragged in has a name and two paths before its bytes.
fn unpackaged(package: &[u8]) -> Option<(String, Vec<u8>)> {
    let mut fields = package.get(6..)?.splitn(3, |&byte| byte == 0);
    let (name, rest) = (decode(fields.next()?).into_owned(), fields.nth(1)?.get(4..)?);
    let rest = rest.get(4 + u32_at(rest, 0)?..)?;
    Some((name, rest.get(4..)?.get(..u32_at(rest, 0)?)?.to_vec()))
}
