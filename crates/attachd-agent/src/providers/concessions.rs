//! What is given up when a provider refuses it.
//!
//! A deployment's name may hide its model, and models change faster than attachd. So a refusal of something
//! that attachd chose to send does not fail the turn: the request goes again without it.

use attachd_core::Notice;

use super::fault::Refusal;
use crate::{
    Cause, Model, ProviderKind, Reply,
    request::{Request, steps_mut},
    step::Step,
};

/// They hold for the rest of the turn.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Concessions {
    pub(super) no_cache_marks: bool,
    pub(super) no_encrypted_reasoning: bool,
    /// The output limit goes by its other name.
    pub(super) other_limit_name: bool,
    /// A step whose `reasoning_content` is lost has an empty one.
    pub(super) blank_reasoning: bool,
    /// The model must speak between a tool's answer and a message of the user's.
    pub(super) no_user_after_tool: bool,
}

/// Tells the caller of a setting that the model does not take.
pub(crate) fn ignored(setting: &str, model: &Model) -> Notice {
    Notice::new("setting_ignored", format!("The model {} does not take {setting} here, so it was ignored.", model.id))
}

impl Refusal {
    /// Takes out of `request` what this refusal is about. False if there is no such thing.
    pub(crate) fn concede(&self, model: &Model, request: &mut Request, reply: &mut Reply<'_>) -> bool {
        if self.cause.may_pass() || matches!(self.cause, Cause::BadKey | Cause::NoCredit) {
            return false;
        }
        let words = Words(self.detail.to_lowercase());
        if concede_spelling(&words, request) || concede_thinking(&words, request) {
            return true;
        }
        // OpenAI's callers get what OpenAI would tell them. Others' settings are attachd's translation.
        let is_as_given = model.kind == ProviderKind::OpenAi && !request.options.is_translated;
        let setting = if is_as_given { None } else { concede_setting(&words, request) };
        setting.inspect(|setting| reply.notice(ignored(setting, model))).is_some()
    }

    /// Whether it says that the request has more images than the model takes.
    pub(super) fn is_of_image_count(&self) -> bool {
        const PHRASES: &[&str] = &["at most", "too many", "one image", "number of images", "images per", "maximum of"];
        let words = Words(self.detail.to_lowercase());
        self.cause != Cause::RateLimit && words.has(&["image"]) && words.has(PHRASES) && !words.has(&["token", "pixel"])
    }

    /// How many images to try next, if it refuses the `sent` for their number.
    pub(crate) fn images_taken(&self, sent: usize) -> Option<usize> {
        let detail = self.detail.to_lowercase().replace("one image", "1 image");
        let words: Vec<&str> = detail.split_whitespace().collect();
        let counts = words.windows(2).filter(|pair| pair[1].starts_with("image"));
        let stated = counts.filter_map(|pair| pair[0].parse().ok()).filter(|count| *count < sent).max();
        stated.or((sent > 1).then_some(sent / 2)).filter(|_| self.is_of_image_count())
    }
}

/// A refusal's detail, in lower case.
struct Words(String);

impl Words {
    fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    /// Whether it is the field itself that is refused, rather than its value.
    fn is_unknown_field(&self) -> bool {
        const PHRASES: &[&str] = &[
            "unsupported",
            "not support",
            "n't support",
            "deprecated",
            "unrecognized",
            "unknown",
            "extra input",
            "not permitted",
        ];
        self.has(PHRASES)
    }
}

fn concede_spelling(words: &Words, request: &mut Request) -> bool {
    let concessions = &mut request.concessions;
    let concession = if words.has(&["prompt_cache_breakpoint", "cache_control", "cachepoint", "prompt caching"]) {
        &mut concessions.no_cache_marks
    } else if words.has(&["max_completion_tokens", "max_tokens"]) && words.is_unknown_field() {
        &mut concessions.other_limit_name
    } else if words.has(&["reasoning_content"]) && words.has(&["passed back", "missing"]) {
        &mut concessions.blank_reasoning
    } else if words.has(&["encrypted"]) && words.is_unknown_field() {
        &mut concessions.no_encrypted_reasoning
    } else if words.has(&["after role 'tool'"]) {
        &mut concessions.no_user_after_tool
    } else {
        return false;
    };
    !std::mem::replace(concession, true)
}

/// The thinking of earlier turns goes first, since a provider may need this turn's.
fn concede_thinking(words: &Words, request: &mut Request) -> bool {
    const PHRASES: &[&str] =
        &["signature", "encrypted", "`thinking` block", "reasoning_content", "'reasoning'", "item with id"];
    if !words.has(PHRASES) {
        return false;
    }
    let turn_start = request.turn_start();
    let (earlier, current) = request.entries.split_at_mut(turn_start);
    for entries in [earlier, current] {
        if steps_mut(entries).any(|step| step.has_state()) {
            steps_mut(entries).for_each(Step::forget_state);
            return true;
        }
    }
    false
}

fn concede_setting(words: &Words, request: &mut Request) -> Option<&'static str> {
    let options = &mut request.options;
    if !words.is_unknown_field() && !words.has(&["cannot both", "may not be", "may only be", "input should be"]) {
        None
    } else if words.has(&["top_p", "topp"]) && options.top_p.is_some() {
        options.top_p = None;
        Some("top_p")
    } else if words.has(&["temperature"]) && options.temperature.is_some() {
        options.temperature = None;
        Some("temperature")
    } else if words.has(&["thinking", "effort"]) && options.effort.is_some() {
        options.effort = None;
        Some("reasoning_effort")
    } else if words.has(&["tool_choice", "toolchoice"]) && options.forces_a_call() {
        options.tool_choice = None;
        Some("tool_choice")
    } else {
        None
    }
}
