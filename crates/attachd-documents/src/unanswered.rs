//! An upload whose sender has yet to get its id. If they never do, they could not delete it, so it is taken back.

use attachd_core::Result;
use attachd_store::{File, FileId, Owned};
use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::runtime::Handle;

use crate::{Files, Received};

pub(crate) type Storing = Shared<BoxFuture<'static, Result<File>>>;

/// Dropped before [`Self::end`], as when the sender hangs up, it takes the upload back.
pub struct Unanswered {
    owned: Owned,
    pub(crate) id: FileId,
    pub(crate) storing: Storing,
    has_ended: bool,
}

impl Unanswered {
    /// The file is stored when [`Self::storing`] is first waited for.
    pub(crate) fn new(owned: &Owned, received: Received) -> Self {
        let (files, id) = (Files::new(owned.clone()), FileId::random());
        let storing = async move { files.add(id, received, None).await }.boxed().shared();
        Self { owned: owned.clone(), id, storing, has_ended: false }
    }

    /// Passes on the sender's answer. If that is a refusal, the upload is first taken back.
    pub async fn end<T>(mut self, answer: Result<T>) -> Result<T> {
        if answer.is_err() {
            self.owned.deletion().take_back(self.id).await?;
        }
        self.has_ended = true;
        answer
    }
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        let Some(runtime) = Handle::try_current().ok().filter(|_| !self.has_ended) else { return };
        let (deletion, storing) = (self.owned.deletion(), self.storing.clone());
        // If this fails, the sweep takes the file.
        runtime.spawn(async move { deletion.take_back(storing.await?.id).await });
    }
}
