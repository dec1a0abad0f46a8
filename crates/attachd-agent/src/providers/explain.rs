//! How the user is told of a provider's failure.

use attachd_core::Error;

use super::{Fault, fault::Refusal};
use crate::{Cause, Model, ProviderKind, request::Request};

const MAX_SAID_CHARS: usize = 300;
/// This much of a secret or of the prompt makes a quotation.
const SECRET_RUN: usize = 8;
const PROMPT_RUN: usize = 24;

impl Fault {
    pub(crate) fn explain(self, model: &Model, request: &Request) -> Error {
        let cause = self.cause();
        let what = match self {
            Self::Refused(refusal) => return refusal.explain(model, request),
            Self::Unreachable => "cannot be reached. Check that it is running.".to_owned(),
            Self::NoCredentials => {
                let mend = "Set AWS_BEARER_TOKEN_BEDROCK, or give the server AWS access keys, a profile or a role.";
                format!("needs credentials, and none were found. {mend}")
            }
            Self::Silent(time) => {
                let limit = format!("the limit of {} seconds (turns.silence_seconds)", time.as_secs());
                format!("timed out: it sent nothing for {limit}.")
            }
            Self::Broken => "broke off its reply.".to_owned(),
            Self::Unparsable => {
                "sent a malformed reply, which is not in the form of its API. Check its base_url.".to_owned()
            }
            Self::Malformed(reason) => format!("failed to generate a reply.{}", safe_detail(&reason, model, request)),
            Self::TooLarge(what) => format!("sent {what}, which is past the limit."),
            Self::Empty => "sent an empty reply. Try again, or reword the message.".to_owned(),
        };
        cause.error(format!("The provider of the model {} {what}", model.id))
    }
}

impl Refusal {
    fn explain(self, model: &Model, request: &Request) -> Error {
        let what = match self.cause {
            Cause::BadKey => "refused the server's API key",
            Cause::Denied => "denied the server access",
            Cause::NoCredit => "says that the server's account has no credit or quota left",
            Cause::RateLimit => "is over its rate limit",
            Cause::TooLong => "found the prompt too long for the model's context",
            Cause::NoModel => "does not know the model, or is not at that base_url",
            Cause::Filtered => "refused the request by its content filter",
            Cause::Invalid => "refused the request",
            _ => "failed",
        };
        let status = self.status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
        let mut message = format!("The provider of the model {} {what}{status}.", model.id);
        message += &self.advice(model).map(|advice| format!(" {advice}")).unwrap_or_default();
        // Providers quote a wrong key with its middle hidden, and AWS quotes what was signed.
        if self.cause != Cause::BadKey {
            message += &safe_detail(&self.detail, model, request);
        }
        let mut error = self.cause.error(message);
        if let Some(wait) = self.retry_after.filter(|_| self.cause.may_pass()) {
            error = error.with_retry_after(wait);
        }
        let is_fit = |name: &String| is_identifier(name) && !has_secret(name, model);
        if matches!(self.cause, Cause::Invalid | Cause::TooLong | Cause::Filtered) {
            if let Some(param) = self.param.filter(is_fit) {
                error = error.with_field(as_the_caller_names_it(&param));
            }
            if let Some(code) = self.code.filter(|code| is_fit(code) && Cause::of(code) == self.cause) {
                error = error.with_code(code);
            }
        }
        error
    }

    fn advice(&self, model: &Model) -> Option<String> {
        match self.cause {
            Cause::NoModel if model.kind == ProviderKind::Ollama => {
                Some(format!("Run `ollama pull {}`, or change {}.", model.endpoint.model, model.chosen_by))
            }
            Cause::NoModel => {
                let (name, setting) = (&model.endpoint.model, &model.chosen_by);
                Some(format!("{name} may be retired: set {setting} to a current model."))
            }
            Cause::TooLong => Some("Send less, or lower models[].context_tokens.".to_owned()),
            Cause::Invalid if self.detail.contains("v1/responses") => Some("Set models[].api to responses.".to_owned()),
            Cause::RateLimit => {
                let seconds = self.retry_after?.as_secs_f64().ceil();
                (seconds > 1.0).then(|| format!("Try again in {seconds} seconds."))
            }
            _ => None,
        }
    }
}

/// A provider's words as a sentence to append, or nothing if they quote a secret or the prompt.
pub(crate) fn safe_detail(detail: &str, model: &Model, request: &Request) -> String {
    let said: String = detail.trim().chars().take(MAX_SAID_CHARS).collect();
    if said.is_empty() || has_secret(detail, model) || quotes(&said, request) {
        return String::new();
    }
    format!(" It said: {said}")
}

fn has_secret(text: &str, model: &Model) -> bool {
    let is_quoted = |secret: &String| {
        let mut runs = secret.as_bytes().windows(SECRET_RUN.min(secret.len()));
        let end = secret.get(secret.len().saturating_sub(4)..).unwrap_or(secret);
        let is_masked = ["*", ".", "…"].iter().any(|mask| text.contains(&format!("{mask}{end}")));
        is_masked || runs.any(|run| text.as_bytes().windows(run.len()).any(|window| window == run))
    };
    model.endpoint.secrets.iter().any(is_quoted)
}

fn quotes(detail: &str, request: &Request) -> bool {
    let starts = detail.char_indices().map(|(start, _)| start).step_by(4);
    let mut runs = starts.filter_map(|start| detail.get(start..detail.ceil_char_boundary(start + PROMPT_RUN)));
    runs.any(|run| run.len() >= PROMPT_RUN && request.texts().any(|text| text.contains(run)))
}

fn is_identifier(name: &str) -> bool {
    name.len() <= 100 && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.[]".contains(&byte))
}

/// Callers write Chat Completions, whichever of OpenAI's APIs their request went on by.
fn as_the_caller_names_it(param: &str) -> &str {
    match param {
        "input" => "messages",
        "max_output_tokens" => "max_completion_tokens",
        "reasoning.effort" => "reasoning_effort",
        "text.verbosity" => "verbosity",
        _ if param.starts_with("text.format") => "response_format",
        _ => param,
    }
}
