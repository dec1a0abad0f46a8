//! Internal to attachd, with no stable API: how other services are called, and called again.

mod address;
mod trace;

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use reqwest::{ClientBuilder, header::HeaderMap, redirect::Policy};

pub use self::{
    address::{is_azure, key_headers},
    trace::{TRACE_HEADER, TraceParent, own_mark},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Each wait is twice the last.
const FIRST_WAIT: Duration = Duration::from_millis(400);
/// A service that asks for more is not waited for. The user is told of it instead.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Every HTTP client begins as this. Its user adds how long an answer may take.
pub fn client() -> ClientBuilder {
    // A redirect would take a key and a user's files to a host that the operator did not name.
    ClientBuilder::new().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT)
}

/// Whether a failed call is worth making again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Again {
    No,
    Soon,
    /// The service has asked for this wait.
    After(Duration),
}

impl Again {
    /// For a failure that may pass.
    pub fn after(asked: Option<Duration>) -> Self {
        asked.map_or(Self::Soon, Self::After)
    }

    /// How long to wait, if at all. `usual` is nothing once the tries are used up.
    pub fn wait(self, usual: Option<Duration>) -> Option<Duration> {
        match self {
            Self::No => None,
            Self::Soon => usual,
            Self::After(asked) => Some(asked.max(usual?)).filter(|wait| *wait <= LONGEST_WAIT),
        }
    }
}

fn schedule(retries: u32) -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(LONGEST_WAIT).with_max_times(retries as usize)
}

/// The usual waits of so many retries, for a caller that has work to do while it waits.
pub fn waits(retries: u32) -> impl Iterator<Item = Duration> {
    schedule(retries).build()
}

/// Makes a call, and up to `retries` more while `again` says so.
pub async fn retrying<T, E, F>(retries: u32, call: impl FnMut() -> F, again: impl Fn(&E) -> Again) -> Result<T, E>
where
    F: Future<Output = Result<T, E>>,
{
    call.retry(schedule(retries)).adjust(|error, usual| again(error).wait(usual)).await
}

/// The wait that a response asks for.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let value = header("retry-after")?;
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    seconds(value).or_else(|| httpdate::parse_http_date(value).ok().map(until))
}

/// From a number such as `1.5`.
pub fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.trim().parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_and_a_service_may_lengthen_them_up_to_a_limit() {
        assert_eq!(waits(3).map(|wait| wait.as_millis()).collect::<Vec<_>>(), [400, 800, 1600]);
        let asked = |seconds| Again::After(Duration::from_secs(seconds));
        assert_eq!(asked(5).wait(Some(FIRST_WAIT)), Some(Duration::from_secs(5)));
        assert_eq!(asked(31).wait(Some(FIRST_WAIT)), None);
        assert_eq!(asked(5).wait(None), None);
    }
}
