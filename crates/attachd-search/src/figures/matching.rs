//! Looks for some figures in a text, all in one pass.

use std::{collections::HashSet, ops::Range};

use attachd_core::document::map::Contents;

use super::{Figure, Reading, all, scales};
use crate::words::{is_unspaced, words};

/// What a table's heading may say that its figures are in.
const TABLE_POWERS: [i32; 4] = [0, 3, 6, 9];
/// With fewer digits, a long file has some figure that rounds to it, so something else must tie the two together.
const DISTINCT_DIGITS: i32 = 5;
const SHORT_TEXT_BYTES: usize = 4000;
/// A figure is labelled by so much of its line's start, and by so much before and after it.
const LABEL_BYTES: usize = 100;
/// Words are alike if this many letters are.
const STEM_CHARS: usize = 5;
/// A page of a text that has no pages is this much before the figure.
const MAX_PAGE_BYTES: u64 = 20_000;

pub struct Sought<'a> {
    pub figure: Figure,
    /// The words around it.
    pub context: &'a str,
    /// The bytes of the text that are cited for it.
    pub cited: Vec<Range<u64>>,
}

/// The better of two places is the greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    pub is_cited: bool,
    /// It has the same digits, and is not only rounded or scaled to them.
    pub is_exact: bool,
    pub is_given: bool,
    /// Some of the words around the two are the same.
    pub has_label: bool,
}

#[derive(Debug, Clone)]
pub struct Sighting {
    pub bytes: Range<u64>,
    pub standing: Standing,
}

/// One reading of a figure that is sought.
struct Target {
    sought: usize,
    reading: Reading,
    /// The reading's value with its scale, or without.
    value: f64,
    factor: f64,
}

struct Search<'a> {
    text: &'a str,
    contents: &'a Contents,
    sought: &'a [Sought<'a>],
    stems: Vec<HashSet<String>>,
    is_given: &'a dyn Fn(&Range<u64>) -> bool,
    /// The powers that the last page which was asked about declares, by its start.
    declared: Option<(u64, Vec<i32>)>,
    best: Vec<Option<Sighting>>,
}

/// The best place for each. `is_given` says whether the model was given some bytes.
pub fn sight(
    text: &str,
    contents: &Contents,
    sought: &[Sought<'_>],
    is_given: &dyn Fn(&Range<u64>) -> bool,
) -> Vec<Option<Sighting>> {
    let (as_written, scaled) = (targets(sought, |_| 1.0), targets(sought, Figure::factor));
    let stems = sought.iter().map(|it| stems(it.context).collect()).collect();
    let mut search = Search { text, contents, sought, stems, is_given, declared: None, best: vec![None; sought.len()] };
    let mut has_decimal_commas = false;
    for figure in all(text).take_while(|_| !sought.is_empty()) {
        let ends_with_comma = text[figure.bytes.clone()].rmatches([',', '.']).next() == Some(",");
        let is_ambiguous = figure.readings().count() > 1;
        has_decimal_commas |= ends_with_comma && !is_ambiguous && figure.readings().all(|it| it.step < 1.0);
        for Reading { value, step } in figure.readings() {
            for target in near(&as_written, value, 1.0 + 1e-12) {
                search.offer(target, &figure, None);
            }
            // 66,608 rounds to 66.6 only in a text that has shown such commas.
            if step < 1.0 && ends_with_comma && !has_decimal_commas {
                continue;
            }
            let own = figure.scale.map(|it| it.power);
            let powers = TABLE_POWERS.into_iter().filter(|_| figure.scale.is_none_or(|it| !it.is_sure)).chain(own);
            // A workbook stores 12.5% as 0.125.
            for power in powers.chain([if figure.is_percent { -2 } else { 2 }]) {
                let value = value * 10_f64.powi(power);
                for target in near(&scaled, value, 2.0).iter().filter(|it| it.reading.holds(value / it.factor)) {
                    search.offer(target, &figure, Some(power));
                }
            }
        }
    }
    search.best
}

/// From the least.
fn targets(sought: &[Sought<'_>], factor: fn(&Figure) -> f64) -> Vec<Target> {
    let mut targets = Vec::new();
    for (index, Sought { figure, .. }) in sought.iter().enumerate() {
        let factor = factor(figure);
        targets.extend(figure.readings().map(|it| Target {
            sought: index,
            reading: it,
            value: it.value * factor,
            factor,
        }));
    }
    targets.sort_by(|a, b| a.value.total_cmp(&b.value));
    targets
}

fn near(targets: &[Target], value: f64, ratio: f64) -> &[Target] {
    let rest = &targets[targets.partition_point(|it| it.value < value / ratio)..];
    &rest[..rest.partition_point(|it| it.value <= value * ratio)]
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    let has_meaning =
        |word: &&str| word.starts_with(is_unspaced) || word.chars().filter(|it| it.is_alphabetic()).nth(3).is_some();
    let named = words(text).filter(has_meaning).filter(|word| scales::at(word).is_none());
    named.map(|word| word.chars().take(STEM_CHARS).flat_map(char::to_lowercase).collect())
}

impl Search<'_> {
    /// `figure` has the target's digits or, with this `power` of ten, rounds to them.
    fn offer(&mut self, target: &Target, figure: &Figure, power: Option<i32>) {
        let Sought { figure: sought, cited, .. } = &self.sought[target.sought];
        let bytes = figure.bytes.start as u64..figure.bytes.end as u64;
        let is_cited = cited.iter().any(|range| range.contains(&bytes.start));
        let mut standing =
            Standing { is_cited, is_exact: power.is_none(), is_given: (self.is_given)(&bytes), has_label: true };
        let best = self.best[target.sought].as_ref().map(|it| it.standing);
        if best >= Some(standing) {
            return;
        }
        standing.has_label = self.label_of(figure).any(|stem| self.stems[target.sought].contains(&stem));
        let is_tied = is_cited || standing.has_label || self.text.len() < SHORT_TEXT_BYTES;
        let is_no_chance = standing.is_exact || is_tied || target.reading.digits() >= DISTINCT_DIGITS;
        // "66,608" may mean 66.608, but the same spelling does not mean one thing there and another here.
        let is_reread = !standing.is_exact && figure.readings().count() > 1 && figure.value() == sought.value();
        if best < Some(standing) && is_no_chance && !is_reread && self.units_agree(sought, figure, power) {
            self.best[target.sought] = Some(Sighting { bytes, standing });
        }
    }

    fn units_agree(&mut self, sought: &Figure, figure: &Figure, power: Option<i32>) -> bool {
        let sure = |figure: &Figure| figure.scale.filter(|it| it.is_sure).map(|it| it.power);
        match (power, sure(sought), sure(figure)) {
            (Some(2), ..) => sought.is_percent && figure.value() < 10.0,
            (Some(-2), ..) => !sought.is_count() && !sought.is_percent,
            (Some(power), ..) if sought.is_percent || figure.is_percent => power == 0 && !sought.is_count(),
            (Some(0), ..) | (None, None, _) => true,
            (Some(power), ..) if figure.scale.is_some_and(|it| it.power == power) => true,
            (None, Some(sought), Some(own)) => sought == own,
            (Some(power), ..) | (None, Some(power), None) => {
                let declared = self.declared_for(figure);
                declared.contains(&power) || declared.is_empty() && sought.scale.is_some()
            }
        }
    }

    fn declared_for(&mut self, figure: &Figure) -> &[i32] {
        let at = figure.bytes.start as u64;
        let page = self.contents.page(self.contents.page_at(at)).unwrap_or_default();
        let start = page.start.max((at - at % MAX_PAGE_BYTES).saturating_sub(MAX_PAGE_BYTES));
        let [from, to] =
            [start, page.end.min(start + 2 * MAX_PAGE_BYTES)].map(|it| self.text.floor_char_boundary(it as usize));
        self.declared.take_if(|(known, _)| *known != start);
        &self.declared.get_or_insert_with(|| (start, scales::declared(&self.text[from..to.max(from)]))).1
    }

    fn label_of(&self, figure: &Figure) -> impl Iterator<Item = String> {
        let text = self.text;
        let far = text.ceil_char_boundary(figure.bytes.start.saturating_sub(10 * LABEL_BYTES));
        let before = text[far..figure.bytes.start].rsplit('\n').next().unwrap_or_default();
        let after = &text[figure.bytes.end..text.floor_char_boundary(figure.bytes.end + LABEL_BYTES / 2)];
        let row = if before.starts_with('|') { &before[..before.floor_char_boundary(LABEL_BYTES)] } else { "" };
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LABEL_BYTES))..];
        [row, near, after.split('\n').next().unwrap_or_default()].into_iter().flat_map(stems)
    }
}

#[cfg(test)]
mod tests {
    use attachd_core::Document;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const STYLES: [(&str, &str); 6] = [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", "."), ("\u{202f}", ",")];

    fn is_found(claim: &str, text: &str) -> bool {
        let sought = Sought { figure: all(claim).next().unwrap(), context: claim, cited: Vec::new() };
        sight(text, &Contents::of(&Document::map_of(text)).unwrap(), &[sought], &|_| true)[0].is_some()
    }

    fn spelled(whole: u64, cents: u64, (group, mark): (&str, &str)) -> String {
        let digits: Vec<char> = whole.to_string().chars().collect();
        let groups: Vec<String> = digits.rchunks(3).rev().map(String::from_iter).collect();
        format!("{}{mark}{cents:02}", groups.join(group))
    }

    #[test]
    fn scales_rounding_and_percent_are_allowed_as_a_reader_would() {
        let table = "(Dollars in millions)\n\n| Revenue | 66,608 | (5,053) |\n\nThe rate is 0.125, on ٤٥٠ boats.";
        for claim in
            ["$66.6 billion", "66,608 million", "66 608 000 000", "66,6 Mrd.", "-5053", "12.5%", "450", "666亿"]
        {
            assert!(is_found(claim, table), "{claim}");
        }
        for claim in ["$66.7 billion", "66,608 billion", "$66.6 million", "5,035", "12.6%", "451"] {
            assert!(!is_found(claim, table), "{claim}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_figure_is_found_in_any_spelling_and_not_with_a_digit_changed(
            whole in 1000..1_000_000_000_u64,
            cents in 1..100_u64,
            styles in proptest::array::uniform2(proptest::sample::select(&STYLES[..])),
            place in 0..3_u32,
        ) {
            let text = format!("The total was ({}) in all.", spelled(whole, cents, styles[0]));
            prop_assert!(is_found(&spelled(whole, cents, styles[1]), &text));
            prop_assert!(!is_found(&spelled(whole + 10_u64.pow(place), cents, styles[1]), &text));
        }
    }
}
