//! `read_file` and `search_files`.

use std::collections::BTreeSet;

use attachd_core::{ErrorKind, Part, Result};
use attachd_documents::{Ending, Position, Search};
use attachd_search::{Hit, Query, clip, count_tokens};

use super::{Effects, FileTools, Outcome, naming::Named};
use crate::prompt::{fence, reason, words_only};

const MAX_MATCHES: usize = 8;

/// Both count from 1, in the file that is named.
pub(super) struct From {
    pub(super) page: usize,
    pub(super) line: usize,
}

impl FileTools<'_> {
    pub(super) async fn read_file(&self, named: &Named<'_>, from: From, effects: &mut Effects) -> Result<Outcome> {
        let file = named.file;
        let from = Position { page: named.page(from.page)?, line: from.line };
        let stretch = self.document(file)?.page_through(from, named.pages().end, self.output.tokens).await?;
        // A member's lines count from its own top, if the reading began there.
        let above = if named.member.is_some() && from.page == named.pages().start {
            stretch.first_line - from.line.max(1)
        } else {
            0
        };
        let name =
            if named.member.is_some() && above == 0 { format!("the name {}, ", file.alias) } else { String::new() };
        effects.fetched.of(file).add_pages(stretch.pages);
        let closing = match stretch.ending {
            Ending::LineCut { next_line } => format!(
                "[This line is too long, and is cut. search_files reaches the rest of it. \
                 The next is line {}.]",
                next_line - above
            ),
            Ending::GoesOn { next_line } => {
                format!("[The file goes on. Call read_file with {name}line {} and no page.]", next_line - above)
            }
            Ending::EndOfFile => "[The file ends here.]".to_owned(),
        };
        let text = fence(&file.blob, &stretch.text);
        let output = format!("{}, from line {}:\n{text}\n{closing}", named.title(), stretch.first_line - above);
        Ok(Outcome::quoting(output, [file]))
    }

    pub(super) async fn search_files(&self, query: &str, effects: &mut Effects) -> Result<Outcome> {
        let (mut files, mut documents) = (Vec::new(), Vec::new());
        let mut failures = String::new();
        for &attachment in self.attachments.iter().filter(|it| matches!(it.part, Part::File(_))) {
            let document = self.document(attachment)?;
            if document.text().await.is_err_and(|error| error.kind() == ErrorKind::Unreadable) {
                continue;
            }
            match document.index().await {
                Ok(index) => {
                    files.push(attachment);
                    documents.push((document, index));
                }
                Err(error) => {
                    failures += &format!("[{} could not be searched. {}]\n", attachment.alias, reason(&error))
                }
            }
        }
        let Search { ranking, shortfall } = self.documents.search(&documents, Query::new([query.to_owned()])).await?;
        effects.notices.extend(shortfall.as_deref().map(words_only));

        let mut hits = self.documents.cores().run(move || ranking.hits()).await?;
        hits.truncate(MAX_MATCHES);
        let mut texts = Vec::new();
        for (file, (document, index)) in documents.iter().enumerate() {
            let own: Vec<_> = hits.iter().filter(|it| it.file == file).map(|it| BTreeSet::from([it.passage])).collect();
            texts.push(if own.is_empty() { Vec::new() } else { document.excerpts(index, &own).await? }.into_iter());
        }

        let mut output = String::new();
        let mut quoted = Vec::new();
        let mut left = self.output.tokens;
        for Hit { file, passage } in hits {
            let (attachment, (_, index)) = (files[file], &documents[file]);
            let mut text = texts[file].next().unwrap_or_default();
            let entry = |text: &str| format!("{}\n{}\n", attachment.alias, fence(&attachment.blob, text));
            if output.is_empty() && count_tokens(&text) > left {
                text = format!("{}\n[This passage is cut here. read_file has the rest.]", clip(&text, left));
            } else if !output.is_empty() && count_tokens(&entry(&text)) > left {
                continue;
            }
            left = left.saturating_sub(count_tokens(&entry(&text)));
            output += &entry(&text);
            quoted.push(attachment);
            effects.fetched.of(attachment).add_pages([index.layout.passages[passage].page]);
        }
        let output = if output.is_empty() { "Nothing in the files matches.".to_owned() } else { output };
        Ok(Outcome::quoting(failures + &output, quoted))
    }
}
