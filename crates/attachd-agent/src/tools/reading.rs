//! `read_file` and `search_files`.

use std::collections::BTreeSet;

use attachd_core::Result;
use attachd_documents::{Ending, Indexed, Position, Search};
use attachd_search::{Hit, Query, clip, count_tokens};

use super::{Effects, FileTools, Outcome, naming::Named};
use crate::{attachments::Attachment, prompt::fence};

const MAX_MATCHES: usize = 8;

/// Both count from 1, in the file that is named.
pub(super) struct From {
    pub(super) page: usize,
    pub(super) line: usize,
    pub(super) last_page: Option<usize>,
}

impl FileTools<'_> {
    pub(super) async fn read_file(&self, named: &Named<'_>, from: From, effects: &mut Effects) -> Result<Outcome> {
        let file = named.file;
        let last_page = from.last_page.filter(|&last| last < named.pages().len());
        if last_page.is_some_and(|last| last < from.page) {
            return Err(attachd_core::Error::invalid("last_page is before page."));
        }
        let end = last_page.map_or(named.pages().end, |last| named.pages().start + last);
        let from = Position { page: named.page(from.page)?, line: from.line };
        let stretch = self.document(file)?.page_through(from, end, self.output.tokens).await?;
        // A member's lines count from its own top, if the reading began there.
        let above = if named.member.is_some() && from.page == named.pages().start {
            stretch.first_line - from.line.max(1)
        } else {
            0
        };
        let name =
            if named.member.is_some() && above == 0 { format!("the name {}, ", file.alias) } else { String::new() };
        effects.fetched.of(file).add_stretch(&stretch);
        let closing = match stretch.ending {
            Ending::LineCut { next_line } => format!(
                "[This line is too long, and is cut. search_files reaches the rest of it. \
                 The next is line {}.]",
                next_line - above
            ),
            Ending::GoesOn { next_line } => {
                format!("[The file goes on. Call read_file with {name}line {} and no page.]", next_line - above)
            }
            Ending::EndOfFile
                if end <= self.document(file)?.mapped_text().await?.page_count() && last_page.is_some() =>
            {
                "[The last page that was asked for ends here.]".to_owned()
            }
            Ending::EndOfFile => "[The file ends here.]".to_owned(),
        };
        let text = fence(&file.blob, &stretch.text);
        let output = format!("{}, from line {}:\n{text}\n{closing}", named.title(), stretch.first_line - above);
        Ok(Outcome::quoting(output + &self.namesake_note(file), [file]))
    }

    pub(super) async fn search_files(&self, query: &str, names: &[&str], effects: &mut Effects) -> Result<Outcome> {
        let (files, failures) = self.indexed(names).await?;
        let (files, documents): (Vec<&Attachment>, Vec<Indexed>) = files.into_iter().unzip();
        let Search { ranking, notices } = self.documents.search(&documents, Query::new([query.to_owned()])).await?;
        effects.notices.extend(notices);
        let mut hits = self.documents.cores().run(move || ranking.hits()).await?;
        if !names.is_empty() {
            hits = of_each_first(within(hits, &self.all_named(names).await?, &files, &documents));
        }

        let (mut output, mut quoted, mut left) = (String::new(), Vec::new(), self.output.tokens);
        for &Hit { file, passage } in hits.iter().take(MAX_MATCHES.max(names.len())) {
            let (attachment, (document, index), own) = (files[file], &documents[file], [BTreeSet::from([passage])]);
            let mut text = document.excerpts(index, &own).await?.concat();
            let entry = |text: &str| format!("{}\n{}\n", attachment.alias, fence(&attachment.blob, text));
            if output.is_empty() && count_tokens(&text) > left {
                text = format!("{}\n[This passage is cut here. read_file has the rest.]", clip(&text, left));
            } else if !output.is_empty() && count_tokens(&entry(&text)) > left {
                continue;
            }
            left = left.saturating_sub(count_tokens(&entry(&text)));
            output += &entry(&text);
            quoted.push(attachment);
            effects.fetched.of(attachment).add_passages(&index.layout, &own[0]);
        }
        match hits.len() - quoted.len() {
            0 if output.is_empty() => output += "Nothing in the files matches.",
            0 => {}
            more => {
                output +=
                    &format!("[{more} more passages match less well. find_text gives every place that has a phrase.]")
            }
        }
        Ok(Outcome::quoting(failures + &output, quoted))
    }
}

/// Those on the pages of what is `named`, which may be a file within one of `files`.
fn within(mut hits: Vec<Hit>, named: &[Named<'_>], files: &[&Attachment], documents: &[Indexed]) -> Vec<Hit> {
    hits.retain(|hit| {
        let page = documents[hit.file].1.layout.passages[hit.passage].page;
        named.iter().any(|it| it.file.alias == files[hit.file].alias && it.pages().contains(&page))
    });
    hits
}

/// With the best of each file before the second of any.
fn of_each_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    let mut heard = BTreeSet::new();
    hits.sort_by_cached_key(|hit| !heard.insert(hit.file));
    hits
}
