//! Putting the pieces together.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use attachd_core::{ByteStream, Error, Result};
use futures::{StreamExt, TryStreamExt, stream};
use md5::{Digest, Md5};
use parking_lot::Mutex;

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
struct Stretch {
    piece: FileId,
    range: Range<u64>,
}

/// What the pieces make of a file.
struct Coverage {
    /// The ranges that no piece covers.
    gaps: Vec<Range<u64>>,
    /// For the rest, in order, the piece that counts.
    stretches: Vec<Stretch>,
}

impl Coverage {
    /// Lays the pieces down newest first, each on what is still bare.
    fn of(pieces: &[Piece], size: u64) -> Self {
        // Each gap's end, by its start.
        let mut gaps = BTreeMap::new();
        if size > 0 {
            gaps.insert(0, size);
        }
        let mut stretches = BTreeMap::new();
        for piece in pieces.iter().rev().filter(|piece| piece.size > 0) {
            let Some(start) = piece.start else { continue };
            let end = start + piece.size;
            let before_end = gaps.range(..end).rev().map(|(&from, &to)| from..to);
            let touched: Vec<Range<u64>> = before_end.take_while(|gap| gap.end > start).collect();
            for gap in touched {
                gaps.remove(&gap.start);
                if gap.start < start {
                    gaps.insert(gap.start, start);
                }
                if end < gap.end {
                    gaps.insert(end, gap.end);
                }
                let (from, to) = (gap.start.max(start), gap.end.min(end));
                stretches.insert(from, Stretch { piece: piece.id, range: from - start..to - start });
            }
        }
        Self {
            gaps: gaps.into_iter().map(|(from, to)| from..to).collect(),
            stretches: stretches.into_values().collect(),
        }
    }
}

impl Upload {
    /// The ranges that have not come yet.
    pub async fn missing(&self) -> Result<Vec<Range<u64>>> {
        if self.state == UploadState::Done {
            return Ok(Vec::new());
        }
        Ok(Coverage::of(&self.pieces().await?, self.plan.size).gaps)
    }

    /// The whole file: its pieces by their offsets, or else those `listed`, in that order.
    /// A refusal changes nothing, so that the sender can mend the fault.
    pub async fn assemble(&self, listed: Option<&[FileId]>, checksum: &Checksum) -> Result<Spool> {
        self.check_open()?;
        let pieces = self.pieces().await?;
        let size = self.plan.size;
        let stretches = match listed {
            Some(ids) => in_listed_order(&pieces, ids)?,
            None => by_offset(&pieces, size)?,
        };
        let total: u64 = stretches.iter().map(|stretch| stretch.range.end - stretch.range.start).sum();
        if total != size {
            let message = format!("The parts add up to {total} bytes, not the {size} that were announced.");
            return Err(Error::invalid(message));
        }
        self.join(stretches, checksum).await
    }

    /// The bytes of these stretches, unless they hash to another checksum.
    async fn join(&self, stretches: Vec<Stretch>, checksum: &Checksum) -> Result<Spool> {
        let scratch = self.owner.store.scratch();
        let mut body = self.read(stretches);
        let md5 = Arc::new(Mutex::new(Md5::new()));
        if matches!(checksum, Checksum::Md5(_)) {
            let md5 = md5.clone();
            body = body.inspect_ok(move |chunk| md5.lock().update(chunk)).boxed();
        }
        let spool = Spool::receive(scratch, body).await?;
        match checksum {
            Checksum::Md5(given) => check_md5(md5.lock().clone(), given)?,
            Checksum::Sha256(given) if spool.cid.sha256() != given => return Err(mismatch("sha256")),
            _ => {}
        }
        Ok(spool)
    }

    pub(super) async fn check_piece(&self, piece: &Piece, given_md5: &str) -> Result<()> {
        let body = self.read(vec![Stretch { piece: piece.id, range: 0..piece.size }]);
        check_md5(body.try_fold(Md5::new(), async |md5, chunk| Ok(md5.chain_update(chunk))).await?, given_md5)
    }

    fn read(&self, stretches: Vec<Stretch>) -> ByteStream {
        let (objects, dir) = (self.owner.store.objects.clone(), dir(self.id));
        let read = move |Stretch { piece, range }| {
            let (objects, key) = (objects.clone(), format!("{dir}/{piece}"));
            async move { objects.read(&key, range).await }
        };
        stream::iter(stretches).then(read).try_flatten().boxed()
    }
}

fn in_listed_order(pieces: &[Piece], ids: &[FileId]) -> Result<Vec<Stretch>> {
    let whole = |id: &FileId| {
        let piece = pieces.iter().find(|piece| piece.id == *id);
        let piece = piece.ok_or_else(|| Error::invalid("A listed part is not of this upload."))?;
        Ok(Stretch { piece: piece.id, range: 0..piece.size })
    };
    ids.iter().map(whole).collect()
}

fn by_offset(pieces: &[Piece], size: u64) -> Result<Vec<Stretch>> {
    let coverage = Coverage::of(pieces, size);
    match coverage.gaps.first() {
        Some(Range { start, end }) => {
            Err(Error::invalid(format!("The upload has gaps: bytes {start} to {end} are missing.")))
        }
        None => Ok(coverage.stretches),
    }
}

fn check_md5(md5: Md5, given: &str) -> Result<()> {
    if hex::encode(md5.finalize()).eq_ignore_ascii_case(given) { Ok(()) } else { Err(mismatch("MD5")) }
}

fn mismatch(name: &str) -> Error {
    Error::invalid(format!("The {name} checksum does not match what was received, which is kept."))
}
