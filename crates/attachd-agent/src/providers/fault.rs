//! A provider's failure: what kind it is, and whether to try again.

use std::{io, time::Duration};

use attachd_outbound::{Again, asked_wait, seconds};
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::framing::start_of_body;
use crate::Cause;

const MAX_ERROR_BYTES: usize = 64 << 10;
/// The body of an error follows its status at once, or is not worth waiting for.
const ERROR_BODY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DETAIL_CHARS: usize = 1000;
#[derive(Debug)]
pub(crate) enum Fault {
    Unreachable,
    NoCredentials,
    /// It sent nothing for this long.
    Silent(Duration),
    /// The stream ended before the step did.
    Broken,
    /// It does not speak the API.
    Unparsable,
    /// The provider says that its model failed, for this reason.
    Malformed(String),
    /// It sent this, which is past a limit.
    TooLarge(&'static str),
    Empty,
    Refused(Box<Refusal>),
}

/// The provider said no, by its status or in its stream.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub(crate) cause: Cause,
    /// `None` inside a stream.
    pub(crate) status: Option<u16>,
    /// In the provider's words, which may quote a key or the prompt.
    pub(crate) detail: String,
    pub(super) code: Option<String>,
    pub(super) param: Option<String>,
    pub(super) retry_after: Option<Duration>,
    /// It says that another try is of no use.
    is_final: bool,
}

impl Fault {
    pub(crate) async fn of_response(response: reqwest::Response) -> Self {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = tokio::time::timeout(ERROR_BODY_TIMEOUT, start_of_body(response, MAX_ERROR_BYTES)).await;
        let body = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        let mut refusal = Refusal::new(Some(status), &body, header(&headers, "x-amzn-errortype"));
        refusal.retry_after = asked_wait(&headers).or(refusal.retry_after);
        refusal.is_final = header(&headers, "x-should-retry") == Some("false") || matches!(status, ..400 | 501 | 505);
        Self::Refused(Box::new(refusal))
    }

    /// An error event. `kind` is its type, where that stands outside its body.
    pub(super) fn in_stream(body: &Value, kind: Option<&str>) -> Self {
        Self::Refused(Box::new(Refusal::new(None, body, kind)))
    }

    pub(crate) fn cause(&self) -> Cause {
        match self {
            Self::Refused(refusal) => refusal.cause,
            Self::Unreachable => Cause::Unreachable,
            Self::NoCredentials => Cause::BadKey,
            Self::Silent(_) => Cause::Timeout,
            Self::Broken => Cause::Failed,
            Self::Unparsable | Self::Malformed(_) | Self::TooLarge(_) => Cause::Malformed,
            Self::Empty => Cause::Empty,
        }
    }

    pub(crate) fn again(&self) -> Again {
        match self {
            Self::Unreachable | Self::Broken => Again::Soon,
            Self::Refused(refusal) if refusal.cause.may_pass() && !refusal.is_final && !refusal.is_of_image_count() => {
                Again::after(refusal.retry_after)
            }
            _ => Again::No,
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        match error {
            _ if error.is_connect() || error.is_builder() => Self::Unreachable,
            _ if error.is_timeout() => Self::Silent(Duration::ZERO),
            _ => Self::Broken,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        error.downcast::<reqwest::Error>().map_or(Self::Broken, Self::from)
    }
}

impl Refusal {
    /// Reads any provider's error body.
    fn new(status: Option<u16>, body: &Value, kind: Option<&str>) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let places = [&error["message"], &error["Message"], &error["error"], &error["detail"], error];
        let detail = places.into_iter().find_map(Value::as_str).unwrap_or_default();
        let detail: String = detail.chars().take(MAX_DETAIL_CHARS).collect();
        let details = error["details"].as_array().map(Vec::as_slice).unwrap_or_default();

        let reasons = details.iter().map(|detail| &detail["reason"]);
        let names = [&error["code"], &error["type"], &error["status"]].into_iter().chain(reasons);
        let names = names.filter_map(Value::as_str).chain(kind);
        // AWS puts a namespace after the name.
        let mut codes: Vec<String> = names.filter_map(|name| Some(name.split(':').next()?.to_lowercase())).collect();
        if details.iter().any(is_daily_quota) {
            codes.push("insufficient_quota".to_owned());
        }
        let inner_status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let signs = Signs { status: status.or(inner_status), codes, words: detail.to_lowercase() };
        Self {
            cause: signs.cause(),
            status,
            detail,
            code: error["code"].as_str().map(str::to_owned),
            param: error["param"].as_str().map(str::to_owned),
            retry_after: details.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)),
            is_final: false,
        }
    }
}

/// Gemini words a day's quota as it does a minute's, and asks for the same short wait.
fn is_daily_quota(detail: &Value) -> bool {
    let violations = detail["violations"].as_array().into_iter().flatten();
    violations.filter_map(|violation| violation["quotaId"].as_str()).any(|quota| quota.contains("PerDay"))
}

/// What there is to tell a refusal's cause by, in lower case. No provider has a code for every cause.
struct Signs {
    status: Option<u16>,
    codes: Vec<String>,
    words: String,
}

impl Signs {
    fn cause(&self) -> Cause {
        match self.status {
            _ if self.is_no_credit() => Cause::NoCredit,
            _ if self.is_bad_key() => Cause::BadKey,
            // One request that is over a minute's tokens will never pass as it is.
            _ if self.blames_request(&["request too large"]) => Cause::TooLong,
            _ if self.is_rate_limit() => Cause::RateLimit,
            _ if self.is_too_long() => Cause::TooLong,
            _ if self.is_filtered() => Cause::Filtered,
            _ if self.is_no_model() => Cause::NoModel,
            Some(403) => Cause::Denied,
            Some(400 | 422) => Cause::Invalid,
            Some(408 | 409 | 424 | 500..) => Cause::Failed,
            // Nothing but a wrong address explains the rest.
            Some(300..) => Cause::NoModel,
            _ if self.has(&["permission_error", "accessdeniedexception"]) => Cause::Denied,
            _ if self.has(&["invalid_request_error", "validationexception"]) => Cause::Invalid,
            _ => Cause::Failed,
        }
    }

    fn has(&self, codes: &[&str]) -> bool {
        self.codes.iter().any(|code| codes.contains(&code.as_str()))
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase))
    }

    /// The same words from a gateway or a server in trouble are about something else.
    fn blames_request(&self, phrases: &[&str]) -> bool {
        self.status.is_none_or(|status| status < 500 && status != 408) && self.says(phrases)
    }

    fn is_no_credit(&self) -> bool {
        const CODES: &[&str] = &[
            "insufficient_quota",
            "billing_error",
            "billing_hard_limit_reached",
            "billing_not_active",
            "billing_disabled",
            "budget_exceeded",
        ];
        const PHRASES: &[&str] = &[
            "credit balance",
            "insufficient balance",
            "insufficient credit",
            "credits are depleted",
            "api usage limits",
            "spending cap",
            "key limit exceeded",
            "invalid_payment_instrument",
        ];
        self.status == Some(402) || self.has(CODES) || self.blames_request(PHRASES)
    }

    fn is_bad_key(&self) -> bool {
        const CODES: &[&str] = &[
            "invalid_api_key",
            "authentication_error",
            "api_key_invalid",
            "unauthenticated",
            "unrecognizedclientexception",
            "invalidsignatureexception",
            "incompletesignatureexception",
            "expiredtokenexception",
            "missingauthenticationtokenexception",
        ];
        const PHRASES: &[&str] = &[
            "api key not valid",
            "api key expired",
            "invalid api key",
            "incorrect api key",
            "reported as leaked",
            "authentication failed",
            "security token",
            "bearer token has expired",
            "signature we calculated",
        ];
        self.status == Some(401) || self.has(CODES) || self.blames_request(PHRASES)
    }

    fn is_rate_limit(&self) -> bool {
        const CODES: &[&str] = &[
            "rate_limit_exceeded",
            "rate_limit_error",
            "too_many_requests",
            "resource_exhausted",
            "throttlingexception",
            "servicequotaexceededexception",
        ];
        self.status == Some(429) || self.has(CODES)
    }

    fn is_too_long(&self) -> bool {
        const CODES: &[&str] = &["context_length_exceeded", "exceed_context_size_error", "request_too_large"];
        const OF_CONTEXT: &[&str] = &["context length", "context window", "context size", "context limit"];
        const OF_SIZE: &[&str] = &[
            "prompt length",
            "too long",
            "too many tokens",
            "too many input tokens",
            "token count",
            "tokens exceed",
            "payload size exceeds",
        ];
        const OF_ANOTHER_THING: &[&str] = &[
            "string too long",
            "array too long",
            "took too long",
            "name",
            "max_tokens",
            "output",
            "completion_tokens",
        ];
        // Local servers say the first with a 500.
        let is_of_context = self.status.is_none_or(|status| status <= 500) && self.says(OF_CONTEXT);
        let is_of_size = self.blames_request(OF_SIZE) && !self.says(OF_ANOTHER_THING);
        self.status == Some(413) || self.has(CODES) || is_of_context || is_of_size
    }

    fn is_filtered(&self) -> bool {
        let is_policy = |code: &String| code.ends_with("_policy") || code.ends_with("_policy_violation");
        self.has(&["content_filter", "invalid_prompt"]) || self.codes.iter().any(is_policy)
    }

    fn is_no_model(&self) -> bool {
        const CODES: &[&str] = &["model_not_found", "model_decommissioned", "not_found_error", "deploymentnotfound"];
        const PHRASES: &[&str] = &["model identifier is invalid", "end of its life", "not a valid model"];
        matches!(self.status, Some(404 | 410)) || self.has(CODES) || self.blames_request(PHRASES)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
