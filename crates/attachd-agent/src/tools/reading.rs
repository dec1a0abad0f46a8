//! `read_file` and `search_files`.

use attachd_core::{Error, ErrorKind, Part, Result};
use attachd_documents::{Ending, Match, Position, clip, estimate};

use super::Toolbox;
use crate::{
    attachments::Attachment,
    prompt::{fence, place},
};

const MAX_MATCHES: usize = 8;

impl Toolbox<'_> {
    pub(super) async fn read_file(&self, attachments: &[&Attachment], name: &str, from: Position) -> Result<String> {
        let attachment = self.named(attachments, name)?;
        let Part::File(part) = &attachment.part else {
            return Err(Error::unreadable("That is an image, which has no text."));
        };
        let stretch = self.turn.documents.page_through(part, from, self.output_tokens).await?;
        let closing = match stretch.ending {
            Ending::LineCut { next_line } => format!(
                "[This line is too long, and is cut. search_files reaches the rest of it. \
                 The next is line {next_line}.]"
            ),
            Ending::GoesOn { next_line } => {
                format!("[The file goes on. Call read_file with line {next_line} and no page.]")
            }
            Ending::EndOfFile => "[The file ends here.]".to_owned(),
        };
        let text = fence(&attachment.blob, &stretch.text);
        Ok(format!("{}, from line {}:\n{text}\n{closing}", attachment.alias, stretch.first_line))
    }

    fn named<'a>(&self, attachments: &[&'a Attachment], name: &str) -> Result<&'a Attachment> {
        let exact = attachments.iter().find(|it| it.alias == name || it.path() == name);
        let found = exact.or_else(|| attachments.iter().find(|it| it.name.as_str().eq_ignore_ascii_case(name)));
        found.copied().ok_or_else(|| {
            let aliases = attachments.iter().map(|it| it.alias.as_str()).collect::<Vec<_>>().join(", ");
            let aliases = clip(&aliases, self.output_tokens);
            Error::invalid(format!("There is no such file. This conversation has: {aliases}"))
        })
    }

    pub(super) async fn search_files(&self, attachments: &[&Attachment], query: &str) -> Result<String> {
        let documents = self.turn.documents;
        let mut searched = Vec::new();
        let mut texts = Vec::new();
        for attachment in attachments {
            let Part::File(part) = &attachment.part else { continue };
            match documents.text(part).await {
                Err(error) if error.kind() == ErrorKind::Unreadable => continue,
                text => texts.push(text?),
            }
            searched.push(attachment);
        }
        let found = documents.search(&Vec::from_iter(&texts), query).await?;

        let mut output = String::new();
        let mut left = self.output_tokens;
        for Match { text: index, passage } in found.matches.into_iter().take(MAX_MATCHES) {
            let attachment = searched[index];
            let text = if output.is_empty() { clip(&passage.text, left) } else { &passage.text };
            let place = place(&passage, found.surveys[index].pages > 1);
            let entry = format!("{} {place}\n{}\n", attachment.alias, fence(&attachment.blob, text));
            if !output.is_empty() && estimate(&entry) > left {
                break;
            }
            left = left.saturating_sub(estimate(&entry));
            output += &entry;
        }
        Ok(if output.is_empty() { "Nothing in the files matches.".to_owned() } else { output })
    }
}
