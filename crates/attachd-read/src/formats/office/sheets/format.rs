//! A number as its format shows it.

use attachd_core::document::{Style, Text};
use ssfmt::{
    DateSystem, FormatOptions, NumberFormat,
    ast::{DatePart, FormatPart, Section},
    date_serial::{serial_to_date, serial_to_time},
};

use super::content::{Content, general, rounded};

#[derive(Default)]
pub(crate) struct Format {
    /// None is "General".
    code: Option<NumberFormat>,
    options: FormatOptions,
    kind: Kind,
    /// It shows nothing of a text, as `;;;` does.
    hides_text: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Kind {
    #[default]
    Number,
    Date,
    Time,
    Duration,
}

/// The formats that a file only numbers. Those that follow the reader's own settings for dates are ISO 8601 here,
/// and those that follow them for currency have no sign.
fn built_in(id: u32) -> &'static str {
    match id {
        5 | 6 | 41 | 42 => "#,##0;(#,##0)",
        7 | 8 | 43 | 44 => "#,##0.00;(#,##0.00)",
        14 | 27..=31 | 36 | 50..=54 | 57 | 58 | 71..=74 | 81 => "yyyy-mm-dd",
        22 | 77 => "yyyy-mm-dd hh:mm",
        32..=35 | 55 | 56 | 75 | 76 => "h:mm:ss",
        47 => "mm:ss.0",
        _ => ssfmt::format_code_from_id(id).unwrap_or("General"),
    }
}

impl Format {
    pub(super) fn of_id(id: u32, is_1904: bool) -> Self {
        Self::of_code(built_in(id), is_1904)
    }

    pub(crate) fn of_code(code: &str, is_1904: bool) -> Self {
        let is_general = code.eq_ignore_ascii_case("general") || code == "@" || code.is_empty();
        // The parser takes a section that is only "General" for an empty one.
        let parsed = NumberFormat::parse(&code.replace("General", "General\"\"")).ok().filter(|_| !is_general);
        let parsed = parsed
            .map(|it| NumberFormat::from_sections(it.sections().iter().map(|it| with_months(it, code)).collect()));
        let sections = parsed.as_ref().map_or(&[][..], NumberFormat::sections);
        let kind = match &parsed {
            _ if sections.iter().any(|section| section.metadata.has_elapsed_time) => Kind::Duration,
            Some(it) if it.is_date_format() && sections.iter().flat_map(|it| &it.parts).any(is_of_day) => Kind::Date,
            Some(it) if it.is_date_format() => Kind::Time,
            _ => Kind::Number,
        };
        let date_system = if is_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let hides_text = sections.get(3).is_some_and(is_blank) || code.ends_with(";;;");
        Self { code: parsed, options: FormatOptions { date_system, ..FormatOptions::default() }, kind, hides_text }
    }

    pub(crate) fn show(&self, value: f64) -> Content {
        /// The library's digits are not to be trusted from here on.
        const TOO_LARGE: f64 = 1e18;
        let Some(code) = self.code.as_ref().filter(|_| value.abs() < TOO_LARGE) else { return general(value).into() };
        let sections = code.sections();
        let own =
            sections.get(if value > 0.0 { 0 } else { 1 + usize::from(value == 0.0) }).filter(|_| !code.has_condition());
        if own.is_some_and(is_blank) || self.hides_text && sections.iter().all(is_blank) {
            return Content::from(general(value)).styled_if(value != 0.0 || self.hides_text, Style::HIDDEN);
        }
        let shown = |value: f64| code.format(value, &self.options);
        match self.kind {
            Kind::Number => {
                let section = own.or(sections.first()).filter(|_| !code.has_condition());
                Content::number(&shown(section.map_or(value, |section| as_rounded_by(section, value))), value)
            }
            Kind::Duration => Content::duration(&shown(value.abs()), value),
            Kind::Time if (0.0..1.0).contains(&value) => Content::duration(&shown(value), value),
            Kind::Date | Kind::Time => {
                self.iso(value).map_or_else(|| general(value).into(), |iso| Content::date(&shown(value), &iso))
            }
        }
    }

    pub(super) fn show_text(&self, text: Text) -> Text {
        if self.hides_text {
            return text.with_style(Style::HIDDEN);
        }
        let last = self.code.as_ref().and_then(|code| code.sections().last());
        let Some(section) = last.filter(|it| it.parts.contains(&FormatPart::TextPlaceholder)) else { return text };
        let mut shown = Text::default();
        for part in &section.parts {
            match part {
                FormatPart::TextPlaceholder => shown.append(&text),
                FormatPart::Literal(words) | FormatPart::EscapedLiteral(words) => shown.push_str(words),
                _ => {}
            }
        }
        shown
    }

    fn iso(&self, value: f64) -> Option<String> {
        const SECONDS_A_DAY: f64 = 86_400.0;
        const LAST_DAY: f64 = 2_958_466.0;
        let value = Some((value * SECONDS_A_DAY).round() / SECONDS_A_DAY).filter(|it| (0.0..LAST_DAY).contains(it))?;
        let (year, month, day) = serial_to_date(value, self.options.date_system)?;
        let (hour, minute, second) = serial_to_time(value);
        Some(format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"))
    }
}

/// The library takes every `m` after an hour for minutes. Only one right after the hours or before the seconds is.
fn with_months(section: &Section, code: &str) -> Section {
    use DatePart::{Hour, Hour2, Minute, Minute2, Month, Month2, MonthAbbr, MonthFull, Second, Second2};
    let mut section = section.clone();
    if section.metadata.has_elapsed_time {
        return section;
    }
    let mut parts: Vec<&mut DatePart> = section
        .parts
        .iter_mut()
        .filter_map(|it| if let FormatPart::DatePart(part) = it { Some(part) } else { None })
        .collect();
    for index in 0..parts.len() {
        let follows_hours = index > 0 && matches!(parts[index - 1], Hour | Hour2);
        let precedes_seconds = matches!(parts.get(index + 1), Some(Second | Second2));
        *parts[index] = match *parts[index] {
            Minute | Minute2 if follows_hours || precedes_seconds => continue,
            Minute => Month,
            Minute2 if code.to_lowercase().contains("mmmm") => MonthFull,
            Minute2 if code.to_lowercase().contains("mmm") => MonthAbbr,
            Minute2 => Month2,
            _ => continue,
        };
    }
    section
}

fn is_of_day(part: &FormatPart) -> bool {
    use DatePart::{Hour, Hour2, Minute, Minute2, Second, Second2, SubSecond};
    let FormatPart::DatePart(part) = part else { return false };
    !matches!(part, Hour | Hour2 | Minute | Minute2 | Second | Second2 | SubSecond(_))
}

fn is_blank(section: &Section) -> bool {
    section.parts.iter().all(|part| matches!(part, FormatPart::Literal(words) if words.trim().is_empty()))
}

/// Excel rounds a half of the decimal number up. The library rounds the binary one, and cuts a scaled one off.
fn as_rounded_by(section: &Section, value: f64) -> f64 {
    let parts = section.parts.as_slice();
    let is_digit = |part: &FormatPart| matches!(part, FormatPart::Digit(_));
    let is_plain =
        !parts.iter().any(|part| matches!(part, FormatPart::Scientific { .. } | FormatPart::Fraction { .. }));
    let Some(last_digit) = parts.iter().rposition(is_digit).filter(|_| is_plain) else { return value };
    let decimals =
        parts.iter().skip_while(|part| **part != FormatPart::DecimalPoint).filter(|part| is_digit(part)).count();
    let percents = parts.iter().filter(|part| **part == FormatPart::Percent).count();
    let thousands = parts[last_digit + 1..].iter().take_while(|part| **part == FormatPart::ThousandsSeparator).count();
    let scale = 10_f64.powi((decimals + 2 * percents) as i32 - 3 * thousands as i32);
    Some(rounded(value * scale).round() / scale).filter(|it| it.is_finite() && *it != 0.0).unwrap_or(value)
}
