//! The limit on each user's rate of requests. Each node counts its own.

use std::num::NonZeroU32;

use attachd_core::{Did, Error, ErrorKind, Result};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

use crate::account::Account;

pub(crate) struct Rate {
    per_minute: NonZeroU32,
    limiter: DefaultKeyedRateLimiter<Did>,
}

impl Rate {
    pub(crate) fn new(per_minute: NonZeroU32) -> Self {
        Self { per_minute, limiter: RateLimiter::keyed(Quota::per_minute(per_minute)) }
    }

    pub(crate) fn forget_idle_users(&self) {
        self.limiter.retain_recent();
    }
}

impl Account {
    /// Counts one request, or refuses it.
    pub(crate) fn count_request(&self) -> Result<()> {
        let Some(Rate { per_minute, limiter }) = &self.app.rate else { return Ok(()) };
        limiter.check_key(&self.user.did).map_err(|refusal| {
            let message = format!("You are over the limit of {per_minute} requests a minute.");
            Error::new(ErrorKind::TooManyRequests, message)
                .with_retry_after(refusal.wait_time_from(limiter.clock().now()))
        })
    }
}
