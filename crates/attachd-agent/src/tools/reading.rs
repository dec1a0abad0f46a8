//! `read_file` and `search_files`.

use std::ops::ControlFlow;

use attachd_core::{BlobRef, Error, MediaType, Part, Result};

use super::Toolbox;
use crate::{
    prompt::{fence, place},
    shelf::Item,
    text::{Passage, Search, clip, estimate, walk},
};

const MAX_MATCHES: usize = 8;

impl Toolbox<'_> {
    async fn text_of(&self, item: &Item) -> Result<BlobRef> {
        match &item.part {
            Part::File(part) => self.turn.files.text(part).await,
            _ => Err(Error::unreadable("That is an image, which has no text.")),
        }
    }

    /// With both, `line` counts from the top of `page`.
    pub(super) async fn read_file(
        &self,
        items: &[&Item],
        name: &str,
        page: Option<usize>,
        line: Option<usize>,
    ) -> Result<String> {
        let exact = items.iter().find(|item| item.handle == name || item.path() == name);
        let item = exact
            .or_else(|| items.iter().find(|item| item.name.as_str().eq_ignore_ascii_case(name)))
            .ok_or_else(|| {
                let names = items.iter().map(|item| item.handle.as_str()).collect::<Vec<_>>().join(", ");
                Error::invalid(format!(
                    "There is no such file. This conversation has: {}",
                    clip(&names, self.output_tokens)
                ))
            })?;
        let (first_page, line) = (page.unwrap_or(1).max(1), line.unwrap_or(1).max(1));
        let (mut text, mut left, mut next) = (String::new(), self.output_tokens, None);
        let (mut first_line, mut shown_page, mut end) =
            (None, usize::from(item.blob.mime_type != MediaType::PDF), (1, 1));
        let visit = |passage: &Passage<'_>| {
            end.0 = passage.page;
            for (piece, number) in passage.fresh().split_inclusive('\n').zip(passage.line..) {
                end.1 = number;
                first_line = first_line.or((passage.page >= first_page).then(|| number.saturating_add(line - 1)));
                let Some(from) = first_line.filter(|from| number >= *from) else { continue };
                if std::mem::replace(&mut shown_page, passage.page) != passage.page {
                    text += &format!("[page {}]\n", passage.page);
                }
                let Some(rest) = left.checked_sub(estimate(piece).max(1)) else {
                    // A line that is too long by itself is cut, or there would be no getting past it.
                    text += if number == from { clip(piece, left) } else { "" };
                    next = Some((number == from, number.max(from + 1)));
                    return ControlFlow::Break(());
                };
                left = rest;
                text += piece;
            }
            ControlFlow::Continue(())
        };
        walk(self.turn.files.read(&self.text_of(item).await?).await?, visit).await?;
        let closing = match next {
            Some((true, next)) => format!(
                "[This line is too long, and is cut. search_files reaches the rest of it. The next is line {next}.]"
            ),
            Some((false, next)) => format!("[The file goes on. Call read_file with line {next} and no page.]"),
            None if text.is_empty() => {
                return Err(Error::invalid(format!(
                    "There is no text there. The file has {} pages and {} lines.",
                    end.0, end.1
                )));
            }
            None => "[The file ends here.]".to_owned(),
        };
        Ok(format!("{}, from line {}:\n{}\n{closing}", item.handle, first_line.unwrap_or(1), fence(&item.blob, &text)))
    }

    pub(super) async fn search_files(&self, items: &[&Item], query: &str) -> Result<String> {
        let (mut search, mut pages) = (Search::new(query), vec![1; items.len()]);
        for (index, item) in items.iter().enumerate() {
            let text = match self.text_of(item).await {
                Err(error) if error.kind() == attachd_core::ErrorKind::Unreadable => continue,
                other => other?,
            };
            let visit = |passage: &Passage<'_>| {
                search.offer(index, passage);
                pages[index] = passage.page;
                ControlFlow::Continue(())
            };
            walk(self.turn.files.read(&text).await?, visit).await?;
        }
        let (mut output, mut left) = (String::new(), self.output_tokens);
        for (index, passage) in search.ranked().into_iter().take(MAX_MATCHES) {
            let text = if output.is_empty() { clip(&passage.text, left) } else { &passage.text };
            let found = format!(
                "{} {}\n{}\n",
                items[index].handle,
                place(&passage, pages[index] > 1),
                fence(&items[index].blob, text)
            );
            if !output.is_empty() && estimate(&found) > left {
                break;
            }
            left = left.saturating_sub(estimate(&found));
            output += &found;
        }
        Ok(if output.is_empty() { "Nothing in the files matches.".to_owned() } else { output })
    }
}
