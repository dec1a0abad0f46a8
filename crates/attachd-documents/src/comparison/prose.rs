//! The words in which some paragraphs differ. Where the lines were broken makes no difference.

use std::ops::Range;

use super::{
    Difference, Finding,
    hunks::{self, Hunk},
    lines::Line,
};

/// The unchanged words that are shown on each side of a change.
const CONTEXT: usize = 12;

struct Words<'a> {
    lines: &'a [&'a Line],
    words: Vec<&'a str>,
    /// The first word of each line, and then the end.
    starts: Vec<usize>,
}

impl<'a> Words<'a> {
    fn of(lines: &'a [&'a Line]) -> Self {
        let mut all = Self { lines, words: Vec::new(), starts: vec![0] };
        for line in lines {
            all.words.extend(line.words.split(' '));
            all.starts.push(all.words.len());
        }
        all
    }

    fn begins_line(&self, word: usize) -> bool {
        self.starts.binary_search(&word).is_ok()
    }

    fn line_index(&self, word: usize) -> usize {
        self.starts.partition_point(|&start| start <= word) - 1
    }

    fn line(&self, word: usize) -> &Line {
        self.lines[self.line_index(word).min(self.lines.len() - 1)]
    }

    fn whole_lines(&self, words: &Range<usize>) -> &[&Line] {
        &self.lines[self.line_index(words.start)..self.line_index(words.end)]
    }

    fn text(&self, words: Range<usize>) -> String {
        self.words[words].join(" ")
    }
}

/// Whole lines of both texts, and the changes in them.
struct Passage {
    span: Hunk,
    changes: Vec<Hunk>,
}

pub(super) fn compare(old: &[&Line], new: &[&Line], found: &mut Vec<Difference>) {
    let (old, new) = (Words::of(old), Words::of(new));
    for Passage { span, changes } in passages(&old, &new) {
        let kept = span.old.len() - changes.iter().map(|change| change.old.len()).sum::<usize>();
        if kept * 3 < span.old.len().min(span.new.len()) || kept == 0 {
            found.extend(old.whole_lines(&span.old).iter().map(|line| Difference::removed(line)));
            found.extend(new.whole_lines(&span.new).iter().map(|line| Difference::added(line)));
            continue;
        }
        for near in changes.chunk_by(|a, b| b.new.start - a.new.end <= 2 * CONTEXT) {
            let first = &near[0];
            found.push(Difference {
                old: Some(old.line(first.old.start.min(span.old.end - 1)).spot()),
                new: Some(new.line(first.new.start.min(span.new.end - 1)).spot()),
                finding: Finding::Changed(marked(&old, &new, &span.new, near)),
            });
        }
    }
}

/// Cuts wherever both texts begin a line, between two changes.
fn passages(old: &Words<'_>, new: &Words<'_>) -> Vec<Passage> {
    let end = Hunk { old: old.words.len()..old.words.len(), new: new.words.len()..new.words.len() };
    let mut passages = Vec::new();
    let mut open = Passage { span: Hunk::default(), changes: Vec::new() };
    let mut previous = Hunk::default();
    for mut change in hunks::of_words(&old.words, &new.words).into_iter().chain([end]) {
        align(&mut change, &previous, old, new);
        let alike = (previous.old.end..=change.old.start).zip(previous.new.end..);
        for (old_at, new_at) in alike.filter(|&(old_at, new_at)| old.begins_line(old_at) && new.begins_line(new_at)) {
            (open.span.old.end, open.span.new.end) = (old_at, new_at);
            let next = Passage { span: Hunk { old: old_at..old_at, new: new_at..new_at }, changes: Vec::new() };
            passages.extend(Some(std::mem::replace(&mut open, next)).filter(|passage| !passage.changes.is_empty()));
        }
        previous = change.clone();
        open.changes.push(change);
    }
    passages
}

/// An added line that begins with the same words as the next may be found to start after them. Moves it back.
fn align(change: &mut Hunk, previous: &Hunk, old: &Words<'_>, new: &Words<'_>) {
    let (side, range) = if change.old.is_empty() { (new, &change.new) } else { (old, &change.old) };
    if change.old.is_empty() == change.new.is_empty() {
        return;
    }
    let room = change.old.start - previous.old.end;
    let mut shifts = (1..=room).take_while(|&by| side.words[range.start - by] == side.words[range.end - by]);
    if let Some(by) = shifts.find(|&by| side.begins_line(range.start - by) && side.begins_line(range.end - by)) {
        *change =
            Hunk { old: change.old.start - by..change.old.end - by, new: change.new.start - by..change.new.end - by };
    }
}

fn marked(old: &Words<'_>, new: &Words<'_>, span: &Range<usize>, changes: &[Hunk]) -> String {
    let mut at = changes[0].new.start.saturating_sub(CONTEXT).max(span.start);
    let mut pieces = vec![if at > span.start { "…" } else { "" }.to_owned()];
    for change in changes {
        pieces.push(new.text(at..change.new.start));
        pieces.push(super::replaced(&old.text(change.old.clone()), &new.text(change.new.clone())));
        at = change.new.end;
    }
    let end = span.end.min(at + CONTEXT);
    pieces.extend([new.text(at..end), if end < span.end { "…" } else { "" }.to_owned()]);
    pieces.retain(|piece| !piece.is_empty());
    pieces.join(" ")
}
