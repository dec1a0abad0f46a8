//! How two documents' texts differ, by paragraph, table row and word.

mod lines;
mod prose;
mod rows;

use std::{collections::HashMap, ops::Range};

use attachd_core::{BlobRef, Error, Result};
use imara_diff::{Algorithm, Diff, InternedInput};

use self::lines::Line;
use crate::{Document, document::whole};

/// About 2,500 pages.
const MAX_TEXT_BYTES: u64 = 8 << 20;
/// What a byte of text, and a line, come to while they are compared.
const COST_OF_BYTE: u64 = 8;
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
    fn added(line: &Line<'_>) -> Self {
        Self { old: None, new: Some(line.spot()), finding: Finding::Added(line.words.clone()) }
    }

    fn removed(line: &Line<'_>) -> Self {
        Self { old: Some(line.spot()), new: None, finding: Finding::Removed(line.words.clone()) }
    }
}

impl Document {
    /// Between some pages of each, in the order of the texts.
    pub async fn differences(&self, new: &Self, pages: [Range<usize>; 2]) -> Result<Vec<Difference>> {
        let (old_text, new_text) = (self.comparable().await?, new.comparable().await?);
        let memory = self.reader().allowance();
        let for_bytes = COST_OF_BYTE * (old_text.size + new_text.size);
        memory.raise_to(for_bytes).await?;
        let texts = [whole(&*self.open(&old_text).await?).await?, whole(&*new.open(&new_text).await?).await?];
        let lines: usize = texts.iter().map(|text| memchr::memchr2_iter(b'\n', 0x0c, text).count()).sum();
        memory.raise_to(for_bytes + COST_OF_LINE * lines as u64).await?;
        let work = move || {
            let _until_the_end = memory;
            let [old, new] = texts.each_ref().map(|text| String::from_utf8_lossy(text));
            differences(&lines::of(&old, &pages[0]), &lines::of(&new, &pages[1]))
        };
        self.reader().cores().run(work).await
    }

    async fn comparable(&self) -> Result<BlobRef> {
        let text = self.text().await?;
        if text.size > MAX_TEXT_BYTES {
            return Err(Error::invalid(format!(
                "A file with over {} MiB of text cannot be compared.",
                MAX_TEXT_BYTES >> 20
            )));
        }
        Ok(text)
    }
}

/// What stands in one list in place of what stands in another.
#[derive(Clone, Default)]
struct Hunk {
    old: Range<usize>,
    new: Range<usize>,
}

fn hunks(algorithm: Algorithm, old: &[&str], new: &[&str]) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_no_heuristic(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: range(hunk.before), new: range(hunk.after) }).collect()
}

fn replaced(old: &str, new: &str) -> String {
    match (old, new) {
        ("", _) => format!("{{+{new}+}}"),
        (_, "") => format!("[-{old}-]"),
        _ => format!("[-{old}-] {{+{new}+}}"),
    }
}

fn differences(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<Difference> {
    let [old_words, new_words] = [old, new].map(|lines| lines.iter().map(|line| &*line.words).collect::<Vec<_>>());
    let hunks = hunks(Algorithm::Myers, &old_words, &new_words);
    let origins = moves(&hunks, &old_words, &new_words);
    let mut has_moved = vec![false; old.len()];
    origins.values().for_each(|&origin| has_moved[origin] = true);

    let mut found = Vec::new();
    for hunk in hunks {
        let is_row = |line: &&Line<'_>| line.header.is_some();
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
        super::differences(&lines::of(old, &(1..usize::MAX)), &lines::of(new, &(1..usize::MAX)))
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
