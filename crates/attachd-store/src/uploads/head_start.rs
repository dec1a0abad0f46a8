//! Joining and hashing pieces as they come, so that an upload's end has little left to do.

use std::sync::Arc;

use attachd_core::Result;
use bytes::Bytes;
use futures::{StreamExt, stream};
use tokio::{
    sync::{Mutex, mpsc},
    task::JoinHandle,
};

use super::{Upload, assembly::Stretch};
use crate::{FileId, Spool, spool::BATCH_BYTES};

/// A copy of one upload's start, for as long as one sender's pieces come in order. Nothing depends on
/// it: it is used only if it is made of just the pieces that the catalog has at the end.
#[derive(Clone, Default)]
pub struct HeadStart(Arc<Mutex<Option<Joining>>>);

struct Joining {
    stretches: Vec<Stretch>,
    /// The upload, and the offset in it at which the next piece must start.
    next: (FileId, u64),
    feed: mpsc::Sender<Bytes>,
    spool: JoinHandle<Result<Spool>>,
}

impl Joining {
    fn begin(upload: &Upload) -> Self {
        let (feed, mut fed) = mpsc::channel::<Bytes>(1);
        // In slices, so that one is written while the next is hashed.
        let slices = |piece: Bytes| {
            let starts = (0..piece.len()).step_by(BATCH_BYTES);
            stream::iter(starts.map(move |start| Ok(piece.slice(start..piece.len().min(start + BATCH_BYTES)))))
        };
        let (owned, body) = (upload.owned.clone(), stream::poll_fn(move |cx| fed.poll_recv(cx)).flat_map(slices));
        let spool = tokio::spawn(async move { owned.spool(body.boxed()).await });
        Self { stretches: Vec::new(), next: (upload.id, 0), feed, spool }
    }
}

impl HeadStart {
    pub(super) async fn offer(&self, upload: &Upload, piece: FileId, start: u64, bytes: Bytes) {
        let mut slot = self.0.lock().await;
        let goes_on = slot.take().filter(|joining| joining.next == (upload.id, start));
        let Some(mut joining) = goes_on.or_else(|| (start == 0).then(|| Joining::begin(upload))) else { return };
        joining.stretches.push((piece, 0..bytes.len() as u64));
        joining.next.1 += bytes.len() as u64;
        *slot = joining.feed.send(bytes).await.ok().map(|()| joining);
    }

    /// The copy, if it is of just these stretches and nothing went wrong with it.
    pub(super) async fn take(&self, stretches: &[Stretch]) -> Option<Spool> {
        let Joining { feed, spool, .. } = self.0.lock().await.take_if(|joining| joining.stretches == stretches)?;
        drop(feed);
        spool.await.ok()?.ok()
    }
}

impl Upload {
    /// Has [`Self::add`] feed `head_start`, and [`Self::assemble`] use it.
    pub fn with(self, head_start: &HeadStart) -> Self {
        Self { head_start: Some(head_start.clone()), ..self }
    }
}
