//! The files of a conversation, for a person who downloads, views or reads them.

use attachd_core::{Blob, BlobRef, Cid, Error, FileName, ImagePart, Part, Result};
use attachd_documents::AttachedFile;
use attachd_read::{Drawn, View};
use attachd_store::{Order, unless_gone};
use futures::TryStreamExt;

use super::Conversations;
use crate::{audit::Action, clock};

pub(crate) struct Download {
    pub(crate) blob: Box<dyn Blob>,
    pub(crate) name: Option<FileName>,
}

#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    /// The same bytes may be there under several names.
    pub(crate) name: Option<&'a str>,
    /// A converted picture's original is wanted in place of its copy.
    pub(crate) is_original: bool,
}

impl Conversations<'_> {
    /// A blob that a message of the conversation refers to, and its name. The download is recorded.
    pub(crate) async fn download(&self, skey: &str, cid: &Cid, wanted: Wanted<'_>) -> Result<Download> {
        self.audited(skey, cid, self.find_download(skey, cid, wanted).await).await
    }

    async fn find_download(&self, skey: &str, cid: &Cid, wanted: Wanted<'_>) -> Result<Download> {
        let (home, missing) = (self.documents.home(), || Error::not_found("blob"));
        let is_local = home.may_leave_traces();
        // The catalog has the conversations of every door, and a PDS only those of this one.
        if is_local {
            self.records.conversation(skey).await.map_err(|_| missing())?;
        }
        let uri = self.records.uri(skey).await?;
        let Some(blob) = unless_gone(home.blobs().get(&uri, cid).await)? else {
            let file = self.in_collections(skey, cid).await?;
            return Ok(Download { name: Some(file.name().clone()), blob: file.download().await? });
        };
        if is_local && self.visit.is_none() && wanted.name.is_none() && !wanted.is_original {
            return Ok(Download { name: blob.name().cloned(), blob });
        }
        let has_it = |part: &Part| part.blobs().any(|blob| blob.cid == *cid);
        let is_so_named =
            |part: &Part| part.attachment().and_then(|(_, name)| name).map(FileName::as_str) == wanted.name;
        let part = match self.part(skey, |part| has_it(part) && (wanted.name.is_none() || is_so_named(part))).await? {
            None if wanted.name.is_some() => self.part(skey, has_it).await?,
            part => part,
        };
        let Some(part) = part else {
            return if self.visit.is_some() {
                Err(missing())
            } else {
                Ok(Download { name: blob.name().cloned(), blob })
            };
        };
        let name = part.attachment().and_then(|(_, name)| name.cloned());
        let original = self.original_of(&part).await?.filter(|original| original != cid);
        Ok(match original {
            Some(original) if wanted.is_original => Download { blob: home.blobs().get(&uri, &original).await?, name },
            Some(_) => Download { name: name.and_then(|name| name_of_copy(&name, blob.reference())), blob },
            None => Download {
                name: name.filter(|_| {
                    part.extracted().is_none() || part.attachment().is_some_and(|(file, _)| file.cid == *cid)
                }),
                blob,
            },
        })
    }

    /// Of an image that is a converted copy. A part need not name it.
    async fn original_of(&self, part: &Part) -> Result<Option<Cid>> {
        let original = match (part, self.documents.files()) {
            (Part::Image(ImagePart { original: None, image, .. }), Ok(files)) => files.original_of(&image.cid).await?,
            (Part::Image(part), _) => part.original.clone(),
            _ => None,
        };
        Ok(original.map(|original| original.cid))
    }

    /// A page or a picture of a file that a message of the conversation carries. It is recorded as a download.
    pub(crate) async fn draw(&self, skey: &str, cid: &Cid, view: View) -> Result<Drawn> {
        let drawn = async { self.document(skey, cid).await?.show(view).await };
        self.audited(skey, cid, drawn.await).await
    }

    /// A file to be read by a person. It is recorded as a download.
    pub(crate) async fn open(&self, skey: &str, cid: &Cid) -> Result<AttachedFile> {
        self.audited(skey, cid, self.document(skey, cid).await).await
    }

    /// The file or image with this CID that a message of the conversation carries.
    async fn document(&self, skey: &str, cid: &Cid) -> Result<AttachedFile> {
        let part = self.part(skey, |part| part.attachment().is_some_and(|(blob, _)| blob.cid == *cid)).await?;
        let document = part.and_then(|part| self.documents.of_conversation(Some(skey)).document(&part));
        match document {
            Some(document) => Ok(document),
            None => self.in_collections(skey, cid).await,
        }
    }

    /// A file of a collection that the conversation has. A viewer must have been let read that too.
    async fn in_collections(&self, skey: &str, cid: &Cid) -> Result<AttachedFile> {
        let missing = || Error::not_found("blob");
        let collections = self.account.documents.collections().map_err(|_| missing())?;
        let mut records = self.visible(skey, Order::NewestFirst).await?;
        while let Some(record) = records.try_next().await? {
            for part in record.value.parts {
                let Part::Collection(part) = part else { continue };
                let Some(collection) = unless_gone(collections.open(&part.id).await)? else { continue };
                if let Some(item) = collection.items.with_cid(cid).await?.first() {
                    return collection.document(item);
                }
            }
        }
        Err(missing())
    }

    /// The newest part of which this holds.
    async fn part(&self, skey: &str, is_it: impl Fn(&Part) -> bool) -> Result<Option<Part>> {
        let mut records = self.visible(skey, Order::NewestFirst).await?;
        while let Some(record) = records.try_next().await? {
            if let Some(part) = record.value.parts.into_iter().find(&is_it) {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }

    async fn audited<T>(&self, skey: &str, cid: &Cid, download: Result<T>) -> Result<T> {
        let place = self.visit.as_ref().map_or_else(|| skey.to_owned(), |visit| format!("{}/{skey}", visit.host));
        // Anything else that a client wrote there might be a name.
        let object = clock::is_tid(skey).then_some(place);
        self.account.audit().outcome(Action::Download, Some(cid.to_string()), object, download).await
    }
}

/// A copy in JPEG of `photo.heic` is `photo.heic.jpeg`.
fn name_of_copy(original: &FileName, copy: &BlobRef) -> Option<FileName> {
    format!("{original}.{}", copy.mime_type.as_str().strip_prefix("image/")?).parse().ok()
}
