//! A user's stored files.

use std::collections::HashSet;

use async_trait::async_trait;
use attachd_agent::{MAX_GONE_THROUGH, NamedFile};
use attachd_core::{Error, Part, Result};
use attachd_documents::{ConversationDocuments, Documents};
use attachd_store::{File, FileId};
use futures::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::{Entry, Searched, Shelf, Sought};

/// Older ones are reached by their ids.
const MAX_LISTED: usize = 10_000;
const READ_AT_ONCE: usize = 2;

/// It lasts for one request.
pub(crate) struct Stored {
    documents: Documents,
    named: OnceCell<Vec<(String, File)>>,
}

impl Stored {
    pub(crate) fn new(documents: Documents) -> Self {
        Self { documents, named: OnceCell::new() }
    }

    /// Of files that have one name, the newest keeps it, and each other has its id before it.
    async fn named(&self) -> Result<&[(String, File)]> {
        let list = async {
            let mut taken = HashSet::new();
            let name = |file: File| match taken.insert(file.name.clone()) {
                true => (file.name.to_string(), file),
                false => (format!("{}/{}", file.id.spelled("file-"), file.name), file),
            };
            Ok::<_, Error>(self.documents.files()?.newest(MAX_LISTED).await?.into_iter().map(name).collect())
        };
        self.named.get_or_try_init(|| list).await.map(Vec::as_slice)
    }

    async fn read(&self, name: &str, file: &File) -> Result<NamedFile> {
        let part = self.documents.readings()?.part_or_bare(&file.blob, &file.name).await?;
        Ok(NamedFile { name: name.to_owned(), part })
    }
}

#[async_trait]
impl Shelf for Stored {
    fn has_collections(&self) -> bool {
        true
    }

    async fn list(&self) -> Result<Vec<Entry>> {
        let entry = |(name, file): &(String, File)| Entry {
            name: name.clone(),
            size: file.blob.size,
            remark: Some(file.id.spelled("file-")),
        };
        Ok(self.named().await?.iter().map(entry).collect())
    }

    async fn open(&self, _: &ConversationDocuments, name: &str) -> Result<Part> {
        let file = match self.named().await?.iter().find(|(own, _)| own == name) {
            Some((_, file)) => file.clone(),
            None => self.documents.files()?.get(name.parse::<FileId>()?).await?,
        };
        Ok(self.read(name, &file).await?.part)
    }

    async fn searched(&self, _: &ConversationDocuments, sought: &Sought<'_>) -> Result<Searched> {
        let all: Vec<_> = self.named().await?.iter().filter(|(name, _)| sought.admits(name)).collect();
        let reads: Vec<_> = all.iter().take(MAX_GONE_THROUGH).map(|(name, file)| self.read(name, file)).collect();
        let read: Vec<Result<NamedFile>> = stream::iter(reads).buffered(READ_AT_ONCE).collect().await;
        let files: Vec<NamedFile> = read.into_iter().flatten().filter(|it| it.part.extracted().is_some()).collect();
        let note = match (all.len(), files.len()) {
            (count, _) if count > MAX_GONE_THROUGH => format!(
                "[Only the first {MAX_GONE_THROUGH} of {count} files were searched. Narrow it by `within`, or search a \
                 collection.]"
            ),
            (count, read) if read < count => {
                format!("[{} of {count} files have no text that could be read, and were not searched.]", count - read)
            }
            _ => String::new(),
        };
        Ok(Searched { files, note })
    }
}
