//! Long runs of base64 in a text, which would fill a model's context and tell it nothing.

use std::ops::Range;

use attachd_core::{Cause, Omitted, Sink, document::Text};

use super::pictures;
use crate::picture::dimensions;

const SHORTEST_RUN: usize = 200;
/// Base64 is wrapped at 60 to 76 characters.
const SHORTEST_LINE: usize = 60;

fn is_digit(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=' | b'-' | b'_')
}

/// Puts a picture's mark in place of a run that is one, and a note in place of any other.
pub(super) fn without_base64(whole: &mut Text, sink: &mut Sink<'_>) {
    let text = whole.as_str();
    if text.len() < SHORTEST_RUN {
        return;
    }
    let mut out = Text::default();
    let (mut copied, mut at) = (0, 0);
    while let Some(run) = next_run(text.as_bytes(), at) {
        at = run.end;
        let digits = text[run.clone()].replace("\\n", "").replace("\\r", "").replace(char::is_whitespace, "");
        if digits.len() < SHORTEST_RUN || !looks_random(&digits) {
            continue;
        }
        let picture =
            base64_simd::forgiving_decode_to_vec(digits.as_bytes()).ok().filter(|it| dimensions(it).is_some());
        let mark = picture.map(|bytes| pictures::mark_or_icon(&bytes, sink)).unwrap_or_else(|| {
            sink.omit_for(Cause::Unsupported, Omitted::Other("data in base64".to_owned()), "it is not text");
            Text::added(&format!("[{} characters of base64, left out]", digits.len()))
        });
        out.extend(whole.spans_in(copied..run.start));
        out.append(&mark);
        copied = run.end;
    }
    if copied > 0 {
        out.extend(whole.spans_in(copied..text.len()));
        *whole = out;
    }
}

/// Not a hash, a gene's letters, a rule of dashes or a long path.
fn looks_random(digits: &str) -> bool {
    let count = |is_kind: fn(&u8) -> bool| digits.bytes().filter(is_kind).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_one_case = upper == 0 || lower == 0 && !digits.contains("AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA");
    !is_hex && !is_one_case && upper * 8 > digits.len() && digits.bytes().any(|byte| !b"ACGTUNacgtun".contains(&byte))
}

/// The next line of base64's digits, with those that it is wrapped into.
fn next_run(text: &[u8], from: usize) -> Option<Range<usize>> {
    let length_at = |at: usize| text[at..].iter().take_while(|&&byte| is_digit(byte)).count();
    // Any line that is long enough has one of these bytes in it.
    let mut probes = (from + SHORTEST_LINE / 2..text.len()).step_by(SHORTEST_LINE / 2);
    let mut run = probes.find_map(|probe| {
        let start = probe - text[from..probe].iter().rev().take_while(|&&byte| is_digit(byte)).count();
        Some(start..probe + length_at(probe)).filter(|run| run.len() >= SHORTEST_LINE)
    })?;
    let width = run.len();
    loop {
        let rest = &text[run.end..];
        let Some(end) = [&b"\r\n"[..], b"\n", b"\\r\\n", b"\\n"].into_iter().find(|end| rest.starts_with(end)) else {
            break;
        };
        let next = run.end + end.len() + rest[end.len()..].iter().take_while(|&&byte| byte == b' ').count();
        let length = length_at(next);
        let is_last = length < width;
        if length > width
            || is_last && (length == 0 || length % 4 != 0 || text.get(next + length) == Some(&b' '))
            || !width.is_multiple_of(4)
        {
            break;
        }
        run.end = next + length;
        if is_last {
            break;
        }
    }
    Some(run)
}
