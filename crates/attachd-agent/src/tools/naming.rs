//! Which file a call names: an attachment, or a member of one.

use std::ops::Range;

use attachd_core::{Error, ErrorKind, Member, Part, Result};
use attachd_documents::Indexed;
use attachd_search::clip;

use super::FileTools;
use crate::{attachments::Attachment, members, prompt::reason};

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

impl<'a> FileTools<'a> {
    /// Code may save a file under the name of the user's. If both sides name one of those two, they are the two.
    pub(super) fn apart(&self, old: Named<'a>, new: Named<'a>) -> (Named<'a>, Named<'a>) {
        let is_one = old.file.alias == new.file.alias && old.member.is_none() && new.member.is_none();
        let namesake = |is_output| {
            let file = self.attachments.iter().rfind(|it| it.is_output == is_output && it.name == old.file.name)?;
            Some(Named { file, member: None })
        };
        namesake(false).zip(namesake(true)).filter(|_| is_one).unwrap_or((old, new))
    }

    /// For the model, if code has saved another file under this one's name.
    pub(super) fn namesake_note(&self, file: &Attachment) -> String {
        let made = self.attachments.iter().find(|it| it.is_output && !file.is_output && it.name == file.name);
        made.map(|it| format!("\n[This is the user's file. The one that code made is {}.]", it.alias))
            .unwrap_or_default()
    }

    /// Without `names`, every file that is no image.
    pub(super) async fn all_named(&self, names: &[&str]) -> Result<Vec<Named<'a>>> {
        let files = self.attachments.iter().filter(|it| names.is_empty() && matches!(it.part, Part::File(_)));
        let mut all: Vec<Named<'a>> = files.map(|&file| Named { file, member: None }).collect();
        for name in names {
            let named = self.named(name).await?;
            all.extend(all.iter().all(|it| it.title() != named.title()).then_some(named));
        }
        Ok(all)
    }

    /// Those of [`Self::all_named`] that have text, and what the model must be told of any that could not be indexed.
    pub(super) async fn indexed(&self, names: &[&str]) -> Result<(Vec<(&'a Attachment, Indexed)>, String)> {
        let (mut files, mut failures) = (Vec::<(&Attachment, Indexed)>::new(), String::new());
        for Named { file, .. } in self.all_named(names).await? {
            let document = self.document(file)?;
            let has_no_text = document.text().await.is_err_and(|error| error.kind() == ErrorKind::Unreadable);
            if has_no_text || (!names.is_empty() && files.iter().any(|(other, _)| other.alias == file.alias)) {
                continue;
            }
            match document.index().await {
                Ok(index) => files.push((file, (document, index))),
                Err(error) => failures += &format!("[{} could not be searched. {}]\n", file.alias, reason(&error)),
            }
        }
        Ok((files, failures))
    }

    pub(super) async fn named(&self, name: &str) -> Result<Named<'a>> {
        let attachments = self.attachments;
        let exact =
            attachments.iter().find(|it| it.alias == name).or_else(|| attachments.iter().find(|it| it.path() == name));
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
