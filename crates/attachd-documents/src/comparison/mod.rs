//! How two documents' texts differ, by paragraph, table row and word.

mod hunks;
mod lines;
mod prose;
mod rows;

use std::{collections::HashMap, ops::Range};

use attachd_core::{Error, Result};

use self::{hunks::Hunk, lines::Line};
use crate::{AttachedFile, MappedText};

/// About 2,500 pages.
const MAX_TEXT_BYTES: u64 = 8 << 20;
/// What a byte of text, and a line, come to while they are compared.
const COST_OF_BYTE: u64 = 16;
const COST_OF_LINE: u64 = 150;
/// A shorter line that is removed in one place and added in another may be chance.
const SHORTEST_MOVED: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Difference {
    pub old: Option<Spot>,
    pub new: Option<Spot>,
    pub finding: Finding,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spot {
    /// Both count from 1, and the line from the top of the text.
    pub page: usize,
    pub line: usize,
    /// The heading that it is under, or nothing.
    pub heading: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Finding {
    Added(String),
    Removed(String),
    Moved(String),
    /// With `[-removed words-]` and `{+added words+}`.
    Changed(String),
}

impl Difference {
    fn added(line: &Line) -> Self {
        Self { old: None, new: Some(line.spot()), finding: Finding::Added(line.words.clone()) }
    }

    fn removed(line: &Line) -> Self {
        Self { old: Some(line.spot()), new: None, finding: Finding::Removed(line.words.clone()) }
    }
}

impl AttachedFile {
    /// Between some pages of each, in the order of the texts.
    pub async fn differences(&self, new: &Self, pages: [Range<usize>; 2]) -> Result<Vec<Difference>> {
        let texts = [self.comparable().await?, new.comparable().await?];
        let contents = texts.each_ref().map(|text| text.contents.clone());
        let memory = self.extractor().allowance();
        memory
            .raise_to(contents.iter().map(|it| COST_OF_BYTE * it.length + COST_OF_LINE * it.lines as u64).sum())
            .await?;
        let windows = contents.each_ref().map(|contents| contents.window(0..contents.length));
        let read = [texts[0].read_window(&windows[0]).await?, texts[1].read_window(&windows[1]).await?];
        let work = move || {
            let _until_the_end = memory;
            let lines = |side: usize| {
                lines::of(windows[side].entries(&contents[side], &read[side].0, &read[side].1), &pages[side])
            };
            differences(&lines(0), &lines(1))
        };
        self.extractor().cores().run(work).await
    }

    async fn comparable(&self) -> Result<MappedText> {
        let text = self.mapped_text().await?;
        if text.contents.length > MAX_TEXT_BYTES {
            return Err(Error::invalid(format!(
                "A file with over {} MiB of text cannot be compared.",
                MAX_TEXT_BYTES >> 20
            )));
        }
        Ok(text)
    }
}

fn replaced(old: &str, new: &str) -> String {
    match (old, new) {
        ("", _) => format!("{{+{new}+}}"),
        (_, "") => format!("[-{old}-]"),
        _ => format!("[-{old}-] {{+{new}+}}"),
    }
}

fn differences(old: &[Line], new: &[Line]) -> Vec<Difference> {
    let [old_words, new_words] = [old, new].map(|lines| lines.iter().map(|line| &*line.words).collect::<Vec<_>>());
    let hunks = hunks::of(&old_words, &new_words);
    let origins = moves(&hunks, &old_words, &new_words);
    let mut has_moved = vec![false; old.len()];
    origins.values().for_each(|&origin| has_moved[origin] = true);

    let mut found = Vec::new();
    for hunk in hunks {
        let is_row = |line: &&Line| line.row.is_some();
        let (old_rows, old_prose): (Vec<_>, Vec<_>) =
            hunk.old.filter(|&at| !has_moved[at]).map(|at| &old[at]).partition(is_row);
        let stayed = hunk.new.clone().filter(|at| !origins.contains_key(at));
        let (new_rows, new_prose): (Vec<_>, Vec<_>) = stayed.map(|at| &new[at]).partition(is_row);
        prose::compare(&old_prose, &new_prose, &mut found);
        rows::compare(&old_rows, &new_rows, &mut found);
        for (line, origin) in hunk.new.filter_map(|at| Some((&new[at], &old[*origins.get(&at)?]))) {
            found.push(Difference {
                old: Some(origin.spot()),
                new: Some(line.spot()),
                finding: Finding::Moved(line.words.clone()),
            });
        }
    }
    found
}

/// For each new line that was removed elsewhere, where that was.
fn moves(hunks: &[Hunk], old: &[&str], new: &[&str]) -> HashMap<usize, usize> {
    let removed = hunks.iter().flat_map(|hunk| hunk.old.clone()).filter(|&at| old[at].len() >= SHORTEST_MOVED);
    let mut removed: HashMap<&str, usize> = removed.map(|at| (old[at], at)).collect();
    hunks.iter().flat_map(|hunk| hunk.new.clone()).filter_map(|at| Some((at, removed.remove(new[at])?))).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn differences(old: &str, new: &str) -> Vec<Difference> {
        let lines = |text| {
            let mut sink = attachd_core::Sink::new(&|_| {});
            sink.page(attachd_core::Label::Page, text);
            lines::of(sink.into_document().entries(), &(1..usize::MAX))
        };
        super::differences(&lines(old), &lines(new))
    }

    fn findings(old: &str, new: &str) -> Vec<Finding> {
        differences(old, new).into_iter().map(|difference| difference.finding).collect()
    }

    #[test]
    fn a_paragraph_that_is_added_beside_a_changed_one_stands_alone() {
        let found = findings(
            "The fee is 40 a day.\nThe term is a year.\n",
            "The fee is 45 a day.\nThe buyer pays tax.\nThe term is two years.\n",
        );
        let expected = [
            Finding::Changed("The fee is [-40-] {+45+} a day.".into()),
            Finding::Added("The buyer pays tax.".into()),
            Finding::Changed("The term is [-a year.-] {+two years.+}".into()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_row_is_paired_by_its_cells_and_names_the_column() {
        let table = |rows: &str| format!("| Port | Fee | Days |\n| --- | --- | --- |\n{rows}");
        let found =
            findings(&table("| Oban | 4 | 2 |\n| Wick | 7 |  |\n"), &table("| Ayr | 9 | 1 |\n| Wick | 7 | 3 |\n"));
        let expected = [
            Finding::Removed("| Oban | 4 | 2 |".into()),
            Finding::Added("| Ayr | 9 | 1 |".into()),
            Finding::Changed("| Wick | 7 | Days: {+3+} |".into()),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn markup_is_no_difference_but_a_sign_or_a_struck_word_is() {
        assert_eq!(findings("# Terms\n\n- It’s **firm**.\n", "Terms\n• It's firm.\n"), []);
        for (old, new) in [("2*3 kg", "23 kg"), ("pay -5 now", "pay 5 now"), ("is firm", "is ~~firm~~")] {
            assert_eq!(findings(old, new).len(), 1, "{old}");
        }
    }

    #[test]
    fn words_that_look_like_a_range_of_cells_are_compared() {
        assert_eq!(findings("Q1:Q2\n", "Q1:Q4\n"), [Finding::Removed("Q1:Q2".into()), Finding::Added("Q1:Q4".into())]);
    }

    #[test]
    fn a_long_text_that_is_changed_all_through_has_each_change_after_a_long_insertion() {
        let clauses = |days| (0..3000).map(|it| format!("Lot {it} is due in {days} days.\n\n")).collect::<String>();
        let preface: String = (0..7000).map(|it| format!("w{it} ")).collect();
        let found = findings(&clauses("thirty"), &format!("{preface}\n\n{}", clauses("sixty")));
        assert_eq!(found[0], Finding::Added(preface.trim().into()));
        let expected = (0..3000).map(|it| Finding::Changed(format!("Lot {it} is due in [-thirty-] {{+sixty+}} days.")));
        assert!(found[1..].iter().cloned().eq(expected));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn texts_differ_exactly_if_their_words_do(old in "([abc][ \n]){0,30}", new in "([abc][ \n]){0,30}") {
            let rewrapped = old.replace('\n', " ");
            prop_assert_eq!(findings(&old, &rewrapped), []);
            let are_alike = old.split_whitespace().eq(new.split_whitespace());
            prop_assert!(are_alike || !findings(&old, &new).is_empty());
        }

        #[test]
        fn any_markup_can_be_compared(old in "[ab|*#\\\\ \n\x0c-]{0,60}", new in "[ab|*#\\\\ \n\x0c-]{0,60}") {
            prop_assert_eq!(findings(&old, &old), []);
            prop_assert!(differences(&old, &new).iter().all(|it| it.old.is_some() || it.new.is_some()));
        }
    }
}
