//! What one cell shows, with its exact value beside it where that loses something.

use attachd_core::document::{Span, Style, Text};

#[derive(Default)]
pub(crate) struct Content {
    pub(crate) text: Text,
    /// A number or an ISO 8601 date, where that is not the text. Otherwise empty.
    pub(super) value: String,
    /// A reader could not tell the value from the text.
    pub(super) shows_value: bool,
}

impl<T: Into<Text>> From<T> for Content {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Adds `value` to what a cell shows. It is struck or hidden if that is.
pub(super) fn append_value(text: &mut Text, value: &str) {
    let style = text.spans().last().map_or(Style::empty(), |last| last.style) & (Style::STRUCK | Style::HIDDEN);
    text.extend([" (=", value, ")"].map(|words| Span::styled(words, style | Style::ADDED)));
}

impl Content {
    fn new(shown: String, value: String, shows_value: bool) -> Self {
        if shown == value || shown.is_empty() { value.into() } else { Self { text: shown.into(), value, shows_value } }
    }

    pub(crate) fn number(shown: &str, value: f64) -> Self {
        let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_whole = |read: f64| (read - value.abs()).abs() <= value.abs() * 1e-14;
        let has_sign = value >= 0.0 || shown.contains(['-', '(', '−']);
        let is_exact = number_in(&shown).is_some_and(is_whole) && has_sign;
        Self::new(shown, general(value), !is_exact)
    }

    /// `03/04/25` is two days, so the date in ISO 8601 follows it.
    pub(crate) fn date(shown: &str, iso: &str) -> Self {
        let (day, time) = iso.split_once('T').unwrap_or((iso, ""));
        let time = time.split('.').next().unwrap_or_default();
        let exact = match time.strip_suffix(":00").filter(|_| time.len() == "00:00:00".len()).unwrap_or(time) {
            "" | "00:00" => day.to_owned(),
            time => format!("{day} {time}"),
        };
        let is_exact = shown.trim().starts_with(&exact);
        Self::new(shown.trim().to_owned(), exact, !is_exact)
    }

    /// `shown` has no sign. The time follows it if it has seconds or minutes that are not shown.
    pub(super) fn duration(shown: &str, days: f64) -> Self {
        let seconds = (days.abs() * 86_400.0).round() as u64;
        let sign = if days < 0.0 { "-" } else { "" };
        let needed = 1 + usize::from(!seconds.is_multiple_of(3600)).max(2 * usize::from(!seconds.is_multiple_of(60)));
        let figures = shown.split(|it: char| !it.is_ascii_digit()).filter(|figure| !figure.is_empty()).count();
        let exact = format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
        Self::new(format!("{sign}{shown}"), exact, figures < needed)
    }

    /// With `style` added if `has_it`.
    pub(crate) fn styled_if(self, has_it: bool, style: Style) -> Self {
        if has_it { Self { text: self.text.with_style(style), ..self } } else { self }
    }

    /// As it is read, with no styles.
    pub(crate) fn words(mut self) -> String {
        if self.shows_value {
            append_value(&mut self.text, &self.value);
        }
        self.text.to_string()
    }
}

/// To the 15 digits that a spreadsheet keeps.
pub(super) fn general(value: f64) -> String {
    const LONGEST_EXACT: usize = 15;
    if value != 0.0 && !(1e-9..1e21).contains(&value.abs()) {
        return format!("{:E}", rounded(value));
    }
    let plain = (value + 0.0).to_string();
    if plain.len() <= LONGEST_EXACT || value.fract() == 0.0 { plain } else { rounded(value).to_string() }
}

pub(super) fn rounded(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}

/// The size that a reader takes a shown number to have.
fn number_in(shown: &str) -> Option<f64> {
    let first = shown.find(|it: char| it.is_ascii_digit())?;
    let last = shown.rfind(|it: char| it.is_ascii_digit())?;
    let figure = &shown[first..=last];
    let is_scientific = figure.contains(['E', 'e']);
    let digits: String =
        figure.chars().filter(|it| is_scientific || !matches!(it, ',' | ' ' | '-' | '(' | ')')).collect();
    Some(digits.parse::<f64>().ok()? / if shown.contains('%') { 100.0 } else { 1.0 })
}
