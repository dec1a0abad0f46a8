//! A user's stored files.

use std::collections::HashSet;

use async_trait::async_trait;
use attachd_core::{Error, Part, Result};
use attachd_store::{File, FileId};
use tokio::sync::OnceCell;

use super::{Entry, Shelf};
use crate::account::Account;

/// Older ones are reached by their ids.
const MAX_LISTED: usize = 10_000;

/// It lasts for one request.
#[derive(Default)]
pub(crate) struct Stored {
    named: OnceCell<Vec<(String, File)>>,
}

impl Stored {
    /// Of files that have one name, the newest keeps it, and each other has its id before it.
    async fn named(&self, account: &Account) -> Result<&[(String, File)]> {
        let list = async {
            let mut taken = HashSet::new();
            let name = |file: File| match taken.insert(file.name.clone()) {
                true => (file.name.to_string(), file),
                false => (format!("{}/{}", file.id.spelled("file-"), file.name), file),
            };
            Ok::<_, Error>(account.documents.files()?.newest(MAX_LISTED).await?.into_iter().map(name).collect())
        };
        self.named.get_or_try_init(|| list).await.map(Vec::as_slice)
    }
}

#[async_trait]
impl Shelf for Stored {
    async fn list(&self, account: &Account) -> Result<Vec<Entry>> {
        Ok(self
            .named(account)
            .await?
            .iter()
            .map(|(name, file)| Entry { name: name.clone(), size: file.blob.size })
            .collect())
    }

    async fn open(&self, account: &Account, name: &str) -> Result<Part> {
        let file = match self.named(account).await?.iter().find(|(own, _)| own == name) {
            Some((_, file)) => file.clone(),
            None => account.documents.files()?.get(name.parse::<FileId>()?).await?,
        };
        account.documents.readings()?.part_or_bare(&file.blob, &file.name).await
    }
}
