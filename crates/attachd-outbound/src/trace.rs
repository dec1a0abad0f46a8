//! What a call tells of where it comes from.

use std::sync::LazyLock;

pub const TRACE_HEADER: &str = "traceparent";
/// The digits of its version, its trace's id, its parent's id and its flags.
const FIELD_LENGTHS: [usize; 4] = [2, 32, 16, 2];

tokio::task_local! {
    static CURRENT: Option<TraceParent>;
}

/// A caller's `traceparent`, of W3C Trace Context. attachd exports no spans, so it goes on unchanged.
#[derive(Debug, Clone)]
pub struct TraceParent(String);

impl TraceParent {
    pub fn parse(header: &str) -> Option<Self> {
        let is_hex = header.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'));
        (is_hex && header.split('-').map(str::len).eq(FIELD_LENGTHS)).then(|| Self(header.to_owned()))
    }

    /// That of the request that this task serves.
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    /// Runs `work` as a part of `trace`.
    pub fn scope<F: Future>(trace: Option<Self>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(trace, work)
    }

    pub fn trace_id(&self) -> &str {
        self.0.split('-').nth(1).unwrap_or_default()
    }

    /// Makes a request a part of the current trace, if there is one.
    pub fn pass_on(headers: &mut reqwest::header::HeaderMap) {
        if let Some(value) = Self::current().and_then(|trace| trace.0.parse().ok()) {
            headers.insert(TRACE_HEADER, value);
        }
    }
}

/// This process, as it stands in the `Via` of a request to a model. By it a server knows a request of its own.
pub fn own_mark() -> &'static str {
    static MARK: LazyLock<String> = LazyLock::new(|| format!("1.1 attachd-{:016x}", rand::random::<u64>()));
    &MARK
}
