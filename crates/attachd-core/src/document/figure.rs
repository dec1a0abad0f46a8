//! What counts as a figure, in every format.

use std::ops::RangeInclusive;

const YEARS: RangeInclusive<u16> = 1900..=2099;
/// A unit or a currency's code has no more.
const MOST_LETTERS: usize = 3;

/// A number with its signs and a short unit, or a date: `-1,200.50`, `12 kg`, `EUR 40`, `3/4/25`. Not `Q1` or `FY24`.
pub fn is_figure(text: &str) -> bool {
    let text = without_currency(text.trim_start());
    let (mut digits, mut letters) = (0, 0);
    for char in text.chars() {
        digits += usize::from(char.is_numeric());
        letters += usize::from(char.is_alphabetic());
        if letters > MOST_LETTERS {
            return false;
        }
    }
    digits > 0 && letters <= digits && !text.starts_with(char::is_alphabetic)
}

/// The number that a cell is, as in `-1,200.50`, `1.200,50` or `$40`.
pub fn value(text: &str) -> Option<f64> {
    const GROUP_DIGITS: usize = 3;
    let text = text.trim_matches(|char: char| "$€£¥ ".contains(char));
    if !text.ends_with(|char: char| char.is_ascii_digit()) {
        return None;
    }
    text.parse().ok().or_else(|| {
        let has_decimal_comma = text.rfind(',')? + 1 + GROUP_DIGITS != text.len() && text.rfind(',') > text.rfind('.');
        let plain = if has_decimal_comma { text.replace('.', "").replace(',', ".") } else { text.replace(',', "") };
        plain.parse().ok()
    })
}

/// The year that a text is, or begins with, as `2024` and `2024/25` do.
pub fn year(text: &str) -> Option<u16> {
    let (digits, rest) = text.split_at_checked(4)?;
    let goes_on = rest.starts_with(|char: char| char.is_ascii_digit() || matches!(char, '.' | ','));
    digits.parse().ok().filter(|year| YEARS.contains(year) && !goes_on)
}

/// A figure that could be added up: no year, and no date.
pub fn is_amount(text: &str) -> bool {
    let is_date = || ['-', '/', '.'].iter().any(|&mark| is_date_with(text, mark));
    is_figure(text) && year(text).is_none() && !is_date()
}

/// Three numbers, of which the second is too short to be a group of thousands.
fn is_date_with(text: &str, mark: char) -> bool {
    let mut parts = text.split(mark);
    let (Some(first), Some(second), Some(_)) = (parts.next(), parts.next(), parts.next()) else { return false };
    first.parse::<u16>().is_ok() && second.len() <= MOST_LETTERS && second.parse::<u16>().is_ok() == (second.len() < 3)
}

/// Without a leading `EUR `, `kr ` or `US$`.
fn without_currency(text: &str) -> &str {
    let rest = text.trim_start_matches(|char: char| char.is_ascii_alphabetic());
    let letters = &text[..text.len() - rest.len()];
    let is_code = letters.len() == MOST_LETTERS && letters.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_short_name = matches!(letters, "kr" | "Rs" | "Fr" | "Rp" | "RM");
    let is_currency = rest.starts_with('$') || (is_code || is_short_name) && rest.starts_with([' ', '.']);
    if is_currency && letters.len() <= MOST_LETTERS { rest } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_years_dates_and_words_are_told_apart() {
        for amount in ["-1,200.50", "(40)", "12 kg", "EUR 40", "US$5", "1.200.000", "45%", "2024.5", "٤٥"] {
            assert!(is_amount(amount), "{amount}");
        }
        for other in ["2024", "2024/25", "2026-02-12", "3/4/25", "12.03.2024", "12-Mar-24"] {
            assert!(is_figure(other) && !is_amount(other), "{other}");
        }
        for words in ["Q1", "FY2024", "Room 12", "3 items", "-", ""] {
            assert!(!is_figure(words), "{words}");
        }
    }
}
