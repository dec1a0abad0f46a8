//! The server's one budget of memory, on which requests and turns draw before they hold anything large.

use std::{sync::Arc, time::Duration};

use attachd_core::{Did, Error, ErrorKind, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::{Share, Shares, Want};

const RETRY_TIME: Duration = Duration::from_secs(2);

tokio::task_local! {
    static CURRENT: Allowance;
}

#[derive(Clone)]
pub struct MemoryBudget(Shares);

/// What one request or turn has drawn. It goes back when the last clone is dropped.
#[derive(Clone)]
pub struct Allowance {
    shares: Shares,
    patience: Duration,
    drawn: Arc<Mutex<Drawn>>,
}

#[derive(Default)]
struct Drawn {
    /// Nothing is drawn until this is known, since strangers would share one part and could use it up.
    /// They are bounded by their connections instead.
    user: Option<Did>,
    bytes: u64,
    shares: Vec<Share>,
}

/// Memory that is held while more is asked for. Each use has a ceiling, so that it cannot take what it will need.
#[derive(Debug, Clone, Copy)]
pub enum Use {
    /// The headers and the state of a request or a socket that is open.
    Request,
    /// The buffers of a body that is coming or going.
    Transfer,
    /// A recording, while it is transcribed.
    Recording,
}

impl MemoryBudget {
    pub fn new(megabytes: u64) -> Self {
        Self(Shares::new(megabytes << 20))
    }

    /// Each of its draws waits for at most `patience`.
    pub fn allowance(&self, user: Option<&Did>, patience: Duration) -> Allowance {
        let drawn = Drawn { user: user.cloned(), ..Drawn::default() };
        Allowance { shares: self.0.clone(), patience, drawn: Arc::new(Mutex::new(drawn)) }
    }
}

impl Allowance {
    /// Runs `work`, in which [`Self::current`] is this.
    pub fn scope<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    /// As [`Self::scope`], for one poll of a stream.
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), work)
    }

    /// The allowance of the request that this task serves.
    ///
    /// The store draws on it for whatever it brings into memory, so no route has to remember to.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// For a request whose user has now been identified. It is refused at once if they have too many open.
    pub fn admit(&self, user: &Did, bytes: u64) -> Result<()> {
        self.drawn().user = Some(user.clone());
        let share = self.shares.try_take(self.want(Use::Request, bytes)).ok_or_else(in_use)?;
        self.drawn().shares.push(share);
        Ok(())
    }

    /// The most that it can come to.
    pub fn most(&self) -> u64 {
        self.shares.most()
    }

    /// As [`Self::raise_to`], if that needs no wait.
    pub fn try_raise_to(&self, bytes: u64) -> bool {
        let amount = bytes.saturating_sub(self.drawn().bytes);
        amount == 0 || self.shares.try_take(self.want_for("", amount)).map(|share| self.keep(share, amount)).is_some()
    }

    fn keep(&self, share: Share, amount: u64) {
        let mut drawn = self.drawn();
        drawn.bytes += amount;
        drawn.shares.push(share);
    }

    /// Draws what it lacks of `bytes` in all.
    pub async fn raise_to(&self, bytes: u64) -> Result<()> {
        if bytes > self.most() {
            let message = "The request would take too much of the server's memory. Send fewer or smaller items.";
            return Err(Error::new(ErrorKind::PayloadTooLarge, message));
        }
        let amount = bytes.saturating_sub(self.drawn().bytes);
        if amount == 0 {
            return Ok(());
        }
        self.keep(self.take(self.want_for("", amount)).await?, amount);
        Ok(())
    }

    /// Draws memory that goes back when the share is dropped, which may be before the allowance is.
    pub async fn borrow(&self, purpose: Use, bytes: u64) -> Result<Share> {
        self.take(self.want(purpose, bytes)).await
    }

    fn want(&self, purpose: Use, bytes: u64) -> Want {
        let want = self.want_for(&format!(" {purpose:?}"), bytes);
        match purpose {
            Use::Request => want.within(self.most() / 2),
            Use::Transfer => want.within(self.most() * 2 / 3),
            Use::Recording => want.within(self.most() / 2).slow(true),
        }
    }

    async fn take(&self, want: Want) -> Result<Share> {
        tokio::time::timeout(self.patience, self.shares.take(want)).await.map_err(|_| in_use())
    }

    /// Each `part` of a user's memory is a holder of its own.
    fn want_for(&self, part: &str, bytes: u64) -> Want {
        match &self.drawn().user {
            Some(user) => Want::new(format!("{user}{part}"), bytes),
            None => Want::new("", 0),
        }
    }

    fn drawn(&self) -> MutexGuard<'_, Drawn> {
        self.drawn.lock()
    }
}

fn in_use() -> Error {
    Error::new(ErrorKind::Unavailable, "The server's memory is in use. Try again in a moment.")
        .with_retry_after(RETRY_TIME)
}
