//! The server's own work that takes CPU time: off the request threads, and shared out by user.

use attachd_core::{Did, Error, Result};

use crate::{Shares, Want};

/// One user's share of the processor.
#[derive(Clone)]
pub struct Cores {
    shares: Shares,
    holder: String,
}

impl Default for Cores {
    /// For all who are not signed in.
    fn default() -> Self {
        // With two, one is kept for another user.
        let count = std::thread::available_parallelism().map_or(2, |count| count.get().max(2));
        Self { shares: Shares::new(count as u64), holder: String::new() }
    }
}

impl Cores {
    pub fn of(&self, user: &Did) -> Self {
        Self { shares: self.shares.clone(), holder: user.to_string() }
    }

    /// Waits for a core, and runs `work` on a thread of its own.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let core = self.shares.take(Want::new(&self.holder, 1)).await;
        // The work runs on if its caller hangs up, and so keeps the core.
        let holding_core = move || {
            let _until_the_end = core;
            work()
        };
        tokio::task::spawn_blocking(holding_core).await.map_err(Error::internal)
    }
}
