//! The server's one budget of memory, on which requests and turns draw before they hold anything large.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use attachd_core::{Did, Error, ErrorKind, Result};
use attachd_documents::{Share, Shares, Want};

const RETRY_TIME: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Budget(Shares);

/// What one request or turn has drawn. It goes back when the last clone is dropped.
#[derive(Clone)]
pub(crate) struct Allowance {
    budget: Budget,
    holder: String,
    patience: Duration,
    drawn: Arc<Mutex<Drawn>>,
}

#[derive(Default)]
struct Drawn {
    bytes: u64,
    shares: Vec<Share>,
}

impl Budget {
    pub(crate) fn new(megabytes: u64) -> Self {
        Self(Shares::new(megabytes << 20))
    }

    /// All who are not signed in draw as one.
    pub(crate) fn allowance(&self, user: Option<&Did>, patience: Duration) -> Allowance {
        let holder = user.map(Did::to_string).unwrap_or_default();
        Allowance { budget: self.clone(), holder, patience, drawn: Arc::default() }
    }
}

impl Allowance {
    /// The same, for a user who has now been identified.
    pub(crate) fn of(&self, user: &Did) -> Self {
        Self { holder: user.to_string(), ..self.clone() }
    }

    /// The most that it can come to.
    pub(crate) fn most(&self) -> u64 {
        self.budget.0.most()
    }

    /// Draws what it lacks of `bytes` in all.
    pub(crate) async fn raise_to(&self, bytes: u64) -> Result<()> {
        if bytes > self.most() {
            let message = "The request would take too much of the server's memory. Send fewer or smaller items.";
            return Err(Error::new(ErrorKind::PayloadTooLarge, message));
        }
        let drawn = || self.drawn.lock().unwrap_or_else(PoisonError::into_inner);
        let amount = bytes.saturating_sub(drawn().bytes);
        if amount == 0 {
            return Ok(());
        }
        let share = self.budget.0.take(Want { holder: self.holder.clone(), amount, is_slow: false });
        let share = tokio::time::timeout(self.patience, share).await.map_err(|_| {
            Error::new(ErrorKind::Unavailable, "The server's memory is in use. Try again in a moment.")
                .with_retry_after(RETRY_TIME)
        })?;
        let mut drawn = drawn();
        drawn.bytes += amount;
        drawn.shares.push(share);
        Ok(())
    }
}
