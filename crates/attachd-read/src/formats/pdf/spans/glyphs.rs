//! Glyphs whose stored characters are not those that a person reads.

use pdfboss_text::TextSpan;
use unicode_normalization::char::is_combining_mark;

use crate::{
    formats::flow::symbols::{self, Font},
    layout::is_right_to_left,
};

const PRIVATE: std::ops::RangeInclusive<char> = '\u{f020}'..='\u{f0ff}';

/// Symbol and Wingdings keep their signs under private codes, or under letters. One that cannot be named is taken for a
/// bullet if it `begins_line`.
pub(super) fn name_symbols(span: &mut TextSpan, begins_line: bool) {
    let is_dingbats = span.font_name.contains("dings");
    if !is_dingbats && (span.text.is_ascii() || !span.text.contains(|c| PRIVATE.contains(&c))) {
        return;
    }
    // "ABCDEF+Wingdings2-Regular"
    let family = span.font_name.rsplit('+').next().unwrap_or_default().split(['-', ',']).next().unwrap_or_default();
    // LibreOffice draws Symbol's signs in a font of its own, under Symbol's codes.
    let family = family.replace("OpenSymbol", "Symbol");
    let font = Font::named(&family.replace(' ', "").replace("dings2", "dings 2").replace("dings3", "dings 3"));
    let is_alone = begins_line && span.text.trim().chars().count() == 1;
    let mut named = String::new();
    for c in span.text.chars() {
        let is_stored = PRIVATE.contains(&c) || (is_dingbats && ('!'..='ÿ').contains(&c));
        match symbols::glyph(c, font).filter(|_| is_stored) {
            Some(glyph) => named.push(glyph),
            None if is_stored && is_alone && font != Font::Symbol => named.push('•'),
            None if is_stored => named += symbols::UNKNOWN,
            None => named.push(c),
        }
    }
    (span.text, span.glyph_x) = (named, Box::default());
}

/// A span's glyphs stand from left to right, but the letters of one glyph are in the order of reading. Turned like the
/// rest, lam-alef would become alef-lam.
pub(super) fn turn_ligatures(span: &mut TextSpan) {
    if span.logical || span.glyph_x.is_empty() || !span.text.contains(is_right_to_left) {
        return;
    }
    let mut letters: Vec<(char, f32)> = span.text.chars().zip(span.glyph_x.iter().copied()).collect();
    let is_letter = |c: char| is_right_to_left(c) && !is_combining_mark(c);
    for glyph in letters.chunk_by_mut(|a, b| a.1 == b.1 && is_letter(a.0) && is_letter(b.0)) {
        glyph.reverse();
    }
    if letters.len() == span.text.chars().count() {
        span.text = letters.into_iter().map(|(letter, _)| letter).collect();
    }
}
