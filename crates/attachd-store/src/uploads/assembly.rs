//! Putting the pieces together.

use std::{collections::BTreeMap, ops::Range, path::Path};

use attachd_core::{ByteStream, Error, Result};
use futures::{StreamExt, TryStreamExt, stream};
use md5::{Digest, Md5};

use super::{Upload, UploadState, dir, pieces::Piece};
use crate::{FileId, Spool};

/// What the sender says that the bytes hash to.
#[derive(Debug, Clone)]
pub enum Checksum {
    None,
    Sha256([u8; 32]),
    /// In hex.
    Md5(String),
}

/// A range of the bytes of a piece.
pub(super) type Stretch = (FileId, Range<u64>);

impl Checksum {
    /// Reads `body`, into a spool if there is a `dir` for one, and refuses it if it hashes to another.
    pub(super) async fn verify(&self, body: ByteStream, dir: Option<&Path>) -> Result<Option<Spool>> {
        let md5 = std::sync::Arc::new(std::sync::Mutex::new(matches!(self, Self::Md5(_)).then(Md5::new)));
        let feeding = md5.clone();
        let body = body
            .inspect_ok(move |chunk| {
                feeding.lock().iter_mut().flat_map(|md5| md5.as_mut()).for_each(|md5| md5.update(chunk))
            })
            .boxed();
        let spool = match dir {
            Some(dir) => Some(Spool::receive(dir, body).await?),
            None => body.try_for_each(async |_| Ok(())).await.map(|()| None)?,
        };
        let md5 = md5.lock().map_err(Error::internal)?.take().map(|md5| hex::encode(md5.finalize()));
        match self {
            Self::Md5(given) if md5 != Some(given.to_ascii_lowercase()) => Err(mismatch("MD5")),
            _ => spool.map(|spool| self.check_sha256(spool)).transpose(),
        }
    }

    fn check_sha256(&self, spool: Spool) -> Result<Spool> {
        match self {
            Self::Sha256(given) if spool.cid.sha256() != given => Err(mismatch("sha256")),
            _ => Ok(spool),
        }
    }
}

fn mismatch(name: &str) -> Error {
    Error::invalid(format!("The {name} checksum does not match what was received, which is kept."))
}

/// The ranges of `0..size` that no piece covers, and for the rest, by offset, which piece counts.
fn paint(pieces: &[Piece], size: u64) -> (Vec<Range<u64>>, Vec<Stretch>) {
    let (mut gaps, mut stretches) = (BTreeMap::from_iter((size > 0).then_some((0, size))), BTreeMap::new());
    for (piece, start) in
        pieces.iter().rev().filter(|piece| piece.size > 0).filter_map(|piece| Some((piece, piece.start?)))
    {
        let end = start + piece.size;
        let touched: Vec<(u64, u64)> =
            gaps.range(..end).rev().map(|(&from, &to)| (from, to)).take_while(|&(_, to)| to > start).collect();
        for (from, to) in touched {
            gaps.remove(&from);
            gaps.extend([(from, start), (end, to)].into_iter().filter(|(from, to)| from < to));
            stretches.insert(from.max(start), (piece.id, from.max(start) - start..to.min(end) - start));
        }
    }
    (gaps.into_iter().map(|(from, to)| from..to).collect(), stretches.into_values().collect())
}

impl Upload {
    /// The ranges that have not come yet.
    pub async fn missing(&self) -> Result<Vec<Range<u64>>> {
        Ok(if self.state == UploadState::Done { Vec::new() } else { paint(&self.pieces().await?, self.plan.size).0 })
    }

    /// The whole file: its pieces by their offsets, or else those `listed`, in that order.
    /// A refusal changes nothing, so that the sender can mend the fault.
    pub async fn assemble(&self, listed: Option<&[FileId]>, checksum: &Checksum) -> Result<Spool> {
        self.check_open()?;
        let (pieces, size) = (self.pieces().await?, self.plan.size);
        let stretches = match (listed, paint(&pieces, size)) {
            (Some(ids), _) => {
                let find =
                    |id: &FileId| pieces.iter().find(|piece| piece.id == *id).map(|piece| (piece.id, 0..piece.size));
                ids.iter()
                    .map(find)
                    .collect::<Option<_>>()
                    .ok_or_else(|| Error::invalid("A listed part is not of this upload."))?
            }
            (None, (gaps, stretches)) if gaps.is_empty() => stretches,
            (None, (gaps, _)) => {
                return Err(Error::invalid(format!(
                    "The upload has gaps: bytes {} to {} are missing.",
                    gaps[0].start, gaps[0].end
                )));
            }
        };
        let total: u64 = stretches.iter().map(|(_, range)| range.end - range.start).sum();
        if total != size {
            return Err(Error::invalid(format!(
                "The parts add up to {total} bytes, not the {size} that were announced."
            )));
        }
        if let Some(head_start) = self.head_start.as_ref().filter(|_| !matches!(checksum, Checksum::Md5(_)))
            && let Some(spool) = head_start.take(&stretches).await
        {
            return checksum.check_sha256(spool);
        }
        let spool = checksum.verify(self.read(stretches), Some(self.owned.store.scratch())).await?;
        spool.ok_or_else(|| Error::internal("No spool."))
    }

    pub(super) fn read(&self, stretches: Vec<Stretch>) -> ByteStream {
        let (objects, dir) = (self.owned.store.objects.clone(), dir(self.id));
        let read = move |(id, range): Stretch| {
            let (objects, key) = (objects.clone(), format!("{dir}/{id}"));
            async move { objects.read(&key, range).await }
        };
        stream::iter(stretches).then(read).try_flatten().boxed()
    }
}
