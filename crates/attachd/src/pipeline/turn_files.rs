//! A local user's files, as a turn reaches them.

use async_trait::async_trait;
use attachd_agent::{Files, Fitted};
use attachd_core::{BlobRef, ByteStream, FileName, FilePart, Part, Result};
use attachd_ingest::Fit;

use super::{Incoming, spaces::SpaceFiles};
use crate::account::{Account, Home};

impl Account {
    /// The files that a turn in the conversation `skey` can reach.
    pub(crate) fn turn_files(&self, skey: &str) -> Box<dyn Files> {
        match &self.home {
            Home::Local(_) => Box::new(TurnFiles { account: self.clone(), skey: skey.to_owned() }),
            Home::Pds(repo) => {
                Box::new(SpaceFiles { app: self.app.clone(), repo: repo.clone(), skey: skey.to_owned() })
            }
        }
    }
}

struct TurnFiles {
    account: Account,
    /// Empty for a turn that belongs to no conversation.
    skey: String,
}

#[async_trait]
impl Files for TurnFiles {
    async fn read(&self, blob: &BlobRef) -> Result<ByteStream> {
        self.account.local()?.read(blob).await
    }

    async fn text(&self, part: &FilePart) -> Result<BlobRef> {
        self.account.whole_text(part).await
    }

    async fn image(&self, blob: &BlobRef, side: u32, bytes: u64) -> Result<Fitted> {
        self.account.fitted(blob, Fit { side, bytes }).await
    }

    fn may_stage(&self) -> bool {
        true
    }

    async fn save(&self, name: FileName, body: ByteStream) -> Result<Part> {
        // The sandbox has bounded the size.
        let received = self.account.receive(Incoming { name, label: None, body }, u64::MAX).await?;
        let part = self.account.part_or_bare(&self.account.store(&received).await?, &received.name).await?;
        // A client asks for it as soon as it hears of it, which is before the reply is stored.
        if !self.skey.is_empty() {
            self.account.local()?.hold_part(&self.skey, &part).await?;
        }
        Ok(part)
    }
}
