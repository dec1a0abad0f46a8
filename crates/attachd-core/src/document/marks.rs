//! The marks that attachd writes into a text, and how a file's own words are kept from passing for them.

use std::borrow::Cow;

/// How each page of a file within a file begins.
pub(super) const MEMBER: &str = "# File: ";
pub(super) const HIDDEN: &str = "[Hidden: ";
pub(super) const DOUBT: &str = "[?]";
/// Stands for text that is left out between two passages.
pub const GAP: &str = "[…]";

/// Each begins a mark, after its bracket. These are followed by a number,
const NUMBERED: [&str; 2] = ["page ", "line "];
/// and these by anything.
const WORDED: [&str; 7] = ["picture", "hidden", "filled ", "row filled ", "highlighted ", "…]", "?]"];
/// A mark's closing bracket is looked for this far.
const LONGEST_BYTES: usize = 200;

/// Where a page begins, in what a model is sent.
pub fn page(number: usize) -> String {
    format!("[page {number}]")
}

/// Where a passage begins, in what a model is sent.
pub fn line(number: usize, place: Option<&str>) -> String {
    let place = place.map(|place| format!(", {}", place.replace(['[', ']'], ""))).unwrap_or_default();
    format!("[line {number}{place}]")
}

/// Words that a person who opens the file does not see.
pub fn hidden(words: &str) -> String {
    format!("{HIDDEN}{words}]")
}

pub(crate) fn picture(number: usize) -> String {
    format!("[Picture {number}]")
}

/// `text` with backslashes in whatever looks like a mark: `[page 7]` becomes `\[page 7\]`.
pub fn escaped(text: &str) -> Cow<'_, str> {
    let places = look_alikes(text);
    if places.is_empty() {
        return text.into();
    }
    let starts = [0].into_iter().chain(places.iter().copied());
    let ends = places.iter().copied().chain([text.len()]);
    starts.zip(ends).map(|(start, end)| &text[start..end]).collect::<Vec<_>>().join("\\").into()
}

/// A file's name with other signs where it looks like a mark, since a path can have no backslash: `(page 7).txt`.
pub fn unlike_a_mark(name: &str) -> String {
    let places = look_alikes(name);
    let sign = |(at, char): (usize, char)| match char {
        _ if !places.contains(&at) => char,
        '[' => '(',
        ']' => ')',
        _ => '_',
    };
    name.char_indices().map(sign).collect()
}

/// The bytes of `text` that need a backslash before them, in order.
pub(super) fn look_alikes(text: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    let mut places = Vec::new();
    for at in memchr::memchr2_iter(b'[', b'#', bytes) {
        let rest = &bytes[at + 1..];
        if bytes[at] == b'[' && begins_mark(rest) {
            let within = &rest[..rest.len().min(LONGEST_BYTES)];
            let close = memchr::memchr2(b']', b'[', within).filter(|&close| within[close] == b']');
            places.push(at);
            places.extend(close.map(|close| at + 1 + close));
        } else if starts_with(&bytes[at..], MEMBER.trim_end()) {
            places.extend([at, at + MEMBER.trim_end().len() - 1]);
        }
    }
    places.sort_unstable();
    places
}

fn begins_mark(rest: &[u8]) -> bool {
    let has_number = |word: &&str| starts_with(rest, word) && rest.get(word.len()).is_some_and(u8::is_ascii_digit);
    NUMBERED.iter().any(has_number) || WORDED.iter().any(|word| starts_with(rest, word))
}

fn starts_with(bytes: &[u8], start: &str) -> bool {
    bytes.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_look_alikes_are_escaped() {
        assert_eq!(escaped("a [Page 7] b\n# File: x [Hidden: y]"), "a \\[Page 7\\] b\n\\# File\\: x \\[Hidden: y\\]");
        for kept in ["[page seven]", "a[1] # Files", "[link](u)"] {
            assert_eq!(escaped(kept), kept);
        }
    }
}
