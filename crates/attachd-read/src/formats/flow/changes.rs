//! A line for each tracked change.

use super::{Change, Edit, Run, runs::one_line};

/// So many of the words before a change say where it is.
const LEADING_WORDS: usize = 6;

/// The changes in a paragraph, which is at `place`.
pub(super) fn of_runs(runs: &[Run], place: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut before = String::new();
    let mut rest = runs;
    for stretch in runs.chunk_by(are_one_change) {
        rest = &rest[stretch.len()..];
        let old = words(stretch, |edit| !matches!(edit, Edit::Inserted | Edit::MovedHere));
        let new = words(stretch, |edit| !matches!(edit, Edit::Deleted | Edit::MovedAway));
        if let Some(change) = &stretch[0].look.change {
            let after = rest.first().filter(|run| run.look.change.is_none()).map_or("", |run| run.text.as_str());
            lines.extend(Revision { before: &before, old: &old, new: &new, after }.line(change, place));
        }
        before += &new;
    }
    lines
}

pub(super) fn of_row(change: &Change, cells: &str, place: &str) -> String {
    let verb = if change.removes() { "deleted" } else { "inserted" };
    format!("{}: {verb} the row “{cells}”", opening(change, place))
}

/// A deletion and the insertion beside it are one replacement.
fn are_one_change(a: &Run, b: &Run) -> bool {
    let is_typed = |change: &Change| matches!(change.edit, Edit::Inserted | Edit::Deleted);
    match (&a.look.change, &b.look.change) {
        (Some(a), Some(b)) => a.author == b.author && (a.edit == b.edit || (is_typed(a) && is_typed(b))),
        (a, b) => a.is_none() && b.is_none(),
    }
}

fn words(runs: &[Run], keeps: impl Fn(Edit) -> bool) -> String {
    let kept = runs.iter().filter(|run| run.look.change.as_ref().is_none_or(|change| keeps(change.edit)));
    kept.map(|run| run.text.as_str()).collect()
}

fn opening(change: &Change, place: &str) -> String {
    let author = if change.author.trim().is_empty() { "Someone".to_owned() } else { one_line(&change.author) };
    let parts = [author.as_str(), change.time.get(..10).unwrap_or_default(), place];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// What was replaced, between the text on its two sides.
struct Revision<'a> {
    before: &'a str,
    old: &'a str,
    new: &'a str,
    after: &'a str,
}

impl Revision<'_> {
    fn line(&self, change: &Change, place: &str) -> Option<String> {
        // One changed digit is given with its whole number.
        let is_of_word = |c: char| (c.is_alphanumeric() && c < '\u{2e80}') || matches!(c, ',' | '.');
        let starts_within = [self.old, self.new].iter().any(|text| text.starts_with(is_of_word));
        let ends_within = [self.old, self.new].iter().any(|text| text.ends_with(is_of_word));
        let lead = if starts_within { self.before.trim_end_matches(is_of_word) } else { self.before };
        let head = &self.before[lead.len()..];
        let tail_length =
            if ends_within { self.after.len() - self.after.trim_start_matches(is_of_word).len() } else { 0 };
        let tail = self.after[..tail_length].trim_end_matches([',', '.']);
        let [old, new] = [self.old, self.new].map(|text| one_line(&format!("{head}{text}{tail}")));

        let what = match change.edit {
            _ if old.is_empty() && new.is_empty() => return None,
            Edit::Formatted => format!("changed the formatting of “{new}”"),
            Edit::MovedAway => format!("moved “{old}” from here"),
            Edit::MovedHere => format!("moved “{new}” to here"),
            _ if old.is_empty() => format!("inserted “{new}”"),
            _ if new.is_empty() => format!("deleted “{old}”"),
            _ => format!("replaced “{old}” with “{new}”"),
        };
        let mut leading: Vec<&str> = lead.split_whitespace().rev().take(LEADING_WORDS).collect();
        leading.reverse();
        let leading = leading.join(" ");
        let leading = &leading[leading.floor_char_boundary(leading.len().saturating_sub(20 * LEADING_WORDS))..];
        let after = if leading.is_empty() { String::new() } else { format!(", after “{leading}”") };
        Some(format!("{}{after}: {what}", opening(change, place)))
    }
}
