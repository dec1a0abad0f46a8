//! A sign beside a figure that its font does not name. It may be a minus, so it is never just dropped.

use pdfboss_core::Rect;
use pdfboss_text::TextSpan;

/// A sign is this near to its figure, as a share of its size.
const NEAR: f32 = 0.6;
/// A page with more has a broken font, or mathematics.
const MAX_SIGNS: usize = 60;

#[derive(Clone)]
pub(super) struct Sign {
    /// Which of its page's spans it is in, and its byte there.
    span: usize,
    at: usize,
    /// The digits beside it.
    figure: String,
    is_before: bool,
    /// Around it and its figure.
    pub(super) area: Rect,
    /// What it is, if OCR has told.
    pub(super) text: Option<String>,
}

impl Sign {
    /// Takes its text from the words that OCR has read in its area.
    pub(super) fn learn(&mut self, words: &str) {
        let words = words.replace(' ', "");
        let Some((before, after)) = words.split_once(&self.figure) else { return };
        let beside = if self.is_before { before.chars().next_back() } else { after.chars().next() };
        self.text = beside
            .filter(|sign| !sign.is_ascii_alphanumeric())
            .map(|sign| if sign == '一' { '-' } else { sign }.into());
    }
}

fn is_unnamed(c: char) -> bool {
    c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace())
}

pub(super) fn find(spans: &[TextSpan]) -> Vec<Sign> {
    let with_one = spans.iter().enumerate().filter(|(_, span)| !span.invisible && span.text.contains(is_unnamed));
    let all = with_one
        .flat_map(|(index, span)| span.text.match_indices(is_unnamed).map(move |(at, it)| (index, at..at + it.len())));
    let signs: Vec<Sign> = all.filter_map(|(index, bytes)| sign(spans, index, bytes)).take(MAX_SIGNS + 1).collect();
    if signs.len() > MAX_SIGNS { Vec::new() } else { signs }
}

fn sign(spans: &[TextSpan], index: usize, bytes: std::ops::Range<usize>) -> Option<Sign> {
    let span = &spans[index];
    let touch = |left: &TextSpan, right: &TextSpan| {
        (right.x - left.end_x).abs().max((right.y - left.y).abs()) < NEAR * span.size
    };
    let next = spans.get(index + 1).filter(|next| bytes.end == span.text.len() && touch(span, next));
    let last = spans.get(index.wrapping_sub(1)).filter(|last| bytes.start == 0 && touch(last, span));
    let after = next.map_or(&span.text[bytes.end..], |next| &next.text);
    let before = last.map_or(&span.text[..bytes.start], |last| &last.text);
    let is_other = |c: char| !c.is_ascii_digit();
    let (following, leading) = (after.split(is_other).next()?, before.rsplit(is_other).next()?);
    let (figure, is_before, other) =
        if following.is_empty() { (leading, false, last) } else { (following, true, next) };
    let area = other.map_or(span.bbox, |other| other.bbox.union(span.bbox));
    (!figure.is_empty()).then(|| Sign {
        span: index,
        at: bytes.start,
        figure: figure.to_owned(),
        is_before,
        area,
        text: None,
    })
}

/// Writes each into its span. One that is not known is `�`.
pub(super) fn write(signs: &[Sign], spans: &mut [TextSpan]) {
    for Sign { span, at, text, .. } in signs.iter().rev() {
        let own = &mut spans[*span].text;
        own.remove(*at);
        own.insert_str(*at, text.as_deref().unwrap_or("\u{fffd}"));
    }
}
