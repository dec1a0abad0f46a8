//! What stands in a message in place of a deleted file, and of all that came from it. A model's own words stay.

use std::collections::HashSet;

use attachd_core::{Cid, CitationStatus, Message, Part};

pub(crate) const OUTPUT_NOTE: &str = "[This output came from a file that has been deleted.]";
pub(crate) const PREVIEW_NOTE: &str = "[This preview showed something that has been deleted.]";

/// Files that a conversation no longer has.
#[derive(Default)]
pub struct Gone {
    /// Each file, by every CID that a message may name it with.
    pub(crate) cids: HashSet<Cid>,
}

impl Gone {
    /// The files that go with the `deleted` messages, since none that is `kept` has them.
    pub fn with_messages<'a>(
        deleted: impl Iterator<Item = &'a Message>,
        kept: impl Iterator<Item = &'a Message>,
    ) -> Self {
        let cids = |message: &'a Message| message.parts.iter().flat_map(Part::blobs).map(|blob| blob.cid);
        Self { cids: &deleted.flat_map(cids).collect::<HashSet<_>>() - &kept.flat_map(cids).collect() }
    }

    /// Whether something that came from these `sources` must go. Without a record of them, it may be from any file.
    pub(crate) fn is_among(&self, sources: Option<&[Cid]>) -> bool {
        !self.cids.is_empty() && sources.is_none_or(|sources| sources.iter().any(|cid| self.cids.contains(cid)))
    }

    /// Gives the attachments that it has taken out.
    pub fn take_out_of(&self, message: &mut Message) -> Vec<Part> {
        let mut taken = Vec::new();
        let is_preview = message.is_preview();
        for part in &mut message.parts {
            match part {
                Part::Text(part) if is_preview => PREVIEW_NOTE.clone_into(&mut part.text),
                Part::ToolResult(result) if self.is_among(result.sources.as_deref()) => {
                    OUTPUT_NOTE.clone_into(&mut result.output);
                    (result.output_blob, result.sources) = (None, Some(Vec::new()));
                }
                _ => {
                    let Some((_, name)) = part.original().filter(|(file, _)| self.cids.contains(&file.cid)) else {
                        continue;
                    };
                    let note = format!("[The file {} has been deleted.]", name.cloned().unwrap_or_default());
                    taken.push(std::mem::replace(part, Part::text(note)));
                }
            }
        }
        // This notice lists what a file holds and was not read, such as the names of its members.
        if message.given.iter().any(|given| self.cids.contains(&given.cid)) {
            message.notices.retain(|notice| notice.code != "file_incomplete");
        }
        message.given.retain(|given| !self.cids.contains(&given.cid));
        for citation in &mut message.citations {
            if citation.cid.take_if(|cid| self.cids.contains(cid)).is_some() {
                citation.status = CitationStatus::NoSuchFile;
            }
        }
        for check in message.checks.iter_mut().filter(|check| check.cid.is_some_and(|cid| self.cids.contains(&cid))) {
            (check.name, check.cid, check.place) = (None, None, None);
            (check.page, check.line, check.bounds) = (None, None, None);
        }
        taken
    }
}
