//! `compare_files`.

use attachd_core::{Error, Result};
use attachd_documents::{Difference, Finding, Spot};
use attachd_search::{clip, count_tokens};

use super::{Effects, FileTools, Outcome, naming::Named};
use crate::prompt::fence_mixed;

/// What the output takes beside its list, and beyond what any output does.
const LEGEND_TOKENS: usize = 60;
const MIN_LIST_TOKENS: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) old: &'a Named<'a>,
    pub(super) new: &'a Named<'a>,
}

impl FileTools<'_> {
    /// `from` is the number of the first difference that is wanted.
    pub(super) async fn compare_files(&self, pair: Pair<'_>, from: usize, effects: &mut Effects) -> Result<Outcome> {
        let Pair { old, new } = pair;
        let differences =
            self.document(old.file)?.differences(&self.document(new.file)?, [old.pages(), new.pages()]).await?;
        let caveat = self.caveat(pair).await?;
        let (count, from) = (differences.len(), from.max(1));
        if count == 0 {
            return Ok(format!("{} and {} have the same words. {caveat}", old.title(), new.title()).into());
        }
        if from > count {
            return Err(Error::invalid(format!("The last difference is number {count}.")));
        }

        let mut left = self.output.tokens.saturating_sub(LEGEND_TOKENS).max(MIN_LIST_TOKENS);
        let mut entries = Vec::new();
        for (difference, number) in differences[from - 1..].iter().zip(from..) {
            let mut entry = format!("{number}. {}", described(difference));
            let tokens = count_tokens(&entry) + 1;
            if tokens > left && !entries.is_empty() {
                break;
            }
            if tokens > left {
                entry = format!("{}\n[This is cut here. read_file has the rest.]", clip(&entry, left));
            }
            left = left.saturating_sub(tokens);
            entries.push(entry);
            for (file, spot) in [(old.file, &difference.old), (new.file, &difference.new)] {
                effects.fetched.of(file).add_pages(spot.as_ref().map(|spot| spot.page));
            }
        }
        let closing = match from + entries.len() {
            next if next <= count => format!("There are more. Call compare_files with from {next}."),
            _ => "That is all.".to_owned(),
        };
        let heading = format!("From {} (old) to {} (new), differences: {count}.", old.title(), new.title());
        let list = fence_mixed(&entries.join("\n"));
        let output = format!("{heading} [-Removed-] and {{+added+}} words are marked.\n{list}\n[{closing} {caveat}]");
        Ok(Outcome::quoting(output, [old.file, new.file]))
    }

    async fn caveat(&self, Pair { old, new }: Pair<'_>) -> Result<String> {
        let mut caveat = "Pictures and formatting are not compared.".to_owned();
        for file in [old.file, new.file] {
            if !self.document(file)?.outline().await?.omissions.is_empty() {
                caveat += &format!(" Nor is what could not be read of {}.", file.alias);
            }
        }
        Ok(caveat)
    }
}

fn described(Difference { old, new, finding }: &Difference) -> String {
    let (verb, words) = match finding {
        Finding::Added(words) => ("Added", words),
        Finding::Removed(words) => ("Removed", words),
        Finding::Moved(words) => ("Moved", words),
        Finding::Changed(words) => ("Changed", words),
    };
    let place =
        |side: &str, spot: &Option<Spot>| spot.as_ref().map(|it| format!("{side} page {} line {}", it.page, it.line));
    let heading = new.as_ref().or(old.as_ref()).map(|spot| &spot.heading).filter(|heading| !heading.is_empty());
    let places = [place("old", old), place("new", new), heading.map(|heading| format!("under “{heading}”"))];
    format!("{verb} ({}): {words}", places.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
