//! Chinese and Japanese as browsers print them: letter by letter down a column, and with readings above the line.

use pdfboss_text::TextSpan;

use crate::layout::is_unspaced;

/// A column has at least so many letters, each this many times their size under the last.
const LEAST_LETTERS: usize = 4;
const STEPS: std::ops::Range<f32> = 0.85..1.2;
/// A letter's top is this share of its size above its baseline.
const ASCENT: f32 = 0.88;
/// A reading is no larger than this share of its word, and its baseline is this many times that size higher.
const READING_SIZE: f32 = 0.62;
const READING_RISES: std::ops::Range<f32> = 0.7..1.4;
/// It is drawn within so many spans of its word.
const NEAR: usize = 12;

pub(super) fn mend(spans: &mut Vec<TextSpan>) {
    if spans.iter().any(|span| !span.text.is_ascii() && span.text.contains(is_unspaced)) {
        mark_columns(spans);
        place_readings(spans);
    }
}

fn mark_columns(spans: &mut [TextSpan]) {
    let is_letter = |span: &TextSpan| !span.vertical && span.rotate == 0 && span.text.chars().count() == 1;
    let is_under = |above: &TextSpan, span: &TextSpan| {
        is_letter(above)
            && is_letter(span)
            && (above.x - span.x).abs() < span.size / 2.0
            && STEPS.contains(&((above.y - span.y) / span.size))
    };
    let is_column =
        |column: &[TextSpan]| column.len() >= LEAST_LETTERS && column.iter().any(|it| it.text.contains(is_unspaced));
    let in_columns: usize = spans.chunk_by(is_under).filter(|it| is_column(it)).map(<[TextSpan]>::len).sum();
    // On a page of columns, a paragraph's last may be short.
    let is_page = 2 * in_columns > spans.len();
    for column in spans
        .chunk_by_mut(is_under)
        .filter(|it| is_column(it) || (is_page && is_letter(&it[0]) && it[0].text.contains(is_unspaced)))
    {
        let middle = column[0].x + column[0].size / 2.0;
        for span in column {
            span.y += ASCENT * span.size;
            (span.x, span.end_x, span.end_y, span.vertical) = (middle, middle, span.y - span.size, true);
        }
    }
}

/// Puts each reading after its word, in brackets.
fn place_readings(spans: &mut Vec<TextSpan>) {
    let is_kana = |c: char| matches!(c, '\u{3041}'..='\u{30ff}');
    let word_of = |index: usize| {
        let reading = &spans[index];
        let is_its_word = |&other: &usize| {
            let word = &spans[other];
            reading.size <= READING_SIZE * word.size
                && READING_RISES.contains(&((reading.y - word.y) / word.size))
                && (word.x - reading.size..=word.end_x + reading.size).contains(&reading.x.midpoint(reading.end_x))
                && word.text.contains(|c| is_unspaced(c) && !is_kana(c))
        };
        let distance =
            |&other: &usize| (spans[other].x.midpoint(spans[other].end_x) - reading.x.midpoint(reading.end_x)).abs();
        let near = (index.saturating_sub(NEAR)..spans.len().min(index + NEAR)).filter(is_its_word);
        let is_reading = !reading.text.is_empty() && reading.text.chars().all(is_kana);
        is_reading.then(|| near.min_by(|a, b| distance(a).total_cmp(&distance(b)))).flatten()
    };
    let readings: Vec<(usize, usize)> = (0..spans.len()).filter_map(|index| Some((index, word_of(index)?))).collect();
    for reading in readings.chunk_by(|a, b| a.0 + 1 == b.0 && b.1.abs_diff(a.1) <= 1) {
        let kana: String = reading.iter().map(|&(index, _)| std::mem::take(&mut spans[index].text)).collect();
        let word = &mut spans[reading[reading.len() - 1].1];
        word.text += &format!("（{kana}）");
        word.glyph_x = Box::default();
    }
    spans.retain(|span| !span.text.is_empty());
}
