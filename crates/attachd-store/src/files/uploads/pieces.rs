//! Taking pieces: in any order, and any number of times.

use std::ops::Range;

use attachd_core::{Error, Result};

use super::{Upload, dir};
use crate::{FileId, catalog::Tx, clock, spool::Content, sql};

const MAX_PIECES: u64 = 20_000;
/// Pieces that were sent again may take this much beyond twice the file's size.
const SLACK_BYTES: u64 = 64 << 20;

/// Where a piece belongs.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    /// At this offset.
    At(u64),
    /// Nowhere until [`Upload::confirm`]. It replaces an unconfirmed piece of this number.
    Slot(u64),
    /// Wherever the list of pieces at the end puts it.
    Listed,
}

impl Slot {
    fn start(self) -> Option<u64> {
        if let Self::At(start) = self { Some(start) } else { None }
    }

    fn slot(self) -> Option<u64> {
        if let Self::Slot(slot) = self { Some(slot) } else { None }
    }
}

pub(super) struct Piece {
    pub(super) id: FileId,
    pub(super) start: Option<u64>,
    pub(super) slot: Option<u64>,
    pub(super) size: u64,
}

impl Upload {
    /// Refuses a range that is not within the file.
    fn check_range(&self, start: u64, length: u64) -> Result<()> {
        if start.saturating_add(length) > self.plan.size {
            return Err(Error::invalid(format!(
                "{length} bytes at offset {start} run past the file's size of {} bytes.",
                self.plan.size
            )));
        }
        Ok(())
    }

    /// Stores a piece durably, and gives its id.
    pub async fn add(&self, place: Slot, content: impl Into<Content>) -> Result<FileId> {
        let content = content.into();
        let (id, size) = (FileId::random(), content.size());
        self.check_open()?;
        self.check_range(place.start().unwrap_or(0), size)?;
        let content = self.owner.prepare(content).await?;
        self.owner.store.objects.put(&dir(self.id), vec![(id.to_string(), content)]).await?;
        let recorded = async {
            let mut tx = self.begin().await?;
            let replaced = self.record(&mut tx, &Piece { id, start: place.start(), slot: place.slot(), size }).await?;
            Ok((tx, replaced))
        };
        match recorded.await {
            // A commit that fails may have happened all the same, so the bytes stay.
            Ok((tx, replaced)) => {
                tx.commit().await?;
                self.discard(&replaced).await;
                Ok(id)
            }
            Err(refusal) => {
                self.discard(&[id]).await;
                Err(refusal)
            }
        }
    }

    /// Writes a piece's row, and gives the pieces that it wholly covers, whose rows are gone.
    async fn record(&self, tx: &mut Tx, Piece { id, start, slot, size }: &Piece) -> Result<Vec<FileId>> {
        let replace = "DELETE FROM pieces WHERE upload = $1
                       AND ((start >= $2 AND start + size <= $2 + $3) OR (start IS NULL AND slot = $4)) RETURNING id";
        let replaced: Vec<(i64,)> = tx.all(sql!(replace, self.id, start, size, slot)).await?;
        let totals = "SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT), COALESCE(MAX(seq), 0)
                      FROM pieces WHERE upload = $1";
        let (count, held, seq): (i64, i64, i64) = tx.first(sql!(totals, self.id)).await?.unwrap_or_default();
        if held as u64 + size > self.plan.size {
            self.owner.check_quota(tx, "This upload", held as u64 + size, Some(self.id)).await?;
        }
        if count as u64 >= MAX_PIECES || held as u64 + size > 2 * self.plan.size + SLACK_BYTES {
            return Err(Error::invalid(format!(
                "An upload may hold at most {MAX_PIECES} pieces, and about twice its size. Send larger ones."
            )));
        }
        let insert = "INSERT INTO pieces VALUES ($1, $2, $3, $4, $5, $6)";
        tx.run(sql!(insert, self.id, id, seq + 1, start, slot, size)).await?;
        Ok(replaced.into_iter().map(|(id,)| FileId(id)).collect())
    }

    /// Deletes pieces' bytes. What this leaves goes when the upload ends.
    async fn discard(&self, pieces: &[FileId]) {
        if !pieces.is_empty() {
            let keys = pieces.iter().map(|id| format!("{}/{id}", dir(self.id))).collect();
            let _ = self.owner.store.objects.delete(keys).await;
        }
    }

    /// Puts the newest piece of this number at `range`, if it has that length and this MD5, in hex.
    pub async fn confirm(&self, slot: u64, range: Range<u64>, md5: &str) -> Result<()> {
        self.check_open()?;
        let piece = self.pieces().await?.into_iter().rfind(|piece| piece.slot == Some(slot));
        let piece = piece.ok_or_else(|| Error::invalid(format!("Part {slot} has not been uploaded.")))?;
        let length = range.end - range.start;
        if piece.size != length {
            return Err(Error::invalid(format!("Part {slot} must have {length} bytes, and has {}.", piece.size)));
        }
        self.check_piece(&piece, md5).await?;
        let place = "UPDATE pieces SET start = $3 WHERE upload = $1 AND id = $2";
        let mut tx = self.begin().await?;
        tx.run(sql!(place, self.id, piece.id, range.start)).await?;
        tx.commit().await
    }

    /// A transaction in which the upload is known to be open.
    async fn begin(&self) -> Result<Tx> {
        let touch = "UPDATE uploads SET touched_at = $2 WHERE id = $1 AND state = 'open'";
        let mut tx = self.owner.begin().await?;
        match tx.run(sql!(touch, self.id, clock::now())).await? {
            0 => Err(Error::invalid("The upload has ended.")),
            _ => Ok(tx),
        }
    }

    /// Oldest first.
    pub(super) async fn pieces(&self) -> Result<Vec<Piece>> {
        let list = sql!("SELECT id, start, slot, size FROM pieces WHERE upload = $1 ORDER BY seq", self.id);
        Ok(self.owner.db().all(list).await?.into_iter().map(Piece::from_row).collect())
    }
}

impl Piece {
    fn from_row((id, start, slot, size): (i64, Option<i64>, Option<i64>, i64)) -> Self {
        let unsigned = |number: i64| number as u64;
        Self { id: FileId(id), start: start.map(unsigned), slot: slot.map(unsigned), size: unsigned(size) }
    }
}
