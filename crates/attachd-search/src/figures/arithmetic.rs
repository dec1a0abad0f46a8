//! Whether a figure follows from others by plain arithmetic.
//!
//! The more ways that are tried, the likelier a wrong figure passes. So the fewer digits a figure has, the fewer
//! operands are tried, and always the nearest.

use super::Figure;

/// By the digits of the result, from 1: how many operands are tried in twos, and how many in threes.
const REACHES: [(usize, usize); 5] = [(2, 0), (4, 3), (6, 4), (12, 6), (20, 9)];
const DAYS: f64 = 365.0;
const LONGEST_SUM: usize = 40;

/// `before` and `after` are the figures that are known to be right, each from the nearest on.
pub fn follows(result: &Figure, before: &[&Figure], after: &[&Figure]) -> bool {
    let mut nearest = [before, after].concat();
    nearest.sort_by_key(|it| it.bytes.start.abs_diff(result.bytes.start));
    result.readings().any(|reading| {
        let (twos, threes) = REACHES[(reading.digits() as usize - 1).min(REACHES.len() - 1)];
        // A sum is often written with its scale, where its parts are not.
        let is_it = |value: f64| {
            let value = value.abs();
            let as_percent = result.is_percent && reading.holds(100.0 * value);
            as_percent || reading.holds(value) || result.scale.is_some() && reading.holds(value / result.factor())
        };
        let is_in_next_scale = |value: f64| result.scale.is_some() && reading.holds(value.abs() / 1000.0);
        [false, true].into_iter().any(|is_scaled| {
            let values = |figures: &[&Figure]| -> Vec<f64> {
                figures.iter().map(|it| operand(it, reading.step, is_scaled)).collect()
            };
            let mut different = Vec::new();
            for value in values(&nearest) {
                different.extend((!different.contains(&value)).then_some(value));
            }
            let [twos, threes] = [twos, threes].map(|count| &different[..count.min(different.len())]);
            let sums =
                [values(before), values(after)].into_iter().flat_map(running_sums).filter(|_| reading.digits() > 2);
            of_two(twos).chain(of_three(threes)).chain(sums).any(|value| is_it(value) || is_in_next_scale(value))
        })
    })
}

/// `1.234` is a thousand times more beside a result that is a whole number.
fn operand(figure: &Figure, result_step: f64, is_scaled: bool) -> f64 {
    let grouped = figure.readings().map(|it| it.value).fold(0.0, f64::max);
    let value = if result_step >= 1.0 && !figure.is_percent { grouped } else { figure.value() };
    match () {
        () if !is_scaled => value,
        () if figure.is_percent => value / 100.0,
        () => value * figure.factor(),
    }
}

fn pairs(values: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    values.iter().flat_map(|&a| values.iter().filter(move |&&b| b != a).map(move |&b| (a, b)))
}

fn of_two(values: &[f64]) -> impl Iterator<Item = f64> {
    pairs(values).flat_map(|(a, b)| [a + b, a - b, a * b, a / b, (a - b) / b, a.midpoint(b)])
}

fn of_three(values: &[f64]) -> impl Iterator<Item = f64> {
    pairs(values).flat_map(move |(a, b)| {
        let others = values.iter().filter(move |&&c| c != a && c != b);
        let results = others
            .flat_map(move |&c| [a + b + c, a + b - c, (a + b + c) / 3.0, (a + b) / c, (a - b) / c, c / a.midpoint(b)]);
        results.chain([DAYS * a / b])
    })
}

/// Those of a list that stands right beside its total.
fn running_sums(values: Vec<f64>) -> impl Iterator<Item = f64> {
    let sums = values.into_iter().take(LONGEST_SUM).scan(0.0, |sum, value| {
        *sum += value;
        Some(*sum)
    });
    sums.skip(2)
}

#[cfg(test)]
mod tests {
    use super::{super::all, *};

    /// Whether the last figure follows from the others.
    fn holds(text: &str) -> bool {
        let figures: Vec<Figure> = all(text).collect();
        let (result, known) = figures.split_last().unwrap();
        follows(result, &known.iter().rev().collect::<Vec<_>>(), &[])
    }

    #[test]
    fn right_arithmetic_follows_and_wrong_does_not() {
        for (lead, right, wrong) in [
            ("From 135,987 to 177,866, up ", "30.8%", "31.8%"),
            ("$1.2 billion less $450 million is ", "$750 million", "$760 million"),
            ("412.50, 96.20, 1,033.00 and 18.75 come to ", "1,560.45", "1,561.45"),
            ("19% of 2,450 is ", "465.50", "456.50"),
        ] {
            assert!(holds(&format!("{lead}{right}")) && !holds(&format!("{lead}{wrong}")), "{lead}");
        }
    }

    #[test]
    fn few_random_figures_follow() {
        let known = "8,412, 3,977, 15,260, 642, 27,118, 5,309, 1,886, 9,734 and";
        let passed = (1001..9999).step_by(7).filter(|number| holds(&format!("{known} {number}"))).count();
        assert!(passed < 40, "{passed} of 1,286");
    }
}
