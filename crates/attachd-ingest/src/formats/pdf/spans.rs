//! Mends runs of text before layout, which orders a line from left to right and so shuffles
//! whatever is drawn one thing above another.

use std::collections::HashMap;

use pdfboss_text::TextSpan;
use unicode_normalization::UnicodeNormalization;

/// Accents as TeX draws them, on their own, and as the marks that combine with a letter.
const ACCENTS: &[(char, char)] = &[
    ('´', '\u{301}'),
    ('`', '\u{300}'),
    ('¨', '\u{308}'),
    ('ˆ', '\u{302}'),
    ('˜', '\u{303}'),
    ('¯', '\u{304}'),
    ('˘', '\u{306}'),
    ('˙', '\u{307}'),
    ('˚', '\u{30a}'),
    ('˝', '\u{30b}'),
    ('ˇ', '\u{30c}'),
    ('¸', '\u{327}'),
];

pub(super) fn mend(spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let mut mended: Vec<TextSpan> = Vec::with_capacity(spans.len());
    // The baseline and size of the line's ordinary text, and where the last run ended.
    let (mut baseline, mut size, mut last_end) = (f32::NAN, 0.0, 0.0);
    for mut span in without_buried_spaces(spans) {
        let is_script = span.size < 0.85 * size && (span.y - baseline).abs() < 0.65 * size;
        if !is_script {
            (baseline, size) = (span.y, span.size);
        }
        let gap = span.x - std::mem::replace(&mut last_end, span.end_x);
        if let Some(before) = mended
            .last_mut()
            .filter(|before| is_plain(before) && is_plain(&span) && (before.y - span.y).abs() < 1.2 * size)
        {
            let overlap = before.end_x - span.x;
            if overlap > 0.1 * span.size && overlap < span.size && put_accent(before, &mut span) {
                append(before, &span, "");
                continue;
            }
            // A fraction's denominator, or a subscript under a superscript.
            if is_script
                && overlap > 0.2 * span.size
                && overlap < 8.0 * size
                && before.size < 0.85 * size
                && before.text != span.text
            {
                append(before, &span, if gap.abs() > 0.15 * span.size { " " } else { "" });
                continue;
            }
            // Without a mark, 10^6 would read as 106.
            if is_script
                && span.y - before.y > 0.2 * size
                && gap < 0.25 * size
                && before.text.ends_with(|c: char| c.is_ascii_digit())
                && span.text.starts_with(|c: char| c.is_ascii_digit() || "-−–".contains(c))
            {
                span.text.insert(0, '^');
                span.glyph_x = Box::default();
            }
        }
        mended.push(span);
    }
    mended
}

/// Spreadsheets pad a cell with spaces and draw its value over them, and those would part its letters.
fn without_buried_spaces(mut spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let is_blank = |span: &TextSpan| span.text.trim().is_empty();
    if !spans.iter().any(is_blank) {
        return spans;
    }
    let mut inked: HashMap<i32, Vec<(f32, f32)>> = HashMap::new();
    spans
        .iter()
        .filter(|span| !is_blank(span))
        .for_each(|span| inked.entry(span.y as i32).or_default().push((span.x, span.end_x)));
    // One space alone parts two words, wherever it is drawn.
    let blanks: Vec<bool> = spans.iter().map(is_blank).collect();
    let mut index = 0;
    spans.retain(|span| {
        index += 1;
        let is_padding = blanks[index - 1]
            && (span.text.len() > 2 || blanks.get(index) == Some(&true) || (index > 1 && blanks[index - 2]));
        let (middle, near) = (span.x.midpoint(span.end_x), span.y as i32 - 1..=span.y as i32 + 1);
        !is_padding
            || !is_plain(span)
            || !near.filter_map(|y| inked.get(&y)).flatten().any(|&(start, end)| start <= middle && middle <= end)
    });
    spans
}

/// Upright, and written from left to right.
fn is_plain(span: &TextSpan) -> bool {
    span.rotate == 0
        && span.end_x >= span.x
        && !span.text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{feff}'))
}

/// Moves an accent from the end of `before` onto the letter that is drawn under it.
fn put_accent(before: &mut TextSpan, span: &mut TextSpan) -> bool {
    let mark = ACCENTS.iter().find(|(accent, _)| before.text.ends_with(*accent)).map(|(_, mark)| *mark);
    let Some((mark, letter)) = mark.zip(span.text.chars().next().filter(|letter| letter.is_alphabetic())) else {
        return false;
    };
    before.text.pop();
    if before.text.is_empty() {
        (before.x, before.y) = (span.x, span.y);
    }
    let accented: String = [if letter == 'ı' { 'i' } else { letter }, mark].into_iter().nfc().collect();
    span.text.replace_range(..letter.len_utf8(), &accented);
    true
}

fn append(before: &mut TextSpan, span: &TextSpan, joint: &str) {
    before.text.extend([joint, &span.text]);
    before.end_x = before.end_x.max(span.end_x);
    before.bbox.x1 = before.bbox.x1.max(span.bbox.x1);
    before.glyph_x = Box::default();
}
