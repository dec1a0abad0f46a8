//! The one engine for uploads that come in pieces. An upload outlives its connection and its process.

mod assembly;
mod pieces;

use std::time::Duration;

use attachd_core::{Error, ErrorKind, FileName, Result};
use serde::{Deserialize, Serialize};

pub use self::{assembly::Checksum, pieces::Slot};
use crate::{
    Door, FileId, Keep, Owned, Store,
    catalog::{from_json, to_json},
    clock, sql,
};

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
    owner: Owned,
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

pub struct Uploads {
    pub(crate) owner: Owned,
    pub(crate) door: Door,
}

impl Uploads {
    /// Begins an upload, unless the user has `most` open, at any door, or no quota left for it.
    pub async fn begin(&self, plan: Plan, most: u64) -> Result<Upload> {
        let owner = &self.owner;
        if owner.store.quota_bytes.is_some() && plan.size > 0 {
            owner.collector().collect_released().await?;
        }
        let mut tx = owner.begin().await?;
        let open: Vec<(i64,)> =
            tx.all(sql!("SELECT size FROM uploads WHERE owner = $1 AND state = 'open'", owner.did)).await?;
        if open.len() as u64 >= most {
            let message = format!(
                "You have {most} open uploads, which is the limit. Finish one first. \
                 Abandoned ones are swept after a day."
            );
            return Err(Error::new(ErrorKind::TooManyRequests, message));
        }
        owner.check_quota(&mut tx, "This file", plan.size, None).await?;
        let id = FileId::random();
        let now = clock::now();
        let insert = "INSERT INTO uploads VALUES ($1, $2, $3, $4, $5, 'open', $6, $6)";
        tx.run(sql!(insert, id, owner.did, self.door.as_str(), plan.size, to_json(&plan), now)).await?;
        tx.commit().await?;
        Ok(Upload { owner: owner.clone(), id, plan, state: UploadState::Open, created_at: now, touched_at: now })
    }

    /// Another user's is as an unknown one.
    pub async fn get(&self, id: FileId) -> Result<Upload> {
        let find =
            "SELECT id, plan, state, created_at, touched_at FROM uploads WHERE owner = $1 AND door = $2 AND id = $3";
        let row = self.owner.db().first(sql!(find, self.owner.did, self.door.as_str(), id)).await?;
        self.upload_of(row.ok_or_else(|| Error::not_found("upload"))?)
    }

    /// The newest upload with just this plan that was not cancelled.
    pub async fn with_plan(&self, plan: &Plan) -> Result<Option<Upload>> {
        let find = "SELECT id, plan, state, created_at, touched_at FROM uploads
                    WHERE owner = $1 AND door = $2 AND plan = $3 AND state <> 'cancelled'
                    ORDER BY created_at DESC LIMIT 1";
        let row = self.owner.db().first(sql!(find, self.owner.did, self.door.as_str(), to_json(plan))).await?;
        row.map(|row| self.upload_of(row)).transpose()
    }

    fn upload_of(&self, (id, plan, state, created_at, touched_at): UploadRow) -> Result<Upload> {
        let state = match state.as_str() {
            "open" => UploadState::Open,
            "done" => UploadState::Done,
            _ => UploadState::Cancelled,
        };
        Ok(Upload { owner: self.owner.clone(), id: FileId(id), plan: from_json(&plan)?, state, created_at, touched_at })
    }
}

impl Upload {
    /// Ends the upload, and deletes its pieces.
    pub async fn end(&mut self, state: UploadState) -> Result<()> {
        let name = if state == UploadState::Done { "done" } else { "cancelled" };
        let end = "UPDATE uploads SET state = $2, touched_at = $3 WHERE id = $1 AND state <> 'done'";
        let mut tx = self.owner.begin().await?;
        tx.run(sql!(end, self.id, name, clock::now())).await?;
        tx.run(sql!("DELETE FROM pieces WHERE upload = $1", self.id)).await?;
        tx.commit().await?;
        self.state = state;
        // Nobody need wait for this. What it leaves, the sweep takes.
        let (objects, dir) = (self.owner.store.objects.clone(), dir(self.id));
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

/// Removes every user's uploads that have been idle for `age`.
pub(crate) async fn sweep(store: &Store, age: Duration) -> Result<()> {
    store.db.run(sql!("DELETE FROM uploads WHERE touched_at < $1", clock::ago(age))).await?;
    delete_stray_pieces(store).await
}

/// Deletes the pieces that belong to no open upload.
pub(crate) async fn delete_stray_pieces(store: &Store) -> Result<()> {
    for id in store.objects.dirs("uploads").await?.iter().flat_map(|name| name.parse::<FileId>()) {
        let open = sql!("SELECT id FROM uploads WHERE id = $1 AND state = 'open'", id);
        if store.db.first::<(i64,)>(open).await?.is_none() {
            store.objects.delete_dir(&dir(id)).await?;
        }
    }
    Ok(())
}
