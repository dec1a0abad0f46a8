//! The limit on each user's rate of requests. Each node counts its own.

use std::num::NonZeroU32;

use attachd_core::{Did, Error, ErrorKind, Result};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};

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

    /// Counts one request, or refuses it.
    pub(crate) fn count(&self, user: &Did) -> Result<()> {
        self.limiter.check_key(user).map_err(|refusal| {
            let message = format!("You are over the limit of {} requests a minute.", self.per_minute);
            let wait = refusal.wait_time_from(self.limiter.clock().now());
            Error::new(ErrorKind::TooManyRequests, message).with_retry_after(wait)
        })
    }
}
