//! The `attachment_` frames.

use attachd_core::{AttachmentStore, Error, Result};
use attachd_documents::Chunked;
use attachd_limits::collect;
use base64_simd::STANDARD as BASE64;
use bytes::Bytes;
use hex::FromHex;

use super::{DOOR, connection::Outbox, frames::Frame, outgoing::ServerFrame};
use crate::{
    account::Account,
    audit::{self, Action},
};

/// In base64 this stays under the 1 MiB at which the client hangs up.
const MAX_FETCH_BYTES: u64 = 512 << 10;
const NATURAL: &str = "an integer >= 0";

pub(super) fn chunked(account: &Account) -> Result<Chunked> {
    Chunked::new(&account.documents, DOOR, account.app.config.gateway.attachments.clone())
}

fn chunk_bytes(account: &Account) -> u64 {
    account.app.config.gateway.attachments.chunk_bytes
}

pub(super) async fn reserve(account: &Account, frame: &Frame) -> Result<ServerFrame> {
    let name = frame.text("filename")?.parse()?;
    let ref_id = chunked(account)?.reserve(name, frame.text("mime")?, frame.field("size", NATURAL)?).await;
    let ref_id = account.audit().refusal(Action::Upload, None, ref_id).await?;
    Ok(ServerFrame::AttachmentReserved { ref_id, chunk_bytes: chunk_bytes(account) })
}

pub(super) async fn status(account: &Account, frame: &Frame) -> Result<ServerFrame> {
    let ref_id = frame.text("ref_id")?.to_owned();
    let (size, missing) = chunked(account)?.status(&ref_id).await?;
    let missing = missing.into_iter().map(|gap| [gap.start, gap.end]).collect();
    Ok(ServerFrame::AttachmentStatus { ref_id, size, missing })
}

pub(super) async fn close(account: &Account, frame: &Frame) -> Result<ServerFrame> {
    let ref_id = frame.text("ref_id")?;
    let sha256 = frame.field::<Option<String>>("sha256", "64 hex digits")?.map(FromHex::from_hex).transpose();
    let sha256 = sha256.map_err(|_| Error::invalid("sha256 must be 64 hex digits."))?;
    let closed = chunked(account)?.close(ref_id, sha256).await;
    let attachment = account.audit().refusal(Action::Upload, audit::file_id(ref_id), closed).await?;
    Ok(ServerFrame::AttachmentClosed { attachment })
}

pub(super) async fn fetch(account: &Account, frame: &Frame) -> Result<ServerFrame> {
    let ref_id = frame.text("ref_id")?.to_owned();
    let offset = frame.field::<Option<u64>>("offset", NATURAL)?.unwrap_or(0);
    let blob = chunked(account)?.open(&ref_id).await;
    let blob = account.audit().outcome(Action::Download, audit::file_id(&ref_id), None, blob).await?;
    let size = blob.reference().size;
    if offset > size {
        return Err(Error::invalid(format!("The offset is past the file's size of {size} bytes.")));
    }
    let end = size.min(offset + chunk_bytes(account).min(MAX_FETCH_BYTES));
    let data = BASE64.encode_to_string(collect(blob.read(offset..end).await?).await?);
    Ok(ServerFrame::AttachmentData { ref_id, offset, data, eof: end == size })
}

struct Chunk<'a> {
    ref_id: &'a str,
    offset: u64,
    data: &'a Bytes,
}

impl<'a> Chunk<'a> {
    fn of(frame: &'a Frame) -> Result<Self> {
        let data = frame.data.as_ref().ok_or_else(|| Error::invalid("data must be base64."))?;
        Ok(Self { ref_id: frame.text("ref_id")?, offset: frame.field("offset", NATURAL)?, data })
    }

    fn is_followed_by(&self, next: &Self) -> bool {
        self.ref_id == next.ref_id && self.offset.checked_add(self.data.len() as u64) == Some(next.offset)
    }

    fn ack(&self) -> ServerFrame {
        ServerFrame::AttachmentAck { ref_id: self.ref_id.to_owned(), offset: self.offset }
    }
}

pub(super) async fn put_chunk(account: &Account, frame: &Frame) -> Result<ServerFrame> {
    let chunk = Chunk::of(frame)?;
    chunked(account)?.put_chunk(chunk.ref_id, chunk.offset, chunk.data.clone()).await?;
    Ok(chunk.ack())
}

/// Stores chunks that follow each other as one piece, which takes one sync for them all.
pub(super) async fn put_chunks(account: &Account, frames: Vec<&Frame>, out: &Outbox) {
    let follow =
        |a: &&Frame, b: &&Frame| matches!((Chunk::of(a), Chunk::of(b)), (Ok(a), Ok(b)) if a.is_followed_by(&b));
    for run in frames.chunk_by(follow) {
        let is_stored = run.len() > 1 && put_together(account, run).await.is_ok();
        for frame in run {
            // A run that was refused is tried a chunk at a time, so that only the bad ones are lost.
            let ack = if is_stored { Chunk::of(frame).map(|it| it.ack()) } else { put_chunk(account, frame).await };
            out.send(frame.answered(ack.unwrap_or_else(|error| ServerFrame::from(&error)))).await;
        }
    }
}

async fn put_together(account: &Account, run: &[&Frame]) -> Result<()> {
    let first = Chunk::of(run[0])?;
    let pieces: Vec<&[u8]> = run.iter().filter_map(|frame| frame.data.as_deref()).collect();
    chunked(account)?.put_chunk(first.ref_id, first.offset, pieces.concat().into()).await
}
