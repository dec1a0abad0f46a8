//! Taking pieces: in any order, and any number of times.

use std::ops::Range;

use attachd_core::{Error, Result};

use super::{Checksum, Upload, dir};
use crate::{
    FileId,
    catalog::{Tx, sql},
    clock,
    spool::Content,
};

const MAX_PIECES: u64 = 20_000;
/// Pieces that were sent again may take this much beyond twice the file's size.
const SLACK_BYTES: u64 = 64 << 20;

/// Where a piece belongs.
#[derive(Debug, Clone, Copy)]
pub enum Place {
    /// At this offset.
    At(u64),
    /// Nowhere until [`Upload::confirm`]. It replaces an unconfirmed piece of this number.
    Slot(u64),
    /// Wherever the list of pieces at the end puts it.
    Listed,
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
    pub async fn add(&self, place: Place, content: impl Into<Content>) -> Result<FileId> {
        let content = content.into();
        let (start, slot) = match place {
            Place::At(start) => (Some(start), None),
            Place::Slot(slot) => (None, Some(slot)),
            Place::Listed => (None, None),
        };
        let (store, id, size) = (&self.owned.store, FileId::random(), content.size());
        self.check_open()?;
        self.check_range(start.unwrap_or(0), size)?;
        if let (Some(head_start), Some(start), Content::Memory(bytes)) = (&self.head_start, start, &content) {
            head_start.offer(self, id, start, bytes.clone()).await;
        }
        store.objects.put(&dir(self.id), vec![(id.to_string(), content)]).await?;
        let recorded = async {
            let mut tx = self.begin().await?;
            // What the new piece wholly covers is of no more use.
            let replace = "DELETE FROM pieces WHERE upload = $1 AND ((start >= $2 AND start + size <= $2 + $3) OR (start IS NULL AND slot = $4)) RETURNING id";
            let replaced: Vec<(i64,)> = tx.all(sql!(replace, self.id.0, start, size, slot)).await?;
            let totals = "SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT), COALESCE(MAX(seq), 0) FROM pieces WHERE upload = $1";
            let (count, held, seq): (i64, i64, i64) = tx.first(sql!(totals, self.id.0)).await?.unwrap_or_default();
            if count as u64 >= MAX_PIECES || held as u64 + size > 2 * self.plan.size + SLACK_BYTES {
                return Err(Error::invalid(format!(
                    "An upload may hold at most {MAX_PIECES} pieces, and about twice its size. Send larger ones."
                )));
            }
            tx.run(sql!(
                "INSERT INTO pieces VALUES ($1, $2, $3, $4, $5, $6)",
                self.id.0,
                id.0,
                seq + 1,
                start,
                slot,
                size
            ))
            .await?;
            Ok((tx, replaced))
        };
        let (unwanted, outcome) = match recorded.await {
            Ok((tx, replaced)) => (replaced, tx.commit().await.map(|()| Ok(id))?),
            Err(error) => (vec![(id.0,)], Err(error)),
        };
        if !unwanted.is_empty() {
            // What this leaves goes when the upload ends.
            let _ = store.objects.delete(unwanted.iter().map(|(id,)| format!("{}/{id}", dir(self.id))).collect()).await;
        }
        outcome
    }

    /// Puts the newest piece of this number at `range`, if it has that length and this checksum.
    pub async fn confirm(&self, slot: u64, range: Range<u64>, checksum: &Checksum) -> Result<()> {
        self.check_open()?;
        let piece = self.pieces().await?.into_iter().rfind(|piece| piece.slot == Some(slot));
        let piece = piece.ok_or_else(|| Error::invalid(format!("Part {slot} has not been uploaded.")))?;
        if piece.size != range.end - range.start {
            return Err(Error::invalid(format!(
                "Part {slot} must have {} bytes, and has {}.",
                range.end - range.start,
                piece.size
            )));
        }
        checksum.verify(self.read(vec![(piece.id, 0..piece.size)]), None).await?;
        let mut tx = self.begin().await?;
        tx.run(sql!("UPDATE pieces SET start = $3 WHERE upload = $1 AND id = $2", self.id.0, piece.id.0, range.start))
            .await?;
        tx.commit().await
    }

    /// A transaction in which the upload is known to be open.
    async fn begin(&self) -> Result<Tx> {
        let (mut tx, _) = self.owned.store.db.begin_for(&self.owned.did).await?;
        match tx
            .run(sql!("UPDATE uploads SET touched_at = $2 WHERE id = $1 AND state = 'open'", self.id.0, clock::now()))
            .await?
        {
            0 => Err(Error::invalid("The upload has ended.")),
            _ => Ok(tx),
        }
    }

    /// Oldest first.
    pub(super) async fn pieces(&self) -> Result<Vec<Piece>> {
        let list = sql!("SELECT id, start, slot, size FROM pieces WHERE upload = $1 ORDER BY seq", self.id.0);
        let rows: Vec<(i64, Option<i64>, Option<i64>, i64)> = self.owned.store.db.all(list).await?;
        let unsigned = |number: i64| number as u64;
        Ok(rows
            .into_iter()
            .map(|(id, start, slot, size)| Piece {
                id: FileId(id),
                start: start.map(unsigned),
                slot: slot.map(unsigned),
                size: size as u64,
            })
            .collect())
    }
}
