//! What the server counts, for Prometheus. No label holds anything that a user chose.

use std::{sync::atomic::AtomicU64, time::Duration};

use attachd_core::{Error, Result};
use attachd_store::NewCall;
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
    pub(crate) extractions: Timings,
    pub(crate) turns: Timings,
    pub(crate) running_turns: Gauge,
    pub(crate) received_bytes: Counter,
    tokens: Family<Labels, Counter>,
    cost: Family<Labels, Counter<f64, AtomicU64>>,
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
        let (tokens, cost) = (Family::default(), Family::default());
        registry.register("tokens", "Tokens of calls to models and services. Input includes cached", tokens.clone());
        registry.register("cost", "What those calls cost, by the configured prices", cost.clone());
        Self { registry, requests, extractions, turns, running_turns, received_bytes, tokens, cost }
    }
}

impl Metrics {
    pub(crate) fn count_call(&self, NewCall { door, model, usage, cost, .. }: &NewCall<'_>) {
        let labels = vec![("model", (*model).to_owned()), ("door", door.as_str().to_owned())];
        let cached = usage.cached_input_tokens.unwrap_or(0);
        for (kind, count) in [("input", usage.input_tokens), ("cached", cached), ("output", usage.output_tokens)] {
            self.tokens.get_or_create(&[&labels[..], &[("kind", kind.to_owned())]].concat()).inc_by(count);
        }
        if let Some(cost) = cost {
            self.cost.get_or_create(&labels).inc_by(*cost);
        }
    }

    pub(crate) fn text(&self) -> Result<String> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text).map_err(Error::internal)
    }
}

/// The `outcome` label: `ok`, or the kind of the error.
pub(crate) fn outcome(failure: Option<&Error>) -> String {
    failure.map_or_else(|| "ok".to_owned(), |error| format!("{:?}", error.kind()))
}
