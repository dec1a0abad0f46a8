//! Follows JSON as it arrives, just enough to count its values and to find its files.

use std::ops::Range;

const LONGEST_KEY: usize = 16;
const MAX_DEPTH: usize = 128;

#[derive(Default)]
pub(super) struct Scanner {
    /// About how many keys and values there have been.
    pub(super) tokens: u64,
    /// Where the content of the open string begins.
    string_at: Option<usize>,
    is_escaped: bool,
    last_string: Range<usize>,
    /// The key of the current value, and those of the objects and lists that it is in.
    key: Range<usize>,
    outer: Vec<Range<usize>>,
    /// How many more there are, which the parser will refuse.
    too_deep: usize,
    /// The open string has been found to be no file.
    is_text: bool,
}

/// A string that is a file, and has not ended yet.
pub(super) struct Inline {
    pub(super) string_at: usize,
    /// After the start of its data URL.
    pub(super) data_at: usize,
    pub(super) label: Option<String>,
}

impl Scanner {
    /// Goes on with `json` from the byte `at`.
    pub(super) fn scan(&mut self, json: &[u8], mut at: usize) {
        while let Some(&byte) = json.get(at) {
            match (self.string_at, byte) {
                _ if std::mem::take(&mut self.is_escaped) => {}
                (Some(_), b'\\') => self.is_escaped = true,
                (Some(start), b'"') => {
                    self.last_string = start..at.min(start + LONGEST_KEY);
                    self.end_string();
                }
                (Some(_), _) => at += memchr::memchr2(b'"', b'\\', &json[at..]).unwrap_or(json.len() - at) - 1,
                (None, b'"') => self.string_at = Some(at + 1),
                (None, b':') => self.key = self.last_string.clone(),
                (None, b'{' | b'[') if self.outer.len() == MAX_DEPTH => self.too_deep += 1,
                (None, b'{' | b'[') => self.outer.push(std::mem::take(&mut self.key)),
                (None, b',') => self.key = 0..0,
                (None, b'}' | b']') if self.too_deep > 0 => self.too_deep -= 1,
                (None, b'}' | b']') => drop(self.outer.pop()),
                _ => {}
            }
            self.tokens += u64::from(self.string_at.is_none() && matches!(byte, b'{' | b'[' | b',' | b':'));
            at += 1;
        }
    }

    pub(super) fn end_string(&mut self) {
        (self.string_at, self.is_escaped, self.is_text) = (None, false, false);
    }

    /// The open string, if it has `least` bytes, stands where the APIs have files, and begins as base64 does.
    pub(super) fn inline_file(&mut self, json: &[u8], least: usize) -> Option<Inline> {
        let string_at = self.string_at.filter(|start| json.len() - start >= least && !self.is_text)?;
        self.is_text = true;
        let string = &json[string_at..];
        let comma = string.iter().take(200).position(|&byte| byte == b',').filter(|_| string.starts_with(b"data:"));
        let is_in_place = match (&json[self.outer.last()?.clone()], &json[self.key.clone()]) {
            (_, b"file_data") | (b"source", b"data") => true,
            (_, b"image_url") | (b"image_url", b"url") => comma.is_some(),
            _ => false,
        };
        let label = comma.map(|comma| String::from_utf8_lossy(&string["data:".len()..comma]).replace("\\/", "/"));
        let data_at = string_at + comma.map_or(0, |comma| comma + 1);
        let mut trial = Decoder::default();
        trial.take(&json[data_at..]);
        (is_in_place && trial.is_sound).then_some(Inline { string_at, data_at, label })
    }
}

/// Decodes base64 that is the content of a JSON string.
pub(super) struct Decoder {
    digits: Vec<u8>,
    /// The escape that has begun, from its backslash.
    escape: Vec<u8>,
    pub(super) is_sound: bool,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { digits: Vec::new(), escape: Vec::new(), is_sound: true }
    }
}

impl Decoder {
    /// Gives how many bytes it took, if the string ended among them.
    pub(super) fn take(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            if self.escape.is_empty() && byte != b'\\' {
                if byte == b'"' {
                    return Some(at + 1);
                }
                let run = &bytes[at..][..memchr::memchr2(b'"', b'\\', &bytes[at..]).unwrap_or(bytes.len() - at)];
                self.is_sound &= memchr::memchr(b' ', run).is_none();
                self.digits.extend(run);
                at += run.len();
                continue;
            }
            self.escape.push(byte);
            at += 1;
            // Some encoders escape a slash, a plus or an equals sign, and some wrap their lines.
            match self.escape.as_slice() {
                [_] | [_, b'u'] | [_, b'u', _] | [_, b'u', _, _] | [_, b'u', _, _, _] => continue,
                [_, b'/'] => self.digits.push(b'/'),
                [_, b'n' | b'r'] => {}
                [_, b'u', code @ ..] => {
                    match str::from_utf8(code).ok().and_then(|code| u8::from_str_radix(code, 16).ok()) {
                        Some(digit) => self.digits.push(digit),
                        None => self.is_sound = false,
                    }
                }
                _ => self.is_sound = false,
            }
            self.escape.clear();
        }
        None
    }

    /// The bytes that are whole so far.
    pub(super) fn decoded(&mut self, is_last: bool) -> Vec<u8> {
        let rest = self.digits.split_off(if is_last { self.digits.len() } else { self.digits.len() / 4 * 4 });
        let decoded = base64_simd::forgiving_decode_to_vec(&std::mem::replace(&mut self.digits, rest));
        self.is_sound &= decoded.is_ok();
        decoded.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_found_and_decoded_wherever_its_chunks_end() {
        let json = br#"{"a":[{"text":"\"file_data\":"}],
            "image_url":{"url":"data:image\/png;base64,+\/\u002b/\nQUJDRA\u003d="},"b":1}"#;
        let data_at = json.windows(2).position(|it| it == b",+").unwrap() + 1;
        for cut in data_at..json.len() - 8 {
            let mut scanner = Scanner::default();
            (1..=cut).for_each(|end| scanner.scan(&json[..end], end - 1));
            let inline = scanner.inline_file(&json[..cut], 1).unwrap();
            assert_eq!((inline.data_at, inline.label.as_deref()), (data_at, Some("image/png;base64")));
            let mut decoder = Decoder::default();
            assert_eq!(decoder.take(&json[data_at..cut]), None);
            let start = decoder.decoded(false);
            assert_eq!(decoder.take(&json[cut..]), Some(json.len() - 8 - cut));
            assert_eq!([start, decoder.decoded(true)].concat(), b"\xfb\xff\xbfABCD");
        }
    }
}
