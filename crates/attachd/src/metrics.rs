//! What the server counts, for Prometheus. No label holds anything that a user chose.

use std::time::Duration;

use attachd_core::{Error, Result};
use attachd_documents::Observer;
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Registry, Unit},
};
use serde::{Deserialize, Serialize};

const SECONDS: [f64; 10] = [0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0];

/// The `metrics` section of the configuration. With neither key, `/metrics` is closed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The bearer token that opens it.
    pub(crate) token: String,
    pub(crate) public: bool,
}

type Labels = Vec<(&'static str, String)>;

/// Durations, and with them their count, by label.
pub(crate) struct Timings(Family<Labels, Histogram, fn() -> Histogram>);

impl Timings {
    pub(crate) fn observe(&self, labels: Labels, took: Duration) {
        self.0.get_or_create(&labels).observe(took.as_secs_f64());
    }
}

pub(crate) struct Metrics {
    registry: Registry,
    pub(crate) requests: Timings,
    extractions: Timings,
    pub(crate) turns: Timings,
    pub(crate) running_turns: Gauge,
    received_bytes: Counter,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("attachd");
        let mut timings = |name: &str, help: &str| {
            let timings = Timings(Family::new_with_constructor(|| Histogram::new(SECONDS)));
            registry.register_with_unit(name, help, Unit::Seconds, timings.0.clone());
            timings
        };
        let requests = timings("request", "Time to an HTTP response's headers");
        let extractions = timings("extraction", "Time to read a file's text, the wait for a worker included");
        let turns = timings("turn", "Time to write a reply");
        let (running_turns, received_bytes) = (Gauge::default(), Counter::default());
        registry.register("running_turns", "Replies under way on this node", running_turns.clone());
        registry.register_with_unit("received", "Files taken in, by any door", Unit::Bytes, received_bytes.clone());
        Self { registry, requests, extractions, turns, running_turns, received_bytes }
    }
}

impl Metrics {
    pub(crate) fn text(&self) -> Result<String> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text).map_err(Error::internal)
    }
}

impl Observer for Metrics {
    fn received(&self, bytes: u64) {
        self.received_bytes.inc_by(bytes);
    }

    fn extracted(&self, failure: Option<&Error>, took: Duration) {
        self.extractions.observe(vec![("outcome", outcome(failure))], took);
    }
}

/// The `outcome` label: `ok`, or the kind of the error.
pub(crate) fn outcome(failure: Option<&Error>) -> String {
    failure.map_or_else(|| "ok".to_owned(), |error| format!("{:?}", error.kind()))
}
