//! `find_text`.

use attachd_core::{Error, ErrorKind, Result};
use attachd_documents::{Findings, Found, Phrase};
use attachd_search::count_tokens;

use super::{Effects, FileTools, Outcome};
use crate::prompt::{fence, reason};

const MAX_PLACES: usize = 50;
/// Of more files that have it, only the number is given.
const MAX_COUNTED: usize = 20;

impl FileTools<'_> {
    /// `from` is the number of the first place that is wanted.
    pub(super) async fn find_text(
        &self,
        text: &str,
        names: &[&str],
        from: usize,
        effects: &mut Effects,
    ) -> Result<Outcome> {
        let (phrase, skipped) = (Phrase::new(text)?, from.saturating_sub(1));
        let (mut total, mut next, mut left) = (0, skipped, self.output.tokens);
        let (mut counts, mut lists, mut remarks, mut quoted) = (Vec::new(), String::new(), String::new(), Vec::new());
        for named in self.all_named(names).await? {
            let (file, document) = (named.file, self.document(named.file)?);
            let wanted = skipped.saturating_sub(total)..skipped.saturating_add(MAX_PLACES).saturating_sub(total);
            let Findings { total: count, found } = match document.find(&phrase, named.pages(), wanted).await {
                Err(error) if error.kind() == ErrorKind::Unreadable => continue,
                Err(error) => {
                    remarks += &format!(" {} could not be searched. {}", file.alias, reason(&error));
                    continue;
                }
                Ok(findings) => findings,
            };
            let mut entries = Vec::new();
            for Found { page, line, heading, text, bytes, .. } in found {
                let heading = heading.map(|heading| format!(", under “{heading}”")).unwrap_or_default();
                let entry =
                    format!("{}. Page {}, line {line}{heading}: {text}", next + 1, page + 1 - named.pages().start);
                let tokens = count_tokens(&entry) + 1;
                if tokens > left && next > skipped {
                    left = 0;
                    break;
                }
                (left, next) = (left.saturating_sub(tokens), next + 1);
                effects.fetched.of(file).add_pages([page]);
                effects.fetched.of(file).add_bytes([bytes]);
                entries.push(entry);
            }
            if !entries.is_empty() {
                let list = format!("{}\n{}\n", named.title(), fence(&file.blob, &entries.join("\n")));
                left = left.saturating_sub(count_tokens(&named.title()) + attachd_search::FILE_TOKENS);
                lists += &list;
            }
            if !document.outline().await?.omissions.is_empty() && !remarks.contains("not read") {
                remarks += " Parts of the files that were not read were not searched.";
            }
            counts.extend((count > 0).then(|| format!("{count} in {}", named.title())));
            quoted.extend((count > 0).then_some(file));
            total += count;
        }
        if skipped >= total && total > 0 {
            return Err(Error::invalid(format!("The last place is number {total}.")));
        }
        let by_file = match counts.len() {
            0 | 1 => String::new(),
            2..=MAX_COUNTED => format!(" ({})", counts.join(", ")),
            files => format!(" (in {files} files)"),
        };
        let closing = if next < total {
            format!("There are more. Call find_text with from {}.", next + 1)
        } else {
            "That is all.".to_owned()
        };
        Ok(Outcome::quoting(format!("Places that have it: {total}{by_file}.\n{lists}[{closing}{remarks}]"), quoted))
    }
}
