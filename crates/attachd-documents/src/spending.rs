//! What a call of a model or a service took.

use attachd_core::{Did, Usage};
use attachd_store::Door;
use serde::{Deserialize, Serialize};

/// What Anthropic and OpenAI charge for a write to the cache, beside plain input.
const CACHE_WRITE_FACTOR: f64 = 1.25;

#[derive(Debug, Clone, Copy, Default)]
pub struct Spent {
    pub usage: Usage,
    /// The provider gave no count, so this is ours.
    pub is_estimate: bool,
}

impl Spent {
    pub fn reported(usage: Usage) -> Self {
        Self { usage, is_estimate: false }
    }

    pub fn estimated(input_tokens: usize, output_tokens: usize) -> Self {
        Self { usage: Usage::new(input_tokens as u64, output_tokens as u64), is_estimate: true }
    }
}

/// For a million tokens, in the operator's currency.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// Default: as `input`.
    pub cached_input: Option<f64>,
    /// For input that the provider writes to its cache. Default: a quarter more than `input`.
    pub cache_write: Option<f64>,
    #[serde(default)]
    pub output: f64,
}

impl Price {
    pub fn is_sound(&self) -> bool {
        let prices = [self.input, self.cached_input.unwrap_or(0.0), self.cache_write.unwrap_or(0.0), self.output];
        prices.iter().all(|it| it.is_finite() && *it >= 0.0)
    }

    pub fn of(&self, usage: Usage) -> f64 {
        let cached = usage.cached_input_tokens.unwrap_or(0);
        let input =
            usage.input_tokens.saturating_sub(cached).saturating_sub(usage.cache_write_tokens) as f64 * self.input;
        let written = usage.cache_write_tokens as f64 * self.cache_write.unwrap_or(self.input * CACHE_WRITE_FACTOR);
        let cached = cached as f64 * self.cached_input.unwrap_or(self.input);
        (input + written + cached + usage.output_tokens as f64 * self.output) / 1e6
    }
}

#[derive(Debug, Clone, Copy)]
pub enum CallKind {
    Model,
    Embedding,
    Transcription,
}

/// Whose a call is, and by which door they came.
#[derive(Debug, Clone)]
pub struct Spender {
    pub user: Did,
    pub door: Door,
}

pub struct Call {
    pub spender: Spender,
    pub kind: CallKind,
    pub model: String,
    pub price: Option<Price>,
    pub spent: Spent,
}
