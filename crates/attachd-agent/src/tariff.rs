//! What a model counts for text and for images.
//!
//! Budgets are in the tokens of one real tokenizer. A margin turns those into another model's: at first by its
//! family, and then by what its provider reports.

use std::collections::VecDeque;

use crate::{ProviderKind, providers::Family};
use parking_lot::Mutex;

/// A shorter prompt is mostly its provider's framing.
const TELLING_TOKENS: usize = 1000;
/// A report outside these percentages of our count is of something else, such as a prompt that was cached.
const BELIEVABLE: std::ops::RangeInclusive<usize> = 70..=300;
const REPORTS_KEPT: usize = 32;
const LEAST_MARGIN: usize = 105;
/// The margin moves in steps, so that a prompt is planned alike from turn to turn.
const MARGIN_STEP: usize = 15;

/// A model's prices at one moment.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tariff {
    /// The model's tokens for a hundred of ours.
    margin: usize,
    images: ImageRule,
}

/// How a provider's documentation prices an image.
#[derive(Debug, Clone, Copy)]
enum ImageRule {
    /// `percent` of a token for each square of `side` pixels. An image with more than `most` is scaled down.
    Patches { side: usize, most: usize, percent: usize },
    /// 85, and 170 for each square of 512 pixels once the shorter side is at most 768.
    OpenAiTiles,
    /// Gemini 3 counts 1,120 for any image. Earlier ones count 258 for each tile.
    Gemini,
}

/// Learns a model's margin.
pub(crate) struct Meter {
    first: Tariff,
    /// The latest ratios of the provider's count to ours, in percent.
    reports: Mutex<VecDeque<usize>>,
}

impl Meter {
    pub(crate) fn new(kind: ProviderKind, family: Family) -> Self {
        let patches = |side, most, percent| ImageRule::Patches { side, most, percent };
        let (margin, images) = match family {
            _ if kind == ProviderKind::Gemini => (120, ImageRule::Gemini),
            Family::Claude(_) if family.is_claude_from((4, 7)) => (165, patches(28, 4784, 100)),
            Family::Claude(_) => (120, patches(28, 1600, 100)),
            Family::Gpt(_) if family.is_gpt_from((5, 5)) => (LEAST_MARGIN, patches(32, 10_000, 120)),
            Family::Gpt(_) if family.is_gpt_from((4, 1)) => (LEAST_MARGIN, patches(32, 1536, 162)),
            Family::Gpt(_) | Family::OSeries => (LEAST_MARGIN, ImageRule::OpenAiTiles),
            Family::Unknown => (115, patches(28, 1600, 100)),
        };
        Self { first: Tariff { margin, images }, reports: Mutex::default() }
    }

    /// The margin covers the dearest of the latest prompts.
    pub(crate) fn tariff(&self) -> Tariff {
        let reports = self.reports.lock();
        let stepped = |ratio: &usize| (ratio + 2).next_multiple_of(MARGIN_STEP).max(LEAST_MARGIN);
        Tariff { margin: reports.iter().max().map_or(self.first.margin, stepped), ..self.first }
    }

    /// Hears that the provider `reported` so many for a prompt of `counted` of our tokens, and `images` of its own.
    pub(crate) fn hear(&self, counted: usize, images: usize, reported: usize) {
        let ratio = reported.saturating_sub(images).saturating_mul(100) / counted.max(1);
        if counted < TELLING_TOKENS.max(images) || !BELIEVABLE.contains(&ratio) {
            return;
        }
        let mut reports = self.reports.lock();
        reports.push_front(ratio);
        reports.truncate(REPORTS_KEPT);
    }
}

impl Tariff {
    pub(crate) fn of_unknown_model() -> Self {
        Meter::new(ProviderKind::Preview, Family::Unknown).first
    }

    /// Our tokens that are as many as `tokens` of the model's.
    pub(crate) fn ours(self, tokens: usize) -> usize {
        tokens.saturating_mul(100) / self.margin
    }

    /// The model's tokens for an image.
    pub(crate) fn image(self, width: u32, height: u32) -> usize {
        let (short, long) = (width.min(height).max(1) as usize, width.max(height).max(1) as usize);
        match self.images {
            ImageRule::Patches { side, most, percent } => {
                // Some models scale a small image up.
                ((short.div_ceil(side) * long.div_ceil(side)).min(most) * percent / 100).max(256)
            }
            ImageRule::OpenAiTiles => {
                let scaled = short.min(768);
                85 + 170 * scaled.div_ceil(512) * (long * scaled / short).min(2048).div_ceil(512)
            }
            ImageRule::Gemini => {
                let tile = (short * 2 / 3).clamp(256, 768);
                (258 * short.div_ceil(tile) * long.div_ceil(tile)).max(1120)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_costs_what_its_provider_says() {
        let cost = |model| Meter::new(ProviderKind::OpenAi, Family::of(model)).tariff().image(1024, 1024);
        assert_eq!([cost("gpt-4o"), cost("gpt-4.1-mini"), cost("claude-sonnet-5")], [765, 1658, 1369]);
    }

    #[test]
    fn the_margin_follows_believable_reports() {
        let meter = Meter::new(ProviderKind::Ollama, Family::Unknown);
        for (counted, reported, ours) in [(100, 250, 1565), (5000, 12, 1565), (5000, 5000, 1714), (5000, 8500, 1000)] {
            meter.hear(counted, 0, reported);
            assert_eq!(meter.tariff().ours(1800), ours, "{reported} for {counted}");
        }
    }
}
