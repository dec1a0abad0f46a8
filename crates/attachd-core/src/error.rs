use std::{fmt, io, time::Duration};

use crate::Cause;

/// The result of any attachd operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that a caller acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed.
    InvalidRequest,
    /// No valid credential came with the request.
    Unauthorized,
    /// The caller is known, and may not do this.
    Forbidden,
    /// There is no such thing, or it is another user's.
    NotFound,
    /// The request stopped arriving.
    RequestTimeout,
    /// The thing is not in a state that allows this.
    Conflict,
    /// The input is over a size limit.
    PayloadTooLarge,
    /// The user's storage quota is used up.
    QuotaExceeded,
    /// Nothing here takes this type of file.
    UnsupportedMediaType,
    /// The file is of a known type, and cannot be read.
    Unreadable,
    /// The user is over a limit of rate or concurrency.
    TooManyRequests,
    /// A fault of the server itself.
    Internal,
    /// A service that the server relies on gave a bad answer, or none.
    BadGateway,
    /// The server is overloaded, or its storage is out of reach.
    Unavailable,
    /// A service that the server relies on took too long.
    GatewayTimeout,
    /// The server's disk is full.
    InsufficientStorage,
}

/// A failure, with a message fit to show to the user. It never holds a secret or a file's content.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    retry_after: Option<Duration>,
    code: Option<String>,
    field: Option<String>,
    cause: Cause,
}

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), retry_after: None, code: None, field: None, cause: Cause::Other }
    }

    /// An [`ErrorKind::InvalidRequest`].
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidRequest, message)
    }

    /// An [`ErrorKind::NotFound`] that reads "No such `what`."
    pub fn not_found(what: &str) -> Self {
        Self::new(ErrorKind::NotFound, format_args!("No such {what}."))
    }

    /// An [`ErrorKind::Unreadable`]: what an ingester returns for a damaged file.
    pub fn unreadable(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unreadable, message)
    }

    /// An [`ErrorKind::Internal`].
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// Says that the same request may succeed after this long.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    /// Gives it a stable name, where its kind has causes that a caller must tell apart.
    #[must_use]
    pub fn with_code(mut self, code: impl Into<String>) -> Self {
        self.code = Some(code.into());
        self
    }

    /// Names the field of the request that is at fault.
    #[must_use]
    pub fn with_field(mut self, field: impl Into<String>) -> Self {
        self.field = Some(field.into());
        self
    }

    /// Says why a file cannot be read, for when it is an omission of the file that it is in.
    #[must_use]
    pub fn with_cause(mut self, cause: Cause) -> Self {
        self.cause = cause;
        self
    }

    /// See [`Self::with_cause`].
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The stable name of its cause, if it has one.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// The field of the request that is at fault, if one is.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long to wait before the same request may succeed, if it may.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.downcast::<Self>() {
            Ok(ours) => ours,
            Err(error) if matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => {
                Self::new(ErrorKind::InsufficientStorage, "The server's disk is full. Nothing was stored.")
            }
            Err(error) => Self::internal(error),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
