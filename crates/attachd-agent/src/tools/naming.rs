//! Which file a call names: an attachment, or a member of one.

use std::ops::Range;

use attachd_core::{Error, Member, Result};
use attachd_search::clip;

use super::FileTools;
use crate::{attachments::Attachment, members};

pub(super) struct Named<'a> {
    pub(super) file: &'a Attachment,
    pub(super) member: Option<Member>,
}

impl Named<'_> {
    pub(super) fn title(&self) -> String {
        let alias = &self.file.alias;
        self.member.as_ref().map_or_else(|| alias.clone(), |member| format!("{alias}/{}", member.path))
    }

    /// Its pages, among those of the attachment.
    pub(super) fn pages(&self) -> Range<usize> {
        self.member.as_ref().map_or(1..usize::MAX, |member| member.pages.clone())
    }

    /// The attachment's page that is this one of its own.
    pub(super) fn page(&self, own: usize) -> Result<usize> {
        let pages = self.pages();
        let missing = || Error::invalid(format!("There is no such page. {} has {}.", self.title(), pages.len()));
        pages.clone().nth(own.saturating_sub(1)).ok_or_else(missing)
    }
}

impl FileTools<'_> {
    pub(super) async fn named(&self, name: &str) -> Result<Named<'_>> {
        let attachments = self.attachments;
        let exact = attachments.iter().find(|it| it.alias == name || it.path() == name);
        if let Some(file) = exact.or_else(|| attachments.iter().find(|it| it.name.as_str().eq_ignore_ascii_case(name)))
        {
            return Ok(Named { file, member: None });
        }
        for &file in attachments.iter().rev() {
            let all = self.document(file)?.outline().await.unwrap_or_default().members;
            match members::named(&all, &file.alias, name) {
                Some(member) if member.pages.is_empty() => {
                    return Err(Error::invalid(format!(
                        "That file has no text. The listing in {} says why.",
                        file.alias
                    )));
                }
                Some(member) => return Ok(Named { file, member: Some(member.clone()) }),
                None => {}
            }
        }
        let aliases = attachments.iter().map(|it| it.alias.as_str()).collect::<Vec<_>>().join(", ");
        Err(Error::invalid(format!(
            "There is no such file. This conversation has: {}",
            clip(&aliases, self.output.tokens)
        )))
    }
}
