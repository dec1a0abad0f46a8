//! Mends runs of text before layout, which orders a line from left to right and so shuffles
//! whatever is drawn one thing above another.

mod fractions;
mod glyphs;
mod japanese;

use std::collections::HashMap;

use pdfboss_text::{Ruling, TextSpan};
use unicode_normalization::UnicodeNormalization;

use super::marks::Mark;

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

/// Letters and signs, and at the same places their raised forms.
const ON_THE_LINE: &str = "0123456789+-−–=()abcdefghijklmnoprstuvwxyz";
const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ";
/// They are raised only by custom, as in "1st".
const ORDINALS: [&str; 10] = ["st", "nd", "rd", "th", "er", "re", "e", "ème", "o", "a"];

pub(super) fn mend(mut spans: Vec<TextSpan>, marks: &[Mark], rulings: &mut Vec<Ruling>) -> Vec<TextSpan> {
    let mut last_baseline = f32::INFINITY;
    for span in spans.iter_mut() {
        glyphs::name_symbols(span, (std::mem::replace(&mut last_baseline, span.y) - span.y).abs() > span.size / 2.0);
        glyphs::turn_ligatures(span);
    }
    japanese::mend(&mut spans);
    with_scripts(fractions::joined(without_buried_spaces(spans), marks, rulings))
}

/// Puts accents on their letters, and marks what is raised.
fn with_scripts(spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let mut mended: Vec<TextSpan> = Vec::with_capacity(spans.len());
    // The baseline and size of the line's ordinary text, and where the last run ended.
    let mut baseline = f32::NAN;
    let mut size = 0.0;
    let mut last_end = 0.0;
    for mut span in spans {
        let is_script = span.size < 0.85 * size && (span.y - baseline).abs() < 0.65 * size;
        if !is_script {
            baseline = span.y;
            size = span.size;
        }
        let is_first = span.x < last_end - size;
        let gap = span.x - last_end;
        last_end = span.end_x;
        if let Some(before) = mended.last_mut()
            && shares_line(before, &span, size)
        {
            let overlap = before.end_x - span.x;
            if overlap > 0.1 * span.size && overlap < span.size && put_accent(before, &mut span) {
                append(before, &span, "");
                continue;
            }
            if is_script && is_stacked(before, &span, size) {
                let joint = if gap.abs() > 0.15 * span.size { " " } else { "" };
                append(before, &span, joint);
                continue;
            }
            // Without a mark, 10^6 would read as 106.
            if is_script && gap < 0.25 * size && is_exponent(before, &span, size) {
                span.text.insert(0, '^');
                span.glyph_x = Box::default();
            } else if is_script
                && gap < 0.25 * size
                && span.y - baseline > 0.2 * size
                && !is_first
                && !before.text.starts_with('^')
            {
                raise(before, &mut span);
            }
            if gap < 0.25 * size && is_note_mark(before, &span) {
                before.text.insert(0, '^');
            }
        }
        mended.push(span);
    }
    mended
}

fn shares_line(before: &TextSpan, span: &TextSpan, line_size: f32) -> bool {
    is_plain(before) && is_plain(span) && (before.y - span.y).abs() < 1.2 * line_size
}

/// A fraction's denominator, or a subscript under a superscript.
fn is_stacked(before: &TextSpan, script: &TextSpan, line_size: f32) -> bool {
    let overlap = before.end_x - script.x;
    overlap > 0.2 * script.size
        && overlap < 8.0 * line_size
        && before.size < 0.85 * line_size
        && before.text != script.text
}

/// A raised figure after a number: a power, or the mark of a note.
fn is_exponent(before: &TextSpan, script: &TextSpan, line_size: f32) -> bool {
    script.y - before.y > 0.2 * line_size
        && before.text.trim_end_matches(['.', ',', '%', ')']).ends_with(|c: char| c.is_ascii_digit())
        && script.text.starts_with(|c: char| c.is_ascii_digit() || "-−–".contains(c))
}

/// Writes a power, or the mark of a note, in raised letters where Unicode has them.
fn raise(before: &TextSpan, script: &mut TextSpan) {
    let is_ordinal = before.text.ends_with(|c: char| c.is_ascii_digit()) && ORDINALS.contains(&script.text.trim());
    let raised = |c: char| {
        if matches!(c, ' ' | ',') { Some(c) } else { RAISED.chars().nth(ON_THE_LINE.chars().position(|it| it == c)?) }
    };
    if let Some(text) = script.text.chars().map(raised).collect::<Option<String>>().filter(|_| !is_ordinal) {
        script.text = text;
    } else if !is_ordinal
        && script.text.starts_with(char::is_alphanumeric)
        && before.y < script.y
        && before.size > script.size
    {
        script.text.insert(0, '^');
    }
    script.glyph_x = Box::default();
}

/// A raised figure before a number, as at the start of a note.
fn is_note_mark(mark: &TextSpan, after: &TextSpan) -> bool {
    mark.size < 0.85 * after.size
        && (0.2..0.65).contains(&((mark.y - after.y) / after.size))
        && mark.text.parse::<u8>().is_ok()
        && after.text.starts_with(|c: char| c.is_ascii_digit())
}

/// Spreadsheets pad a cell with spaces and draw its value over them, and those would part its letters.
fn without_buried_spaces(mut spans: Vec<TextSpan>) -> Vec<TextSpan> {
    let is_blank = |span: &TextSpan| span.text.trim().is_empty();
    if !spans.iter().any(is_blank) {
        return spans;
    }
    let mut inked: HashMap<i32, Vec<(f32, f32)>> = HashMap::new();
    for span in &spans {
        if !is_blank(span) {
            inked.entry(span.y as i32).or_default().push((span.x, span.end_x));
        }
    }
    let blanks: Vec<bool> = spans.iter().map(is_blank).collect();
    let mut index = 0;
    spans.retain(|span| {
        let is_buried = is_padding(span, index, &blanks) && is_plain(span) && is_under_ink(span, &inked);
        index += 1;
        !is_buried
    });
    spans
}

/// One space alone parts two words, wherever it is drawn. `span` is at `index` among `blanks`.
fn is_padding(span: &TextSpan, index: usize, blanks: &[bool]) -> bool {
    if !blanks[index] {
        return false;
    }
    let follows_blank = index > 0 && blanks[index - 1];
    let precedes_blank = blanks.get(index + 1) == Some(&true);
    span.text.len() > 2 || follows_blank || precedes_blank
}

/// `inked` has, for each baseline, where each run of text on it starts and ends.
fn is_under_ink(span: &TextSpan, inked: &HashMap<i32, Vec<(f32, f32)>>) -> bool {
    let middle = span.x.midpoint(span.end_x);
    let baseline = span.y as i32;
    let mut near = (baseline - 1..=baseline + 1).filter_map(|y| inked.get(&y)).flatten();
    near.any(|&(start, end)| start <= middle && middle <= end)
}

/// Upright, and written from left to right.
fn is_plain(span: &TextSpan) -> bool {
    span.rotate == 0
        && span.end_x >= span.x
        && (span.text.is_ascii()
            || !span.text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{feff}')))
}

/// Moves an accent from the end of `before` onto the letter that is drawn under it.
fn put_accent(before: &mut TextSpan, span: &mut TextSpan) -> bool {
    let Some(&(_, mark)) = ACCENTS.iter().find(|(accent, _)| before.text.ends_with(*accent)) else { return false };
    let Some(letter) = span.text.chars().next().filter(|letter| letter.is_alphabetic()) else { return false };
    before.text.pop();
    if before.text.is_empty() {
        before.x = span.x;
        (before.y, before.end_y) = (span.y, span.end_y);
    }
    let base = if letter == 'ı' { 'i' } else { letter };
    let accented: String = [base, mark].into_iter().nfc().collect();
    span.text.replace_range(..letter.len_utf8(), &accented);
    true
}

fn append(before: &mut TextSpan, span: &TextSpan, joint: &str) {
    before.text.extend([joint, &span.text]);
    before.end_x = before.end_x.max(span.end_x);
    before.bbox.x1 = before.bbox.x1.max(span.bbox.x1);
    before.glyph_x = Box::default();
}
