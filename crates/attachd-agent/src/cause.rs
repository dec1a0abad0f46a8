//! Why a model gave no reply. Each door has its own way to say these.

use attachd_core::{Error, ErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The server's key or credentials are missing or wrong.
    BadKey,
    /// The key is good, and may not do this.
    Denied,
    NoCredit,
    RateLimit,
    /// The prompt is longer than the model takes.
    TooLong,
    /// The model is retired or unknown.
    NoModel,
    /// The provider finds fault with the request.
    Invalid,
    Filtered,
    /// The model itself declined.
    Refused,
    Empty,
    Malformed,
    Unreachable,
    Timeout,
    /// A fault of the provider's own.
    Failed,
}

impl Cause {
    const ALL: [Self; 14] = [
        Self::BadKey,
        Self::Denied,
        Self::NoCredit,
        Self::RateLimit,
        Self::TooLong,
        Self::NoModel,
        Self::Invalid,
        Self::Filtered,
        Self::Refused,
        Self::Empty,
        Self::Malformed,
        Self::Unreachable,
        Self::Timeout,
        Self::Failed,
    ];

    /// Its stable name. Where OpenAI has one for the same thing, it is OpenAI's.
    pub fn code(self) -> &'static str {
        match self {
            Self::BadKey => "provider_key_refused",
            Self::Denied => "provider_access_denied",
            Self::NoCredit => "insufficient_quota",
            Self::RateLimit => "rate_limit_exceeded",
            Self::TooLong => "context_length_exceeded",
            Self::NoModel => "model_unavailable",
            Self::Invalid => "invalid_request",
            Self::Filtered => "content_filter",
            Self::Refused => "refusal",
            Self::Empty => "empty_reply",
            Self::Malformed => "malformed_reply",
            Self::Unreachable => "provider_unreachable",
            Self::Timeout => "timeout",
            Self::Failed => "provider_failed",
        }
    }

    /// The cause of an error with this code. An invalid request may have the provider's own code.
    pub fn of(code: &str) -> Self {
        Self::ALL.into_iter().find(|cause| cause.code() == code).unwrap_or(Self::Invalid)
    }

    /// Whether the same request may succeed later, with nothing mended.
    pub fn may_pass(self) -> bool {
        use Cause::*;
        matches!(self, RateLimit | Empty | Malformed | Unreachable | Timeout | Failed)
    }

    pub fn error(self, message: impl std::fmt::Display) -> Error {
        let kind = match self {
            Self::NoCredit | Self::RateLimit => ErrorKind::TooManyRequests,
            Self::TooLong | Self::Invalid | Self::Filtered | Self::Refused => ErrorKind::InvalidRequest,
            Self::Timeout => ErrorKind::GatewayTimeout,
            _ => ErrorKind::BadGateway,
        };
        Error::new(kind, message).with_code(self.code())
    }
}
