//! The cells in which some rows differ.

use super::{Difference, Finding, hunks, lines::Line, replaced};

/// How far ahead a row's new version is looked for.
const REACH: usize = 50;

fn cells(line: &Line) -> &[String] {
    line.row.as_ref().map_or(&[], |row| &row.cells)
}

/// Nothing, if they are different rows. The first cell mostly names its row.
fn likeness(old: &[String], new: &[String]) -> Option<usize> {
    let shared = old.iter().filter(|cell| !cell.is_empty() && new.contains(cell)).count();
    let has_same_name = old.first().is_some_and(|name| !name.is_empty() && new.first() == Some(name));
    (has_same_name || shared * 2 > old.len()).then_some(shared + usize::from(has_same_name))
}

pub(super) fn compare(old: &[&Line], new: &[&Line], found: &mut Vec<Difference>) {
    let [old_cells, new_cells] = [old, new].map(|rows| rows.iter().map(|row| cells(row)).collect::<Vec<_>>());
    let mut next = 0;
    for (index, (row, own)) in old.iter().zip(&old_cells).enumerate() {
        let candidates = (next..new.len().min(next + REACH)).rev();
        let best =
            candidates.filter_map(|at| Some((at, likeness(own, new_cells[at])?))).max_by_key(|(_, score)| *score);
        let suits_next_better = |&(at, score): &(usize, usize)| {
            old_cells.get(index + 1).and_then(|following| likeness(following, new_cells[at])) > Some(score)
        };
        let Some((at, _)) = best.filter(|best| !suits_next_better(best)) else {
            found.push(Difference::removed(row));
            continue;
        };
        found.extend(new[next..at].iter().map(|row| Difference::added(row)));
        next = at + 1;
        if *own != new_cells[at] {
            let finding =
                Finding::Changed(marked(own, new_cells[at], new[at].row.as_ref().map_or(&[], |row| &row.header)));
            found.push(Difference { old: Some(row.spot()), new: Some(new[at].spot()), finding });
        }
    }
    found.extend(new[next..].iter().map(|row| Difference::added(row)));
}

/// The row, with the name of its column before each cell that changed.
fn marked(old: &[String], new: &[String], header: &[String]) -> String {
    let names = if header == new { &[] } else { header };
    let named = |column: usize, change: String| match names.get(column) {
        Some(name) if !name.is_empty() => format!("{name}: {change}"),
        _ => change,
    };
    let mut shown = new.to_vec();
    if old.len() == new.len() {
        for column in (0..new.len()).filter(|&column| old[column] != new[column]) {
            shown[column] = named(column, replaced(&old[column], &new[column]));
        }
    } else {
        for hunk in hunks::of(old, new).into_iter().rev() {
            let change = replaced(&old[hunk.old].join(" | "), &new[hunk.new.clone()].join(" | "));
            let change = if hunk.new.len() == 1 { named(hunk.new.start, change) } else { change };
            shown.splice(hunk.new, [change]);
        }
    }
    format!("| {} |", shown.join(" | "))
}
