//! A document's pages and pictures, each drawn once for a provider's limits.

use std::{sync::Arc, time::Duration};

use attachd_core::{ByteStream, Error, ErrorKind, Result};
use attachd_read::{Drawn, Fit, View};
use bytes::Bytes;
use futures::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared, join_all},
    stream,
};

use super::{AttachedFile, whole};

/// Changes whenever a drawing of the same view might.
const VERSION: u32 = 2;
/// An Office file is made a PDF once, and its pages are drawn from that.
const PRINT_KIND: &str = "print 1";
/// How long a caller waits. The drawing goes on, for the next one.
const PATIENCE: Duration = Duration::from_secs(90);

type Drawings = Arc<[Result<Drawn>]>;

/// One job for all the views that are not drawn yet, since opening a file costs more than drawing a page.
#[derive(Clone)]
struct Batch {
    views: Arc<[View]>,
    drawings: Shared<BoxFuture<'static, Result<Drawings>>>,
}

impl AttachedFile {
    /// Views, upright, without metadata and within `fit`. Each that cannot be drawn fails by itself.
    pub async fn draw(&self, views: &[View], fit: Fit) -> Result<Vec<Result<Drawn>>> {
        let mut missing = Vec::new();
        for &view in views {
            if !self.home().has_derived(&self.derivation(self.kind_of_drawing(view, fit))).await? {
                missing.push(view);
            }
        }
        // A job draws views of one kind. Any other gets a job of its own.
        let kind = missing.first().map(std::mem::discriminant);
        missing.retain(|view| Some(std::mem::discriminant(view)) == kind);
        let job = self.clone().draw_now(missing.clone(), fit).map(|drawings| Ok(drawings?.into()));
        let batch = Batch { views: missing.into(), drawings: job.boxed().shared() };
        let each =
            views.iter().map(|&view| tokio::time::timeout(PATIENCE, self.kept_drawing(view, fit, batch.clone())));
        let too_slow = |_| Err(Error::unreadable("It took too long to draw."));
        Ok(join_all(each).await.into_iter().map(|drawn| drawn.unwrap_or_else(too_slow)).collect())
    }

    pub async fn draw_one(&self, view: View, fit: Fit) -> Result<Drawn> {
        if view == View::Whole && !self.home().may_leave_traces() {
            // It is the PDS that says whether the user still has the image.
            return only(self.clone().draw_now(vec![view], fit).await?);
        }
        only(self.draw(&[view], fit).await?)
    }

    fn kind_of_drawing(&self, view: View, Fit { side, bytes }: Fit) -> String {
        let max_pixels = self.workers().settings().max_pixels;
        // A picture's number is its reading's.
        let reading =
            if let View::Picture(_) = view { self.workers().version(&self.blob.mime_type) } else { String::new() };
        format!("drawing {VERSION} {view:?} {side} {bytes} {max_pixels} {reading}")
    }

    async fn kept_drawing(&self, view: View, fit: Fit, batch: Batch) -> Result<Drawn> {
        let this = self.clone();
        let make = async move { packed(this.out_of_batch(view, fit, batch).await?) };
        unpacked(whole(&*self.derive(self.kind_of_drawing(view, fit), make).await?).await?)
    }

    async fn out_of_batch(self, view: View, fit: Fit, batch: Batch) -> Result<Drawn> {
        if let Some(place) = batch.views.iter().position(|&it| it == view) {
            match batch.drawings.await {
                Ok(drawings) => return only(drawings.get(place).cloned()),
                // One page that kills its worker must not take the others with it.
                Err(error) if error.kind() == ErrorKind::Unreadable && batch.views.len() > 1 => {}
                Err(error) => return Err(error),
            }
        }
        only(self.draw_now(vec![view], fit).await?)
    }

    async fn draw_now(self, views: Vec<View>, fit: Fit) -> Result<Vec<Result<Drawn>>> {
        if self.printed().is_none() || !matches!(views.first(), Some(View::Page(_))) {
            return self.extractor().draw(&self.original().await?, views, fit).await;
        }
        let this = self.clone();
        let print = async move { this.workers().print(&this.original().await?).await };
        self.extractor().draw(&*self.derive(PRINT_KIND.to_owned(), print).await?, views, fit).await
    }
}

fn only(drawings: impl IntoIterator<Item = Result<Drawn>>) -> Result<Drawn> {
    drawings.into_iter().next().unwrap_or_else(|| Err(Error::internal("A worker drew nothing.")))
}

/// A line of JSON, and then the tiles' bytes.
fn packed(drawn: Drawn) -> Result<ByteStream> {
    let line = serde_json::to_string(&drawn).map_err(Error::internal)? + "\n";
    let tiles = drawn.tiles.into_iter().map(|tile| tile.bytes);
    Ok(stream::iter([Bytes::from(line)].into_iter().chain(tiles).map(Ok)).boxed())
}

fn unpacked(mut bytes: Bytes) -> Result<Drawn> {
    let line = bytes.split_to(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let mut drawn: Drawn = serde_json::from_slice(&line).map_err(Error::internal)?;
    drawn.take_bytes(&mut bytes);
    Ok(drawn)
}
