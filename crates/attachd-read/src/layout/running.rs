//! Running headers, footers and page numbers, which would break into the text at every page.

use std::collections::HashMap;

use super::Piece;

/// Fewer repeats may be chance.
const REPEATS: usize = 3;
const LARGE_REPEATS: usize = 6;
/// On a page with less than this, a repeated line may be all that it says.
const BODY_LINES: usize = 5;
/// Front matter puts the printed number this far from the page's place, at most.
const MAX_OFFSET: i64 = 30;

/// Keeps the first of the lines that recur in the margins, the same but for the page's number.
pub(super) fn drop_repeats(pages: &mut [&mut Vec<Piece>]) {
    let keys: Vec<Vec<Vec<String>>> =
        pages.iter().zip(1..).map(|(pieces, number)| keys_of_page(pieces, number)).collect();
    let mut found: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, page) in keys.iter().enumerate() {
        for key in page.iter().flatten() {
            let on = found.entry(key).or_default();
            if on.last() != Some(&index) {
                on.push(index);
            }
        }
    }
    let is_repeat = |key: &String, index: usize, is_large: bool| {
        let on = &found[key.as_str()];
        // On every page, or every other, from its first to its last.
        let is_regular = on.len() >= REPEATS && 3 * on.len() > on[on.len() - 1] - on[0];
        // A few slides in a row may have the same title.
        let is_title = is_large && (on.len() < LARGE_REPEATS || 2 * on.len() < keys.len());
        is_regular && !is_title && (on[0] < index || !key.contains(char::is_alphabetic))
    };
    let is_dropped = |piece: &Piece, key: &String, index: usize| {
        is_repeat(key, index, piece.is_large())
            && !(key.contains(char::is_alphabetic) && is_resumed(piece, &found[key.as_str()], index, pages))
    };
    let dropped_from = |(index, (pieces, keys)): (usize, (&&mut Vec<Piece>, &Vec<Vec<String>>))| -> Vec<bool> {
        pieces.iter().zip(keys).map(|(piece, keys)| keys.iter().any(|key| is_dropped(piece, key, index))).collect()
    };
    let dropped: Vec<Vec<bool>> = pages.iter().zip(&keys).enumerate().map(dropped_from).collect();
    for (pieces, dropped) in pages.iter_mut().zip(dropped) {
        let mut dropped = dropped.into_iter();
        pieces.retain(|_| dropped.next() != Some(true));
    }
}

/// Whether another line has stood in this one's place since it last did, as when records of two people are mixed.
/// Without it, its page would read as more of the other's. `on` has the pages that it is on, and `index` is among them.
fn is_resumed(piece: &Piece, on: &[usize], index: usize, pages: &[&mut Vec<Piece>]) -> bool {
    let Some(&last) = on[..on.partition_point(|&page| page < index)].last() else { return false };
    // A book has one header on its left pages, and another on its right.
    let is_on_one_side = on[on.len() - 1] - on[0] >= 3 * (on.len() - 1) / 2 && (index - last).is_multiple_of(2);
    let label = |piece: &Piece| piece.text.split_once(':').map(|(label, _)| label.to_owned());
    let mut others = pages[last + 1..index].iter().flat_map(|pieces| pieces.iter());
    others.any(|other| {
        let has_same_label = || label(other).is_some() && label(other) == label(piece);
        other.in_margin && other.is_level_with(piece) && (!is_on_one_side || has_same_label())
    })
}

/// For each piece, the forms under which it may recur. Only a line in a margin has any.
fn keys_of_page(pieces: &[Piece], number: i64) -> Vec<Vec<String>> {
    let in_margins = pieces.iter().filter(|piece| piece.in_margin).count();
    let may_run = pieces.iter().map(Piece::line_count).sum::<usize>() >= in_margins + BODY_LINES;
    pieces.iter().map(|piece| if may_run && piece.in_margin { keys(piece, number) } else { Vec::new() }).collect()
}

/// The text itself, and the text with one of its numbers written as its distance from the page's.
fn keys(piece: &Piece, page: i64) -> Vec<String> {
    let text = piece.text.as_str();
    let mut keys = Vec::new();
    for digits in text.split(|c: char| !c.is_ascii_digit()) {
        let Ok(number) = digits.parse::<i64>() else { continue };
        let offset = number - page;
        if offset.abs() <= MAX_OFFSET
            && !piece.is_large()
            && (piece.sets_apart(digits) || reads_as_page_number(text, digits))
        {
            keys.push(text.replacen(digits, &format!("\0{offset}"), 1));
        }
    }
    if text.contains(char::is_alphabetic) {
        keys.push(text.to_owned());
    }
    keys
}

/// "7", "- 7 -", "Page 7 of 9" and "Report | 7" do. "Apartment 7" names what its page is about.
fn reads_as_page_number(text: &str, digits: &str) -> bool {
    const WORDS: [&str; 10] = ["page", "p.", "seite", "página", "pagina", "strona", "sida", "стр.", "страница", "第"];
    const SEPARATORS: [char; 8] = ['|', '•', '·', '-', '–', '—', '/', '©'];
    let Some((before, after)) = text.split_once(digits) else { return false };
    let (before, after) = (before.trim_end().to_lowercase(), after.trim_start());
    let is_set_off =
        (before.is_empty() || before.ends_with(SEPARATORS)) && (after.is_empty() || after.starts_with(SEPARATORS));
    is_set_off || WORDS.iter().any(|word| before.ends_with(word)) || (before.is_empty() && after.starts_with("of "))
}
