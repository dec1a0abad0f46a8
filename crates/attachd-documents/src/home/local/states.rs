//! How far stored files' readings are. Asking begins none.

use attachd_core::{BlobRef, Cid, Error, Result};

use super::{Readings, derivations::Outcome};
use crate::{Reading, ReadingState, extractor::READING};

const FILES_A_QUERY: usize = 100;

impl Readings {
    pub async fn state(&self, blob: &BlobRef) -> Result<ReadingState> {
        Ok(self.states(&[blob]).await?.remove(0))
    }

    /// One for each file.
    pub async fn states(&self, files: &[&BlobRef]) -> Result<Vec<ReadingState>> {
        let mut states = Vec::new();
        for files in files.chunks(FILES_A_QUERY) {
            states.extend(self.settled(files).await?);
        }
        if states.iter().any(|state| matches!(state, ReadingState::Unread)) {
            let under_way = self.owned.open_readings().states().await?;
            for (file, state) in files.iter().zip(&mut states) {
                if let (ReadingState::Unread, Some(stage)) =
                    (&state, under_way.get(&(file.cid, file.mime_type.clone())))
                {
                    *state = ReadingState::UnderWay(*stage);
                }
            }
        }
        Ok(states)
    }

    /// `Unread` for those whose reading has not ended.
    async fn settled(&self, files: &[&BlobRef]) -> Result<Vec<ReadingState>> {
        let cids: Vec<Cid> = files.iter().map(|file| file.cid).collect();
        let recorded = self.owned.derived().all::<Outcome<Reading>>(&cids, READING).await?;
        let state = |file: &&BlobRef| {
            if let Err(error) = self.extractor.check_type(&file.mime_type) {
                return ReadingState::Failed { error: Error::unreadable(error), until: None };
            }
            if self.extractor.is_picture(&file.mime_type) {
                return ReadingState::NotNeeded;
            }
            // What an earlier version made of it stands until the file is read again.
            let current = self.extractor.kind_of_reading(&file.mime_type);
            let own = recorded.iter().filter(|it| it.source == file.cid);
            match own.max_by_key(|it| (it.kind == current, it.outcome.is_made())).map(|it| &it.outcome) {
                Some(Outcome::Made(reading)) => ReadingState::Done(Box::new(reading.clone())),
                Some(Outcome::Failed { message, until, .. }) => {
                    ReadingState::Failed { error: Error::unreadable(message), until: *until }
                }
                None => ReadingState::Unread,
            }
        };
        Ok(files.iter().map(state).collect())
    }
}
