//! What each generation of Claude takes, from Anthropic or from Bedrock.

use attachd_core::Usage;
use serde::Serialize;

use super::{NO_THINKING, messages::Prefill};
use crate::{
    Options, ToolChoice,
    options::Effort,
    providers::{Family, Fault, Stop},
    request::{Entry, Request},
};

const MIN_THINKING_BUDGET: u64 = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Thinking {
    Adaptive,
    Enabled {
        budget_tokens: u64,
    },
    Disabled,
    /// How the newer Sonnets turn it off.
    BetweenTools,
}

/// A model whose name tells nothing is taken for a current one, until it refuses something.
#[derive(Clone, Copy)]
pub(super) struct Claude {
    pub(super) family: Family,
    is_haiku: bool,
    is_sonnet: bool,
}

impl Claude {
    pub(super) fn of(model: &str) -> Self {
        let name = model.to_lowercase();
        Self { family: Family::of(model), is_haiku: name.contains("haiku"), is_sonnet: name.contains("sonnet") }
    }

    /// Takes out what this generation refuses, and names it.
    pub(super) fn adapt(self, request: &mut Request) -> Vec<&'static str> {
        let (family, mut lost) = (self.family, Vec::new());
        let options = &mut request.options;
        if options.forces_a_call() && self.always_thinks() {
            // The nearest thing is to offer nothing else.
            if let Some(ToolChoice::Named(name)) = options.tool_choice.take() {
                request.tools.retain(|tool| tool.name == name);
            }
            lost.push("tool_choice");
        }
        if options.effort == Some(Effort::None) && self.cannot_stop_thinking() {
            lost.push(NO_THINKING);
        }
        let wants_thinking = options.effort.as_ref().is_some_and(|effort| *effort != Effort::None);
        let has_no_room = options.output_limit.is_some_and(|limit| limit <= MIN_THINKING_BUDGET);
        let cannot_think = family.is_claude_before((3, 7))
            || (family.is_claude_before((4, 6)) && has_no_room)
            || (family.is_claude_before((5, 0)) && options.forces_a_call());
        if wants_thinking && cannot_think {
            options.effort = None;
            lost.push("reasoning_effort");
        }
        let takes_no_sampling = family.is_claude_from((4, 7)) || (wants_thinking && !cannot_think);
        if takes_no_sampling && options.temperature.take().is_some() {
            lost.push("temperature");
        }
        let takes_one_only = family.is_claude_from((4, 1)) && options.temperature.is_some();
        if (takes_no_sampling || takes_one_only) && options.top_p.take().is_some() {
            lost.push("top_p");
        }
        lost
    }

    /// The limit to send when there is none, which is the lowest of the generation's models.
    pub(super) fn usual_output_limit(self) -> u64 {
        match self.family {
            Family::Claude((3, 0)) => 4096,
            Family::Claude((3, 5)) => 8192,
            Family::Claude((4, 0 | 1)) => 32_000,
            _ => 64_000,
        }
    }

    pub(super) fn prefill(self) -> Prefill {
        if self.family.is_claude_before((4, 6)) { Prefill::Taken } else { Prefill::Refused }
    }

    pub(super) fn thinking(self, request: &Request, output_limit: u64) -> Option<Thinking> {
        match request.options.effort.as_ref()? {
            Effort::None if self.always_thinks() && !self.cannot_stop_thinking() => Some(Thinking::BetweenTools),
            Effort::None if self.always_thinks() || self.family.is_claude_before((3, 7)) => None,
            Effort::None => Some(Thinking::Disabled),
            _ if !self.family.is_claude_before((4, 6)) => Some(Thinking::Adaptive),
            // With a budget, a tool loop must have begun with thinking, and this one's is lost.
            _ if begins_without_thinking(request) => None,
            effort => {
                let budget_tokens = effort.budget().min(output_limit / 2).max(MIN_THINKING_BUDGET);
                Some(Thinking::Enabled { budget_tokens })
            }
        }
    }

    pub(super) fn effort(self, request: &Request) -> Option<Effort> {
        match request.options.effort.clone()? {
            _ if self.family.is_claude_before((4, 6)) => None,
            Effort::None if !self.cannot_stop_thinking() => None,
            Effort::None | Effort::Minimal => Some(Effort::Low),
            Effort::XHigh if self.family.is_claude_before((4, 7)) => Some(Effort::High),
            effort => Some(effort),
        }
    }

    /// It takes neither `disabled` nor a forced call.
    fn always_thinks(self) -> bool {
        self.family.is_claude_from((5, 1)) && !(self.is_haiku && self.family.is_claude_before((5, 6)))
    }

    fn cannot_stop_thinking(self) -> bool {
        self.always_thinks() && !self.is_sonnet
    }
}

fn begins_without_thinking(request: &Request) -> bool {
    matches!(request.entries.get(request.turn_start()), Some(Entry::Assistant(step)) if !step.has_state())
}

/// How a step ended, by Anthropic's name for it or Bedrock's.
pub(super) fn stop(reason: &str) -> Result<Stop, Fault> {
    match reason {
        "max_tokens" | "length" | "pause_turn" => Ok(Stop::Length),
        "model_context_window_exceeded" => Ok(Stop::ContextFull),
        "refusal" | "content_filtered" | "guardrail_intervened" => Ok(Stop::Filtered(reason.to_owned())),
        _ if ["malformed", "failed", "error"].iter().any(|word| reason.contains(word)) => {
            Err(Fault::Malformed(reason.to_owned()))
        }
        // Compatible servers have their own words for a natural end.
        _ => Ok(Stop::Natural),
    }
}

/// `input` has the plain tokens, those read from the cache, and those written to it.
pub(super) fn usage(input: [Option<u32>; 3], output: u32) -> Usage {
    let [plain, read, written] = input.map(|tokens| u64::from(tokens.unwrap_or(0)));
    Usage::new(plain + read + written, output.into()).with_cached(read).with_cache_writes(written)
}

/// A setting that neither Anthropic's API nor Bedrock's has.
pub(super) fn unsupported(options: &Options) -> Option<&'static str> {
    let any_json = options.wants_any_json().then_some("response_format");
    options.seed_and_penalties().pop().or(any_json).or(options.untranslatable())
}
