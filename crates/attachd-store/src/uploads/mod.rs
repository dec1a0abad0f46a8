//! The one engine for uploads that come in pieces. An upload outlives its connection and its process.

mod assembly;
mod head_start;
mod pieces;

use std::time::Duration;

use attachd_core::{Error, ErrorKind, FileName, Result};
use serde::{Deserialize, Serialize};

pub use self::{assembly::Checksum, head_start::HeadStart, pieces::Place};
use crate::{Door, FileId, Keep, Owned, Store, catalog::sql, clock, from_json, to_json};

/// What an upload is to become.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: FileName,
    pub label: Option<String>,
    pub size: u64,
    /// The size of every part but the last, where the protocol fixes one.
    pub part_size: Option<u64>,
    pub keep: Option<Keep>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UploadState {
    Open,
    Done,
    Cancelled,
}

#[derive(Clone)]
pub struct Upload {
    owned: Owned,
    head_start: Option<HeadStart>,
    pub id: FileId,
    pub plan: Plan,
    pub state: UploadState,
    pub created_at: i64,
    pub touched_at: i64,
}

type UploadRow = (i64, String, String, i64, i64);

pub(crate) fn dir(id: FileId) -> String {
    format!("uploads/{id}")
}

impl Owned {
    /// Begins an upload, unless the user has `most` open or no quota left for it.
    pub async fn begin_upload(&self, door: Door, plan: Plan, most: u64) -> Result<Upload> {
        self.release_quota_for(plan.size).await?;
        let (mut tx, used) = self.store.db.begin_for(&self.did).await?;
        let open: Vec<(i64,)> =
            tx.all(sql!("SELECT size FROM uploads WHERE owner = $1 AND state = 'open'", self.did)).await?;
        if open.len() as u64 >= most {
            let message = format!(
                "You have {most} open uploads, which is the limit. Finish one first. Abandoned ones are swept after a day."
            );
            return Err(Error::new(ErrorKind::TooManyRequests, message));
        }
        self.check_quota(used + open.iter().map(|(size,)| *size as u64).sum::<u64>(), plan.size)?;
        let (id, now) = (FileId::random(), clock::now());
        let insert = "INSERT INTO uploads VALUES ($1, $2, $3, $4, $5, 'open', $6, $6)";
        tx.run(sql!(insert, id.0, self.did, door.as_str(), plan.size, to_json(&plan), now)).await?;
        tx.commit().await?;
        Ok(Upload {
            owned: self.clone(),
            head_start: None,
            id,
            plan,
            state: UploadState::Open,
            created_at: now,
            touched_at: now,
        })
    }

    async fn release_quota_for(&self, size: u64) -> Result<()> {
        if self.store.quota_bytes.is_some() && size > 0 {
            self.collect_released().await?;
        }
        Ok(())
    }

    /// One of this user's uploads. Another user's is as an unknown one.
    pub async fn upload(&self, door: Door, id: FileId) -> Result<Upload> {
        let find =
            "SELECT id, plan, state, created_at, touched_at FROM uploads WHERE owner = $1 AND door = $2 AND id = $3";
        let row = self.store.db.lookup(sql!(find, self.did, door.as_str(), id.0)).await?;
        self.upload_of(row.ok_or_else(|| Error::not_found("upload"))?)
    }

    /// The newest upload with just this plan that was not cancelled.
    pub async fn upload_planned(&self, door: Door, plan: &Plan) -> Result<Option<Upload>> {
        let find = "SELECT id, plan, state, created_at, touched_at FROM uploads
                    WHERE owner = $1 AND door = $2 AND plan = $3 AND state <> 'cancelled' ORDER BY created_at DESC LIMIT 1";
        self.store
            .db
            .first(sql!(find, self.did, door.as_str(), to_json(plan)))
            .await?
            .map(|row| self.upload_of(row))
            .transpose()
    }

    fn upload_of(&self, (id, plan, state, created_at, touched_at): UploadRow) -> Result<Upload> {
        let state = match state.as_str() {
            "open" => UploadState::Open,
            "done" => UploadState::Done,
            _ => UploadState::Cancelled,
        };
        Ok(Upload {
            owned: self.clone(),
            head_start: None,
            id: FileId(id),
            plan: from_json(&plan)?,
            state,
            created_at,
            touched_at,
        })
    }
}

impl Upload {
    /// Ends the upload, and deletes its pieces.
    pub async fn end(&mut self, state: UploadState) -> Result<()> {
        let store = &self.owned.store;
        let name = if state == UploadState::Done { "done" } else { "cancelled" };
        let (mut tx, _) = store.db.begin_for(&self.owned.did).await?;
        tx.run(sql!(
            "UPDATE uploads SET state = $2, touched_at = $3 WHERE id = $1 AND state <> 'done'",
            self.id.0,
            name,
            clock::now()
        ))
        .await?;
        tx.run(sql!("DELETE FROM pieces WHERE upload = $1", self.id.0)).await?;
        tx.commit().await?;
        self.state = state;
        // Nobody need wait for this. What it leaves, the sweep takes.
        let (objects, dir) = (store.objects.clone(), dir(self.id));
        tokio::spawn(async move { objects.delete_dir(&dir).await });
        Ok(())
    }

    pub fn check_open(&self) -> Result<()> {
        match self.state {
            UploadState::Open => Ok(()),
            UploadState::Done => Err(Error::invalid("The upload is already complete.")),
            UploadState::Cancelled => Err(Error::invalid("The upload was cancelled.")),
        }
    }
}

impl Store {
    /// Removes the uploads that have been idle for `age`, and pieces that belong to no open upload.
    pub(crate) async fn sweep_uploads(&self, age: Duration) -> Result<()> {
        self.db.run(sql!("DELETE FROM uploads WHERE touched_at < $1", clock::ago(age))).await?;
        self.delete_stray_pieces().await
    }

    pub(crate) async fn delete_stray_pieces(&self) -> Result<()> {
        for id in self.objects.dirs("uploads").await?.iter().flat_map(|name| name.parse::<FileId>()) {
            if self
                .db
                .first::<(i64,)>(sql!("SELECT id FROM uploads WHERE id = $1 AND state = 'open'", id.0))
                .await?
                .is_none()
            {
                self.objects.delete_dir(&dir(id)).await?;
            }
        }
        Ok(())
    }
}
