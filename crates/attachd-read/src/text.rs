//! Plain text, in whatever encoding it was saved.

use std::borrow::Cow;

use attachd_core::{Error, Result};
use compact_enc_det::{DetectHints, detect_encoding};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::limits::check_length;

pub(crate) const TYPES: &[&str] =
    &["text/plain", "text/markdown", "application/json", "application/xml", "application/yaml", "image/svg+xml"];

/// A declaration of a charset lies within this.
const HEAD_BYTES: usize = 4096;

/// Text in the encoding that it declares, or else in the one that it seems to be in.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_of(bytes).decode(bytes).0
}

/// A byte order mark wins over this, in [`Encoding::decode`].
pub(crate) fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some(declared) = declared(&bytes[..bytes.len().min(HEAD_BYTES)]) {
        return declared;
    }
    // The library reads only a file's start.
    if !bytes.is_ascii() && str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    // With this hint it takes a lone `£` or `µ` for the sign, and not for a letter of another alphabet.
    let hints = DetectHints { url_hint: "http://example.com/", ..DetectHints::default() };
    let name = detect_encoding(bytes, hints).mime_name;
    Encoding::for_label_no_replacement(name.as_bytes()).unwrap_or(UTF_8)
}

/// The charset that XML's declaration, HTML's `meta`, CSS's `@charset` or a script's `coding:` comment names.
fn declared(head: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(head).trim_start().to_ascii_lowercase();
    let in_xml = || head.strip_prefix("<?xml")?.split_once("?>")?.0.split_once("encoding");
    let in_html = || head.split("<meta").skip(1).find_map(|tag| tag.split('>').next()?.split_once("charset"));
    let in_comment = || head.lines().take(2).find_map(|line| line.strip_prefix('#')?.split_once("-*- coding"));
    let (_, rest) = match head.chars().next()? {
        '<' => in_xml().or_else(in_html)?,
        '@' => head.split_once("@charset")?,
        _ => in_comment()?,
    };
    let label =
        rest.trim_start_matches([' ', '=', ':', '"', '\'']).split([' ', '"', '\'', ';', '/', '\r', '\n']).next()?;
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.replace("latin-", "latin").as_bytes()).map(Encoding::output_encoding)
}

/// Whether a file that starts with `head` is text. A log may have a stray control character or two.
pub(crate) fn is_text(head: &[u8]) -> bool {
    if Encoding::for_bom(head).is_some() {
        return true;
    }
    // UTF-16 without a byte order mark. Noise can pass for it, but is not mostly ASCII then.
    if head.contains(&0) && [UTF_16LE, UTF_16BE].contains(&encoding_of(head)) {
        let plain = decode(head).chars().filter(|it| it.is_ascii_graphic() || it.is_ascii_whitespace()).count();
        return plain * 3 > head.len();
    }
    !has_controls(head)
}

/// Too many for a text. A log that was cut off by a power failure has a long run of zeros between its lines.
fn has_controls(bytes: &[u8]) -> bool {
    const LEAST_GAP: usize = 16;
    let runs = || bytes.chunk_by(|a, b| (*a == 0) == (*b == 0));
    let is_log = runs().next().is_some_and(|first| first.contains(&b'\n'));
    let gaps: usize = runs().filter(|run| is_log && run[0] == 0 && run.len() >= LEAST_GAP).map(<[u8]>::len).sum();
    let controls = bytes.iter().filter(|&&byte| matches!(byte, 1..=6 | 0x0e..=0x19 | 0x1c..=0x1f)).count();
    let (zeros, length) = (bytes.iter().filter(|&&byte| byte == 0).count() - gaps, bytes.len() - gaps);
    controls * 200 + zeros * 25 > length && (controls + zeros > 1 || length <= 8)
}

/// Whether a file that begins as a text goes on as binary data, as many do whose header is XML.
fn turns_binary(bytes: &[u8]) -> bool {
    const SAMPLES: usize = 32;
    let samples = bytes.chunks(HEAD_BYTES).step_by(bytes.len() / HEAD_BYTES / SAMPLES + 1);
    let (all, binary) = samples.fold((0, 0), |(all, binary), sample| {
        (all + 1, binary + usize::from(sample.iter().any(|&byte| byte != 0) && has_controls(sample)))
    });
    binary > 1 && 3 * binary > all
}

/// The text, with every line ended by `\n` alone.
pub(crate) fn read(bytes: &[u8]) -> Result<String> {
    let encoding = encoding_of(bytes);
    let is_wide =
        Encoding::for_bom(bytes).is_some_and(|(marked, _)| marked != UTF_8) || !encoding.is_ascii_compatible();
    if !is_text(&bytes[..bytes.len().min(8192)]) || !is_wide && turns_binary(bytes) {
        return Err(Error::unreadable("The file holds binary data, not text. If it is text, save it as UTF-8."));
    }
    if !is_wide {
        check_length(bytes.len())?;
    }
    let text = encoding.decode(bytes).0;
    Ok(if text.contains(['\r', '\0']) {
        text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "")
    } else {
        text.into_owned()
    })
}
