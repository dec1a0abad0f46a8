//! The one place where an error becomes an HTTP status. Each door adds its own envelope.

use attachd_agent::Cause;
use attachd_core::{Error, ErrorKind};
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

pub(super) type ApiResult<T> = Result<T, ApiError>;

/// Travels in the response's extensions to [`super::frame::around`], which writes the body.
#[derive(Debug, Clone)]
pub(crate) struct ApiError {
    pub(super) error: Error,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

/// The body of every error.
#[derive(Serialize, ToSchema)]
pub(super) struct Problem {
    /// A stable code, such as `PayloadTooLarge`.
    #[schema(value_type = String)]
    error: ErrorKind,
    /// What went wrong, fit to show to the user.
    message: String,
}

/// The envelope of a door whose protocol has none for HTTP.
pub(super) fn problem(error: &Error, message: String) -> Response {
    Json(Problem { error: error.kind(), message }).into_response()
}

pub(super) fn status(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::InvalidRequest => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::PayloadTooLarge | ErrorKind::QuotaExceeded => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        ErrorKind::Unreadable => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::BadGateway => StatusCode::BAD_GATEWAY,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::GatewayTimeout => StatusCode::GATEWAY_TIMEOUT,
        ErrorKind::InsufficientStorage => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = status(self.error.kind()).into_response();
        if let Some(wait) = self.error.retry_after() {
            response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).max(1).into());
        }
        if self.error.kind() == ErrorKind::Unauthorized {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        // OpenAI's and Anthropic's SDKs retry every 429 and 5xx, unless they are told not to.
        let is_retried = response.status() == StatusCode::TOO_MANY_REQUESTS || response.status().is_server_error();
        if is_retried && self.error.code().is_some_and(|code| !Cause::of(code).may_pass()) {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
