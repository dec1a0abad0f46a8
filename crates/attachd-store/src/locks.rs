//! Locks by name, within this process.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

#[derive(Clone, Default)]
pub struct Locks(Arc<Mutex<HashMap<String, Weak<Queue<()>>>>>);

impl Locks {
    pub async fn lock(&self, name: &str) -> OwnedMutexGuard<()> {
        self.queue(name).lock_owned().await
    }

    /// Whether anyone waits for a lock that is held.
    pub(crate) fn is_awaited(&self, name: &str) -> bool {
        let all = self.0.lock();
        all.get(name).is_some_and(|queue| queue.strong_count() > 1)
    }

    fn queue(&self, name: &str) -> Arc<Queue<()>> {
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|_, queue| queue.strong_count() > 0);
        }
        let known = all.entry(name.to_owned()).or_default();
        let queue = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&queue);
        queue
    }
}
